//! The account of a run: what was checked, what was not and why, and what was passed over.

mod discovery;
mod formats;
mod planted;
mod unchecked;

use crate::common::Folder;

/// Each item of the account that is not checked, as "status path [owner]: reason".
fn gaps(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let mut gaps = Vec::new();
    for item in folder.json(arguments)["coverage"].as_array().unwrap() {
        let [status, path, reason] =
            ["status", "path", "reason"].map(|key| item[key].as_str().unwrap_or_default());
        let owner = item["owner"]
            .as_str()
            .map(|owner| format!(" [{owner}]"))
            .unwrap_or_default();
        if status != "checked" {
            gaps.push(format!("{status} {path}{owner}: {reason}"));
        }
    }
    gaps
}
