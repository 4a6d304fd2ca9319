//! `--since`: what a change breaks, deletes and leaves behind.

mod inputs;
mod removals;
mod revisions;
mod updates;

use crate::common::Folder;
use crate::common::objects::object;

const CHART: (&str, &str) = (
    "chart/Chart.yaml",
    "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
);

/// The errors and warnings of the change from HEAD to the work tree.
fn findings(folder: &Folder) -> Vec<String> {
    folder.findings(&["--since", "HEAD"])
}

fn message(folder: &Folder) -> String {
    folder.json(&["--since", "HEAD"])["diagnostics"][0]["message"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// `metadata` is added to its own.
fn claim(metadata: &str) -> String {
    let spec = "spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1Gi}}}";
    object(
        "v1",
        "PersistentVolumeClaim",
        &format!("name: uploads, namespace: default, {metadata}"),
        spec,
    )
}

/// Its selector holds `app: web`.
fn deployment() -> String {
    crate::common::objects::deployment("web", "", "").replace("shop", "default")
}
