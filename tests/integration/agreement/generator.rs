//! Turns a seed into a repository and an edit.

use fastrand::Rng;

use super::edits::{Change, Edit};
use super::fleet::Fleet;
use super::parts::{PARTS, Part};

pub struct Case {
    /// The name of the part that is edited.
    pub part: &'static str,
    pub fleet: Fleet,
    pub edit: Edit,
    /// Whether the editor has the edit in a buffer, rather than hearing of a change on disk.
    pub is_unsaved: bool,
    /// Whether the narrow runs start with what a whole run cached before the edit, rather than with
    /// nothing.
    pub is_cache_warm: bool,
}

/// The seeds take the parts in turn, and each round takes a part's next edit. The rest is random.
pub fn generate(seed: u64) -> Case {
    let (round, index) = (seed as usize / PARTS.len(), seed as usize % PARTS.len());
    let part = &PARTS[index];
    let mut random = Rng::with_seed(seed);
    let controller = *random.choice(part.controllers).unwrap();
    let mut fleet = Fleet::new(controller, random.fork());

    // The first round is the default run, which must be quick.
    let max_bystanders = if round == 0 { 1 } else { 4 };
    let count = random.usize(..=max_bystanders);
    let earlier = random.usize(..=count);
    add_bystanders(&mut fleet, earlier);
    let mut edits = (part.add)(&mut fleet);
    add_bystanders(&mut fleet, count - earlier);

    let edit = edits.swap_remove((round + index) % edits.len());
    let is_unsaved = matches!(edit.change, Change::Replace { .. }) && random.bool();
    Case {
        part: part.name,
        fleet,
        edit,
        is_unsaved,
        is_cache_warm: random.u8(..4) > 0,
    }
}

/// Adds parts that the edit leaves alone.
fn add_bystanders(fleet: &mut Fleet, count: usize) {
    let suitable: Vec<&Part> = PARTS
        .iter()
        .filter(|part| part.controllers.contains(&fleet.controller))
        .collect();
    for _ in 0..count {
        let part = fleet.random.choice(&suitable).unwrap();
        (part.add)(fleet);
    }
}
