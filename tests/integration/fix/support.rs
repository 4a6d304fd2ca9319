//! Manifests and helpers for the tests of `fix`.

use std::collections::BTreeMap;
use std::fs;

use crate::common::{Folder, Run};

pub use crate::common::objects::{NAMESPACE, SETTINGS};

pub const WIDGET: &str = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: first\n";
pub const CRD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";
pub const OPERATOR: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-operator
  namespace: shop
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: operator, image: shop}]}
";

pub fn in_release(manifest: &str) -> String {
    let annotation =
        "annotations:\n    include.release.openshift.io/self-managed-high-availability: \"true\"";
    manifest.replacen("metadata:\n", &format!("metadata:\n  {annotation}\n"), 1)
}

pub fn contents(folder: &Folder) -> BTreeMap<String, Vec<u8>> {
    let entries = ignore::WalkBuilder::new(folder.path())
        .standard_filters(false)
        .build()
        .flatten();
    let read = |entry: ignore::DirEntry| {
        let name = entry
            .path()
            .strip_prefix(folder.path())
            .unwrap()
            .to_str()
            .unwrap()
            .replace('\\', "/");
        Some((name, fs::read(entry.path()).ok()?))
    };
    entries.filter_map(read).collect()
}

pub fn names(folder: &Folder) -> Vec<String> {
    contents(folder).into_keys().collect()
}

/// Runs `fix`. Makes sure that `--diff` before it and a second run after it change nothing, and
/// that it ends as a `check` after it does.
#[track_caller]
pub fn fix(folder: &Folder, arguments: &[&str], status: i32) -> Run {
    let before = contents(folder);
    folder.run(&[&["fix", "--diff"], arguments].concat());
    assert_eq!(contents(folder), before);
    let run = folder.run(&[&["fix"], arguments].concat());
    assert_eq!(run.status, status, "{}{}", run.stdout, run.stderr);
    let after = contents(folder);
    assert_eq!(folder.run(&[&["fix"], arguments].concat()).status, status);
    assert_eq!(contents(folder), after);
    let check = folder.run(arguments);
    assert_eq!(
        (check.status, check.stdout.lines().last()),
        (status, run.stdout.lines().last())
    );
    run
}
