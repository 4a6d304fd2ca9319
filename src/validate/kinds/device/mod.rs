//! The kinds of dynamic resource allocation, and the parts that they share.
//!
//! Follows Kubernetes' `pkg/apis/resource/validation/validation.go`.

pub mod claim;
pub mod slice;
pub mod taint;

use super::field::FieldCursor;
use super::resource::is_extended;
use crate::kube::formats::{CSI_DRIVER, QUALIFIED_NAME, StringFormat, is_identifier};

/// The limit of most lists in this group.
const MAX_ITEMS: usize = 32;
/// The limit of a selector's expression, and of a driver's parameters.
const MAX_BYTES: usize = 10 * 1024;

const ATTRIBUTE: StringFormat = StringFormat::new(
    "a valid name for an attribute or a capacity",
    is_attribute,
    "use an optional domain and `/`, then up to 32 letters, digits and `_`, with no digit first",
);

const EXTENDED_RESOURCE: StringFormat = StringFormat::new(
    "the name of an extended resource",
    |text| is_extended(text) && QUALIFIED_NAME.accepts(text),
    "write it like example.com/gpu, in a domain other than kubernetes.io",
);

/// Follows `ValidateDeviceClass`.
pub fn class(root: FieldCursor) {
    let spec = root.at("spec");
    selectors(spec);
    spec.at("extendedResourceName")
        .gated(36)
        .not_empty()
        .matches(&EXTENDED_RESOURCE);
    for config in spec.at("config").max_items(MAX_ITEMS).items() {
        configuration(config);
    }
}

/// v1beta1 has no `exactly` in a request, and keeps a device's fields under `basic`.
fn is_v1beta1(root: FieldCursor) -> bool {
    root.at("apiVersion").is("resource.k8s.io/v1beta1")
}

fn selectors(owner: FieldCursor) {
    for selector in owner.at("selectors").max_items(MAX_ITEMS).items() {
        selector
            .at("cel")
            .at("expression")
            .required()
            .max_bytes(MAX_BYTES);
    }
}

/// Follows `validateDeviceConfiguration`.
fn configuration(config: FieldCursor) {
    let opaque = config.at("opaque").present().only_if(config.has("opaque"));
    opaque.at("driver").required().matches(&CSI_DRIVER);
    let parameters = opaque.at("parameters").present();
    // The schema takes any type here.
    parameters.fail_if(
        parameters.is_set() && !parameters.is_map(),
        "must be a mapping",
    );
    let size = parameters
        .node()
        .map_or(0, |node| node.to_json().to_string().len());
    parameters.fail_if(
        size > MAX_BYTES,
        format_args!("are {size} bytes of JSON, and the limit is {MAX_BYTES}"),
    );
}

fn is_attribute(text: &str) -> bool {
    match text.split_once('/') {
        None => is_attribute_id(text),
        // The server does not check a name that has a second `/`.
        Some((domain, id)) => id.contains('/') || CSI_DRIVER.accepts(domain) && is_attribute_id(id),
    }
}

/// The part of an attribute's name after its domain.
fn is_attribute_id(id: &str) -> bool {
    id.len() <= 32 && is_identifier(id)
}
