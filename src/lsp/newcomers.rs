//! Unsaved files that no set had on disk: new ones, and those that were other YAML when they were last saved.
//!
//! Whether one belongs to a set is for discovery to say. So the repository is opened anew, with these laid over the
//! disk, whenever one appears, goes, or starts or stops looking like a manifest.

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
    /// Brings them up to date, and tells whether the repository must be opened anew.
    pub fn update(&mut self, root: &Path, repository: Option<&Project>, buffers: &Buffers) -> bool {
        let is_in_no_set = |path: &Path| repository.is_some_and(|repository| repository.sets_reading(path).is_empty());
        let is_new = |path: &Path| self.0.contains_key(path) || !path.exists() || is_in_no_set(path);
        let typed = buffers.iter().filter(|(_, buffer)| buffer.is_unsaved && !buffer.source.text.trim().is_empty());
        let new = typed.filter(|(path, _)| path.starts_with(root) && has_manifest_extension(path) && is_new(path));
        let now: BTreeMap<_, _> = new.map(|(path, buffer)| (path.clone(), nature_of(&buffer.source))).collect();
        let has_changed = now != self.0;
        self.0 = now;
        has_changed
    }

    pub fn sources(&self, buffers: &Buffers) -> impl Iterator<Item = Arc<Source>> {
        self.0.keys().filter_map(|path| Some(Arc::clone(&buffers.get(path)?.source)))
    }
}
