//! A Gateway API route that no listener admits.
//!
//! Follows the documentation of `Listener` and `AllowedRoutes` in kubernetes-sigs/gateway-api's `apis`.

use super::GATEWAY_API;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::kube::needs::{AppliedObject, Key, selects};
use crate::order::links::Model;
use crate::yaml::Node;

const GATEWAY: GroupKind = GroupKind::new(GATEWAY_API, "Gateway");

/// Why a listener does not take a route, from the farthest miss to the nearest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Miss {
    Section,
    Kind,
    Hostname,
    Namespace,
}

pub fn unattached<'a>(model: &Model<'a>, route: AppliedObject<'a>) -> Vec<Diagnostic> {
    let is_gateway = |parent: &&Node| {
        parent["kind"].as_str().is_none_or(|kind| kind == GATEWAY.kind)
            && parent["group"].as_str().is_none_or(|it| it == GATEWAY_API)
    };
    let parents = route.object.spec()["parentRefs"].items().iter().filter(is_gateway);
    parents
        .filter(|parent| !model.is_unknown(route.object, parent.span))
        .filter_map(|it| refusal(model, route, it))
        .collect()
}

fn refusal<'a>(model: &Model<'a>, route: AppliedObject<'a>, parent: &'a Node) -> Option<Diagnostic> {
    let key = Key::new(GATEWAY, parent["namespace"].as_str().unwrap_or(route.namespace), parent["name"].text());
    let mut misses = Vec::new();
    for gateway in model.manifests(key) {
        for listener in gateway.object.spec()["listeners"].items() {
            misses.push((miss(model, route, parent, gateway, listener)?, gateway.object, listener));
        }
    }
    let (miss, gateway, listener) = misses.into_iter().max_by_key(|(miss, ..)| *miss)?;
    let names = || gateway.spec()["listeners"].items().iter().map(|listener| listener["name"].text());
    let hostnames = &route.object.spec()["hostnames"];
    let (at, problem, help) = match miss {
        Miss::Section => {
            let help = wording::nearest(parent["sectionName"].text(), names())
                .map_or_else(|| format!("its listeners are {}", wording::list(names(), "and")), wording::did_you_mean);
            (parent.get("sectionName").or(parent.get("port")), "has no such listener".to_owned(), help)
        }
        Miss::Kind => {
            let help = "attach it to a listener with the right protocol, or add the kind to `allowedRoutes.kinds`";
            (None, format!("has no listener for a {}", route.object.kind), help.to_owned())
        }
        Miss::Hostname => {
            let help = format!(
                "use a hostname that `{}` covers, or attach it to another listener",
                listener["hostname"].text()
            );
            (hostnames.items().first(), "has no listener for its hostnames".to_owned(), help)
        }
        Miss::Namespace => {
            let help = "set the listener's `allowedRoutes.namespaces.from` to `All`, or to a `Selector` that matches";
            (None, format!("admits no route from namespace {}", route.namespace), help.to_owned())
        }
    };
    let message = format!("{} is never accepted: {key} {problem}", route.object);
    let diagnostic = route.object.warning(Rule::BrokenRoute, at.unwrap_or(&parent["name"]).span, message).help(help);
    Some(diagnostic.related(model.set.position.written_place(gateway, listener["name"].span), "the nearest listener"))
}

/// None if the listener may take the route.
fn miss<'a>(
    model: &Model<'a>,
    route: AppliedObject<'a>,
    parent: &Node,
    gateway: AppliedObject,
    listener: &Node,
) -> Option<Miss> {
    let is_unknown = |object: &Object, value: &Node| value.text().contains('$') || model.is_unknown(object, value.span);
    let differs = |own: &str, other: &str| {
        parent
            .get(own)
            .is_some_and(|wanted| *wanted != listener[other] && !is_unknown(gateway.object, &listener[other]))
    };
    let (hostname, hostnames) = (&listener["hostname"], route.object.spec()["hostnames"].items());
    let covers =
        |pattern: &str, name: &str| pattern == name || pattern.strip_prefix('*').is_some_and(|end| name.ends_with(end));
    let meets = |own: &Node| {
        is_unknown(route.object, own) || covers(hostname.text(), own.text()) || covers(own.text(), hostname.text())
    };
    if differs("sectionName", "name") || differs("port", "port") {
        Some(Miss::Section)
    } else if !takes_kind(listener, &route.object.kind) {
        Some(Miss::Kind)
    } else if !(hostname.is_null()
        || hostnames.is_empty()
        || is_unknown(gateway.object, hostname)
        || hostnames.iter().any(meets))
    {
        Some(Miss::Hostname)
    } else {
        (!takes_namespace(model, &listener["allowedRoutes"]["namespaces"], gateway.namespace, route.namespace))
            .then_some(Miss::Namespace)
    }
}

fn takes_kind(listener: &Node, kind: &str) -> bool {
    match (listener["allowedRoutes"]["kinds"].items(), listener["protocol"].text()) {
        (listed @ [_, ..], _) => listed.iter().any(|allowed| allowed["kind"].text() == kind),
        (_, "HTTP" | "HTTPS") => matches!(kind, "HTTPRoute" | "GRPCRoute"),
        (_, "TLS" | "TCP") => matches!(kind, "TLSRoute" | "TCPRoute"),
        (_, "UDP") => kind == "UDPRoute",
        _ => true,
    }
}

fn takes_namespace<'a>(model: &Model<'a>, allowed: &Node, own: &str, namespace: &'a str) -> bool {
    match allowed["from"].text() {
        _ if own.is_empty() || namespace.is_empty() => true,
        "" | "Same" => own == namespace,
        "Selector" => {
            let copies = model.manifests(Key::of_namespace(namespace));
            let is_selected = |copy: &AppliedObject| {
                let label = |key: &str| {
                    if key == "kubernetes.io/metadata.name" {
                        Some(namespace)
                    } else {
                        copy.object.labels()[key].as_str()
                    }
                };
                selects(&allowed["selector"], label)
            };
            copies.is_empty() || copies.iter().any(is_selected)
        }
        _ => true,
    }
}
