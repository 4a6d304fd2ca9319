//! Gives a scalar its type, by the YAML 1.1 rules of kubectl's Go parser.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Value;
use crate::base::names;

const CORE_TAG: &str = "tag:yaml.org,2002:";

pub fn resolve(text: &str, tag: Option<&str>, plain: bool) -> Result<Value, String> {
    let Some(tag) = tag else {
        return if plain {
            resolve_plain(text)
        } else {
            Ok(Value::String(names::shared(text)))
        };
    };
    match tag.strip_prefix(CORE_TAG) {
        Some("binary") => {
            let digits: String = text.split(['\r', '\n']).collect();
            let bytes = BASE64_STANDARD
                .decode(digits)
                .map_err(|_| "a !!binary value must be base64")?;
            Ok(Value::String(String::from_utf8_lossy(&bytes).into()))
        }
        Some(name @ ("null" | "bool" | "int" | "float")) => match (name, resolve_plain(text)?) {
            ("null", value @ Value::Null)
            | ("bool", value @ Value::Bool(_))
            | ("int" | "float", value @ Value::Int(_))
            | ("float", value @ Value::Float(_)) => Ok(value),
            _ => Err(format!("this value cannot be read as !!{name}")),
        },
        _ => Ok(Value::String(names::shared(text))),
    }
}

/// Writes `text` as a YAML scalar that reads back as the same string. It is quoted unless it is a
/// plain word.
pub fn string(text: &str) -> String {
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-./".contains(&byte));
    match resolve_plain(text) {
        Ok(Value::String(_)) if is_word => text.to_owned(),
        _ => serde_json::Value::from(text).to_string(),
    }
}

pub(super) fn resolve_plain(text: &str) -> Result<Value, String> {
    match text {
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            Err("JSON has no infinity and no NaN, so this number cannot be sent".into())
        }
        _ => Ok(keyword(text)
            .or_else(|| number(text))
            .unwrap_or_else(|| Value::String(names::shared(text)))),
    }
}

/// A null or a boolean. Any other text that starts with a letter is a string.
#[inline]
pub fn keyword(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(Value::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(Value::Bool(false))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    match text.as_bytes()[0] {
        b'.' => decimal(text),
        b'0'..=b'9' | b'+' | b'-' => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| decimal(&digits))
        }
        _ => None,
    }
}

/// Go's `strconv.ParseInt` with base 0.
fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let number = if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    };
    Some(i64::try_from(number).map_or(Value::Float(number as f64), Value::Int))
}

pub fn decimal(text: &str) -> Option<Value> {
    let number = text
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite())?;
    let is_whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    Some(if is_whole {
        Value::Int(number as i64)
    } else {
        Value::Float(number)
    })
}
