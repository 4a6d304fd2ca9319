//! The one place where a set's applier is chosen.

use std::path::Path;

use crate::base::source::file_name;
use crate::discover::BUNDLE_ANNOTATIONS;
use crate::kube::kind;
use crate::order::applier::{
    detect_controller, detect_openshift_applier, install_folder, is_of_openshift, k3s, ztp,
};
use crate::project::SetEntry;
use crate::render::{CHART, helm};
use crate::set::{Applier, Input, any_input, any_object};
use crate::system::{Files, STDIN};

/// The applier and the evidence for it. The strongest evidence comes first. `inputs` are rendered
/// already.
pub fn choose(entry: &SetEntry, inputs: &[Input], files: &Files) -> (Applier, String) {
    if let Some(asked) = entry.settings.applier {
        return of_owner(entry).unwrap_or((asked, "as asked".to_owned()));
    }
    if let Some(found) = &entry.found_as {
        return found.clone();
    }
    let Some(renderer) = entry.renderers.iter().flatten().next() else {
        return detect_openshift_applier(inputs)
            .or_else(|| of_owner(entry))
            .or_else(|| bundle(inputs, files))
            .or_else(|| auto_deployed(entry, files))
            .or_else(|| detect_controller(inputs))
            .or_else(|| for_spoke_cluster(entry, inputs, files))
            .or_else(|| piped_chart(entry, inputs))
            .unwrap_or((Applier::Sequential, "no sign of another".to_owned()));
    };
    match of_owner(entry).or_else(|| detect_controller(inputs)) {
        Some(found) => found,
        None if renderer.is_helm() => (Applier::Helm, format!("found {CHART}")),
        None => (Applier::Kustomize, "found a kustomization".to_owned()),
    }
}

fn of_owner(entry: &SetEntry) -> Option<(Applier, String)> {
    let owner = entry.owner.as_ref()?;
    Some((
        Applier::of(owner),
        format!(
            "{} in {} points here",
            *owner.object,
            owner.object.source.path.display()
        ),
    ))
}

fn auto_deployed(entry: &SetEntry, files: &Files) -> Option<(Applier, String)> {
    let folder = k3s::auto_deploy_folder(&files.absolute(entry.settings.paths.first()?))?;
    Some((Applier::K3s, format!("found {folder}")))
}

fn piped_chart(entry: &SetEntry, inputs: &[Input]) -> Option<(Applier, String)> {
    if entry.settings.paths == [Path::new(STDIN)] && inputs.first().is_some_and(helm::is_output) {
        return Some((
            Applier::Helm,
            "found the comments of `helm template`".to_owned(),
        ));
    }
    None
}

fn bundle(inputs: &[Input], files: &Files) -> Option<(Applier, String)> {
    if any_input(inputs, |input| is_version_of_bundle(input, files)) {
        return Some((Applier::Olm, "found a bundle".to_owned()));
    }
    None
}

fn is_version_of_bundle(input: &Input, files: &Files) -> bool {
    let is_near = input.depth == 1 || input.depth == 2 && input.folder_name() == "manifests";
    is_near
        && input
            .file
            .objects
            .iter()
            .any(|object| object.is(kind::CLUSTER_SERVICE_VERSION))
        && files
            .absolute(input.path())
            .ancestors()
            .nth(2)
            .is_some_and(|top| files.is_file(&top.join(BUNDLE_ANNOTATIONS)))
}

/// The two ways in which ZTP gets manifests to a cluster: as it is installed, and afterwards
/// through policies.
fn for_spoke_cluster(
    entry: &SetEntry,
    inputs: &[Input],
    files: &Files,
) -> Option<(Applier, String)> {
    let path = files.absolute(entry.settings.paths.first()?);
    if install_folder::is_extra_manifests(file_name(&path)) && any_object(inputs, is_of_openshift) {
        Some((Applier::Assisted, "found extra manifests".to_owned()))
    } else if path.iter().any(|name| name == ztp::SOURCE_CRS) {
        Some((Applier::Ztp, format!("found {}", ztp::SOURCE_CRS)))
    } else if ztp::has_waves(inputs) {
        Some((Applier::Ztp, "found ZTP waves".to_owned()))
    } else {
        None
    }
}
