//! `missing-reference`, for a probe that names a port which its container does not declare.
//!
//! Follows `ResolveContainerPort` in Kubernetes' `pkg/probe/util.go`.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Related, Rule};
use crate::kube::manifest::Object;
use crate::kube::needs;
use crate::order::links::Model;
use crate::yaml::Node;

/// Each probe, and what comes of one that cannot run.
const PROBES: [(&str, &str); 3] = [
    ("startupProbe", "its Pods never get ready"),
    ("readinessProbe", "its Pods never get ready"),
    ("livenessProbe", "the probe never runs"),
];

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (_, object) in model.workloads() {
        let templates = needs::pod_template(object).into_iter();
        for container in templates.flat_map(|it| needs::containers(&it["spec"])) {
            findings.extend(of_container(model, object, container));
        }
    }
    findings
}

/// One finding for each name, however many of the probes have it.
fn of_container(model: &Model, object: &Object, container: &Node) -> Vec<Diagnostic> {
    let ports = container["ports"].items().iter();
    let names = ports.filter_map(|port| port["name"].as_str());
    let mut findings = Vec::<(&str, Diagnostic)>::new();
    for (key, outcome) in PROBES {
        let probe = &container[key];
        let port = &probe.get("httpGet").unwrap_or(&probe["tcpSocket"])["port"];
        let name = port.text();
        // The server refuses a name with no letter.
        if !name.contains(char::is_alphabetic)
            || names.clone().any(|it| it == name)
            || model.is_unknown(object, port.span)
            || model.is_unknown(object, container["ports"].span)
        {
            continue;
        }
        if let Some((_, first)) = findings.iter_mut().find(|(known, _)| *known == name) {
            let note = format!("the same for `{key}`");
            first.related.push(Related::new(object.at(port.span), note));
            continue;
        }
        let message = format!(
            "{object} probes the port `{name}`, which the container {} does not have: {outcome}",
            container["name"].text()
        );
        let declared: Vec<String> = names.clone().map(|it| format!("`{it}`")).collect();
        let help = match wording::nearest(name, names.clone()) {
            Some(meant) => wording::did_you_mean(meant),
            None if declared.is_empty() => {
                "name the port in `ports`, or give its number".to_owned()
            }
            None => format!("use {}, or a number", wording::list(declared, "or")),
        };
        let found = object.warning(Rule::MissingReference, port.span, message);
        findings.push((name, found.help(help)));
    }
    findings.into_iter().map(|(_, found)| found).collect()
}
