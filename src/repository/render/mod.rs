//! Settles what applies the PATHs, and runs the programs that turn them into objects.

pub mod flux;
pub mod helm;
mod kustomize;
mod program;
pub mod recipe;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::base::source::file_name;
use crate::kube::manifest::File;
use crate::order::applier::{detect_applier, detect_controller};
use crate::repository::files as read;
use crate::repository::folder::Folder;
use crate::repository::load::{Error, STDIN, Settings, repository};
use crate::set::owner::Owner;
use crate::set::source_map::Rendering;
use crate::set::{Applier, IMAGE_REFERENCES, Input, has_yaml_extension};
use recipe as kustomization;

pub struct Loaded {
    pub inputs: Vec<Input>,
    pub applier: Applier,
    pub evidence: String,
    pub rendering: Option<Rendering>,
    pub owner: Option<Owner>,
}

/// One PATH to render.
pub struct Job<'a> {
    pub folder: &'a Folder,
    pub argument: usize,
    pub applier: Applier,
    pub owner: Option<&'a Owner>,
    pub settings: &'a Settings,
    pub existing: &'a [Arc<File>],
}

/// A folder that a program renders, and the applier that is named after that program.
type Project = (Folder, Applier);

pub fn load(settings: &Settings, existing: &[Arc<File>]) -> Result<Loaded, Error> {
    let projects: Vec<Option<Project>> = settings.paths.iter().map(|path| project(path, settings.applier)).collect();
    let mut loaded = choose(settings, &projects)?;
    let (applier, mut rendering) = (loaded.applier, None);
    let mut plain = std::mem::take(&mut loaded.inputs).into_iter().peekable();
    for (argument, (path, project)) in settings.paths.iter().zip(&projects).enumerate() {
        let files: Vec<Input> = std::iter::from_fn(|| plain.next_if(|input| input.argument == argument)).collect();
        let folder = project.as_ref().map(|(folder, _)| folder.clone()).or_else(|| Folder::new(path));
        let Some(folder) = folder.filter(|_| path != Path::new(STDIN)) else {
            let is_piped_chart = applier == Applier::Helm && path == Path::new(STDIN);
            let templates = files.first().filter(|_| is_piped_chart).and_then(helm::split);
            loaded.inputs.extend(templates.unwrap_or(files));
            continue;
        };
        let job = Job { folder: &folder, argument, applier, owner: loaded.owner.as_ref(), settings, existing };
        loaded.inputs.extend(match project {
            Some(_) if settings.defers_rendering => return Err(Error::Deferred),
            Some((_, Applier::Helm)) => helm::template(&job, rendering.get_or_insert_default())?,
            Some(_) => kustomize::build(&job, std::slice::from_ref(&folder.real), rendering.get_or_insert_default())?,
            None if applier == Applier::Flux => collect(&job, files, &mut rendering)?,
            None if applier == Applier::Kustomize && projects.iter().all(Option::is_none) => {
                return Err(Error::NoManifests(path.display().to_string(), "found no kustomization.yaml"));
            }
            None => files,
        });
    }
    if let Some(rendering) = &mut rendering {
        let objects = loaded.inputs.iter().flat_map(|input| &input.file.objects);
        let names = objects.flat_map(|object| [&object.kind, " ", &object.namespace, " ", &object.name, " "]);
        rendering.secrets.except_in(&names.collect::<String>());
        let is_open = settings.applier.is_none() && loaded.owner.is_none();
        if let Some(controller) = detect_controller(&loaded.inputs).filter(|_| is_open) {
            (loaded.applier, loaded.evidence) = controller;
        }
    }
    Ok(Loaded { rendering, ..loaded })
}

/// The chart or the kustomization that a PATH stands for, under the applier that was asked for.
fn project(path: &Path, asked: Option<Applier>) -> Option<Project> {
    let names_own_file = file_name(path) == helm::CHART || kustomization::FILE_NAMES.contains(&file_name(path));
    let folder = Folder::new(if names_own_file && path.is_file() { path.parent()? } else { path })?;
    let (takes_chart, takes_kustomization) = match asked {
        None => (true, !folder.real.join(IMAGE_REFERENCES).exists()),
        Some(Applier::ArgoCd) => (true, true),
        Some(applier) => (applier == Applier::Helm, matches!(applier, Applier::Kustomize | Applier::Flux)),
    };
    if takes_chart && folder.real.join(helm::CHART).is_file() {
        return Some((folder, Applier::Helm));
    }
    (takes_kustomization && kustomization::file_in(&folder.real).is_some()).then_some((folder, Applier::Kustomize))
}

/// The applier and the owner, with the files of the PATHs that are no projects.
fn choose(settings: &Settings, projects: &[Option<Project>]) -> Result<Loaded, Error> {
    let (arguments, paths): (Vec<usize>, Vec<PathBuf>) =
        settings.paths.iter().cloned().enumerate().filter(|(argument, _)| projects[*argument].is_none()).unzip();
    let mut inputs = super::load::inputs(&paths, settings)?;
    inputs.iter_mut().for_each(|input| input.argument = arguments[input.argument]);

    let is_piped_chart = || settings.paths == [Path::new(STDIN)] && inputs.first().and_then(helm::split).is_some();
    let (applier, evidence) = match (settings.applier, projects.iter().flatten().next()) {
        (Some(applier), _) => (applier, "as asked".to_owned()),
        (None, Some((_, Applier::Helm))) => (Applier::Helm, format!("found {}", helm::CHART)),
        (None, Some(_)) => (Applier::Kustomize, "found a kustomization".to_owned()),
        (None, None) => match detect_applier(&inputs) {
            fallback @ (Applier::Sequential, _) => detect_controller(&inputs)
                .or_else(|| {
                    is_piped_chart().then(|| (Applier::Helm, "found the comments of `helm template`".to_owned()))
                })
                .unwrap_or(fallback),
            found => found,
        },
    };
    let may_be_owned = match settings.applier {
        Some(asked) => matches!(asked, Applier::ArgoCd | Applier::Flux),
        None => !matches!(applier, Applier::Cvo | Applier::Bootstrap),
    };
    let owner = match (settings.paths.as_slice(), projects) {
        (_, [Some((folder, _))]) if may_be_owned => repository::owner(folder, settings),
        ([path], _) if may_be_owned => (Folder::new(path)
            .filter(|folder| repository::is_worth_a_search(folder, &inputs)))
        .and_then(|folder| repository::owner(&folder, settings)),
        _ => None,
    };
    // Flux renders no chart by itself.
    let owner = owner.filter(|owner| owner.applier != Applier::Flux || applier != Applier::Helm);
    let (applier, evidence) = owner.as_ref().map_or((applier, evidence), |owner| {
        (owner.applier, format!("{} in {} points here", *owner.object, owner.object.source.path.display()))
    });
    Ok(Loaded { inputs, applier, evidence, rendering: None, owner })
}

/// A folder with no kustomization, as Flux takes it. It is built only where that changes something.
fn collect(job: &Job, mut files: Vec<Input>, rendering: &mut Option<Rendering>) -> Result<Vec<Input>, Error> {
    let entries = flux::entries(&job.folder.real);
    let shown: FxHashSet<PathBuf> = entries.iter().map(|path| job.folder.show(path)).collect();
    files.retain(|input| shown.contains(input.path()));
    let kept: FxHashSet<&Path> = files.iter().map(Input::path).collect();
    let mut resources = flux::resources(&entries);
    resources.retain(|path| path.is_dir() || kept.contains(job.folder.show(path).as_path()));
    if resources.is_empty() || !resources.iter().any(|path| path.is_dir()) && !flux::changes(job.owner, &files) {
        return Ok(files);
    } else if job.settings.defers_rendering {
        return Err(Error::Deferred);
    }
    let built = kustomize::build(job, &resources, rendering.get_or_insert_default())?;
    files.retain(|input| !has_yaml_extension(input.path()));
    Ok(built.into_iter().chain(files).collect())
}
