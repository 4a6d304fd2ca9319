//! Finds what an operator's image adds to an OpenShift release: all that its Dockerfile copies to
//! `/manifests`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use rustc_hash::FxHashSet;

use super::tree::FolderTree;
use crate::base::paths::tidy;
use crate::base::source::{Source, Span, file_name};
use crate::set::copied::PartlyCopied;
use crate::set::{IMAGE_REFERENCES, has_manifest_extension};
use crate::system::files::EntryKind;

/// Only an image with this label contributes to a release.
const LABEL: &str = "io.openshift.release.operator";

pub struct Payload {
    pub dockerfile: PathBuf,
    /// Absolute: the folders in the order of their `COPY`, and then the single files.
    pub paths: Vec<PathBuf>,
    /// The folders among `paths` of which a glob picks the files.
    pub partly_copied: Vec<PartlyCopied>,
    /// How many files and folders its `COPY` lines match.
    copied_count: usize,
}

/// One source of a `COPY`, and the absolute paths that it matches.
struct CopySource {
    name: String,
    paths: Vec<PathBuf>,
}

/// Of several Dockerfiles that ship one folder, the one that copies most counts.
pub fn payloads(tree: &FolderTree) -> Vec<Payload> {
    let dockerfiles = tree
        .folders
        .values()
        .flat_map(|folder| &folder.listing.files)
        .filter(|file| is_dockerfile(file));
    let mut payloads: Vec<Payload> = dockerfiles.filter_map(|file| read(tree, file)).collect();
    payloads.sort_by_key(|payload| std::cmp::Reverse(payload.copied_count));
    let mut seen = FxHashSet::default();
    payloads.retain(|payload| seen.insert(payload.paths[0].clone()));
    payloads
}

fn is_dockerfile(file: &Path) -> bool {
    ["Dockerfile", "Containerfile"]
        .iter()
        .any(|name| file_name(file).contains(name))
}

fn read(tree: &FolderTree, dockerfile: &Path) -> Option<Payload> {
    let source = tree
        .files
        .source(&tree.spelling.show(dockerfile))
        .ok()
        .filter(|source| source.text.contains(LABEL))?;
    let mut sources = Vec::new();
    for name in copied(&source.text) {
        let paths = resolve(tree, dockerfile, &name);
        sources.push(CopySource { name, paths });
    }
    let mut paths: Vec<PathBuf> = sources.iter().flat_map(|it| it.paths.clone()).collect();
    paths.retain(|path| {
        tree.folders
            .get(path.as_path())
            .is_none_or(|folder| !folder.has_kustomization())
    });
    let copied_count = paths.len();
    let partly_copied = globbed_folders(tree, &source, &sources, &paths);
    for path in &mut paths {
        let mut folders = partly_copied.iter().map(|it| &it.folder);
        if let Some(folder) = folders.find(|it| path.parent() == Some(it))
            && !tree.files.is_dir(path)
        {
            path.clone_from(folder);
        }
    }
    paths.sort_by_key(|path| !tree.folders.contains_key(path.as_path()));
    let mut seen = FxHashSet::default();
    paths.retain(|path| seen.insert(path.clone()));
    if paths.is_empty() {
        return None;
    }
    Some(Payload {
        dockerfile: dockerfile.to_owned(),
        paths,
        partly_copied,
        copied_count,
    })
}

/// The folders from which a glob picks files. Each stays one folder, so that a file can be renamed,
/// added or removed in it. That leaves out one that is also copied whole, and one that a program
/// would render.
fn globbed_folders(
    tree: &FolderTree,
    dockerfile: &Arc<Source>,
    sources: &[CopySource],
    paths: &[PathBuf],
) -> Vec<PartlyCopied> {
    let mut found: Vec<PartlyCopied> = Vec::new();
    for source in sources.iter().filter(|it| it.is_glob()) {
        let Some(folder) = source.folder() else {
            continue;
        };
        let is_plain = tree
            .folders
            .get(folder)
            .is_some_and(|it| !it.has_kustomization() && !it.is_chart());
        if !is_plain
            || source.paths.iter().all(|path| tree.files.is_dir(path))
            || paths.iter().any(|path| path == folder)
            || found.iter().any(|it| it.folder == folder)
        {
            continue;
        }
        let beside = sources.iter().filter(|it| it.folder() == Some(folder));
        let start = dockerfile.text.rfind(&source.name).unwrap_or_default();
        found.push(PartlyCopied {
            folder: folder.to_owned(),
            patterns: beside
                .filter_map(|it| last_part(Path::new(&it.name)))
                .collect(),
            place: dockerfile.at(Span::new(start, start + source.name.len())),
        });
    }
    found
}

impl CopySource {
    /// `manifests/*` is none: it stands for the whole folder.
    fn is_glob(&self) -> bool {
        let name = file_name(Path::new(&self.name));
        name != "*" && name.contains(['*', '?'])
    }

    fn folder(&self) -> Option<&Path> {
        self.paths.first()?.parent()
    }
}

fn last_part(pattern: &Path) -> Option<GlobMatcher> {
    Some(Glob::new(file_name(pattern)).ok()?.compile_matcher())
}

/// The sources of each `COPY` or `ADD` to `/manifests` in the last stage.
///
/// It passes over any line that it does not know, so that a template with `FROM {{ .Base }}` is
/// read too. A strict parser would refuse the whole file.
fn copied(text: &str) -> Vec<String> {
    let code: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'))
        .collect();
    let mut sources = Vec::new();
    let code = code.join("\n").replace("\\\n", " ");
    let mut lines = code.lines();
    while let Some(line) = lines.next() {
        if let Some(end) = heredoc_end(line).filter(|end| lines.clone().any(|later| later == *end))
        {
            lines.find(|later| *later == end);
            continue;
        }
        let words = line
            .split([' ', '\t', '[', ']', ',', '"'])
            .filter(|word| !word.is_empty() && !word.starts_with("--"));
        let words: Vec<&str> = words.collect();
        match (
            words.first().map(|word| word.to_uppercase()).as_deref(),
            words.as_slice(),
        ) {
            (Some("FROM"), _) => sources.clear(),
            (Some("COPY" | "ADD"), [_, from @ .., to]) if is_in_payload(Path::new(to)) => {
                sources.extend(from.iter().map(|&name| name.into()));
            }
            _ => {}
        }
    }
    sources
}

/// The word that ends the here-document which this line starts, as in `RUN <<EOF`.
fn heredoc_end(line: &str) -> Option<&str> {
    let word = line.split_once("<<")?.1.split_whitespace().next()?;
    Some(word.trim_start_matches('-').trim_matches(['"', '\'']))
}

/// True if the target of a `COPY` is `/manifests`, or a manifest directly in it.
fn is_in_payload(target: &Path) -> bool {
    let folder = if has_manifest_extension(target) {
        target.parent().unwrap_or(target)
    } else {
        target
    };
    folder == Path::new("/manifests")
}

/// Finds the files that a `COPY` source means. A Dockerfile does not name its build context, so its
/// own folder and those above it are tried. An absolute path comes from a builder stage, and is
/// matched by its longest suffix that exists in the repository.
fn resolve(tree: &FolderTree, dockerfile: &Path, name: &str) -> Vec<PathBuf> {
    let name = Path::new(name.strip_suffix("/*").unwrap_or(name));
    let parts: Vec<_> = name.iter().filter(|part| *part != "/").collect();
    let starts = if name.is_absolute() { parts.len() } else { 1 };
    for start in 0..starts {
        let suffix: PathBuf = parts[start..].iter().collect();
        for context in dockerfile
            .ancestors()
            .skip(1)
            .take_while(|above| above.starts_with(tree.root))
        {
            let path = tidy(&context.join(&suffix));
            if !path.starts_with(tree.root) {
                continue;
            }
            let found = matching(tree, &path);
            if !found.is_empty() {
                return found;
            }
        }
    }
    Vec::new()
}

/// The last part of `path` may be a pattern.
fn matching(tree: &FolderTree, path: &Path) -> Vec<PathBuf> {
    let Some(pattern) = last_part(path) else {
        return Vec::new();
    };
    let entries = path
        .parent()
        .and_then(|folder| tree.files.list(folder).ok())
        .unwrap_or_default();
    let mut found = Vec::new();
    for (path, kind) in entries {
        let name = file_name(&path);
        let is_read =
            kind == EntryKind::Folder || has_manifest_extension(&path) || name == IMAGE_REFERENCES;
        if is_read && pattern.is_match(name) {
            found.push(path);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_stages_copies_to_manifests_count() {
        let text = "FROM a AS builder\nCOPY early /manifests\nFROM b\ncopy --from=builder /src/install \\\n  # why\n  more /manifests/\n\
                    ADD [\"one.yaml\", \"/manifests/0000_50_one.yaml\"]\nCOPY bin /usr/bin/\nCOPY sub /manifests/sub\n";
        assert_eq!(copied(text), ["/src/install", "more", "one.yaml"]);
    }

    #[test]
    fn a_here_document_holds_no_instructions() {
        let text = "FROM a\nCOPY one /manifests\nRUN python3 <<-'END'\n\tfrom os import sep\nEND\nCOPY two /manifests\n";
        assert_eq!(copied(text), ["one", "two"]);
    }

    #[test]
    fn a_template_of_a_dockerfile_is_read() {
        let text =
            "FROM {{ .Base }}\n{{ if .Debug }}\nRUN true\n{{ end }}\nCOPY install /manifests\n";
        assert_eq!(copied(text), ["install"]);
    }
}
