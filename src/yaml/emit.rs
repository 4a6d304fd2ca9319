//! Writes JSON values as block-style YAML.
//!
//! serde_yaml will not do: it follows YAML 1.2 and leaves `on` and `y` unquoted, which our reader,
//! like kubectl's, takes for booleans. Escapes and quoted keys are avoided where possible, since
//! one of them takes its whole document off the reader's fast path, and the CRDs of a cluster run
//! to megabytes.

use std::fmt::Write;

use serde_json::Value;

use super::scalar::resolve_plain;

/// The value as a document, which ends with a line break.
pub fn block(value: &Value) -> String {
    let mut text = String::new();
    write_block(&mut text, value, 0);
    text
}

/// The text so far must end where the value starts. The value's further lines are indented by
/// `indent`.
pub fn write_block(text: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            for (index, (key, value)) in entries.iter().enumerate() {
                pad(text, if index == 0 { 0 } else { indent });
                write_inline(text, key);
                let (is_below, inner) = match value {
                    Value::Object(entries) => (!entries.is_empty(), indent + 2),
                    Value::Array(items) => (!items.is_empty(), indent),
                    _ => (false, indent + 2),
                };
                text.push_str(if is_below { ":\n" } else { ": " });
                pad(text, if is_below { inner } else { 0 });
                write_block(text, value, inner);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(text, if index == 0 { 0 } else { indent });
                text.push_str("- ");
                write_block(text, item, indent + 2);
            }
        }
        Value::String(string) if needs_escapes(string) && fits_literal(string) => {
            text.push_str(if string.ends_with('\n') {
                "|\n"
            } else {
                "|-\n"
            });
            for line in string.lines() {
                pad(text, if line.is_empty() { 0 } else { indent });
                text.extend([line, "\n"]);
            }
        }
        Value::String(string) => {
            write_inline(text, string);
            text.push('\n');
        }
        _ => _ = writeln!(text, "{value}"),
    }
}

fn pad(text: &mut String, width: usize) {
    text.extend(std::iter::repeat_n(' ', width));
}

/// Whether neither kind of quotes holds the string as it is.
fn needs_escapes(string: &str) -> bool {
    string.contains('\n') || string.contains('\'') && string.contains(['"', '\\'])
}

/// Whether a literal block holds the string exactly, also after an editor has trimmed the ends of
/// lines.
fn fits_literal(string: &str) -> bool {
    !string.contains(|character| is_unwritable(character) && !matches!(character, '\n' | '\t'))
        && !string.starts_with([' ', '\t', '\n'])
        && !string.ends_with("\n\n")
        && !string.lines().any(|line| line.ends_with([' ', '\t']))
}

/// What YAML refuses or takes for the end of a line, and what reorders a line in a terminal.
fn is_unwritable(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Whether the string needs no quotes, for this reader or any other.
fn is_plain(string: &str) -> bool {
    let starts_well = match string.as_bytes() {
        [b'a'..=b'z' | b'A'..=b'Z' | b'/', ..] | [b'-', b'-', b'a'..=b'z', ..] => true,
        [b'0'..=b'9', ..] => !may_be_number_or_time(string),
        _ => false,
    };
    starts_well
        && string.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && !string.ends_with([' ', ':'])
        && !string.contains(": ")
        && !string.contains(" #")
        && matches!(resolve_plain(string), Ok(super::Value::String(_)))
}

/// Other readers have dates, numbers in base 60, and integers of any size.
fn may_be_number_or_time(string: &str) -> bool {
    let has_only = |others: &[u8]| {
        let mut bytes = string.bytes();
        bytes.all(|byte| byte.is_ascii_hexdigit() || others.contains(&byte))
    };
    let is_date = string.as_bytes().get(4) == Some(&b'-');
    is_date || has_only(b"xo_") || string.contains(':') && has_only(b":._")
}

fn write_inline(text: &mut String, string: &str) {
    if is_plain(string) {
        return text.push_str(string);
    }
    if string.contains(['"', '\\']) && !string.contains(|it| it == '\'' || is_unwritable(it)) {
        return text.extend(["'", string, "'"]);
    }
    for character in Value::from(string).to_string().chars() {
        if is_unwritable(character) {
            _ = write!(text, "\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::yaml;

    #[test]
    fn every_value_reads_back_as_it_was() {
        let pieces = [
            "on", "y", "1", ".", "0", "~", "_", "a", " ", "\n", "\n", "\t", "\r", ": ", " #",
            "---", "- ", "<<", "\"", "'", "\\", "\u{7f}", "\u{85}", "\u{2028}", "😀", "--a", "/",
            ":", ",", "[",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let string: String = (0..random.usize(..6))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let nested =
                json!([[string, 1, [], {}], { "a": [{ "b": null }], "c": 0.5 }, true, string]);
            let value = json!({ "nested": nested, "keyed": { &string: string }, "last": string });
            let text = block(&value);
            assert_eq!(
                yaml::roots(&text)
                    .map(|root| root.to_json())
                    .collect::<Vec<_>>(),
                [value],
                "{text}"
            );
        }
    }

    #[test]
    fn quotes_only_what_some_reader_would_take_for_another_type() {
        let plain = [
            "shop/till:1.0",
            "100Mi",
            "1.2.3",
            "--port=80",
            "/data",
            "1.2@sha256:ab",
        ];
        for string in plain {
            assert_eq!(block(&json!(string)), format!("{string}\n"));
        }
        for string in ["on", "1.0", "1:30", "2027-01-01", "1e3", ""] {
            assert_eq!(block(&json!(string)), format!("\"{string}\"\n"));
        }
    }
}
