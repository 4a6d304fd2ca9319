//! Where fetched files are kept: one folder for each source, named by the digest of what it holds.
//!
//! A folder gets its name in one rename, once it is whole. So a reader needs no lock, and never
//! sees half of one.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::base::paths::{absolute, path_text};
use crate::base::wording::hex;

/// A cache beside the lock, which a team can commit. It is used if it is there.
pub const VENDORED: &str = ".kubeorder-cache";
const VARIABLE: &str = "KUBEORDER_CACHE_DIR";

#[derive(Clone, Default)]
pub struct Cache {
    /// Absolute.
    pub root: PathBuf,
}

impl Cache {
    /// The cache for the lock in `folder`, which is absolute.
    pub fn beside(folder: &Path) -> Self {
        let vendored = folder.join(VENDORED);
        let root = match variable(VARIABLE) {
            Some(root) => root,
            None if vendored.is_dir() => vendored,
            None => of_user().unwrap_or(vendored),
        };
        Self {
            root: absolute(&root),
        }
    }

    /// True if the cache belongs to one repository, and is meant to be committed.
    pub fn is_vendored(&self) -> bool {
        self.root.ends_with(VENDORED)
    }

    /// The folder for the files with this digest. It need not exist.
    pub fn folder(&self, digest: &Digest) -> PathBuf {
        self.root.join(&digest.0)
    }
}

/// Where renderings are kept. That is never a vendored cache, which is committed.
pub fn renderings_folder() -> Option<PathBuf> {
    let root = variable(VARIABLE)
        .filter(|root| !root.ends_with(VENDORED))
        .or_else(of_user)?;
    Some(absolute(&root.join("renderings")))
}

/// The user's cache, which is the same on every platform. `XDG_CACHE_HOME` counts even if it is
/// relative, or if the user has no home folder.
fn of_user() -> Option<PathBuf> {
    let caches = match variable("XDG_CACHE_HOME") {
        Some(caches) => caches,
        None => env::home_dir()?.join(".cache"),
    };
    Some(caches.join("kubeorder"))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The SHA-256 of the names and contents of a folder's files. Being only hex digits, it is safe in
/// a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(String);

impl Digest {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let mut hash = Sha256::new();
        for entry in walk(folder) {
            let entry = entry.map_err(io::Error::other)?;
            let (kind, contents) = match entry.file_type() {
                // Git keeps no empty folder, so one must not count.
                Some(kind) if kind.is_dir() => continue,
                Some(kind) if kind.is_symlink() => (
                    "link",
                    path_text(&entry.path().read_link()?).as_bytes().to_vec(),
                ),
                _ => ("file", fs::read(entry.path())?),
            };
            let name = path_text(entry.path().strip_prefix(folder).unwrap_or(entry.path()));
            hash.update(format!("{kind} {name}\0{}\0", contents.len()));
            hash.update(contents);
        }
        Ok(Self(hex(&hash.finalize())))
    }
}

/// All that is in and below a folder, in the order of the names. No link is followed.
pub fn walk(folder: &Path) -> ignore::Walk {
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .build()
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.strip_prefix("sha256:") {
            Some(digits)
                if digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) =>
            {
                Ok(Self(digits.to_owned()))
            }
            _ => Err(format!("`{text}` is not a sha256 digest")),
        }
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}
