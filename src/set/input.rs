//! One file of a set, and what a file's name says of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use crate::base::source::file_name;
use crate::kube::manifest::{File, Object};

/// The file that lists the images of a release payload.
pub const IMAGE_REFERENCES: &str = "image-references";

#[derive(Clone, Debug)]
pub struct Input {
    pub file: Arc<File>,
    /// The index of the PATH that led to the file.
    pub argument: usize,
    /// 0 for a file named as a PATH, 1 for a file directly in a PATH, and so on.
    pub depth: usize,
}

impl Input {
    pub fn path(&self) -> &Path {
        &self.file.source.path
    }

    pub fn name(&self) -> &str {
        file_name(self.path())
    }

    /// The name of the folder that the file is in, as far as its path shows that.
    pub fn folder_name(&self) -> &str {
        let mut parts = self
            .path()
            .as_os_str()
            .as_encoded_bytes()
            .rsplit(|&byte| std::path::is_separator(byte.into()));
        parts
            .nth(1)
            .and_then(|name| str::from_utf8(name).ok())
            .unwrap_or_default()
    }

    /// The file's path from the PATH that led to it.
    pub fn below(&self) -> PathBuf {
        self.path()
            .iter()
            .skip(self.path().iter().count().saturating_sub(self.depth))
            .collect()
    }

    /// Whether an applier that lists a folder takes the file. Letter case counts.
    pub fn has_manifest_extension(&self) -> bool {
        self.depth == 0
            || has_manifest_extension(self.path())
            || self.file.source.is_rendered && is_jsonnet(self.path())
    }

    pub fn is_image_references(&self) -> bool {
        self.name() == IMAGE_REFERENCES
    }
}

/// In parallel, since the answer is mostly no and a large set does not fit in the CPU's cache.
pub fn any_input(inputs: &[Input], test: impl Fn(&Input) -> bool + Sync) -> bool {
    inputs.par_iter().with_min_len(1024).any(&test)
}

pub fn any_object(inputs: &[Input], test: impl Fn(&Object) -> bool + Sync) -> bool {
    any_input(inputs, |input| input.file.objects.iter().any(&test))
}

pub fn has_manifest_extension(path: &Path) -> bool {
    [".yaml", ".yml", ".json"].iter().any(|extension| {
        path.as_os_str()
            .as_encoded_bytes()
            .ends_with(extension.as_bytes())
    })
}

pub fn is_jsonnet(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "jsonnet")
}

pub fn has_yaml_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "yaml" || extension == "yml")
}
