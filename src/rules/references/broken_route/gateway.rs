//! A Gateway API route that no listener admits.
//!
//! Follows the documentation of `Listener` and `AllowedRoutes` in kubernetes-sigs/gateway-api's
//! `apis`.

use super::GATEWAY_API;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::keys::NAME_LABEL;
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
    let parents = route.object.spec()["parentRefs"].items().iter();
    parents
        .filter(|parent| is_gateway(parent) && !model.is_unknown(route.object, parent.span))
        .filter_map(|parent| refusal(model, route, parent))
        .collect()
}

fn is_gateway(parent: &Node) -> bool {
    parent["kind"]
        .as_str()
        .is_none_or(|kind| kind == GATEWAY.kind)
        && parent["group"]
            .as_str()
            .is_none_or(|group| group == GATEWAY_API)
}

fn refusal<'a>(
    model: &Model<'a>,
    route: AppliedObject<'a>,
    parent: &'a Node,
) -> Option<Diagnostic> {
    let key = Key::new(
        GATEWAY,
        parent["namespace"].as_str().unwrap_or(route.namespace),
        parent["name"].text(),
    );
    let mut misses = Vec::new();
    for gateway in model.manifests(key) {
        for listener in gateway.object.spec()["listeners"].items() {
            misses.push((
                miss(model, route, parent, gateway, listener)?,
                gateway.object,
                listener,
            ));
        }
    }
    let (miss, gateway, listener) = misses.into_iter().max_by_key(|(miss, ..)| *miss)?;
    let hostnames = &route.object.spec()["hostnames"];
    let (at, problem, help) = match miss {
        Miss::Section => {
            let names = gateway.spec()["listeners"]
                .items()
                .iter()
                .map(|listener| listener["name"].text());
            let help = match wording::nearest(parent["sectionName"].text(), names.clone()) {
                Some(meant) => wording::did_you_mean(meant),
                None => format!("its listeners are {}", wording::list(names, "and")),
            };
            (
                parent.get("sectionName").or(parent.get("port")),
                "has no such listener".to_owned(),
                help,
            )
        }
        Miss::Kind => {
            let help = "attach it to a listener with the right protocol, or add the kind to `allowedRoutes.kinds`";
            (
                None,
                format!("has no listener for a {}", route.object.kind),
                help.to_owned(),
            )
        }
        Miss::Hostname => {
            let help = format!(
                "use a hostname that `{}` covers, or attach it to another listener",
                listener["hostname"].text()
            );
            (
                hostnames.items().first(),
                "has no listener for its hostnames".to_owned(),
                help,
            )
        }
        Miss::Namespace => {
            let help = "set the listener's `allowedRoutes.namespaces.from` to `All`, or to a `Selector` that matches";
            (
                None,
                format!("admits no route from namespace {}", route.namespace),
                help.to_owned(),
            )
        }
    };
    let message = format!("{} is never accepted: {key} {problem}", route.object);
    let diagnostic = route
        .object
        .warning(
            Rule::BrokenRoute,
            at.unwrap_or(&parent["name"]).span,
            message,
        )
        .help(help);
    Some(
        diagnostic.related(
            model
                .set
                .position
                .written_place(gateway, listener["name"].span),
            "the nearest listener",
        ),
    )
}

/// None if the listener may take the route.
fn miss<'a>(
    model: &Model<'a>,
    route: AppliedObject<'a>,
    parent: &Node,
    gateway: AppliedObject,
    listener: &Node,
) -> Option<Miss> {
    let is_other_section =
        [("sectionName", "name"), ("port", "port")]
            .into_iter()
            .any(|(in_parent, in_listener)| {
                let actual = &listener[in_listener];
                parent.get(in_parent).is_some_and(|wanted| {
                    wanted != actual && !is_unknown(model, gateway.object, actual)
                })
            });
    if is_other_section {
        Some(Miss::Section)
    } else if !takes_kind(listener, &route.object.kind) {
        Some(Miss::Kind)
    } else if !takes_hostname(model, gateway.object, listener, route.object) {
        Some(Miss::Hostname)
    } else if !takes_namespace(
        model,
        &listener["allowedRoutes"]["namespaces"],
        gateway.namespace,
        route.namespace,
    ) {
        Some(Miss::Namespace)
    } else {
        None
    }
}

fn is_unknown(model: &Model, object: &Object, value: &Node) -> bool {
    value.text().contains('$') || model.is_unknown(object, value.span)
}

fn takes_hostname(model: &Model, gateway: &Object, listener: &Node, route: &Object) -> bool {
    let hostname = &listener["hostname"];
    let wanted = route.spec()["hostnames"].items();
    if hostname.is_null() || wanted.is_empty() || is_unknown(model, gateway, hostname) {
        return true;
    }
    wanted.iter().any(|own| {
        is_unknown(model, route, own)
            || covers(hostname.text(), own.text())
            || covers(own.text(), hostname.text())
    })
}

/// Whether a hostname, or a wildcard such as `*.example.com`, covers the name.
fn covers(pattern: &str, name: &str) -> bool {
    pattern == name
        || pattern
            .strip_prefix('*')
            .is_some_and(|end| name.ends_with(end))
}

fn takes_kind(listener: &Node, kind: &str) -> bool {
    match (
        listener["allowedRoutes"]["kinds"].items(),
        listener["protocol"].text(),
    ) {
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
            copies.is_empty()
                || copies
                    .iter()
                    .any(|copy| selects_namespace(&allowed["selector"], namespace, copy.object))
        }
        _ => true,
    }
}

fn selects_namespace(selector: &Node, name: &str, manifest: &Object) -> bool {
    selects(selector, |key| {
        if key == NAME_LABEL {
            Some(name)
        } else {
            manifest.labels()[key].as_str()
        }
    })
}
