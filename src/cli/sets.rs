//! What `check`, `plan` and `fix` share: they go on past a set that cannot be done, and fail at the end.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use super::{Error, progress};
use crate::base::wording;
use crate::diagnostic;
use crate::engine::Outcome;
use crate::output::findings::{Format, Report};
use crate::repository::git::Uncommitted;
use crate::repository::{self, Entry, Files, Flags, Repository, View};
use crate::set::Set;
use crate::validate::schema::Catalog;

/// Why some sets could not be done.
#[derive(Default)]
pub struct Failures(Vec<String>);

impl Failures {
    /// The value, if there is one. An error is kept for the end.
    pub fn note<T>(&mut self, result: Result<T, impl ToString>) -> Option<T> {
        result.map_err(|error| self.0.push(error.to_string())).ok()
    }

    /// Keeps the `unchecked-set` findings that the config and the baseline leave fatal.
    pub fn note_unchecked(&mut self, repository: &Repository, report: &Report, format: Format) {
        let fatal: Vec<_> = report.diagnostics.iter().filter(|found| repository.policy.is_fatal(found)).collect();
        // Someone at a terminal has just read them in full.
        if format == Format::Pretty && io::stdout().is_terminal() && !fatal.is_empty() {
            let sets = wording::count(fatal.len(), "set");
            self.0.push(format!("{sets} could not be checked; to accept that, see `kubeorder explain unchecked-set`"));
        } else {
            self.0
                .extend(fatal.iter().map(|found| format!("{}: {}", found.location.path().display(), found.in_words())));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A set that could not be done is never a pass.
    pub fn require_none(mut self) -> Result<(), Error> {
        self.0.dedup();
        if self.is_empty() { Ok(()) } else { Err(Error::Other(self.0.join("\nkubeorder: "))) }
    }
}

/// The repository around the current folder, as it is on disk now. It is not compared with any earlier commit.
pub fn open(flags: &Flags) -> Result<Repository, repository::Error> {
    let uncommitted = if flags.is_commit { Uncommitted::find(&flags.paths) } else { None };
    let files = Arc::new(Files::with_view(uncommitted.map_or(View::WorkTree, View::Commit)));
    progress::during("Reading", &files, || Repository::open(Path::new("."), flags, Arc::clone(&files)))
}

/// The same, with the change since the revision that the flags or the config name.
pub fn open_with_change(flags: &Flags) -> Result<Repository, repository::Error> {
    let mut repository = open(flags)?;
    let files = Arc::clone(&repository.files);
    progress::during("Reading", &files, || repository.compare(Path::new("."), flags, &[]))?;
    Ok(repository)
}

/// The selected sets that can be read. Finding none is an error, except with `--changed`: a pre-commit hook also runs
/// on commits that touch no manifest.
pub fn read<'r>(repository: &'r Repository, failures: &mut Failures) -> Result<Vec<(&'r Entry, Set)>, Error> {
    let sets = progress::during("Reading", &repository.files, || repository.load());
    if sets.is_empty() && !repository.is_narrowed {
        let reason = match repository.sets.len() {
            0 => "found no set; `kubeorder --list-sets` shows what was passed over",
            _ => "every set renders to nothing",
        };
        return Err(repository::Error::NoManifests(".".to_owned(), reason).into());
    }
    let ignores_values = |(entry, set): &(&Entry, Result<Set, _>)| {
        !entry.settings.values.is_empty() && set.as_ref().is_ok_and(|set| !set.has_chart())
    };
    if !repository.is_narrowed && sets.iter().all(ignores_values) {
        return Err(Error::Other(
            "values files are for a Helm chart, and there is no Chart.yaml to use them".to_owned(),
        ));
    }
    Ok(sets.into_iter().filter_map(|(entry, set)| Some((entry, failures.note(set)?))).collect())
}

/// The same, each with its schemas.
pub fn with_catalogs(repository: &Repository, failures: &mut Failures) -> Result<Vec<(Set, Arc<Catalog>)>, Error> {
    let sets = read(repository, failures)?.into_iter();
    Ok(sets
        .filter_map(|(entry, set)| failures.note(repository.catalog(entry, &set)).map(|catalog| (set, catalog)))
        .collect())
}

pub fn report<'s>(repository: &Repository, checked: impl IntoIterator<Item = (&'s Set, Outcome)>) -> Report {
    // With `--changed`, the user asked only about the changed files, so skipped folders are not counted.
    let passed_over = repository.passed_over.iter().filter(|passed| passed.is_unchecked() && !repository.is_narrowed);
    let mut report = Report { passed_over: passed_over.count(), ..Report::default() };
    let mut checked: Vec<_> = checked.into_iter().collect();
    let mut findings: Vec<_> = checked.iter_mut().map(|(_, outcome)| &mut outcome.diagnostics).collect();
    diagnostic::merge_shared_causes(&mut findings);
    checked.into_iter().for_each(|(set, outcome)| report.add(set, outcome));
    report
}
