//! Gathers the hunks, so that each is shown once, with all the objects that have it.

use indexmap::IndexMap;

use crate::diagnostic::{Rule, Severity};
use crate::diff::{Action, Field, Line, ObjectChange, Sign};
use crate::secrets::Masked;

/// How much of a new object is shown.
const MAX_CREATED_LINES: usize = 60;

/// What some objects have in common.
pub struct Block<'a> {
    /// Never empty. All have the same action and the same findings.
    pub changes: Vec<&'a ObjectChange>,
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
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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

    pub fn weight(&self) -> Weight {
        Weight::of(self.first())
    }

    pub fn findings(&self) -> &'a [Masked] {
        &self.first().findings
    }
}

/// What makes the blocks of two whole changes the same.
#[derive(PartialEq, Eq, Hash)]
struct WholeKey<'a> {
    action: Action,
    title: String,
    hunks: Vec<Hunk>,
    /// A new object may differ in the part that is left out.
    manifest: Option<String>,
    findings: Vec<(Rule, &'a str)>,
}

pub fn gather(changes: &[ObjectChange]) -> Vec<Block<'_>> {
    let mut whole = IndexMap::<WholeKey, Block>::new();
    let mut holders = IndexMap::<(Action, &str, &[Line]), (&Field, Vec<usize>)>::new();
    for (index, change) in changes.iter().enumerate() {
        let is_plain_edit = !change.fields.is_empty()
            && change.findings.is_empty()
            && Weight::of(change) == Weight::Ordinary;
        if is_plain_edit {
            for field in &change.fields {
                let key = (change.action, field.path.as_str(), field.lines.as_slice());
                holders
                    .entry(key)
                    .or_insert((field, Vec::new()))
                    .1
                    .push(index);
            }
        } else {
            let block = whole_block(change);
            let created = change.manifest.as_ref().filter(|_| block.omitted_lines > 0);
            let findings = change.findings.iter();
            let key = WholeKey {
                action: change.action,
                title: change.object.to_string(),
                hunks: block.hunks.clone(),
                manifest: created.map(ToString::to_string),
                findings: findings.map(|it| (it.rule, it.message.as_str())).collect(),
            };
            whole
                .entry(key)
                .and_modify(|same| same.changes.push(change))
                .or_insert(block);
        }
    }
    let mut by_holders = IndexMap::<Vec<usize>, Vec<&Field>>::new();
    for (field, holders) in holders.into_values() {
        by_holders.entry(holders).or_default().push(field);
    }
    let shared = by_holders.into_iter().map(|(holders, fields)| Block {
        changes: holders.into_iter().map(|index| &changes[index]).collect(),
        hunks: hunks(fields),
        omitted_lines: 0,
    });
    whole.into_values().chain(shared).collect()
}

fn whole_block(change: &ObjectChange) -> Block<'_> {
    let mut block = Block {
        changes: vec![change],
        hunks: hunks(&change.fields),
        omitted_lines: 0,
    };
    if let (Action::Create, Some(manifest)) = (change.action, &change.manifest) {
        let mut lines = Line::all_of(Sign::Added, manifest);
        block.omitted_lines = lines.len().saturating_sub(MAX_CREATED_LINES);
        lines.truncate(MAX_CREATED_LINES);
        block.hunks.push(Hunk {
            heading: String::new(),
            lines,
        });
    }
    block
}

/// The fields of one parent share a hunk.
fn hunks<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Vec<Hunk> {
    let mut by_heading = IndexMap::<&str, Vec<Line>>::new();
    for field in fields {
        let lines = by_heading.entry(&field.heading).or_default();
        lines.extend_from_slice(&field.lines);
    }
    // What has no heading would seem to belong to the hunk above it.
    if let Some(index) = by_heading.get_index_of("") {
        by_heading.move_index(index, 0);
    }
    let hunks = by_heading.into_iter().map(|(heading, lines)| Hunk {
        heading: heading.to_owned(),
        lines,
    });
    hunks.collect()
}
