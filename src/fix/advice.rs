//! Puts the names that `fix` would pick into the help of the findings that a rename fixes.
//!
//! The right name depends on the other findings, the config, git and the links around the set,
//! which a rule does not see. So a rule only says what must come first, and this runs the real
//! planner to learn the names.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::prefixes::NameFault;
use super::trial::{CheckedDraft, Planner};
use super::{Action, Surroundings, order};
use crate::base::source::{Location, file_name};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::order::applier;
use crate::set::Set;
use crate::set::naming::{Indexed, split_lead};
use crate::validate::schema::Catalog;

/// Planning checks the set again for each change that it tries, which must not make `check` slow.
/// Past either limit it gives up, and the help names no new name. A typical plan takes two or three
/// checks.
const MAX_CHECKS: usize = 32;
const MAX_CHECKED_OBJECTS: usize = 10_000;

/// How many renames one help lists.
const MAX_LISTED: usize = 6;

#[derive(Default)]
pub struct FixAdvice {
    /// By a hash of the finding's identity.
    helps: FxHashMap<u64, String>,
    /// The new path of each file and folder that `fix` would rename.
    renames: FxHashMap<PathBuf, PathBuf>,
}

impl FixAdvice {
    /// `shown` are the findings of the set that the user sees.
    pub fn work_out(
        set: &Set,
        catalog: &Catalog,
        surroundings: &dyn Surroundings,
        shown: &[Diagnostic],
    ) -> Self {
        if set.is_rendered() || !shown.iter().any(may_call_for_rename) {
            return Self::default();
        }
        let max_checks = MAX_CHECKS.min(MAX_CHECKED_OBJECTS / set.objects().count().max(1));
        if max_checks < 2 || !applier::plan(set).behaviour.orders_by_file_name {
            return Self::default();
        }
        let (planner, before) = Planner::start(
            set,
            catalog,
            surroundings,
            super::is_among(shown),
            max_checks,
        );
        let Some(after) = super::improve(&planner, &before) else {
            return Self::default();
        };
        if planner.gave_up() {
            return Self::default();
        }
        let outcome = Renames::between(&before, &after);
        let helps = shown
            .iter()
            .filter_map(|found| Some((key(found), outcome.help(found)?)))
            .collect();
        Self {
            helps,
            renames: outcome.new_paths,
        }
    }

    /// Replaces the first line of the help of each finding that a rename fixes.
    pub fn apply(&self, findings: &mut [Diagnostic]) {
        for found in findings {
            if let Some(help) = self.helps.get(&key(found)) {
                let alternatives = found.help.iter().flat_map(|old| old.lines().skip(1));
                found.help = Some(
                    [help.as_str()]
                        .into_iter()
                        .chain(alternatives)
                        .collect::<Vec<_>>()
                        .join("\n"),
                );
            }
        }
    }

    /// The name that the file or folder would get.
    pub fn new_name(&self, entry: &Path) -> Option<&str> {
        self.renames.get(entry).map(|path| file_name(path))
    }
}

fn may_call_for_rename(found: &Diagnostic) -> bool {
    !found.precedences.is_empty() || found.rule == Rule::IndexPrefix
}

fn key(found: &Diagnostic) -> u64 {
    FxBuildHasher.hash_one(found.identity())
}

/// What a whole plan renames.
struct Renames<'s, 'd> {
    before: &'s CheckedDraft<'d>,
    after: &'s CheckedDraft<'d>,
    new_paths: FxHashMap<PathBuf, PathBuf>,
    /// The entries that were renamed for a fault of their prefix, by [`sibling_key`].
    respelled: FxHashMap<(Option<&'s Path>, &'s str), Vec<&'s Path>>,
}

impl<'s, 'd> Renames<'s, 'd> {
    fn between(before: &'s CheckedDraft<'d>, after: &'s CheckedDraft<'d>) -> Self {
        let renames = after
            .draft
            .changes()
            .into_iter()
            .filter_map(|change| match change.action {
                Action::Rename { from, to, .. } => Some((from, to)),
                Action::Create { .. } | Action::Edit { .. } => None,
            });
        let mut this = Self {
            before,
            after,
            new_paths: renames.collect(),
            respelled: FxHashMap::default(),
        };
        for entry in after
            .draft
            .name_faults
            .keys()
            .filter(|entry| this.new_paths.contains_key(*entry))
        {
            this.respelled
                .entry(sibling_key(entry))
                .or_default()
                .push(entry);
        }
        this
    }

    fn help(&self, found: &Diagnostic) -> Option<String> {
        if found.rule == Rule::IndexPrefix {
            self.help_for_prefixes(found)
        } else {
            self.help_for_order(found)
        }
    }

    fn fault(&self, entry: &Path) -> Option<NameFault> {
        self.after.draft.name_faults.get(entry).copied()
    }

    fn help_for_prefixes(&self, found: &Diagnostic) -> Option<String> {
        let entries: Vec<&Path> =
            if self.fault(found.location.path()) == Some(NameFault::PayloadForm) {
                found
                    .locations()
                    .map(Location::path)
                    .filter(|file| self.new_paths.contains_key(*file))
                    .collect()
            } else {
                let entry = deciding_entry(
                    found.location.path(),
                    found.related.first()?.location.path(),
                )?;
                self.respelled.get(&sibling_key(entry))?.clone()
            };
        Some(format!(
            "{}: {}",
            self.fault(entries.first()?)?.reason(),
            self.instruction(&entries)
        ))
    }

    fn help_for_order(&self, found: &Diagnostic) -> Option<String> {
        let fixed = found
            .all_precedences()
            .filter(|precedence| order::is_fixed_in_place(self.before, self.after, precedence));
        let pairs: Vec<(&Path, &Path)> = fixed
            .map(|precedence| (precedence.first.path(), precedence.then.path()))
            .collect();
        let both_ends = pairs
            .iter()
            .flat_map(|&(first, then)| [(first, then), (then, first)]);
        let mut entries: Vec<&Path> = both_ends
            .filter_map(|(file, other)| self.renamed_entry(file, other))
            .collect();
        entries.sort_unstable();
        entries.dedup();

        if entries.is_empty() {
            return None;
        }
        let (first, then) = *pairs.first()?;
        let instruction = self.instruction(&entries);
        let (first, then) = (deciding_entry(first, then)?, deciding_entry(then, first)?);
        let (first_name, then_name) = (file_name(first), file_name(then));
        let is_unpadded = [first, then]
            .iter()
            .any(|entry| self.fault(entry) == Some(NameFault::Width));
        if is_unpadded
            && let Some(low) = Indexed::parse(first_name)
            && let Some(high) = Indexed::parse(then_name)
            && low.number < high.number
        {
            return Some(format!(
                "names sort as text, so {} precedes {}: {instruction}",
                high.prefix(),
                low.prefix()
            ));
        }
        Some(match entries[..] {
            [only] if only.starts_with(first) => {
                format!("{instruction}, so that it sorts before {then_name}")
            }
            [only] if only.starts_with(then) => {
                format!("{instruction}, so that it sorts after {first_name}")
            }
            _ => instruction,
        })
    }

    /// The entry whose new name puts `file` on the right side of `other`: the file itself if it
    /// moves up out of its folder, or else the one that decides their order.
    fn renamed_entry<'p>(&self, file: &'p Path, other: &Path) -> Option<&'p Path> {
        let deciding = deciding_entry(file, other)?;
        let leaves_folder = self
            .new_paths
            .get(file)
            .is_some_and(|new| new.parent() != file.parent());
        // The CVO sorts the files of all folders together.
        let goes_by_own_name = leaves_folder || self.before.graph.as_ref()?.is_release;
        Some(if goes_by_own_name { file } else { deciding })
            .filter(|entry| self.new_paths.contains_key(*entry))
    }

    /// "rename a to b", or a list of renames.
    fn instruction(&self, entries: &[&Path]) -> String {
        if let [only] = entries {
            let (old, new) = self.old_and_new_name(only);
            return format!("rename {old} to {new}");
        }
        let mut lines = vec!["rename these:".to_owned()];
        for entry in entries.iter().take(MAX_LISTED) {
            let (old, new) = self.old_and_new_name(entry);
            lines.push(format!("  {old} → {new}"));
        }
        if entries.len() > MAX_LISTED {
            lines.push(format!(
                "  and {}",
                wording::count(entries.len() - MAX_LISTED, "other")
            ));
        }
        lines.join("\n")
    }

    /// The names of a renamed entry as the help shows them. They are whole paths if it moves to
    /// another folder.
    fn old_and_new_name(&self, old: &Path) -> (String, String) {
        let new = &self.new_paths[old];
        let (old, new) = if new.parent() == old.parent() {
            (file_name(old).to_owned(), file_name(new).to_owned())
        } else {
            (old.display().to_string(), new.display().to_string())
        };
        // A line break in a name must not pass for one of the list's own.
        (old.replace('\n', "\\n"), new.replace('\n', "\\n"))
    }
}

/// The file or the folder above it whose name decides how it sorts against `other`. None if they
/// are the same file.
fn deciding_entry<'p>(file: &'p Path, other: &Path) -> Option<&'p Path> {
    file.ancestors()
        .take_while(|entry| !other.starts_with(entry) && entry.file_name().is_some())
        .last()
}

/// Entries with the same key are numbered together: they share a folder, a run level and a
/// component.
fn sibling_key(entry: &Path) -> (Option<&Path>, &str) {
    (entry.parent(), split_lead(file_name(entry)).0)
}
