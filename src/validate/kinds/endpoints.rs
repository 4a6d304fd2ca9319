//! Endpoints and EndpointSlices.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`, and Kubernetes'
//! `pkg/apis/discovery/validation/validation.go`.

use std::net::IpAddr;

use super::checks::{PROTOCOLS, unique_by};
use super::field::FieldCursor;
use super::service;
use crate::kube::formats::address::{self, IP};
use crate::kube::formats::{
    DNS_LABEL, DNS_SUBDOMAIN, DNS_SUBDOMAIN_WITH_DOT, LABEL_VALUE, QUALIFIED_NAME, StringFormat,
};

const DOMAIN: StringFormat = StringFormat::new(
    "a fully qualified domain name",
    |text| {
        DNS_SUBDOMAIN_WITH_DOT.accepts(text)
            && text.trim_end_matches('.').contains('.')
            && text.split('.').all(|part| part.len() <= 63)
    },
    "use a lower-case DNS name of two parts or more",
);

/// Follows `ValidateEndpoints`.
pub fn endpoints(root: FieldCursor) {
    for subset in root.list("subsets") {
        let ready = subset.at("addresses");
        let waiting = subset.at("notReadyAddresses");
        subset.fail_if(
            ready.is_empty() && waiting.is_empty(),
            "must have addresses or notReadyAddresses",
        );
        for endpoint in ready.items().chain(waiting.items()) {
            routable(endpoint.at("ip"));
            endpoint.at("hostname").matches(&DNS_LABEL);
            endpoint.at("nodeName").not_empty().matches(&DNS_SUBDOMAIN);
        }
        service::port_list(subset.at("ports"));
    }
}

/// Follows `ValidateEndpointSlice`.
pub fn endpoint_slice(root: FieldCursor) {
    let family = root
        .at("addressType")
        .required_one_of(&["IPv4", "IPv6", "FQDN"]);
    for endpoint in root.at("endpoints").max_items(1000).items() {
        for item in endpoint.at("addresses").required().max_items(100).items() {
            slice_address(item, family);
        }
        endpoint.at("hostname").not_empty().matches(&DNS_LABEL);
        endpoint.at("nodeName").not_empty().matches(&DNS_SUBDOMAIN);
        for zone in endpoint
            .at("hints")
            .at("forZones")
            .max_items(8)
            .distinct_by("name")
            .items()
        {
            zone.at("name").matches(&LABEL_VALUE);
        }
        for node in endpoint
            .at("hints")
            .at("forNodes")
            .gated(34)
            .max_items(8)
            .distinct_by("name")
            .items()
        {
            node.at("name").required().matches(&DNS_SUBDOMAIN);
        }
    }
    let ports = root.at("ports").max_items(20_000);
    unique_by(
        ports
            .items()
            .filter_map(|port| Some((port.at("name").text()?, port.at("name")))),
        "name",
    );
    for port in ports.items() {
        port.at("name").matches(&DNS_LABEL);
        port.at("protocol").not_empty().one_of(PROTOCOLS);
        port.at("appProtocol").not_empty().matches(&QUALIFIED_NAME);
    }
}

fn slice_address(item: FieldCursor, family: FieldCursor) {
    match family.non_empty_text() {
        Some("FQDN") => {
            item.required().matches(&DOMAIN);
        }
        Some(family @ ("IPv4" | "IPv6")) => {
            routable(item);
            let is_other = item
                .non_empty_text()
                .and_then(address::ip)
                .is_some_and(|ip| ip.is_ipv4() != (family == "IPv4"));
            item.fail_if(
                is_other,
                format_args!("is not an {family} address, as addressType says"),
            );
        }
        _ => {}
    }
}

/// An address that other hosts can send traffic to.
/// Follows `ValidateEndpointIP`.
pub fn routable(field: FieldCursor) {
    let Some(address) = field
        .required()
        .matches(&IP)
        .non_empty_text()
        .and_then(address::ip)
    else {
        return;
    };
    let is_link_local = match address {
        IpAddr::V4(v4) => v4.is_link_local() || v4.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.segments()[0] & 0xff0f == 0xff02,
    };
    let is_special = is_link_local || address.is_unspecified() || address.is_loopback();
    field.fail_if(
        is_special,
        "cannot be an unspecified, loopback or link-local address",
    );
}
