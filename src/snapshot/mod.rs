//! What a cluster has, written down for `--existing`. `docs/snapshot.md` describes the file.

mod format;
mod kubectl;
mod resources;
mod take;
mod trim;

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use format::{is_snapshot, read};
pub use take::take;

use crate::base::limits;
use crate::base::paths::absolute;
use crate::base::source::Source;

/// Everything in a snapshot is sorted, so that one cluster always gives one text.
pub struct Snapshot {
    pub header: SnapshotHeader,
    objects: Vec<serde_json::Value>,
    names: Vec<KindNames>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotHeader {
    /// Such as `1.34`. It need not be a bundled one.
    pub kubernetes_version: String,
    #[serde(rename = "openshift")]
    pub is_openshift: bool,
    #[serde(default)]
    pub forbidden: Vec<Forbidden>,
}

/// A resource that the user may not list across the cluster.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Forbidden {
    pub resource: String,
    /// The one namespace for which it could be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub except_in: Option<String>,
}

/// The objects of one kind that are held by name only.
struct KindNames {
    /// With its group, as kubectl takes it: `Secret`, `Deployment.apps`.
    kind: String,
    /// Each is `namespace/name`, or `name` for a cluster-scoped kind.
    names: BTreeSet<String>,
}

impl Snapshot {
    pub fn object_count(&self) -> usize {
        self.objects.len()
    }

    pub fn name_count(&self) -> usize {
        self.names.iter().map(|of_kind| of_kind.names.len()).sum()
    }

    /// The file's text. It is read back first, so that a good snapshot is never replaced by one
    /// that `check` refuses.
    pub fn text(&self) -> Result<String, String> {
        let text = format::write(self);
        if text.len() as u64 > limits::FILE_BYTES {
            return Err(format!("the snapshot would be {}", limits::too_large()));
        }
        match read(&Arc::new(Source::new("the new snapshot", &text))) {
            Ok(_) => Ok(text),
            Err(error) => Err(error.to_string()),
        }
    }
}

/// Fails unless the path is free, an empty file or a snapshot, so that a slip of `-o` destroys
/// nothing.
pub fn require_replaceable(path: &Path) -> io::Result<()> {
    const HEAD_BYTES: u64 = 16 << 10;
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            absolute(&path.join("..")).metadata().map(drop)
        }
        Err(error) => Err(error),
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(_) => {
            let mut head = Vec::new();
            std::fs::File::open(path)?
                .take(HEAD_BYTES)
                .read_to_end(&mut head)?;
            if head.is_empty() || is_snapshot(&Source::decode(path, head).text) {
                Ok(())
            } else {
                Err(io::Error::other(
                    "it exists and is not a snapshot; delete it, or choose another name",
                ))
            }
        }
    }
}
