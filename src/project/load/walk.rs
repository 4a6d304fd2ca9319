//! Walks PATHs as kubectl does: depth first, with folders and files together in byte order.
//!
//! Follows `ExpandPathsToFileVisitors` in Kubernetes' `cli-runtime/pkg/resource/visitor.go`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::base::source::{Location, file_name};
use crate::base::wording;
use crate::config::Settings;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::File;
use crate::render::kustomization;
use crate::set::{Input, has_manifest_extension};
use crate::system::files::{EntryKind, parse};
use crate::system::{Error, Files, Reads, reason};

pub struct Walked {
    pub inputs: Vec<Input>,
    /// One for each subfolder that could not be listed.
    pub unreadable: Vec<Diagnostic>,
    pub reads: Reads,
}

/// What one file or folder adds to a walk. A large folder has one for each entry, so it is small.
#[derive(Default)]
struct Found {
    inputs: Vec<Input>,
    unreadable: Vec<Diagnostic>,
}

/// Each PATH comes with its position on the command line. A file that two of them reach counts at
/// the first. Flux builds a subfolder that has a kustomization, so `is_for_flux` keeps the walk out
/// of those.
pub fn paths<'a>(
    paths: impl Iterator<Item = (usize, &'a Path)>,
    settings: &Settings,
    is_for_flux: bool,
    files: &Files,
) -> Result<Walked, Error> {
    let files = &files.recording();
    let each = paths.map(|(argument, path)| {
        Walker {
            argument,
            settings,
            is_for_flux,
            files,
        }
        .path(path)
    });
    let each: Vec<Found> = each.collect::<Result<_, _>>()?;
    let may_repeat = each.len() > 1;
    let Found { inputs, unreadable } = concatenate(each);
    let mut walked = Walked {
        inputs,
        unreadable,
        reads: files.take_reads(),
    };
    if may_repeat {
        let mut seen = FxHashSet::default();
        walked.inputs.retain(|input| {
            seen.insert(
                files
                    .real(input.path())
                    .unwrap_or_else(|| input.path().into()),
            )
        });
    }
    Ok(walked)
}

pub fn unreadable_folder(path: &Path, reason: &str) -> Diagnostic {
    let location = Location::of_path(path);
    Diagnostic::new(
        Rule::InvalidManifest,
        Severity::Error,
        location,
        format!("this folder cannot be read: {reason}"),
    )
    .help("make it readable, or name it under `exclude` in .kubeorder.yaml")
}

struct Walker<'a> {
    argument: usize,
    settings: &'a Settings,
    is_for_flux: bool,
    files: &'a Files,
}

impl Walker<'_> {
    fn path(&self, path: &Path) -> Result<Found, Error> {
        let file = if let Some(stream) = Files::stream(path) {
            Arc::new(parse(stream?, self.settings.applier))
        } else if self.files.is_dir(path) {
            let shown = path.strip_prefix(".").unwrap_or(path);
            return self
                .folder(shown, 1)
                .map_err(|error| Error::unreadable(path, &error));
        } else {
            self.files
                .manifest(path, EntryKind::Other, self.settings.applier)?
        };
        Ok(self.found(file, 0))
    }

    fn folder(&self, path: &Path, depth: usize) -> io::Result<Found> {
        let entries = self
            .files
            .list(path)?
            .into_par_iter()
            .filter(|(path, _)| !self.settings.leaves_out(path));
        Ok(concatenate(
            entries
                .map(|(path, kind)| self.entry(path, kind, depth))
                .collect(),
        ))
    }

    fn entry(&self, path: PathBuf, kind: EntryKind, depth: usize) -> Found {
        if kind == EntryKind::Folder {
            if self.is_for_flux && kustomization::file_in(&path, self.files).is_some() {
                return Found::default();
            }
            return self.folder(&path, depth + 1).unwrap_or_else(|error| Found {
                unreadable: vec![unreadable_folder(&path, &reason(&error))],
                ..Found::default()
            });
        }
        let is_manifest = has_manifest_extension(&path);
        if !is_manifest && !may_be_misnamed(&path) {
            return Found::default();
        }
        match self.files.manifest(&path, kind, self.settings.applier) {
            Ok(file) => self.found(file, depth),
            Err(Error::Unreadable { reason, .. }) if is_manifest => {
                self.found(Arc::new(File::unreadable(path, &reason)), depth)
            }
            Err(_) => Found::default(),
        }
    }

    fn found(&self, file: Arc<File>, depth: usize) -> Found {
        Found {
            inputs: vec![Input {
                file: self.settings.placeholders.reread(file),
                argument: self.argument,
                depth,
            }],
            ..Found::default()
        }
    }
}

fn concatenate(parts: Vec<Found>) -> Found {
    let mut all = Found::default();
    all.inputs
        .reserve_exact(parts.iter().map(|part| part.inputs.len()).sum());
    for Found { inputs, unreadable } in parts {
        all.inputs.extend(inputs);
        all.unreadable.extend(unreadable);
    }
    all
}

/// Whether a file could be a manifest with a mistyped extension. `.bak` and the like are on
/// purpose.
fn may_be_misnamed(path: &Path) -> bool {
    const MAX_BYTES: u64 = 1 << 20;
    let name = file_name(path).trim_end().to_lowercase();
    let is_close = match name.rsplit_once('.') {
        None => true,
        Some((stem, "txt")) => has_manifest_extension(Path::new(stem)),
        Some((_, "toml" | "xml" | "html" | "jsonl" | "jsonc" | "json5")) => false,
        Some((_, extension)) => {
            has_manifest_extension(Path::new(&name))
                || wording::nearest(extension, ["yaml", "yml", "json"]).is_some()
        }
    };
    // A file of an earlier commit may not be on disk.
    is_close
        && !path
            .metadata()
            .is_ok_and(|metadata| metadata.len() > MAX_BYTES)
}
