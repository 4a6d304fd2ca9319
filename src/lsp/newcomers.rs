//! Unsaved files that no set had on disk: new ones, and those that were other YAML when they were
//! last saved.
//!
//! Discovery decides whether such a file belongs to a set. So the repository is reopened, with
//! these files laid over the disk, whenever one appears, goes, or starts or stops looking like a
//! manifest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::buffers::Buffers;
use crate::base::source::Source;
use crate::discover::{Nature, nature_of};
use crate::project::Project;
use crate::set::has_manifest_extension;

#[derive(Default)]
pub struct Newcomers(BTreeMap<PathBuf, Nature>);

impl Newcomers {
    /// Brings the list of newcomers up to date, and tells whether the repository must be reopened.
    pub fn update(&mut self, root: &Path, project: Option<&Project>, buffers: &Buffers) -> bool {
        let mut now = BTreeMap::new();
        for (path, buffer) in buffers {
            let is_typed = buffer.is_unsaved && !buffer.source.text.trim().is_empty();
            if is_typed
                && path.starts_with(root)
                && has_manifest_extension(path)
                && self.is_new(path, project)
            {
                now.insert(path.clone(), nature_of(&buffer.source));
            }
        }
        let has_changed = now != self.0;
        self.0 = now;
        has_changed
    }

    /// Whether the file is a newcomer already, is not on disk, or is in no set.
    fn is_new(&self, path: &Path, project: Option<&Project>) -> bool {
        self.0.contains_key(path)
            || !path.exists()
            || project.is_some_and(|project| project.sets_reading(path).is_empty())
    }

    pub fn sources(&self, buffers: &Buffers) -> impl Iterator<Item = Arc<Source>> {
        self.0
            .keys()
            .filter_map(|path| Some(Arc::clone(&buffers.get(path)?.source)))
    }
}
