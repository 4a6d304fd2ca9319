//! Picks the applier and the platform from what the files show.

use std::sync::Arc;

use super::bootstrap;
use crate::kube::kind;
use crate::kube::manifest::hooks::{ARGO_HOOK, HELM_HOOK, WAVE};
use crate::kube::manifest::{File, Object};
use crate::kube::target::Platform;
use crate::set::naming::PayloadName;
use crate::set::owner::is_flux_kustomization;
use crate::set::{Applier, Input, any_object};

/// The applier, and the evidence for it.
pub fn detect_applier(inputs: &[Input]) -> (Applier, String) {
    let top_level = || inputs.iter().filter(|input| input.depth <= 1);
    let found = if top_level().any(Input::is_image_references) {
        Some((Applier::Cvo, "found image-references".to_owned()))
    } else if let Some(evidence) = bootstrap::evidence(inputs) {
        Some((Applier::Bootstrap, evidence))
    } else if top_level().any(|input| PayloadName::parse(input.name()).is_some()) {
        Some((Applier::Cvo, "found 0000_NN_ file names".to_owned()))
    } else if top_level().flat_map(|input| &input.file.objects).any(Object::is_cluster_operator) {
        Some((Applier::Cvo, "found a ClusterOperator".to_owned()))
    } else {
        None
    };
    found.unwrap_or((Applier::Sequential, "no sign of another".to_owned()))
}

/// The GitOps controller that the objects' own annotations or kinds point to, and the evidence for it.
pub fn detect_controller(inputs: &[Input]) -> Option<(Applier, String)> {
    // Many charts annotate their hooks for both Helm and Argo CD.
    let is_for_argo = |object: &Object| {
        let has = |key| object.annotations().get(key).is_some();
        (has(WAVE) || has(ARGO_HOOK)) && !has(HELM_HOOK)
    };
    if any_object(inputs, is_for_argo) {
        return Some((Applier::ArgoCd, "found sync waves or hooks".to_owned()));
    }
    // Only the top level counts: depth 1 in a folder, and 0 in kustomize's output. A Kustomization with no namespace is
    // a base for some other build to complete.
    let is_at_top = |input: &&Input| input.depth == usize::from(!input.file.source.is_rendered);
    let mut top_level = inputs.iter().filter(is_at_top).flat_map(|input| &input.file.objects);
    top_level
        .any(|object| is_flux_kustomization(object) && !object.namespace.is_empty())
        .then(|| (Applier::Flux, "found a Flux Kustomization".to_owned()))
}

pub fn detect_platform(applier: Applier, inputs: &[Input], existing: &[Arc<File>]) -> Platform {
    let is_openshift = |object: &Object| {
        let catalog = if object.is(kind::SUBSCRIPTION) { object.spec()["sourceNamespace"].text() } else { "" };
        let namespaces = [object.namespace.as_str(), catalog];
        object.group.ends_with(".openshift.io")
            || namespaces.iter().any(|name| *name == "openshift" || name.starts_with("openshift-"))
    };
    if matches!(applier, Applier::Cvo | Applier::Bootstrap)
        || any_object(inputs, is_openshift)
        || existing.iter().flat_map(|file| &file.objects).any(is_openshift)
    {
        Platform::OpenShift
    } else {
        Platform::Kubernetes
    }
}
