//! `.kubeorder.lock`: what each source was when it was fetched.
//!
//! Users commit this file, so every later kubeorder must read each version of it that was released.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::cache::Digest;
use super::source::Source;
use crate::repository::{Error, Files};

pub const FILE_NAME: &str = ".kubeorder.lock";
const VERSION: u64 = 1;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Lock {
    pub pins: BTreeMap<Source, Pin>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    /// A chart's exact version, or a commit. A file has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub resolved: String,
    pub digest: Digest,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u64,
    sources: Vec<StoredSource>,
}

#[derive(Serialize, Deserialize)]
struct StoredSource {
    #[serde(flatten)]
    source: Source,
    #[serde(flatten)]
    pin: Pin,
}

impl Lock {
    pub fn read(path: &Path, files: &Files) -> Result<Self, Error> {
        Self::parse(&files.source(path)?.text).map_err(|reason| Error::Unreadable { path: path.to_owned(), reason })
    }

    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let damaged = |error| format!("{error}; restore it, or delete it and run `kubeorder sync`");
        let Header { version } = serde_json::from_str(text).map_err(damaged)?;
        if version != VERSION {
            return Err(format!("this kubeorder reads no lock of version {version}; upgrade kubeorder"));
        }
        let Stored { sources, .. } = serde_json::from_str(text).map_err(damaged)?;
        Ok(Self { pins: sources.into_iter().map(|stored| (stored.source, stored.pin)).collect() })
    }
}
