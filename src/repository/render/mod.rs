//! Runs the programs that turn a folder into objects.

mod argocd;
pub mod cleanup;
pub mod flux;
pub mod helm;
mod kustomize;
mod post_render;
mod program;
pub mod recipe;
mod release;

use std::path::Path;
use std::sync::Arc;

pub use helm::CHART;

use super::folder::Folder;
use super::index::kustomization;
use super::sync::Synced;
use super::{Error, Files, Programs, Settings};
use crate::base::source::{Location, Source, file_name};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::File;
use crate::set::owner::Owner;
use crate::set::source_map::Rendering;
use crate::set::{Applier, IMAGE_REFERENCES, Input};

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
    pub files: &'a Files,
    pub synced: &'a Synced,
    pub helm: &'a helm::HelmVersion,
    pub programs: Programs,
}

/// Why a program gave neither objects nor a finding about the files.
enum Failure {
    /// Nothing is known to be wrong with the files, but they cannot be rendered here.
    Unrendered {
        /// In our own words, which stay the same from run to run, since a baseline knows the finding by them.
        cause: String,
        help: String,
    },
    Error(Error),
}

fn unrendered(cause: impl Into<String>, help: impl Into<String>) -> Failure {
    Failure::Unrendered { cause: cause.into(), help: help.into() }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Renderer {
    /// What a PATH stands for, under the applier that was asked for. None for plain files.
    pub fn of(path: &Path, asked: Option<Applier>) -> Option<Self> {
        let names_own_file = file_name(path) == CHART || kustomization::FILE_NAMES.contains(&file_name(path));
        let folder = if names_own_file && path.is_file() { path.parent()? } else { path };
        let (takes_chart, takes_kustomization) = match asked {
            None => (true, !folder.join(IMAGE_REFERENCES).exists()),
            Some(Applier::ArgoCd) => (true, true),
            Some(applier) => (applier == Applier::Helm, matches!(applier, Applier::Kustomize | Applier::Flux)),
        };
        let program = if takes_chart && folder.join(CHART).is_file() {
            Program::Helm
        } else {
            kustomization::file_in(folder).filter(|_| takes_kustomization).map(|_| Program::Kustomize)?
        };
        Some(Self { folder: Folder::new(folder)?, program })
    }

    pub fn is_helm(&self) -> bool {
        self.program == Program::Helm
    }

    /// `argument` is the position of its PATH.
    pub fn render(&self, job: &Job, argument: usize, rendering: &mut Rendering) -> Result<Vec<Input>, Error> {
        let folder = &self.folder;
        job.run(folder, argument, rendering, |rendering| match self.program {
            Program::Helm if let Some(owner) = job.owner.filter(|owner| owner.applier == Applier::Helm) => {
                release::render(job, owner, folder, rendering)
            }
            Program::Helm => helm::template(job, folder, &argocd::release(job, folder, rendering)?, rendering),
            Program::Kustomize => kustomize::build(job, folder, std::slice::from_ref(&folder.real), rendering),
        })
    }
}

/// A file of a program's output, and its depth below the set's folder.
type Output = (File, usize);

impl Job<'_> {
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
            Err(Failure::Unrendered { cause, help }) => {
                let message = format!("this set is not checked: {cause}");
                let finding = Diagnostic::new(Rule::UncheckedSet, Severity::Error, self.top_file(folder), message);
                rendering.problems.push(finding.help(help));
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
