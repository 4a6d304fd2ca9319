//! Makes a set of an owner: all the folders that its pointers lead to are applied together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Follower, NotFetched, Placement};
use crate::config::Settings;
use crate::discover::by_name;
use crate::discover::resolve::{BuiltSources, Landing, Located, Route};
use crate::kube::manifest::SharedObject;
use crate::lock::Unsynced;
use crate::owners::argocd::BuildOptions;
use crate::owners::{Cluster, Deployed, FolderPath, Owner, OwnerKind, Part, SourceRef, argocd};
use crate::project::{SetEntry, clusters};
use crate::render::{CHART, Renderer};
use crate::set::Applier;

/// Where the pointers of one owner lead.
#[derive(Default)]
struct Landed {
    parts: Vec<Part>,
    /// The folders that it may not mean. See [`SetEntry::is_doubtful`].
    doubtful: Vec<Part>,
    /// The folders that fit a pattern. Each is meant for another cluster, and so is in a set of its
    /// own.
    alternatives: Vec<Part>,
    unseen_pointers: usize,
}

impl Follower<'_> {
    pub(super) fn add_owner(
        &mut self,
        placement: &Placement,
        object: &SharedObject,
        owner: Owner,
        beside: &BuiltSources,
    ) {
        let Landed {
            parts,
            doubtful,
            alternatives,
            unseen_pointers,
        } = self.land(placement, object, &owner, beside);
        let patches = placement.values_patches.iter().filter(|patch| {
            patch.name == *object.name
                && (patch.namespace.is_empty() || patch.namespace == *object.namespace)
        });
        let deployed = Deployed {
            values_patches: patches.cloned().collect(),
            id: 0,
            parent: placement.parent,
            tree: placement.tree.clone(),
            object: object.clone(),
            owner,
            is_built: placement.is_built,
            built_in: placement.built_in.clone(),
            parts,
            unseen_pointers,
        };
        if !alternatives.is_empty() {
            for alternative in alternatives {
                let mut one = deployed.clone();
                one.parts.insert(0, alternative);
                self.add_deployed(one, false);
            }
        } else if deployed.parts.is_empty() {
            self.add_deployed(
                Deployed {
                    parts: doubtful,
                    ..deployed
                },
                true,
            );
        } else {
            self.add_deployed(
                Deployed {
                    unseen_pointers: unseen_pointers + doubtful.len(),
                    ..deployed
                },
                false,
            );
        }
    }

    fn land(
        &mut self,
        placement: &Placement,
        object: &SharedObject,
        owner: &Owner,
        beside: &BuiltSources,
    ) -> Landed {
        let resolver = self.with.resolver;
        let mut landed = Landed::default();
        for pointer in &owner.pointers {
            let mut built = vec![beside];
            built.extend(self.deployment.built_sources.get(&placement.tree));
            let route = Route::new(resolver.index, object, pointer, &built);
            let landing = resolver.resolve(&route);
            if landing.is_unseen() {
                for file in resolver.values_files(owner, &route) {
                    let owners = self
                        .deployment
                        .unrendered_values_files
                        .entry(resolver.files.as_recorded(&file.path));
                    owners.or_default().push(object.source.path.clone());
                }
            }
            match landing {
                Landing::Folders(folders) => {
                    for located in folders {
                        let list = if located.is_doubtful || self.is_mismatch(owner, &located.path)
                        {
                            &mut landed.doubtful
                        } else if matches!(route.pointer.path, FolderPath::Pattern(_)) {
                            &mut landed.alternatives
                        } else {
                            &mut landed.parts
                        };
                        list.push(self.part(&route, located, None));
                    }
                }
                Landing::Chart(chart, Ok(path)) => {
                    let list = if self.is_mismatch(owner, &path) {
                        &mut landed.doubtful
                    } else {
                        &mut landed.parts
                    };
                    list.push(self.part(
                        &route,
                        Located {
                            root: path.clone(),
                            path,
                            is_doubtful: false,
                        },
                        Some(chart.short_name()),
                    ));
                }
                Landing::Chart(_, Err(why))
                    if why != Unsynced::NoChart && !placement.tree.is_switched_off =>
                {
                    landed.unseen_pointers += 1;
                    let not_fetched = NotFetched {
                        file: object.source.path.clone(),
                        why,
                    };
                    self.deployment
                        .not_fetched
                        .insert(owner.title.clone(), not_fetched);
                }
                Landing::Chart(..)
                | Landing::Missing(_)
                | Landing::UnnamedChart
                | Landing::OutOfReach(_) => {
                    landed.unseen_pointers += 1;
                }
            }
        }
        landed
    }

    /// A Flux Kustomization renders no chart, and a HelmRelease nothing else.
    fn is_mismatch(&self, owner: &Owner, folder: &Path) -> bool {
        let is_chart = self.with.loader.files.is_file(&folder.join(CHART));
        match owner.kind {
            OwnerKind::Kustomization(_) => is_chart,
            OwnerKind::HelmRelease(_) => !is_chart,
            OwnerKind::Application(_) => false,
        }
    }

    fn part(&self, route: &Route, located: Located, synced_name: Option<String>) -> Part {
        Part {
            pointer: route.pointer.clone(),
            ignore: self.with.resolver.ignore_patterns(route, &located.root),
            is_synced: synced_name.is_some()
                || !located.path.starts_with(&self.with.resolver.index.root),
            synced_name,
            build_options: self.build_options(route),
            included: route.included_folders(&located.root),
            folder: located.path,
            source_root: located.root,
            delegated: Vec::new(),
        }
    }

    fn build_options(&self, route: &Route) -> Option<BuildOptions> {
        let index = self.with.resolver.index;
        let options = index.gitops.build_options.as_ref()?;
        let file = self.with.loader.files.absolute(options.settings.path());
        let mut folders = file.ancestors().skip(1).take_while(|it| *it != index.root);
        let is_example = folders.any(|folder| by_name(folder, index).is_some());
        let is_by_argocd = matches!(route.pointer.source, SourceRef::Url(_));
        if is_example || !is_by_argocd || argocd::uses_plugin(&route.pointer) {
            return None;
        }
        Some(options.clone())
    }

    fn add_deployed(&mut self, mut deployed: Deployed, is_doubtful: bool) {
        deployed.id = self.deployment.owners.len();
        let deployed = Arc::new(deployed);
        let of_roots = deployed.tree.cluster_name.clone().map(Cluster::of_roots);
        let cluster = clusters::of_owner(&deployed, of_roots.as_ref(), &self.clusters);
        self.clusters.push(cluster.clone());
        self.deployment.owners.push(Arc::clone(&deployed));
        if deployed.parts.is_empty() {
            return;
        }
        let files = self.with.loader.files;
        let mut settings = Settings {
            paths: Vec::new(),
            ..self.with.settings.clone()
        };
        for part in &deployed.parts {
            let path = if part.is_synced {
                part.folder.clone()
            } else {
                self.with.resolver.index.spelling.show(&part.folder)
            };
            if deployed.application().is_some()
                && Renderer::of(&path, Some(Applier::ArgoCd), Some(&part.pointer), files).is_none()
            {
                settings.skip.extend(self.unread(part));
            }
            settings.paths.push(path);
        }
        let mut entry = SetEntry::discovered(settings, Some(deployed), files);
        entry.is_doubtful = is_doubtful;
        self.with
            .configure(&mut entry, cluster.as_ref().map(|it| &*it.name));
        self.deployment.sets.push(entry);
    }

    /// What an Argo CD directory source does not read in its folder, and so is left for other sets.
    fn unread(
        &self,
        Part {
            pointer,
            folder: top,
            ..
        }: &Part,
    ) -> FxHashSet<PathBuf> {
        let mut unread = FxHashSet::default();
        for (folder, listing) in self.with.resolver.index.below(top) {
            if folder == top || argocd::recurses(pointer) {
                for file in &listing.files {
                    if file
                        .strip_prefix(top)
                        .is_ok_and(|below| !argocd::includes(pointer, below))
                    {
                        unread.insert(file.clone());
                    }
                }
            } else if folder.parent() == Some(top) {
                unread.insert(folder.to_owned());
            }
        }
        unread
    }
}
