//! The operators that a project's manifests count on. They are no fault of the files, so a run names
//! them all in one note.

use std::collections::BTreeSet;

use super::{Diagnostic, Severity};
use crate::base::wording;

impl Diagnostic {
    /// Makes a finding about an undefined kind into the note that the cluster needs `operator`.
    pub fn into_prerequisite(self, operator: &'static str) -> Self {
        let note = Self {
            severity: Severity::Note,
            message: needs([operator]),
            prerequisite: Some(operator),
            ..self
        };
        note.label(format!("a kind of {operator}"))
            .help("say so in the install instructions; or pass the cluster's CRDs with --existing")
    }
}

/// Leaves one finding for all prerequisites, which points at the first use of each.
pub fn merge_prerequisites(lists: &mut [&mut Vec<Diagnostic>]) {
    // One that the config has raised above a note is to be fixed by itself.
    let is_note = |it: &Diagnostic| it.prerequisite.is_some() && it.severity == Severity::Note;
    let mut first_place = None;
    let mut operators = BTreeSet::new();
    let mut firsts = Vec::new();
    for (index, list) in lists.iter_mut().enumerate() {
        first_place = first_place.or(list.iter().position(is_note).map(|at| (index, at)));
        for mut found in list.extract_if(.., |it| is_note(it)) {
            if let Some(operator) = found.prerequisite
                && operators.insert(operator)
            {
                found.related.clear();
                firsts.push((found, format!("a kind of {operator}")));
            }
        }
    }
    if let (Some((index, at)), Some(mut merged)) = (first_place, Diagnostic::merge(firsts)) {
        merged.message = needs(operators);
        lists[index].insert(at, merged);
    }
}

fn needs(operators: impl IntoIterator<Item = &'static str>) -> String {
    format!("the cluster needs {}", wording::list(operators, "and"))
}
