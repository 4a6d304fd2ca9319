//! Builds with kustomize, and asks it for the origin of each object. No file of the user's is
//! touched: the build runs in a mirror, where their kustomization is edited as its controller
//! would, or else wrapped in one of ours.

mod after_failure;
mod failure;
mod merge_keys;
mod origin;
mod run;
mod wrapped;

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::argocd::ApplicationSource;
use super::boundary::Boundary;
use super::helm_charts::{Kustomizations, Origins};
use super::kustomization::{self, KustomizationTree};
use super::program::{self};
use super::{Job, RenderFailure, RenderedFile, post_build, unrendered};
use crate::base::paths;
use crate::base::source::{Location, Source};
use crate::config::Settings;
use crate::diagnostic::Diagnostic;
use crate::owners::argocd::BuildOptions;
use crate::owners::flux::is_flux_kustomization;
use crate::set::Applier;
use crate::set::source_map::{RecipeLayer, Rendering};
use crate::system::files::EntryKind;
use crate::system::folder::Folder;
use crate::yaml;

/// Builds `resources`, which are canonical: the folder itself, or what Flux collects from it.
pub(super) fn build(
    job: &Job,
    folder: &Folder,
    resources: &[PathBuf],
    application: Option<&ApplicationSource>,
    rendering: &mut Rendering,
) -> Result<Vec<RenderedFile>, RenderFailure> {
    let is_collected = resources != [folder.real.clone()];
    let boundary = if is_collected {
        Boundary::around(folder, job)
    } else {
        job.boundary(folder)
    };
    let mut tree = KustomizationTree::read(
        job,
        folder,
        &boundary,
        resources,
        owners_layers(job, application),
    );
    if job.owner.is_none()
        && job.settings.applier.is_none()
        && lists_flux_kustomization(&tree, folder, job)
    {
        let settings = &Settings {
            applier: Some(Applier::Flux),
            ..job.settings.clone()
        };
        return build(
            &Job { settings, ..*job },
            folder,
            resources,
            application,
            rendering,
        );
    }
    kustomization::add_recipe(&tree, folder, &boundary, job.files, rendering);
    rendering
        .files
        .extend(kustomization::list_files(&tree, folder, job));

    let mut kustomizations = Vec::new();
    let mut own = None;
    for branch in tree.of_repository().filter(|branch| !branch.is_of_owner) {
        if branch.folder == folder.real {
            own = Some(branch.layer.clone());
        } else {
            kustomizations.push((branch.folder.clone(), branch.layer.clone()));
        }
    }
    let own = own.unwrap_or_else(|| generated(job, folder, resources, is_collected));
    // The owner's components are read after the folder's own kustomization, which is to list them.
    kustomizations.push((folder.real.clone(), own.clone()));
    rendering.keeps_listing |= own.root["sortOptions"]["order"].text() == "fifo";

    let remote_failure = tree.failure.take();
    let build = KustomizeBuild {
        job,
        folder,
        tree: &tree,
        own: &own,
        kustomizations: &kustomizations,
        application,
        is_collected,
        boundary: &boundary,
    };
    let mut faults = None;
    let built = build
        .whole(resources, remote_failure, rendering, &mut faults)
        .or_else(|failure| build.go_on_after(failure, faults, rendering))?;
    let documents = built
        .output
        .stdout
        .split_inclusive("\n---\n")
        .filter(|text| !text.trim().is_empty());
    let files = documents
        .map(|text| build.read_document(&built, text))
        .collect();
    Ok(post_build::apply(job, files, rendering)
        .into_iter()
        .map(|file| (file, 0))
        .collect())
}

fn build_options<'a>(job: &Job<'a>) -> Option<&'a BuildOptions> {
    job.part()?.build_options.as_ref()
}

fn advise_build_option(flag: &str, finding: Diagnostic, options: &BuildOptions) -> Diagnostic {
    finding
        .citing(options.settings.clone(), "Argo CD's settings are here")
        .help(format!(
            "add `{flag}` to `kustomize.buildOptions` in argocd-cm"
        ))
}

/// What the source includes from another repository is not missing, but it is not here either.
fn require_none_included(job: &Job, tree: &KustomizationTree) -> Result<(), RenderFailure> {
    let included = job
        .part()
        .map(|part| &part.included[..])
        .unwrap_or_default();
    for (name, listing) in &tree.absent {
        let path = paths::absolute(&listing.path().with_file_name(name));
        if included.iter().any(|folder| path.starts_with(folder)) {
            return Err(unrendered(
                "it builds on a folder that its source includes from another repository",
                format!("put a copy at {name} before the check, as with a git submodule"),
            ));
        }
    }
    Ok(())
}

/// Such a folder is a root of Flux's, which builds it with no restriction on the files that it may
/// read.
fn lists_flux_kustomization(tree: &KustomizationTree, folder: &Folder, job: &Job) -> bool {
    tree.resources.iter().any(|(path, _)| {
        let file = job
            .files
            .manifest(&folder.show(path), EntryKind::Other, None);
        file.is_ok_and(|file| file.objects.iter().any(is_flux_kustomization))
    })
}

/// The parts of the set's owner that act as a kustomization.
fn owners_layers(job: &Job, application: Option<&ApplicationSource>) -> Vec<RecipeLayer> {
    let mut layers = Vec::new();
    for layer in application
        .iter()
        .flat_map(|application| &application.layers)
    {
        if let Some(options) = layer.root.get("kustomize") {
            layers.push(RecipeLayer {
                source: Arc::clone(&layer.source),
                root: Arc::new(options.clone()),
            });
        }
    }
    if let Some(owner) = job.owner
        && let Some(overrides) = owner
            .kustomization()
            .and_then(|kustomization| kustomization.overrides.clone())
    {
        layers.push(RecipeLayer {
            source: Arc::clone(&owner.object.source),
            root: Arc::new(overrides),
        });
    }
    layers
}

/// The kustomization that Flux writes for a folder that has none. It is empty for one that cannot
/// be read.
fn generated(job: &Job, folder: &Folder, resources: &[PathBuf], is_collected: bool) -> RecipeLayer {
    let path = kustomization::file_in(&folder.real, job.files)
        .map_or_else(|| folder.name(), |file| folder.show(&file));
    let listed: Value = resources
        .iter()
        .map(|path| format!("./{}", paths::relative(path, &folder.real).display()))
        .collect();
    let root = if is_collected {
        yaml::roots(&json!({"resources": listed}).to_string()).next()
    } else {
        None
    };
    RecipeLayer {
        source: Arc::new(Source::new(path, "")),
        root: Arc::new(root.unwrap_or_else(|| yaml::ABSENT.clone())),
    }
}

/// The key that lists the first chart of a build.
fn first_chart(kustomizations: &Kustomizations, job: &Job) -> Option<Location> {
    for (_, layer) in kustomizations {
        if let Some(chart) = kustomization::inflated_charts(layer, job.files).first() {
            let key = if chart.listed_as.is_some() {
                "generators"
            } else {
                "helmCharts"
            };
            return Some(layer.source.at(layer.root.entry(key)?.key_span));
        }
    }
    None
}

struct KustomizeBuild<'a> {
    job: &'a Job<'a>,
    folder: &'a Folder,
    tree: &'a KustomizationTree,
    /// The folder's own kustomization.
    own: &'a RecipeLayer,
    /// The repository's kustomizations, with `own` as the last.
    kustomizations: &'a Kustomizations,
    application: Option<&'a ApplicationSource<'a>>,
    is_collected: bool,
    boundary: &'a Boundary,
}

/// What a build does with the remote bases and files that have no synced copy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Remotes {
    Kept,
    LeftOut,
}

struct Built {
    output: program::Output,
    /// Where the origins in the output start.
    folder: PathBuf,
    inflated: Origins,
}
