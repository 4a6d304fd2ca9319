//! Splits a quick fix into edits that contain no Secret value, since the editor may log what it is
//! sent.

use std::time::Duration;

use similar::{DiffOp, DiffTag, TextDiff};

use super::masked_text;
use crate::base::source::Span;
use crate::diagnostic::Edit;

const QUICK_FIX_TIMEOUT: Duration = Duration::from_millis(200);

/// The edits that turn `old` into `new`, which has `length` other bytes in place of `span`. They
/// are in order.
///
/// That is one edit, unless it would hold a value. It is then cut down to the text that is added,
/// such as two quotes or the lines of an object that moves past a Secret. None if a value itself
/// has to move.
pub fn edits_without_values(old: &str, span: Span, new: &str, length: usize) -> Option<Vec<Edit>> {
    let start = span.start as usize;
    let (before, after) = (&old[span.range()], &new[start..start + length]);
    let masked = masked_text(new);
    let shown = masked
        .as_deref()
        .map_or(after, |masked| &masked[start..start + length]);
    if shown == after {
        return Some(vec![Edit {
            span,
            text: after.to_owned(),
        }]);
    }
    let mut differ = TextDiff::configure();
    let differ = differ.timeout(QUICK_FIX_TIMEOUT);
    [
        differ.diff_lines(before, after),
        differ.diff_chars(before, after),
    ]
    .iter()
    .find_map(|diff| {
        let mut edits = Vec::new();
        let mut old_at = start;
        let mut new_at = 0;
        for (tag, old_parts, new_parts) in diff.ops().iter().map(DiffOp::as_tag_tuple) {
            let removed: usize = old_parts
                .filter_map(|index| diff.old_slice(index))
                .map(str::len)
                .sum();
            let added = new_at
                ..new_at
                    + new_parts
                        .filter_map(|index| diff.new_slice(index))
                        .map(str::len)
                        .sum::<usize>();
            if tag != DiffTag::Equal {
                let text = &after[added.clone()];
                if text != &shown[added.clone()] && !text.chars().all(|character| character == '"')
                {
                    return None;
                }
                edits.push(Edit {
                    span: Span::new(old_at, old_at + removed),
                    text: text.to_owned(),
                });
            }
            old_at += removed;
            new_at = added.end;
        }
        Some(edits)
    })
}
