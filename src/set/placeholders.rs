//! The config's `placeholders`: what marks the text that the user's own script replaces before it is
//! applied.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::{Regex, RegexSet};

use crate::base::pattern::pattern;
use crate::base::source::is_within;
use crate::kube::manifest::File;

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

    /// Whether one stands alone on a line, where a script may put any number of fields.
    pub fn fill_a_line_of(&self, text: &str) -> bool {
        self.ranges(text).any(|range| is_whole_line(text, &range))
    }

    /// The text with letters in the place of each placeholder. None if it has none.
    pub fn fill_all(&self, text: &str) -> Option<String> {
        fill(text, self.ranges(text), |_| false)
    }

    /// The file as it parses once its placeholders are replaced. As they are written they may be no
    /// YAML, or the wrong type: `{IMAGE}` is a mapping.
    pub fn reread(&self, file: Arc<File>) -> Arc<File> {
        let text = &file.source.text;
        if self.ranges(text).next().is_none() {
            return file;
        }
        let strings = file.string_spans();
        let loose = self
            .ranges(text)
            .filter(|range| !is_within(&strings, range.clone()));
        match fill(text, loose, |byte| {
            byte.is_ascii_alphanumeric() || b"_-./\"'".contains(&byte)
        }) {
            Some(filled) => Arc::new(File::read_rendered(Arc::clone(&file.source), Some(&filled))),
            None => file,
        }
    }

    fn ranges(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let found = self.0.iter().flat_map(|pattern| pattern.find_iter(text));
        found
            .filter(|it| !it.is_empty() && !it.as_str().contains('\n'))
            .map(|it| it.range())
    }
}

/// Overwrites the `ranges` byte for byte, so that spans hold. None if there is none.
fn fill(
    text: &str,
    ranges: impl Iterator<Item = Range<usize>>,
    is_kept: impl Fn(u8) -> bool,
) -> Option<String> {
    let mut filled = None;
    for range in ranges {
        let is_line = is_whole_line(text, &range);
        let bytes: &mut Vec<u8> = filled.get_or_insert_with(|| text.into());
        for byte in &mut bytes[range] {
            if is_line {
                *byte = b' ';
            } else if !is_kept(*byte) {
                *byte = b'x';
            }
        }
    }
    String::from_utf8(filled?).ok()
}

fn is_whole_line(text: &str, range: &Range<usize>) -> bool {
    let before = text[..range.start].trim_end_matches([' ', '\t']);
    let after = text[range.end..].trim_start_matches([' ', '\t']);
    (before.is_empty() || before.ends_with('\n'))
        && (after.is_empty() || after.starts_with(['\r', '\n']))
        && !text[range.clone()].contains(": ")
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
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"REPLACE_|PLACEHOLDER|%%|: @|\{[A-Z][A-Z0-9_]+\}"));
    MARKER.is_match(text)
}
