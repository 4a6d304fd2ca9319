//! A route names a port that its Service does not have.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{AppliedObject, Key};
use crate::order::links::Model;
use crate::yaml::Node;

/// Whether a Service's port is the one that a route means by a number or a name.
type Fits = fn(port: &Node, wanted: &Node) -> bool;

fn by_port(port: &Node, wanted: &Node) -> bool {
    port["port"] == *wanted || port["name"] == *wanted
}

/// OpenShift's router connects straight to the Pods, so a Route's number is compared with the
/// Service's `targetPort`. A named `targetPort` may stand for any number.
fn by_target(port: &Node, wanted: &Node) -> bool {
    match (wanted.as_int(), port.get("targetPort")) {
        (None, _) => port["name"] == *wanted,
        (Some(_), Some(target)) => target == wanted || target.as_str().is_some(),
        (Some(_), None) => port["port"] == *wanted,
    }
}

pub fn of_ingress<'a>(model: &Model<'a>, ingress: AppliedObject<'a>) -> Vec<Diagnostic> {
    let spec = ingress.object.spec();
    let paths = spec["rules"]
        .items()
        .iter()
        .flat_map(|rule| rule["http"]["paths"].items());
    let backends = paths
        .map(|path| &path["backend"])
        .chain([&spec["defaultBackend"]])
        .map(|backend| &backend["service"]);
    let mut diagnostics = Vec::new();
    for service in backends {
        let Some(wanted) = service["port"]
            .get("number")
            .or(service["port"].get("name"))
        else {
            continue;
        };
        // The AWS load balancer controller takes this name for an action.
        if wanted.text() == "use-annotation" {
            continue;
        }
        let key = Key::new(kind::SERVICE, ingress.namespace, service["name"].text());
        diagnostics.extend(missing(model, ingress, key, wanted, by_port));
    }
    diagnostics
}

pub fn of_gateway_route<'a>(model: &Model<'a>, route: AppliedObject<'a>) -> Vec<Diagnostic> {
    let backends = route.object.spec()["rules"]
        .items()
        .iter()
        .flat_map(|rule| rule["backendRefs"].items());
    let services = backends
        .filter(|it| it["group"].text().is_empty() && ["", "Service"].contains(&it["kind"].text()));
    let mut diagnostics = Vec::new();
    for backend in services {
        let Some(wanted) = backend.get("port") else {
            continue;
        };
        let namespace = backend["namespace"].as_str().unwrap_or(route.namespace);
        let key = Key::new(kind::SERVICE, namespace, backend["name"].text());
        diagnostics.extend(missing(model, route, key, wanted, by_port));
    }
    diagnostics
}

pub fn of_openshift_route<'a>(model: &Model<'a>, route: AppliedObject<'a>) -> Option<Diagnostic> {
    let spec = route.object.spec();
    let key = Key::new(kind::SERVICE, route.namespace, spec["to"]["name"].text());
    missing(
        model,
        route,
        key,
        spec["port"].get("targetPort")?,
        by_target,
    )
}

fn missing<'a>(
    model: &Model<'a>,
    route: AppliedObject,
    key: Key<'a>,
    wanted: &Node,
    fits: Fits,
) -> Option<Diagnostic> {
    let copies = model.manifests(key);
    let service = copies.first()?.object;
    if copies
        .iter()
        .any(|copy| may_have_port(model, copy.object, wanted, fits))
        || model.is_unknown(route.object, wanted.span)
    {
        return None;
    }
    let ports = service.spec()["ports"].items();
    let choices = ports
        .iter()
        .flat_map(|port| ["name", "port", "targetPort"].map(|key| (port, &port[key])));
    let mut choices: Vec<String> = choices
        .filter(|(port, value)| {
            !value.is_null()
                && fits(port, value)
                && value.as_int().is_some() == wanted.as_int().is_some()
        })
        .map(|(_, value)| show(value))
        .collect();
    choices.dedup();
    let help = match choices.as_slice() {
        [] => "give a port of the Service that name, or use a number".to_owned(),
        _ => format!("use {}", wording::list(choices, "or")),
    };
    let message = format!(
        "{} sends traffic to port {} of {key}, which has no such port",
        route.object,
        show(wanted)
    );
    let diagnostic = route
        .object
        .warning(Rule::BrokenRoute, wanted.span, message)
        .help(help);
    Some(
        diagnostic.related(
            model
                .set
                .position
                .written_place(service, ports[0]["port"].span),
            "the Service's ports",
        ),
    )
}

fn may_have_port(model: &Model, service: &Object, wanted: &Node, fits: Fits) -> bool {
    let spec = service.spec();
    let ports = &spec["ports"];
    spec["type"].text() == "ExternalName"
        || ports.items().is_empty()
        || ports
            .items()
            .iter()
            .any(|port| port["port"].as_int().is_none() || fits(port, wanted))
        || model.is_unknown(service, ports.span)
}

/// A port's number or name, as text.
fn show(port: &Node) -> String {
    match port.as_int() {
        Some(number) => number.to_string(),
        None => port.text().to_owned(),
    }
}
