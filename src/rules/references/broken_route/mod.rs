//! `broken-route`: every object on the way is there and is accepted, and traffic still goes
//! nowhere. An object that is not there is a `missing-reference`.

mod gateway;
mod port;
mod reference_grant;
mod selector;

use crate::diagnostic::Diagnostic;
use crate::kube::kind::{self, GroupKind};
use crate::order::links::Model;

const GATEWAY_API: &str = "gateway.networking.k8s.io";

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (member, object) in model.of_kinds(is_route) {
        let route = model.applied(member);
        match object.group_kind() {
            kind::INGRESS => diagnostics.extend(port::of_ingress(model, route)),
            kind::ROUTE => diagnostics.extend(port::of_openshift_route(model, route)),
            _ => {
                diagnostics.extend(port::of_gateway_route(model, route));
                diagnostics.extend(gateway::unattached(model, route));
            }
        }
    }
    diagnostics.extend(reference_grant::ungranted(model));
    diagnostics.extend(selector::check(model));
    diagnostics
}

fn is_route(kind: GroupKind) -> bool {
    matches!(kind, kind::INGRESS | kind::ROUTE) || is_gateway_route(kind)
}

fn is_gateway_route(GroupKind { group, kind }: GroupKind) -> bool {
    group == GATEWAY_API && kind.ends_with("Route")
}
