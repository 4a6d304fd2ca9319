//! The string methods in which `kube-cel` differs from the API server.

use kube_cel::cel::Value;

use super::convert;
use super::{EvalResult, unsupported};

/// Returns `None` if the call is not one that this module handles.
pub fn method(name: &str, text: &str, arguments: &[Value]) -> Option<EvalResult> {
    Some(Ok(match (name, arguments) {
        ("size", []) => length(text).into(),
        ("contains", [Value::String(part)]) => text.contains(part.as_str()).into(),
        ("startsWith", [Value::String(part)]) => text.starts_with(part.as_str()).into(),
        ("endsWith", [Value::String(part)]) => text.ends_with(part.as_str()).into(),
        ("replace", [Value::String(old), Value::String(new), count @ ..]) => {
            text.replacen(old.as_str(), new, limit(count)).into()
        }
        ("split", [Value::String(separator), count @ ..]) => {
            split(text, separator, limit(count)).into()
        }
        ("format", [Value::List(values)]) => {
            return Some(
                format(text, values)
                    .map(Value::from)
                    .ok_or_else(|| unsupported("this use of format()")),
            );
        }
        // Releases differ on what an offset outside the text gives.
        ("indexOf" | "lastIndexOf", [_, Value::Int(offset)])
            if !(0..length(text)).contains(offset) =>
        {
            return Some(Err(unsupported("an offset outside the text")));
        }
        _ => return None,
    }))
}

/// CEL measures a string in code points.
fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

/// A count that is negative or missing means no limit.
pub fn limit(count: &[Value]) -> usize {
    if let [Value::Int(count)] = count {
        usize::try_from(*count).unwrap_or(usize::MAX)
    } else {
        usize::MAX
    }
}

fn split<'a>(text: &'a str, separator: &str, most: usize) -> Vec<&'a str> {
    if !separator.is_empty() {
        return text.splitn(most, separator).collect();
    }
    let starts: Vec<usize> = text
        .char_indices()
        .map(|(start, _)| start)
        .take(most)
        .collect();
    let ends = starts.iter().skip(1).copied().chain([text.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|(start, end)| &text[*start..end])
        .collect()
}

/// Supports `%s` for scalars, and `%d`. The server prints the other verbs by locale, or in a
/// notation of its own.
fn format(template: &str, values: &[Value]) -> Option<String> {
    let mut output = String::new();
    let mut values = values.iter();
    let mut marks = template.chars();
    while let Some(mark) = marks.next() {
        if mark != '%' {
            output.push(mark);
            continue;
        }
        match marks.next()? {
            '%' => output.push('%'),
            verb => match (verb, values.next()?) {
                ('s', value) | ('d', value @ (Value::Int(_) | Value::UInt(_))) => {
                    output += &convert::text_of(value)?;
                }
                _ => return None,
            },
        }
    }
    Some(output)
}
