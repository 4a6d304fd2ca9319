//! Hover: an object's step in the plan, and what it needs. It shows names, and never a value.

use std::path::Path;

use super::buffers::Buffer;
use super::{publish, written};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::output::markdown;
use crate::output::plan;

/// The lines of one list.
const MAX_LISTED: usize = 20;

/// Markdown on the object at `offset`.
pub fn at(model: &Model, root: &Path, buffer: &Buffer, offset: u32) -> Option<String> {
    let member =
        (0..model.plan.members.len()).find(|&member| is_at(model, member, buffer, offset))?;
    let mut gate = model.set.gate();
    let object = model.object(member).at_name();
    let mut code =
        |text: &str| markdown::code(&publish::text_in(root, &gate.text(text, [&object])));
    let schedule = model.plan.install();
    let numbers = schedule.step_numbers();
    let place = schedule.place(member);
    let step = schedule.step(place);
    let titles = [
        &schedule.phases[place.phase as usize].title,
        &schedule.lane(place).title,
        &model.plan.step_title(step),
    ];
    let titles: Vec<String> = titles
        .iter()
        .filter(|title| !title.is_empty())
        .map(|title| code(title))
        .collect();
    let heading = format!(
        "{} is {} at **step {} of {}** ({}): {}",
        code(&model.object(member).to_string()),
        if model.plan.members[member].is_tombstone {
            "deleted"
        } else {
            "applied"
        },
        numbers[member],
        schedule.steps().count(),
        model.set.applier.name(),
        titles.join(", "),
    );
    let needs = plan::needs(model, &numbers, member);
    let needs = list(
        needs
            .iter()
            .map(|(what, source)| format!("needs {}: {source}", code(what))),
    );
    let waits = plan::waits(model, step);
    let waits = list(
        waits
            .iter()
            .map(|wait| format!("the step waits until {}", code(wait))),
    );
    Some(format!("{heading}\n{needs}{waits}"))
}

/// A Markdown list, in which each item starts with a line break.
fn list(lines: impl ExactSizeIterator<Item = String>) -> String {
    let count = lines.len();
    let mut text = String::new();
    for line in lines.take(MAX_LISTED) {
        text.extend(["\n- ", &line]);
    }
    if count > MAX_LISTED {
        text.extend(["\n- and ", &(count - MAX_LISTED).to_string(), " more"]);
    }
    text
}

fn is_at(model: &Model, member: MemberId, buffer: &Buffer, offset: u32) -> bool {
    let object = model.object(member);
    if object.source.path != buffer.source.path {
        return false;
    } else if !object.source.is_rendered {
        return (object.root.span.start..=object.root.span.end).contains(&offset);
    }
    // A rendered object is known by its kind: the cursor must be in the document where that is
    // written.
    let kind = written::of_object(model.set, &object.at(object.kind_span()));
    let between = kind.span.start.min(offset) as usize..kind.span.start.max(offset) as usize;
    buffer.shows(&kind.source)
        && kind
            .source
            .text
            .get(between)
            .is_some_and(|text| !text.contains("\n---"))
}
