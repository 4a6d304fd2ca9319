//! `left-behind`: what has left the files stays in the cluster, or an edit never reaches it.

use super::is_added;
use super::removal::{RemovalCause, Removed};
use super::removal_finding::Reporter;
use crate::base::source::Span;
use crate::base::wording::some_of;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{Object, is_envelope};
use crate::kube::stored_data;
use crate::order::links::Model;
use crate::order::plan::{MemberId, Withheld};
use crate::rules::group_by;
use crate::set::previous::Fate;
use crate::validate::update::{Old, Updates};

pub fn check(model: &Model, removed: &[Removed]) -> Vec<Diagnostic> {
    let Some(previous) = &model.set.previous else {
        return Vec::new();
    };
    let left = removed.iter().filter(|it| {
        matches!(it.fate, Fate::LeftBehind { .. })
            && !is_meant_to_pile_up(model, &it.created.object)
    });
    let groups = group_by(left, |removed| removed.cause.id());
    let mut diagnostics = Vec::new();
    if !groups.is_empty() {
        let mut reporter = Reporter::new(model, &previous.state, Rule::LeftBehind);
        diagnostics.extend(
            groups
                .iter()
                .filter_map(|group| report(&mut reporter, group)),
        );
    }
    if previous.own().is_none() {
        return diagnostics;
    }
    let mut edits = Vec::new();
    for (member, _) in model.plan.created() {
        let Some(withheld) = model.withheld(member) else {
            continue;
        };
        let Some(found) = lost_edit(model, member, withheld) else {
            continue;
        };
        diagnostics.extend(resources_of_stale_crd(model, member, &found));
        edits.push((found, format!("and {}", model.object(member))));
    }
    diagnostics.extend(Diagnostic::merge(edits));
    diagnostics
}

/// Whether old copies are expected to stay behind. Authors rename a Job to run it again, and
/// kustomize renames a generated ConfigMap or Secret whenever its content changes.
fn is_meant_to_pile_up(model: &Model, object: &Object) -> bool {
    let is_generated = model.set.is_rendered()
        && object
            .name
            .rsplit_once('-')
            .is_some_and(|(_, suffix)| is_generators_hash(suffix));
    object.is(kind::JOB)
        || matches!(object.group_kind(), kind::CONFIG_MAP | kind::SECRET) && is_generated
}

/// kustomize writes its hash with these characters alone.
fn is_generators_hash(suffix: &str) -> bool {
    suffix.len() == 10
        && suffix
            .bytes()
            .all(|byte| b"2456789bcdfghkmt".contains(&byte))
}

fn report(reporter: &mut Reporter, group: &[&Removed]) -> Option<Diagnostic> {
    let Fate::LeftBehind { why, help } = group[0].fate else {
        return None;
    };
    if !matches!(group[0].cause, RemovalCause::Left) {
        let names = some_of(
            group
                .iter()
                .map(|removed| removed.created.object.to_string()),
        );
        let outcome = format!("leaves {names} in the cluster, since {why}");
        return Some(reporter.of_owner(group, &outcome)?.help(help));
    }
    let each = group.iter().map(|removed| {
        let object = &*removed.created.object;
        let message = format!("{object} has left the files and stays in the cluster, since {why}");
        let mut found = reporter.of_object(removed.created, message).help(help);
        if let Some(tombstone) = reporter.model.plan.behaviour.advice.tombstone(object) {
            if let Some(loss) = stored_data::lost_with(object) {
                // To delete data is for the author to decide, and not for `fix`.
                found = found.help(format!("{help}. That deletes {loss}:\n{tombstone}"));
            } else {
                found = found.help(format!("{help}; `kubeorder fix` writes it:\n{tombstone}"));
                found.new_manifest = Some(tombstone.into());
            }
        }
        (found, format!("and {object}"))
    });
    Diagnostic::merge(each)
}

fn lost_edit(
    model: &Model,
    member: MemberId,
    Withheld {
        why,
        help,
        is_created,
    }: Withheld,
) -> Option<Diagnostic> {
    let new = model.object(member);
    let Some(old) = Old::previous(model, member) else {
        if is_created || !is_added(model, model.key(member)) || model.cluster_has(model.key(member))
        {
            return None;
        }
        let message = format!("{new} is new, and an upgrade will not create it, since {why}");
        return Some(
            new.warning(Rule::LeftBehind, new.name_span(), message)
                .help(help),
        );
    };
    // Ignore `metadata`: an edit to labels or annotations is usually an instruction to the applier,
    // and need not reach the cluster.
    let mut keys = new
        .root
        .entries()
        .iter()
        .chain(old.object.root.entries())
        .map(|entry| entry.key.as_str());
    let key = keys.find(|&key| !is_envelope(key) && old.object.root[key] != new.root[key])?;
    let message = format!("this edit to {new} never reaches a cluster that has it, since {why}");
    let found = new
        .warning(Rule::LeftBehind, key_span(new, key), message)
        .label("edited");
    Some(
        found
            .related(
                old.location(key_span(old.object, key)),
                "it stays as it was",
            )
            .help(help),
    )
}

/// Where the object has a top-level key, or else its name.
fn key_span(object: &Object, key: &str) -> Span {
    object
        .root
        .entry(key)
        .map_or(object.name_span(), |entry| entry.key_span)
}

/// The resources that count on an edit to their CRD which never arrives. `cause` is the finding
/// about that.
fn resources_of_stale_crd(model: &Model, member: MemberId, cause: &Diagnostic) -> Vec<Diagnostic> {
    let crd = model.object(member);
    if !crd.is_crd() {
        return Vec::new();
    }
    let old = Old::previous(model, member);
    let updates = Updates::new(model);
    let (group, kind) = crd.defined_kind();
    let resources = model.of_kind(GroupKind::new(group, kind));
    let findings = resources.flat_map(|(resource, object)| {
        match old.and_then(|old| updates.under_crd(resource, old.object)) {
            Some(findings) => findings,
            None => vec![object.error(
                Rule::UnknownKind,
                object.api_version_span(),
                format!("{object} has no CRD that serves it"),
            )],
        }
    });
    findings
        .filter(|found| found.severity > Severity::Note)
        .map(|found| under_stale_crd(found, cause))
        .collect()
}

/// Rewords a finding about a resource to say that it holds on an upgrade, and points it at `cause`.
fn under_stale_crd(found: Diagnostic, cause: &Diagnostic) -> Diagnostic {
    let message = format!(
        "{}, in a cluster that keeps the CRD as it was",
        found.message
    );
    Diagnostic {
        message,
        related: Vec::new(),
        help: cause.help.clone(),
        edit: None,
        ..found
    }
    .related(cause.location.clone(), "this never arrives")
}
