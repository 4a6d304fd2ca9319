//! Flux's syntax for variables: a part of bash's, with a few differences that are noted where they
//! arise.
//!
//! Behaves as `envsubst/` in fluxcd/pkg does. What differs is that a value may be unknown.

use std::ops::Range;

use regex::Regex;

use crate::base::limits;

/// Real expressions nest two or three deep. The limit keeps a file from exhausting the stack.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub enum Variable<'a> {
    Known(&'a str),
    /// The cluster may have a value, and the repository does not tell which.
    Unknown,
    Unset,
}

/// A text with its variables filled in. An expression whose value is not known stays as it is
/// written.
pub struct Filled {
    pub text: String,
    /// The variables that have neither a value nor a default, each with the place of its expression
    /// in `text`.
    pub unset: Vec<(String, Range<usize>)>,
}

/// The `${` at this offset starts nothing that Flux can read.
#[derive(Debug, PartialEq)]
pub struct Malformed(pub usize);

pub fn fill<'a>(
    text: &'a str,
    lookup: &'a dyn Fn(&str) -> Variable<'a>,
) -> Result<Filled, Malformed> {
    let mut filled = Filled {
        text: String::with_capacity(text.len()),
        unset: Vec::new(),
    };
    let mut reader = ExpressionReader {
        rest: text,
        lookup,
        unset: Vec::new(),
    };
    while let Some(at) = reader.rest.find('$') {
        filled.text.push_str(&reader.rest[..at]);
        reader.rest = &reader.rest[at..];
        let start = text.len() - reader.rest.len();
        if reader.take("${") {
            let value = reader
                .expression(0)
                .map_err(|SyntaxError| Malformed(start))?;
            let value = value
                .filter(|value| reader.unset.is_empty() && fits(filled.text.len() + value.len()));
            let from = filled.text.len();
            filled.text.push_str(
                value
                    .as_deref()
                    .unwrap_or(&text[start..text.len() - reader.rest.len()]),
            );
            filled.unset.extend(
                reader
                    .unset
                    .drain(..)
                    .map(|name| (name.to_owned(), from..filled.text.len())),
            );
        } else {
            reader.take_one_of(&["$$", "$"]);
            filled.text.push('$');
        }
    }
    filled.text.push_str(reader.rest);
    Ok(filled)
}

fn fits(length: usize) -> bool {
    length as u64 <= limits::FILE_BYTES
}

struct SyntaxError;

/// None is a value that is not known.
type Evaluated = Result<Option<String>, SyntaxError>;

#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    None,
    /// `$$`, `\/` and `\\` each stand for their second character.
    OfReplacement,
}

/// Evaluates as it reads. Like Flux, it also evaluates a default that is not needed.
struct ExpressionReader<'a> {
    rest: &'a str,
    lookup: &'a dyn Fn(&str) -> Variable<'a>,
    unset: Vec<&'a str>,
}

impl<'a> ExpressionReader<'a> {
    /// Reads what follows a `${`, up to and with its `}`.
    fn expression(&mut self, depth: usize) -> Evaluated {
        let wants_length = self.take("#");
        let name = self.take_while(|letter| letter.is_alphanumeric() || letter == '_');
        if name.is_empty() || depth > MAX_DEPTH {
            return Err(SyntaxError);
        }
        // Flux takes `:?` and `:+` for defaults too, and has no `${name-default}`.
        if !wants_length && self.take_one_of(&[":=", ":-", ":?", ":+", "="]).is_some() {
            let mut default = Some(String::new());
            while !self.take("}") {
                let part = self.argument(depth, &['}'], Escapes::None)?;
                default = default.zip(part).map(|(start, part)| start + &part);
            }
            return Ok(match (self.lookup)(name) {
                Variable::Known("") | Variable::Unset => default,
                Variable::Known(value) => Some(value.to_owned()),
                Variable::Unknown => None,
            });
        }
        let value = match (self.lookup)(name) {
            Variable::Known(value) => Some(value),
            Variable::Unknown => None,
            Variable::Unset => {
                self.unset.push(name);
                None
            }
        };
        let result = if wants_length {
            value.map(|value| value.len().to_string())
        } else {
            self.operation(value, depth)?
        };
        if self.take("}") {
            Ok(result)
        } else {
            Err(SyntaxError)
        }
    }

    /// Reads the operator after a name, if there is one, and its arguments.
    fn operation(&mut self, value: Option<&str>, depth: usize) -> Evaluated {
        if let Some(operator) = self.take_one_of(&[",,", "^^", ",^", "^,", ",", "^"]) {
            Ok(value.map(|value| change_case(value, operator)))
        } else if let Some(operator) = self.take_one_of(&["##", "#", "%%", "%"]) {
            let pattern = self.argument(depth, &['}'], Escapes::None)?;
            Ok(value
                .zip(pattern)
                .map(|(value, pattern)| trim(value, operator, &pattern)))
        } else if let Some(operator) = self.take_one_of(&["//", "/#", "/%", "/"]) {
            let old = self.argument(depth, &['/'], Escapes::OfReplacement)?;
            if self.take_while(|letter| letter == '/').is_empty() {
                return Err(SyntaxError);
            }
            let is_removal = self.rest.starts_with('}');
            let new = if is_removal {
                Some(String::new())
            } else {
                self.argument(depth, &['}'], Escapes::OfReplacement)?
            };
            // Unlike bash, Flux removes no prefix or suffix this way.
            if is_removal && matches!(operator, "/#" | "/%") {
                return Ok(value.map(str::to_owned));
            }
            Ok(value
                .zip(old)
                .zip(new)
                .and_then(|((value, old), new)| replace(value, operator, &old, &new)))
        } else if self.take(":") {
            let offset = self.argument(depth, &[':', '}'], Escapes::None)?;
            let has_length = !self.take_while(|letter| letter == ':').is_empty();
            let length = if has_length {
                self.argument(depth, &['}'], Escapes::None)?
            } else {
                Some(u32::MAX.to_string())
            };
            Ok(value
                .zip(offset)
                .zip(length)
                .map(|((value, offset), length)| substring(value, &offset, &length)))
        } else {
            Ok(value.map(str::to_owned))
        }
    }

    /// Either one nested expression, or text that is not empty.
    fn argument(&mut self, depth: usize, ends: &[char], escapes: Escapes) -> Evaluated {
        if self.take("${") {
            return self.expression(depth + 1);
        }
        let mut text = String::new();
        while let Some(next) = self
            .rest
            .chars()
            .next()
            .filter(|next| !ends.contains(next) && !self.rest.starts_with("${"))
        {
            if escapes == Escapes::OfReplacement
                && let Some(pair) = self.take_one_of(&["$$", "\\/", "\\\\"])
            {
                text.push_str(&pair[1..]);
            } else {
                text.push(next);
                self.rest = &self.rest[next.len_utf8()..];
            }
        }
        if text.is_empty() {
            Err(SyntaxError)
        } else {
            Ok(Some(text))
        }
    }

    fn take(&mut self, start: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(start) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn take_one_of(&mut self, starts: &[&'static str]) -> Option<&'static str> {
        starts.iter().copied().find(|start| self.take(start))
    }

    fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(
            self.rest
                .find(|letter| !accepts(letter))
                .unwrap_or(self.rest.len()),
        );
        self.rest = rest;
        taken
    }
}

fn change_case(value: &str, operator: &str) -> String {
    let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    match operator {
        ",," => value.to_lowercase(),
        "^^" => value.to_uppercase(),
        "," => first.to_lowercase() + rest,
        "^" => first.to_uppercase() + rest,
        _ => value.to_owned(),
    }
}

/// `old` is plain text, where bash takes a pattern. None if the result would be too large.
fn replace(value: &str, operator: &str, old: &str, new: &str) -> Option<String> {
    if !fits(value.matches(old).count().saturating_mul(new.len())) {
        return None;
    }
    let replaced = match operator {
        "//" => Some(value.replace(old, new)),
        "/#" => value.strip_prefix(old).map(|rest| format!("{new}{rest}")),
        "/%" => value.strip_suffix(old).map(|rest| format!("{rest}{new}")),
        _ => Some(value.replacen(old, new, 1)),
    };
    Some(replaced.unwrap_or_else(|| value.to_owned()))
}

/// Counts bytes. An argument that is no number leaves the value whole.
fn substring(value: &str, offset: &str, length: &str) -> String {
    let (Ok(offset), Ok(length)) = (offset.parse::<isize>(), length.parse::<usize>()) else {
        return value.to_owned();
    };
    let start = usize::try_from(offset)
        .unwrap_or(value.len().saturating_add_signed(offset))
        .min(value.len());
    String::from_utf8_lossy(&value.as_bytes()[start..start.saturating_add(length).min(value.len())])
        .into_owned()
}

fn trim(value: &str, operator: &str, pattern: &str) -> String {
    let is_longest = operator.len() == 2;
    if operator.starts_with('#') {
        return trim_start(value, pattern, is_longest).to_owned();
    }
    // Flux reverses the pattern letter by letter, so a class such as `[0-9]` matches no suffix.

    reversed(trim_start(&reversed(value), &reversed(pattern), is_longest))
}

fn reversed(text: &str) -> String {
    text.chars().rev().collect()
}

fn trim_start<'a>(value: &'a str, pattern: &str, is_longest: bool) -> &'a str {
    let Some(pattern) = shell_pattern(pattern) else {
        return value;
    };
    let ends = value
        .char_indices()
        .map(|(at, letter)| at + letter.len_utf8());
    let mut matching = ends.filter(|&end| pattern.is_match(&value[..end]));
    let end = if is_longest {
        matching.next_back()
    } else {
        matching.next()
    };
    &value[end.unwrap_or(0)..]
}

fn shell_pattern(pattern: &str) -> Option<Regex> {
    let mut regex = String::new();
    let mut letters = pattern.chars();
    let mut is_in_class = false;
    while let Some(letter) = letters.next() {
        match (letter, is_in_class) {
            ('*', false) => regex.push_str(".*"),
            ('?', false) => regex.push('.'),
            ('[', false) | (']', true) => {
                is_in_class = !is_in_class;
                regex.push(letter);
            }
            ('^' | '-', true) => regex.push(letter),
            ('\\', _) => regex.push_str(&regex::escape(&letters.next()?.to_string())),
            _ => regex.push_str(&regex::escape(&letter.to_string())),
        }
    }
    Regex::new(&format!("(?s)^{regex}$")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(text: &str) -> Result<Filled, Malformed> {
        fill(text, &|name| match name {
            "HOST" => Variable::Known("shop.example.test"),
            "EMPTY" => Variable::Known(""),
            "HIDDEN" => Variable::Unknown,
            _ => Variable::Unset,
        })
    }

    #[test]
    fn each_operator_gives_what_flux_gives() {
        for (text, expected) in [
            (
                "$HOST $$ $${HOST} $$$${HOST} $$${EMPTY}",
                "$HOST $ ${HOST} $${HOST} $",
            ),
            (
                "${#HOST} ${HOST^} ${HOST^^}",
                "17 Shop.example.test SHOP.EXAMPLE.TEST",
            ),
            (
                "${NONE:=a} ${EMPTY:-b} ${NONE=c} ${NONE:+d} ${NONE:-x${HOST:0:4}y}${NONE:=}",
                "a b c d xshopy",
            ),
            (
                "${HOST:5} ${HOST:5:2} ${HOST:99}|${HOST:x}",
                "example.test ex |shop.example.test",
            ),
            (
                "${HOST#*.} ${HOST##*.} ${HOST%.*} ${HOST%%.*}",
                "example.test test shop.example shop",
            ),
            (
                "${HOST#[r-t]?} ${HOST%[r-t]}",
                "op.example.test shop.example.test",
            ),
            (
                "${HOST/./-} ${HOST//./\\/} ${HOST//e/}",
                "shop-example.test shop/example/test shop.xampl.tst",
            ),
            (
                "${HOST/#shop/a} ${HOST/%test/b} ${HOST/#shop/}",
                "a.example.test shop.example.b shop.example.test",
            ),
        ] {
            let filled = filled(text).unwrap();
            assert_eq!(
                (filled.text.as_str(), filled.unset.len()),
                (expected, 0),
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_not_known_stays_as_written() {
        let filled =
            filled("${HIDDEN:=a} ${NONE:=${HIDDEN}} ${HOST:=${HIDDEN}} ${HOST:=${TYPO}}").unwrap();
        assert_eq!(
            filled.text,
            "${HIDDEN:=a} ${NONE:=${HIDDEN}} shop.example.test ${HOST:=${TYPO}}"
        );
        assert_eq!(filled.unset, [("TYPO".to_owned(), 50..66)]);
    }

    #[test]
    fn the_rest_of_bash_is_malformed() {
        let deep = "${A:=".repeat(100_000);
        for text in [
            "${list[@]}",
            "${}",
            "${!name}",
            "${A-b}",
            "${a.b}",
            "${A",
            "${A:=b",
            "${A/b}",
            "${A#}",
            &deep,
        ] {
            assert_eq!(
                filled(&format!("a {text}")).err(),
                Some(Malformed(2)),
                "{text:.20}"
            );
        }
    }
}
