//! Advice for the appliers that go by file name: how to rename a file, or move a document within
//! one.

use crate::base::source::file_name;
use crate::order::plan::{Reordering, WhichToMove};

/// The advice for two objects that are in the same file.
pub fn within_file(Reordering { first, second, .. }: &Reordering) -> String {
    format!(
        "move {} above {} in {}",
        first.object,
        second.object,
        first.input.name()
    )
}

/// The advice for two objects in different files. It gives no new name: `fix::Advice` adds the one
/// that `fix` picks.
pub fn between_files(change: &Reordering) -> String {
    // The order is decided where the two paths first differ, which may be at a folder.
    let mut parts = change
        .first
        .input
        .path()
        .iter()
        .zip(change.second.input.path())
        .skip_while(|(a, b)| a == b);
    let (first, second) = parts.next().map_or(("", ""), |(a, b)| {
        (file_name(a.as_ref()), file_name(b.as_ref()))
    });
    match change.moved {
        WhichToMove::First => format!("rename {first} so that it is applied before {second}"),
        WhichToMove::Second => format!("rename {second} so that it is applied after {first}"),
    }
}
