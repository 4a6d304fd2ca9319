//! Picks the applier and the platform from what the files show.

use std::sync::Arc;

use super::{cvo, install_folder};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::manifest::hooks::{ARGO_HOOK, HELM_HOOK, WAVE};
use crate::kube::target::Platform;
use crate::owners::flux::is_flux_kustomization;
use crate::set::existing::ExistingManifests;
use crate::set::naming::PayloadName;
use crate::set::{Applier, Input, any_object};

/// The CVO or the installer, if the files are theirs, and the evidence for it.
pub fn detect_openshift_applier(inputs: &[Input]) -> Option<(Applier, String)> {
    if cvo::release::is_whole(inputs) {
        Some((Applier::Cvo, "found a whole release".to_owned()))
    } else if top_level(inputs).any(Input::is_image_references) {
        Some((Applier::Cvo, "found image-references".to_owned()))
    } else if let Some(installer) = install_folder::detect(inputs) {
        Some(installer)
    } else if top_level(inputs).any(|input| PayloadName::parse(input.name()).is_some()) {
        Some((Applier::Cvo, "found 0000_NN_ file names".to_owned()))
    } else if top_level(inputs)
        .flat_map(|input| &input.file.objects)
        .any(Object::is_cluster_operator)
    {
        Some((Applier::Cvo, "found a ClusterOperator".to_owned()))
    } else {
        None
    }
}

/// The files that are a PATH, or directly in one.
fn top_level(inputs: &[Input]) -> impl Iterator<Item = &Input> {
    inputs.iter().filter(|input| input.depth <= 1)
}

/// The GitOps controller that the objects' own annotations or kinds point to, and the evidence for
/// it.
pub fn detect_controller(inputs: &[Input]) -> Option<(Applier, String)> {
    if any_object(inputs, is_for_argo) {
        return Some((Applier::ArgoCd, "found sync waves or hooks".to_owned()));
    }
    // Only the top level counts: depth 1 in a folder, and 0 in kustomize's output. A Kustomization
    // with no namespace is a base for some other build to complete.
    let at_top = inputs
        .iter()
        .filter(|input| input.depth == usize::from(!input.file.source.is_rendered));
    let mut objects = at_top.flat_map(|input| &input.file.objects);
    if objects.any(|object| is_flux_kustomization(object) && !object.namespace.is_empty()) {
        return Some((Applier::Flux, "found a Flux Kustomization".to_owned()));
    }
    None
}

/// True if the object has a sync wave or a hook for Argo CD alone. Many charts annotate their hooks
/// for Helm as well.
fn is_for_argo(object: &Object) -> bool {
    let annotations = object.annotations();
    (annotations.get(WAVE).is_some() || annotations.get(ARGO_HOOK).is_some())
        && annotations.get(HELM_HOOK).is_none()
}

/// Whether the object shows that its cluster runs OpenShift.
pub fn is_of_openshift(object: &Object) -> bool {
    let catalog = if object.is(kind::SUBSCRIPTION) {
        object.spec()["sourceNamespace"].text()
    } else {
        ""
    };
    let namespaces = [object.namespace.as_str(), catalog];
    object.group.ends_with(".openshift.io")
        || namespaces
            .iter()
            .any(|name| *name == "openshift" || name.starts_with("openshift-"))
}

pub fn detect_platform(
    applier: Applier,
    inputs: &[Input],
    existing: &[Arc<ExistingManifests>],
) -> Platform {
    let is_openshift = matches!(applier, Applier::Cvo | Applier::Ztp)
        || applier.is_installer()
        || existing.iter().any(|manifests| manifests.is_of_openshift)
        || any_object(inputs, is_of_openshift);
    if is_openshift {
        Platform::OpenShift
    } else {
        Platform::Kubernetes
    }
}
