//! A manifest or a folder that a kustomization was likely meant to list.

use std::path::PathBuf;
use std::sync::Arc;

use super::Set;
use super::source_map::RecipeLayer;
use crate::base::source::Location;
use crate::diagnostic::Diagnostic;
use crate::kube::manifest::{File, Object};
use crate::kube::needs::{AppliedObject, Key};

#[derive(Debug)]
pub struct Unlisted {
    pub kustomization: RecipeLayer,
    /// The item that `resources` lacks, spelt as its others are.
    pub item: String,
    /// Absolute: the manifest, or the folder.
    pub path: PathBuf,
    /// The manifest, or the kustomization of the folder.
    pub file: Arc<File>,
    /// The manifest, or those that the folder lists.
    pub manifests: Vec<Arc<File>>,
}

impl Unlisted {
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.manifests.iter().flat_map(|file| &file.objects)
    }

    /// The name of its first object, or else its file as a whole.
    pub fn place(&self) -> Location {
        let first = self.file.objects.iter().find(|it| !it.name.is_empty());
        first.map_or_else(
            || Location::of_path(&self.file.source.path),
            Object::at_name,
        )
    }

    /// Whether it has the object, or one that a controller makes it from. The build would set the
    /// namespace.
    pub fn provides(&self, wanted: Key) -> bool {
        let is_wanted = |key: Key| key.is(wanted.group_kind()) && key.name == wanted.name;
        for object in self.objects() {
            let applied = AppliedObject {
                object,
                namespace: "",
            };
            if is_wanted(applied.key()) || applied.generates(&[]).iter().any(|it| is_wanted(it.key))
            {
                return true;
            }
        }
        false
    }
}

impl Set {
    /// Adds to the finding for a missing object the unlisted file that has it, if there is one.
    pub fn cite_unlisted(&self, key: Key, found: Diagnostic) -> Diagnostic {
        match self.unlisted.iter().find(|it| it.provides(key)) {
            Some(unlisted) => found.citing(unlisted.place(), "this has it, but is not listed"),
            None => found,
        }
    }
}
