//! Settles which sets there are: the PATHs, those of the config, or those that discovery finds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SetEntry;
use super::follow::{self, Deployment, Following};
use super::load::Loader;
use super::readers::Holders;
use crate::config::{Config, Flags, Settings, SettingsLayer};
use crate::discover::index::Index;
use crate::discover::resolve::{Evidence, Resolver};
use crate::discover::{self, PassedOver};
use crate::order::applier::detect_openshift_applier;
use crate::owners::{Deployed, is_owner};
use crate::render::CHART;
use crate::set::any_object;
use crate::system::folder::{Folder, Spelling};
use crate::system::{Files, Reads, STDIN, git};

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
        .map(|set| finder.configured(set))
        .collect();
    let mut spelling = spelling.clone();
    if !flags.changed
        && let Some(first) = flags.paths.first()
    {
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
            spelling = Spelling::like(first);
        }
    }
    if entries.is_empty() {
        finder.discover(folder, &spelling)
    } else {
        finder.around(entries, &spelling)
    }
}

struct SetFinder<'a> {
    config: &'a Config,
    flags: &'a Flags,
    loader: Loader<'a>,
}

impl SetFinder<'_> {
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
        settings.skip = settings
            .existing
            .iter()
            .chain(&settings.schemas)
            .map(|it| self.loader.files.absolute(it))
            .collect();
        settings
    }

    fn configured(&self, set: &crate::config::ConfiguredSet) -> SetEntry {
        let mut entry = SetEntry::named(
            self.settings(set.paths.clone(), &set.layer),
            None,
            self.loader.files,
        );
        entry.after.clone_from(&set.after);
        entry
    }

    /// All the sets in and below `folder`. The owned sets that lie elsewhere, or are excluded, stay
    /// as unselected ones.
    fn discover(&self, folder: &Path, spelling: &Spelling) -> FoundSets {
        let files = self.loader.files;
        let defaults = self.defaults();
        let mut found = self.follow(Index::new(folder, spelling, files), &defaults, Some(folder));
        let mut entries = std::mem::take(&mut found.deployment.sets);
        entries.retain(|entry| entry.is_applied_by(defaults.applier));
        for entry in &mut entries {
            let Some(owner) = &entry.owner else { continue };
            // A synced chart lies in the cache, and goes with the file that names it.
            let file = files.absolute(&owner.object.source.path);
            let mut places = owner
                .parts
                .iter()
                .map(|part| if part.is_synced { &file } else { &part.folder });
            entry.is_selected =
                places.any(|it| it.starts_with(folder) && !defaults.leaves_out_below(folder, it));
        }
        let (unowned, passed_over) = self.unowned_below(folder, &entries, &found.index, &defaults);
        entries.extend(unowned);
        entries.sort_by_cached_key(|entry| files.absolute(&entry.settings.paths[0]));
        FoundSets {
            entries,
            passed_over,
            ..found
        }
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
            entry
        });
        (entries.collect(), passed_over)
    }

    /// Below `filtered_below`, an owner in test data or in an excluded file is no root.
    fn follow(
        &self,
        index: Index,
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
            },
            settings,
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
            &context,
            if is_in_left_out { None } else { Some(&root) },
        );
        let mut others = std::mem::take(&mut found.deployment.sets);

        let mut entries = with_owners(named, &others, files);
        let taken: FxHashSet<_> = entries
            .iter()
            .flat_map(|entry| &entry.owner)
            .map(|owner| owner.id)
            .collect();
        others.retain(|entry| entry.is_applied_by(None));
        let mut is_part_of_whole = !taken.is_empty();
        if self.config.sets.is_empty() && !found.deployment.owners.is_empty() {
            let own = entries[0].identity(files);
            let (mut unowned, _) = self.unowned_below(&root, &others, &found.index, &context);
            is_part_of_whole |= unowned
                .extract_if(.., |entry| entry.identity(files).paths == own.paths)
                .count()
                > 0;
            others.extend(unowned);
        }
        if is_part_of_whole {
            for mut entry in others {
                entry.is_selected = false;
                if entry
                    .owner
                    .as_ref()
                    .is_none_or(|owner| !taken.contains(&owner.id))
                {
                    entries.push(entry);
                }
            }
        }
        FoundSets { entries, ..found }
    }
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

/// Gives each named set the owner that points at it. It comes once more, at the end, for each
/// further owner.
fn with_owners(mut named: Vec<SetEntry>, owned: &[SetEntry], files: &Files) -> Vec<SetEntry> {
    let mut by_folder = FxHashMap::<PathBuf, Vec<(&SetEntry, usize)>>::default();
    for entry in owned {
        for (argument, path) in entry.settings.paths.iter().enumerate() {
            by_folder
                .entry(files.real(path).unwrap_or_default())
                .or_default()
                .push((entry, argument));
        }
    }
    let all_paths: BTreeSet<&PathBuf> = owned
        .iter()
        .flat_map(|entry| &entry.settings.paths)
        .collect();
    let mut further = Vec::new();
    for entry in &mut named {
        let found = only_folder(entry, files).and_then(|folder| by_folder.get(&folder.real));
        let mut candidates = found.cloned().unwrap_or_default();
        candidates.retain(|(candidate, _)| candidate.is_applied_by(entry.settings.applier));
        if let Some(asked) = entry.settings.namespace.as_deref() {
            let position = candidates.iter().position(|(candidate, _)| {
                candidate
                    .owner
                    .as_ref()
                    .is_some_and(|owner| owner.known_namespace() == Some(asked))
            });
            candidates = candidates
                .get(position.unwrap_or(0))
                .into_iter()
                .copied()
                .collect();
        }
        let mut with_owner: Vec<SetEntry> = candidates
            .into_iter()
            .map(|(owned, argument)| joined(entry, owned, argument, &all_paths, files))
            .collect();
        if !with_owner.is_empty() {
            *entry = with_owner.remove(0);
            further.extend(with_owner);
        }
    }
    named.extend(further);
    named
}

/// The set of `owned`, with the settings of `named`, whose PATH is that at `argument`.
fn joined(
    named: &SetEntry,
    owned: &SetEntry,
    argument: usize,
    all_paths: &BTreeSet<&PathBuf>,
    files: &Files,
) -> SetEntry {
    let mut owner: Option<Deployed> = owned.owner.as_deref().cloned();
    for (part, path) in owner
        .iter_mut()
        .flat_map(|owner| &mut owner.parts)
        .zip(&owned.settings.paths)
    {
        let within = all_paths
            .range::<&PathBuf, _>(path..)
            .skip(1)
            .take_while(|other| other.starts_with(path));
        part.delegated = within.map(|other| (*other).clone()).collect();
    }
    let mut paths = owned.settings.paths.clone();
    paths[argument].clone_from(&named.settings.paths[0]);
    let mut entry = SetEntry::named(
        Settings {
            paths,
            ..named.settings.clone()
        },
        owner.map(Arc::new),
        files,
    );
    entry.is_selected = named.is_selected;
    entry.after.clone_from(&named.after);
    entry
}
