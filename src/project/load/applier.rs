//! The one place where a set's applier is chosen.

use std::path::Path;

use crate::base::paths::absolute;
use crate::base::source::file_name;
use crate::kube::kind;
use crate::order::applier::{detect_controller, detect_openshift_applier, install_folder, is_of_openshift, ztp};
use crate::project::Entry;
use crate::render::{CHART, helm};
use crate::set::{Applier, Input, any_input, any_object};
use crate::system::files::STDIN;

/// The applier and the evidence for it. The strongest evidence comes first. `inputs` are rendered already.
pub fn choose(entry: &Entry, inputs: &[Input]) -> (Applier, String) {
    let renderer = entry.renderers.iter().flatten().next();
    let owned = || {
        let owner = entry.owner.as_ref()?;
        Some((owner.applier, format!("{} in {} points here", *owner.object, owner.object.source.path.display())))
    };
    if let Some(asked) = entry.settings.applier {
        return owned().unwrap_or((asked, "as asked".to_owned()));
    }
    let rendered = || {
        renderer.map(|renderer| match renderer.is_helm() {
            true => (Applier::Helm, format!("found {CHART}")),
            false => (Applier::Kustomize, "found a kustomization".to_owned()),
        })
    };
    let piped_chart = || {
        let is_chart = entry.settings.paths == [Path::new(STDIN)] && inputs.first().is_some_and(helm::is_output);
        is_chart.then(|| (Applier::Helm, "found the comments of `helm template`".to_owned()))
    };
    (entry.found_as.clone())
        .or_else(|| renderer.is_none().then(|| detect_openshift_applier(inputs)).flatten())
        .or_else(owned)
        .or_else(|| renderer.is_none().then(|| bundle(inputs)).flatten())
        .or_else(|| detect_controller(inputs))
        .or_else(|| renderer.is_none().then(|| for_spoke_cluster(entry, inputs)).flatten())
        .or_else(rendered)
        .or_else(piped_chart)
        .unwrap_or((Applier::Sequential, "no sign of another".to_owned()))
}

/// The file that makes a bundle of a folder with a ClusterServiceVersion, seen from that folder's parent.
pub const BUNDLE_ANNOTATIONS: &str = "metadata/annotations.yaml";

fn bundle(inputs: &[Input]) -> Option<(Applier, String)> {
    let is_of_bundle = |input: &Input| {
        input.file.objects.iter().any(|object| object.is(kind::CLUSTER_SERVICE_VERSION))
            && absolute(input.path()).ancestors().nth(2).is_some_and(|top| top.join(BUNDLE_ANNOTATIONS).is_file())
    };
    let is_near = |input: &Input| input.depth == 1 || input.depth == 2 && input.folder_name() == "manifests";
    any_input(inputs, |input| is_near(input) && is_of_bundle(input))
        .then(|| (Applier::Olm, "found a bundle".to_owned()))
}

/// The two ways in which ZTP gets manifests to a cluster: as it is installed, and afterwards through policies.
fn for_spoke_cluster(entry: &Entry, inputs: &[Input]) -> Option<(Applier, String)> {
    let path = absolute(entry.settings.paths.first()?);
    if install_folder::is_extra_manifests(file_name(&path)) && any_object(inputs, is_of_openshift) {
        Some((Applier::Assisted, "found extra manifests".to_owned()))
    } else if path.iter().any(|name| name == ztp::SOURCE_CRS) {
        Some((Applier::Ztp, format!("found {}", ztp::SOURCE_CRS)))
    } else {
        ztp::has_waves(inputs).then(|| (Applier::Ztp, "found ZTP waves".to_owned()))
    }
}
