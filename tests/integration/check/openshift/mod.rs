//! OpenShift: the CVO, the installers, OLM, and the platform's own kinds.

mod bundles;
mod cvo;
mod installers;
mod machines;
mod passes;
mod releases;
mod templates;
mod workloads;

use crate::common::Folder;

/// The applier and the paths of each set that discovery finds.
fn sets(folder: &Folder) -> Vec<String> {
    let report = folder.json(&[]);
    let describe =
        |set: &serde_json::Value| format!("{} {}", set["applier"].as_str().unwrap(), set["paths"]);
    report["sets"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .map(|text| text.replace('"', ""))
        .collect()
}
