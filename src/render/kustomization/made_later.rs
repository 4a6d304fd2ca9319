//! What a kustomization lists, the repository lacks, and a script or its user makes before the build.
//! A controller runs no script, so this is only for a set that none applies.

use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;

use super::{GENERATORS, KustomizationTree, after_key};
use crate::base::paths::tidy;
use crate::base::source::file_name;
use crate::owners::STAND_IN;
use crate::render::Job;
use crate::system::{Files, git};

/// The files of generators that are absent and that git ignores, each with a text to stand in for it.
pub fn ignored_inputs(tree: &KustomizationTree, job: &Job) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    if job.is_for_controller() {
        return found;
    }
    for branch in tree.of_repository() {
        for generator in GENERATORS
            .iter()
            .flat_map(|key| branch.layer.root[*key].items())
        {
            let files = generator["files"].items().iter().map(|it| (it, false));
            let envs = generator["envs"].items().iter().chain(generator.get("env"));
            for (item, is_env) in files.chain(envs.map(|it| (it, true))) {
                let path = tidy(&branch.folder.join(after_key(item.text())));
                if job.files.exists(&path) || !is_ignored(&path, job.files) {
                    continue;
                }
                // A file may have to be JSON or YAML, and this is both.
                let text = if is_env {
                    format!("{STAND_IN}=")
                } else {
                    format!(r#"{{"{STAND_IN}": ""}}"#)
                };
                found.push((path, text));
            }
        }
    }
    found
}

/// Whether manifests or bases are missing, and a script seems to make them all: git ignores each, or
/// it lies in a folder that a script beside it clones.
pub fn are_made_by_script(tree: &KustomizationTree, job: &Job) -> bool {
    !tree.absent.is_empty()
        && tree.absent.iter().all(|(name, listing)| {
            let path = job.files.absolute(&listing.path().with_file_name(name));
            is_ignored(&path, job.files) || is_cloned(&path, job.files)
        })
}

/// Goes by the `.gitignore` files, as the editor's buffers or an earlier commit have them.
fn is_ignored(path: &Path, files: &Files) -> bool {
    if git::repository_root(path).is_none() {
        return false;
    }
    for file in git::upward(path.parent().unwrap_or(path), ".gitignore") {
        let (Ok(source), Some(folder)) = (files.source(&file), file.parent()) else {
            continue;
        };
        let mut patterns = GitignoreBuilder::new(folder);
        for line in source.text.lines() {
            // git passes over a pattern that is not valid.
            let _ = patterns.add_line(None, line);
        }
        let Ok(patterns) = patterns.build() else {
            continue;
        };
        // A path with no extension is taken for a folder, which a pattern such as `build/` matches.
        let verdict = patterns.matched_path_or_any_parents(path, path.extension().is_none());
        if !verdict.is_none() {
            return verdict.is_ignore();
        }
    }
    false
}

fn is_cloned(path: &Path, files: &Files) -> bool {
    let mut steps = path.ancestors().skip(1).zip(path.ancestors());
    let Some((present, absent)) = steps.find(|(above, _)| files.is_dir(above)) else {
        return false;
    };
    let entering = format!("cd {}", file_name(absent));
    let beside = files.list(present).unwrap_or_default();
    for (script, _) in beside
        .iter()
        .filter(|(it, _)| file_name(it).ends_with(".sh"))
    {
        let Ok(source) = files.source(script) else {
            continue;
        };
        let mut lines = source
            .text
            .lines()
            .skip_while(|it| !it.contains("git clone"));
        let (cloning, next) = (
            lines.next().unwrap_or_default(),
            lines.next().unwrap_or_default(),
        );
        if cloning
            .trim_end()
            .trim_end_matches(".git")
            .ends_with(file_name(absent))
            || next.contains(&entering)
        {
            return true;
        }
    }
    false
}
