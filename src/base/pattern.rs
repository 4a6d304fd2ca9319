//! Regular expressions that are written in the source.

use regex::Regex;

/// Panics if the pattern is not valid, which any test that reaches it shows.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
