//! Finds what an operator's image adds to an OpenShift release: all that its Dockerfile copies to `/manifests`.

use std::path::{Path, PathBuf};

use globset::Glob;
use rustc_hash::FxHashSet;

use super::tree::Tree;
use crate::base::paths::tidy;
use crate::base::source::file_name;
use crate::set::{IMAGE_REFERENCES, has_manifest_extension};
use crate::system::files::EntryKind;

/// Only an image with this label contributes to a release.
const LABEL: &str = "io.openshift.release.operator";

pub struct Payload {
    pub dockerfile: PathBuf,
    /// Absolute: the folders in the order of their `COPY`, and then the single files.
    pub paths: Vec<PathBuf>,
}

/// Of several Dockerfiles that ship one folder, the one that copies most counts.
pub fn payloads(tree: &Tree) -> Vec<Payload> {
    let is_dockerfile =
        |file: &&PathBuf| ["Dockerfile", "Containerfile"].iter().any(|name| file_name(file).contains(name));
    let dockerfiles = tree.folders.values().flat_map(|folder| &folder.listing.files).filter(is_dockerfile);
    let mut payloads: Vec<Payload> = dockerfiles.filter_map(|file| read(tree, file)).collect();
    payloads.sort_by_key(|payload| std::cmp::Reverse(payload.paths.len()));
    let mut seen = FxHashSet::default();
    payloads.retain(|payload| seen.insert(payload.paths[0].clone()));
    payloads
}

fn read(tree: &Tree, dockerfile: &Path) -> Option<Payload> {
    let source =
        tree.files.source(&tree.spelling.show(dockerfile)).ok().filter(|source| source.text.contains(LABEL))?;
    let mut paths: Vec<PathBuf> =
        copied(&source.text).iter().flat_map(|name| resolve(tree, dockerfile, name)).collect();
    paths.retain(|path| tree.folders.get(path.as_path()).is_none_or(|folder| !folder.has_kustomization()));
    paths.sort_by_key(|path| !tree.folders.contains_key(path.as_path()));
    paths.dedup();
    (!paths.is_empty()).then(|| Payload { dockerfile: dockerfile.to_owned(), paths })
}

/// The sources of each `COPY` or `ADD` to `/manifests` in the last stage.
fn copied(text: &str) -> Vec<String> {
    let code: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
    let mut sources = Vec::new();
    for line in code.join("\n").replace("\\\n", " ").lines() {
        let words =
            line.split([' ', '\t', '[', ']', ',', '"']).filter(|word| !word.is_empty() && !word.starts_with("--"));
        let words: Vec<&str> = words.collect();
        let is_payload = |target: &str| {
            let target = Path::new(target);
            let folder = if has_manifest_extension(target) { target.parent().unwrap_or(target) } else { target };
            folder == Path::new("/manifests")
        };
        match (words.first().map(|word| word.to_uppercase()).as_deref(), words.as_slice()) {
            (Some("FROM"), _) => sources.clear(),
            (Some("COPY" | "ADD"), [_, from @ .., to]) if is_payload(to) => {
                sources.extend(from.iter().map(|&name| name.into()))
            }
            _ => {}
        }
    }
    sources
}

/// Finds the files that a `COPY` source means. A Dockerfile does not name its build context, so its own folder and
/// those above it are tried. An absolute path comes from a builder stage, and is matched by its longest suffix that
/// exists in the repository.
fn resolve(tree: &Tree, dockerfile: &Path, name: &str) -> Vec<PathBuf> {
    let name = Path::new(name.strip_suffix("/*").unwrap_or(name));
    let parts: Vec<_> = name.iter().filter(|part| *part != "/").collect();
    let starts = if name.is_absolute() { parts.len() } else { 1 };
    let contexts = || dockerfile.ancestors().skip(1).take_while(|above| above.starts_with(tree.root));
    let ends = (0..starts).map(|start| parts[start..].iter().collect::<PathBuf>());
    let candidates = ends.flat_map(|end| contexts().map(move |context| tidy(&context.join(&end))));
    let within = candidates.filter(|path| path.starts_with(tree.root));
    within.map(|path| matching(tree, &path)).find(|found| !found.is_empty()).unwrap_or_default()
}

/// The last part of `path` may be a pattern.
fn matching(tree: &Tree, path: &Path) -> Vec<PathBuf> {
    let Ok(pattern) = Glob::new(file_name(path)).map(|glob| glob.compile_matcher()) else { return Vec::new() };
    let entries = path.parent().and_then(|folder| tree.files.list(folder).ok()).unwrap_or_default();
    let is_read = |(path, kind): &(PathBuf, EntryKind)| {
        *kind == EntryKind::Folder || has_manifest_extension(path) || file_name(path) == IMAGE_REFERENCES
    };
    entries.into_iter().filter(is_read).map(|(path, _)| path).filter(|path| pattern.is_match(file_name(path))).collect()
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
}
