//! How a pod resolves names.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use crate::kube::formats::address::IP;
use crate::kube::formats::{DNS_SUBDOMAIN, DNS_SUBDOMAIN_WITH_DOT, StringFormat, is_label};
use crate::validate::kinds::field::FieldCursor;

const SEARCH_DOMAIN: StringFormat = StringFormat::new(
    "a valid search domain",
    |text| {
        text == "."
            || text
                .strip_suffix('.')
                .unwrap_or(text)
                .split('.')
                .all(is_search_label)
    },
    "use lower-case letters, digits, `-`, `_` and `.`",
)
.up_to(254);

/// A label of a search domain may hold `_`, and may start with one.
fn is_search_label(label: &str) -> bool {
    is_label(&label.strip_prefix('_').unwrap_or(label).replace('_', "-"))
}

pub fn pod(spec: FieldCursor) {
    if spec
        .at("dnsPolicy")
        .one_of(&["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"])
        .is("None")
    {
        let servers = spec.at("dnsConfig").at("nameservers");
        servers.fail_if(servers.is_empty(), "is required when dnsPolicy is None");
    }
    spec.with("dnsConfig", config);
    for alias in spec.list("hostAliases") {
        alias.at("ip").required().matches(&IP);
        alias.at("hostnames").all_match(&DNS_SUBDOMAIN);
    }
}

/// Follows `validatePodDNSConfig`.
fn config(config: FieldCursor) {
    config.at("nameservers").max_items(3).all_match(&IP);
    let searches = config.at("searches").max_items(32);
    searches.all_match(if config.since(33) {
        &SEARCH_DOMAIN
    } else {
        &DNS_SUBDOMAIN_WITH_DOT
    });
    let length: usize = searches
        .items()
        .filter_map(FieldCursor::text)
        .map(|domain| domain.len() + 1)
        .sum();
    searches.fail_if(
        length > 2049,
        "must fit in 2048 characters, with a space between domains",
    );
    for option in config.list("options") {
        option.at("name").required();
    }
}
