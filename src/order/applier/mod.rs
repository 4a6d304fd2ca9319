//! One module for each applier. Each turns a set into a [`Plan`].

pub mod argocd;
mod assisted;
mod bootstrap;
mod cvo;
mod detect;
mod flux;
mod helm;
pub mod install_folder;
pub mod k3s;
mod kind_order;
mod kubectl;
mod kustomize;
mod olm;
pub mod pruning;
mod rename_advice;
mod scripted;
mod skipped;
mod updating;
pub mod ztp;

pub use cvo::release::RELEASE_MANIFESTS;
pub use cvo::{
    better_payload_names, filter_annotations, is_named_after_stub, name_in_payload,
    render_template as render_cvo_template,
};
pub use detect::{detect_controller, detect_openshift_applier, detect_platform, is_of_openshift};
pub use updating::{is_reinstalled, updating, withheld};

use crate::order::plan::Plan;
use crate::set::{Applier, Set};

pub fn plan(set: &Set) -> Plan<'_> {
    let mut plan = match set.applier {
        Applier::Sequential => kubectl::file_by_file(set),
        Applier::Kubectl => kubectl::at_once(set),
        Applier::Cvo => cvo::plan(set),
        Applier::Bootstrap | Applier::Agent | Applier::Assisted => bootstrap::plan(set),
        Applier::Olm => olm::plan(set),
        Applier::Ztp => ztp::plan(set),
        Applier::K3s => k3s::plan(set),
        Applier::Kustomize => kustomize::plan(set),
        Applier::Helm => helm::plan(set),
        Applier::ArgoCd => argocd::plan(set),
        Applier::Flux => flux::plan(set),
    };
    scripted::follow(set, &mut plan);
    plan.diagnostics.extend(set.problems().cloned());
    plan
}
