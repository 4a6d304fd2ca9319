//! Runs RE2 patterns, as Go reads them, on the `regex` crate.

use std::fmt::{self, Write};
use std::sync::{Arc, OnceLock};

use regex::{Regex, RegexBuilder};

use super::{is_made_of, is_unpadded_number};
use crate::base::memo::Memo;

const MAX_REPEAT: u32 = 1000;
const MAX_SIZE: usize = 100_000;
const MAX_COMPILED_BYTES: usize = 32 << 20;
/// A no-op that is written after each Unicode class. Replacing it restricts the class to ASCII.
const ANY: &str = r"&&\p{Any}";
/// The limit for one match. At worst it takes the length of the text times the size of the pattern
/// with repeats expanded.
const MAX_STEPS: usize = 200_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PatternError {
    /// The server refuses it too.
    Invalid(&'static str),
    /// The pattern may be valid, but the `regex` crate cannot run it.
    Unsupported,
    TooCostly,
}

pub struct Re2Pattern {
    translated: String,
    size: usize,
    /// A repeated Unicode class compiles to megabytes, so ASCII text is matched with the classes
    /// cut down to ASCII.
    for_ascii: Regex,
    for_unicode: OnceLock<Result<Regex, PatternError>>,
}

pub struct Runnable<'a> {
    pub regex: &'a Regex,
    /// The most steps that one search takes.
    pub cost: usize,
}

pub type CompiledPattern = Result<Re2Pattern, PatternError>;

impl fmt::Display for PatternError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(why) => write!(f, "is not valid RE2: {why}"),
            Self::Unsupported => f.write_str("uses syntax that kubeorder cannot run"),
            Self::TooCostly => f.write_str("is too costly to run"),
        }
    }
}

pub fn compile(pattern: &str) -> Arc<CompiledPattern> {
    static COMPILED: Memo<CompiledPattern> = Memo::new(1024);
    COMPILED.get(pattern, |pattern| {
        let (translated, size) = translate(pattern)?;
        if size > MAX_SIZE {
            return Err(PatternError::TooCostly);
        }
        let for_ascii = build(&translated.replace(ANY, "&&[:ascii:]"))?;
        Ok(Re2Pattern {
            translated,
            size,
            for_ascii,
            for_unicode: OnceLock::new(),
        })
    })
}

fn build(translated: &str) -> Result<Regex, PatternError> {
    RegexBuilder::new(translated)
        .size_limit(MAX_COMPILED_BYTES)
        .build()
        .map_err(|error| match error {
            regex::Error::CompiledTooBig(_) => PatternError::TooCostly,
            _ => PatternError::Unsupported,
        })
}

/// The pattern, if it can be run on `text`.
pub fn runnable<'a>(
    compiled: &'a CompiledPattern,
    text: &str,
) -> Result<Runnable<'a>, PatternError> {
    let pattern = compiled.as_ref().map_err(PatternError::clone)?;
    let cost = pattern.size.saturating_mul(text.len() + 1);
    if cost > MAX_STEPS {
        return Err(PatternError::TooCostly);
    }
    let regex = if text.is_ascii() || !pattern.translated.contains(ANY) {
        &pattern.for_ascii
    } else {
        pattern
            .for_unicode
            .get_or_init(|| build(&pattern.translated))
            .as_ref()
            .map_err(PatternError::clone)?
    };
    Ok(Runnable { regex, cost })
}

pub fn is_match(compiled: &CompiledPattern, text: &str) -> Result<bool, PatternError> {
    runnable(compiled, text).map(|pattern| pattern.regex.is_match(text))
}

/// Returns the pattern in the syntax of the `regex` crate, and its size with repeats expanded.
pub fn translate(pattern: &str) -> Result<(String, usize), PatternError> {
    let mut translator = Translator {
        rest: pattern,
        output: String::new(),
        open: Vec::new(),
        size: 0,
        last: Last::Nothing,
    };
    while let Some(next) = translator.next() {
        translator.token(next)?;
    }
    if !translator.open.is_empty() {
        return Err(PatternError::Invalid("a group is not closed"));
    }
    Ok((translator.output, translator.size))
}

struct Translator<'a> {
    rest: &'a str,
    output: String,
    /// The size so far at the start of each open group.
    open: Vec<usize>,
    size: usize,
    last: Last,
}

/// What a repeat would apply to.
#[derive(Clone, Copy)]
enum Last {
    Nothing,
    Repeat,
    Atom { size: usize },
}

enum Atom {
    Literal(char),
    Class(String),
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn until(&mut self, end: &str) -> Option<String> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before.into())
    }

    fn atom(&mut self, text: impl fmt::Display) {
        let _ = write!(self.output, "{text}");
        self.size = self.size.saturating_add(1);
        self.last = Last::Atom { size: 1 };
    }

    fn token(&mut self, first: char) -> Result<(), PatternError> {
        match first {
            '(' => self.group()?,
            ')' => {
                let start = self
                    .open
                    .pop()
                    .ok_or(PatternError::Invalid("a ) closes no group"))?;
                self.output.push(')');
                self.last = Last::Atom {
                    size: self.size - start,
                };
            }
            '|' => {
                self.output.push('|');
                self.last = Last::Nothing;
            }
            '*' | '+' | '?' => self.repeat(&first.to_string(), 1)?,
            '{' => self.braces()?,
            '^' | '$' | '.' => self.atom(first),
            '[' => {
                let class = self.class()?;
                self.atom(class);
            }
            '\\' => self.escape_outside_class()?,
            literal => self.atom(Atom::Literal(literal)),
        }
        Ok(())
    }

    fn group(&mut self) -> Result<(), PatternError> {
        let mut flags = String::new();
        if ["?=", "?!", "?<=", "?<!"]
            .iter()
            .any(|opening| self.rest.starts_with(opening))
        {
            return Err(PatternError::Invalid("there is no lookahead or lookbehind"));
        } else if self.eat("?P<") || self.eat("?<") {
            if !self.until(">").is_some_and(|name| is_made_of(&name, b"_")) {
                return Err(PatternError::Invalid("a group's name is malformed"));
            }
        } else if self.eat("?") {
            while !self.eat(":") {
                match self.next() {
                    Some(flag @ ('i' | 'm' | 's' | 'U' | '-')) => flags.push(flag),
                    Some(')') if flags.is_empty() => return Ok(()),
                    Some(')') => {
                        return write!(self.output, "(?{flags})")
                            .map_err(|_| PatternError::Unsupported);
                    }
                    _ => return Err(PatternError::Invalid("the only flags are i, m, s and U")),
                }
            }
        }
        let _ = write!(self.output, "(?{flags}:");
        self.open.push(self.size);
        self.last = Last::Nothing;
        Ok(())
    }

    fn repeat(&mut self, operator: &str, times: u32) -> Result<(), PatternError> {
        let size = match self.last {
            Last::Atom { size } => size,
            Last::Nothing => return Err(PatternError::Invalid("a repeat has nothing before it")),
            Last::Repeat => return Err(PatternError::Invalid("a repeat follows a repeat")),
        };
        self.size = self
            .size
            .saturating_add(size.saturating_mul(times.saturating_sub(1) as usize));
        self.output.push_str(operator);
        if self.eat("?") {
            self.output.push('?');
        }
        self.last = Last::Repeat;
        Ok(())
    }

    /// Braces that do not hold a count are plain text.
    fn braces(&mut self) -> Result<(), PatternError> {
        let (inside, after) = self.rest.split_at(
            self.rest
                .find(|c| !matches!(c, '0'..='9' | ','))
                .unwrap_or(0),
        );
        let bounds = if after.starts_with('}') {
            repeat_bounds(inside)
        } else {
            None
        };
        match bounds {
            None => self.atom(Atom::Literal('{')),
            Some((_, most)) if most > MAX_REPEAT => {
                return Err(PatternError::Invalid("a repeat count is over 1000"));
            }
            Some((least, most)) if least > most => {
                return Err(PatternError::Invalid("a repeat's bounds are reversed"));
            }
            Some((_, most)) => {
                self.rest = &after[1..];
                self.repeat(&format!("{{{inside}}}"), most)?;
            }
        }
        Ok(())
    }

    fn escape_outside_class(&mut self) -> Result<(), PatternError> {
        let anchors = [
            ("A", r"\A"),
            ("z", r"\z"),
            ("b", r"(?-u:\b)"),
            ("B", r"(?-u:\B)"),
        ];
        if let Some((_, anchor)) = anchors.into_iter().find(|(letter, _)| self.eat(letter)) {
            self.atom(anchor);
        } else if self.eat("Q") {
            let text = self
                .until(r"\E")
                .unwrap_or_else(|| std::mem::take(&mut self.rest).into());
            for literal in text.chars() {
                self.atom(Atom::Literal(literal));
            }
        } else {
            let atom = self.escape()?;
            self.atom(atom);
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<Atom, PatternError> {
        const UNKNOWN: PatternError =
            PatternError::Invalid("it has an unknown escape, or a backreference");
        let letter = self
            .next()
            .ok_or(PatternError::Invalid("it ends in a backslash"))?;
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let code = match letter {
            'd' | 'D' => return Ok(Atom::Class(format!("[{negation}0-9]"))),
            's' | 'S' => return Ok(Atom::Class(format!(r"[{negation}\t\n\f\r ]"))),
            'w' | 'W' => return Ok(Atom::Class(format!("[{negation}0-9A-Za-z_]"))),
            'p' | 'P' => {
                let name = if self.eat("{") {
                    self.until("}")
                } else {
                    self.next().map(String::from)
                }
                .ok_or(UNKNOWN)?;
                let is_negated = name.starts_with('^') != (letter == 'P');
                let name = name.trim_start_matches('^');
                return Ok(Atom::Class(format!(
                    r"[\{}{{{name}}}{ANY}]",
                    if is_negated { 'P' } else { 'p' }
                )));
            }
            '0'..='7' if letter == '0' || self.rest.starts_with(|c: char| c.is_digit(8)) => {
                let more = self
                    .rest
                    .chars()
                    .take(2)
                    .take_while(|c| c.is_digit(8))
                    .count();
                let digits: String = std::iter::once(letter)
                    .chain((0..more).filter_map(|_| self.next()))
                    .collect();
                u32::from_str_radix(&digits, 8).ok()
            }
            'x' => {
                let digits = if self.eat("{") {
                    self.until("}")
                } else {
                    (0..2).map(|_| self.next()).collect()
                };
                digits
                    .and_then(|digits| u32::from_str_radix(&digits, 16).ok())
                    .filter(|code| *code <= u32::from(char::MAX))
            }
            'a' => Some(7),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => Some(letter.into()),
            _ => None,
        };
        char::from_u32(code.ok_or(UNKNOWN)?)
            .map(Atom::Literal)
            .ok_or(PatternError::Unsupported)
    }

    fn class(&mut self) -> Result<String, PatternError> {
        let mut class = String::from(if self.eat("^") { "[^" } else { "[" });
        let mut is_first = true;
        while std::mem::take(&mut is_first) || !self.eat("]") {
            let member = self.class_member()?;
            let _ = write!(class, "{member}");
            if let Atom::Literal(low) = member
                && !self.rest.starts_with("-]")
                && self.eat("-")
            {
                match self.class_character()? {
                    Atom::Literal(high) if low <= high => {
                        write!(class, "-{}", Atom::Literal(high)).ok()
                    }
                    _ => return Err(PatternError::Invalid("a range of characters is malformed")),
                };
            }
        }
        Ok(class + "]")
    }

    fn class_member(&mut self) -> Result<Atom, PatternError> {
        const NAMES: &str =
            "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let Some((name, rest)) = self
            .rest
            .strip_prefix("[:")
            .and_then(|rest| rest.split_once(":]"))
        else {
            return self.class_character();
        };
        self.rest = rest;
        let is_known = NAMES
            .split(' ')
            .any(|known| known == name.strip_prefix('^').unwrap_or(name));
        if !is_known {
            return Err(PatternError::Invalid("it names an unknown class"));
        }
        Ok(Atom::Class(format!("[:{name}:]")))
    }

    fn class_character(&mut self) -> Result<Atom, PatternError> {
        match self
            .next()
            .ok_or(PatternError::Invalid("a [ is not closed"))?
        {
            '\\' => self.escape(),
            literal => Ok(Atom::Literal(literal)),
        }
    }
}

/// The least and the most repeats that the digits and commas between two braces ask for. `{2,}`
/// counts as `{2}`.
fn repeat_bounds(inside: &str) -> Option<(u32, u32)> {
    let (least, most) = match inside.split_once(',') {
        Some((_, most)) if most.contains(',') => return None,
        Some((least, "")) => (least, least),
        Some(bounds) => bounds,
        None => (inside, inside),
    };
    Some((repeat_count(least)?, repeat_count(most)?))
}

/// Go takes a number with a leading zero for plain text.
fn repeat_count(digits: &str) -> Option<u32> {
    if is_unpadded_number(digits) {
        Some(digits.parse().unwrap_or(u32::MAX))
    } else {
        None
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(plain) if plain.is_alphanumeric() => f.write_char(*plain),
            Self::Literal(other) => write!(f, r"\x{{{:x}}}", u32::from(*other)),
            Self::Class(class) => f.write_str(class),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_go_does() {
        let cases = [
            (r"^\d+$", "٣", false),
            (r"^\w+$", "é", false),
            (r"^\s$", "\u{b}", false),
            (r"^[\w-.]+$", "a-b.c", true),
            (r"^[a&&b]+$", "&", true),
            (r"^[[a]+$", "[a", true),
            (r"^[]a]+$", "]a", true),
            (r"^[^\D]$", "7", true),
            (r"^[+--]$", ",", true),
            (r"^\${a}$", "${a}", true),
            (r"^a{,2}$", "a{,2}", true),
            (r"^a{2,3}?$", "aaaa", false),
            (r"^\Q.*\E+$", ".**", true),
            (r"^\<\101\x42\>$", "<AB>", true),
            (r"^(?i)(?P<x>a)[[:digit:]]\p{^Greek}$", "A1z", true),
            (r"^[\pL-]{1,63}$", "é-a", true),
            (r"^[^\pL]$", "é", false),
            (r"a\b", "aé", true),
            (r"^a$", "a\n", false),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(
                is_match(&compile(pattern), text),
                Ok(expected),
                "{pattern} on {text:?}"
            );
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for pattern in [
            "(?=a)", "(?<!a)b", r"(a)\1", "a**", "*a", "a{1001}", "(a", "a)", "[a", "[z-a]", r"\e",
            "(?x)a",
        ] {
            assert!(
                matches!(translate(pattern), Err(PatternError::Invalid(_))),
                "{pattern}"
            );
        }
    }

    #[test]
    fn declines_what_would_take_too_long() {
        assert_eq!(
            is_match(&compile(r"(\pL{1000}){1000}"), "a"),
            Err(PatternError::TooCostly)
        );
        assert_eq!(
            is_match(&compile("[ab]*a[ab]{1000}c"), &"ab".repeat(500_000)),
            Err(PatternError::TooCostly)
        );
    }
}
