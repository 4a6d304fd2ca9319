//! Arithmetic on integers.
//!
//! Follows `numeric.go` and `functions.go` of Masterminds/sprig.

use super::{Answer, Evaluated, at_least_one, exactly, texts};
use crate::owners::template::{Halt, TemplateValue};

/// The length of a list that `until` makes.
const MAX_COUNT: i64 = 100_000;

pub fn call(name: &str, arguments: &[TemplateValue]) -> Answer {
    Ok(Some(match name {
        "int" | "int64" | "add1" => {
            let [value] = exactly(arguments)?;
            to_int(value)?.wrapping_add((name == "add1").into()).into()
        }
        "float64" => match exactly(arguments)? {
            [number @ TemplateValue::Float(_)] => number.clone(),
            [other] => TemplateValue::Float(to_int(other)? as f64),
        },
        "atoi" => {
            let [text] = texts(arguments)?;
            text.parse::<i64>().unwrap_or_default().into()
        }
        "add" if arguments.is_empty() => TemplateValue::Int(0),
        "add" => fold(arguments, i64::wrapping_add)?,
        "mul" => fold(arguments, i64::wrapping_mul)?,
        "max" | "biggest" => fold(arguments, i64::max)?,
        "min" => fold(arguments, i64::min)?,
        "sub" | "div" | "mod" => {
            let [left, right] = exactly(arguments)?;
            match (name, to_int(left)?, to_int(right)?) {
                ("sub", left, right) => left.wrapping_sub(right).into(),
                (_, _, 0) => return Err(Halt::fails("divides by zero")),
                ("div", left, right) => left.wrapping_div(right).into(),
                (_, left, right) => left.wrapping_rem(right).into(),
            }
        }
        "until" => {
            let [count] = exactly(arguments)?;
            match count.int()? {
                count @ 0..=MAX_COUNT => (0..count).collect(),
                _ => return Err(Halt::UnknownValue),
            }
        }
        _ => return Ok(None),
    }))
}

/// As spf13/cast, whose versions differ on any string but a plain decimal.
pub fn to_int(value: &TemplateValue) -> Result<i64, Halt> {
    match value {
        TemplateValue::Nil => Ok(0),
        TemplateValue::Bool(flag) => Ok((*flag).into()),
        TemplateValue::Int(number) => Ok(*number),
        TemplateValue::Float(number) => Ok(*number as i64),
        TemplateValue::Text(text) => match text.parse::<i64>() {
            Ok(number) if number.to_string() == **text => Ok(number),
            _ => Err(Halt::UnknownValue),
        },
        _ => Err(Halt::UnknownValue),
    }
}

fn fold(arguments: &[TemplateValue], combine: fn(i64, i64) -> i64) -> Evaluated {
    let (first, others) = at_least_one(arguments)?;
    let mut result = to_int(first)?;
    for other in others {
        result = combine(result, to_int(other)?);
    }
    Ok(result.into())
}
