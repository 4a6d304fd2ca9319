//! `.kubeorder.lock`: what each source was when it was fetched.
//!
//! Users commit this file, so every later kubeorder must read each version of it that was released.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::cache::Digest;
use crate::owners::remote::RemoteSource;

pub const FILE_NAME: &str = ".kubeorder.lock";
const VERSION: u64 = 1;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Lock {
    pub pins: BTreeMap<RemoteSource, Pin>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    /// A chart's exact version, or a commit. A file has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub resolved: String,
    pub digest: Digest,
}

#[derive(Serialize, Deserialize)]
struct StoredLock {
    version: u64,
    sources: Vec<StoredSource>,
}

#[derive(Serialize, Deserialize)]
struct StoredSource {
    #[serde(flatten)]
    source: RemoteSource,
    #[serde(flatten)]
    pin: Pin,
}

impl Lock {
    pub fn text(&self) -> String {
        let sources = self.pins.iter().map(|(source, pin)| StoredSource {
            source: source.clone(),
            pin: pin.clone(),
        });
        let stored = StoredLock {
            version: VERSION,
            sources: sources.collect(),
        };
        serde_json::to_string_pretty(&stored).expect("its keys are strings") + "\n"
    }

    /// Replaces the file in one step, so that neither an interruption nor another run can leave
    /// half of one.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(FILE_NAME);
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(path.with_file_name(""))?;
        file.write_all(self.text().as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
    }

    /// The pin of the CRD catalog. There is at most one, whatever files were asked of it.
    pub fn catalog(&self) -> Option<(&RemoteSource, &Pin)> {
        self.pins
            .iter()
            .find(|(source, _)| matches!(source, RemoteSource::Catalog { .. }))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let Header { version } = serde_json::from_str(text).map_err(|error| damaged(&error))?;
        if version != VERSION {
            return Err(format!(
                "this kubeorder reads no lock of version {version}; upgrade kubeorder"
            ));
        }
        let StoredLock { sources, .. } =
            serde_json::from_str(text).map_err(|error| damaged(&error))?;
        Ok(Self {
            pins: sources
                .into_iter()
                .map(|stored| (stored.source, stored.pin))
                .collect(),
        })
    }
}

fn damaged(error: &serde_json::Error) -> String {
    format!("{error}; restore it, or delete it and run `kubeorder sync`")
}
