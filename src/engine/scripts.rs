//! A folder of plain manifests is often applied by a script that does more than apply it: it fills
//! in placeholders, or picks the files one by one. Only its plain `kubectl` commands are read, so
//! the findings that it could fix say how to tell kubeorder.

use crate::base::source::Location;
use crate::diagnostic::{self, Diagnostic, Rule, Severity};
use crate::set::naming::Indexed;
use crate::set::{Applier, Set, placeholders};

pub fn allow_for(set: &Set, diagnostics: &mut Vec<Diagnostic>) {
    if set.owner.is_some() || set.applier == Applier::Helm || set.applier.is_controller() {
        return;
    }
    diagnostic::retain(diagnostics, |found| {
        if found.severity < Severity::Error {
            return true;
        }
        match found.rule {
            Rule::InvalidValue | Rule::Schema | Rule::OlmSubscription => {
                explain_placeholder(set, found);
            }
            Rule::NamespaceOrder | Rule::CrdOrder if set.may_be_scripted() => explain_order(found),
            _ => {}
        }
        true
    });
}

fn explain_placeholder(set: &Set, found: &mut Diagnostic) {
    let Location { source, span, .. } = &found.location;
    let line = source.text[span.start as usize..]
        .lines()
        .next()
        .unwrap_or_default();
    let written = line.get(..span.range().len()).unwrap_or_default();
    // A finding about a Secret's value points at its key.
    let value = match line[written.len()..].strip_prefix(": ") {
        Some(value) if found.rule == Rule::Schema => value,
        _ => written,
    };
    let Some(pattern) = placeholders::likely_pattern(value) else {
        return;
    };
    add_help(
        found,
        &format!("if a script fills this in, add `placeholders: ['{pattern}']` to .kubeorder.yaml"),
    );
    if set.may_be_scripted() {
        found.severity = Severity::Warning;
        found.shared_cause = Some(pattern.into());
    }
}

/// Names with numbers are meant to give the order, whatever applies them.
fn explain_order(found: &mut Diagnostic) {
    if found
        .locations()
        .all(|place| Indexed::parse(place.source.file_name()).is_none())
    {
        let Some(provider) = found
            .related
            .first()
            .map(|related| related.location.path().display())
        else {
            return;
        };
        let entry = format!(
            "existing: [{{path: {}}}]",
            serde_json::Value::from(provider.to_string())
        );
        let help = format!("if a script applies that first, add `{entry}` to ./.kubeorder.yaml");
        add_help(found, &help);
    }
}

/// The text gets a line of its own, which stays when `fix` has a better first line to offer.
fn add_help(found: &mut Diagnostic, more: &str) {
    found.help = Some(
        found
            .help
            .as_ref()
            .map_or_else(|| more.to_owned(), |help| format!("{help}\nor, {more}")),
    );
}
