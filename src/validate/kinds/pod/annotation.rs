//! The annotations of a pod that the server reads.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::Pod;
use crate::kube::formats::RELATIVE_PATH;
use crate::validate::kinds::field::FieldCursor;
use crate::validate::kinds::report::Quoted;

/// Follows `ValidatePodSpecificAnnotations`.
pub fn check<'a>(key: &str, value: FieldCursor<'a>, pod: &Pod<'a>) {
    let spec = pod.spec;
    let Some(text) = value.text() else { return };
    if key == "controller.kubernetes.io/pod-deletion-cost" {
        let is_plain =
            text == "0" || (!text.starts_with(['+', '0']) && text.parse::<i32>().is_ok());
        value.fail_if(!is_plain, "must be a 32-bit integer");
    } else if key == "kubernetes.io/config.mirror" {
        value.fail_if(
            spec.at("nodeName").is_empty(),
            "marks a mirror pod, which needs a nodeName",
        );
    } else if key == "seccomp.security.alpha.kubernetes.io/pod" {
        seccomp(value, text, Some(spec));
    } else if let Some(name) = key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/") {
        seccomp(value, text, container_named(spec, name));
    } else if let Some(name) = key.strip_prefix("container.apparmor.security.beta.kubernetes.io/") {
        let owner = container_named(spec, name);
        if owner.is_none() && pod.containers.lacks(name) {
            value.fail_key("names a container that the pod does not have");
        }
        let field =
            owner.and_then(|owner| owner.at("securityContext").gated(30).get("appArmorProfile"));
        profile(value.only_if(!text.is_empty()), text, field);
    }
}

fn container_named<'a>(spec: FieldCursor<'a>, name: &str) -> Option<FieldCursor<'a>> {
    spec.at("containers")
        .find("name", name)
        .or(spec.at("initContainers").find("name", name))
}

fn seccomp(value: FieldCursor, text: &str, owner: Option<FieldCursor>) {
    let field = owner.and_then(|owner| owner.at("securityContext").get("seccompProfile"));
    profile(
        value,
        if text == "docker/default" {
            "runtime/default"
        } else {
            text
        },
        field,
    );
    let leaves_folder = text
        .strip_prefix("localhost/")
        .is_some_and(|path| !RELATIVE_PATH.accepts(path));
    value.fail_if(
        leaves_folder,
        "must name a profile by a relative path with no `..` part",
    );
}

/// `field` is the profile in the security context, which replaces the annotation and must agree
/// with it.
fn profile(value: FieldCursor, text: &str, field: Option<FieldCursor>) {
    let (kind, local) = match (text, text.strip_prefix("localhost/")) {
        ("runtime/default", _) => ("RuntimeDefault", ""),
        ("unconfined", _) => ("Unconfined", ""),
        (_, Some(local)) => ("Localhost", local),
        _ => {
            value.fail(format_args!(
                "must be runtime/default, unconfined or localhost/NAME, not {}",
                Quoted(text)
            ));
            return;
        }
    };
    if let Some(field) = field
        .filter(|field| field.at("type").is_not(kind) || field.at("localhostProfile").is_not(local))
    {
        value
            .fail("differs from the profile in the securityContext")
            .related(field, "the profile")
            .help("remove the annotation");
    }
}
