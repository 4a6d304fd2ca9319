//! Writes JSON values as block-style YAML.
//!
//! serde_yaml will not do: it follows YAML 1.2 and leaves `on` and `y` unquoted, which our reader,
//! like kubectl's, takes for booleans. Escapes and quoted keys are avoided where possible, since
//! one of them takes its whole document off the reader's fast path, and the CRDs of a cluster run
//! to megabytes.

use std::fmt::Write;

use serde_json::Value;

use crate::yaml;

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
        Value::String(string) if string.contains(['"', '\\', '\n']) && fits_literal(string) => {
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

/// Whether a literal block holds the string exactly, also after an editor has trimmed the ends of
/// lines.
fn fits_literal(string: &str) -> bool {
    string
        .bytes()
        .all(|byte| matches!(byte, b' '..=b'~' | b'\n'))
        && !string.starts_with([' ', '\n'])
        && !string.ends_with("\n\n")
        && !string.lines().any(|line| line.ends_with(' '))
}

fn write_inline(text: &mut String, string: &str) {
    // A word that starts with a letter and has an underscore is neither a keyword nor a number.
    let is_snake_case = string.starts_with(|first: char| first.is_ascii_alphabetic())
        && string.contains('_')
        && string
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    if is_snake_case {
        return text.push_str(string);
    }
    for character in yaml::string(string).chars() {
        // JSON allows these in a string. YAML refuses them, or takes them for the end of a line.
        if character.is_control()
            || matches!(
                character,
                '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
            )
        {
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

    #[test]
    fn every_value_reads_back_as_it_was() {
        let pieces = [
            "on", "y", "1", ".", "0", "~", "_", "a", " ", "\n", "\n", "\t", "\r", ": ", " #",
            "---", "- ", "<<", "\"", "'", "\\", "\u{7f}", "\u{85}", "\u{2028}", "😀",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let string: String = (0..random.usize(..6))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let nested =
                json!([[string, 1, [], {}], { "a": [{ "b": null }], "c": 0.5 }, true, string]);
            let value = json!({ "nested": nested, "keyed": { &string: string }, "last": string });
            let mut text = String::new();
            write_block(&mut text, &value, 0);
            assert_eq!(
                yaml::roots(&text)
                    .map(|root| root.to_json())
                    .collect::<Vec<_>>(),
                [value],
                "{text}"
            );
        }
    }
}
