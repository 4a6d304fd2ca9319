//! Which findings belong beside which change.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, ObjectChange, Sign};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::secrets::Gate;

/// The findings that stand beside a change, by their rule and their place.
#[derive(Default)]
pub struct ShownFindings(FxHashSet<(Rule, PathBuf, u32)>);

impl ShownFindings {
    fn key(finding: &Diagnostic) -> (Rule, PathBuf, u32) {
        let place = &finding.location;
        (finding.rule, place.path().to_owned(), place.span.start)
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Whether a reviewer needs the finding, and does not find all of it beside a change.
    pub fn lacks(&self, finding: &Diagnostic) -> bool {
        let is_shown = |part| self.0.contains(&Self::key(part));
        is_for_reviewer(finding) && !finding.with_peers().all(is_shown)
    }
}

/// An error, or what only a change can bring. What could not be compared has a list of its own.
fn is_for_reviewer(finding: &Diagnostic) -> bool {
    let is_of_change = finding.rule.is_about_change() || finding.location.is_previous;
    finding.rule != Rule::UncheckedChange && (is_of_change || finding.severity == Severity::Error)
}

pub fn attach(findings: &[Diagnostic], changes: &mut [ObjectChange]) -> ShownFindings {
    let mut by_name = FxHashMap::default();
    for (index, ObjectChange { object, .. }) in changes.iter().enumerate() {
        by_name.insert(
            (
                object.kind.clone(),
                object.namespace.clone(),
                object.name.clone(),
            ),
            index,
        );
    }
    let mut shown = ShownFindings::default();
    let mut gate = Gate::default();
    for finding in findings.iter().flat_map(Diagnostic::with_peers) {
        let Some(object) = finding.object.clone() else {
            continue;
        };
        let Some(&index) = by_name.get(&(object.kind, object.namespace, object.name)) else {
            continue;
        };
        if is_for_reviewer(finding) || is_new_warning(finding, &changes[index]) {
            shown.0.insert(ShownFindings::key(finding));
            changes[index]
                .findings
                .push(gate.finding(finding.without_peers()));
        }
    }
    shown
}

/// A warning that the object had before would only be noise beside an edit to another field.
fn is_new_warning(finding: &Diagnostic, change: &ObjectChange) -> bool {
    let is_of_own_list = matches!(finding.rule, Rule::UncheckedChange | Rule::UncheckedSet);
    if finding.severity != Severity::Warning || is_of_own_list {
        return false;
    }
    let at_fault = finding.location.text().trim_matches(['"', '\'']);
    let lines = change.fields.iter().flat_map(|field| &field.lines);
    let mut added = lines.filter(|line| line.sign == Sign::Added);
    change.action == Action::Create
        || added.any(|line| {
            line.text
                .split([' ', ':', '"', '\''])
                .any(|word| !word.is_empty() && word == at_fault)
        })
}
