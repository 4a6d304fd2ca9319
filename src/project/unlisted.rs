//! Gives each set what the kustomizations of its build were likely meant to list.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Project;
use crate::discover::unlisted;
use crate::set::Set;
use crate::set::unlisted::Unlisted;

/// By the path of the kustomization, as it is shown.
pub type UnlistedByFile = FxHashMap<PathBuf, Vec<Arc<Unlisted>>>;

impl Project {
    pub(super) fn unlisted_in(&self, set: &Set) -> Vec<Arc<Unlisted>> {
        let mut all = Vec::new();
        let Some(rendering) = &set.rendering else {
            return all;
        };
        // Without a build, nothing tells whether the file adds to it or stands in for another.
        if set.is_unbuilt() && !(set.lacks_remotes() && set.remote_bases().is_empty()) {
            return all;
        }
        for layer in &rendering.recipe.layers {
            let beside = self
                .unlisted()
                .get(&layer.source.path)
                .into_iter()
                .flatten();
            // A plugin's settings may name it.
            let unread = beside.filter(|it| !rendering.files.contains(&it.file.source.path));
            all.extend(unread.cloned());
        }
        all
    }

    /// The kustomization that was likely meant to list the file, or a folder above it.
    pub(super) fn kustomization_lacking(&self, file: &Path) -> Option<&Path> {
        let file = self.files.absolute(file);
        let mut all = self.unlisted().values().flatten();
        let found = all.find(|it| file.starts_with(&it.path))?;
        Some(&found.kustomization.source.path)
    }

    fn unlisted(&self) -> &UnlistedByFile {
        self.unlisted.get_or_init(|| {
            let mut by_file = UnlistedByFile::default();
            let (applied, plain) = self.paths_in_use();
            for found in unlisted::find(&self.index, &self.files) {
                let mut above = found.path.ancestors();
                if !applied.contains(&found.path)
                    && !above.any(|it| plain.contains(it) || self.policy.excludes(it))
                {
                    let file = found.kustomization.source.path.clone();
                    by_file.entry(file).or_default().push(Arc::new(found));
                }
            }
            by_file
        })
    }

    /// What an owner or the config names, with the folders above that; and those of them that are
    /// read with all that is in them.
    fn paths_in_use(&self) -> (FxHashSet<PathBuf>, FxHashSet<PathBuf>) {
        let mut named: Vec<&PathBuf> = self.configured_paths.iter().collect();
        let mut whole = Vec::new();
        for entry in &self.sets {
            whole.extend(entry.settings.existing.iter().map(PathBuf::as_path));
            if let Some(owner) = &entry.owner {
                named.extend(&entry.settings.paths);
                // Flux builds a kustomization that it finds in a plain folder.
                if owner.application().is_some() {
                    whole.extend(entry.plain_paths().map(|(_, path)| -> &Path { path }));
                }
            }
        }
        let mut applied = FxHashSet::default();
        for path in named {
            applied.extend(self.files.absolute(path).ancestors().map(Path::to_owned));
        }
        let whole = whole.into_iter().map(|path| self.files.absolute(path));
        (applied, whole.collect())
    }
}
