//! NetworkPolicies.
//!
//! Follows Kubernetes' `pkg/apis/networking/validation/validation.go`.

use super::checks::PROTOCOLS;
use super::field::FieldCursor;
use super::selector::label_selector;
use crate::kube::formats::address::{CIDR, Cidr};

/// Follows `ValidateNetworkPolicySpec`.
pub fn network_policy(root: FieldCursor) {
    let spec = root.at("spec");
    spec.with("podSelector", label_selector);
    spec.at("policyTypes")
        .max_items(2)
        .all_one_of(&["Ingress", "Egress"]);
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.list(direction) {
            for item in rule.list("ports") {
                port(item);
            }
            for item in rule.list(peers) {
                peer(item);
            }
        }
    }
}

/// Follows `ValidateNetworkPolicyPort`.
fn port(entry: FieldCursor) {
    entry.at("protocol").not_empty().one_of(PROTOCOLS);
    let first = entry.at("port").port_or_name();
    let last = entry.at("endPort").port();
    last.only_if(first.text().is_some())
        .forbidden("unless port is a number");
    last.fail_if(
        last.int().is_some() && last.int() < first.int(),
        "must not be below port",
    );
}

/// Follows `ValidateNetworkPolicyPeer`.
fn peer(peer: FieldCursor) {
    const SELECTORS: &[&str] = &["podSelector", "namespaceSelector"];
    for (_, selector) in peer.among(SELECTORS) {
        label_selector(selector);
    }
    let Some(block) = peer.get("ipBlock") else {
        peer.fail_if(
            peer.is_map() && peer.among(SELECTORS).next().is_none(),
            "must set podSelector, namespaceSelector or ipBlock",
        );
        return;
    };
    if let Some((name, _)) = peer.among(SELECTORS).next() {
        block
            .fail(format_args!("cannot be set together with {name}"))
            .help("make it a list item of its own");
    }
    let whole = block
        .at("cidr")
        .required()
        .matches(&CIDR)
        .non_empty_text()
        .and_then(Cidr::parse);
    for exception in block.at("except").all_match(&CIDR).items() {
        let ranges = whole.zip(exception.non_empty_text().and_then(Cidr::parse));
        exception.fail_if(
            ranges.is_some_and(|(whole, part)| !whole.strictly_contains(part)),
            "must be a smaller range inside cidr",
        );
    }
}
