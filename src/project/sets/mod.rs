//! Settles which sets there are: the PATHs, those of the config, or those that discovery finds.

mod ci_values;
mod owned;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use ci_values::use_ci_values;

use super::SetEntry;
use super::clusters::Layers;
use super::follow::{self, Deployment, Following};
use super::load::Loader;
use super::readers::Holders;
use crate::config::{Config, ConfiguredSet, Flags, Settings, SettingsLayer};
use crate::discover::index::Index;
use crate::discover::resolve::{Evidence, Resolver};
use crate::discover::{self, PassedOver};
use crate::order::applier::detect_openshift_applier;
use crate::owners::is_owner;
use crate::render::CHART;
use crate::set::any_object;
use crate::system::folder::{Folder, Spelling};
use crate::system::{Files, Reads, STDIN, git};
use owned::{rendered_by, with_owners};

#[derive(Default)]
pub struct FoundSets {
    pub entries: Vec<SetEntry>,
    pub passed_over: Vec<PassedOver>,
    /// Empty where no set had any use for one.
    pub index: Index,
    pub evidence: Evidence,
    /// Its sets are among `entries`.
    pub deployment: Deployment,
    /// What was read in order to follow the owners, such as the files of a generator.
    pub owner_reads: Reads,
    /// How many sets discovery would add to those of the config.
    pub left_out: usize,
}

/// `folder` is absolute.
pub fn find(
    folder: &Path,
    spelling: &Spelling,
    config: &Config,
    flags: &Flags,
    loader: Loader,
) -> FoundSets {
    let finder = SetFinder {
        config,
        flags,
        loader,
    };
    let files = loader.files;
    let mut entries: Vec<SetEntry> = config
        .sets
        .par_iter()
        .enumerate()
        .map(|(position, set)| finder.configured(position, set))
        .collect();
    let mut spelling = spelling.clone();
    if finder.has_named_paths() {
        for entry in &mut entries {
            let own = entry.settings.paths.iter().map(|path| files.absolute(path));
            entry.is_selected = own.eq(flags.paths.iter().map(|path| files.absolute(path)));
        }
        if !entries.iter().any(|entry| entry.is_selected) {
            entries = vec![SetEntry::named(
                finder.settings(flags.paths.clone(), &SettingsLayer::default()),
                None,
                files,
            )];
            spelling = Spelling::like(&flags.paths[0]);
        }
    }
    if finder.has_named_paths() {
        return finder.around(entries, &spelling);
    }
    if config.discovers() {
        return finder.discover(folder, entries, &spelling);
    }
    let mut found = finder.around(entries, &spelling);
    if !flags.changed {
        found.left_out = finder.count_left_out(folder, &found, &spelling);
    }
    found
}

struct SetFinder<'a> {
    config: &'a Config,
    flags: &'a Flags,
    loader: Loader<'a>,
}

impl SetFinder<'_> {
    /// Whether the command line names the set.
    fn has_named_paths(&self) -> bool {
        !self.flags.changed && !self.flags.paths.is_empty()
    }

    fn settings(&self, paths: Vec<PathBuf>, own: &SettingsLayer) -> Settings {
        let mut settings = Settings {
            paths,
            exclude: Arc::clone(&self.config.exclude),
            declarations: self.config.declarations.clone(),
            placeholders: self.config.placeholders.clone(),
            ..Settings::default()
        };
        for layer in [&self.config.defaults, own, &self.flags.layer] {
            settings = layer.over(settings);
        }
        self.loader.shared.target_snapshot(&mut settings);
        settings
    }

    /// For the sets that are found. What the config names as the cluster's, or as schemas, is not
    /// to be checked.
    fn defaults(&self) -> Settings {
        let mut settings = self.settings(Vec::new(), &SettingsLayer::default());
        let of_clusters = self
            .config
            .clusters
            .iter()
            .flat_map(|it| &it.layer.existing);
        settings.skip = settings
            .existing
            .iter()
            .chain(of_clusters)
            .chain(&settings.schemas)
            .map(|it| self.loader.files.absolute(it))
            .collect();
        settings
    }

    fn configured(&self, position: usize, set: &ConfiguredSet) -> SetEntry {
        let mut entry = SetEntry::named(
            self.settings(set.paths.clone(), &set.layer),
            None,
            self.loader.files,
        );
        entry.after.clone_from(&set.after);
        entry.configured = Some(position);
        entry.is_match = set.is_match;
        entry
    }

    /// The `named` sets of the config, and all the others in and below `folder`. The owned sets that
    /// lie elsewhere, or are excluded, stay as unselected ones.
    fn discover(&self, folder: &Path, named: Vec<SetEntry>, spelling: &Spelling) -> FoundSets {
        let files = self.loader.files;
        let defaults = self.defaults();
        let index = Index::new(folder, spelling, files);
        let mut found = self.follow(index, &named, &defaults, Some(folder));
        let mut owned = std::mem::take(&mut found.deployment.sets);
        let mut entries = with_owners(named, &owned, files);
        let named_count = entries.len();
        drop_taken(&mut owned, &entries);
        owned.retain(|entry| entry.is_applied_by(defaults.applier));
        for entry in &mut owned {
            entry.is_selected = self.is_within(folder, entry, &defaults)
                && !is_example(entry, folder, &found.index);
        }
        entries.extend(owned);
        let (unowned, passed_over) = self.unowned_below(folder, &entries, &found.index, &defaults);
        entries.extend(unowned);
        entries.extend(self.hidden_builders(folder, &entries, &found, &defaults));
        entries.extend(self.undiscovered_roots(&entries, &defaults));
        // `after` goes by the positions of the named ones.
        entries[named_count..].sort_by_cached_key(|entry| files.absolute(&entry.settings.paths[0]));
        FoundSets {
            entries,
            passed_over,
            ..found
        }
    }

    /// Whether an owned set lies in `folder`, and is not left out there.
    fn is_within(&self, folder: &Path, entry: &SetEntry, settings: &Settings) -> bool {
        let Some(owner) = &entry.owner else {
            return false;
        };
        // A synced chart lies in the cache, and goes with the file that names it.
        let file = self.loader.files.absolute(&owner.object.source.path);
        let mut places = owner
            .parts
            .iter()
            .map(|part| if part.is_synced { &file } else { &part.folder });
        places.any(|it| it.starts_with(folder) && !settings.leaves_out_below(folder, it))
    }

    /// A set for each root chart in and below `top` that only an owner of another tree points at. That
    /// owner's set did not build, or else the chart would be no root.
    fn hidden_builders(
        &self,
        top: &Path,
        entries: &[SetEntry],
        found: &FoundSets,
        defaults: &Settings,
    ) -> Vec<SetEntry> {
        let files = self.loader.files;
        let mut added: Vec<SetEntry> = Vec::new();
        for source in &found.deployment.root_sources {
            let paths = vec![found.index.spelling.show(&source.path)];
            let mut same = entries
                .iter()
                .chain(&added)
                .filter(|it| it.settings.paths == paths);
            if source.path.starts_with(top)
                && !source.values.is_empty()
                && !same.any(|it| it.tree().is_none_or(|tree| *tree == source.tree))
            {
                let settings = Settings {
                    paths,
                    ..defaults.clone()
                };
                added.push(SetEntry::discovered(settings, None, files));
            }
        }
        added
    }

    /// A set for each root of the config's clusters that discovery has passed over.
    fn undiscovered_roots(&self, entries: &[SetEntry], defaults: &Settings) -> Vec<SetEntry> {
        let files = self.loader.files;
        let clusters = &self.config.clusters;
        let mut roots: Vec<&PathBuf> = clusters.iter().flat_map(|it| &it.roots).collect();
        roots.sort_unstable();
        roots.dedup();
        roots.retain(|root| {
            let root = files.absolute(root);
            let mut paths = entries.iter().flat_map(|entry| &entry.settings.paths);
            !paths.any(|path| {
                let path = files.absolute(path);
                path.starts_with(&root) || files.is_file(&root) && root.parent() == Some(&path)
            })
        });
        let mut added = Vec::new();
        for root in roots {
            let settings = Settings {
                paths: vec![root.clone()],
                ..defaults.clone()
            };
            added.push(SetEntry::named(settings, None, files));
        }
        added
    }

    /// How many sets in and below `folder` a run would check with `discover: true`, and does not now.
    fn count_left_out(&self, folder: &Path, found: &FoundSets, spelling: &Spelling) -> usize {
        let defaults = self.defaults();
        let index = match found.index.folder(folder) {
            Some(_) => &found.index,
            None => &Index::new(folder, spelling, self.loader.files),
        };
        let (unowned, _) = self.unowned_below(folder, &found.entries, index, &defaults);
        let unselected = found.entries.iter().filter(|entry| !entry.is_selected);
        let owned = unselected.filter(|entry| self.is_within(folder, entry, &defaults));
        unowned.len() + owned.count()
    }

    fn unowned_below(
        &self,
        top: &Path,
        owned: &[SetEntry],
        index: &Index,
        defaults: &Settings,
    ) -> (Vec<SetEntry>, Vec<PassedOver>) {
        let files = self.loader.files;
        let holders = Holders::new(owned.iter().enumerate(), &self.loader);
        let (sets, passed_over) = discover::below(top, index, defaults, files, &|file| {
            !holders.of(file).is_empty()
        });
        let entries = sets.into_par_iter().map(|set| {
            let paths = set
                .paths
                .iter()
                .map(|path| index.spelling.show(path))
                .collect();
            let mut settings = Settings {
                paths,
                ..defaults.clone()
            };
            settings.skip.extend(set.skip);
            let mut entry = SetEntry::discovered(settings, None, files);
            entry.found_as = set.found_as;
            entry.is_merged = set.is_merged;
            entry.partly_copied = set.partly_copied;
            entry
        });
        (entries.collect(), passed_over)
    }

    /// Below `filtered_below`, an owner in test data or in an excluded file is no root.
    fn follow(
        &self,
        index: Index,
        named: &[SetEntry],
        settings: &Settings,
        filtered_below: Option<&Path>,
    ) -> FoundSets {
        let files = &self.loader.files.recording();
        let evidence = Evidence::gather(&index, self.loader.files);
        let deployment = follow::follow(Following {
            loader: self.loader,
            resolver: Resolver {
                index: &index,
                evidence: &evidence,
                files,
                synced: self.loader.synced,
                configured_clusters: &self.config.registered_clusters(),
            },
            settings,
            layers: Layers {
                config: self.config,
                flags: self.flags,
            },
            named,
            programs: self.flags.programs,
            switched_off: &self.flags.switched_off,
            may_be_root: &|file| {
                filtered_below.is_none_or(|top| !is_left_out(file, top, &index, settings))
            },
        });
        FoundSets {
            index,
            evidence,
            deployment,
            owner_reads: files.take_reads(),
            ..FoundSets::default()
        }
    }

    /// The sets that the user named, each with its owner. A set that is a part of a GitOps
    /// repository may count on any other, so the others are added unselected.
    fn around(&self, named: Vec<SetEntry>, spelling: &Spelling) -> FoundSets {
        let files = self.loader.files;
        let top = if named.par_iter().any(|entry| needs_index(entry, files)) {
            top_folder(&named, files)
        } else {
            None
        };
        let Some(top) = top else {
            return FoundSets {
                entries: named,
                ..FoundSets::default()
            };
        };
        let index = Index::new(&top, spelling, files);
        // The applier, namespace, release name and values are meant for the sets that the user
        // named.
        let context = Settings {
            applier: None,
            namespace: None,
            release_name: None,
            values: Vec::new(),
            ..self.defaults()
        };
        // Whoever names a set in test data wants the owners there to count.
        let root = index.root.clone();
        let is_in_left_out = is_left_out(&top.join(CHART), &root, &index, &context);
        let mut found = self.follow(
            index,
            &named,
            &context,
            if is_in_left_out { None } else { Some(&root) },
        );
        let mut others = std::mem::take(&mut found.deployment.sets);

        let mut entries = with_owners(named, &others, files);
        others.retain(|entry| entry.is_applied_by(None));
        let rendered = rendered_by(&entries, &found.deployment.owners, &self.loader);
        let is_whole_run = !self.has_named_paths();
        let mut is_part_of_whole = entries.iter().any(|entry| entry.owner.is_some())
            || is_whole_run && !rendered.is_empty();
        if self.config.discovers() && !found.deployment.owners.is_empty() {
            let own: Vec<_> = entries.iter().map(|it| it.identity(files).paths).collect();
            let (unowned, _) = self.unowned_below(&root, &others, &found.index, &context);
            others.extend(unowned);
            others.extend(self.hidden_builders(&root, &others, &found, &context));
            let named = others.extract_if(.., |it| {
                it.owner.is_none() && own.contains(&it.identity(files).paths)
            });
            is_part_of_whole |= named.count() > 0;
        }
        if is_part_of_whole {
            drop_taken(&mut others, &entries);
            for entry in &mut others {
                entry.is_selected = is_whole_run
                    && entry
                        .owner
                        .as_ref()
                        .is_some_and(|it| rendered.contains(&it.id))
                    && self.is_within(&root, entry, &context);
            }
            entries.extend(others);
        }
        FoundSets { entries, ..found }
    }
}

/// Removes the sets whose owners the `named` ones have taken.
fn drop_taken(others: &mut Vec<SetEntry>, named: &[SetEntry]) {
    let owners = named.iter().flat_map(|entry| &entry.owner);
    let taken: FxHashSet<_> = owners.map(|owner| owner.id).collect();
    others.retain(|entry| {
        entry
            .owner
            .as_ref()
            .is_none_or(|it| !taken.contains(&it.id))
    });
}

/// Whether an owner and all that it points at lie among the examples below `top`.
fn is_example(entry: &SetEntry, top: &Path, index: &Index) -> bool {
    let Some(owner) = &entry.owner else {
        return false;
    };
    let folders = owner.parts.iter().map(|part| part.folder.as_path());
    let mut places = folders.chain([&*owner.tree.folder]);
    owner.tree.cluster_name.is_none() && places.all(|it| discover::is_example(it, top, index))
}

fn is_left_out(file: &Path, top: &Path, index: &Index, settings: &Settings) -> bool {
    let is_excluded = file
        .ancestors()
        .take_while(|above| *above != top)
        .any(|above| settings.exclude.is_match(above));
    is_excluded || discover::is_fixture(file, top, index)
}

/// Whether the rest of the repository may bear on a set that the user named. A walk of it is spared
/// where it cannot.
fn needs_index(entry: &SetEntry, files: &Files) -> bool {
    if entry.renderers.iter().any(Option::is_some) {
        return true;
    }
    let Ok(walked) = entry.plain_files(files) else {
        return false;
    };
    if only_folder(entry, files).is_some_and(|folder| folder.root() != folder.real) {
        let may_be_owned = match entry.settings.applier {
            Some(asked) => asked.is_controller(),
            None => detect_openshift_applier(&walked.inputs).is_none(),
        };
        if may_be_owned {
            return true;
        }
    }
    any_object(&walked.inputs, is_owner)
}

/// Where to index from: in git, any folder of the repository. Outside git, the folder that holds
/// all the sets.
fn top_folder(entries: &[SetEntry], files: &Files) -> Option<PathBuf> {
    let mut top: Option<PathBuf> = None;
    for (path, renderer) in entries
        .iter()
        .flat_map(|entry| entry.settings.paths.iter().zip(&entry.renderers))
    {
        let mut folder = files.absolute(
            renderer
                .as_ref()
                .map_or(path, |renderer| &renderer.folder.given),
        );
        if !files.is_dir(&folder) {
            folder.pop();
            if path == Path::new(STDIN) || git::repository_root(&folder).is_none() {
                continue;
            }
        }
        top = Some(match top {
            Some(top) if git::repository_root(&top).is_some() => return Some(top),
            Some(top) => top
                .ancestors()
                .find(|above| folder.starts_with(above))
                .unwrap_or(&top)
                .to_owned(),
            None => folder,
        });
    }
    top
}

fn only_folder(entry: &SetEntry, files: &Files) -> Option<Folder> {
    match (entry.settings.paths.as_slice(), entry.renderers.as_slice()) {
        (_, [Some(renderer)]) => Some(renderer.folder.clone()),
        ([path], _) => Folder::new(path, files),
        _ => None,
    }
}
