//! Reads a set from disk. Nothing that this module feeds reads a manifest.

mod pointer;
pub mod repository;
mod vendored;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use rustc_hash::FxHashSet;

pub use super::files::{files_read, parse, reason, source};
pub use super::render::helm::CHART;
pub use super::render::recipe::{
    FILE_NAMES as KUSTOMIZATION_NAMES, file_in as kustomization_in, paths_in as paths_in_kustomization,
};
use super::render::{flux, recipe as kustomization};
use super::{files as read, folder, render};
pub use repository::forget_repositories;

use crate::base::paths::absolute;
use crate::base::source::file_name;
use crate::base::wording;
use crate::diagnostic::Severity;
use crate::kube::manifest::File;
use crate::kube::needs::Declaration;
use crate::kube::target::{Platform, Target, Version};
use crate::order::applier::detect_platform;
use crate::set::{Applier, Input, Set};

/// The PATH that stands for standard input.
pub const STDIN: &str = "-";

/// What to check, and against what.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub paths: Vec<PathBuf>,
    /// None picks from the evidence, here and in `platform`.
    pub applier: Option<Applier>,
    pub platform: Option<Platform>,
    pub version: Option<Version>,
    pub existing: Vec<PathBuf>,
    /// Folders of JSON schemas, and OpenAPI dumps.
    pub schemas: Vec<PathBuf>,
    /// Files and folders to leave out, matched against absolute paths.
    pub exclude: GlobSet,
    /// More to leave out, by absolute path: what discovery took for no part of the set.
    pub skip: FxHashSet<PathBuf>,
    pub declarations: Vec<Declaration>,
    /// For objects that name none: kubectl's `-n`, or a Helm release's namespace.
    pub namespace: Option<String>,
    /// Helm values files.
    pub values: Vec<PathBuf>,
    /// Whether to stop with [`Error::Deferred`] rather than run a program, which may be slow.
    pub defers_rendering: bool,
}

impl Settings {
    /// Whether a walk passes this file or folder by.
    pub fn leaves_out(&self, path: &Path) -> bool {
        let name = file_name(path);
        if name == ".git" || name.starts_with(".kubeorder") {
            return true;
        }
        if self.exclude.is_empty() && self.skip.is_empty() {
            return false;
        }
        let path = absolute(path);
        self.skip.contains(&path) || self.exclude.is_match(&path)
    }
}

/// Why a run could not be done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: String },
    #[error("no manifests in {0}: {1}")]
    NoManifests(String, &'static str),
    /// A library chart, or a chart or a kustomization whose output is empty.
    #[error("no manifests in {}: {reason}", path.display())]
    RendersNothing { path: PathBuf, reason: &'static str },
    /// Nothing is known to be wrong with the files, but they cannot be rendered here.
    #[error("cannot render {}: {reason}\nhelp: {help}", path.display())]
    Unrendered { path: PathBuf, reason: String, help: String },
    #[error("it is not rendered yet")]
    Deferred,
}

pub fn set(settings: &Settings) -> Result<Set, Error> {
    let existing = existing(settings)?;
    let render::Loaded { inputs, applier, evidence, rendering, owner } = render::load(settings, &existing)?;
    match &rendering {
        None if inputs.is_empty() && settings.paths.iter().all(|path| settings.exclude.is_match(absolute(path))) => {
            return Err(Error::NoManifests(names(&settings.paths), "`exclude` in the config leaves it out"));
        }
        None => require_manifests(&settings.paths, &inputs)?,
        Some(rendering) if inputs.is_empty() && rendering.problems.is_empty() => {
            return Err(Error::RendersNothing { path: settings.paths[0].clone(), reason: "it renders to nothing" });
        }
        Some(_) => {}
    }
    let repository = repository::for_dependencies(&settings.paths[0], &inputs);
    let objects = || inputs.iter().map(|input| &input.file).chain(&existing).flat_map(|file| &file.objects);
    let platform = settings.platform.unwrap_or_else(|| detect_platform(applier, &inputs, &existing));
    let vendored = match platform {
        Platform::OpenShift => vendored::openshift_crds(&settings.paths[0], objects()),
        Platform::Kubernetes => Vec::new(),
    };
    let target = Target { version: settings.version.unwrap_or(Version::NEWEST), platform };
    Ok(Set {
        paths: settings.paths.clone(),
        inputs,
        rendering: rendering.map(Arc::new),
        owner: owner.map(Arc::new),
        repository,
        existing,
        vendored,
        elsewhere: Default::default(),
        declarations: settings.declarations.clone(),
        namespace: settings.namespace.clone(),
        applier,
        evidence,
        target,
    })
}

/// The files of all the PATHs. One that is reached twice counts at its first place.
pub fn inputs(paths: &[PathBuf], settings: &Settings) -> Result<Vec<Input>, Error> {
    let (mut inputs, mut seen) = (Vec::new(), FxHashSet::default());
    for (argument, path) in paths.iter().enumerate() {
        let found = walk::files(path, settings)?;
        inputs.reserve(found.len());
        let mut is_new = |file: &File| paths.len() == 1 || seen.insert(identity(&file.source.path));
        inputs.extend(found.into_iter().filter(|(file, _)| is_new(file)).map(|(file, depth)| Input {
            file,
            argument,
            depth,
        }));
    }
    Ok(inputs)
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn require_manifests(paths: &[PathBuf], inputs: &[Input]) -> Result<(), Error> {
    let counts =
        |input: &Input| !input.file.objects.is_empty() || input.has_manifest_extension() && input.file.has_manifest();
    if inputs.iter().any(counts) {
        return Ok(());
    }
    let reason = if inputs.iter().any(Input::has_manifest_extension) {
        "no document has an apiVersion and a kind"
    } else {
        "found no .yaml, .yml or .json file"
    };
    Err(Error::NoManifests(names(paths), reason))
}

fn names(paths: &[PathBuf]) -> String {
    let name = |path: &PathBuf| {
        if path == Path::new(STDIN) { "standard input".to_owned() } else { path.display().to_string() }
    };
    wording::list(paths.iter().map(name), "or")
}

fn existing(settings: &Settings) -> Result<Vec<Arc<File>>, Error> {
    let mut files = Vec::new();
    for path in &settings.existing {
        let paths = std::slice::from_ref(path);
        let inputs = inputs(paths, &Settings::default())?;
        require_manifests(paths, &inputs)?;
        // In a folder, a broken file is likely a template or a patch. One named outright must be whole.
        if let [Input { file, depth: 0, .. }] = inputs.as_slice()
            && let Some(problem) = file.problems.iter().find(|problem| problem.severity == Severity::Error)
        {
            let reason = format!("line {}: {}", problem.location.start().line, problem.message);
            return Err(Error::Unreadable { path: path.clone(), reason });
        }
        files.extend(inputs.into_iter().filter(Input::has_manifest_extension).map(|input| input.file));
    }
    Ok(files)
}
