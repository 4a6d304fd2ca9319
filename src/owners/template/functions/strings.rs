//! Functions on strings and on paths.
//!
//! Follows `strings.go` and `functions.go` of Masterminds/sprig.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::{Answer, Evaluated, exactly, texts};
use crate::base::encoding::text_of_base64;
use crate::base::wording::hex;
use crate::owners::template::budget::admit_text;
use crate::owners::template::{Dict, Halt, TemplateValue, print};

pub fn call(name: &str, arguments: &[TemplateValue]) -> Answer {
    if let Some(function) = of_one_string(name) {
        let [text] = texts(arguments)?;
        return Ok(Some(function(text).ok_or(Halt::UnknownValue)?.into()));
    }
    if let Some(function) = of_two_strings(name) {
        let [part, text] = texts(arguments)?;
        return Ok(Some(function(part, text)));
    }
    Ok(Some(match name {
        "quote" => joined(arguments, " ", |text| print::quoted(&text))?,
        "squote" => joined(arguments, " ", |text| format!("'{text}'"))?,
        "cat" => joined(arguments, " ", |text| text)?,
        "join" => match exactly(arguments)? {
            [separator, TemplateValue::List(items)] => {
                joined(items, separator.text()?, |text| text)?
            }
            [_, single] => joined(std::slice::from_ref(single), "", |text| text)?,
        },
        "toString" => {
            let [value] = exactly(arguments)?;
            value.printed().into()
        }
        "replace" => {
            let [old, new, text] = texts(arguments)?;
            admit_text(text.matches(old).count().saturating_mul(new.len()))?;
            text.replace(old, new).into()
        }
        "repeat" => {
            let [times, text] = exactly(arguments)?;
            let (times, text) = (count(times)?, text.text()?);
            admit_text(times.saturating_mul(text.len().max(1)))?;
            text.repeat(times).into()
        }
        "indent" => indented(exactly(arguments)?)?.into(),
        "nindent" => format!("\n{}", indented(exactly(arguments)?)?).into(),
        "trunc" => {
            let [length, text] = exactly(arguments)?;
            let (length, text) = (length.int()?, text.text()?);
            let size = text.len() as i64;
            match length {
                ..0 => substring(text, size.saturating_add(length).max(0), size)?,
                _ => substring(text, 0, length.min(size))?,
            }
        }
        "substr" => {
            let [start, end, text] = exactly(arguments)?;
            let (start, end, text) = (start.int()?, end.int()?, text.text()?);
            let size = text.len() as i64;
            match start {
                ..0 => substring(text, 0, end)?,
                _ if (0..=size).contains(&end) => substring(text, start, end)?,
                _ => substring(text, start, size)?,
            }
        }
        _ => return Ok(None),
    }))
}

/// The function gives None where its value is not known.
fn of_one_string(name: &str) -> Option<fn(&str) -> Option<String>> {
    Some(match name {
        "lower" => |text| Some(text.to_lowercase()),
        "upper" => |text| Some(text.to_uppercase()),
        "title" => title,
        "trim" => |text| Some(text.trim().to_owned()),
        "nospace" => |text| Some(text.split_whitespace().collect()),
        "kebabcase" => |text| with_separator(text, "-"),
        "snakecase" => |text| with_separator(text, "_"),
        "b64enc" => |text| Some(BASE64_STANDARD.encode(text)),
        "b64dec" => text_of_base64,
        "sha256sum" => |text| Some(hex(&Sha256::digest(text))),
        "base" | "osBase" => |path| Some(base(path).to_owned()),
        "dir" | "osDir" => |path| Some(clean(&path[..path.rfind('/').map_or(0, |at| at + 1)])),
        "clean" | "osClean" => |path| Some(clean(path)),
        "ext" | "osExt" => |path| {
            let name = path.rsplit('/').next()?;
            Some(name.rfind('.').map_or("", |at| &name[at..]).to_owned())
        },
        _ => return None,
    })
}

/// The text that is worked on comes second, so that it can be piped in.
fn of_two_strings(name: &str) -> Option<fn(&str, &str) -> TemplateValue> {
    Some(match name {
        "contains" => |part, text| text.contains(part).into(),
        "hasPrefix" => |part, text| text.starts_with(part).into(),
        "hasSuffix" => |part, text| text.ends_with(part).into(),
        "trimPrefix" => |part, text| text.strip_prefix(part).unwrap_or(text).into(),
        "trimSuffix" => |part, text| text.strip_suffix(part).unwrap_or(text).into(),
        "trimAll" | "trimall" => |set, text| text.trim_matches(|it| set.contains(it)).into(),
        "splitList" => |separator, text| split(separator, text).collect(),
        "split" => |separator, text| {
            let mut parts = Dict {
                holds_only_text: true,
                ..Dict::default()
            };
            for (position, part) in split(separator, text).enumerate() {
                parts.insert(format!("_{position}"), part);
            }
            parts.into()
        },
        _ => return None,
    })
}

fn split<'t>(separator: &'t str, text: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(separator)
        .filter(move |part| !(separator.is_empty() && part.is_empty()))
}

/// Leaves out each nil.
fn joined(values: &[TemplateValue], separator: &str, wrap: fn(String) -> String) -> Evaluated {
    admit_text(values.len().saturating_mul(separator.len()))?;
    let present = values.iter().filter(|value| **value != TemplateValue::Nil);
    let parts: Vec<String> = present.map(|value| wrap(value.printed())).collect();
    Ok(parts.join(separator).into())
}

fn count(value: &TemplateValue) -> Result<usize, Halt> {
    usize::try_from(value.int()?).map_err(|_| Halt::fails("gets a negative count"))
}

/// What is indented is a block, for which nothing can stand in.
fn indented([columns, block]: &[TemplateValue; 2]) -> Result<String, Halt> {
    let text = match block {
        TemplateValue::Text(text) if block.truth().is_ok() => text,
        TemplateValue::Text(_) | TemplateValue::Unknown => return Err(Halt::UnknownOutput),
        _ => return Err(block.is_not("a string")),
    };
    if !matches!(columns, TemplateValue::Int(_)) {
        return Err(Halt::UnknownOutput);
    }
    let columns = count(columns)?;
    admit_text(columns.saturating_mul(text.split('\n').count()))?;
    let margin = " ".repeat(columns);
    Ok(margin.clone() + &text.replace('\n', &format!("\n{margin}")))
}

fn substring(text: &str, start: i64, end: i64) -> Evaluated {
    match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start <= end && end <= text.len() => {
            // Go would cut a character in two.
            Ok(text.get(start..end).ok_or(Halt::UnknownValue)?.into())
        }
        _ => Err(Halt::fails("reads past the end of the string")),
    }
}

fn title(text: &str) -> Option<String> {
    if !text.is_ascii() {
        return None;
    }
    let mut titled = String::new();
    for letter in text.chars() {
        let is_in_word = titled.ends_with(|last: char| last.is_alphanumeric() || last == '_');
        titled.push(if is_in_word {
            letter
        } else {
            letter.to_ascii_uppercase()
        });
    }
    Some(titled)
}

/// Only for lower-case words: Sprig has rules of its own for capitals and digits.
fn with_separator(text: &str, separator: &str) -> Option<String> {
    let words: Vec<&str> = text.split(['-', '_', ' ']).collect();
    if words
        .iter()
        .all(|word| word.bytes().all(|it| it.is_ascii_lowercase()))
    {
        Some(words.join(separator))
    } else {
        None
    }
}

/// As Go's `path.Base`.
fn base(path: &str) -> &str {
    match path.rsplit('/').find(|part| !part.is_empty()) {
        Some(name) => name,
        None if path.is_empty() => ".",
        None => "/",
    }
}

/// As Go's `path.Clean`.
fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if is_absolute => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}

/// As `Make` of gosimple/slug, which both Argo CD and Flux offer. With `keeps_words`, a slug that is
/// too long ends after a whole word. A `max_length` of 0 sets no limit.
pub fn slug(text: &str, max_length: usize, keeps_words: bool) -> Evaluated {
    // The library spells other letters, and some signs, out in ASCII.
    if !text.is_ascii() || text.contains(['&', '@', '"', '\'']) {
        return Err(Halt::UnknownValue);
    }
    let mut text = text.trim().to_lowercase();
    if !keeps_words && max_length > 0 {
        text.truncate(max_length);
    }
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").trim_matches(['-', '_']).to_owned();
    if max_length > 0 && slug.len() > max_length {
        slug.truncate(slug[..=max_length].rfind('-').unwrap_or(max_length));
    }
    Ok(slug.into())
}
