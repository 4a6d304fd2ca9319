//! What the API server checks in a new object beyond its schema, once it has filled in the
//! defaults.
//!
//! Each file names the upstream validation that it follows. Upstream function names are those of
//! Kubernetes 1.34.

mod admission_policy;
mod autoscaling;
mod checks;
mod cluster;
mod config;
mod device;
mod endpoints;
mod event;
mod expression;
mod field;
mod flow_control;
mod ingress;
mod job;
mod last_applied;
mod machine_config;
mod metadata;
mod network_policy;
mod persistent_volume;
mod pod;
mod quota;
mod rbac;
mod registry;
mod report;
mod resource;
mod route;
mod schedule;
mod selector;
mod server_side;
mod service;
mod storage;
mod systemd_unit;
#[cfg(test)]
mod tests;
mod volume_driver;
mod webhook;
mod workload;

pub use last_applied::too_large_for_client_side_apply;
pub use server_side::unfit_for_server_side_apply;

use crate::diagnostic::Diagnostic;
use crate::kube::manifest::Object;
use crate::kube::target::Target;

/// A custom resource, or a kind that is not known, has only its `metadata` checked.
pub fn check(object: &Object, target: Target) -> Vec<Diagnostic> {
    let report = report::FieldReport::new(object, target);
    let root = field::FieldCursor::root(&report);
    let kind = registry::KindChecks::of(object);
    metadata::object(root.at("metadata"), &kind);
    if let Some(check) = kind.check {
        check(root);
    }
    report.take_findings()
}
