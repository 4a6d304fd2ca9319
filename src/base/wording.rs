//! Small helpers for writing messages.

use std::fmt::{Display, Write};

/// The candidate that `word` is most likely a typo of, if any is close enough.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = word.to_lowercase();
    let allowed = if word.len() < 3 {
        0
    } else {
        (word.len() / 4).clamp(1, 3)
    };
    candidates
        .into_iter()
        .filter(|candidate| *candidate != word && candidate.len().abs_diff(word.len()) <= allowed)
        .map(|candidate| {
            (
                strsim::osa_distance(&lower, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

pub fn did_you_mean(meant: impl Display) -> String {
    format!("did you mean `{meant}`?")
}

/// What was given to [`did_you_mean`].
pub fn meant_in(help: &str) -> Option<&str> {
    help.strip_prefix("did you mean `")?.strip_suffix("`?")
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c", with `last` as the joining word.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, last: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((end, start)) if !start.is_empty() => format!("{} {last} {end}", start.join(", ")),
        _ => items.concat(),
    }
}

/// How many items of a long list a message names.
pub const MAX_NAMED: usize = 3;

/// "a, b, c and 2 more".
pub fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    at_most(MAX_NAMED, items)
}

/// A list that names the first `limit` items, and counts the others.
pub fn at_most(limit: usize, items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items
        .len()
        .checked_sub(limit)
        .filter(|more| *more > 0)
        .map(|more| format!("{more} more"));
    list(items.take(limit).chain(more), "and")
}

/// The bytes of a hash, in lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(2 * bytes.len());
    for byte in bytes {
        let _ = write!(text, "{byte:02x}");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearest_takes_slips_only() {
        assert_eq!(nearest("stategy", ["status", "strategy"]), Some("strategy"));
        assert_eq!(nearest("CONSOLE", ["Console"]), Some("Console"));
        assert_eq!(nearest("api", ["web", "api"]), None);
    }

    #[test]
    fn lists_read_as_prose() {
        assert_eq!(list(["a"], "or"), "a");
        assert_eq!(list(["a", "b", "c"], "or"), "a, b or c");
    }
}
