//! Gives each set its cluster, and with that its platform and what the config says of the cluster.
//!
//! An owner's set goes where the owner sends it. A set with no owner goes to the cluster of the roots
//! that it renders, or to the one that the config or its overlay's name gives it.

mod overlays;
mod platform;
mod trees;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::SetEntry;
use super::follow::RootSource;
use super::load::Loader;
use crate::config::{Config, Flags, Settings, choose};
use crate::discover::index::Index;
use crate::owners::{Cluster, Deployed, Owners};
use crate::render::CHART;
use crate::system::Error;
use overlays::Overlays;
use trees::TreeClusters;

/// The layers of settings that the one of a cluster goes among.
#[derive(Clone, Copy)]
pub struct Layers<'a> {
    pub config: &'a Config,
    pub flags: &'a Flags,
}

impl Layers<'_> {
    /// Gives a set the settings that the config has for a cluster, unless it has them already.
    pub fn configure(&self, entry: &mut SetEntry, cluster: Option<&str>, loader: Loader) {
        let Some(cluster) = cluster.and_then(|name| self.config.cluster(name)) else {
            return;
        };
        if entry.has_cluster_settings {
            return;
        }
        let mut settings = cluster.layer.over(entry.settings.clone());
        if let Some(version) = loader.shared.version_of_snapshot(&cluster.layer) {
            settings.version = Some(version);
        }
        if let Some(own) = entry.configured {
            settings = self.config.sets[own].layer.choices().over(settings);
        }
        settings = self.flags.layer.choices().over(settings);
        // An owner says how its own set is applied.
        if entry.owner.is_some() {
            settings.applier = entry.settings.applier;
        }
        loader.shared.target_snapshot(&mut settings);
        *entry = entry.with_settings(settings, loader.files);
        entry.has_cluster_settings = true;
    }
}

/// The cluster that an owner deploys to. `of_roots` is that of its tree's roots, and `earlier` has
/// those of the owners before it.
pub fn of_owner(
    owner: &Deployed,
    of_roots: Option<&Cluster>,
    earlier: &[Option<Cluster>],
) -> Option<Cluster> {
    // A controller acts on the owners of its own cluster, which is where their parent sent them.
    let home = match owner.parent {
        Some(parent) => earlier[parent].as_ref(),
        None => of_roots,
    };
    owner.destination.cluster(home)
}

pub struct ClusterFinder<'a> {
    pub layers: Layers<'a>,
    pub owners: &'a Owners,
    pub root_sources: &'a [RootSource],
    pub index: &'a Index,
    pub loader: Loader<'a>,
}

impl ClusterFinder<'_> {
    /// A set with no owner that goes to several clusters comes once more, at the end, for each
    /// further one.
    pub fn assign(&self, entries: &mut Vec<SetEntry>) {
        let trees = TreeClusters::new(self.root_sources, self.owners, &self.index.root);
        let mut by_owner = Vec::new();
        for owner in self.owners.all() {
            by_owner.push(of_owner(owner, trees.of(&owner.tree), &by_owner));
        }
        let configured = self.layers.config.clusters.iter().map(|it| &it.name);
        let configured: Vec<_> = configured.cloned().map(Cluster::of_roots).collect();
        let overlays = Overlays::find(self.index, by_owner.iter().flatten().chain(&configured));
        let mut further = Vec::new();
        for entry in entries.iter_mut() {
            if let Some(owner) = &entry.owner {
                entry.cluster.clone_from(&by_owner[owner.id]);
                continue;
            }
            let mut copies = self.for_each_tree(entry, &trees);
            if copies.is_empty() {
                copies = self.for_each_configured_cluster(entry);
            }
            if copies.is_empty() {
                entry.cluster = self
                    .first_path(entry)
                    .and_then(|path| overlays.cluster_of(&path, self.index));
            } else {
                *entry = copies.remove(0);
                further.extend(copies);
            }
        }
        entries.extend(further);
        for entry in entries.iter_mut() {
            let name = entry.cluster.as_ref().map(|it| Arc::clone(&it.name));
            self.layers.configure(entry, name.as_deref(), self.loader);
        }
        platform::spread(entries, &self.loader);
    }

    fn first_path(&self, entry: &SetEntry) -> Option<PathBuf> {
        Some(self.loader.files.absolute(entry.settings.paths.first()?))
    }

    /// The set, once for each tree whose roots it renders or holds.
    fn for_each_tree(&self, entry: &SetEntry, trees: &TreeClusters) -> Vec<SetEntry> {
        let mut copies: Vec<SetEntry> = Vec::new();
        let (Some(path), 1) = (self.first_path(entry), entry.settings.paths.len()) else {
            return copies;
        };
        for source in self.root_sources {
            let is_other_set = source
                .configured
                .is_some_and(|it| entry.configured != Some(it));
            let is_known = copies.iter().any(|copy| copy.tree() == Some(&source.tree));
            if *source.tree.folder != *path
                || source.tree.is_switched_off
                || is_other_set
                || is_known
            {
                continue;
            }
            let Some(cluster) = trees.of(&source.tree) else {
                continue;
            };
            let mut copy = self.with_values(entry, &source.values);
            copy.cluster = Some(cluster.clone());
            copy.tree_of_roots = Some(source.tree.clone());
            copies.push(copy);
        }
        copies
    }

    /// The set, once for each cluster of the config that has it among its roots.
    fn for_each_configured_cluster(&self, entry: &SetEntry) -> Vec<SetEntry> {
        let mut copies = Vec::new();
        let Some(path) = self.first_path(entry) else {
            return copies;
        };
        for cluster in &self.layers.config.clusters {
            if cluster.has_in_roots(&path) {
                let is_root_chart = self.is_root_chart(&path, &cluster.roots);
                let mut copy =
                    self.with_values(entry, if is_root_chart { &cluster.values } else { &[] });
                copy.cluster = Some(Cluster::of_roots(Arc::clone(&cluster.name)));
                copies.push(copy);
            }
        }
        copies
    }

    fn is_root_chart(&self, path: &Path, roots: &[PathBuf]) -> bool {
        let files = self.loader.files;
        roots.iter().any(|root| files.absolute(root) == path) && files.is_file(&path.join(CHART))
    }

    /// A copy of the set. Values that the user gave it stay the only ones.
    fn with_values(&self, entry: &SetEntry, values: &[PathBuf]) -> SetEntry {
        let mut settings: Settings = entry.settings.clone();
        if settings.values.is_empty() {
            settings.values = values.to_vec();
        }
        entry.with_settings(settings, self.loader.files)
    }
}

/// The names of the clusters that the sets go to, in order.
pub fn names(entries: &[SetEntry]) -> Vec<&str> {
    let clusters = entries.iter().filter_map(|entry| entry.cluster.as_ref());
    let mut names: Vec<&str> = clusters.map(|cluster| &*cluster.name).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// A name that is mistyped would select nothing, and pass.
pub fn require_known(wanted: &[String], entries: &[SetEntry]) -> Result<(), Error> {
    let known = names(entries);
    let Some(name) = wanted.iter().find(|name| !known.contains(&name.as_str())) else {
        return Ok(());
    };
    let help = match known.len() {
        0 => {
            "no cluster is inferred here, so name it under `clusters` in .kubeorder.yaml".to_owned()
        }
        _ => choose(name, &known),
    };
    Err(Error::UnknownCluster {
        name: name.clone(),
        help,
    })
}

/// Leaves selected only the sets that may go to one of the `wanted` clusters.
pub fn narrow(wanted: &[String], entries: &mut [SetEntry]) {
    if wanted.is_empty() {
        return;
    }
    for entry in entries {
        entry.is_selected &= match &entry.cluster {
            Some(cluster) => wanted.iter().any(|name| **name == *cluster.name),
            // Only a cluster knows where this owner sends it.
            None => entry.owner.is_some(),
        };
    }
}
