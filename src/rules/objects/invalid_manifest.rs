//! `invalid-manifest`: an object has no name. The rule's other cases are found as a file is read,
//! in `kube::manifest`, and as an applier loads it.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::order::links::Model;
use crate::order::plan::MemberId;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    (0..model.plan.members.len())
        .filter_map(|member| nameless(model, member))
        .collect()
}

pub fn nameless(model: &Model, member: MemberId) -> Option<Diagnostic> {
    let object = model.object(member);
    let behaviour = &model.plan.behaviour;
    // A name of the wrong type is for the schema to report.
    if !object.name.is_empty()
        || object
            .metadata()
            .get("name")
            .is_some_and(|name| name.as_str().is_none())
    {
        return None;
    }
    // `oc process` reads it from the file, and needs no name.
    if object.is(kind::TEMPLATE) {
        return None;
    }
    if object.is_tool_config() {
        let message = format!(
            "this {object} is a program's settings, which {} cannot apply",
            behaviour.actor
        );
        let diagnostic = object.error(Rule::InvalidManifest, object.kind_span(), message);
        return Some(diagnostic.help(
            "check its folder by itself, or run kubeorder with no PATH to have the sets found",
        ));
    }
    Some(
        match object
            .metadata()
            .entry("generateName")
            .filter(|entry| !entry.value.text().is_empty())
        {
            Some(_) if behaviour.accepts_generate_name => return None,
            Some(entry) => {
                let message = format!(
                    "this {object} has no name, and {} cannot apply by generateName",
                    behaviour.actor
                );
                let (severity, help) = if model.set.may_be_scripted() {
                    (
                        Severity::Note,
                        "set `metadata.name`, unless this file is sent with `kubectl create`",
                    )
                } else {
                    (Severity::Error, "set `metadata.name`")
                };
                object
                    .diagnostic(Rule::InvalidManifest, severity, entry.key_span, message)
                    .help(help)
            }
            None => {
                let span = object
                    .root
                    .entry("metadata")
                    .map_or(object.kind_span(), |entry| entry.key_span);
                object
                    .error(
                        Rule::InvalidManifest,
                        span,
                        format!("this {object} has no name"),
                    )
                    .help("set `metadata.name`")
            }
        },
    )
}
