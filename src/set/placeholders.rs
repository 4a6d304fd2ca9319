//! The config's `placeholders`: what marks a value that the user's own script replaces before it is applied.

use regex::Regex;

#[derive(Clone, Debug, Default)]
pub struct Placeholders(pub Vec<Regex>);

impl Placeholders {
    /// Whether a value holds one. Its quotes are left out, so that `^` and `$` match at the ends of the value.
    pub fn is_match(&self, written: &str) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(written.trim_matches(['"', '\''])))
    }
}
