//! Reads and renders one set. The stages after this one read no manifest from disk.

mod absent;
mod applier;
mod needed;
mod previous;
mod schedule;
mod shared;
mod vendored;
pub mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::Programs;
use rustc_hash::FxHashSet;

pub use applier::BUNDLE_ANNOTATIONS;
pub use shared::Shared;

use super::{Entry, Project, deploy};
use crate::base::paths::absolute;
use crate::base::wording;
use crate::discover::index::Index;
use crate::kube::target::{Platform, Target, Version};
use crate::lock::Synced;
use crate::order::applier::detect_platform;
use crate::order::applier::install_folder::ConfigFile;
use crate::render::{Job, flux, helm};
use crate::set::existing::ExistingNames;
use crate::set::graph::SetId;
use crate::set::{Applier, Input, Set, any_input};
use crate::system::files::STDIN;
use crate::system::folder::Folder;
use crate::system::{Error, Files};
use crate::validate::schema::Catalog;

/// What loading draws on, apart from the set's own entry.
#[derive(Clone, Copy)]
pub struct Loader<'a> {
    pub files: &'a Files,
    pub index: &'a Index,
    pub synced: &'a Synced,
    pub shared: &'a Shared,
}

impl Project {
    /// One set, which does not know its position in the graph yet. A chart sees the CRDs of the `earlier` sets.
    pub fn load_set(&self, id: SetId, earlier: &[&Set], programs: Programs) -> Result<Set, Error> {
        let entry = &self.sets[id];
        let set = entry.built.get().cloned().map_or_else(|| self.loader().load(entry, earlier, programs), Ok)?;
        let owner = set.owner.as_ref().and(entry.owner.clone());
        Ok(Set { owner, kustomizations: Arc::clone(&self.kustomizations), ..set })
    }

    /// The schemas for a set. Sets with the same target and the same `schemas` share them.
    pub fn catalog(&self, entry: &Entry, set: &Set) -> Result<Arc<Catalog>, Error> {
        self.shared.catalog(&entry.settings, set.target, &self.synced)
    }

    pub fn loader(&self) -> Loader<'_> {
        Loader { files: &self.files, index: &self.index, synced: &self.synced, shared: &self.shared }
    }
}

impl Loader<'_> {
    pub fn load(&self, entry: &Entry, earlier: &[&Set], programs: Programs) -> Result<Set, Error> {
        let (settings, existing) = (&entry.settings, self.shared.existing(&entry.settings)?);
        let (mut inputs, mut problems) = match entry.plain_files(self.files) {
            Ok(walked) => (walked.inputs.clone(), walked.unreadable.clone()),
            Err(Error::Unreadable { path, reason }) if entry.is_discovered => {
                (Vec::new(), vec![walk::unreadable_folder(&path, &reason)])
            }
            Err(error) => return Err(error),
        };
        let in_cluster = existing.iter().flat_map(|manifests| &manifests.files).map(|file| &**file);
        let job = Job {
            settings,
            owner: entry.owner.as_deref(),
            in_cluster: in_cluster.chain(earlier.iter().flat_map(|set| set.files())).collect(),
            earlier_secrets: earlier.iter().filter_map(|set| Some(&set.rendering.as_ref()?.secrets)).collect(),
            files: self.files,
            synced: self.synced,
            versions: &self.shared.versions,
            cache: &self.shared.renderings,
            programs,
        };
        problems.extend(absent::take_links_out(&job, entry, &mut inputs));
        let mut rendering = None;
        for (argument, renderer) in entry.renderers.iter().enumerate() {
            if let Some(renderer) = renderer {
                inputs.extend(renderer.render(&job, argument, rendering.get_or_insert_default())?);
            }
        }
        let (applier, evidence) = applier::choose(entry, &inputs);
        let may_be_installers = applier.is_installer() || applier == Applier::Sequential && settings.applier.is_none();
        let is_config = |input: &Input| ConfigFile::of(&input.file.source).is_some();
        // Few sets have such a file, and the search is parallel where `retain` is not.
        if may_be_installers && any_input(&inputs, is_config) {
            inputs.retain(|input| !is_config(input));
        }
        if entry.is_merged {
            merge(&mut inputs);
        }
        for (argument, path) in entry.plain_paths() {
            let take = |inputs: &mut Vec<Input>| inputs.extract_if(.., |input| input.argument == argument).collect();
            match (applier, Folder::new(path)) {
                (Applier::Helm, _) if path == Path::new(STDIN) => {
                    let piped: Vec<Input> = take(&mut inputs);
                    inputs.extend(piped.into_iter().flat_map(helm::split));
                }
                (Applier::Flux, Some(folder)) => {
                    problems.extend(flux::files_of_tools(&job, &folder));
                    let walked = take(&mut inputs);
                    inputs.extend(flux::build_folder(&job, &folder, argument, walked, &mut rendering)?);
                }
                (Applier::Kustomize, Some(_)) if rendering.is_none() => {
                    return Err(Error::NoManifests(path.display().to_string(), "found no kustomization.yaml"));
                }
                _ => {}
            }
        }
        inputs.sort_by_key(|input| input.argument);
        if let Some(rendering) = &mut rendering {
            problems.extend(absent::uncommitted_files(&job, rendering));
            let objects = inputs.iter().flat_map(|input| &input.file.objects);
            let names = objects.flat_map(|object| [&object.kind, " ", &object.namespace, " ", &object.name, " "]);
            rendering.secrets.except_in(&names.collect::<String>());
        }

        let platform = settings.platform.unwrap_or_else(|| detect_platform(applier, &inputs, &existing));
        let target = Target { version: settings.version.unwrap_or(Version::NEWEST), platform };
        let mut set = Set {
            inputs,
            rendering: rendering.map(Arc::new),
            owner: entry.owner.clone().filter(|owner| owner.applier == applier),
            problems,
            existing,
            existing_names: ExistingNames(settings.existing_names.clone()),
            declarations: settings.declarations.clone(),
            placeholders: settings.placeholders.clone(),
            namespace: settings.namespace.clone(),
            evidence,
            is_guessed: entry.is_discovered && settings.applier.is_none() && applier == Applier::Sequential,
            ..Set::new(settings.paths.clone(), applier, target)
        };
        require_contents(entry, &set)?;
        deploy::add_leads(&mut set, self);
        if platform == Platform::OpenShift {
            set.vendored = vendored::openshift_crds(&set, self.files);
        }
        if let Some(Ok(api)) = settings.openshift_version.map(|release| self.synced.openshift_api(release)) {
            set.openshift_api = vendored::crds_below(&api, &set, self.files);
        }
        set.unsynced.extend(self.synced.missing_schemas(settings.openshift_version));
        Ok(set)
    }
}

/// Makes one folder of all the PATHs. Of two files with one name, the one that is copied later stays.
fn merge(inputs: &mut Vec<Input>) {
    let mut names = FxHashSet::default();
    inputs.reverse();
    inputs.retain(|input| input.depth > 1 || names.insert(input.name().to_owned()));
    inputs.reverse();
    inputs.iter_mut().for_each(|input| input.argument = 0);
}

/// A set with nothing to check, and no finding that says why, must not pass for a sound one.
fn require_contents(entry: &Entry, set: &Set) -> Result<(), Error> {
    let is_excluded = || set.paths.iter().all(|path| entry.settings.exclude.is_match(absolute(path)));
    let is_empty = |reason| Err(Error::RendersNothing { path: set.paths[0].clone(), reason });
    match (set.is_rendered(), set.inputs.is_empty()) {
        _ if set.problems().next().is_some() => Ok(()),
        (true, true) if set.rendering.iter().any(|rendering| !rendering.unrendered_charts.is_empty()) => Ok(()),
        (true, true) => is_empty("it renders to nothing"),
        (true, false) => Ok(()),
        (false, true) if is_excluded() => {
            Err(Error::NoManifests(names(&set.paths), "`exclude` in the config leaves it out"))
        }
        (false, _) => require_manifests(&set.paths, &set.inputs),
    }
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
