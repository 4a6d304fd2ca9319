//! Walks a repository, past the trees where nothing is applied from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use rayon::prelude::*;

use super::PassedOver;
use super::kustomization::Kustomization;
use super::sniff::{self, Nature, Sniffed};
use crate::base::paths::repository_root;
use crate::base::source::file_name;
use crate::repository::load::{CHART, KUSTOMIZATION_NAMES, Settings};
use crate::set::{IMAGE_REFERENCES, has_manifest_extension};

#[derive(Default)]
pub struct Folder {
    /// Those with a manifest's extension.
    pub files: Vec<(PathBuf, Sniffed)>,
    pub kustomization: Option<Kustomization>,
    pub is_chart: bool,
    pub has_go_files: bool,
    pub is_go_module: bool,
    pub has_image_references: bool,
}

impl Folder {
    pub fn has(&self, nature: Nature) -> bool {
        self.files.iter().any(|(_, file)| file.nature == nature)
    }

    pub fn has_kind(&self, kind: &str) -> bool {
        self.files.iter().any(|(_, file)| file.kinds.iter().any(|known| known == kind))
    }
}

/// Every folder that has a file, by absolute path.
pub fn folders(root: &Path, left_out: &Settings) -> (BTreeMap<PathBuf, Folder>, Vec<PassedOver>) {
    let (pass_over, passed_over) = mpsc::channel();
    let (left_out, report) = (left_out.clone(), pass_over.clone());
    let mut walk = ignore::WalkBuilder::new(root);
    // Only what the repository itself says counts, so that every machine finds the same sets.
    walk.hidden(false).ignore(false).git_global(false).require_git(repository_root(root).is_some());
    walk.filter_entry(move |entry| {
        let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
        if left_out.leaves_out(path) {
            return false;
        }
        let reason = is_folder.then(|| reason_to_pass(path)).flatten();
        reason.map(|reason| report.send(PassedOver { path: path.to_owned(), reason })).is_none()
    });
    let mut files = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
            Ok(entry) => {
                files.entry(entry.path().parent().unwrap_or(root).to_owned()).or_default().push(entry.into_path())
            }
            Err(ignore::Error::WithPath { path, .. }) => {
                drop(pass_over.send(PassedOver { path, reason: "cannot be read" }))
            }
            Err(_) => {}
        }
    }
    let folders = files.into_par_iter().map(|(path, files)| (path.clone(), folder(&path, files))).collect();
    (folders, passed_over.try_iter().collect())
}

fn folder(path: &Path, files: Vec<PathBuf>) -> Folder {
    let has = |name| files.iter().any(|file| file_name(file) == name);
    let is_chart = has(CHART);
    Folder {
        kustomization: KUSTOMIZATION_NAMES.into_iter().any(has).then(|| Kustomization::read(path)).flatten(),
        is_chart,
        has_go_files: files.iter().any(|file| file_name(file).ends_with(".go")),
        is_go_module: has("go.mod"),
        has_image_references: has(IMAGE_REFERENCES),
        files: (files.into_par_iter().filter(|file| has_manifest_extension(file)))
            .map(|file| (file.clone(), sniff::file(&file)))
            .collect(),
    }
}

fn reason_to_pass(folder: &Path) -> Option<&'static str> {
    let parent = folder.parent()?;
    let is_environment = || {
        matches!(file_name(parent), "overlays" | "envs" | "environments" | "clusters")
            || ["dev", "stage", "staging", "prod", "production"].iter().any(|name| parent.join(name).is_dir())
    };
    // Deeper down, `docs` may as well be an application that serves them.
    let is_at_top = || [".git", "go.mod", "Makefile", "README.md"].iter().any(|name| parent.join(name).exists());
    match file_name(folder).to_lowercase().as_str() {
        _ if parent.join(CHART).is_file() => None,
        name if name.starts_with('.') => Some("hidden"),
        "vendor" | "vendored" | "node_modules" | "third_party" | "third-party" | "_output" => Some("vendored or built"),
        "testdata" | "test-data" | "test_data" | "fixtures" | "__fixtures__" | "golden" => Some("test data"),
        "test" | "tests" | "e2e" if !is_environment() => Some("test data"),
        "bindata" => Some("a program's assets"),
        "examples" | "example" | "samples" => Some("examples"),
        "docs" | "doc" | "documentation" | "hack" if is_at_top() => Some("documentation or scripts"),
        _ => None,
    }
}
