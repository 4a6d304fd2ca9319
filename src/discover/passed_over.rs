//! Why a folder or a file with manifests is in no set.

use std::path::{Path, PathBuf};

use super::index::Index;
use crate::base::source::file_name;
use crate::render::CHART;

#[derive(Debug)]
pub struct PassedOver {
    pub path: PathBuf,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Hidden,
    Vendored,
    TestData,
    Examples,
    Documentation,
    ProgramAssets,
    BundleSource,
    Podman,
    LibraryChart,
    Template,
    Templates,
    Patches,
    UnusedComponent,
    CommentedOut,
    /// It is checked, as a part of another set.
    Included,
    Excluded,
    /// The config or a flag names it as `existing`, or as schemas.
    Given,
    OutsideConfig,
    OutsideRun,
    Unlisted,
    /// A generator or a plugin reads it, and it is no object of the build.
    BuildInput,
    NotRendered,
    RendersNothing,
    NotRead,
    OtherExtension,
    MisnamedKustomization,
}

impl Reason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Hidden => "hidden",
            Self::Vendored => "vendored or built",
            Self::TestData => "test data",
            Self::Examples => "examples",
            Self::Documentation => "documentation or scripts",
            Self::ProgramAssets => "a program's assets",
            Self::BundleSource => "the source of an OLM bundle",
            Self::Podman => "for Podman",
            Self::LibraryChart => "a library chart",
            Self::Template => "a template",
            Self::Templates => "templates",
            Self::Patches => "patches that no kustomization lists",
            Self::UnusedComponent => "a kustomize component",
            Self::CommentedOut => "commented out of a kustomization",
            Self::Included => "part of a kustomization",
            Self::Excluded => "excluded by the config",
            Self::Given => "given as what the cluster has",
            Self::OutsideConfig => "in no set of the config",
            Self::OutsideRun => "points at no set of this run",
            Self::Unlisted => "no kustomization lists it",
            Self::BuildInput => "read by a build as data",
            Self::NotRendered => "its chart does not render it with these values",
            Self::RendersNothing => "holds or renders no object",
            Self::NotRead => "no applier reads it",
            Self::OtherExtension => "not named as a manifest",
            Self::MisnamedKustomization => "kustomize reads only a file named kustomization.yaml",
        }
    }

    /// True if the file or folder is put to use anyway, so that a reader need not hear of it.
    pub fn is_used(self) -> bool {
        matches!(self, Self::Included | Self::Given | Self::BuildInput)
    }
}

/// The reason, if the name of a folder says that nothing is applied from it or from below it.
pub fn by_name(folder: &Path, index: &Index) -> Option<Reason> {
    let parent = folder.parent()?;
    let reason = match file_name(folder).to_lowercase().as_str() {
        name if name.starts_with('.') => Reason::Hidden,
        "vendor" | "vendored" | "node_modules" | "third_party" | "third-party" | "_output" => {
            Reason::Vendored
        }
        "testdata" | "test-data" | "test_data" | "fixtures" | "__fixtures__" | "golden"
        | "inttest" | "integration-tests" | "e2e-tests" => Reason::TestData,
        "test" | "tests" | "e2e" if !holds_environments(parent, index) => Reason::TestData,
        "bindata" => Reason::ProgramAssets,
        "examples" | "example" | "samples" => Reason::Examples,
        "docs" | "doc" | "documentation" | "hack" if is_top_of_project(parent, index) => {
            Reason::Documentation
        }
        _ => return None,
    };
    // A chart's own folders go with the chart.
    if has_file(parent, CHART, index) {
        None
    } else {
        Some(reason)
    }
}

/// True if the subfolders of `folder` are environments. `test` is then the name of one, and holds
/// no test data.
fn holds_environments(folder: &Path, index: &Index) -> bool {
    matches!(
        file_name(folder),
        "overlays" | "envs" | "environments" | "clusters"
    ) || ["dev", "stage", "staging", "prod", "production"]
        .iter()
        .any(|name| index.folder(&folder.join(name)).is_some())
}

/// Deeper down than the top of a project, `docs` may as well be an application that serves them.
fn is_top_of_project(folder: &Path, index: &Index) -> bool {
    folder.join(".git").exists()
        || ["go.mod", "Makefile", "README.md"]
            .iter()
            .any(|name| has_file(folder, name, index))
}

fn has_file(folder: &Path, name: &str, index: &Index) -> bool {
    index
        .folder(folder)
        .is_some_and(|listing| listing.has(name))
}

/// Whether the file is test data or vendored code.
pub fn is_fixture(file: &Path, root: &Path, index: &Index) -> bool {
    let mut reasons = reasons_down_to(file.parent().unwrap_or(file), root, index);
    reasons.any(|it| matches!(it, Reason::TestData | Reason::Vendored))
}

pub fn is_example(folder: &Path, root: &Path, index: &Index) -> bool {
    reasons_down_to(folder, root, index).any(|it| it == Reason::Examples)
}

/// What the names of the folders between `root` and `folder` say, with that of `folder` itself.
fn reasons_down_to(folder: &Path, root: &Path, index: &Index) -> impl Iterator<Item = Reason> {
    folder
        .ancestors()
        .take_while(move |above| above.starts_with(root) && *above != root)
        .filter_map(|above| by_name(above, index))
}
