//! What Flux does before a build: it collects the files of a folder.
//!
//! Follows `kustomize/kustomize_generator.go` and `sourceignore/sourceignore.go` in fluxcd/pkg.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashSet;

use super::overrides::FLUX_FIELDS;
use super::post_build::Variables;
use super::{Job, kustomize};
use crate::base::paths::absolute;
use crate::base::source::file_name;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::repository::files::EntryKind;
use crate::repository::folder::Folder;
use crate::repository::index::kustomization;
use crate::repository::{CONFIG_FILE, Error, Files};
use crate::set::owner::Owner;
use crate::set::source_map::Rendering;
use crate::set::{Input, has_yaml_extension};
use crate::yaml::Node;

/// Left out of every artifact, as the settings of other tools.
const EXCLUDED: [&str; 11] = [
    ".git",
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
];

/// What Flux finds in a folder. The paths are as the user sees them.
#[derive(Default)]
pub struct Collected {
    pub files: Vec<PathBuf>,
    /// The folders that have a kustomization, each of which is taken as a whole. That may be the folder itself.
    pub kustomizations: Vec<PathBuf>,
    /// What never reaches Flux.
    pub ignored: Vec<PathBuf>,
}

pub fn collect(folder: &Folder, owner: Option<&Owner>, files: &Files) -> Collected {
    let above: Vec<&Path> =
        folder.real.ancestors().skip(1).take_while(|above| above.starts_with(folder.root())).collect();
    let read = |above: &&Path| sourceignore(&folder.show(above), files);
    let mut collected = Collected::default();
    collected.add(&folder.given, &mut above.iter().rev().filter_map(read).collect(), files);
    if let Some(ignore) = owner.and_then(|owner| owner.ignore.as_ref()) {
        let patterns = gitignore(&ignore.root, &ignore.patterns);
        let is_ignored = |path: &Path, is_folder| {
            let path = absolute(path);
            path.starts_with(&ignore.root) && patterns.matched_path_or_any_parents(path, is_folder).is_ignore()
        };
        let is_left_out =
            |nested: &mut PathBuf| *nested != folder.given && is_ignored(&nested.join("kustomization.yaml"), false);
        collected.ignored.extend(collected.files.extract_if(.., |file| is_ignored(file, false)));
        collected.ignored.extend(collected.kustomizations.extract_if(.., is_left_out));
    }
    collected
}

/// Flux takes every YAML file of a folder with no kustomization for a manifest, and our own config is none.
pub fn own_config(job: &Job, folder: &Folder) -> Option<Diagnostic> {
    let config = collect(folder, job.owner, job.files).files.into_iter().find(|path| file_name(path) == CONFIG_FILE)?;
    let severity = if job.owner.is_some() { Severity::Error } else { Severity::Warning };
    let message = format!("Flux takes {CONFIG_FILE} for a manifest, and fails to build this folder");
    let finding = Diagnostic::new(Rule::InvalidManifest, severity, job.files.source(&config).ok()?.whole(), message);
    Some(finding.help(format!("add the line `{CONFIG_FILE}` to a .sourceignore file beside it")))
}

impl Collected {
    /// `ignores` are the `.sourceignore` files above `folder`, the nearest last.
    fn add(&mut self, folder: &Path, ignores: &mut Vec<Gitignore>, files: &Files) {
        if kustomization::file_in(folder).is_some() {
            return self.kustomizations.push(folder.to_owned());
        }
        let inherited = ignores.len();
        ignores.extend(sourceignore(folder, files));
        for (path, kind) in files.list(folder).unwrap_or_default() {
            let is_folder = kind == EntryKind::Folder;
            let mut verdicts = ignores.iter().rev().map(|ignore| ignore.matched(absolute(&path), is_folder));
            let is_ignored = verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore());
            if is_ignored || EXCLUDED.contains(&file_name(&path)) {
                self.ignored.push(path);
            } else if is_folder {
                self.add(&path, ignores, files);
            } else {
                self.files.push(path);
            }
        }
        ignores.truncate(inherited);
    }

    /// The real paths of what goes into the build.
    pub fn resources(&self, folder: &Folder) -> Vec<PathBuf> {
        let shown = self.files.iter().filter(|path| has_yaml_extension(path)).chain(&self.kustomizations);
        let below = shown.filter_map(|path| path.strip_prefix(&folder.given).ok());
        let mut resources: Vec<PathBuf> = below.map(|below| folder.real.iter().chain(below).collect()).collect();
        resources.sort_unstable();
        resources
    }
}

fn sourceignore(folder: &Path, files: &Files) -> Option<Gitignore> {
    Some(gitignore(&absolute(folder), &files.source(&folder.join(".sourceignore")).ok()?.text))
}

fn gitignore(root: &Path, text: &str) -> Gitignore {
    let mut patterns = GitignoreBuilder::new(root);
    text.lines().for_each(|line| _ = patterns.add_line(None, line));
    patterns.build().unwrap_or_else(|_| Gitignore::empty())
}

/// A folder with no kustomization, as Flux takes it. It is built only where that changes something.
pub fn build_folder(
    job: &Job,
    folder: &Folder,
    argument: usize,
    mut inputs: Vec<Input>,
    rendering: &mut Option<Rendering>,
) -> Result<Vec<Input>, Error> {
    let mut collected = collect(folder, job.owner, job.files);
    let found: FxHashSet<&Path> = collected.files.iter().map(PathBuf::as_path).collect();
    inputs.retain(|input| found.contains(input.path()));
    // The config's `exclude` has taken some of them out.
    collected.files = inputs.iter().map(|input| input.path().to_owned()).collect();
    // Discovery has given these to other sets. An owner takes all that is in its folder.
    let is_of_other_set = |nested: &PathBuf| {
        nested.ancestors().take_while(|above| *above != folder.given).any(|above| job.settings.leaves_out(above))
    };
    collected.kustomizations.retain(|nested| job.owner.is_some() || !is_of_other_set(nested));
    let resources = collected.resources(folder);
    if resources.is_empty() || collected.kustomizations.is_empty() && !changes(job, &inputs) {
        return Ok(inputs);
    }
    let build = |rendering: &mut Rendering| kustomize::build(job, folder, &resources, None, rendering);
    let built = job.run(folder, argument, rendering.get_or_insert_default(), build)?;
    inputs.retain(|input| !has_yaml_extension(input.path()));
    Ok(built.into_iter().chain(inputs).collect())
}

/// Whether the objects that Flux applies differ from the files, so that they have to be built.
fn changes(job: &Job, inputs: &[Input]) -> bool {
    let variables = Variables::of(job, &inputs.iter().map(|input| &*input.file).collect::<Vec<_>>());
    job.owner.is_some_and(|owner| FLUX_FIELDS.iter().any(|field| owner.spec.get(field).is_some()))
        || inputs.iter().any(|input| {
            let source = &input.file.source;
            // kustomize reads a bare `yes` as a string, and quotes the value of an annotation.
            let is_read_otherwise = |node: &Node| {
                node.as_bool().is_some_and(|flag| !source.slice(node.span).eq_ignore_ascii_case(&flag.to_string()))
            };
            let mut differs = variables.as_ref().is_some_and(|variables| variables.bear_on(&source.text));
            for object in &input.file.objects {
                differs |= object.annotations().entries().iter().any(|entry| entry.value.as_str().is_none());
                object.root.walk(&mut |node| differs |= is_read_otherwise(node));
            }
            differs
        })
}
