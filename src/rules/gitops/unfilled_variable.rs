//! `unset-variable`, for a `${variable}` under a Flux Kustomization that has no `postBuild`.
//!
//! Scripts and the settings of programs have such text for themselves. So only the fields count that
//! no program gets to fill in.

use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::{CONFIG_MAP, CRD};
use crate::kube::manifest::is_secret_kind;
use crate::order::links::Model;
use crate::rules::group_by;
use crate::yaml::Node;

/// The keys whose values Kubernetes or a controller reads, at any depth.
const FIELDS: [&str; 8] = [
    "claimName",
    "dnsNames",
    "existingClaim",
    "hostnames",
    "image",
    "loadBalancerIP",
    "secretName",
    "tag",
];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let Some(owner) = model
        .set
        .owner
        .as_deref()
        .filter(|it| it.leaves_variables())
    else {
        return Vec::new();
    };
    let mut uses = Vec::new();
    for (_, object) in model.plan.created() {
        let may_hold_any_text = matches!(object.group_kind(), CONFIG_MAP | CRD)
            || is_secret_kind(&object.kind)
            || object.kind.ends_with("Template");
        if may_hold_any_text || !object.source.slice(object.document).contains("${") {
            continue;
        }
        let mut values = Vec::new();
        add_fields(object.spec(), false, &mut values);
        for value in values
            .into_iter()
            .filter(|it| !model.set.placeholders.is_match(it.text()))
        {
            uses.extend(variable_in(value.text()).map(|name| (name, object, value.span)));
        }
    }
    let mut findings = Vec::new();
    for group in group_by(uses, |(name, ..)| *name) {
        let each = group.into_iter().map(|(name, object, span)| {
            let message = format!("the variable `{name}` in {object} is never filled in");
            let found = object
                .warning(Rule::UnsetVariable, span, message)
                .related(owner.object.at_name(), "this has no `postBuild`")
                .help("set the variable under `postBuild.substitute` of the Kustomization")
                .shared_cause(format!("unfilled {name}"));
            (found, format!("the same for {object}"))
        });
        findings.extend(Diagnostic::merge(each));
    }
    findings
}

/// A program's settings have a `host` too, so only that of an Ingress counts.
fn add_fields<'a>(node: &'a Node, is_in_ingress: bool, values: &mut Vec<&'a Node>) {
    for item in node.items() {
        add_fields(item, is_in_ingress, values);
    }
    for entry in node.entries() {
        let key = entry.key.as_str();
        if FIELDS.contains(&key) || is_in_ingress && matches!(key, "host" | "hosts") {
            values.extend(entry.value.items().iter().chain([&entry.value]));
        }
        add_fields(&entry.value, is_in_ingress || key == "ingress", values);
    }
}

/// Other templates, such as kro's and Backstage's, have a dot or lower case in their expressions.
fn variable_in(text: &str) -> Option<&str> {
    let (before, rest) = text.split_once("${")?;
    let name = rest.split(['}', ':']).next()?;
    let is_name = name.starts_with(|first: char| first.is_ascii_uppercase())
        && name
            .chars()
            .all(|it| matches!(it, 'A'..='Z' | '0'..='9' | '_'));
    if is_name && !before.ends_with('$') {
        Some(name)
    } else {
        None
    }
}
