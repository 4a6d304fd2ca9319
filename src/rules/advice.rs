//! Words the change that puts one object before another.

use crate::model::Model;
use crate::naming::{self, Indexed, PayloadName};
use crate::plan::{MemberId, Reorder};
use crate::source::file_name;

/// Which of the two the author should move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Move {
    First,
    Second,
}

/// How to get `first` applied before `second`.
pub fn reorder(model: &Model, first: MemberId, second: MemberId, which: Move) -> String {
    match model.plan.conduct.reorder {
        Reorder::Never => format!("apply {} beforehand", model.object(first)),
        Reorder::ByFileName => by_file_name(model, first, second, which),
    }
}

fn by_file_name(model: &Model, first: MemberId, second: MemberId, which: Move) -> String {
    let (early, late) = (&model.plan.members[first], &model.plan.members[second]);
    if std::ptr::eq(early.input, late.input) {
        return format!("move {} above {} in {}", early.object, late.object, early.input.name());
    }
    if early.input.argument != late.input.argument && !model.plan.conduct.is_release {
        let [early, late] = [early, late].map(|member| model.set.paths[member.input.argument].display());
        return format!("give {early} before {late}");
    }
    // The names that decide are those just below the folder that both files are in.
    let mut parts = early.input.path().iter().zip(late.input.path()).skip_while(|(a, b)| a == b);
    let (early, late) = parts.next().map_or(("", ""), |(a, b)| (file_name(a.as_ref()), file_name(b.as_ref())));
    if let Some(advice) = pad(early, late) {
        return advice;
    }
    let (moved, renamed, side, other) = match which {
        Move::First => (early, naming::name_before(early, late), "before", late),
        Move::Second => (late, naming::name_after(late, early), "after", early),
    };
    // A name with no run level lands at level 50, wherever it sorts in the folder.
    let is_same_scheme =
        !model.plan.conduct.is_release || PayloadName::parse(other).is_some() || PayloadName::parse(moved).is_none();
    match renamed.filter(|_| is_same_scheme) {
        Some(renamed) => format!("rename {moved} to {renamed}, so that it sorts {side} {other}"),
        None => format!("rename {moved} so that it is applied {side} {other}"),
    }
}

/// Where the numbers are in the right order already, and only their widths are not.
fn pad(early: &str, late: &str) -> Option<String> {
    let (a, b) = (Indexed::parse(early)?, Indexed::parse(late)?);
    if a.lead != b.lead || a.number >= b.number {
        return None;
    }
    let width = a.digits.len().max(b.digits.len());
    let (name, narrow) = if a.digits.len() < width { (early, a) } else { (late, b) };
    let renamed = narrow.renumbered(narrow.number, width);
    Some(format!("names sort as text, so {} precedes {}: rename {name} to {renamed}", b.prefix(), a.prefix()))
}
