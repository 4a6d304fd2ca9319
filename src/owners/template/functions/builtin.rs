//! Go's own functions. `and` and `or` are in `execute.rs`, since they skip arguments.
//!
//! Follows Go's `text/template/funcs.go`.

use std::cmp::Ordering;

use super::{Answer, Evaluated, at_least_one, exactly, texts, too_few_arguments};
use crate::owners::template::TemplateValue::{
    self, Bool, Float, Int, List, Map, Nil, Text, Unknown,
};
use crate::owners::template::{Halt, print};

pub fn call(name: &str, arguments: &[TemplateValue]) -> Answer {
    Ok(Some(match name {
        "and" | "or" => return Err(too_few_arguments()),
        "not" => {
            let [value] = exactly(arguments)?;
            Bool(!value.truth()?)
        }
        "eq" => {
            let (value, others) = at_least_one(arguments)?;
            at_least_one(others)?;
            for other in others {
                if are_equal(value, other)? {
                    return Ok(Some(Bool(true)));
                }
            }
            Bool(false)
        }
        "ne" => {
            let [left, right] = exactly(arguments)?;
            Bool(!are_equal(left, right)?)
        }
        "lt" => order(exactly(arguments)?)?.is_lt().into(),
        "le" => order(exactly(arguments)?)?.is_le().into(),
        "gt" => order(exactly(arguments)?)?.is_gt().into(),
        "ge" => order(exactly(arguments)?)?.is_ge().into(),
        "len" => Int(length(exactly(arguments)?)? as i64),
        "index" => {
            let (holder, keys) = at_least_one(arguments)?;
            keys.iter().try_fold(holder.clone(), index)?
        }
        "print" => print::concatenated(arguments).into(),
        "println" => {
            let words: Vec<String> = arguments.iter().map(TemplateValue::printed).collect();
            (words.join(" ") + "\n").into()
        }
        "printf" => {
            let (format, values) = at_least_one(arguments)?;
            print::formatted(format.text()?, values)?.into()
        }
        "urlquery" if matches!(arguments, [Text(_)]) => {
            let [text] = texts(arguments)?;
            let encoded: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
            encoded.replace('*', "%2A").replace("%7E", "~").into()
        }
        _ => return Ok(None),
    }))
}

fn are_equal(left: &TemplateValue, right: &TemplateValue) -> Result<bool, Halt> {
    match (left.known()?, right.known()?) {
        (Nil, _) | (_, Nil) | (Bool(_), Bool(_)) => Ok(left == right),
        _ => Ok(compare(left, right)?.is_eq()),
    }
}

fn order([left, right]: &[TemplateValue; 2]) -> Result<Ordering, Halt> {
    compare(left.known()?, right.known()?)
}

fn compare(left: &TemplateValue, right: &TemplateValue) -> Result<Ordering, Halt> {
    let (left_type, right_type) = (left.type_name(), right.type_name());
    let refusal = || Halt::fails(format!("cannot compare {left_type} with {right_type}"));
    match (left, right) {
        (Int(left), Int(right)) => Ok(left.cmp(right)),
        (Float(left), Float(right)) => left.partial_cmp(right).ok_or(Halt::UnknownValue),
        (Text(left), Text(right)) => Ok(left.cmp(right)),
        (Int(_), Float(_)) | (Float(_), Int(_)) => {
            Err(refusal().help("each number of the data is a float: convert it with `int`"))
        }
        (List(_) | Map(_), List(_) | Map(_)) => Err(Halt::UnknownValue),
        _ => Err(refusal()),
    }
}

fn length([value]: &[TemplateValue; 1]) -> Result<usize, Halt> {
    match value {
        Text(_) => Ok(value.text()?.len()),
        List(items) => Ok(items.len()),
        Map(dict) if dict.is_open => Err(Halt::UnknownValue),
        Map(dict) => Ok(dict.entries.len()),
        _ => Err(value.is_not("a string, a list or a map")),
    }
}

fn index(holder: TemplateValue, key: &TemplateValue) -> Evaluated {
    match (holder, key) {
        (Map(dict), _) => Ok(dict.get(key.text()?).cloned().unwrap_or(dict.zero())),
        (List(items), Int(position)) => {
            let item = usize::try_from(*position).ok().and_then(|at| items.get(at));
            item.cloned().ok_or_else(|| {
                Halt::fails(format!("reads past the end of a list of {}", items.len()))
            })
        }
        (List(_), _) => Err(key.is_not("an integer")),
        (Text(_) | Unknown, _) => Err(Halt::UnknownValue),
        (other, _) => Err(other.is_not("a list or a map")),
    }
}
