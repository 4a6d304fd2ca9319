//! The type conversions in which `kube-cel` differs from the API server, which parses and prints
//! values as Go does.

use chrono::{DateTime, Duration, FixedOffset, SecondsFormat};
use kube_cel::cel::Value;

use super::{EvalError, EvalResult, unsupported};
use crate::kube::formats::duration;
use crate::kube::formats::timestamp::{self, TimestampError};

/// Returns `None` if the call is not one that this module handles.
pub fn to(type_name: &str, value: &Value) -> Option<EvalResult> {
    Some(match (type_name, value) {
        ("string", _) => Ok(text_of(value)?.into()),
        ("bool", Value::String(text)) => match text.as_str() {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true.into()),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false.into()),
            _ => Err(not_convertible(type_name)),
        },
        ("double", Value::String(text))
            if text.contains('_') || text.to_lowercase().contains("0x") =>
        {
            Err(unsupported("a number in Go's notation"))
        }
        ("duration", Value::String(text)) => duration::parse_go(text)
            .map(Value::Duration)
            .ok_or_else(|| not_convertible(type_name)),
        ("timestamp", Value::String(text)) => match timestamp::parse(text) {
            Ok(time) => Ok(Value::Timestamp(time)),
            Err(TimestampError::Invalid) => Err(not_convertible(type_name)),
            Err(TimestampError::Lax) => Err(unsupported("a time that is not quite RFC 3339")),
        },
        ("int", Value::Timestamp(time)) => Ok(time.timestamp().into()),
        ("bool", Value::Bool(_))
        | ("duration", Value::Duration(_))
        | ("timestamp", Value::Timestamp(_)) => Ok(value.clone()),
        _ => return None,
    })
}

pub fn not_convertible(function: &str) -> EvalError {
    EvalError::Runtime(format!("{function}() is given text that it cannot read"))
}

/// What `string()` gives. `None` for a value that is not a scalar.
pub fn text_of(value: &Value) -> Option<String> {
    Some(match value {
        Value::String(text) => text.to_string(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::UInt(number) => number.to_string(),
        Value::Float(number) => double_text(*number),
        Value::Duration(duration) => duration_text(*duration),
        Value::Timestamp(time) => timestamp_text(time),
        _ => return None,
    })
}

/// Prints a number as Go's `%g` does.
fn double_text(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => {
            format!("{digits}e{exponent:+03}")
        }
        None if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        _ => number.to_string(),
    }
}

fn duration_text(duration: Duration) -> String {
    format!(
        "{}s",
        duration.num_seconds() as f64 + f64::from(duration.subsec_nanos()) / 1e9
    )
}

/// Prints a time in its own zone, with no trailing zeros in the fraction.
fn timestamp_text(time: &DateTime<FixedOffset>) -> String {
    let text = time.to_rfc3339_opts(SecondsFormat::Nanos, true);
    let (clock, zone) = text.split_at(text.rfind(['Z', '+', '-']).unwrap_or(text.len()));
    format!(
        "{}{zone}",
        clock.trim_end_matches('0').trim_end_matches('.')
    )
}
