//! Cures names that do not sort as they read: unpadded numbers, stray separators and malformed payload names.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;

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
    reason: &'static str,
}

/// The indexed names in each folder, by their run level and component.
type Families<'s> = FxHashMap<(Option<&'s Path>, &'s str), BTreeMap<&'s Path, (usize, Indexed<'s>)>>;

pub fn cure<'d>(planner: &Planner, state: &Checked<'d>) -> Option<Checked<'d>> {
    let graph = state.graph.as_ref()?;
    // An ordering error stands in for the warning about the prefixes that cause it.
    let about_names =
        |found: &Diagnostic| matches!(found.rule, Rule::IndexPrefix | Rule::NamespaceOrder | Rule::CrdOrder);
    state.wanted().find(|(_, found)| about_names(found))?;
    let (mut families, mut malformed) = (Families::default(), FxHashMap::default());
    for &file in &graph.files {
        let draft_file = &state.draft.files[file];
        for entry in draft_file.home.ancestors().take(draft_file.input.depth) {
            if let Some(index) = Indexed::parse(state.draft.name(entry)) {
                families.entry((entry.parent(), index.lead)).or_default().entry(entry).or_insert((file, index));
            }
        }
    }
    if graph.is_release {
        let inputs: Vec<_> = graph.files.iter().map(|&file| &state.draft.files[file].input).collect();
        malformed.extend(graph.files.iter().copied().zip(better_payload_names(&inputs)));
    }
    let mut cures = BTreeMap::new();
    for (index, found) in state.wanted().filter(|(_, found)| about_names(found)) {
        let renames = for_payload(state, found, &malformed).or_else(|| for_family(state, found, &mut families));
        cures.extend(renames.map(|renames| (index, renames)));
    }
    planner.settle(state, cures.keys().copied().collect(), |findings| {
        let (mut draft, mut refusals) = (state.draft.clone(), Vec::new());
        for (&index, rename) in findings.iter().flat_map(|index| cures[index].iter().map(move |rename| (index, rename)))
        {
            let home = rename.entry.with_file_name(&rename.name);
            match state.draft.may_rename(rename.file, rename.entry, home.parent().unwrap_or(&home)) {
                Err(reason) => refusals.push((index, reason)),
                Ok(()) if !draft.is_free(&home) => refusals.push((index, format!("{} exists", home.display()))),
                // One file may have two faults. The second waits for the next round.
                Ok(()) if !draft.files[rename.file].home.starts_with(rename.entry) => {}
                Ok(()) => draft.rename(rename.file, rename.entry, home, rename.reason.to_owned()),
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
        Some(Rename { file, entry, name, reason: "the CVO reads a name as 0000_<level>_<component>_<name>" })
    };
    found.locations().map(rename).collect()
}

/// Looks at the two names that decide the order of a finding's first two places. A family is cured once.
fn for_family<'s>(state: &'s Checked, found: &Diagnostic, families: &mut Families<'s>) -> Option<Vec<Rename<'s>>> {
    let [one, other] = [&found.location, &found.related.first()?.location].map(|location| state.file_at(location));
    let (one, other) = (&state.draft.files[one?], &state.draft.files[other?]);
    let (one, other) =
        (1..=one.input.depth).map(|level| (one.entry(level), other.entry(level))).find(|(a, b)| a != b)?;
    let key = (one.parent(), Indexed::parse(state.draft.name(one))?.lead);
    let family = families.get(&key)?;
    let (a, b) = (family.get(one)?.1, family.get(other)?.1);
    let is_unpadded =
        a.number != b.number && (a.number < b.number) != (state.draft.name(one) < state.draft.name(other));
    let is_mixed = found.rule == Rule::IndexPrefix && a.digits == b.digits && a.separator != b.separator;
    if !is_unpadded && !is_mixed {
        return None;
    }
    let family = families.remove(&key)?;
    let indices = || family.values().map(|(_, index)| index);
    let width = indices().map(|index| index.digits.len()).max()?;
    let uses = |separator: &&str| indices().filter(|index| index.separator == *separator).count();
    let separator = [a.separator, b.separator].into_iter().max_by_key(uses)?;
    let rename = |(&entry, &(file, index)): (&&'s Path, &(usize, Indexed))| {
        let (name, reason) = if is_unpadded {
            (index.renumbered(index.number, width), "names sort as text, so numbers need one width")
        } else if index.digits == a.digits && [a.separator, b.separator].contains(&index.separator) {
            (Indexed { separator, ..index }.renumbered(index.number, a.digits.len()), "its separator decided the order")
        } else {
            return None;
        };
        (name != state.draft.name(entry)).then_some(Rename { file, entry, name, reason })
    };
    Some(family.iter().filter_map(rename).collect())
}
