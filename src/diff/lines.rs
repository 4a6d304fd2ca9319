//! The lines that show a changed value.

use std::time::Instant;

use serde_json::Value;
use similar::{Algorithm, DiffOp, DiffTag};

use super::fields::View;
use crate::base::limits::DIFF_TIMEOUT;
use crate::yaml;

/// How many unchanged lines of a file stand on each side of a change.
const CONTEXT: usize = 2;
/// A longer line is cut, around the place where it changes.
const MAX_LINE_BYTES: usize = 240;
/// How much of a line that is cut stands before that place.
const LEAD_BYTES: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub sign: Sign,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Same,
    Removed,
    Added,
    /// The line changes, in a part that may not be shown.
    Hidden,
}

impl Sign {
    pub fn symbol(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Removed => '-',
            Self::Added => '+',
            Self::Hidden => '!',
        }
    }
}

impl Line {
    pub fn new(sign: Sign, text: &str) -> Self {
        Self::around(sign, text, 0)
    }

    fn around(sign: Sign, text: &str, offset: usize) -> Self {
        let mut start = 0;
        if text.len() > MAX_LINE_BYTES && offset + LEAD_BYTES > MAX_LINE_BYTES {
            start = text.floor_char_boundary(offset - LEAD_BYTES);
        }
        let end = text.floor_char_boundary(start + MAX_LINE_BYTES);
        let ellipsis = |is_cut| if is_cut { "…" } else { "" };
        let text = [
            ellipsis(start > 0),
            &text[start..end],
            ellipsis(end < text.len()),
        ]
        .concat();
        Self { sign, text }
    }

    /// The whole value, as YAML.
    pub fn all_of(sign: Sign, value: &Value) -> Vec<Self> {
        let text = yaml::block(value);
        text.lines().map(|line| Self::new(sign, line)).collect()
    }
}

pub fn align(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let deadline = Instant::now() + DIFF_TIMEOUT;
    similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline))
}

/// One value in place of another.
pub fn of_values(old: Option<&Value>, new: Option<&Value>) -> Vec<Line> {
    let [old, new] = [old, new].map(|value| value.map(yaml::block).unwrap_or_default());
    let [old, new] = [&old, &new].map(|text| text.lines().collect::<Vec<_>>());
    replacement(&old, &new)
}

/// Two versions of a file, line by line. None for any other values, and for a file that is hidden.
pub fn of_texts(old: View, new: View) -> Option<Vec<Line>> {
    let texts = [old.real, new.real, old.shown, new.shown].map(yaml::Node::as_str);
    let [Some(old), Some(new), Some(old_shown), Some(new_shown)] = texts else {
        return None;
    };
    let [old, new, old_shown, new_shown] = [old, new, old_shown, new_shown]
        .map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let keeps_lines = old.len() == old_shown.len() && new.len() == new_shown.len();
    if old.len().max(new.len()) < 2 || !keeps_lines {
        return None;
    }
    let mut lines = Vec::new();
    for group in similar::group_diff_ops(align(&old, &new), CONTEXT) {
        if !lines.is_empty() {
            lines.push(Line::new(Sign::Same, "…"));
        }
        for operation in group {
            let (tag, old_run, new_run) = operation.as_tag_tuple();
            let (old_run, new_run) = (&old_shown[old_run], &new_shown[new_run]);
            if tag == DiffTag::Equal {
                // The same line may be hidden on one side only.
                let same = old_run.iter().zip(new_run);
                let same = same.map(|(old, new)| if old == new { *new } else { "…" });
                lines.extend(same.map(|text| Line::new(Sign::Same, text)));
            } else if old_run == new_run {
                lines.extend(new_run.iter().map(|text| Line::new(Sign::Hidden, text)));
            } else {
                lines.extend(replacement(old_run, new_run));
            }
        }
    }
    if lines.is_empty() {
        lines.push(Line::new(
            Sign::Hidden,
            "(only the line break at the end changes)",
        ));
    }
    Some(lines)
}

fn replacement(old: &[&str], new: &[&str]) -> Vec<Line> {
    let mut lines = Vec::new();
    for (sign, own, other) in [(Sign::Removed, old, new), (Sign::Added, new, old)] {
        for (index, text) in own.iter().enumerate() {
            let other = other.get(index).unwrap_or(&"");
            let common = text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b);
            lines.push(Line::around(sign, text, common.count()));
        }
    }
    lines
}
