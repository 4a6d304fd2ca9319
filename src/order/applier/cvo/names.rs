//! The name that a file gets in the payload, and names that the CVO does not read as their author
//! meant.
//!
//! Follows `pkg/cli/admin/release/new.go` in openshift/oc.

use std::collections::BTreeMap;

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::formats::is_number;
use crate::set::Input;
use crate::set::naming::PayloadName;

/// Stands for the image's tag, which the folder does not record.
pub const OWN_IMAGE: &str = "IMAGE";

/// `oc adm release new` puts a file with no `0000_` prefix at run level 50, under the image's tag.
pub fn in_payload(input: &Input) -> String {
    name_in_payload(input.name(), input)
}

/// The name that the file would get in the payload if it were called `name`.
pub fn name_in_payload(name: &str, input: &Input) -> String {
    if name.starts_with("0000_") {
        return name.to_owned();
    }
    let image = if input.depth == 0 { 0 } else { input.argument };
    format!("0000_50_{OWN_IMAGE}{image}_{name}")
}

/// For each malformed name, the one that was meant, where that can be told.
pub fn better_payload_names(inputs: &[&Input]) -> Vec<Option<String>> {
    let usual = usual_component(inputs);
    inputs
        .iter()
        .map(|input| better_name(input.name(), usual))
        .collect()
}

/// The correction of a malformed name, if the CVO can parse that correction.
fn better_name(name: &str, usual: Option<&str>) -> Option<String> {
    let (_, better) = malformed(name, usual)?;
    if PayloadName::parse(&better).is_some() {
        Some(better)
    } else {
        None
    }
}

/// One finding for each way in which names are malformed.
pub fn check(inputs: &[&Input]) -> Vec<Diagnostic> {
    let usual = usual_component(inputs);
    let mut problems: BTreeMap<String, Vec<(&Input, String)>> = BTreeMap::new();
    for &input in inputs {
        if let Some((problem, better)) = malformed(input.name(), usual) {
            problems.entry(problem).or_default().push((input, better));
        }
    }
    let mut diagnostics = Vec::new();
    for (problem, files) in problems {
        let others = if files.len() > 1 {
            ", and the others likewise"
        } else {
            ""
        };
        let findings = files.iter().map(|(input, better)| {
            let message = format!("{} {problem}", input.name());
            let diagnostic = Diagnostic::new(
                Rule::IndexPrefix,
                Severity::Warning,
                input.file.source.whole(),
                message,
            )
            .help(format!(
                "the form is 0000_<level>_<component>_<name>: rename it to {better}{others}"
            ));
            (diagnostic, "the same fault".to_owned())
        });
        diagnostics.extend(Diagnostic::merge(findings));
    }
    diagnostics
}

fn usual_component<'a>(inputs: &[&'a Input]) -> Option<&'a str> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for name in inputs
        .iter()
        .filter_map(|input| PayloadName::parse(input.name()))
    {
        *counts.entry(name.component).or_default() += 1;
    }
    counts
        .into_iter()
        .max_by_key(|(_, count)| *count)
        .map(|(component, _)| component)
}

/// What is wrong with the name, worded to follow it, and a corrected name.
fn malformed(name: &str, usual: Option<&str>) -> Option<(String, String)> {
    let Some(parsed) = PayloadName::parse(name) else {
        return unparsed(name, usual);
    };
    let PayloadName {
        level,
        component,
        rest,
    } = parsed;
    if level.len() != 2 {
        let problem = format!(
            "has run level {level}, which is compared as text with the two-digit levels of the payload"
        );
        let number = level
            .parse::<u8>()
            .ok()
            .filter(|number| *number < 100)
            .unwrap_or(99);
        return Some((problem, format!("0000_{number:02}_{component}_{rest}")));
    }
    if let Some(usual) = usual
        && let Some(index) = component.strip_prefix(usual)
        && index
            .strip_prefix('-')
            .is_some_and(|index| index.starts_with(|c: char| c.is_ascii_digit()))
    {
        return Some((
            format!("is outside component {usual}: a dash joins its index to the name"),
            format!("0000_{level}_{usual}_{}_{rest}", &index[1..]),
        ));
    }
    // Words between the component and the index were meant as part of the component.
    let words: Vec<&str> = rest
        .split('_')
        .take_while(|word| !word.starts_with(|c: char| c.is_ascii_digit()))
        .collect();
    if words.is_empty() {
        return None;
    }
    let indexed = rest.get(words.iter().map(|word| word.len() + 1).sum::<usize>()..)?;
    let problem = format!(
        "is in a component called just `{component}`: a component ends at the first underscore"
    );
    Some((
        problem,
        format!("0000_{level}_{component}-{}_{indexed}", words.join("-")),
    ))
}

fn unparsed(name: &str, usual: Option<&str>) -> Option<(String, String)> {
    let (zeros, after) = name.split_once(['_', '-'])?;
    let (level, after) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
    let after = after.trim_start_matches(['_', '-']);
    let problem = if name.starts_with("0000_") {
        "has no run level and component that the CVO can read, so it is applied apart from its component"
    } else if is_number(zeros) && zeros.starts_with("000") && zeros != "000" && level.len() == 2 {
        "does not start with 0000_, so its run level is ignored"
    } else {
        return None;
    };
    let level = if level.is_empty() { "50" } else { level };
    let better = format!("0000_{level}_{after}");
    if PayloadName::parse(&better).is_some() {
        return Some((problem.to_owned(), better));
    }
    let component = usual.unwrap_or("<component>");
    let rest = after
        .strip_prefix(component)
        .unwrap_or(after)
        .trim_start_matches(['_', '-']);
    Some((
        problem.to_owned(),
        format!("0000_{level}_{component}_{rest}"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_names_get_a_better_one() {
        for (name, better) in [
            ("0000_50-shop_06_cm.yaml", "0000_50_shop_06_cm.yaml"),
            ("0000_50_shop-06-cm.yaml", "0000_50_shop_06-cm.yaml"),
            ("0000_50_shop-06_cm.yaml", "0000_50_shop_06_cm.yaml"),
            ("0000_50_01-cm.yaml", "0000_50_shop_01-cm.yaml"),
            ("0001_00_shop_01_cm.yaml", "0000_00_shop_01_cm.yaml"),
            ("0000_5_shop_01_cm.yaml", "0000_05_shop_01_cm.yaml"),
            (
                "0000_50_my_big_shop_01_cm.yaml",
                "0000_50_my-big-shop_01_cm.yaml",
            ),
        ] {
            assert_eq!(malformed(name, Some("shop")).unwrap().1, better);
        }
        for name in [
            "0000_50_shop_01_cm.yaml",
            "0000_50_shop_network_policy.yaml",
            "01_02_cm.yaml",
            "0010_10_cm.yaml",
        ] {
            assert_eq!(malformed(name, Some("shop")), None, "{name}");
        }
    }
}
