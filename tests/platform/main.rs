//! OpenShift beyond one operator's manifests.

#[path = "../common/mod.rs"]
mod common;

mod bundles;
mod installers;
mod machines;
mod releases;
mod templates;
mod workloads;

use common::Folder;

/// The applier and the paths of each set that discovery finds.
fn sets(folder: &Folder) -> Vec<String> {
    let report = folder.json(&[]);
    let describe = |set: &serde_json::Value| format!("{} {}", set["applier"].as_str().unwrap(), set["paths"]);
    report["sets"].as_array().unwrap().iter().map(describe).map(|text| text.replace('"', "")).collect()
}
