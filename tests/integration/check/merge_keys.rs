//! The small OpenAPI file that kustomize is given in place of its own.
#![cfg(unix)]

use crate::common::Folder;

const POD: &str = "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: default}
spec:
  containers:
  - {name: web, image: web}
";
/// Only where it merges by `name` does the container keep its image.
const PATCH: &str = "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: default}
spec:
  containers:
  - {name: web, args: [serve]}
";

fn patched() -> Folder {
    Folder::new([
        (
            "kustomization.yaml",
            "resources: [pod.yaml]\npatches: [{path: patch.yaml}]\n",
        ),
        ("pod.yaml", POD),
        ("patch.yaml", PATCH),
    ])
}

/// The run's exit status, and whether a kustomize of this version was given the file.
fn run_with(folder: &Folder, version: &str) -> (i32, bool) {
    let script = format!(
        r#"[ "$1" != version ] || exec echo {version}
        [ ! -f "$2/.kubeorder-merge-keys.json" ] || touch "$here/given""#
    );
    let (run, programs) = folder.run_wrapped("kustomize", &script, &["--no-cache"]);
    (run.status, programs.path().join("given").exists())
}

#[test]
#[ignore = "needs kustomize"]
fn a_patch_merges_alike_with_the_file_and_without() {
    assert_eq!(run_with(&patched(), "v5.8.1"), (0, true));
    assert_eq!(run_with(&patched(), "v9.0.0"), (0, false));
}

#[test]
#[ignore = "needs kustomize"]
fn a_kustomization_s_own_schema_stays_in_force() {
    let folder = patched();
    folder.write("schema.json", r#"{"definitions": {}}"#);
    folder.replace(
        "kustomization.yaml",
        "patches:",
        "openapi: {path: schema.json}\npatches:",
    );
    assert_eq!(run_with(&folder, "v5.8.1"), (1, false));
}

#[test]
#[ignore = "needs kustomize"]
fn a_build_with_no_patch_needs_no_schema() {
    let folder = patched();
    folder.write("kustomization.yaml", "resources: [pod.yaml]\n");
    folder.remove("patch.yaml");
    assert_eq!(run_with(&folder, "v5.8.1"), (0, false));
}
