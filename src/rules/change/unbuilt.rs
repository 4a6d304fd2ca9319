//! `build-failed`, for the state before the change. The change may well be its repair, so it is only a note.

use std::sync::Arc;

use crate::base::source::Source;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::links::Model;
use crate::set::previous::Standing;

pub fn check(model: &Model) -> Option<Diagnostic> {
    let set = model.set;
    set.previous.as_ref().filter(|previous| previous.standing == Standing::Unbuilt && !set.is_unbuilt())?;
    let file = set.fed_by().next().or(set.paths.first().map(AsRef::as_ref))?;
    let message = "the change to this set is not checked: the earlier revision does not build";
    Some(Diagnostic::new(Rule::BuildFailed, Severity::Note, Arc::new(Source::new(file, "")).whole(), message))
}
