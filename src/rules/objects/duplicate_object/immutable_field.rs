//! A second copy of an object is sent as an update, which the server may refuse.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::change::update_refused::explain;
use crate::validate::update::{Old, Updates};

pub fn change<'a>(
    model: &Model<'a>,
    updates: &Updates<'_, 'a>,
    member: MemberId,
    first: Old<'a>,
    severity: Severity,
) -> Option<Diagnostic> {
    let (second, refused) = (model.object(member), updates.refused(member, first)?);
    let refusal = &refused.refusals[0];
    let unless = refusal
        .doubt
        .map(|doubt| format!(", unless {doubt}"))
        .unwrap_or_default();
    let message = format!(
        "{second} exists by then, and this copy is refused{unless}: {}",
        explain(second, refusal)
    );
    let own_severity = if refusal.doubt.is_some() {
        Severity::Warning
    } else {
        severity
    };
    let found = (second.diagnostic(
        Rule::DuplicateObject,
        own_severity,
        refusal.new.place,
        message,
    ))
    .field(&refusal.field)
    .label("refused")
    .related(first.location(refusal.old.place), "first created here")
    .help("make the two agree, or give this object another name");
    Some(found)
}
