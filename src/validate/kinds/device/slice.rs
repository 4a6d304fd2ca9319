//! ResourceSlices, in which a driver lists its devices.
//!
//! Follows Kubernetes' `pkg/apis/resource/validation/validation.go`.

use super::{ATTRIBUTE, MAX_ITEMS, is_v1beta1, taint};
use crate::kube::formats::is_number;
use crate::kube::formats::{
    CSI_DRIVER, DNS_LABEL, DNS_SUBDOMAIN, StringFormat, is_made_of, is_unpadded_number,
};
use crate::validate::kinds::field::FieldCursor;
use crate::validate::kinds::selector::node_selector;

const MAX_DEVICES: usize = 128;
const MAX_VALUE_BYTES: usize = 64;

pub(super) const POOL: StringFormat = StringFormat::new(
    "a valid pool name",
    |text| text.split('/').all(|part| DNS_SUBDOMAIN.accepts(part)),
    "use one or more lower-case DNS names, joined by `/`",
)
.up_to(253);

const VERSION: StringFormat = StringFormat::new(
    "a semantic version",
    is_semantic_version,
    "write it like 1.2.0 or 1.2.0-rc.1, with no `v`",
)
.up_to(MAX_VALUE_BYTES);

/// Follows `validateResourceSliceSpec`.
pub fn slice(root: FieldCursor) {
    let spec = root.at("spec").present();
    let is_v1beta1 = is_v1beta1(root);
    spec.at("driver").required().matches(&CSI_DRIVER);
    let pool = spec.at("pool").present();
    pool.at("name").required().matches(&POOL);
    pool.at("resourceSliceCount").required().at_least(1);
    pool.at("generation").at_least(0);
    nodes(spec, is_v1beta1);
    for device in spec
        .at("devices")
        .max_items(MAX_DEVICES)
        .distinct_by("name")
        .items()
    {
        device.at("name").required().matches(&DNS_LABEL);
        description(if is_v1beta1 {
            device.at("basic")
        } else {
            device
        });
    }
}

/// Which nodes can reach the devices.
fn nodes(spec: FieldCursor, takes_blanks: bool) {
    let name = spec.at("nodeName").matches(&DNS_SUBDOMAIN);
    let selector = spec.at("nodeSelector");
    let all = spec.at("allNodes");
    if !takes_blanks {
        name.not_empty();
        all.fail_if(all.is_false(), "must be true or be left out");
    }
    spec.with("nodeSelector", node_selector);
    selector.at("nodeSelectorTerms").max_items(1);
    let ways = [
        ("nodeName", name.non_empty_text().is_some()),
        ("nodeSelector", selector.is_set()),
        ("allNodes", all.is_true()),
    ];
    spec.at_most_one_of(
        &ways
            .iter()
            .filter(|(_, is_used)| *is_used)
            .map(|(key, _)| *key)
            .collect::<Vec<_>>(),
    );
    spec.fail_if(
        name.is_empty()
            && selector.is_absent()
            && all.is_off()
            && spec.at("perDeviceNodeSelection").is_off(),
        "must set one of nodeName, nodeSelector, allNodes or perDeviceNodeSelection",
    );
}

fn description(device: FieldCursor) {
    let attributes = device.at("attributes");
    let capacities = device.at("capacity");
    let mut count = 0;
    for (name, entry) in attributes.entries().chain(capacities.entries()) {
        entry.key_matches(name, &ATTRIBUTE);
        count += 1;
    }
    device.fail_if(
        count > MAX_ITEMS,
        format_args!("has {count} attributes and capacities, and the limit is {MAX_ITEMS}"),
    );
    for (_, value) in attributes.entries() {
        attribute(value);
    }
    for item in device.at("taints").gated(36).items() {
        taint::taint(item);
    }
}

/// Follows `validateDeviceAttribute`.
fn attribute(value: FieldCursor) {
    // List values depend on a feature gate, so an attribute that has one is not checked for its
    // other values.
    let is_list = value
        .among(&["bools", "ints", "strings", "versions"])
        .next()
        .is_some();
    value
        .only_if(!is_list)
        .exactly_one_of(&["string", "int", "bool", "version"]);
    value.at("string").max_bytes(MAX_VALUE_BYTES);
    value.at("version").not_empty().matches(&VERSION);
}

fn is_semantic_version(text: &str) -> bool {
    let (rest, build) = text.split_once('+').unwrap_or((text, "0"));
    let (release, preview) = rest.split_once('-').unwrap_or((rest, "0"));
    release.split('.').count() == 3
        && release.split('.').all(is_unpadded_number)
        && preview.split('.').all(|part| {
            if is_number(part) {
                is_unpadded_number(part)
            } else {
                is_version_word(part)
            }
        })
        && build.split('.').all(is_version_word)
}

fn is_version_word(part: &str) -> bool {
    is_made_of(part, b"-")
}
