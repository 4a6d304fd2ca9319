//! A cluster has one platform: if one of its sets shows OpenShift, all of them go to OpenShift.
//!
//! It goes by the files as they are written, so that a run which builds few sets agrees with a whole
//! one.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::kube::target::Platform;
use crate::order::applier::is_of_openshift;
use crate::project::SetEntry;
use crate::project::load::Loader;

pub fn spread(entries: &mut [SetEntry], loader: &Loader) {
    if entries.len() < 2 {
        return;
    }
    let mut is_openshift: Vec<bool> = entries
        .par_iter()
        .map(|entry| shows_openshift(entry, loader))
        .collect();
    let mut clusters = FxHashSet::default();
    for (entry, _) in entries.iter().zip(&is_openshift).filter(|(_, is)| **is) {
        clusters.extend(
            entry
                .cluster
                .as_ref()
                .filter(|_| entry.is_deployed())
                .map(|it| &it.name),
        );
    }
    for (entry, is_openshift) in entries.iter().zip(&mut is_openshift) {
        *is_openshift |= entry
            .cluster
            .as_ref()
            .is_some_and(|it| clusters.contains(&it.name));
    }
    // A project may have one overlay for OpenShift among many, so one sign is not enough for the
    // sets whose cluster is not known.
    let are_most = 2 * is_openshift.iter().filter(|is| **is).count() > entries.len();
    for (entry, is_openshift) in entries.iter_mut().zip(is_openshift) {
        if entry.settings.platform.is_none()
            && (is_openshift || are_most && entry.cluster.is_none())
        {
            entry.set_platform(Platform::OpenShift);
        }
    }
}

fn shows_openshift(entry: &SetEntry, loader: &Loader) -> bool {
    if let Some(platform) = entry.settings.platform {
        return platform == Platform::OpenShift;
    }
    let Ok(set) = &loader.survey(entry).set else {
        return false;
    };
    let written = set.rendering.iter().flat_map(|it| &it.recipe.resources);
    let mut objects = written.flat_map(|file| &file.objects);
    let mut own_owner = entry.owner.iter().filter(|it| !it.destination.is_remote());
    set.target.platform == Platform::OpenShift
        || objects.any(is_of_openshift)
        || own_owner.any(|it| is_of_openshift(&it.object))
}
