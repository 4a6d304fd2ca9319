//! Reads and renders one set. The stages after this one read no manifest from disk.

mod absent;
mod applier;
mod commands;
mod guess;
mod leads;
mod needed;
mod previous;
mod samples;
mod schedule;
mod selection;
mod shared;
mod survey;
mod unrendered_values;
mod unseen;
mod vendored;
pub mod walk;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use rustc_hash::FxHashSet;

pub use schedule::Scheduler;
pub use shared::{ProgramResults, Shared};
pub use survey::Survey;

use super::SetEntry;
use crate::base::paths::absolute;
use crate::base::wording;
use crate::config::Programs;
use crate::diagnostic::Diagnostic;
use crate::kube::manifest::{File, Lists};
use crate::kube::target::{Platform, Target, Version};
use crate::lock::Synced;
use crate::order::applier::install_folder::ConfigFile;
use crate::order::applier::{detect_platform, render_cvo_template};
use crate::render::{InCluster, Job, flux, helm, jsonnet};
use crate::set::existing::ExistingNames;
use crate::set::source_map::Rendering;
use crate::set::steady::{SteadyObjects, Variation};
use crate::set::{Applier, Input, Set, any_input};
use crate::system::folder::Folder;
use crate::system::{Error, Files, STDIN};

/// What loading draws on, apart from the set's own entry.
#[derive(Clone, Copy)]
pub struct Loader<'a> {
    pub files: &'a Files,
    pub synced: &'a Synced,
    pub shared: &'a Shared,
}

pub struct BuiltSet {
    pub set: Result<Set, Error>,
    /// How many earlier sets it was given.
    pub earlier_count: usize,
}

/// The files of a set on their way from the disk to the applier.
struct Gathered {
    inputs: Vec<Input>,
    rendering: Option<Rendering>,
    problems: Vec<Diagnostic>,
}

impl Loader<'_> {
    /// A chart sees the CRDs of the `earlier` sets, and Flux takes values and variables from them.
    pub fn load(&self, entry: &SetEntry, earlier: &[&Set]) -> Result<Set, Error> {
        match entry.survey.get() {
            Some(survey) if survey.is_complete => survey.set.clone(),
            _ => self.load_with(entry, earlier, Programs::Run, &Cell::new(false)),
        }
    }

    /// Renders the set a second time, and notes in `first` what came out otherwise.
    pub fn find_random_values(&self, entry: &SetEntry, earlier: &[&Set], first: &Set) {
        let Some(rendering) = first.rendering.as_ref() else {
            return;
        };
        match rendering.variation {
            Variation::None => return,
            Variation::AtRandom => {}
            Variation::WithClock => wait_for_next_second(),
        }
        if let Ok(second) = self.load_with(entry, earlier, Programs::Repeat, &Cell::new(false)) {
            let _ = rendering.steady.set(SteadyObjects::of(first, &second));
        }
    }

    fn load_with(
        &self,
        entry: &SetEntry,
        earlier: &[&Set],
        programs: Programs,
        has_skipped_program: &Cell<bool>,
    ) -> Result<Set, Error> {
        let settings = &entry.settings;
        let existing = self.shared.existing(settings)?;
        let job = Job {
            settings,
            owner: entry.owner.as_deref(),
            argument: 0,
            in_cluster: InCluster::new(&existing, earlier),
            files: self.files,
            synced: self.synced,
            versions: &self.shared.programs.versions,
            cache: &self.shared.programs.renderings,
            programs,
            has_skipped_program,
        };
        let mut gathered = Gathered::of(entry, &job)?;
        let (applier, evidence) = applier::choose(entry, &gathered.inputs, self.files);
        gathered.take_as(applier, entry, &job)?;

        let Gathered {
            inputs,
            rendering,
            problems,
        } = gathered;
        let platform = settings
            .platform
            .unwrap_or_else(|| detect_platform(applier, &inputs, &existing));
        let target = Target {
            version: settings.version.unwrap_or(Version::NEWEST),
            platform,
        };
        let mut set = Set {
            inputs: inputs.into(),
            rendering: rendering.map(Arc::new),
            owner: entry
                .owner
                .clone()
                .filter(|owner| Applier::of(owner) == applier),
            problems,
            existing,
            existing_names: ExistingNames(settings.existing_names.clone()),
            declarations: settings.declarations.clone(),
            placeholders: settings.placeholders.clone(),
            namespace: settings.namespace.clone(),
            is_server_side: settings.is_server_side,
            partly_copied: entry.partly_copied.clone(),
            evidence,
            ..Set::new(settings.paths.clone(), applier, target)
        };
        if !has_skipped_program.get() {
            require_contents(entry, &set)?;
        }
        self.add_surroundings(entry, &mut set);
        if platform == Platform::OpenShift {
            set.vendored = vendored::openshift_crds(&set, self.files);
        }
        if let Some(Ok(api)) = settings
            .openshift_version
            .map(|release| self.synced.openshift_api(release, self.files))
        {
            set.openshift_api = vendored::crds_below(&api, &set, self.files);
        }
        set.unsynced
            .extend(self.synced.missing_schemas(settings.openshift_version));
        Ok(set)
    }

    /// Adds what the files around a set that no owner points at say of how it is applied.
    fn add_surroundings(&self, entry: &SetEntry, set: &mut Set) {
        for copied in &set.partly_copied {
            self.files.record_file(copied.place.path());
        }
        let is_by_kubectl = matches!(set.applier, Applier::Sequential | Applier::Kustomize);
        if !is_by_kubectl || entry.settings.applier.is_some() {
            return;
        }
        set.commands = self.shared.commands.of(set, self.files);
        if let Some(crds) = samples::crds(set, self.files) {
            set.existing.push(Arc::new(crds));
            set.is_samples = true;
        }
    }
}

impl Gathered {
    /// Walks the plain PATHs, and renders the others.
    fn of(entry: &SetEntry, job: &Job) -> Result<Self, Error> {
        let (inputs, problems) = match entry.plain_files(job.files) {
            Ok(walked) => (walked.inputs.clone(), walked.unreadable.clone()),
            Err(Error::Unreadable { path, reason }) if entry.is_discovered => {
                (Vec::new(), vec![walk::unreadable_folder(&path, &reason)])
            }
            Err(error) => return Err(error),
        };
        let mut gathered = Self {
            inputs,
            rendering: None,
            problems,
        };
        for (argument, (path, renderer)) in entry
            .settings
            .paths
            .iter()
            .zip(&entry.renderers)
            .enumerate()
        {
            let job = &Job { argument, ..*job };
            if let Some(renderer) = renderer {
                gathered
                    .inputs
                    .extend(renderer.render(job, gathered.rendering.get_or_insert_default())?);
            } else if let Some(folder) = Folder::new(path, job.files) {
                gathered.problems.extend(absent::take_links_out(
                    job,
                    &folder,
                    &mut gathered.inputs,
                ));
            }
        }
        Ok(gathered)
    }

    /// Does to the plain files what their applier does before it reads them.
    fn take_as(&mut self, applier: Applier, entry: &SetEntry, job: &Job) -> Result<(), Error> {
        let may_be_installers = applier.is_installer()
            || applier == Applier::Sequential && job.settings.applier.is_none();
        // Few sets have such a file, and the search is parallel where `retain` is not.
        if may_be_installers && any_input(&self.inputs, is_installer_config) {
            self.inputs.retain(|input| !is_installer_config(input));
        }
        if entry.is_merged {
            merge(&mut self.inputs);
        }
        if applier == Applier::Cvo {
            read_items_as_fields(&mut self.inputs);
        }
        for (argument, path) in entry.plain_paths() {
            let job = &Job { argument, ..*job };
            match (applier, Folder::new(path, job.files)) {
                (Applier::Helm, _) if path == Path::new(STDIN) => {
                    let piped = self.take_inputs(argument);
                    self.inputs.extend(piped.into_iter().flat_map(helm::split));
                }
                (Applier::Flux, Some(folder)) => {
                    self.problems.extend(flux::files_of_tools(job, &folder));
                    let walked = self.take_inputs(argument);
                    self.inputs.extend(flux::build_folder(
                        job,
                        &folder,
                        walked,
                        &mut self.rendering,
                    )?);
                }
                (Applier::ArgoCd, Some(folder)) => {
                    let evaluated = jsonnet::evaluate_folder(job, &folder, &mut self.rendering)?;
                    self.inputs.extend(evaluated);
                }
                (Applier::Kustomize, Some(_)) if self.rendering.is_none() => {
                    return Err(Error::NoManifests(
                        path.display().to_string(),
                        "found no kustomization.yaml",
                    ));
                }
                _ => {}
            }
        }
        self.inputs.sort_by_key(|input| input.argument);
        if let Some(rendering) = &mut self.rendering {
            self.problems
                .extend(absent::uncommitted_files(job, rendering));
            let objects = self.inputs.iter().flat_map(|input| &input.file.objects);
            let names = objects
                .flat_map(|object| [&object.kind, " ", &object.namespace, " ", &object.name, " "]);
            rendering.secrets.except_in(&names.collect::<String>());
        }
        Ok(())
    }

    fn take_inputs(&mut self, argument: usize) -> Vec<Input> {
        self.inputs
            .extract_if(.., |input| input.argument == argument)
            .collect()
    }
}

/// Templates print the time to the second.
fn wait_for_next_second() {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    std::thread::sleep(Duration::from_secs(now.as_secs() + 1).saturating_sub(now));
}

fn is_installer_config(input: &Input) -> bool {
    ConfigFile::of(&input.file.source).is_some()
}

/// The CVO expands no list, so to it `items` is a field like any other.
fn read_items_as_fields(inputs: &mut [Input]) {
    for input in inputs {
        if input.file.lists().next().is_some() {
            let source = Arc::clone(&input.file.source);
            let rendered = render_cvo_template(&source);
            input.file = Arc::new(File::read_with(source, rendered.as_deref(), Lists::ByKind));
        }
    }
}

/// Makes one folder of all the PATHs. Of two files with one name, the one that is copied later
/// stays.
fn merge(inputs: &mut Vec<Input>) {
    let mut names = FxHashSet::default();
    inputs.reverse();
    inputs.retain(|input| input.depth > 1 || names.insert(input.name().to_owned()));
    inputs.reverse();
    for input in inputs {
        input.argument = 0;
    }
}

/// A set with nothing to check, and no finding that says why, must not pass for a sound one.
fn require_contents(entry: &SetEntry, set: &Set) -> Result<(), Error> {
    if entry.is_emptied || set.problems().next().is_some() {
        return Ok(());
    }
    match &set.rendering {
        Some(rendering) if set.inputs.is_empty() && rendering.unrendered_charts.is_empty() => {
            Err(Error::RendersNothing {
                path: set.paths[0].clone(),
                reason: "it renders to nothing",
            })
        }
        Some(_) => Ok(()),
        None if set.inputs.is_empty()
            && set
                .paths
                .iter()
                .all(|path| entry.settings.exclude.is_match(absolute(path))) =>
        {
            Err(Error::NoManifests(
                names(&set.paths),
                "`exclude` in the config leaves it out",
            ))
        }
        None => require_manifests(&set.paths, &set.inputs),
    }
}

fn require_manifests(paths: &[PathBuf], inputs: &[Input]) -> Result<(), Error> {
    for input in inputs {
        if !input.file.objects.is_empty()
            || input.has_manifest_extension() && input.file.has_manifest()
        {
            return Ok(());
        }
    }
    let reason = if inputs.iter().any(Input::has_manifest_extension) {
        "no document has an apiVersion and a kind"
    } else {
        "found no .yaml, .yml or .json file"
    };
    Err(Error::NoManifests(names(paths), reason))
}

fn names(paths: &[PathBuf]) -> String {
    let paths = paths.iter().map(|path| {
        if path == Path::new(STDIN) {
            Path::new("standard input")
        } else {
            path
        }
    });
    wording::list(paths.map(Path::display), "or")
}
