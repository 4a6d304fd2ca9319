//! The charts and kustomizations whose output has root owners, and the settings that each is built
//! with.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::environments::{environments, name_after};
use super::{Follower, Following, may_hold_owner};
use crate::base::paths::absolute;
use crate::config::{ConfiguredCluster, Programs, Settings};
use crate::kube::manifest::File;
use crate::project::SetEntry;
use crate::project::readers::Holders;
use crate::render::CHART;

/// One build of a folder. A chart has one for each cluster that it is installed in.
pub(super) struct RootBuild {
    /// Absolute.
    pub folder: PathBuf,
    pub entry: SetEntry,
    pub cluster_name: Option<Arc<str>>,
    /// The values files that are not those of a set of the config.
    pub values: Vec<PathBuf>,
    /// Whether the config says how the folder is built.
    pub is_configured: bool,
}

impl<'a> Follower<'a> {
    /// The folders of the overlays or the chart that a root file is built by. Empty if it is to be
    /// read as it is written.
    pub(super) fn builders_of(&self, file: &Arc<File>) -> Vec<PathBuf> {
        let index = self.with.resolver.index;
        let path = self.with.loader.files.absolute(&file.source.path);
        if !self.is_worth_building(&[file]) || self.is_switched_off(&path) {
            return Vec::new();
        }
        let chart = index.chart_with_template(&path);
        let mut builders = index.overlays_of(chart.unwrap_or(&path));
        if builders.is_empty() {
            builders.extend(chart);
        }
        builders.retain(|folder| self.may_build_roots(folder));
        builders.into_iter().map(Path::to_owned).collect()
    }

    /// The folders whose owners may be in no root file: those that the config names, and those that
    /// build on what `sync` has fetched.
    pub(super) fn other_builders(&self, roots: &[PathBuf]) -> BTreeSet<PathBuf> {
        let Following {
            loader, resolver, ..
        } = self.with;
        let config = self.with.layers.config;
        let mut folders = BTreeSet::new();
        if self.with.programs == Programs::Skip {
            return folders;
        }
        let of_sets = config.sets.iter().map(|set| &set.paths);
        let of_clusters = config.clusters.iter().map(|cluster| &cluster.roots);
        folders.extend(
            of_sets
                .chain(of_clusters)
                .flatten()
                .map(|path| absolute(path)),
        );
        if loader.synced.has_lock() {
            let overlays = resolver.index.overlays_with_remote_charts();
            let overlays = overlays.into_iter().filter(|it| self.may_build_roots(it));
            folders.extend(overlays.map(Path::to_owned));
        }
        folders.retain(|folder| {
            let entry = self.unowned_entry(&[folder]);
            entry.renderers[0].is_some() && self.may_render_other_owners(&entry, roots)
        });
        folders
    }

    /// `roots` are the absolute paths of the root files that are read as they are written.
    fn may_render_other_owners(&self, entry: &SetEntry, roots: &[PathBuf]) -> bool {
        let loader = &self.with.loader;
        let holders = Holders::new([(0, entry)], loader);
        if roots.iter().any(|file| !holders.of(file).is_empty()) {
            return false;
        }
        let mut files = self.candidates.iter().filter(|file| may_hold_owner(file));
        files.any(|file| {
            !holders
                .of(&loader.files.absolute(&file.source.path))
                .is_empty()
        }) || self.has_unindexed_owners(entry)
    }

    fn may_build_roots(&self, folder: &Path) -> bool {
        !self.is_switched_off(folder) && (self.with.may_be_root)(&folder.join(CHART))
    }

    /// The strongest word on a folder counts: a set of the config, a cluster of the config, and then
    /// the values files of a chart.
    pub(super) fn builds_of(&self, folder: &Path) -> Vec<RootBuild> {
        let index = self.with.resolver.index;
        let is_chart = self.with.loader.files.is_file(&folder.join(CHART));
        let clusters = self.configured_clusters(folder);
        let mut builds = self.builds_as_sets(folder, clusters.first().copied());
        if !builds.is_empty() {
            return builds;
        }
        for cluster in clusters {
            let values = if is_chart {
                cluster.values.clone()
            } else {
                Vec::new()
            };
            builds.push(RootBuild {
                is_configured: true,
                ..self.root_build(folder, Some(Arc::clone(&cluster.name)), values)
            });
        }
        if builds.is_empty() && is_chart {
            for environment in environments(folder, index) {
                let values = environment.values.iter().map(|it| index.spelling.show(it));
                let name = Some(environment.name.into());
                builds.push(self.root_build(folder, name, values.collect()));
            }
        }
        if builds.is_empty() {
            builds.push(self.root_build(folder, None, Vec::new()));
        }
        builds
    }

    fn builds_as_sets(&self, folder: &Path, cluster: Option<&ConfiguredCluster>) -> Vec<RootBuild> {
        let files = self.with.loader.files;
        let mut builds = Vec::new();
        for named in self.with.named {
            let settings = &named.settings;
            if !matches!(&settings.paths[..], [only] if files.absolute(only) == folder) {
                continue;
            }
            let of_values = settings.values.last().map(|file| name_after(file).into());
            let mut entry = named.with_settings(settings.clone(), files);
            let cluster_name = cluster.map(|it| Arc::clone(&it.name)).or(of_values);
            self.with.configure(&mut entry, cluster_name.as_deref());
            builds.push(RootBuild {
                folder: folder.to_owned(),
                entry,
                cluster_name,
                values: Vec::new(),
                is_configured: true,
            });
        }
        builds
    }

    fn root_build(
        &self,
        folder: &Path,
        cluster_name: Option<Arc<str>>,
        values: Vec<PathBuf>,
    ) -> RootBuild {
        let plain = self.unowned_entry(&[folder]);
        let settings = Settings {
            values: values.clone(),
            ..plain.settings.clone()
        };
        let mut entry = plain.with_settings(settings, self.with.loader.files);
        self.with.configure(&mut entry, cluster_name.as_deref());
        RootBuild {
            folder: folder.to_owned(),
            entry,
            cluster_name,
            values,
            is_configured: false,
        }
    }

    /// The clusters of the config that start from an absolute path. One with no roots goes by the
    /// name of their folder.
    pub(super) fn configured_clusters(&self, path: &Path) -> Vec<&'a ConfiguredCluster> {
        let root = &self.with.resolver.index.root;
        let in_repository = path.strip_prefix(root).unwrap_or(path);
        let mut clusters: Vec<_> = self.with.layers.config.clusters.iter().collect();
        clusters.retain(|cluster| {
            let folder = Path::new("clusters").join(&*cluster.name);
            cluster.has_in_roots(path)
                || cluster.roots.is_empty()
                    && in_repository.ancestors().any(|it| it.ends_with(&folder))
        });
        clusters
    }

    pub(super) fn unowned_entry(&self, paths: &[&Path]) -> SetEntry {
        let spelling = &self.with.resolver.index.spelling;
        let settings = Settings {
            paths: paths.iter().map(|path| spelling.show(path)).collect(),
            applier: None,
            ..self.with.settings.clone()
        };
        SetEntry::discovered(settings, None, self.with.loader.files)
    }
}
