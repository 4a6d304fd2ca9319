//! Fixes that write text: the edits and the manifests that findings carry, and the missing
//! ClusterOperator stub.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::draft::SetDraft;
use super::order;
use super::trial::{CheckedDraft, FixRefusal, Planner};
use crate::base::paths::absolute;
use crate::diagnostic::{Diagnostic, Edit, Rule};
use crate::secrets::{Gate, Masked};

pub fn quote_and_separate<'d>(
    planner: &Planner,
    state: &CheckedDraft<'d>,
) -> Option<CheckedDraft<'d>> {
    let mut verdicts = BTreeMap::new();
    let mut findings = Vec::new();
    for (index, found) in state.wanted() {
        if found.edit.is_none() {
            continue;
        }
        let Some(file) = state.file_at(&found.location) else {
            continue;
        };
        match verdicts
            .entry(file)
            .or_insert_with(|| state.draft.may_edit(file))
        {
            Err(reason) => state.refuse(index, reason.clone()),
            Ok(()) => findings.push(index),
        }
    }
    planner.settle(state, findings, |findings| {
        attempt(planner, state, findings)
    })
}

fn attempt<'d>(
    planner: &Planner,
    state: &CheckedDraft<'d>,
    findings: &[usize],
) -> Result<CheckedDraft<'d>, FixRefusal> {
    let mut by_file: BTreeMap<usize, Vec<(usize, &Edit)>> = BTreeMap::new();
    for &index in findings {
        let found = state.finding(index);
        if let Some(edit) = &found.edit
            && let Some(file) = state.file_at(&found.location)
        {
            by_file.entry(file).or_default().push((index, edit));
        }
    }
    let mut draft = state.draft.clone();
    let mut made = Vec::new();
    for (file, mut edits) in by_file {
        edits.sort_by_key(|(_, edit)| edit.span);
        // Of edits that overlap, the later waits for the next step.
        edits.dedup_by(|(_, later), (_, earlier)| {
            later.span.start < earlier.span.end || later.span == earlier.span
        });
        let old = &state.draft.files[file].source().text;
        let mut text = String::new();
        let mut copied = 0;
        for &(index, edit) in &edits {
            text += &old[copied..edit.span.start as usize];
            made.push((index, file, [text.len(), text.len() + edit.text.len()]));
            text += &edit.text;
            copied = edit.span.end as usize;
        }
        let mut gate = Gate::default();
        let reasons = edits
            .iter()
            .map(|&(index, edit)| describe(&gate.finding(state.finding(index).clone()), edit))
            .collect();
        draft.edit(file, text + &old[copied..], None, reasons);
    }
    let edited = planner.check(draft);
    // An edit has failed if the same rule offers another at its start or its end.
    let mut offered = FxHashSet::default();
    for found in edited.findings() {
        if let Some(file) = edited.file_at(&found.location)
            && let Some(edit) = &found.edit
        {
            offered.insert((found.rule, file, edit.span.start as usize));
        }
    }
    made.retain(|&(index, file, ends)| {
        ends.iter()
            .any(|&at| offered.contains(&(state.finding(index).rule, file, at)))
    });
    if !made.is_empty() {
        return Err(FixRefusal::Of(
            made.iter()
                .map(|made| (made.0, "the edit does not fix it".to_owned()))
                .collect(),
        ));
    }
    Ok(order::follow_up(planner, state, edited)?)
}

/// A repeated key is fixed by a `---`, and every other edit adds quotes. The value is left out: it
/// may be a secret.
fn describe(found: &Masked, edit: &Edit) -> String {
    let line = found.location.source.position(edit.span.start).line;
    match &found.field {
        _ if found.rule == Rule::DuplicateKey => format!("a `---` above line {line}"),
        Some(field) => format!("quotes around `{field}`, on line {line}"),
        None => format!("quotes around the value on line {line}"),
    }
}

pub fn add_stub<'d>(planner: &Planner, state: &CheckedDraft<'d>) -> Option<CheckedDraft<'d>> {
    let (index, found) = state
        .wanted()
        .find(|(_, found)| found.rule == Rule::ClusterOperatorMissing)?;
    planner.settle(state, vec![index], |_| {
        let added = planner.check(with_stub(state, found)?);
        if added.stub.is_some() {
            return Err("the stub would not be read".to_owned().into());
        }
        Ok(order::follow_up(planner, state, added)?)
    })
}

fn with_stub<'d>(state: &CheckedDraft<'d>, found: &Diagnostic) -> Result<SetDraft<'d>, String> {
    let (Some(stub), Some(operator), Some(_)) =
        (&state.stub, state.file_at(&found.location), &state.graph)
    else {
        return Err("the set has no folder to write to".to_owned());
    };
    let file = &state.draft.files[operator];
    let home = file.home.with_file_name(&stub.file_name);
    if file.input.depth == 0 {
        return Err("a new file would be outside the PATHs: give the folder instead".to_owned());
    }
    if !state.draft.is_free(&home) {
        return Err(format!("{} exists", home.display()));
    }
    let reason = "a ClusterOperator stub. The operator must now report its status to it, or installs and upgrades hang there";
    let mut draft = state.draft.clone();
    draft.generate(
        operator,
        &home,
        stub.text.replace('\n', file.source().newline()),
        reason.to_owned(),
    )?;
    Ok(draft)
}

pub fn add_manifests<'d>(planner: &Planner, state: &CheckedDraft<'d>) -> Option<CheckedDraft<'d>> {
    let (index, found) = state
        .wanted()
        .find(|(_, found)| found.with_peers().any(|peer| peer.new_manifest.is_some()))?;
    let mut by_file = BTreeMap::<&Path, Vec<&str>>::new();
    for peer in found.with_peers() {
        // A finding at the line that renamed an object has the object's old file as a related
        // place.
        let old = peer
            .locations()
            .find(|place| place.is_previous)
            .unwrap_or(&peer.location);
        if let Some(text) = &peer.new_manifest {
            by_file.entry(old.path()).or_default().push(text);
        }
    }
    planner.settle(state, vec![index], |_| {
        let mut draft = state.draft.clone();
        for (old_file, texts) in &by_file {
            add_tombstones(&mut draft, old_file, &texts.join("---\n"))?;
        }
        let added = planner.check(draft);
        added.does_no_harm(state)?;
        Ok(added)
    })
}

/// The new file takes the name of the one that the objects have left, or else a name that sorts
/// next to it.
fn add_tombstones(draft: &mut SetDraft, old_file: &Path, text: &str) -> Result<(), String> {
    let neighbour = draft
        .files
        .iter()
        .position(|file| {
            file.input.depth > 0 && absolute_folder(&file.home) == absolute_folder(old_file)
        })
        .ok_or("a new file would be outside the PATHs")?;
    let file = &draft.files[neighbour];
    let stem = old_file.file_stem().unwrap_or_default().to_string_lossy();
    let names = [format!("{stem}.yaml"), format!("{stem}_tombstone.yaml")]
        .map(|name| file.home.with_file_name(name));
    let home = names
        .iter()
        .find(|home| draft.is_free(home))
        .ok_or_else(|| format!("{} exists", names[1].display()))?;
    let reason =
        "a tombstone for each object that has left the payload, so that an upgrade deletes it"
            .to_owned();
    draft.generate(
        neighbour,
        home,
        text.replace('\n', file.source().newline()),
        reason,
    )
}

fn absolute_folder(file: &Path) -> Option<PathBuf> {
    file.parent().map(absolute)
}
