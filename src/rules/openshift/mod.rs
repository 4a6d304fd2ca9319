//! Rules about OpenShift: release payloads, machines, SCCs, and the operators that OLM installs.

mod clusteroperator_invalid;
mod clusteroperator_missing;
mod clusteroperator_order;
mod image_references;
mod install_mode;
mod kept_fields;
pub mod machine_config;
pub mod olm_bundle;
mod olm_package;
pub mod olm_subscription;
pub mod olm_upgrade;
mod release_annotation;
pub mod run_level_order;
pub mod scc;
mod second_pass;
pub mod stub;
pub mod tombstone;

use crate::diagnostic::Diagnostic;
use crate::order::links::Model;
use crate::set::Applier;

/// Runs the rules that hold only for a set that the CVO applies.
pub fn check_payload(model: &Model) -> Vec<Diagnostic> {
    if model.set.applier != Applier::Cvo {
        return Vec::new();
    }
    let checks = [
        clusteroperator_invalid::check,
        clusteroperator_missing::check,
        clusteroperator_order::check,
        image_references::check,
        kept_fields::check,
        release_annotation::check,
        run_level_order::check,
        second_pass::check,
        tombstone::check,
    ];
    checks.into_iter().flat_map(|check| check(model)).collect()
}
