//! The config's `placeholders`: what marks a value that the user's own script replaces before it is
//! applied.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

#[derive(Clone, Debug, Default)]
pub struct Placeholders(pub Vec<Regex>);

impl Placeholders {
    /// Whether a value holds one. Its quotes are left out, so that `^` and `$` match at the ends of
    /// the value.
    pub fn is_match(&self, written: &str) -> bool {
        self.0
            .iter()
            .any(|pattern| pattern.is_match(written.trim_matches(['"', '\''])))
    }
}

/// The usual ways to mark a value for a script, each written as the config's `placeholders` would
/// have it.
const LIKELY: [&str; 7] = [
    r"REPLACE_[A-Z_]+",
    r"\$\{?[A-Za-z_]+",
    r"<[A-Za-z][^<>]*>",
    r"__[A-Za-z_]+__",
    r"%[A-Z_]+%",
    r"PLACEHOLDER|CHANGE_?ME",
    r"[A-Z][A-Z0-9]*_[A-Z0-9_]+",
];

/// The pattern that covers a value, if it looks like a placeholder.
pub fn likely_pattern(value: &str) -> Option<&'static str> {
    static SET: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(LIKELY).expect("the patterns are valid"));
    SET.matches(value).iter().next().map(|index| LIKELY[index])
}

/// Whether a text has one of the markers that no manifest has by chance. It is quick enough to ask
/// of every file.
pub fn has_likely_word(text: &str) -> bool {
    ["REPLACE_", "PLACEHOLDER", "%%", ": @"]
        .iter()
        .any(|word| text.contains(word))
}
