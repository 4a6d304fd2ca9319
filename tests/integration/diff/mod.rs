//! `kubeorder diff`.

mod fields;
mod formats;
mod sets;

use crate::common::Folder;

const SINCE: [&str; 3] = ["diff", "--since", "HEAD"];

/// One line for each changed field, or for an object that has none: "change ConfigMap prices:
/// data.tea: "1" -> "2"".
fn changes(folder: &Folder) -> Vec<String> {
    let mut lines = Vec::new();
    for change in folder.json(&SINCE)["changes"].as_array().unwrap() {
        let object = &change["object"];
        let title = format!("{} {} {}", change["action"], object["kind"], object["name"]);
        let title = title.replace('"', "");
        let fields = change["fields"].as_array().unwrap();
        for field in fields {
            let path = field["path"].as_str().unwrap();
            lines.push(format!(
                "{title}: {path}: {} -> {}",
                field["old"], field["new"]
            ));
        }
        if fields.is_empty() {
            lines.push(title);
        }
    }
    lines
}

fn written(folder: &Folder, format: &str) -> String {
    folder
        .run(&[&SINCE[..], &["--format", format]].concat())
        .stdout
}
