//! Functions on maps.
//!
//! Follows `dict.go` of Masterminds/sprig.

use super::{Answer, Evaluated, at_least_one, exactly, too_few_arguments, without_must};
use crate::owners::template::{Dict, Halt, TemplateValue};

/// Such a function gives the map as it is afterwards.
pub fn changes_first_argument(name: &str) -> bool {
    matches!(
        without_must(name).as_str(),
        "set" | "unset" | "merge" | "mergeOverwrite"
    )
}

pub fn takes_map_at(name: &str, position: usize) -> bool {
    match without_must(name).as_str() {
        "get" | "hasKey" | "set" | "unset" | "pick" | "omit" => position == 0,
        "keys" | "values" | "merge" | "mergeOverwrite" => true,
        "pluck" => position > 0,
        _ => false,
    }
}

pub fn call(name: &str, arguments: &[TemplateValue]) -> Answer {
    Ok(Some(match name {
        "dict" => {
            let mut dict = Dict::default();
            for pair in arguments.chunks(2) {
                let value = pair.get(1).cloned().unwrap_or_else(|| "".into());
                dict.insert(pair[0].known()?.printed(), value);
            }
            dict.into()
        }
        "get" => {
            let [dict, key] = exactly(arguments)?;
            let found = dict.dict()?.get(key.text()?);
            found.cloned().unwrap_or_else(|| "".into())
        }
        "hasKey" => {
            let [dict, key] = exactly(arguments)?;
            has_key(dict.dict()?, key.text()?)?.into()
        }
        "dig" => dig(arguments)?,
        "keys" => {
            let mut keys = Vec::new();
            for dict in arguments {
                keys.extend(closed(dict)?.entries.keys().map(String::as_str));
            }
            keys.into_iter().collect()
        }
        "values" => {
            let [dict] = exactly(arguments)?;
            closed(dict)?.entries.values().cloned().collect()
        }
        "pluck" => {
            let (key, dicts) = at_least_one(arguments)?;
            let mut found = Vec::new();
            for dict in dicts {
                found.extend(closed(dict)?.get(key.text()?).cloned());
            }
            found.into_iter().collect()
        }
        "pick" | "omit" | "unset" => {
            let (dict, keys) = at_least_one(arguments)?;
            let (mut picked, mut others) = (Dict::default(), closed(dict)?.clone());
            for key in keys {
                picked
                    .entries
                    .extend(others.entries.remove_entry(key.text()?));
            }
            if name == "pick" { picked } else { others }.into()
        }
        "set" => {
            let [dict, key, value] = exactly(arguments)?;
            let mut changed = dict.dict()?.clone();
            changed.insert(key.text()?, value.clone());
            changed.into()
        }
        "merge" | "mergeOverwrite" => {
            let (first, others) = at_least_one(arguments)?;
            let mut merged = first.dict()?.clone();
            for other in others {
                if name == "merge" {
                    fill_gaps(&mut merged, closed(other)?)?;
                } else {
                    merged.overwrite_with(closed(other)?);
                }
            }
            merged.into()
        }
        _ => return Ok(None),
    }))
}

/// A map of which all keys are known.
fn closed(value: &TemplateValue) -> Result<&Dict, Halt> {
    match value.dict()? {
        dict if dict.is_open => Err(Halt::UnknownValue),
        dict => Ok(dict),
    }
}

fn has_key(dict: &Dict, key: &str) -> Result<bool, Halt> {
    match dict.get(key) {
        Some(TemplateValue::Unknown) => Err(Halt::UnknownValue),
        found => Ok(found.is_some()),
    }
}

fn dig(arguments: &[TemplateValue]) -> Evaluated {
    let [keys @ .., fallback, root] = arguments else {
        return Err(too_few_arguments());
    };
    at_least_one(keys)?;
    let mut value = root;
    for key in keys {
        if *value == TemplateValue::Nil {
            return Err(value.is_not("a map"));
        }
        match value.dict()?.get(key.text()?) {
            Some(inner) => value = inner,
            None => return Ok(fallback.clone()),
        }
    }
    Ok(value.clone())
}

/// As mergo with no option: only an absent or empty value gives way.
fn fill_gaps(dict: &mut Dict, other: &Dict) -> Result<(), Halt> {
    for (key, new) in &other.entries {
        let value = match (dict.get(key), new) {
            (_, TemplateValue::Nil) => continue,
            (Some(TemplateValue::Map(old)), TemplateValue::Map(new)) if !new.is_open => {
                let mut both = Dict::clone(old);
                fill_gaps(&mut both, new)?;
                both.into()
            }
            (Some(TemplateValue::Map(_)), _) => TemplateValue::Unknown,
            (Some(old), _) if old.truth()? => continue,
            _ => new.clone(),
        };
        dict.insert(key, value);
    }
    Ok(())
}
