//! Runs the programs that turn a folder into objects.

mod argocd;
pub mod boundary;
pub mod cache;
mod common_metadata;
mod envsubst;
pub mod flux;
mod glob;
pub mod helm;
mod helm_charts;
mod helm_release;
mod job;
pub mod jsonnet;
pub mod kustomization;
mod kustomize;
mod leniency;
mod lookup;
mod mirror;
mod overrides;
mod post_build;
mod post_render;
pub mod program;
mod remotes;
mod renamed_variables;
mod resource_set;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use helm::CHART;
pub use job::{InCluster, Job};

use self::argocd::ApplicationSource;
use crate::base::source::{Location, file_name};
use crate::diagnostic::{Diagnostic, Hindrance, Rule, Severity};
use crate::kube::manifest::File;
use crate::owners::argocd::SourceType;
use crate::owners::{OwnerKind, Pointer};
use crate::set::source_map::Rendering;
use crate::set::{Applier, IMAGE_REFERENCES, Input};
use crate::system::folder::Folder;
use crate::system::{Error, Files};

pub const BY_PLUGIN: &str = "an Argo CD plugin renders it, which kubeorder does not run";

/// A chart, a kustomization, or the templates of a ResourceSet.
pub struct Renderer {
    pub folder: Folder,
    program: Program,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Program {
    Helm,
    Kustomize,
    Templates,
}

/// Why there are no objects.
pub(crate) enum RenderFailure {
    /// The files are at fault.
    Broken(Box<Diagnostic>),
    /// Nothing is known to be wrong with the files, but they cannot be rendered here.
    Unrendered {
        /// In our own words.
        cause: String,
        help: String,
        hindrance: Option<Hindrance>,
    },
    Error(Error),
}

fn unrendered(cause: impl Into<String>, help: impl Into<String>) -> RenderFailure {
    RenderFailure::Unrendered {
        cause: cause.into(),
        help: help.into(),
        hindrance: None,
    }
}

/// `missing` says what is not fetched, and why not.
fn not_fetched(cause: &str, missing: impl Display) -> RenderFailure {
    let help = format!("run `kubeorder sync`: {missing}");
    RenderFailure::Unrendered {
        cause: cause.into(),
        help,
        hindrance: Some(Hindrance::NotFetched(missing.to_string())),
    }
}

fn machine_fault(cause: impl Into<String>, help: impl Into<String>) -> RenderFailure {
    RenderFailure::Unrendered {
        cause: cause.into(),
        help: help.into(),
        hindrance: Some(Hindrance::Machine),
    }
}

#[expect(
    clippy::needless_pass_by_value,
    reason = "`map_err` hands the error over by value"
)]
fn no_scratch(error: std::io::Error) -> RenderFailure {
    machine_fault(
        format!("no temporary folder: {error}"),
        "set TMPDIR to a writable one that has room",
    )
}

fn unchecked(
    location: Location,
    message: String,
    help: String,
    hindrance: Option<Hindrance>,
) -> Diagnostic {
    Diagnostic {
        hindrance,
        ..Diagnostic::new(Rule::UncheckedSet, Severity::Error, location, message).help(help)
    }
}

fn build_failed(
    location: Location,
    message: impl Into<String>,
    help: impl Into<String>,
) -> RenderFailure {
    Diagnostic::new(Rule::BuildFailed, Severity::Error, location, message)
        .help(help)
        .into()
}

impl From<Diagnostic> for RenderFailure {
    fn from(finding: Diagnostic) -> Self {
        Self::Broken(Box::new(finding))
    }
}

impl From<Error> for RenderFailure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Renderer {
    /// What a PATH stands for under an applier: that of its owner, or the one that was asked for.
    /// `pointer` is the owner's source for it. None for plain files.
    pub fn of(
        path: &Path,
        applier: Option<Applier>,
        pointer: Option<&Pointer>,
        files: &Files,
    ) -> Option<Self> {
        if pointer.is_some_and(Pointer::is_inline) {
            let folder = Folder::new(files.absolute(path).parent()?, files)?;
            return Some(Self {
                folder,
                program: Program::Templates,
            });
        }
        let names_own_file =
            file_name(path) == CHART || kustomization::FILE_NAMES.contains(&file_name(path));
        let folder = Folder::new(
            if names_own_file && files.is_file(path) {
                path.parent()?
            } else {
                path
            },
            files,
        )?;
        let has_chart = files.is_file(&folder.real.join(CHART));
        let has_kustomization = kustomization::file_in(&folder.real, files).is_some();
        let asked = pointer.and_then(|pointer| {
            SourceType::asked_by(&pointer.options.to_json())
                .first()
                .copied()
        });
        let program = match (asked, applier) {
            (Some(SourceType::Directory), _) => return None,
            (Some(SourceType::Helm), _) => Program::Helm,
            (Some(SourceType::Kustomize), _) => Program::Kustomize,
            (_, Some(Applier::ArgoCd | Applier::Kustomize | Applier::Flux))
                if has_kustomization =>
            {
                Program::Kustomize
            }
            (_, Some(Applier::ArgoCd | Applier::Helm) | None) if has_chart => Program::Helm,
            (_, None)
                if has_kustomization && !files.exists(&folder.real.join(IMAGE_REFERENCES)) =>
            {
                Program::Kustomize
            }
            _ => return None,
        };
        Some(Self { folder, program })
    }

    pub fn is_helm(&self) -> bool {
        self.program == Program::Helm
    }

    /// What is the set's own even if its rendering fails before it gets there. A folder stands for
    /// all that is in it.
    pub fn own_path(&self, files: &Files) -> Option<PathBuf> {
        match self.program {
            Program::Helm => Some(self.folder.given.clone()),
            Program::Kustomize => kustomization::file_in(&self.folder.given, files),
            Program::Templates => None,
        }
    }

    pub fn render(&self, job: &Job, rendering: &mut Rendering) -> Result<Vec<Input>, Error> {
        let outcome = match job.owner.zip(job.part()) {
            Some((owner, part)) => match &owner.kind {
                OwnerKind::HelmRelease(release) => {
                    helm_release::render(job, owner, release, &self.folder, rendering)
                }
                OwnerKind::Application(_) => {
                    ApplicationSource::read(job, owner, part, &self.folder)
                        .and_then(|source| self.render_for(&source, job, rendering))
                }
                OwnerKind::Kustomization(kustomization) => match &kustomization.templates {
                    Some(templates) => resource_set::render(job, owner, templates, rendering),
                    None => self.run(job, None, rendering),
                },
            },
            None => self.run(job, None, rendering),
        };
        job.finish(&self.folder, outcome, rendering)
    }

    fn render_for(
        &self,
        source: &ApplicationSource,
        job: &Job,
        rendering: &mut Rendering,
    ) -> Result<Vec<RenderedFile>, RenderFailure> {
        let folder = &self.folder.real;
        rendering.files.extend(
            source
                .layers
                .iter()
                .skip(1)
                .map(|layer| layer.source.path.clone()),
        );
        match source.source_type()? {
            Some(asked @ SourceType::Helm) if !job.files.is_file(&folder.join(CHART)) => {
                Err(self.lacks(CHART, source.at_section(asked)))
            }
            Some(asked @ SourceType::Kustomize)
                if kustomization::file_in(folder, job.files).is_none() =>
            {
                Err(self.lacks(kustomization::FILE_NAMES[0], source.at_section(asked)))
            }
            Some(SourceType::Plugin) if self.is_helm() => Err(by_plugin()),
            // Most plugins build a kustomization as it is, and then fill in secrets. Nothing is
            // known of the others.
            Some(SourceType::Plugin) => match self.run(job, Some(source), rendering) {
                Ok(outputs)
                    if outputs
                        .iter()
                        .any(|(file, _)| file.source.text.contains("${")) =>
                {
                    Err(by_plugin())
                }
                Err(RenderFailure::Broken(_)) => Err(by_plugin()),
                built => built,
            },
            _ => self.run(job, Some(source), rendering),
        }
    }

    fn lacks(&self, file: &str, section: Location) -> RenderFailure {
        let message = format!(
            "the build fails: {} has no {file}",
            self.folder.name().display()
        );
        build_failed(section, message, "correct the path, or drop this section")
    }

    fn run(
        &self,
        job: &Job,
        source: Option<&ApplicationSource>,
        rendering: &mut Rendering,
    ) -> Result<Vec<RenderedFile>, RenderFailure> {
        let folder = &self.folder;
        let settings = job.settings;
        if self.program == Program::Kustomize {
            return kustomize::build(
                job,
                folder,
                std::slice::from_ref(&folder.real),
                source,
                rendering,
            );
        }
        let namespace = job.owner.and_then(|owner| owner.known_namespace());
        let mut release = helm::ReleaseOptions::new("release", namespace.unwrap_or("default"));
        if let Some(source) = source {
            source.configure(&mut release, folder, rendering)?;
        }
        rendering.release_name.clone_from(&settings.release_name);
        release.name = settings.release_name.clone().unwrap_or(release.name);
        release.namespace = settings.namespace.clone().unwrap_or(release.namespace);
        for path in &settings.values {
            release.add_values_file(path.clone());
            release.values_home = Some(format!("in {}", path.display()));
        }
        helm::template(job, folder, &release, rendering)
    }
}

fn by_plugin() -> RenderFailure {
    unrendered(
        BY_PLUGIN,
        "render it yourself, and pipe the output to `kubeorder --applier argocd -`",
    )
}

/// A file of a program's output, and its depth below the set's folder.
type RenderedFile = (File, usize);
