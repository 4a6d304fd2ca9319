//! Prints values as Go's `fmt` does.

use std::fmt::Write;

use super::budget::admit_text;
use super::{Halt, TemplateValue};
use crate::owners::STAND_IN;

impl TemplateValue {
    /// As the verb `%v`, with [`STAND_IN`] for what is unknown.
    pub fn printed(&self) -> String {
        match self {
            Self::Nil => "<nil>".to_owned(),
            Self::Bool(flag) => flag.to_string(),
            Self::Int(number) => number.to_string(),
            Self::Float(number) => shortest_float(*number),
            Self::Text(text) => text.to_string(),
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(Self::printed).collect();
                format!("[{}]", items.join(" "))
            }
            Self::Map(dict) if !dict.is_open => {
                let mut entries = Vec::new();
                for (key, value) in &dict.entries {
                    entries.push(format!("{key}:{}", value.printed()));
                }
                format!("map[{}]", entries.join(" "))
            }
            Self::Map(_) | Self::Unknown => STAND_IN.to_owned(),
        }
    }
}

/// From a million on, Go prints a float with an exponent: `1e+06`.
pub fn shortest_float(number: f64) -> String {
    let scientific = format!("{number:e}");
    if let Some((digits, exponent)) = scientific.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
        && !(-4..6).contains(&exponent)
    {
        return format!("{digits}e{exponent:+03}");
    }
    number.to_string()
}

/// As the verb `%q`.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if character.is_ascii_control() => {
                let _ = write!(quoted, "\\x{:02x}", u32::from(character));
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// As `fmt.Sprint`, which puts a space between two values only if neither is a string.
pub fn concatenated(values: &[TemplateValue]) -> String {
    let mut text = String::new();
    let mut follows_text = true;
    for value in values {
        let is_text = matches!(value, TemplateValue::Text(_) | TemplateValue::Unknown);
        if !is_text && !follows_text {
            text.push(' ');
        }
        text += &value.printed();
        follows_text = is_text;
    }
    text
}

/// As `fmt.Sprintf`, for the usual verbs with a width and a precision.
pub fn formatted(format: &str, values: &[TemplateValue]) -> Result<String, Halt> {
    let mut text = String::new();
    let mut values = values.iter();
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let from_verb =
            after.trim_start_matches(|it: char| it.is_ascii_digit() || "-.".contains(it));
        let options = &after[..after.len() - from_verb.len()];
        let mut characters = from_verb.chars();
        match characters.next() {
            Some('%') => text.push('%'),
            Some(verb) if verb.is_ascii_alphabetic() => match values.next() {
                Some(value) => text += &with_options(verb, options, value)?,
                None => _ = write!(text, "%!{verb}(MISSING)"),
            },
            _ => return Err(Halt::UnknownValue),
        }
        admit_text(text.len())?;
        rest = characters.as_str();
    }
    if values.next().is_some() {
        return Err(Halt::UnknownValue);
    }
    Ok(text + rest)
}

/// `options` is what stands between the `%` and the verb, such as `-8` or `.2`.
fn with_options(verb: char, options: &str, value: &TemplateValue) -> Result<String, Halt> {
    if options.is_empty() {
        return with_verb(verb, None, value);
    }
    let (width, precision) = match options.split_once('.') {
        Some((width, precision)) => (width, Some(small_number(precision)?)),
        None => (options, None),
    };
    let text = with_verb(verb, precision, value.known()?)?;
    let columns = small_number(width.trim_start_matches('-'))?;
    Ok(match width.chars().next() {
        Some('-') => format!("{text:<columns$}"),
        Some('0') if text.starts_with('-') => return Err(Halt::UnknownValue),
        Some('0') => format!("{text:0>columns$}"),
        _ => format!("{text:>columns$}"),
    })
}

fn small_number(digits: &str) -> Result<usize, Halt> {
    match digits.parse::<u8>() {
        Ok(number) => Ok(number.into()),
        Err(_) if digits.is_empty() => Ok(0),
        Err(_) => Err(Halt::UnknownValue),
    }
}

fn with_verb(verb: char, precision: Option<usize>, value: &TemplateValue) -> Result<String, Halt> {
    use TemplateValue::{Bool, Float, Int, Nil, Text, Unknown};
    Ok(match (verb, value, precision) {
        ('f', Float(number), _) => format!("{number:.*}", precision.unwrap_or(6)),
        ('s' | 'v', Text(text), Some(length)) => text.chars().take(length).collect(),
        (_, _, Some(_)) => return Err(Halt::UnknownValue),
        ('q', Text(_) | Unknown, _) => quoted(&value.printed()),
        ('v', ..) | (_, Unknown, _) | ('s', Text(_), _) | ('d', Int(_), _) | ('t', Bool(_), _) => {
            value.printed()
        }
        // Go prints its complaint about the wrong verb into the text.
        ('s' | 'd' | 'q', Nil, _) => format!("%!{verb}(<nil>)"),
        ('s' | 'd' | 'q', Float(_), _) => format!("%!{verb}(float64={})", value.printed()),
        ('s' | 'd' | 'q', Bool(flag), _) => format!("%!{verb}(bool={flag})"),
        ('d', Text(text), _) => format!("%!d(string={text})"),
        _ => return Err(Halt::UnknownValue),
    })
}
