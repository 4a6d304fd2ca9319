//! Arithmetic on paths. No link is followed, so that a file that was deleted has a path too.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

/// With no `.` or `..` in it. The empty path is the current folder.
pub fn absolute(path: &Path) -> PathBuf {
    tidy(&std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned()))
}

/// A path from the root, with no `.` or `..` in it.
pub fn tidy(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(part);
        }
    }
    clean
}

/// The way from `folder` to `path`, which are both absolute.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    if path == folder {
        return ".".into();
    }
    for (ups, above) in folder.ancestors().enumerate() {
        if let Ok(down) = path.strip_prefix(above) {
            return std::iter::repeat_n(Component::ParentDir, ups)
                .chain(down.components())
                .collect();
        }
    }
    path.to_owned()
}

/// A path as every format shows it: with forward slashes.
pub fn path_text(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        text.replace('\\', "/").into()
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_undoes_absolute() {
        let folder = absolute(Path::new("a/b"));
        for way in [".", "c", "..", "../c/d", "../../c"] {
            assert_eq!(
                relative(&absolute(&folder.join(way)), &folder),
                Path::new(way)
            );
        }
    }
}
