//! Functions on values of any type: defaults, kinds and JSON.
//!
//! Follows `defaults.go` and `reflect.go` of Masterminds/sprig.

use super::{Answer, at_least_one, exactly, texts};
use crate::owners::template::serialize::{from_yaml, to_json};
use crate::owners::template::{Halt, TemplateValue};

pub fn call(name: &str, arguments: &[TemplateValue]) -> Answer {
    Ok(Some(match name {
        "default" => match at_least_one(arguments)? {
            (_, [given, ..]) if given.truth()? => given.clone(),
            (fallback, _) => fallback.clone(),
        },
        "empty" => {
            let [value] = exactly(arguments)?;
            (!value.truth()?).into()
        }
        "coalesce" => first_with(true, arguments)?.map_or(TemplateValue::Nil, Clone::clone),
        "any" => first_with(true, arguments)?.is_some().into(),
        "all" => first_with(false, arguments)?.is_none().into(),
        "ternary" => {
            let [yes, no, condition] = exactly(arguments)?;
            if condition.flag()? { yes } else { no }.clone()
        }
        "fail" => {
            exactly::<1>(arguments)?;
            return Err(Halt::fails("is reached"));
        }
        "deepCopy" => {
            let [value] = exactly(arguments)?;
            deep_copy(value)
        }
        "deepEqual" => {
            let [left, right] = exactly(arguments)?;
            (left.known()? == right.known()?).into()
        }
        "kindOf" => {
            let [value] = exactly(arguments)?;
            kind(value)?.into()
        }
        "kindIs" => {
            let [wanted, value] = exactly(arguments)?;
            (wanted.text()? == kind(value)?).into()
        }
        "toJson" | "toRawJson" | "toPrettyJson" => {
            let [value] = exactly(arguments)?;
            json_text(name, value)?.into()
        }
        "fromJson" => {
            let [text] = texts(arguments)?;
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
            match from_yaml(text) {
                Ok(root) if is_json => TemplateValue::of_node(&root),
                _ => return Err(Halt::UnknownValue),
            }
        }
        _ => return Ok(None),
    }))
}

fn first_with(truth: bool, values: &[TemplateValue]) -> Result<Option<&TemplateValue>, Halt> {
    for value in values {
        if value.truth()? == truth {
            return Ok(Some(value));
        }
    }
    Ok(None)
}

/// No map of the copy is one of the original, so `set` can change it alone.
fn deep_copy(value: &TemplateValue) -> TemplateValue {
    match value {
        TemplateValue::List(items) => items.iter().map(deep_copy).collect(),
        TemplateValue::Map(dict) => {
            let mut copy = (**dict).clone();
            for item in copy.entries.values_mut() {
                *item = deep_copy(item);
            }
            copy.into()
        }
        scalar => scalar.clone(),
    }
}

fn kind(value: &TemplateValue) -> Result<&'static str, Halt> {
    Ok(match value {
        TemplateValue::Nil => "invalid",
        TemplateValue::Bool(_) => "bool",
        TemplateValue::Float(_) => "float64",
        TemplateValue::Text(_) => "string",
        TemplateValue::List(_) => "slice",
        TemplateValue::Map(_) => "map",
        // It may be an `int` or an `int64`.
        TemplateValue::Int(_) | TemplateValue::Unknown => return Err(Halt::UnknownValue),
    })
}

fn json_text(function: &str, value: &TemplateValue) -> Result<String, Halt> {
    let json = to_json(value)?;
    let text = match function {
        "toRawJson" => return Ok(json.to_string()),
        "toPrettyJson" => format!("{json:#}"),
        _ => json.to_string(),
    };
    Ok(text
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026"))
}
