//! The files that make a chart, as Helm loads them from a folder.
//!
//! Follows `LoadDir` in Helm's `pkg/chart/v2/loader/directory.go`, and `pkg/ignore/rules.go`.

use std::io;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::base::source::{Location, file_name};
use crate::lock::VENDORED_CACHE;
use crate::render::boundary::{Boundary, leads_out};
use crate::render::mirror::Mirror;
use crate::render::{RenderFailure, build_failed, unrendered};
use crate::system::files::EntryKind;
use crate::system::{Files, reason};

const HELMIGNORE: &str = ".helmignore";

/// The files in and below `folder`, through links, without those that its `.helmignore` names.
pub fn files(
    files: &Files,
    folder: &Path,
    boundary: &Boundary,
) -> Result<Vec<PathBuf>, RenderFailure> {
    let ignored = Ignored::read(files, folder);
    let mut walk = Walk {
        files,
        top: folder,
        boundary,
        ignored,
        above: Vec::new(),
        found: Vec::new(),
    };
    walk.folder(folder)?;
    Ok(walk.found)
}

/// Copies `paths`, which lie below `folder`, to the same places below `target`. `real` is the
/// folder's real path.
pub fn copy(
    mirror: &mut Mirror,
    paths: &[PathBuf],
    folder: &Path,
    real: &Path,
    target: &Path,
) -> Result<(), RenderFailure> {
    for path in paths {
        let below = path.strip_prefix(folder).unwrap_or(path);
        mirror
            .copy(&real.join(below), &target.join(below))
            .map_err(|error| unreadable(path, &error))?;
    }
    Ok(())
}

/// Helm would fail on a file that cannot be read. A copy of the chart that simply lacked the file
/// would pass.
fn unreadable(path: &Path, error: &io::Error) -> RenderFailure {
    let cause = format!("cannot read {}: {}", file_name(path), reason(error));
    let help = format!("make it readable, or name it in {HELMIGNORE}");
    if error.kind() == io::ErrorKind::NotFound {
        return build_failed(
            Location::of_path(path),
            format!("the chart does not render: {cause}"),
            help,
        );
    }
    unrendered(cause, help)
}

struct Walk<'a> {
    files: &'a Files,
    top: &'a Path,
    boundary: &'a Boundary,
    ignored: Ignored,
    /// The real paths of the folders that the walk is within.
    above: Vec<PathBuf>,
    found: Vec<PathBuf>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path) -> Result<(), RenderFailure> {
        let real = self
            .files
            .real(folder)
            .ok_or_else(|| unreadable(folder, &io::ErrorKind::NotFound.into()))?;
        if self.above.contains(&real) {
            return Err(unreadable(
                folder,
                &io::Error::new(io::ErrorKind::NotFound, "the link leads round in a circle"),
            ));
        }
        self.require_within_boundary(folder)?;
        self.above.push(real);
        for (path, kind) in self
            .files
            .list(folder)
            .map_err(|error| unreadable(folder, &error))?
        {
            let is_folder =
                kind == EntryKind::Folder || kind == EntryKind::Other && self.files.is_dir(&path);
            let below = path.strip_prefix(self.top).unwrap_or(&path);
            if [".git", VENDORED_CACHE].contains(&file_name(&path))
                || self.ignored.names(below, is_folder)
            {
                continue;
            }
            if is_folder {
                self.folder(&path)?;
                continue;
            }
            if kind == EntryKind::Other {
                self.require_within_boundary(&path)?;
            }
            self.found.push(path);
        }
        self.above.pop();
        Ok(())
    }

    fn require_within_boundary(&self, path: &Path) -> Result<(), RenderFailure> {
        if self.boundary.excludes(path) {
            let finding = leads_out(Location::of_path(path), file_name(path));
            return Err(finding.into());
        }
        Ok(())
    }
}

/// The patterns of a `.helmignore` that surely leave a file out. Helm gets the file too, and
/// applies the rest itself.
#[derive(Default)]
struct Ignored {
    anything: GlobSet,
    folders: GlobSet,
}

impl Ignored {
    fn read(files: &Files, folder: &Path) -> Self {
        let Ok(source) = files.source(&folder.join(HELMIGNORE)) else {
            return Self::default();
        };
        let mut anything = GlobSetBuilder::new();
        let mut folders = GlobSetBuilder::new();
        for line in source.text.lines().map(str::trim) {
            // Go's patterns have no `**` and no braces, and negate a class in another way.
            if line.is_empty()
                || line.starts_with(['#', '!'])
                || line.contains("**")
                || line.contains(['{', '['])
            {
                continue;
            }
            let name = line.trim_end_matches('/');
            let pattern = if name.contains('/') {
                name.trim_start_matches('/').to_owned()
            } else {
                format!("**/{name}")
            };
            if let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(true).build() {
                if line.ends_with('/') {
                    folders.add(glob);
                } else {
                    anything.add(glob);
                }
            }
        }
        Self {
            anything: anything.build().unwrap_or_default(),
            folders: folders.build().unwrap_or_default(),
        }
    }

    fn names(&self, below: &Path, is_folder: bool) -> bool {
        below != Path::new(HELMIGNORE)
            && (self.anything.is_match(below) || is_folder && self.folders.is_match(below))
    }
}
