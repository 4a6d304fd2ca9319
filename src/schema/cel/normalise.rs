//! Rewrites what the `cel` parser gets wrong into an equal form that it gets right.

use std::fmt::Write;

/// Strings lose their raw and triple-quoted forms and all but one kind of escape, and `!!` and `--` cancel.
/// From a malformed string on, the text stays as it is, for the parser to refuse.
pub fn normalise(mut text: &str) -> String {
    let mut output = String::new();
    while let Some(next) = text.chars().next() {
        let before = output.trim_end();
        let mut length = next.len_utf8();
        match next {
            '/' if text.starts_with("//") => length = text.find('\n').unwrap_or(text.len()),
            '!' if before.ends_with('!') && !text.starts_with("!=") => output.truncate(before.len() - 1),
            '-' if before.strip_suffix('-').is_some_and(awaits_operand) => output.truncate(before.len() - 1),
            '\'' | '"' => {
                let prefix = output.len() - output.trim_end_matches(['r', 'R', 'b', 'B']).len();
                let prefix = output.split_off(output.len() - prefix).to_lowercase();
                let Some((content, rest)) = string(text, prefix.contains('r')) else { return output + &prefix + text };
                length = text.len() - rest.len();
                if prefix.contains('b') {
                    output += &(prefix + &text[..length]);
                } else {
                    push_quoted(&content, &mut output);
                }
            }
            other => output.push(other),
        }
        text = &text[length..];
    }
    output
}

fn awaits_operand(before: &str) -> bool {
    !before.trim_end().ends_with(|c: char| c.is_alphanumeric() || "_)]}\"'".contains(c))
}

fn push_quoted(content: &str, output: &mut String) {
    output.push('"');
    for character in content.chars() {
        match character {
            '"' | '\'' | '\\' | '\n' | '\r' => drop(write!(output, "\\u{:04x}", u32::from(character))),
            plain => output.push(plain),
        }
    }
    output.push('"');
}

/// The content of the string that `text` starts with, and what follows it.
fn string(text: &str, is_raw: bool) -> Option<(String, &str)> {
    let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| text.starts_with(quote))?;
    let (mut content, mut rest) = (String::new(), &text[quote.len()..]);
    while !rest.starts_with(quote) {
        let next = rest.chars().next().filter(|next| quote.len() > 1 || !matches!(next, '\n' | '\r'))?;
        let after = &rest[next.len_utf8()..];
        let (character, after) = if next == '\\' && !is_raw { escape(after)? } else { (next, after) };
        content.push(character);
        rest = after;
    }
    Some((content, &rest[quote.len()..]))
}

fn escape(text: &str) -> Option<(char, &str)> {
    let (start, end, radix) = match text.chars().next()? {
        'x' | 'X' => (1, 3, 16),
        'u' => (1, 5, 16),
        'U' => (1, 9, 16),
        '0'..='3' => (0, 3, 8),
        same @ ('\\' | '\'' | '"' | '?' | '`') => return Some((same, &text[1..])),
        letter => return Some((char::from(7 + "abtnvfr".find(letter)? as u8), &text[1..])),
    };
    let code = u32::from_str_radix(text.get(start..end)?, radix).ok()?;
    Some((char::from_u32(code)?, &text[end..]))
}
