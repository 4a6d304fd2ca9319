//! Decides which findings the user sees, and how severe each is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Baseline;
use crate::base::paths::absolute;
use crate::base::source::Span;
use crate::diagnostic::{self, Diagnostic, Role, Rule, Severity};
use crate::engine::{self, Outcome, suppress};
use crate::rules;
use crate::set::Set;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Off,
    /// With the severity that the rule gives each finding.
    On,
    Fixed(Severity),
}

/// The levels of some rules, for some files.
#[derive(Debug)]
pub struct Levels {
    /// Matched against absolute paths. None stands for every file.
    pub paths: Option<GlobSet>,
    pub rules: FxHashMap<Rule, Level>,
}

#[derive(Default)]
pub struct Policy {
    /// Matched against absolute paths. A chart or a kustomization reads its files all the same.
    pub exclude: Arc<GlobSet>,
    /// The top-level `rules`, then each of `overrides`. The last one that matches a finding's rule
    /// and file wins.
    pub levels: Vec<Levels>,
    pub baseline: Option<Baseline>,
}

impl Policy {
    /// Applies ignores, `exclude`, levels and the baseline, and counts what the baseline hid. It
    /// reads no file.
    ///
    /// Sets that share a file go through together: an ignore is unused only if none of them uses
    /// it, and a finding that several have is kept once.
    pub fn apply(&self, checked: &mut [(&Set, Outcome)]) -> usize {
        suppress::apply(checked);
        for (set, Outcome { diagnostics, .. }) in checked.iter_mut() {
            // A PATH is checked even if it is excluded, and a set that was not built must not pass
            // for a sound one.
            let heeds_exclude = !set.paths.iter().any(|path| self.excludes(path));
            let label = Arc::new(set.label());
            diagnostic::retain(diagnostics, |found| {
                found.sets = vec![Arc::clone(&label)];
                let is_excluded = heeds_exclude
                    && !matches!(found.rule, Rule::BuildFailed | Rule::UncheckedSet)
                    && self.excludes(found.location.path());
                if is_excluded {
                    return false;
                }
                let Some(severity) = self.severity(found) else {
                    return false;
                };
                found.severity = severity;
                true
            });
            rules::drop_explained_prefixes(diagnostics);
            rules::drop_explained_references(diagnostics);
            engine::sort(diagnostics);
        }
        drop_repeats(checked);
        let lists = checked
            .iter_mut()
            .map(|(_, outcome)| &mut outcome.diagnostics);
        let hidden = self
            .baseline
            .as_ref()
            .map_or(0, |baseline| baseline.hide(lists));
        for (_, outcome) in checked.iter_mut() {
            drop_explained_changes(&mut outcome.diagnostics);
        }
        merge_by_line(checked);
        hidden
    }

    /// The files with findings that the baseline hides.
    pub fn accepted_files<'a>(
        &self,
        outcomes: impl IntoIterator<Item = &'a Outcome>,
    ) -> Vec<PathBuf> {
        let Some(baseline) = &self.baseline else {
            return Vec::new();
        };
        let mut is_accepted = baseline.matcher();
        let all = outcomes
            .into_iter()
            .flat_map(|outcome| &outcome.diagnostics)
            .flat_map(Diagnostic::with_peers);
        // Match at any severity: the baseline has the severity after the config's levels, and these
        // findings have the one from before.
        let accepted = all.filter(|found| is_accepted(found, Severity::Note));
        accepted
            .map(|found| found.location.path().to_owned())
            .collect()
    }

    /// The indices of the `overrides` whose paths cover the file.
    pub fn overrides_of(&self, file: &Path) -> impl Iterator<Item = usize> {
        (0..self.levels.len()).filter(move |&index| {
            self.levels[index]
                .paths
                .as_ref()
                .is_some_and(|paths| paths.is_match(absolute(file)))
        })
    }

    pub fn excludes(&self, path: &Path) -> bool {
        !self.exclude.is_empty() && self.exclude.is_match(absolute(path))
    }

    /// Whether the finding ends the run with status 2. If the config sets a level for
    /// `unchecked-set`, it counts as an ordinary finding instead.
    pub fn is_fatal(&self, found: &Diagnostic) -> bool {
        found.rule == Rule::UncheckedSet
            && found.severity == Severity::Error
            && self.level(found).is_none()
    }

    fn level(&self, found: &Diagnostic) -> Option<&Level> {
        for levels in self.levels.iter().rev() {
            if let Some(level) = levels.rules.get(&found.rule)
                && levels
                    .paths
                    .as_ref()
                    .is_none_or(|paths| paths.is_match(absolute(found.location.path())))
            {
                return Some(level);
            }
        }
        None
    }

    fn severity(&self, found: &Diagnostic) -> Option<Severity> {
        match self.level(found) {
            Some(Level::Off) => None,
            Some(Level::On) => Some(found.severity),
            Some(Level::Fixed(severity)) => Some(*severity),
            None if found.rule.is_on_by_default() => Some(found.severity),
            None => None,
        }
    }
}

/// Keeps a finding that several sets have in the first of them, which takes the labels of the others.
fn drop_repeats(checked: &mut [(&Set, Outcome)]) {
    if checked.len() < 2 {
        return;
    }
    let mut firsts = FxHashMap::default();
    for set in 0..checked.len() {
        for found in std::mem::take(&mut checked[set].1.diagnostics) {
            let here = (set, checked[set].1.diagnostics.len());
            match *firsts.entry(identity_across_sets(&found)).or_insert(here) {
                (first, at) if first != set => {
                    checked[first].1.diagnostics[at].sets.extend(found.sets);
                }
                _ => checked[set].1.diagnostics.push(found),
            }
        }
    }
}

/// What two sets that share a file have in common when they report the same finding.
fn identity_across_sets(found: &Diagnostic) -> (PathBuf, Span, Severity, String) {
    (
        found.location.path().to_owned(),
        found.location.span,
        found.severity,
        found.message.clone(),
    )
}

/// Where the report says that a set is not checked, it need not add that the change to it is not.
fn drop_explained_changes(diagnostics: &mut Vec<Diagnostic>) {
    let mut unchecked = FxHashSet::default();
    for found in diagnostics.iter() {
        if found.rule == Rule::UncheckedSet && found.severity >= Severity::Warning {
            unchecked.insert(found.location.key());
        }
    }
    diagnostics.retain(|found| {
        found.rule != Rule::UncheckedChange || !unchecked.contains(&found.location.key())
    });
}

/// One line of a base, a component or a chart that many sets build on is one finding, in the first of those
/// sets.
fn merge_by_line(checked: &mut [(&Set, Outcome)]) {
    if checked.len() < 2 {
        return;
    }
    let mut firsts = FxHashMap::default();
    for set in 0..checked.len() {
        for found in std::mem::take(&mut checked[set].1.diagnostics) {
            let Some(cause) = cause_across_sets(&found) else {
                checked[set].1.diagnostics.push(found);
                continue;
            };
            // A template may also make many objects within one set.
            let here = (set, checked[set].1.diagnostics.len());
            match *firsts.entry(cause).or_insert(here) {
                (first, at)
                    if (first, at) != here
                        && (first != set || found.location.source.is_rendered) =>
                {
                    checked[first].1.diagnostics[at].absorb(found);
                }
                _ => checked[set].1.diagnostics.push(found),
            }
        }
    }
}

/// What the findings of several sets have in common if one edit fixes them all.
#[derive(PartialEq, Eq, Hash)]
struct SharedLine {
    rule: Rule,
    severity: Severity,
    path: PathBuf,
    span: Span,
    field: Option<String>,
    complaint: String,
    /// For a template, the place of the value that it was given, if that is at fault.
    value: Option<(PathBuf, Span)>,
}

fn cause_across_sets(found: &Diagnostic) -> Option<SharedLine> {
    let location = &found.location;
    let (mut span, mut value) = (location.span, None);
    if location.source.is_rendered {
        // The output's lines differ with the values, so the field stands for the template's line.
        // Any other rendered text has nothing that stands for one cause.
        location.source.template()?;
        span = Span::default();
        let mut involved = found
            .related
            .iter()
            .filter(|it| matches!(it.role, Role::Involved) && !it.location.source.is_rendered);
        value = involved.next().map(|it| it.location.key());
    } else if location.is_whole_file() && found.rule != Rule::BuildFailed {
        return None;
    }
    Some(SharedLine {
        rule: found.rule,
        severity: found.severity,
        path: location.path().to_owned(),
        span,
        field: found.field.clone(),
        complaint: found.complaint(),
        value,
    })
}
