//! What a change would create, change, recreate and delete.

use serde::Serialize;

use super::Outline;
use crate::base::paths::path_text;
use crate::diagnostic::ObjectName;
use crate::order::links::Model;
use crate::rules::effects::{self, Counts, EffectAction};

#[derive(Serialize)]
pub(super) struct ChangeOutline {
    #[serde(serialize_with = "by_name")]
    action: EffectAction,
    #[serde(flatten)]
    name: ObjectName,
    #[serde(skip)]
    title: String,
    file: String,
    line: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    previous: bool,
}

#[expect(
    clippy::trivially_copy_pass_by_ref,
    reason = "serde passes the field by reference"
)]
fn by_name<S: serde::Serializer>(action: &EffectAction, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(action.name())
}

/// What the change does to each object. None where no change is checked.
pub(super) fn of(model: &Model) -> Option<Vec<ChangeOutline>> {
    let mut gate = model.set.gate();
    let mut changes = Vec::new();
    for effects::Effect {
        action,
        object,
        location,
        ..
    } in effects::of(model)?
    {
        changes.push(ChangeOutline {
            action,
            name: gate.object(object.identity(), &location),
            title: gate.text(&object.to_string(), [&location]),
            file: path_text(location.path()).into_owned(),
            line: location.start().line,
            previous: location.is_previous,
        });
    }
    Some(changes)
}

/// The lines of the text format. None where no change is checked.
pub(super) fn lines(outlines: &[Outline]) -> Option<Vec<String>> {
    if outlines.iter().all(|outline| outline.changes.is_none()) {
        return None;
    }
    let mut lines = Vec::new();
    for outline in outlines {
        let Some(changes) = outline
            .changes
            .as_ref()
            .filter(|changes| !changes.is_empty())
        else {
            continue;
        };
        lines.push(outline.set.title());
        lines.extend(
            changes
                .iter()
                .map(|change| format!("  {:<9}{}", change.action.name(), change.title)),
        );
        lines.push(String::new());
    }
    let all = outlines
        .iter()
        .flat_map(|outline| &outline.changes)
        .flatten();
    lines.push(format!(
        "Objects: {}.",
        Counts::of(all.map(|change| change.action)).describe()
    ));
    Some(lines)
}
