//! The kinds with few defaults.
//!
//! Follows `defaults.go` in Kubernetes' `pkg/apis/core/v1`, `rbac/v1`, `scheduling/v1` and
//! `resource/v1`, and the conversion of a Secret in `pkg/apis/core/v1/conversion.go`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustc_hash::FxHashSet;

use super::{default, default_from};
use crate::kube::manifest::RBAC;
use crate::yaml::Node;

pub fn fill(go_struct: &str, value: &mut Node) {
    match go_struct {
        "Secret" => secret(value),
        "ServiceSpec" => default(
            value,
            [
                ("type", "ClusterIP".into()),
                ("sessionAffinity", "None".into()),
            ],
        ),
        "ServicePort" => {
            default(value, [("protocol", "TCP".into())]);
            default_from(value, "targetPort", "port");
        }
        "LimitRangeItem" if value["type"].text() == "Container" => container_limits(value),
        "RoleRef" => default(value, [("apiGroup", RBAC.into())]),
        "PriorityClass" => default(value, [("preemptionPolicy", "PreemptLowerPriority".into())]),
        // Up to `v1beta1`, a request has these fields itself.
        "DeviceRequest" if value.get("deviceClassName").is_some() => device_request(value),
        "ExactDeviceRequest" | "DeviceSubRequest" => device_request(value),
        "DeviceToleration" => default(value, [("operator", "Equal".into())]),
        _ => {}
    }
}

/// `stringData` is never stored: it is written over `data`.
fn secret(secret: &mut Node) {
    default(secret, [("type", "Opaque".into())]);
    let Some(mut plain) = secret.remove("stringData") else {
        return;
    };
    for entry in plain.entries_mut() {
        entry.value.value = STANDARD.encode(entry.value.text()).as_str().into();
    }
    let keys: FxHashSet<&str> = plain
        .entries()
        .iter()
        .map(|entry| entry.key.as_str())
        .collect();
    let data = secret.or_insert_mapping("data");
    data.edit_entries(|entries| {
        entries.retain(|entry| !keys.contains(entry.key.as_str()));
        entries.extend_from_slice(plain.entries());
    });
}

fn container_limits(item: &mut Node) {
    for (to, from) in [
        ("default", "max"),
        ("defaultRequest", "default"),
        ("defaultRequest", "min"),
    ] {
        for entry in item[from].clone().entries() {
            if item[to].get(&entry.key).is_none() {
                item.or_insert_mapping(to)
                    .set(&entry.key, entry.value.clone());
            }
        }
    }
}

fn device_request(request: &mut Node) {
    if request.or_insert("allocationMode", "ExactCount").text() == "ExactCount" {
        default(request, [("count", 1.into())]);
    }
}
