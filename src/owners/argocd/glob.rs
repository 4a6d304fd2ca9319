//! Argo CD matches paths with four libraries, each with a dialect of its own.

use globset::{GlobBuilder, GlobMatcher};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GlobDialect {
    /// Go's `path.Match`, for the `directories` of a git generator. No star crosses a folder.
    PathMatch,
    /// `git ls-files`, for its `files`. Each star crosses folders.
    Pathspec,
    /// bmatcuk/doublestar, for `files` where Argo CD is told to use it. Only `**` crosses folders.
    DoubleStar,
    /// gobwas/glob with no separator, for `include` and `exclude`. Each star crosses folders.
    Gobwas,
}

impl GlobDialect {
    /// None if the pattern is not valid.
    pub fn compile(self, pattern: &str) -> Option<GlobMatcher> {
        let translated = self.translate(pattern);
        let glob = GlobBuilder::new(&translated)
            .literal_separator(matches!(self, Self::PathMatch | Self::DoubleStar))
            .backslash_escape(true)
            .empty_alternates(true)
            .build()
            .ok()?;
        // A lone matcher panics where a set reports that the pattern is too large.
        globset::GlobSet::new([&glob]).ok()?;
        Some(glob.compile_matcher())
    }

    /// To globset's dialect, in which `**/` may also match nothing.
    fn translate(self, pattern: &str) -> String {
        let mut translated = String::new();
        let mut characters = pattern.chars().peekable();
        let mut is_in_class = false;
        while let Some(character) = characters.next() {
            match character {
                '\\' => translated.extend(['\\'].into_iter().chain(characters.next())),
                '*' if !is_in_class && self != Self::DoubleStar => {
                    while characters.next_if_eq(&'*').is_some() {}
                    translated.push('*');
                }
                '{' | '}' if !is_in_class && matches!(self, Self::PathMatch | Self::Pathspec) => {
                    translated.extend(['\\', character]);
                }
                '[' if !is_in_class => {
                    is_in_class = true;
                    translated.push('[');
                    // globset negates a class with either sign. No path has a NUL.
                    if matches!(
                        (self, characters.peek()),
                        (Self::PathMatch, Some('!')) | (Self::Gobwas, Some('^'))
                    ) {
                        translated.push('\0');
                    }
                }
                _ => {
                    is_in_class &= character != ']';
                    translated.push(character);
                }
            }
        }
        translated
    }
}

/// None if the pattern is not valid.
pub fn gobwas_matches(pattern: &str, path: &str) -> Option<bool> {
    // The library checks the two ends of such a pattern apart, so `a/**/b` matches `a/b`.
    if let Some((start, rest)) = pattern.split_once('*')
        && let end = rest.strip_prefix('*').unwrap_or(rest)
        && !end.contains('*')
        && !pattern.contains(['?', '[', '{', '\\'])
    {
        return Some(path.starts_with(start) && path.ends_with(end));
    }
    Some(GlobDialect::Gobwas.compile(pattern)?.is_match(path))
}

#[cfg(test)]
mod tests {
    use super::GlobDialect::{DoubleStar, Gobwas, PathMatch, Pathspec};
    use super::*;

    #[test]
    fn each_dialect_has_its_own_stars_braces_and_classes() {
        for (pattern, path, expected) in [
            ("a/*", "a/b/c", [false, true, false, true]),
            ("a/**", "a/b/c", [false, true, true, true]),
            ("**/*.yaml", "c.yaml", [false, false, true, false]),
            ("{a,b}/c", "b/c", [false, false, true, true]),
            ("[!a]", "b", [false, true, true, true]),
            ("[^a]", "b", [true, true, true, false]),
        ] {
            let found = [PathMatch, Pathspec, DoubleStar, Gobwas]
                .map(|dialect| dialect.compile(pattern).unwrap().is_match(path));
            assert_eq!(found, expected, "{pattern}");
        }
        assert_eq!(gobwas_matches("a/**/b", "a/b"), Some(true));
    }
}
