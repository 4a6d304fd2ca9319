//! Finds the CRDs that an operator's samples are written for.

use std::sync::Arc;

use super::walk;
use crate::config::Settings;
use crate::discover::crds_of_samples;
use crate::kube::manifest::Object;
use crate::set::Set;
use crate::set::existing::ExistingManifests;
use crate::system::Files;

/// None unless the set is a folder of samples, with CRDs beside it. Whoever applies a sample has
/// installed those.
pub fn crds(set: &Set, files: &Files) -> Option<ExistingManifests> {
    let ([folder], None) = (set.paths.as_slice(), &set.owner) else {
        return None;
    };
    let path = crds_of_samples(folder, files)?;
    let paths = [(0, path.as_path())].into_iter();
    let walked = walk::paths(paths, &Settings::default(), false, files).ok()?;
    files.record(|reads| reads.add(&walked.reads));
    let mut crds = ExistingManifests {
        path,
        ..ExistingManifests::default()
    };
    for input in &walked.inputs {
        if input.file.objects.iter().any(is_whole_crd) {
            crds.files.push(Arc::clone(&input.file));
        }
    }
    Some(crds)
}

/// A patch of a CRD has no `names`.
fn is_whole_crd(object: &Object) -> bool {
    object.is_crd() && object.spec().get("names").is_some()
}
