//! Runs the programs that turn a folder into objects.

pub mod argocd;
pub mod boundary;
pub mod cache;
#[cfg(test)]
mod conformance;
mod envsubst;
pub mod flux;
pub mod helm;
mod helm_charts;
mod helm_release;
pub mod kustomization;
mod kustomize;
mod leniency;
mod lookup;
mod mirror;
mod overrides;
mod post_build;
mod post_render;
pub mod program;
pub mod recipe;
mod remotes;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

pub use helm::CHART;

use self::argocd::{Application, SourceType};
use self::boundary::Boundary;
use crate::base::source::{Location, Source, file_name};
use crate::config::{Programs, Settings};
use crate::diagnostic::{Diagnostic, Hindrance, Rule, Severity};
use crate::kube::manifest::File;
use crate::lock::Synced;
use crate::secrets::Secrets;
use crate::set::owner::Owner;
use crate::set::source_map::Rendering;
use crate::set::{Applier, IMAGE_REFERENCES, Input};
use crate::system::folder::Folder;
use crate::system::{Error, Files};

/// A chart or a kustomization.
pub struct Renderer {
    pub folder: Folder,
    program: Program,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Program {
    Helm,
    Kustomize,
}

/// What the rendering of one set depends on, apart from its folders.
pub struct Job<'a> {
    pub settings: &'a Settings,
    pub owner: Option<&'a Owner>,
    /// The manifests of what the cluster has by the time that the set is applied.
    pub in_cluster: Vec<&'a File>,
    /// The values that the renderers of earlier sets know to be secret.
    pub earlier_secrets: Vec<&'a Secrets>,
    pub files: &'a Files,
    pub synced: &'a Synced,
    pub versions: &'a program::Versions,
    pub cache: &'a cache::RenderCache,
    pub programs: Programs,
}

/// Why there are no objects.
enum Failure {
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

fn unrendered(cause: impl Into<String>, help: impl Into<String>) -> Failure {
    Failure::Unrendered { cause: cause.into(), help: help.into(), hindrance: None }
}

/// `missing` says what is not at hand, and why not.
fn not_fetched(cause: &str, missing: impl Display) -> Failure {
    let help = format!("run `kubeorder sync`: {missing}");
    Failure::Unrendered { cause: cause.into(), help, hindrance: Some(Hindrance::NotFetched(missing.to_string())) }
}

fn machine_fault(cause: impl Into<String>, help: impl Into<String>) -> Failure {
    Failure::Unrendered { cause: cause.into(), help: help.into(), hindrance: Some(Hindrance::Machine) }
}

fn no_scratch(error: std::io::Error) -> Failure {
    machine_fault(format!("no temporary folder: {error}"), "set TMPDIR to a writable one that has room")
}

fn unchecked(location: Location, message: String, help: String, hindrance: Option<Hindrance>) -> Diagnostic {
    Diagnostic { hindrance, ..Diagnostic::new(Rule::UncheckedSet, Severity::Error, location, message).help(help) }
}

fn build_failed(location: Location, message: impl Into<String>, help: impl Into<String>) -> Failure {
    Diagnostic::new(Rule::BuildFailed, Severity::Error, location, message).help(help).into()
}

impl From<Diagnostic> for Failure {
    fn from(finding: Diagnostic) -> Self {
        Self::Broken(Box::new(finding))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Renderer {
    /// What a PATH stands for, under its owner or the applier that was asked for. None for plain files.
    pub fn of(path: &Path, asked: Option<Applier>, owner: Option<&Owner>) -> Option<Self> {
        let names_own_file = file_name(path) == CHART || kustomization::FILE_NAMES.contains(&file_name(path));
        let folder = if names_own_file && path.is_file() { path.parent()? } else { path };
        let chart = || folder.join(CHART).is_file().then_some(Program::Helm);
        let kustomization = || kustomization::file_in(folder).map(|_| Program::Kustomize);
        let application = owner.filter(|owner| owner.applier == Applier::ArgoCd);
        let source_type = application.and_then(|owner| SourceType::asked_by(&owner.source.to_json()).first().copied());
        let program = match (source_type, owner.map(|owner| owner.applier).or(asked)) {
            (Some(SourceType::Directory), _) => None,
            (Some(SourceType::Helm), _) => Some(Program::Helm),
            (Some(SourceType::Kustomize), _) => Some(Program::Kustomize),
            (_, Some(Applier::ArgoCd)) => kustomization().or_else(chart),
            (_, Some(Applier::Helm)) => chart(),
            (_, Some(Applier::Kustomize | Applier::Flux)) => kustomization(),
            (_, Some(_)) => None,
            (_, None) => chart().or_else(|| kustomization().filter(|_| !folder.join(IMAGE_REFERENCES).exists())),
        }?;
        Some(Self { folder: Folder::new(folder)?, program })
    }

    pub fn is_helm(&self) -> bool {
        self.program == Program::Helm
    }

    /// `argument` is the position of its PATH.
    pub fn render(&self, job: &Job, argument: usize, rendering: &mut Rendering) -> Result<Vec<Input>, Error> {
        let folder = &self.folder;
        job.run(folder, argument, rendering, |rendering| match job.owner {
            Some(owner) if owner.applier == Applier::Helm && self.is_helm() => {
                helm_release::render(job, owner, folder, rendering)
            }
            _ if let Some(owner) = job.owner_for(Applier::ArgoCd) => {
                self.render_for(&Application::read(owner, folder, job.files, job.boundary(folder))?, job, rendering)
            }
            _ => self.run(job, None, rendering),
        })
    }

    fn render_for(
        &self,
        application: &Application,
        job: &Job,
        rendering: &mut Rendering,
    ) -> Result<Vec<Output>, Failure> {
        rendering.files.extend(application.parts.iter().skip(1).map(|part| part.source.path.clone()));
        let lacks = |asked, file: &str| {
            let message = format!("the build fails: {} has no {file}", self.folder.name().display());
            Err(build_failed(application.at_section(asked), message, "correct the path, or drop this section"))
        };
        let by_plugin = || {
            let cause = "an Argo CD plugin renders it, which kubeorder does not run";
            Err(unrendered(cause, "render it yourself, and pipe the output to `kubeorder --applier argocd -`"))
        };
        match application.source_type()? {
            Some(asked @ SourceType::Helm) if !self.folder.real.join(CHART).is_file() => lacks(asked, CHART),
            Some(asked @ SourceType::Kustomize) if kustomization::file_in(&self.folder.real).is_none() => {
                lacks(asked, kustomization::FILE_NAMES[0])
            }
            Some(SourceType::Plugin) if self.is_helm() => by_plugin(),
            // Most plugins build a kustomization as it is, and then fill in secrets. Nothing is known of the others.
            Some(SourceType::Plugin) => match self.run(job, Some(application), rendering) {
                Ok(outputs) if outputs.iter().any(|(file, _)| file.source.text.contains("${")) => by_plugin(),
                Err(Failure::Broken(_)) => by_plugin(),
                built => built,
            },
            _ => self.run(job, Some(application), rendering),
        }
    }

    fn run(
        &self,
        job: &Job,
        application: Option<&Application>,
        rendering: &mut Rendering,
    ) -> Result<Vec<Output>, Failure> {
        let (folder, settings) = (&self.folder, job.settings);
        if self.program == Program::Kustomize {
            return kustomize::build(job, folder, std::slice::from_ref(&folder.real), application, rendering);
        }
        let mut release =
            helm::Release::new("release", job.owner.and_then(|owner| owner.namespace.as_deref()).unwrap_or("default"));
        if let Some(application) = application {
            application.configure(&mut release, folder, rendering)?;
        }
        rendering.release_name.clone_from(&settings.release_name);
        release.name = settings.release_name.clone().unwrap_or(release.name);
        release.namespace = settings.namespace.clone().unwrap_or(release.namespace);
        settings.values.iter().for_each(|path| release.add_values_file(path.clone()));
        helm::template(job, folder, &release, rendering)
    }
}

/// A file of a program's output, and its depth below the set's folder.
type Output = (File, usize);

impl<'a> Job<'a> {
    fn owner_for(&self, applier: Applier) -> Option<&'a Owner> {
        self.owner.filter(|owner| owner.applier == applier)
    }

    fn is_for_controller(&self) -> bool {
        self.owner.is_some() || self.settings.applier.is_some_and(Applier::is_controller)
    }

    /// What the build of `folder` may read.
    pub fn boundary(&self, folder: &Folder) -> Boundary {
        if self.is_for_controller() { Boundary::around(folder, self.owner, self.synced) } else { Boundary::none() }
    }

    /// A copy in the cache that has lost a file would still build, and pass. `real` may be any real path.
    fn require_undamaged(&self, real: &Path) -> Result<(), Failure> {
        if self.synced.is_damaged(real) {
            return Err(not_fetched(
                "its copy in the cache is damaged",
                "a copy in the cache is not what the lock pins",
            ));
        }
        Ok(())
    }

    /// Runs `program`, if programs may run. Where it cannot render on this machine, that becomes a finding.
    fn run(
        &self,
        folder: &Folder,
        argument: usize,
        rendering: &mut Rendering,
        program: impl FnOnce(&mut Rendering) -> Result<Vec<Output>, Failure>,
    ) -> Result<Vec<Input>, Error> {
        if self.programs == Programs::Defer {
            return Err(Error::Deferred);
        }
        match program(rendering) {
            Ok(outputs) => {
                Ok(outputs.into_iter().map(|(file, depth)| Input { file: Arc::new(file), argument, depth }).collect())
            }
            Err(Failure::Unrendered { cause, help, hindrance }) => {
                let message = format!("this set is not checked: {cause}");
                rendering.problems.push(unchecked(self.top_file(folder), message, help, hindrance));
                rendering.unchecked_cause = Some(cause);
                Ok(Vec::new())
            }
            Err(Failure::Broken(finding)) => {
                rendering.problems.push(*finding);
                Ok(Vec::new())
            }
            Err(Failure::Error(error)) => Err(error),
        }
    }

    /// The place for a finding about the rendering as a whole: the chart's or the kustomization's own file.
    fn top_file(&self, folder: &Folder) -> Location {
        let names = [CHART].into_iter().chain(kustomization::FILE_NAMES);
        let own = names.into_iter().find_map(|name| self.files.source(&folder.given.join(name)).ok());
        own.unwrap_or_else(|| Arc::new(Source::new(folder.name(), ""))).whole()
    }
}
