//! Containers, and what sets an init container apart.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use super::{Pod, env, mounts, probe, resources, security};
use crate::kube::formats::{DNS_LABEL, PORT_NAME};
use crate::validate::kinds::checks::{PROTOCOLS, unique_by};
use crate::validate::kinds::field::FieldCursor;

/// The release from which any container may have a restart policy of its own.
const RESTART_RULES: u8 = 35;
/// This release silently drops such a policy. Older releases refuse it.
const DROPS_POLICY: u8 = 34;

/// Follows `validateContainers`.
pub fn regular(container: FieldCursor, pod: &Pod) {
    common(container, pod);
    probe::container(container, pod);
    if !container.since(DROPS_POLICY) {
        container
            .at("restartPolicy")
            .forbidden("outside initContainers");
    }
}

/// Follows `validateInitContainers`.
pub fn init(container: FieldCursor, pod: &Pod) {
    common(container, pod);
    let policy = container.at("restartPolicy");
    if !container.since(DROPS_POLICY) {
        policy.not_empty().one_of(&["Always"]);
    }
    if policy.is("Always") {
        probe::container(container, pod);
    } else if policy.is_absent() || policy.gated(DROPS_POLICY).is_not("Always") {
        for (_, field) in container.among(&[
            "lifecycle",
            "livenessProbe",
            "readinessProbe",
            "startupProbe",
        ]) {
            field.forbidden(
                "in an init container, unless it is a sidecar with restartPolicy: Always",
            );
        }
    }
}

/// Follows `validateContainerCommon`.
fn common(container: FieldCursor, pod: &Pod) {
    container.at("name").required().matches(&DNS_LABEL);
    container.at("image").required();
    container
        .at("imagePullPolicy")
        .one_of(&["Always", "IfNotPresent", "Never"]);
    container
        .at("terminationMessagePolicy")
        .one_of(&["File", "FallbackToLogsOnError"]);
    if container.since(RESTART_RULES) {
        container
            .at("restartPolicy")
            .not_empty()
            .one_of(&["Always", "OnFailure", "Never"]);
    }
    for item in container.at("ports").distinct_by("name").items() {
        port(item, pod);
    }
    for variable in container.list("env") {
        env::variable(variable);
    }
    for source in container.list("envFrom") {
        env::source(source);
    }
    mounts::container(container, pod);
    container.with("resources", |resources| {
        resources::of_container(resources, pod);
    });
    container.with("resizePolicy", |policies| {
        resize_policies(policies.gated(33), pod);
    });
    container.with("securityContext", |context| {
        security::container(context, pod);
    });
}

/// Follows `validateContainerPorts`.
fn port(port: FieldCursor, pod: &Pod) {
    port.at("name").matches(&PORT_NAME);
    port.at("protocol").one_of(PROTOCOLS);
    let inner = port.at("containerPort").required().port();
    let outer = port.at("hostPort").unless_zero().port();
    let differs = inner.int().is_some() && outer.int().is_some() && inner.int() != outer.int();
    outer.fail_if(
        differs && pod.spec.at("hostNetwork").is_true(),
        "must equal containerPort when hostNetwork is true",
    );
}

/// With `binds_all`, as under `hostNetwork`, a port that has no `hostPort` binds its
/// `containerPort` on the host.
pub fn distinct_host_ports(spec: FieldCursor, binds_all: bool) {
    no_shared_host_port(spec.list("containers"), binds_all);
    for alone in spec.list("initContainers") {
        no_shared_host_port(std::iter::once(alone), binds_all);
    }
}

fn no_shared_host_port<'a>(containers: impl Iterator<Item = FieldCursor<'a>>, binds_all: bool) {
    let bindings = containers
        .flat_map(|container| container.list("ports"))
        .filter_map(|port| {
            let is_implied = binds_all && port.at("hostPort").int_or(0) == Some(0);
            let number = port
                .get(if is_implied {
                    "containerPort"
                } else {
                    "hostPort"
                })?
                .unless_zero();
            Some((
                (
                    number.int()?,
                    port.at("protocol").text_or("TCP")?,
                    port.at("hostIP").text()?,
                ),
                number,
            ))
        });
    unique_by(
        bindings,
        if binds_all {
            "host port (from hostNetwork) and protocol"
        } else {
            "host port and protocol"
        },
    );
}

/// Follows `validateResizePolicy`.
fn resize_policies(policies: FieldCursor, pod: &Pod) {
    for policy in policies.distinct_by("resourceName").items() {
        policy
            .at("resourceName")
            .required_one_of(&["cpu", "memory"]);
        let restart = policy
            .at("restartPolicy")
            .required_one_of(&["NotRequired", "RestartContainer"]);
        let cannot_restart =
            restart.is("RestartContainer") && pod.spec.at("restartPolicy").is("Never");
        restart.fail_if(
            cannot_restart,
            "must be NotRequired when the pod's restartPolicy is Never",
        );
    }
}
