//! Cures names that do not sort as they read: unpadded numbers, stray separators and malformed payload names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rustc_hash::FxHashMap;

use super::draft::Draft;
use super::order;
use super::trial::{Checked, Planner, Refusal};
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
    fn is_allowed(&self, draft: &Draft) -> Result<(), String> {
        let home = self.entry.with_file_name(&self.name);
        draft.may_rename(self.file, self.entry, home.parent().unwrap_or(&home))?;
        if !draft.is_free(&home) {
            return Err(format!("{} exists", home.display()));
        }
        draft.keeps_standing(self.file, self.entry, &home)
    }
}

/// The numbered entries of one folder that share a run level and component, each with a file at or below it.
type Siblings<'s> = BTreeMap<&'s Path, (usize, Indexed<'s>)>;

/// By the folder, and by the run level and component.
type SiblingsByFolder<'s> = FxHashMap<(Option<&'s Path>, &'s str), Siblings<'s>>;

pub fn cure<'d>(planner: &Planner, state: &Checked<'d>) -> Option<Checked<'d>> {
    let graph = state.graph.as_ref()?;
    // Where prefixes cause an ordering error, the user sees only that error, and no `index-prefix` warning.
    let about_names =
        |found: &Diagnostic| matches!(found.rule, Rule::IndexPrefix | Rule::NamespaceOrder | Rule::CrdOrder);
    state.wanted().find(|(_, found)| about_names(found))?;
    let (mut by_folder, mut malformed) = (SiblingsByFolder::default(), FxHashMap::default());
    for &file in &graph.files {
        let draft_file = &state.draft.files[file];
        for entry in draft_file.home.ancestors().take(draft_file.input.depth) {
            if let Some(index) = Indexed::parse(state.draft.name(entry)) {
                by_folder.entry((entry.parent(), index.lead)).or_default().entry(entry).or_insert((file, index));
            }
        }
    }
    if graph.is_release {
        let inputs: Vec<_> = graph.files.iter().map(|&file| &state.draft.files[file].input).collect();
        malformed.extend(graph.files.iter().copied().zip(better_payload_names(&inputs)));
    }
    let mut cures = BTreeMap::new();
    for (index, found) in state.wanted().filter(|(_, found)| about_names(found)) {
        let renames = for_payload(state, found, &malformed).or_else(|| for_siblings(state, found, &mut by_folder));
        cures.extend(renames.map(|renames| (index, renames)));
    }
    planner.settle(state, cures.keys().copied().collect(), |findings| {
        let (mut draft, mut refusals) = (state.draft.clone(), Vec::new());
        for (&index, rename) in findings.iter().flat_map(|index| cures[index].iter().map(move |rename| (index, rename)))
        {
            let home = rename.entry.with_file_name(&rename.name);
            match rename.is_allowed(&state.draft) {
                Err(reason) => refusals.push((index, reason)),
                Ok(()) if !draft.is_free(&home) => refusals.push((index, format!("{} exists", home.display()))),
                // One file may have two faults. The second waits for the next step.
                Ok(()) if !draft.files[rename.file].home.starts_with(rename.entry) => {}
                Ok(()) => draft.respell(rename.file, rename.entry, home, rename.fault),
            }
        }
        if !refusals.is_empty() {
            return Err(Refusal::Of(refusals));
        }
        let renamed = order::follow_up(planner, state, planner.check(draft))?;
        renamed.does_good(state)?;
        Ok(renamed)
    })
}

fn for_payload<'s>(
    state: &'s Checked,
    found: &Diagnostic,
    malformed: &FxHashMap<usize, Option<String>>,
) -> Option<Vec<Rename<'s>>> {
    let rename = |location| {
        let file = state.file_at(location).filter(|_| found.rule == Rule::IndexPrefix)?;
        let (name, entry) = (malformed.get(&file)?.clone()?, &state.draft.files[file].home);
        Some(Rename { file, entry, name, fault: NameFault::PayloadForm })
    };
    found.locations().map(rename).collect()
}

/// Looks at the two names that decide the order of a finding's first two locations. If their numbers or separators
/// are at fault, it cures all their siblings at once, and removes those from `by_folder`.
fn for_siblings<'s>(
    state: &'s Checked,
    found: &Diagnostic,
    by_folder: &mut SiblingsByFolder<'s>,
) -> Option<Vec<Rename<'s>>> {
    let [one, other] = [&found.location, &found.related.first()?.location].map(|location| state.file_at(location));
    let (one, other) = (&state.draft.files[one?], &state.draft.files[other?]);
    let (one, other) =
        (1..=one.input.depth).map(|level| (one.entry(level), other.entry(level))).find(|(a, b)| a != b)?;
    let key = (one.parent(), Indexed::parse(state.draft.name(one))?.lead);
    let siblings = by_folder.get(&key)?;
    let (a, b) = (siblings.get(one)?.1, siblings.get(other)?.1);
    let is_unpadded =
        a.number != b.number && (a.number < b.number) != (state.draft.name(one) < state.draft.name(other));
    let is_mixed = found.rule == Rule::IndexPrefix && a.digits == b.digits && a.separator != b.separator;
    if !is_unpadded && !is_mixed {
        return None;
    }
    let siblings = by_folder.remove(&key)?;
    Some(if is_unpadded { to_one_width(&state.draft, &siblings) } else { to_one_separator(&siblings, a, b) })
}

/// Picks, from the widths in use, the one that puts the names in the order of their numbers with the fewest renames.
fn to_one_width<'s>(draft: &Draft, siblings: &Siblings<'s>) -> Vec<Rename<'s>> {
    let indices = || siblings.values().map(|(_, index)| index);
    let sorts_by_number = |width: &usize| {
        let by_name: BTreeMap<String, u64> =
            indices().map(|index| (index.renumbered(index.number, *width), index.number)).collect();
        by_name.values().is_sorted()
    };
    let renames = |width: usize| {
        let rename = |(&entry, &(file, index)): (&&'s Path, &(usize, Indexed))| {
            let name = index.renumbered(index.number, width);
            (name != draft.name(entry)).then_some(Rename { file, entry, name, fault: NameFault::Width })
        };
        siblings.iter().filter_map(rename).collect::<Vec<_>>()
    };
    // Of two that tie, the wider leaves more room for new files.
    let widest_first: BTreeSet<_> = indices().map(|index| Reverse(index.digits.len())).collect();
    let options = widest_first.into_iter().map(|Reverse(width)| width).filter(sorts_by_number).map(renames);
    let is_blocked = |renames: &[Rename]| renames.iter().any(|rename| rename.is_allowed(draft).is_err());
    options.min_by_key(|renames| (is_blocked(renames), renames.len())).unwrap_or_default()
}

/// `a` and `b` have the same number. The names with that number get the commoner of their two separators.
fn to_one_separator<'s>(siblings: &Siblings<'s>, a: Indexed, b: Indexed) -> Vec<Rename<'s>> {
    let uses = |separator| siblings.values().filter(|(_, index)| index.separator == separator).count();
    let (rare, common) =
        if uses(a.separator) > uses(b.separator) { (b.separator, a.separator) } else { (a.separator, b.separator) };
    let rename = |(&entry, &(file, index)): (&&'s Path, &(usize, Indexed))| {
        let name = Indexed { separator: common, ..index }.renumbered(index.number, a.digits.len());
        let is_odd_one = index.digits == a.digits && index.separator == rare;
        is_odd_one.then_some(Rename { file, entry, name, fault: NameFault::Separator })
    };
    siblings.iter().filter_map(rename).collect()
}
