//! Gathers the hunks, so that each is shown once, with all the objects that have it.

use indexmap::{IndexMap, IndexSet};

use crate::base::wording;
use crate::diagnostic::{Rule, Severity};
use crate::diff::{Action, Field, Line, ObjectChange, Sign};
use crate::secrets::Masked;

/// How much of a new object is shown.
const MAX_CREATED_LINES: usize = 40;

/// What some objects have in common.
pub struct Block<'a> {
    /// Never empty. All have the same action.
    pub changes: Vec<&'a ObjectChange>,
    pub weight: Weight,
    pub findings: &'a [Masked],
    pub hunks: Vec<Hunk>,
    /// How many lines of a new object the hunks leave out.
    pub omitted_lines: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Hunk {
    /// The path of what the lines are in. Empty for the object itself.
    pub heading: String,
    pub lines: Vec<Line>,
}

/// How much a change matters, the most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Weight {
    LosesData,
    Fails,
    Recreates,
    Warned,
    Ordinary,
}

impl Weight {
    fn of(change: &ObjectChange) -> Self {
        let has = |severity| change.findings.iter().any(|it| it.severity == severity);
        if change.loss.is_some() {
            Self::LosesData
        } else if has(Severity::Error) {
            Self::Fails
        } else if change.action == Action::Recreate && !change.is_hook {
            Self::Recreates
        } else if has(Severity::Warning) {
            Self::Warned
        } else {
            Self::Ordinary
        }
    }
}

impl<'a> Block<'a> {
    pub fn first(&self) -> &'a ObjectChange {
        self.changes[0]
    }
}

/// What makes the blocks of two whole changes the same.
#[derive(PartialEq, Eq, Hash)]
struct WholeKey<'a> {
    action: Action,
    weight: Weight,
    title: String,
    hunks: Vec<Hunk>,
    /// A new object may differ in the part that is left out.
    manifest: Option<String>,
    findings: Vec<(Rule, &'a str)>,
}

impl<'a> WholeKey<'a> {
    fn of(change: &'a ObjectChange, block: &Block<'a>) -> Self {
        let created = change.manifest.as_ref().filter(|_| block.omitted_lines > 0);
        let findings = block.findings.iter();
        Self {
            action: change.action,
            weight: block.weight,
            title: change.object.to_string(),
            hunks: block.hunks.clone(),
            manifest: created.map(ToString::to_string),
            findings: findings.map(|it| (it.rule, it.message.as_str())).collect(),
        }
    }
}

/// One edit, wherever it is made.
#[derive(Default)]
struct SharedEdit<'a> {
    /// Indices of changes.
    holders: Vec<usize>,
    /// One for each place.
    fields: Vec<&'a Field>,
}

pub fn gather(changes: &[ObjectChange]) -> Vec<Block<'_>> {
    let mut whole = IndexMap::<WholeKey, Block>::new();
    let mut edits = IndexMap::<(Action, &str, &[Line]), SharedEdit>::new();
    for (index, change) in changes.iter().enumerate() {
        let is_plain_edit = !change.fields.is_empty()
            && change.findings.is_empty()
            && Weight::of(change) == Weight::Ordinary;
        if !is_plain_edit {
            for block in whole_blocks(change) {
                let same = whole.entry(WholeKey::of(change, &block));
                same.and_modify(|it| it.changes.push(change))
                    .or_insert(block);
            }
            continue;
        }
        for field in &change.fields {
            let below = in_container(&field.path).filter(|(_, rest)| !rest.is_empty());
            let place = below.map_or(field.path.as_str(), |(_, rest)| rest);
            let edit = edits
                .entry((change.action, place, &field.lines))
                .or_default();
            edit.fields.push(field);
            if edit.holders.last() != Some(&index) {
                edit.holders.push(index);
            }
        }
    }
    let mut by_holders = IndexMap::<Vec<usize>, Vec<(String, &[Line])>>::new();
    for SharedEdit { holders, fields } in edits.into_values() {
        let edit = (shared_heading(&fields), fields[0].lines.as_slice());
        by_holders.entry(holders).or_default().push(edit);
    }
    let shared = by_holders.into_iter().map(|(holders, edits)| Block {
        changes: holders.into_iter().map(|index| &changes[index]).collect(),
        weight: Weight::Ordinary,
        findings: &[],
        hunks: hunks(edits),
        omitted_lines: 0,
    });
    whole.into_values().chain(shared).collect()
}

/// The name of the container that a path leads into, and the rest of the path. A new image is one
/// edit, whatever each workload calls its container.
fn in_container(path: &str) -> Option<(&str, &str)> {
    let (_, rest) = [".containers[name=", ".initContainers[name="]
        .into_iter()
        .find_map(|list| path.split_once(list))?;
    rest.split_once(']')
}

fn shared_heading(fields: &[&Field]) -> String {
    let first = &fields[0].heading;
    let places = fields.iter().filter_map(|it| in_container(&it.heading));
    let (names, rests): (IndexSet<&str>, Vec<&str>) = places.unzip();
    match rests.first() {
        Some(rest) if fields.iter().any(|it| it.heading != *first) => {
            let names = wording::some_of(names.into_iter().map(str::to_owned));
            format!("…containers[{names}]{rest}")
        }
        _ => first.clone(),
    }
}

/// The text of a new object is a block of its own, since it would bury the findings.
fn whole_blocks(change: &ObjectChange) -> Vec<Block<'_>> {
    let fields = change.fields.iter();
    let block = Block {
        changes: vec![change],
        weight: Weight::of(change),
        findings: &change.findings,
        hunks: hunks(fields.map(|it| (it.heading.clone(), &*it.lines))),
        omitted_lines: 0,
    };
    let (Action::Create, Some(manifest)) = (change.action, &change.manifest) else {
        return vec![block];
    };
    let lines = Line::all_of(Sign::Added, manifest);
    let shown = &lines[..lines.len().min(MAX_CREATED_LINES)];
    let text = Block {
        changes: vec![change],
        weight: Weight::Ordinary,
        findings: &[],
        hunks: hunks([(String::new(), shown)]),
        omitted_lines: lines.len() - shown.len(),
    };
    if change.findings.is_empty() {
        vec![text]
    } else {
        vec![block, text]
    }
}

/// The edits under one heading share a hunk.
fn hunks<'a>(edits: impl IntoIterator<Item = (String, &'a [Line])>) -> Vec<Hunk> {
    let mut by_heading = IndexMap::<String, Vec<Line>>::new();
    for (heading, lines) in edits {
        by_heading
            .entry(heading)
            .or_default()
            .extend_from_slice(lines);
    }
    // What has no heading would seem to belong to the hunk above it.
    if let Some(index) = by_heading.get_index_of("") {
        by_heading.move_index(index, 0);
    }
    let hunks = by_heading.into_iter();
    hunks
        .map(|(heading, lines)| Hunk { heading, lines })
        .collect()
}
