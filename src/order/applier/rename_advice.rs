//! Advice for the appliers that go by file name: how to rename a file, or move a document within one.

use crate::base::source::file_name;
use crate::order::plan::{Move, Reordering};
use crate::set::naming::{self, Indexed};

/// The advice for two objects that are in the same file.
pub fn within_file(Reordering { first, second, .. }: &Reordering) -> String {
    format!("move {} above {} in {}", first.object, second.object, first.input.name())
}

/// The advice for two objects in different files. `can_suggest` is given the name to change and the other name, and
/// says whether a new name that sorts on the right side of the other is sure to help.
pub fn between_files(change: &Reordering, can_suggest: impl Fn(&str, &str) -> bool) -> String {
    // The order is decided where the two paths first differ, which may be at a folder.
    let mut parts = change.first.input.path().iter().zip(change.second.input.path()).skip_while(|(a, b)| a == b);
    let (first, second) = parts.next().map_or(("", ""), |(a, b)| (file_name(a.as_ref()), file_name(b.as_ref())));
    if let Some(advice) = pad_index(first, second) {
        return advice;
    }
    let (moved, renamed, side, other) = match change.moved {
        Move::First => (first, naming::name_before(first, second), "before", second),
        Move::Second => (second, naming::name_after(second, first), "after", first),
    };
    match renamed.filter(|_| can_suggest(moved, other)) {
        Some(renamed) => format!("rename {moved} to {renamed}, so that it sorts {side} {other}"),
        None => format!("rename {moved} so that it is applied {side} {other}"),
    }
}

/// The advice for names whose numbers are in the right order, but differ in width: `10_` sorts before `2_`.
fn pad_index(first: &str, second: &str) -> Option<String> {
    let (a, b) = (Indexed::parse(first)?, Indexed::parse(second)?);
    if a.lead != b.lead || a.number >= b.number {
        return None;
    }
    let width = a.digits.len().max(b.digits.len());
    let (name, narrow) = if a.digits.len() < width { (first, a) } else { (second, b) };
    let renamed = narrow.renumbered(narrow.number, width);
    Some(format!("names sort as text, so {} precedes {}: rename {name} to {renamed}", b.prefix(), a.prefix()))
}
