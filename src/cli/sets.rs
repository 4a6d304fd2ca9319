//! What the commands that read sets share: they go on past a set that cannot be done, and fail at
//! the end.

use std::path::Path;

use super::{CommandError, RunStatus, log, progress};
use crate::base::wording;
use crate::config::Flags;
use crate::diagnostic::{self, Diagnostic, Severity};
use crate::engine::Outcome;
use crate::output::findings::{Format, Report, help_lines};
use crate::project::coverage::CoveredSet;
use crate::project::{Project, ReadySet, SetEntry};
use crate::secrets::Gate;
use crate::set::{Set, UNBUILT_BY_GUESS};
use crate::system;
use crate::system::git::Uncommitted;
use crate::system::{Files, View};

/// Why some sets could not be done.
#[derive(Default)]
pub struct Failures(Vec<String>);

impl Failures {
    /// The value, if there is one. An error is kept for the end.
    pub fn note<T>(&mut self, result: Result<T, impl ToString>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.0.push(error.to_string());
                None
            }
        }
    }

    /// Keeps the `unchecked-set` findings that the config and the baseline leave fatal.
    pub fn note_unchecked(&mut self, project: &Project, report: &Report, format: Format) {
        let mut count = 0;
        for found in &report.diagnostics {
            let fatal = found
                .with_peers()
                .filter(|found| project.policy.is_fatal(found))
                .count();
            if fatal == 0 {
                continue;
            }
            count += fatal;
            match format {
                // Whoever reads standard error has just read these in full.
                Format::Pretty | Format::Github => {}
                Format::Short => self.0.extend(help_lines(found)),
                _ => self.0.extend(in_lines("", found)),
            }
        }
        if count > 0 {
            let sets = wording::count(count, "set");
            self.0.push(format!(
                "{sets} could not be checked; `kubeorder explain unchecked-set` says what to do"
            ));
        }
    }

    pub fn note_lines(&mut self, lines: Vec<String>) {
        self.0.extend(lines);
    }

    pub fn lines(&self) -> &[String] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A set that could not be done is never a pass.
    pub fn require_none(mut self) -> Result<(), CommandError> {
        self.0.dedup();
        if self.is_empty() {
            Ok(())
        } else {
            Err(CommandError::Several(self.0))
        }
    }
}

/// A finding for standard error: its place and its message after `lead`, and then its help.
pub fn in_lines(lead: &str, finding: &Diagnostic) -> Vec<String> {
    let finding = Gate::default().finding(finding.clone());
    let place = &finding.location;
    let line = if place.is_whole_file() {
        String::new()
    } else {
        format!(":{}", place.start().line)
    };
    let mut lines = vec![format!(
        "{lead}{}{line}: {}",
        place.path().display(),
        finding.message
    )];
    lines.extend(
        help_lines(&finding)
            .iter()
            .map(|help| format!("help: {help}")),
    );
    lines
}

/// The repository around the current folder, as it is on disk now. It is not compared with any
/// earlier commit.
pub fn open(flags: &Flags) -> Result<Project, system::Error> {
    open_and_compare(flags, false)
}

/// As [`open`], with the change since the revision that the flags or the config name.
pub fn open_with_change(flags: &Flags) -> Result<Project, system::Error> {
    open_and_compare(flags, true)
}

fn open_and_compare(flags: &Flags, compares: bool) -> Result<Project, system::Error> {
    let uncommitted = if flags.is_commit {
        Uncommitted::find(&flags.paths)
    } else {
        None
    };
    let files = Files::with_view(uncommitted.map_or(View::WorkTree, View::Commit));
    progress::during("Reading", &files, || {
        let here = Path::new(".");
        let mut project = Project::open(here, flags, files.clone())?;
        if compares {
            project.compare(here, flags, &[])?;
        }
        project.narrow(here, flags);
        Ok(project)
    })
}

/// The selected sets that can be read. Finding none is an error, except with `--changed`: a
/// pre-commit hook also runs on commits that touch no manifest.
pub fn read<'r>(
    project: &'r Project,
    failures: &mut Failures,
) -> Result<Vec<(&'r SetEntry, Set)>, CommandError> {
    let sets = progress::during("Reading", &project.files, || project.load());
    if sets.is_empty() && !project.is_narrowed {
        let reason = match project.sets.len() {
            0 => "found no set; `kubeorder --list-sets` shows what was passed over",
            _ => "every set renders to nothing",
        };
        return Err(system::Error::NoManifests(".".to_owned(), reason).into());
    }
    let ignore_values = sets.iter().all(|(entry, set)| {
        !entry.settings.values.is_empty() && set.as_ref().is_ok_and(|set| !set.has_chart())
    });
    if !project.is_narrowed && ignore_values {
        return Err(CommandError::Other(
            "values files are for a Helm chart, and there is no Chart.yaml to use them".to_owned(),
        ));
    }
    Ok(sets
        .into_iter()
        .filter_map(|(entry, set)| Some((entry, failures.note(set)?)))
        .collect())
}

/// Whether the set fails only by a guess at how it is applied, which is no reason to fail the others
/// of `total` sets. Says so if it does.
pub fn is_left_out_by_guess(set: &Set, total: usize) -> bool {
    let is_left_out = total > 1 && set.failure_by_guess().is_some();
    if is_left_out {
        log(&format!(
            "kubeorder: left out {}: {UNBUILT_BY_GUESS}",
            set.name().title()
        ));
    }
    is_left_out
}

pub fn status(report: &Report, fail_on: Severity) -> RunStatus {
    if report.diagnostics.iter().any(|it| it.severity >= fail_on) {
        RunStatus::Findings
    } else {
        RunStatus::Clean
    }
}

/// As [`read`], each with its schemas.
pub fn with_catalogs(
    project: &Project,
    failures: &mut Failures,
) -> Result<Vec<ReadySet>, CommandError> {
    let mut ready = Vec::new();
    for (entry, set) in read(project, failures)? {
        if let Some(catalog) = failures.note(project.catalog(entry, &set)) {
            ready.push(ReadySet { set, catalog });
        }
    }
    Ok(ready)
}

pub fn report<'s>(
    project: &Project,
    checked: impl IntoIterator<Item = (&'s Set, Outcome)>,
) -> Report {
    let mut checked: Vec<_> = checked.into_iter().collect();
    let loaded: Vec<CoveredSet> = checked
        .iter()
        .map(|(set, outcome)| CoveredSet {
            set,
            skipped: &outcome.skipped,
            guessed: outcome.guessed,
        })
        .collect();
    let mut report = Report {
        coverage: project.coverage(&loaded),
        has_several_clusters: project.has_several_clusters(),
        left_out_sets: project.left_out_sets,
        ..Report::default()
    };
    let mut findings: Vec<_> = checked
        .iter_mut()
        .map(|(_, outcome)| &mut outcome.diagnostics)
        .collect();
    diagnostic::merge_shared_causes(&mut findings);
    diagnostic::merge_hindered(&mut findings);
    diagnostic::merge_prerequisites(&mut findings);
    for (set, outcome) in checked {
        report.add(set, outcome);
    }
    report
}
