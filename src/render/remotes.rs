//! Points a build at the synced copies of its remote bases and files, so that kustomize fetches
//! nothing.

use std::path::Path;

use serde_json::Value;

use super::kustomization::{KustomizationTree, after_key};
use super::mirror::{Edited, Mirror};
use super::{Job, RenderFailure, unrendered};
use crate::base::paths::{path_text, relative};
use crate::base::source::file_name;
use crate::system::reason;

pub(super) fn redirect(
    job: &Job,
    tree: &KustomizationTree,
    mirror: &mut Mirror,
    edited: &mut Edited,
) -> Result<(), RenderFailure> {
    let mut copied = 0;
    for branch in &tree.kustomizations {
        for (url, copy) in &branch.synced_copies {
            let mut path = relative(copy, &branch.folder);
            if !job.files.is_dir(copy) {
                // kustomize reads no file outside the folder of the kustomization that lists it.
                path = Path::new(&format!(".remote-{copied}")).join(file_name(copy));
                copied += 1;
                mirror
                    .copy(copy, &branch.folder.join(&path))
                    .map_err(|error| {
                        unrendered(
                            format!("its copy in the cache cannot be read: {}", reason(&error)),
                            "run `kubeorder sync`",
                        )
                    })?;
            }
            let kustomization = edited
                .entry(branch.folder.clone())
                .or_insert_with(|| branch.layer.root.to_json());
            replace(kustomization, url, &path_text(&path));
        }
    }
    Ok(())
}

/// Replaces the URL wherever it is a whole value, or the value of a generator's `key=value`.
fn replace(value: &mut Value, url: &str, path: &str) {
    match value {
        Value::String(text) if text == url => path.clone_into(text),
        Value::Array(items) => {
            for item in items {
                replace(item, url, path);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                if let ("files", Value::Array(files)) = (key.as_str(), &mut *field) {
                    for file in files {
                        if let Some(text) = file.as_str().filter(|text| after_key(text) == url) {
                            *file = text.replace(url, path).into();
                        }
                    }
                }
                replace(field, url, path);
            }
        }
        _ => {}
    }
}
