//! Walks a PATH as kubectl does: depth first, with folders and files together in byte order.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::{Error, STDIN, Settings, read};
use crate::base::source::{Source, file_name};
use crate::base::wording;
use crate::kube::manifest::File;
use crate::set::has_manifest_extension;

/// A file and its depth below the PATH.
type Found = (Arc<File>, usize);

pub fn files(path: &Path, settings: &Settings) -> Result<Vec<Found>, Error> {
    let unreadable = |error: io::Error| read::unreadable(path, &error);
    let single = |name: &Path, bytes| vec![(Arc::new(read::parse(Source::decode(name, bytes), settings.applier)), 0)];
    if path == Path::new(STDIN) {
        return Ok(single(Path::new("<stdin>"), read::limited(io::stdin().lock(), 0).map_err(unreadable)?));
    }
    let shown = path.strip_prefix(".").unwrap_or(path);
    let metadata = fs::metadata(path).map_err(unreadable)?;
    // A shell's `<(command)` has a writer. Any other pipe may wait for one for ever.
    let is_substitution = ["/dev/fd", "/dev/stdin", "/proc/self/fd"].iter().any(|prefix| path.starts_with(prefix));
    if metadata.is_dir() {
        folder(shown, 1, settings).map_err(unreadable)
    } else if metadata.is_file() || is_substitution {
        Ok(single(shown, read::bytes(path).map_err(unreadable)?))
    } else {
        Err(unreadable(read::not_regular()))
    }
}

fn folder(path: &Path, depth: usize, settings: &Settings) -> io::Result<Vec<Found>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(if path.as_os_str().is_empty() { Path::new(".") } else { path })? {
        let entry = entry?;
        entries.push((path.join(entry.file_name()), entry.file_type()?));
    }
    entries.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    let found: Vec<Vec<Found>> =
        entries.into_par_iter().map(|(path, kind)| entry(path, kind, depth, settings)).collect();
    Ok(found.into_iter().flatten().collect())
}

fn entry(path: PathBuf, kind: FileType, depth: usize, settings: &Settings) -> Vec<Found> {
    if settings.leaves_out(&path) {
        return Vec::new();
    }
    let result = if kind.is_dir() {
        folder(&path, depth + 1, settings)
    } else if has_manifest_extension(&path) {
        file(&path, kind, settings).map(|file| vec![(file, depth)])
    } else if may_be_misnamed(&path) {
        Ok(file(&path, kind, settings).map(|file| (file, depth)).into_iter().collect())
    } else {
        Ok(Vec::new())
    };
    result.unwrap_or_else(|error| vec![(Arc::new(File::unreadable(path, &read::reason(&error))), depth)])
}

fn file(path: &Path, kind: FileType, settings: &Settings) -> io::Result<Arc<File>> {
    let is_regular = if kind.is_symlink() { fs::metadata(path)?.is_file() } else { kind.is_file() };
    if !is_regular {
        return Err(read::not_regular());
    }
    Ok(Arc::new(read::parse(Source::decode(path, read::bytes(path)?), settings.applier)))
}

/// Whether a file could be a manifest whose extension is a slip. `.bak` and the like are on purpose.
fn may_be_misnamed(path: &Path) -> bool {
    const LARGEST: u64 = 1 << 20;
    let name = file_name(path).trim_end().to_lowercase();
    let is_close = match name.rsplit_once('.') {
        None => true,
        Some((stem, "txt")) => has_manifest_extension(Path::new(stem)),
        Some((_, "toml" | "xml" | "html" | "jsonl" | "jsonc" | "json5")) => false,
        Some((_, extension)) => {
            has_manifest_extension(Path::new(&name)) || wording::nearest(extension, ["yaml", "yml", "json"]).is_some()
        }
    };
    is_close && fs::metadata(path).is_ok_and(|metadata| metadata.len() <= LARGEST)
}
