//! Builds with kustomize. A kustomization in a temporary folder wraps the user's, and asks for the origin
//! of each object, so that no file of theirs is touched.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

use super::cleanup::Scratch;
use super::recipe::Reader;
use super::{Failure, Job, Output, flux, program, unrendered};
use crate::base::paths;
use crate::base::source::{Location, Source};
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::manifest::File;
use crate::repository::folder::Folder;
use crate::repository::index::kustomization;
use crate::set::Applier;
use crate::set::source_map::is_remote;
use crate::set::source_map::{Layer, Rendering};
use crate::yaml;

const ORIGIN: &str = "    config.kubernetes.io/origin: |\n";

/// The fields that an Application and a Flux Kustomization have in common with a kustomization.
const OVERRIDES: [&str; 4] = ["namePrefix", "nameSuffix", "patches", "commonLabels"];

/// Builds `resources`, which are canonical: the folder itself, or what Flux collects from it.
pub(super) fn build(
    job: &Job,
    folder: &Folder,
    resources: &[PathBuf],
    rendering: &mut Rendering,
) -> Result<Vec<Output>, Failure> {
    let mut reader = Reader::new(folder, job.files, rendering);
    resources.iter().for_each(|resource| reader.resource(resource));
    let own_file = kustomization::file_in(&folder.real).map(|file| folder.show(&file));
    let own = reader.rendering.recipe.layers.iter().rfind(|layer| Some(&layer.source.path) == own_file.as_ref());
    let (own, top) = match own {
        Some(layer) => (layer.root.clone(), Arc::clone(&layer.source)),
        None => (yaml::ABSENT.clone(), Arc::new(Source::new(own_file.unwrap_or(folder.name()), ""))),
    };
    let overrides = overrides(job);
    let no_scratch = |error| unrendered(format!("no temporary folder: {error}"), "set TMPDIR to a writable one");
    let guard = Scratch::new().map_err(no_scratch)?;
    let scratch = guard.path();
    let wrapper = wrapper(folder, scratch, resources, &own, overrides.as_ref());
    std::fs::write(scratch.join("kustomization.yaml"), wrapper.to_string()).map_err(no_scratch)?;
    let is_changed = overrides.is_some();
    overrides.into_iter().for_each(|layer| reader.layer(&folder.real, layer));
    let (has_remote_base, absent) = (reader.has_remote_base(), reader.absent);
    rendering.keeps_listing |= own["sortOptions"]["order"].text() == "fifo";

    let is_collected = resources != [folder.real.clone()];
    let mut output = run(job, scratch, is_collected)?;
    if !output.succeeded && !is_changed && !is_collected && !has_remote_base {
        // The message is then the one that the user would see.
        output = run(job, &folder.real, is_collected)?;
    }
    if !output.succeeded {
        rendering.problems.push(failure(folder, &output, &top, &absent, rendering)?);
        return Ok(Vec::new());
    }
    let documents = output.stdout.split_inclusive("\n---\n").filter(|text| !text.trim().is_empty());
    let outputs = documents.map(|text| {
        let (text, origin) = without_origin(text.strip_suffix("---\n").unwrap_or(text));
        let origin = origin.and_then(|origin| scratch.join(origin).canonicalize().ok());
        let path = origin.map_or_else(|| top.path.clone(), |origin| folder.show(&origin));
        (File::read(Source::rendered(path, flux::substitute(job.owner, text), None)), 0)
    });
    Ok(outputs.collect())
}

/// What the set's owner adds to the build.
fn overrides(job: &Job) -> Option<Layer> {
    let owner = job.owner?;
    let root = owner.overrides();
    let mut keys = OVERRIDES.into_iter().chain(["components", "namespace", "targetNamespace"]);
    keys.any(|key| root.get(key).is_some())
        .then(|| Layer { source: Arc::clone(&owner.object.source), root: root.clone() })
}

fn wrapper(
    folder: &Folder,
    scratch: &Path,
    resources: &[PathBuf],
    own: &yaml::Node,
    overrides: Option<&Layer>,
) -> Value {
    // kustomize takes no absolute path for a folder.
    let relative = |path: &Path| paths::relative(path, scratch).display().to_string();
    let mut wrapper = json!({"buildMetadata": ["originAnnotations"]});
    let list = if own["kind"].text() == "Component" { "components" } else { "resources" };
    wrapper[list] = resources.iter().map(|path| relative(path)).collect();
    // Only the outermost kustomization sorts.
    if let Some(options) = own.get("sortOptions") {
        wrapper["sortOptions"] = options.to_json();
    }
    let Some(Layer { root, .. }) = overrides else { return wrapper };
    for key in OVERRIDES.into_iter().filter(|key| root.get(key).is_some()) {
        wrapper[key] = root[key].to_json();
    }
    if let Some(namespace) = root.get("targetNamespace").or(root.get("namespace")) {
        wrapper["namespace"] = namespace.to_json();
    }
    if let Some(components) = root.get("components") {
        let paths = components.items().iter().map(|item| folder.real.join(item.text()));
        let paths = paths.filter(|path| path.exists() || !root["ignoreMissingComponents"].is_true());
        wrapper["components"] = paths.map(|path| relative(&path.canonicalize().unwrap_or(path))).collect();
    }
    wrapper
}

/// Plugins, functions and Helm charts are off unless a flag turns them on, and none does.
fn run(job: &Job, target: &Path, is_collected: bool) -> Result<program::Output, Failure> {
    for (name, verb) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        let mut command = Command::new(name);
        command.arg(verb).arg(target);
        // Flux lifts the restriction, and Argo CD can be told to.
        if job.owner.is_some() || job.settings.applier.is_some_and(Applier::is_controller) || is_collected {
            command.arg("--load-restrictor=LoadRestrictionsNone");
        }
        if let Some(output) = program::run(command)? {
            return Ok(output);
        }
    }
    Err(unrendered("neither kustomize nor kubectl is on PATH", "install one of the two"))
}

/// A document of the output without the annotation that was asked for, and the local file that it names.
fn without_origin(text: &str) -> (String, Option<String>) {
    let metadata = text.find("\nmetadata:\n").unwrap_or(0);
    let Some(at) = text[metadata..].find(&format!("\n{ORIGIN}")).map(|at| metadata + at + 1) else {
        return (text.to_owned(), None);
    };
    let (above, rest) = (&text[..at], &text[at + ORIGIN.len()..]);
    let length = rest.split_inclusive('\n').take_while(|line| line.starts_with("      ")).map(str::len).sum();
    let (origin, below) = rest.split_at(length);
    let above = above.strip_suffix("  annotations:\n").filter(|_| !below.starts_with("    ")).unwrap_or(above);
    let origin = yaml::roots(origin).next().filter(|root| root.get("repo").is_none());
    let path = origin.and_then(|root| Some(root.get("path").or(root.get("configuredIn"))?.text().to_owned()));
    (format!("{above}{below}"), path)
}

/// A fault of the files is a finding. What this machine cannot build leaves the set unchecked.
fn failure(
    folder: &Folder,
    output: &program::Output,
    top: &Arc<Source>,
    absent: &[(String, Location)],
    rendering: &Rendering,
) -> Result<Diagnostic, Failure> {
    let said = output.complaint();
    let (complaint, quoted) = (said.unmasked(), || format!("kustomize says: {}", said.shown(rendering, [])));
    let by_hand = "build it yourself, and pipe the output to `kubeorder --applier kustomize -`";
    // The message may give a relative path in full.
    let culprit = absent.iter().find(|(name, _)| complaint.contains(name.trim_start_matches(['.', '/'])));
    if let Some((_, location)) = culprit.filter(|(name, _)| is_remote(name)) {
        let (file, line) = (location.path().display(), location.start().line);
        let help = format!("check the address at {file}:{line} and your network, or keep a copy in the repository");
        return Err(unrendered("a remote base cannot be fetched", format!("{help}\n{}", quoted())));
    }
    if ["--enable-helm", "external plugins disabled", "unable to find plugin root"]
        .iter()
        .any(|sign| complaint.contains(sign))
    {
        let cause = "it needs a plugin or `helmCharts`, which kubeorder does not run";
        return Err(unrendered(cause, format!("{by_hand}\n{}", quoted())));
    }
    let error = |location| said.finding("the build fails; kustomize says: ", location, rendering, []);
    if let Some((_, location)) = culprit {
        return Ok(error(location.clone()).label("not found").help("correct the path, or drop it from the list"));
    }
    let is_named = |source: &Source| {
        let name = source.file_name();
        ["'", "/", " ", "\""].iter().any(|before| complaint.contains(&format!("{before}{name}")))
    };
    let named = || rendering.recipe.resources.iter().filter(|file| is_named(&file.source));
    let patch = || rendering.recipe.patches.iter().map(|patch| &patch.source).find(|source| is_named(source));
    // The message for a repeated key names no file.
    let mut problems = rendering.recipe.resources.iter().flat_map(|file| &file.problems);
    let repeat = problems.find(|problem| problem.rule == Rule::DuplicateKey && complaint.contains("already defined"));
    let location = (repeat.or_else(|| named().find_map(|file| file.problems.first())))
        .map(|problem| problem.location.clone())
        .or_else(|| named().map(|file| &file.source).next_back().or_else(patch).map(Source::whole));
    let diagnostic = match location {
        Some(location) => error(location).related(top.whole(), "built from here"),
        None => error(top.whole()),
    };
    Ok(diagnostic.help(format!("mend that, until `kustomize build {}` succeeds", folder.name().display())))
}
