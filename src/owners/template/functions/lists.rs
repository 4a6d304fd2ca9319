//! Functions on lists.
//!
//! Follows `list.go` of Masterminds/sprig.

use super::{Answer, Evaluated, at_least_one, exactly};
use crate::owners::template::{Halt, StepBudget, TemplateValue};

pub fn call(name: &str, arguments: &[TemplateValue], budget: &StepBudget) -> Answer {
    Ok(Some(match name {
        "list" | "tuple" => arguments.iter().cloned().collect(),
        "first" => item_or_nil(only_list(arguments)?.first()),
        "last" => item_or_nil(only_list(arguments)?.last()),
        "rest" => only_list(arguments)?.iter().skip(1).cloned().collect(),
        "initial" => {
            let items = only_list(arguments)?;
            items[..items.len().saturating_sub(1)]
                .iter()
                .cloned()
                .collect()
        }
        "reverse" => only_list(arguments)?.iter().rev().cloned().collect(),
        "append" | "push" => {
            let [list, item] = exactly(arguments)?;
            list.list()?.iter().chain([item]).cloned().collect()
        }
        "prepend" => {
            let [list, item] = exactly(arguments)?;
            [item].into_iter().chain(list.list()?).cloned().collect()
        }
        "concat" => {
            let mut all = Vec::new();
            for list in arguments {
                all.extend_from_slice(list.list()?);
            }
            all.into_iter().collect()
        }
        "compact" => {
            let mut kept = Vec::new();
            for item in only_list(arguments)? {
                if item.truth()? {
                    kept.push(item.clone());
                }
            }
            kept.into_iter().collect()
        }
        "has" => match exactly(arguments)? {
            [_, TemplateValue::Nil] => false.into(),
            [item, list] => contains(list.list()?, item, budget)?.into(),
        },
        "uniq" => {
            let mut kept = Vec::new();
            for item in only_list(arguments)? {
                if !contains(&kept, item, budget)? {
                    kept.push(item.clone());
                }
            }
            kept.into_iter().collect()
        }
        "without" => {
            let (list, unwanted) = at_least_one(arguments)?;
            let mut kept = Vec::new();
            for item in list.list()? {
                if !contains(unwanted, item, budget)? {
                    kept.push(item.clone());
                }
            }
            kept.into_iter().collect()
        }
        "sortAlpha" | "toStrings" => {
            let [list @ TemplateValue::List(items)] = exactly(arguments)? else {
                return Err(Halt::UnknownValue);
            };
            list.known()?;
            let present = items.iter().filter(|item| **item != TemplateValue::Nil);
            let mut texts: Vec<String> = present.map(TemplateValue::printed).collect();
            if name == "sortAlpha" {
                texts.sort_unstable();
            }
            texts.into_iter().collect()
        }
        "slice" => slice(arguments)?,
        _ => return Ok(None),
    }))
}

fn only_list(arguments: &[TemplateValue]) -> Result<&[TemplateValue], Halt> {
    let [list] = exactly(arguments)?;
    list.list()
}

fn item_or_nil(item: Option<&TemplateValue>) -> TemplateValue {
    item.cloned().unwrap_or(TemplateValue::Nil)
}

fn contains(
    items: &[TemplateValue],
    wanted: &TemplateValue,
    budget: &StepBudget,
) -> Result<bool, Halt> {
    for item in items {
        if !budget.spend_on_value(item) || !budget.spend_on_value(wanted) {
            return Err(Halt::UnknownOutput);
        }
        if item.known()? == wanted.known()? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn slice(arguments: &[TemplateValue]) -> Evaluated {
    let (TemplateValue::List(items), bounds) = at_least_one(arguments)? else {
        return Err(Halt::UnknownValue);
    };
    let mut range = [0, items.len()];
    for (bound, given) in range.iter_mut().zip(bounds) {
        let number = super::numbers::to_int(given)?;
        *bound = usize::try_from(number).map_err(|_| Halt::UnknownValue)?;
    }
    // Go lets a slice reach past its length, up to a capacity that is not known here.
    let part = items.get(range[0]..range[1]).ok_or(Halt::UnknownValue)?;
    Ok(part.iter().cloned().collect())
}
