//! What Flux does before a build: it collects the files of a folder.
//!
//! Follows `kustomize/kustomize_generator.go` and `sourceignore/sourceignore.go` in fluxcd/pkg.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashSet;

use super::post_build::Variables;
use super::{CHART, Job, kustomization, kustomize};
use crate::base::source::{Location, file_name};
use crate::config::CONFIG_FILE;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::lock::VENDORED_CACHE;
use crate::owners::Part;
use crate::set::source_map::Rendering;
use crate::set::{Input, has_yaml_extension};
use crate::system::files::EntryKind;
use crate::system::folder::Folder;
use crate::system::{Error, Files};

pub const SOURCEIGNORE: &str = ".sourceignore";

/// The settings of other tools. Flux leaves them out of an artifact, unless a git source has a
/// pattern of its own.
const DEFAULT_EXCLUSIONS: [&str; 12] = [
    ".github",
    ".circleci",
    ".gitlab-ci.yml",
    ".travis.yml",
    ".drone.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
    "appveyor.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
];

/// What Flux finds in a folder. The paths are as the user sees them.
#[derive(Default)]
struct Collected {
    pub files: Vec<PathBuf>,
    /// The folders that have a kustomization, each of which is taken as a whole. That may be the
    /// folder itself.
    pub kustomizations: Vec<PathBuf>,
    /// The YAML files that only the default exclusions kept from the build, where the source has
    /// ended those.
    no_longer_excluded: Vec<PathBuf>,
    heeds_default_exclusions: bool,
}

fn collect(folder: &Folder, part: Option<&Part>, files: &Files) -> Collected {
    let root = folder.root();
    let mut ignores = Vec::new();
    for above in folder
        .real
        .ancestors()
        .skip(1)
        .take_while(|above| above.starts_with(root))
    {
        ignores.extend(sourceignore(&folder.show(above), files));
    }
    ignores.reverse();
    let heeds_default_exclusions = part.is_none_or(|part| part.ignore.first_pattern.is_none());
    let mut collected = Collected {
        heeds_default_exclusions,
        ..Collected::default()
    };
    collected.add(&folder.given, &mut ignores, files);
    if let Some(part) = part
        && let Some(patterns) = &part.ignore.of_source
    {
        let patterns = gitignore(&part.source_root, patterns);
        collected
            .files
            .retain(|file| !is_ignored(&patterns, &files.absolute(file)));
        collected.kustomizations.retain(|nested| {
            *nested == folder.given
                || !is_ignored(
                    &patterns,
                    &files.absolute(&nested.join("kustomization.yaml")),
                )
        });
    }
    if !heeds_default_exclusions {
        let of_tools = collected
            .files
            .extract_if(.., |path| is_settings_of_tool(path, folder, files));
        collected.no_longer_excluded = of_tools.collect();
    }
    collected
}

fn is_ignored(patterns: &Gitignore, file: &Path) -> bool {
    file.starts_with(patterns.path())
        && patterns
            .matched_path_or_any_parents(file, false)
            .is_ignore()
}

/// Whether the text of a `.sourceignore`, or of a source's `ignore`, is more than comments.
pub fn has_pattern(text: &str) -> bool {
    text.lines()
        .any(|line| !line.starts_with('#') && !line.trim().is_empty())
}

/// The default exclusion that names the file, or a folder between `folder` and it.
fn default_exclusion(path: &Path, folder: &Folder) -> Option<&'static str> {
    let below = path.strip_prefix(&folder.given).unwrap_or(path);
    DEFAULT_EXCLUSIONS
        .into_iter()
        .find(|name| below.iter().any(|part| part == *name))
}

fn is_settings_of_tool(path: &Path, folder: &Folder, files: &Files) -> bool {
    has_yaml_extension(path)
        && default_exclusion(path, folder).is_some()
        && files
            .manifest(path, EntryKind::Other, None)
            .is_ok_and(|file| file.objects.is_empty() && !file.is_empty())
}

/// Flux takes every YAML file below a folder with no kustomization for a manifest. This reports the
/// files of tools, kubeorder among them, that it then fails on.
pub fn files_of_tools(job: &Job, folder: &Folder) -> Vec<Diagnostic> {
    let collected = collect(folder, job.part(), job.files);
    let mut findings = Vec::new();
    if let Some(config) = collected
        .files
        .iter()
        .find(|path| file_name(path) == CONFIG_FILE)
    {
        findings.push(taken_for_manifest(job, folder, config, CONFIG_FILE));
    }
    let mut charts = collected
        .files
        .iter()
        .filter(|path| file_name(path) == CHART);
    if let Some(chart) = charts.find(|path| path.iter().any(|name| name == VENDORED_CACHE)) {
        findings.push(taken_for_manifest(job, folder, chart, VENDORED_CACHE));
    }
    let mut reported = FxHashSet::default();
    for path in &collected.no_longer_excluded {
        if let Some(name) = default_exclusion(path, folder).filter(|name| reported.insert(*name))
            && let Some(pattern) = job
                .part()
                .and_then(|part| part.ignore.first_pattern.clone())
        {
            let finding = taken_for_manifest(job, folder, path, name);
            findings
                .push(finding.related(pattern, "any pattern here ends Flux's default exclusions"));
        }
    }
    findings
}

/// `name` is the pattern that would keep the file from Flux.
fn taken_for_manifest(job: &Job, folder: &Folder, path: &Path, name: &str) -> Diagnostic {
    let severity = if job.owner.is_some() {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = format!(
        "Flux takes {} for a manifest, and fails to build this folder",
        file_name(path)
    );
    let help = match job
        .part()
        .and_then(|part| part.ignore.first_pattern.as_ref())
    {
        Some(patterns) => format!(
            "add `{name}` to the patterns in {}",
            patterns.path().display()
        ),
        None => format!(
            "add a kustomization.yaml to {} that lists the manifests\n\
             a first {SOURCEIGNORE} would end Flux's default exclusions, such as .github/ and .sops.yaml",
            folder.name().display()
        ),
    };
    Diagnostic::new(
        Rule::InvalidManifest,
        severity,
        Location::of_path(path),
        message,
    )
    .help(help)
}

impl Collected {
    /// `ignores` are the `.sourceignore` files above `folder`, the nearest last.
    fn add(&mut self, folder: &Path, ignores: &mut Vec<Gitignore>, files: &Files) {
        if kustomization::file_in(folder, files).is_some() {
            return self.kustomizations.push(folder.to_owned());
        }
        let inherited = ignores.len();
        ignores.extend(sourceignore(folder, files));
        for (path, kind) in files.list(folder).unwrap_or_default() {
            let is_folder = kind == EntryKind::Folder;
            let mut verdicts = ignores
                .iter()
                .rev()
                .map(|ignore| ignore.matched(files.absolute(&path), is_folder));
            let is_ignored = verdicts
                .find(|verdict| !verdict.is_none())
                .is_some_and(|verdict| verdict.is_ignore());
            let is_excluded =
                self.heeds_default_exclusions && DEFAULT_EXCLUSIONS.contains(&file_name(&path));
            if is_ignored || is_excluded || file_name(&path) == ".git" {
                continue;
            }
            if is_folder {
                self.add(&path, ignores, files);
            } else {
                self.files.push(path);
            }
        }
        ignores.truncate(inherited);
    }

    /// The real paths of what goes into the build.
    fn resources(&self, folder: &Folder) -> Vec<PathBuf> {
        let shown = self
            .files
            .iter()
            .filter(|path| has_yaml_extension(path))
            .chain(&self.kustomizations);
        let below = shown.filter_map(|path| path.strip_prefix(&folder.given).ok());
        let mut resources: Vec<PathBuf> = below
            .map(|below| folder.real.iter().chain(below).collect())
            .collect();
        resources.sort_unstable();
        resources
    }
}

fn sourceignore(folder: &Path, files: &Files) -> Option<Gitignore> {
    Some(gitignore(
        &files.absolute(folder),
        &files.source(&folder.join(SOURCEIGNORE)).ok()?.text,
    ))
}

fn gitignore(root: &Path, text: &str) -> Gitignore {
    let mut patterns = GitignoreBuilder::new(root);
    for line in text.lines() {
        // Flux passes over a line that is no pattern.
        let _ = patterns.add_line(None, line);
    }
    patterns.build().unwrap_or_else(|_| Gitignore::empty())
}

/// A folder with no kustomization, as Flux takes it. It is built only where that changes something.
pub fn build_folder(
    job: &Job,
    folder: &Folder,
    mut inputs: Vec<Input>,
    rendering: &mut Option<Rendering>,
) -> Result<Vec<Input>, Error> {
    let mut collected = collect(folder, job.part(), job.files);
    let found: FxHashSet<&Path> = collected.files.iter().map(PathBuf::as_path).collect();
    inputs.retain(|input| found.contains(input.path()));
    // The config's `exclude` has taken some of them out.
    collected.files = inputs.iter().map(|input| input.path().to_owned()).collect();
    // Discovery has given some to other sets. An owner takes all that is in its folder.
    if job.owner.is_none() {
        collected.kustomizations.retain(|nested| {
            !nested
                .ancestors()
                .take_while(|above| *above != folder.given)
                .any(|above| job.settings.leaves_out(above))
        });
    }
    let resources = collected.resources(folder);
    if resources.is_empty() || collected.kustomizations.is_empty() && !changes(job, &inputs) {
        return Ok(inputs);
    }
    let rendering = rendering.get_or_insert_default();
    let outcome = kustomize::build(job, folder, &resources, None, rendering);
    let built = job.finish(folder, outcome, rendering)?;
    inputs.retain(|input| !has_yaml_extension(input.path()));
    Ok(built.into_iter().chain(inputs).collect())
}

/// Whether the objects that Flux applies differ from the files, so that they have to be built.
fn changes(job: &Job, inputs: &[Input]) -> bool {
    if job
        .flux_kustomization()
        .is_some_and(|kustomization| kustomization.overrides.is_some())
    {
        return true;
    }
    let variables = Variables::of(
        job,
        &inputs.iter().map(|input| &*input.file).collect::<Vec<_>>(),
    );
    inputs.iter().any(|input| {
        variables
            .as_ref()
            .is_some_and(|variables| variables.bear_on(&input.file.source.text))
            || input
                .file
                .objects
                .iter()
                .any(is_read_otherwise_by_kustomize)
    })
}

/// kustomize reads a bare `yes` as a string, and quotes the value of an annotation.
fn is_read_otherwise_by_kustomize(object: &Object) -> bool {
    let mut differs = object
        .annotations()
        .entries()
        .iter()
        .any(|entry| entry.value.as_str().is_none());
    object.root.walk(&mut |node| {
        if let Some(flag) = node.as_bool() {
            differs |= !object
                .source
                .slice(node.span)
                .eq_ignore_ascii_case(&flag.to_string());
        }
    });
    differs
}
