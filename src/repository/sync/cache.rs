//! Where fetched files are kept: one folder for each source, named by the digest of what it holds.
//!
//! A folder gets its name in one rename, once it is whole. So a reader needs no lock, and never sees half of one.

use std::env;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A cache beside the lock, which a team can commit. It is used if it is there.
pub const VENDORED: &str = ".kubeorder-cache";
const VARIABLE: &str = "KUBEORDER_CACHE_DIR";

#[derive(Default)]
pub struct Cache {
    /// Absolute.
    root: PathBuf,
}

impl Cache {
    /// The cache for the lock in `folder`, which is absolute.
    pub fn beside(folder: &Path) -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let vendored = folder.join(VENDORED);
        let of_user = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let root = variable(VARIABLE)
            .or_else(|| of_user().filter(|_| !vendored.is_dir()).map(|caches| caches.join("kubeorder")))
            .unwrap_or(vendored);
        Self { root: crate::base::paths::absolute(&root) }
    }

    /// It need not exist.
    pub fn folder(&self, digest: &Digest) -> PathBuf {
        self.root.join(&digest.0)
    }
}

/// The SHA-256 of the names and contents of a folder's files. Being only hex digits, it is safe in a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest(String);

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_hex = |digits: &&str| digits.len() == 64 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let digits = text.strip_prefix("sha256:").filter(is_hex);
        digits.map(|digits| Self(digits.to_owned())).ok_or_else(|| format!("`{text}` is not a sha256 digest"))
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

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
