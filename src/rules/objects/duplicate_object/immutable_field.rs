//! A second copy of an object is sent as an update, which the server may refuse.

use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::change::update_refused::explain;
use crate::validate::update::{Old, Refused, Updates};
use crate::yaml::Node;

pub fn change<'a>(
    model: &Model<'a>,
    updates: &Updates<'_, 'a>,
    member: MemberId,
    first: Old<'a>,
    severity: Severity,
) -> Option<Diagnostic> {
    let (second, refused) = (model.object(member), updates.refused(member, first)?);
    let refusal = &refused.refusals[0];
    let unless = refusal.doubt.map(|doubt| format!(", unless {doubt}")).unwrap_or_default();
    let message = format!("{second} exists by then, and this copy is refused{unless}: {}", explain(second, refusal));
    let own_severity = if refusal.doubt.is_some() { Severity::Warning } else { severity };
    let found = (second.diagnostic(Rule::DuplicateObject, own_severity, refusal.new.place, message))
        .field(&refusal.field)
        .label("refused")
        .related(first.location(refusal.old.place), "first created here")
        .help("make the two agree, or give this object another name");
    Some(Diagnostic { formerly: as_released(second, &refused, severity), ..found })
}

/// The findings that kubeorder's first release may have given for this refusal, so that a baseline written by that
/// release still matches.
///
/// The first release pointed at some value on the way to the one that changes, and gave as the field at most the first
/// three keys of its path. Where it saw no refusal, it reported the repeated name.
pub fn as_released(new: &Object, refused: &Refused, severity: Severity) -> Vec<Diagnostic> {
    let mut released = vec![new.diagnostic(Rule::DuplicateObject, Severity::Warning, new.name_span(), "")];
    for refusal in &refused.refusals {
        let (mut node, mut keys) = (&new.root, Vec::new());
        while let Some((key, child)) = child_at(node, refusal.new.place) {
            node = child;
            keys.extend(key);
            for field in [&keys[..keys.len().min(1)], &keys[..keys.len().min(3)]] {
                released.push(new.diagnostic(Rule::DuplicateObject, severity, node.span, "").field(field.join(".")));
            }
        }
    }
    released
}

/// The entry or the item that holds the place, with the entry's key.
fn child_at(node: &Node, place: Span) -> Option<(Option<&str>, &Node)> {
    let entry = node.entries().iter().find(|entry| entry.key_span == place || entry.value.span.contains(place));
    let item = || node.items().iter().find(|item| item.span.contains(place));
    entry.map(|entry| (Some(entry.key.as_str()), &entry.value)).or_else(|| Some((None, item()?)))
}
