//! Prepares an expression for the `cel` crate's parser. Syntax that the parser misreads is
//! rewritten into an equivalent form, and common mistakes get a clearer message than the parser
//! would give.

use std::fmt::Write;

use super::parse::CelParseError;

const MAX_NESTING: usize = 32;
const BINARY_OPERATORS: [&str; 12] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "+", "*", "/", "%",
];

/// Rewrites each string literal as a plain double-quoted one with numeric escapes, and removes `!!`
/// and `--`.
pub fn normalise(mut text: &str) -> Result<String, CelParseError> {
    let mut output = String::new();
    let mut closers = Vec::new();
    while let Some(next) = text.chars().next() {
        let before = output.trim_end();
        let mut length = next.len_utf8();
        match next {
            '/' if text.starts_with("//") => length = text.find('\n').unwrap_or(text.len()),
            _ if let Some(operator) = BINARY_OPERATORS
                .iter()
                .find(|operator| text.starts_with(**operator)) =>
            {
                if awaits_operand(before) {
                    return Err(CelParseError::Syntax(format!(
                        "a value is missing before `{operator}`"
                    )));
                }
                length = operator.len();
                output += operator;
            }
            '=' | '&' | '|' => {
                return Err(CelParseError::Syntax(format!(
                    "`{next}` is not an operator, though `{next}{next}` is"
                )));
            }
            '!' if before.ends_with('!') => output.truncate(before.len() - 1),
            '-' if before.strip_suffix('-').is_some_and(awaits_operand) => {
                output.truncate(before.len() - 1);
            }
            '`' => {
                length = text[1..].find('`').map_or(text.len(), |inner| inner + 2);
                output += &text[..length];
            }
            '\'' | '"' => {
                let prefix = output
                    .split_off(output.trim_end_matches(['r', 'R', 'b', 'B']).len())
                    .to_lowercase();
                length = push_string(text, &prefix, &mut output).map_err(CelParseError::Syntax)?;
            }
            other => {
                match_bracket(other, &mut closers)?;
                output.push(other);
            }
        }
        text = &text[length..];
    }
    match closers.pop() {
        Some(closer) => Err(CelParseError::Syntax(format!("a `{closer}` is missing"))),
        None if awaits_operand(&output) => Err(CelParseError::Syntax(
            "it ends where a value should follow".into(),
        )),
        None => Ok(output),
    }
}

fn awaits_operand(before: &str) -> bool {
    before
        .trim_end()
        .chars()
        .next_back()
        .is_none_or(|last| "=&|<>+-*/%!?:,.([{".contains(last))
}

fn match_bracket(character: char, closers: &mut Vec<char>) -> Result<(), CelParseError> {
    match character {
        '(' => closers.push(')'),
        '[' => closers.push(']'),
        '{' => closers.push('}'),
        ')' | ']' | '}' if closers.pop() != Some(character) => {
            return Err(CelParseError::Syntax(format!(
                "a `{character}` is out of place"
            )));
        }
        _ => {}
    }
    if closers.len() > MAX_NESTING {
        Err(CelParseError::Unsupported)
    } else {
        Ok(())
    }
}

/// Rewrites the string or bytes literal at the start of `text`, and returns how many bytes of
/// `text` it took up.
fn push_string(text: &str, prefix: &str, output: &mut String) -> Result<usize, String> {
    let is_raw = prefix.contains('r');
    let is_bytes = prefix.contains('b');
    let quote = ["'''", "\"\"\""]
        .into_iter()
        .find(|quote| text.starts_with(quote))
        .unwrap_or(&text[..1]);
    *output += if is_bytes { "b\"" } else { "\"" };
    let mut rest = &text[quote.len()..];
    while !rest.starts_with(quote) {
        let next = rest
            .chars()
            .next()
            .filter(|next| quote.len() > 1 || !matches!(next, '\n' | '\r'));
        let next = next.ok_or("a string is not closed")?;
        rest = &rest[next.len_utf8()..];
        if next == '\\' && !is_raw {
            let (code, after) = escape(rest).ok_or_else(|| {
                let mark: String = rest.chars().take(1).flat_map(char::escape_debug).collect();
                format!(
                    "`\\{mark}` is not an escape: double the backslash, or use a raw string, r'...'"
                )
            })?;
            push_escape(code, is_bytes, output);
            rest = after;
        } else if matches!(next, '"' | '\'' | '\\' | '\n' | '\r') {
            push_escape(next.into(), is_bytes, output);
        } else {
            output.push(next);
        }
    }
    output.push('"');
    Ok(text.len() - rest.len() + quote.len())
}

fn push_escape(code: u32, is_bytes: bool, output: &mut String) {
    _ = if is_bytes {
        write!(output, "\\x{code:02x}")
    } else {
        write!(output, "\\U{code:08x}")
    };
}

fn escape(text: &str) -> Option<(u32, &str)> {
    let (start, end, radix) = match text.chars().next()? {
        'x' | 'X' => (1, 3, 16),
        'u' => (1, 5, 16),
        'U' => (1, 9, 16),
        '0'..='3' => (0, 3, 8),
        same @ ('\\' | '\'' | '"' | '?' | '`') => return Some((same.into(), &text[1..])),
        letter => return Some((7 + "abtnvfr".find(letter)? as u32, &text[1..])),
    };
    Some((
        u32::from_str_radix(text.get(start..end)?, radix).ok()?,
        &text[end..],
    ))
}
