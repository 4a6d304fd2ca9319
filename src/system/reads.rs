//! The record of what went into a rendering. What a change affects, and what `sync` fetches, follow
//! from it alone.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use crate::owners::remote::{RemoteSource, Usage};

/// Every path is absolute, and has no link in it but at its end.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// The files that were read, the links that were followed, and the paths at which nothing was
    /// found. Each stands for all that may come to lie below it too.
    pub paths: FxHashSet<PathBuf>,
    /// The folders that were listed. Each stands for the files directly in it, and for subfolders
    /// that are gone.
    pub listings: FxHashSet<PathBuf>,
    /// The kind and name of each object that was looked for in the earlier sets, such as that of a
    /// `valuesFrom`.
    pub objects: FxHashSet<(String, String)>,
    /// Whether the CRDs of the earlier sets were listed, as they are for a chart's `.Capabilities`.
    pub lists_crds: bool,
    /// What was looked for in the lock, whether it was there or not.
    pub sources: BTreeMap<RemoteSource, Want>,
}

/// What is known of a remote source from the place that names it.
#[derive(Clone, Debug, Default)]
pub struct Want {
    /// The first file that names the source, if a file does.
    pub named_in: Option<PathBuf>,
    pub usage: Usage,
}

impl Reads {
    pub fn add(&mut self, other: &Self) {
        self.paths.extend(other.paths.iter().cloned());
        self.listings.extend(other.listings.iter().cloned());
        self.objects.extend(other.objects.iter().cloned());
        self.lists_crds |= other.lists_crds;
        self.sources.extend(other.sources.clone());
    }

    /// Whether the rendering depends on the objects of the sets before it.
    pub fn include_earlier_sets(&self) -> bool {
        self.lists_crds || !self.objects.is_empty()
    }
}
