//! Points a build at the synced copies of its remote bases and files, so that kustomize fetches
//! nothing. Where there is no copy, takes them out.

use std::path::Path;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::kustomization::{KustomizationTree, RESOURCE_LISTS, after_key, listed_in};
use super::mirror::{Edited, Mirror};
use super::overrides::list_mut;
use super::{Job, RenderFailure, unrendered};
use crate::base::paths::{path_text, relative};
use crate::base::source::{Span, file_name};
use crate::set::source_map::is_remote;
use crate::system::reason;
use crate::yaml::Node;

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

/// Whether all that cannot be had is a base, a component or a JSON file. A patch or a
/// transformer is there to change the local objects.
pub(super) fn can_be_left_out(tree: &KustomizationTree) -> bool {
    let mut droppable = FxHashSet::default();
    for branch in &tree.kustomizations {
        let root = &branch.layer.root;
        let bases = RESOURCE_LISTS.into_iter().flat_map(|key| root[key].items());
        let spans: FxHashSet<Span> = bases
            .chain(generator_texts(root))
            .map(|it| it.span)
            .collect();
        for listed in listed_in(root) {
            if spans.contains(&listed.span) {
                droppable.insert(listed.text);
            } else if branch.lacks_copy_of(listed.text) {
                return false;
            }
        }
    }
    // The configuration of a plugin may name one too.
    tree.remotes
        .iter()
        .all(|it| droppable.contains(it.as_str()))
}

pub(super) fn lacks_component(tree: &KustomizationTree) -> bool {
    tree.kustomizations.iter().any(|branch| {
        let mut components = branch.layer.root["components"].items().iter();
        components.any(|item| branch.lacks_copy_of(item.text()))
    })
}

/// Drops the remote bases that have no copy, and puts an empty file in the place of a generator's.
pub(super) fn leave_out(tree: &KustomizationTree, mirror: &mut Mirror, edited: &mut Edited) {
    mirror.has_remotes = false;
    for branch in &tree.kustomizations {
        let root = &branch.layer.root;
        let listed = listed_in(root);
        if !listed.iter().any(|it| branch.lacks_copy_of(it.text)) {
            continue;
        }
        let kustomization = edited
            .entry(branch.folder.clone())
            .or_insert_with(|| root.to_json());
        for key in RESOURCE_LISTS {
            list_mut(kustomization, key).retain(|item| !item.as_str().is_some_and(is_remote));
        }
        // kustomize refuses a kustomization that says nothing.
        kustomization["generatorOptions"]["immutable"] =
            root["generatorOptions"]["immutable"].is_true().into();
        for (index, item) in generator_texts(root).enumerate() {
            let url = after_key(item.text());
            if branch.lacks_copy_of(url) {
                let path = Path::new(&format!(".absent-{index}")).join(file_name(Path::new(url)));
                mirror.write(&branch.folder.join(&path), "");
                replace(kustomization, url, &path_text(&path));
            }
        }
    }
}

/// The items that give a ConfigMap a JSON file, such as a dashboard. YAML may be a chart's values,
/// which an empty file cannot stand in for.
fn generator_texts(root: &Node) -> impl Iterator<Item = &Node> {
    let generators = root["configMapGenerator"].items().iter();
    let files = generators.flat_map(|generator| generator["files"].items());
    files.filter(|item| item.text().contains(".json"))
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
