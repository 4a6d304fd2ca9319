//! `broken-route`: every object on the way is there and is accepted, and traffic still goes nowhere. An object that is
//! not there is a `missing-reference`.

mod gateway;
mod port;
mod reference_grant;
mod selector;

pub use reference_grant::grants;

use crate::diagnostic::Diagnostic;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::order::links::Model;

const GATEWAY_API: &str = "gateway.networking.k8s.io";

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let (mut diagnostics, mut services) = (Vec::new(), Vec::new());
    for (member, object) in model.plan.created() {
        match object.group_kind() {
            kind::SERVICE => services.push(member),
            kind::INGRESS => diagnostics.extend(port::of_ingress(model, model.applied(member))),
            kind::ROUTE => diagnostics.extend(port::of_openshift_route(model, model.applied(member))),
            _ if is_gateway_route(object) => {
                diagnostics.extend(port::of_gateway_route(model, model.applied(member)));
                diagnostics.extend(gateway::unattached(model, model.applied(member)));
            }
            _ => {}
        }
    }
    diagnostics.extend(reference_grant::ungranted(model));
    diagnostics.extend(selector::check(model, &services));
    diagnostics
}

fn is_gateway_route(object: &Object) -> bool {
    object.group == GATEWAY_API && object.kind.ends_with("Route")
}
