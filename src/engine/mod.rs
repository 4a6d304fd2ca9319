//! Checks a set. The command, the hook and the editor all come through here.

mod guesses;
mod samples;
mod scripts;
pub mod suppress;
mod values;
mod variables;

use std::path::PathBuf;

use crate::diagnostic::Diagnostic;
use crate::order::applier;
use crate::order::links::Model;
use crate::rules::effects::Tally;
use crate::set::Set;
use crate::validate::schema::Catalog;
use crate::validate::{Unchecked, Verdicts};
use crate::{rules, validate};

#[derive(Clone, Default)]
pub struct Outcome {
    /// Sorted, and with the findings of rules that are off by default.
    pub diagnostics: Vec<Diagnostic>,
    pub files: usize,
    pub objects: usize,
    /// The files with objects that the applier does not read.
    pub skipped: Vec<PathBuf>,
    /// The objects that no schema was found for.
    pub unchecked: Unchecked,
    /// Why the set counts as not checked, where an error would rest on a guess.
    pub guessed: Option<&'static str>,
    /// What the change does to the cluster, where a change is checked.
    pub changes: Option<Tally>,
}

pub fn check(set: &Set, catalog: &Catalog) -> Outcome {
    let plan = applier::plan(set);
    check_model(&Model::new(set, &plan), catalog)
}

/// As [`check`], for a set that is checked over and over with the same catalog.
pub fn check_again(set: &Set, catalog: &Catalog, verdicts: &mut Verdicts) -> Outcome {
    let plan = applier::plan(set);
    let outcome = outcome(&Model::new(set, &plan), catalog, Some(verdicts));
    verdicts.settle();
    outcome
}

pub fn check_model(model: &Model, catalog: &Catalog) -> Outcome {
    outcome(model, catalog, None)
}

fn outcome(model: &Model, catalog: &Catalog, verdicts: Option<&Verdicts>) -> Outcome {
    let (validity, mut diagnostics) = rayon::join(
        || validate::check(model, catalog, verdicts),
        || rules::check(model, catalog),
    );
    diagnostics.extend(validity.diagnostics);
    diagnostics.extend_from_slice(&model.plan.diagnostics);

    if let Some(rendering) = &model.set.rendering {
        rendering.map_to_sources(model.set.files(), &mut diagnostics);
    }
    values::blame(model.set, &mut diagnostics);
    variables::blame(model.set, &mut diagnostics);
    samples::allow_for(model.set, &mut diagnostics);
    let guessed = guesses::allow_for(model.set, &mut diagnostics);
    scripts::allow_for(model.set, &mut diagnostics);
    sort(&mut diagnostics);
    Outcome {
        diagnostics,
        files: model.plan.file_count(),
        objects: model.plan.members.len(),
        skipped: model.plan.skipped_files(model.set),
        unchecked: validity.unchecked,
        guessed,
        changes: Tally::of(model),
    }
}

pub fn sort(diagnostics: &mut [Diagnostic]) {
    diagnostics.sort_by(|a, b| {
        let a_key = (
            a.location.path(),
            a.location.span.start,
            a.rule.name(),
            &a.message,
        );
        let b_key = (
            b.location.path(),
            b.location.span.start,
            b.rule.name(),
            &b.message,
        );
        a_key.cmp(&b_key)
    });
}
