//! Spares kustomize its built-in OpenAPI document.
//!
//! For a strategic merge patch, kustomize loads that whole document, which takes ten times as long
//! as a small build. All that it wants of it is the key by which each list merges. So it is given
//! a file with only those. schemas/README.md tells how that is made and tested.

use std::ops::RangeInclusive;
use std::path::Path;

use memchr::memmem::Finder;
use semver::Version;
use serde_json::{Value, json};

use crate::render::Job;
use crate::render::kustomization::KustomizationTree;
use crate::render::mirror::Mirror;

const MERGE_KEYS: &str = include_str!("../../../schemas/kustomize/merge_keys.json");
const FILE_NAME: &str = ".kubeorder-merge-keys.json";
/// The versions of kustomize that give the same with the file as without. The first and the last
/// are those of tests/conformance/merge_keys.py.
const TESTED_VERSIONS: RangeInclusive<Version> = Version::new(5, 4, 3)..=Version::new(5, 8, 1);
/// The fields that may hold a strategic merge patch.
const PATCH_FIELDS: [&str; 3] = ["patches", "patchesStrategicMerge", "transformers"];

/// Names the file in the outermost `kustomization`, which is that of `folder`, where that saves
/// time and changes nothing else.
pub fn add(
    job: &Job,
    tree: &KustomizationTree,
    mirror: &mut Mirror,
    folder: &Path,
    kustomization: &mut Value,
) {
    if job.is_survey() || !kustomization.is_object() {
        return;
    }
    let has_patch = PATCH_FIELDS.iter().any(|field| has_field(tree, field));
    // A remote base that is not synced may bring a schema too.
    let may_bring_schema = has_field(tree, "openapi") || !tree.remotes.is_empty();
    if has_patch
        && !may_bring_schema
        && !refers_to_built_in_schema(mirror)
        && job.versions.kustomize().is_some_and(|said| is_tested(said))
    {
        mirror.write(&folder.join(FILE_NAME), MERGE_KEYS);
        kustomization["openapi"] = json!({"path": FILE_NAME});
    }
}

fn has_field(tree: &KustomizationTree, field: &str) -> bool {
    tree.kustomizations
        .iter()
        .any(|branch| branch.layer.root.get(field).is_some())
}

/// A comment on a field can give it any definition of the whole document, through a `$ref`.
fn refers_to_built_in_schema(mirror: &Mirror) -> bool {
    let reference = Finder::new("#/definitions/io.k8s");
    mirror
        .files()
        .any(|(_, contents)| reference.find(contents).is_some())
}

/// `said` is what kustomize or kubectl prints as its version.
fn is_tested(said: &str) -> bool {
    let own = said
        .split_once("Kustomize Version: ")
        .map_or(said, |(_, rest)| rest);
    let first_line = own.lines().next().unwrap_or_default();
    Version::parse(first_line.trim().trim_start_matches('v'))
        .is_ok_and(|version| version.pre.is_empty() && TESTED_VERSIONS.contains(&version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tested_release_is_given_the_file() {
        for said in [
            "v5.4.3\n",
            "v5.8.1\n",
            "Client Version: v1.34.3\nKustomize Version: v5.7.1\n",
        ] {
            assert!(is_tested(said), "{said}");
        }
        for said in [
            "v5.9.0\n",
            "v5.7.0-rc.1\n",
            "(devel)\n",
            "{Version:kustomize/v4.5.7 GitCommit:56d82a8}\n",
            "Client Version: v1.28.0\nKustomize Version: v5.0.4-0.20230601165947-6ce0bf390ce3\n",
        ] {
            assert!(!is_tested(said), "{said}");
        }
    }
}
