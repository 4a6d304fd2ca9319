//! A route names a port that its Service does not have.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::needs::{AppliedObject, Key};
use crate::order::links::Model;
use crate::yaml::Node;

/// Whether a Service's port is the one that a route means by a number or a name.
type Fits = fn(port: &Node, wanted: &Node) -> bool;

const BY_PORT: Fits = |port, wanted| port["port"] == *wanted || port["name"] == *wanted;

/// OpenShift's router connects straight to the Pods, so a Route's number is compared with the Service's `targetPort`. A
/// named `targetPort` may stand for any number.
const BY_TARGET: Fits = |port, wanted| match (wanted.as_int(), port.get("targetPort")) {
    (None, _) => port["name"] == *wanted,
    (Some(_), Some(target)) => target == wanted || target.as_str().is_some(),
    (Some(_), None) => port["port"] == *wanted,
};

pub fn of_ingress<'a>(model: &Model<'a>, ingress: AppliedObject<'a>) -> Vec<Diagnostic> {
    let spec = ingress.object.spec();
    let paths = spec["rules"].items().iter().flat_map(|rule| rule["http"]["paths"].items());
    let backends =
        paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]).map(|backend| &backend["service"]);
    let judge = |service: &'a Node| {
        let wanted = service["port"].get("number").or(service["port"].get("name"))?;
        let key = Key::new(kind::SERVICE, ingress.namespace, service["name"].text());
        // The AWS load balancer controller takes this name for an action.
        (wanted.text() != "use-annotation").then(|| missing(model, ingress, key, wanted, BY_PORT))?
    };
    backends.filter_map(judge).collect()
}

pub fn of_gateway_route<'a>(model: &Model<'a>, route: AppliedObject<'a>) -> Vec<Diagnostic> {
    let backends = route.object.spec()["rules"].items().iter().flat_map(|rule| rule["backendRefs"].items());
    let services = backends.filter(|it| it["group"].text().is_empty() && ["", "Service"].contains(&it["kind"].text()));
    let judge = |backend: &'a Node| {
        let key =
            Key::new(kind::SERVICE, backend["namespace"].as_str().unwrap_or(route.namespace), backend["name"].text());
        missing(model, route, key, backend.get("port")?, BY_PORT)
    };
    services.filter_map(judge).collect()
}

pub fn of_openshift_route<'a>(model: &Model<'a>, route: AppliedObject<'a>) -> Option<Diagnostic> {
    let spec = route.object.spec();
    let key = Key::new(kind::SERVICE, route.namespace, spec["to"]["name"].text());
    missing(model, route, key, spec["port"].get("targetPort")?, BY_TARGET)
}

fn missing<'a>(model: &Model<'a>, route: AppliedObject, key: Key<'a>, wanted: &Node, fits: Fits) -> Option<Diagnostic> {
    let copies = model.manifests(key);
    let may_have_it = |copy: &AppliedObject| {
        let (spec, ports) = (copy.object.spec(), &copy.object.spec()["ports"]);
        spec["type"].text() == "ExternalName"
            || ports.items().is_empty()
            || ports.items().iter().any(|port| port["port"].as_int().is_none() || fits(port, wanted))
            || model.is_unknown(copy.object, ports.span)
    };
    let service = copies
        .first()
        .filter(|_| !copies.iter().any(may_have_it) && !model.is_unknown(route.object, wanted.span))?
        .object;
    let ports = service.spec()["ports"].items();
    let show = |value: &Node| value.as_int().map_or_else(|| value.text().to_owned(), |number| number.to_string());
    let choices = ports.iter().flat_map(|port| ["name", "port", "targetPort"].map(|key| (port, &port[key])));
    let mut choices: Vec<String> = choices
        .filter(|(port, value)| {
            !value.is_null() && fits(port, value) && value.as_int().is_some() == wanted.as_int().is_some()
        })
        .map(|(_, value)| show(value))
        .collect();
    choices.dedup();
    let help = match choices.as_slice() {
        [] => "give a port of the Service that name, or use a number".to_owned(),
        _ => format!("use {}", wording::list(choices, "or")),
    };
    let message = format!("{} sends traffic to port {} of {key}, which has no such port", route.object, show(wanted));
    let diagnostic = route.object.warning(Rule::BrokenRoute, wanted.span, message).help(help);
    Some(diagnostic.related(model.set.position.written_place(service, ports[0]["port"].span), "the Service's ports"))
}
