//! Functions with regular expressions.
//!
//! Follows `regex.go` of Masterminds/sprig.

use regex::{NoExpand, Regex, RegexBuilder};

use super::{Answer, exactly, texts};
use crate::owners::template::budget::admit_text;
use crate::owners::template::{Halt, StepBudget, TemplateValue};

const MAX_COMPILED_BYTES: usize = 256 << 10;
/// What compiling a pattern costs.
const STEPS_TO_COMPILE: usize = 500;

pub fn call(name: &str, arguments: &[TemplateValue], budget: &StepBudget) -> Answer {
    Ok(Some(match name {
        "regexMatch" => {
            let [pattern, text] = texts(arguments)?;
            compile(pattern, text, budget)?.is_match(text).into()
        }
        "regexFind" => {
            let [pattern, text] = texts(arguments)?;
            let found = compile(pattern, text, budget)?.find(text);
            found.map_or("", |found| found.as_str()).into()
        }
        "regexReplaceAll" | "regexReplaceAllLiteral" => {
            let [pattern, text, new] = texts(arguments)?;
            let regex = compile(pattern, text, budget)?;
            admit_text((text.len() + 1).saturating_mul(new.len()))?;
            let replaced = if name == "regexReplaceAll" {
                regex.replace_all(text, new)
            } else {
                regex.replace_all(text, NoExpand(new))
            };
            replaced.into_owned().into()
        }
        "regexFindAll" | "regexSplit" => {
            let [pattern, text, limit] = exactly(arguments)?;
            let text = text.text()?;
            let regex = compile(pattern.text()?, text, budget)?;
            let limit = usize::try_from(limit.int()?).unwrap_or(usize::MAX);
            if name == "regexFindAll" {
                let found = regex.find_iter(text).take(limit);
                found.map(|found| found.as_str()).collect()
            } else if regex.find_iter(text).any(|found| found.is_empty()) {
                // Go leaves out some of the empty parts.
                return Err(Halt::UnknownValue);
            } else {
                regex.splitn(text, limit).collect()
            }
        }
        _ => return Ok(None),
    }))
}

/// Go's classes know only ASCII, and have no nesting or set operations. Where that could make a
/// difference, the value is unknown.
fn compile(pattern: &str, text: &str, budget: &StepBudget) -> Result<Regex, Halt> {
    // A search for all matches may start over at each byte.
    let searching = text.len().saturating_mul(text.len() + pattern.len()) / 64;
    if !budget.spend(STEPS_TO_COMPILE.saturating_add(searching)) {
        return Err(Halt::UnknownOutput);
    }
    let signs = ["&&", "--", "~~", "[[", "\\<", "\\>"];
    if !text.is_ascii() || signs.iter().any(|sign| pattern.contains(sign)) {
        return Err(Halt::UnknownValue);
    }
    let compiled = RegexBuilder::new(pattern)
        .size_limit(MAX_COMPILED_BYTES)
        .build();
    compiled.map_err(|_| Halt::UnknownValue)
}
