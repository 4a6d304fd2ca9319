//! Fixes names that do not sort as they read: unpadded numbers, stray separators and malformed
//! payload names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rustc_hash::FxHashMap;

use super::draft::SetDraft;
use super::order;
use super::trial::{CheckedDraft, FixRefusal, Planner};
use crate::diagnostic::{Diagnostic, Rule};
use crate::order::applier::better_payload_names;
use crate::set::naming::Indexed;

#[derive(Clone)]
struct Rename<'s> {
    /// A file at or below `entry`.
    file: usize,
    entry: &'s Path,
    name: String,
    fault: NameFault,
}

/// Why a name does not sort as it reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameFault {
    Width,
    Separator,
    PayloadForm,
}

impl NameFault {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Width => "names sort as text, so numbers need one width",
            Self::Separator => "its separator decided the order",
            Self::PayloadForm => "the CVO reads a name as 0000_<level>_<component>_<name>",
        }
    }
}

impl Rename<'_> {
    fn is_allowed(&self, draft: &SetDraft) -> Result<(), String> {
        let home = self.entry.with_file_name(&self.name);
        draft.may_rename(self.file, self.entry, home.parent().unwrap_or(&home))?;
        if !draft.is_free(&home) {
            return Err(format!("{} exists", home.display()));
        }
        draft.check_rename_is_neutral(self.file, self.entry, &home)
    }
}

/// The numbered entries of one folder that share a run level and component, each with a file at or
/// below it.
type Siblings<'s> = BTreeMap<&'s Path, (usize, Indexed<'s>)>;

/// By the folder, and by the run level and component.
type SiblingsByFolder<'s> = FxHashMap<(Option<&'s Path>, &'s str), Siblings<'s>>;

pub fn fix<'d>(planner: &Planner, state: &CheckedDraft<'d>) -> Option<CheckedDraft<'d>> {
    let graph = state.graph.as_ref()?;
    if !state.wanted().any(|(_, found)| is_about_names(found)) {
        return None;
    }
    let mut by_folder = SiblingsByFolder::default();
    for &file in &graph.files {
        let draft_file = &state.draft.files[file];
        for entry in draft_file.home.ancestors().take(draft_file.input.depth) {
            if let Some(index) = Indexed::parse(state.draft.name(entry)) {
                by_folder
                    .entry((entry.parent(), index.lead))
                    .or_default()
                    .entry(entry)
                    .or_insert((file, index));
            }
        }
    }
    let mut malformed = FxHashMap::default();
    if graph.is_release {
        let inputs: Vec<_> = graph
            .files
            .iter()
            .map(|&file| &state.draft.files[file].input)
            .collect();
        malformed.extend(
            graph
                .files
                .iter()
                .copied()
                .zip(better_payload_names(&inputs)),
        );
    }
    let mut fixes = BTreeMap::new();
    for (index, found) in state.wanted().filter(|(_, found)| is_about_names(found)) {
        let renames = for_payload(state, found, &malformed)
            .or_else(|| for_siblings(state, found, &mut by_folder));
        if let Some(renames) = renames {
            fixes.insert(index, renames);
        }
    }
    planner.settle(state, fixes.keys().copied().collect(), |findings| {
        attempt(planner, state, &fixes, findings)
    })
}

/// Where prefixes cause an ordering error, the user sees only that error, and no `index-prefix`
/// warning.
fn is_about_names(found: &Diagnostic) -> bool {
    matches!(
        found.rule,
        Rule::IndexPrefix | Rule::NamespaceOrder | Rule::CrdOrder
    )
}

/// Tries the renames that `fixes` has for each of the findings, all together.
fn attempt<'d>(
    planner: &Planner,
    state: &CheckedDraft<'d>,
    fixes: &BTreeMap<usize, Vec<Rename>>,
    findings: &[usize],
) -> Result<CheckedDraft<'d>, FixRefusal> {
    let mut draft = state.draft.clone();
    let mut refusals = Vec::new();
    for &index in findings {
        for rename in &fixes[&index] {
            let home = rename.entry.with_file_name(&rename.name);
            match rename.is_allowed(&state.draft) {
                Err(reason) => refusals.push((index, reason)),
                Ok(()) if !draft.is_free(&home) => {
                    refusals.push((index, format!("{} exists", home.display())));
                }
                // One file may have two faults. The second waits for the next step.
                Ok(()) if !draft.files[rename.file].home.starts_with(rename.entry) => {}
                Ok(()) => draft.respell(rename.file, rename.entry, home, rename.fault),
            }
        }
    }
    if !refusals.is_empty() {
        return Err(FixRefusal::Of(refusals));
    }
    let renamed = order::follow_up(planner, state, planner.check(draft))?;
    renamed.does_good(state)?;
    Ok(renamed)
}

fn for_payload<'s>(
    state: &'s CheckedDraft,
    found: &Diagnostic,
    malformed: &FxHashMap<usize, Option<String>>,
) -> Option<Vec<Rename<'s>>> {
    if found.rule != Rule::IndexPrefix {
        return None;
    }
    let mut renames = Vec::new();
    for location in found.locations() {
        let file = state.file_at(location)?;
        let name = malformed.get(&file)?.clone()?;
        renames.push(Rename {
            file,
            entry: &state.draft.files[file].home,
            name,
            fault: NameFault::PayloadForm,
        });
    }
    Some(renames)
}

/// Looks at the two names that decide the order of a finding's first two locations. If their
/// numbers or separators are at fault, it fixes all their siblings at once, and removes those from
/// `by_folder`.
fn for_siblings<'s>(
    state: &'s CheckedDraft,
    found: &Diagnostic,
    by_folder: &mut SiblingsByFolder<'s>,
) -> Option<Vec<Rename<'s>>> {
    let one = &state.draft.files[state.file_at(&found.location)?];
    let other = &state.draft.files[state.file_at(&found.related.first()?.location)?];
    let (one, other) = (1..=one.input.depth)
        .map(|level| (one.entry(level), other.entry(level)))
        .find(|(a, b)| a != b)?;
    let key = (one.parent(), Indexed::parse(state.draft.name(one))?.lead);
    let siblings = by_folder.get(&key)?;
    let (a, b) = (siblings.get(one)?.1, siblings.get(other)?.1);
    let is_unpadded = a.number != b.number
        && (a.number < b.number) != (state.draft.name(one) < state.draft.name(other));
    let is_mixed =
        found.rule == Rule::IndexPrefix && a.digits == b.digits && a.separator != b.separator;
    if !is_unpadded && !is_mixed {
        return None;
    }
    let siblings = by_folder.remove(&key)?;
    Some(if is_unpadded {
        to_one_width(&state.draft, &siblings)
    } else {
        to_one_separator(&siblings, a, b)
    })
}

/// Picks, from the widths in use, the one that puts the names in the order of their numbers with
/// the fewest renames.
fn to_one_width<'s>(draft: &SetDraft, siblings: &Siblings<'s>) -> Vec<Rename<'s>> {
    // Of two that tie, the wider leaves more room for new files.
    let widest_first: BTreeSet<_> = siblings
        .values()
        .map(|(_, index)| Reverse(index.digits.len()))
        .collect();
    widest_first
        .into_iter()
        .filter(|&Reverse(width)| sorts_by_number(siblings, width))
        .map(|Reverse(width)| to_width(draft, siblings, width))
        .min_by_key(|renames| {
            let is_blocked = renames
                .iter()
                .any(|rename| rename.is_allowed(draft).is_err());
            (is_blocked, renames.len())
        })
        .unwrap_or_default()
}

/// Whether the names would sort in the order of their numbers, with those padded to `width`.
fn sorts_by_number(siblings: &Siblings, width: usize) -> bool {
    let by_name: BTreeMap<String, u64> = siblings
        .values()
        .map(|(_, index)| (index.renumbered(index.number, width), index.number))
        .collect();
    by_name.values().is_sorted()
}

fn to_width<'s>(draft: &SetDraft, siblings: &Siblings<'s>, width: usize) -> Vec<Rename<'s>> {
    let mut renames = Vec::new();
    for (&entry, &(file, index)) in siblings {
        let name = index.renumbered(index.number, width);
        if name != draft.name(entry) {
            renames.push(Rename {
                file,
                entry,
                name,
                fault: NameFault::Width,
            });
        }
    }
    renames
}

/// `a` and `b` have the same number. The names with that number get the commoner of their two
/// separators.
fn to_one_separator<'s>(siblings: &Siblings<'s>, a: Indexed, b: Indexed) -> Vec<Rename<'s>> {
    let (rare, common) = if count_uses(siblings, a.separator) > count_uses(siblings, b.separator) {
        (b.separator, a.separator)
    } else {
        (a.separator, b.separator)
    };
    let mut renames = Vec::new();
    for (&entry, &(file, index)) in siblings {
        if index.digits == a.digits && index.separator == rare {
            let name = Indexed {
                separator: common,
                ..index
            }
            .renumbered(index.number, a.digits.len());
            renames.push(Rename {
                file,
                entry,
                name,
                fault: NameFault::Separator,
            });
        }
    }
    renames
}

fn count_uses(siblings: &Siblings, separator: &str) -> usize {
    siblings
        .values()
        .filter(|(_, index)| index.separator == separator)
        .count()
}
