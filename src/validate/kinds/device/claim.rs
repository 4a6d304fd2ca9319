//! ResourceClaims and their templates.
//!
//! Follows Kubernetes' `pkg/apis/resource/validation/validation.go`.

use super::{MAX_ITEMS, configuration, is_attribute, is_v1beta1, selectors, taint};
use crate::base::wording;
use crate::kube::formats::{DNS_LABEL, DNS_SUBDOMAIN, StringFormat};
use crate::validate::kinds::field::FieldCursor;
use crate::validate::kinds::metadata;
use crate::validate::kinds::report::Quoted;

const MAX_ALTERNATIVES: usize = 8;

const FULL_ATTRIBUTE: StringFormat = StringFormat::new(
    "the full name of an attribute",
    |text| text.contains('/') && is_attribute(text),
    "write it like example.com/numaNode: a domain and `/`, then up to 32 letters, digits and `_`",
);

/// Follows `ValidateResourceClaim`.
pub fn claim(root: FieldCursor) {
    devices(root.at("spec").at("devices"), is_v1beta1(root));
}

/// Follows `ValidateResourceClaimTemplate`.
pub fn template(root: FieldCursor) {
    let template = root.at("spec");
    metadata::of_claim_template(template.at("metadata"));
    devices(template.at("spec").at("devices"), is_v1beta1(root));
}

/// Follows `validateDeviceClaim`.
fn devices(devices: FieldCursor, is_flat: bool) {
    let requests = devices
        .at("requests")
        .max_items(MAX_ITEMS)
        .distinct_by("name");
    for request in requests.items() {
        request.at("name").required().matches(&DNS_LABEL);
        let list = request.at("firstAvailable");
        // Before 1.34, `firstAvailable` depends on a feature gate, so it may or may not count.
        let list = list.only_if(list.since(34) || list.is_empty());
        if is_flat {
            flat_request(request, list);
        } else {
            nested_request(request, list);
        }
        alternatives(list);
    }
    let names = request_names(requests);
    for constraint in devices.at("constraints").max_items(MAX_ITEMS).items() {
        references(constraint.at("requests"), names.as_deref());
        let attribute = constraint
            .get("matchAttribute")
            .or_else(|| constraint.get("distinctAttribute"));
        attribute
            .unwrap_or_else(|| constraint.at("matchAttribute"))
            .required()
            .matches(&FULL_ATTRIBUTE);
    }
    for config in devices.at("config").max_items(MAX_ITEMS).items() {
        references(config.at("requests"), names.as_deref());
        configuration(config);
    }
}

fn nested_request(request: FieldCursor, alternatives: FieldCursor) {
    let exactly = request.at("exactly");
    request
        .fail_if(
            exactly.is_absent() && alternatives.is_empty(),
            "must set one of exactly or firstAvailable",
        )
        .help("to ask for one class of device, write `exactly: {deviceClassName: ...}`");
    exactly
        .only_if(alternatives.count() > 0)
        .forbidden("together with firstAvailable");
    request.with("exactly", wanted_devices);
}

fn flat_request(request: FieldCursor, alternatives: FieldCursor) {
    if alternatives.is_empty() {
        wanted_devices(request);
    } else if alternatives.is_list() {
        for (_, field) in
            request.among(&["deviceClassName", "selectors", "allocationMode", "count"])
        {
            field
                .unless_zero()
                .must_be_empty("together with firstAvailable");
        }
    }
}

fn alternatives(list: FieldCursor) {
    for alternative in list.max_items(MAX_ALTERNATIVES).distinct_by("name").items() {
        alternative.at("name").required().matches(&DNS_LABEL);
        wanted_devices(alternative);
    }
}

fn wanted_devices(request: FieldCursor) {
    request
        .at("deviceClassName")
        .required()
        .matches(&DNS_SUBDOMAIN);
    selectors(request);
    let mode = request.at("allocationMode").one_of(&["ExactCount", "All"]);
    let count = request.at("count").unless_zero();
    count
        .only_if(mode.is("All") && count.int().is_some())
        .forbidden("when allocationMode is All");
    count.at_least(1);
    for toleration in request.at("tolerations").gated(34).items() {
        taint::toleration(toleration);
    }
}

/// The names that can be referred to: each `request` and `request/alternative`. `None` if the
/// requests are themselves invalid, so that only that is reported. Follows `gatherRequestNames`.
fn request_names(requests: FieldCursor) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for (name, request) in named(requests, MAX_ITEMS)? {
        let alternatives = named(request.at("firstAvailable"), MAX_ALTERNATIVES)?;
        names.push(name.to_owned());
        names.extend(
            alternatives
                .iter()
                .map(|(alternative, _)| format!("{name}/{alternative}")),
        );
    }
    Some(names)
}

/// The items of a list, each with its name. `None` if the list is unknown or too long, or if a name
/// is not valid.
fn named(list: FieldCursor<'_>, limit: usize) -> Option<Vec<(&str, FieldCursor<'_>)>> {
    if !list.is_list() || list.count() > limit {
        return None;
    }
    let mut items = Vec::new();
    for item in list.items() {
        let name = item
            .at("name")
            .non_empty_text()
            .filter(|name| DNS_LABEL.accepts(name))?;
        items.push((name, item));
    }
    Some(items)
}

fn references(list: FieldCursor, names: Option<&[String]>) {
    for reference in list.max_items(MAX_ITEMS).distinct().items() {
        let Some((text, names)) = reference.required().non_empty_text().zip(names) else {
            continue;
        };
        if !names.iter().any(|name| name == text) {
            reference
                .fail(format_args!(
                    "{} is not the name of a request of the claim",
                    Quoted(text)
                ))
                .help("name a request, or an item of its firstAvailable as `request/item`")
                .did_you_mean(wording::nearest(text, names.iter().map(String::as_str)));
        }
    }
}
