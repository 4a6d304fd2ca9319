//! `--since`: opens an earlier commit as a second repository, and loads those of its sets that the change reaches.

mod checkout;
mod pairing;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::deploy::NotFetched;
use super::{Entry, Project};
use crate::base::paths::absolute;
use crate::config::{Flags, Layer, Programs};
use crate::kube::kind;
use crate::lock::{Synced, Unsynced};
use crate::set::graph::SetId;
use crate::set::previous::{Gap, PreviousSet, Relocation, Standing, UnseenRemoval};
use crate::set::{Applier, Set, has_manifest_extension};
use crate::sync;
use crate::system::files::{Files, STDIN, View};
use crate::system::{Error, git};
use checkout::Base;
use pairing::{abandoned_roots, ids_by_owner, is_abandoned_folder, moved_owners};

/// How the sets differ from those of the earlier commit.
pub struct Change {
    pub sets: Vec<PreviousSet>,
    /// One for each present set.
    pub standings: Vec<Standing>,
    /// For a present set, the previous ones that are gone and are reported with it.
    pub orphans: FxHashMap<SetId, Vec<usize>>,
    pub unseen_removals: Vec<UnseenRemoval>,
    pub relocation: Option<Relocation>,
}

impl Change {
    /// Every set of the repository has the same standing.
    fn uniform(repository: &Project, standing: Standing) -> Self {
        let standings = vec![standing; repository.sets.len()];
        Self {
            sets: Vec::new(),
            standings,
            orphans: FxHashMap::default(),
            unseen_removals: Vec::new(),
            relocation: None,
        }
    }

    /// The present sets that it reaches or adds.
    pub fn reached(&self) -> impl Iterator<Item = SetId> {
        (0..self.standings.len()).filter(|&id| self.standings[id] != Standing::Unchanged)
    }
}

impl Project {
    /// Compares with the revision that the flags or the config name, if any. `folder` and `flags` are those that it was
    /// opened with. `unsaved` are files that count as changed, whatever is on disk.
    pub fn compare(&mut self, folder: &Path, flags: &Flags, unsaved: &[PathBuf]) -> Result<(), Error> {
        let has_past = flags.previous.is_empty() && flags.paths.iter().all(|path| path != Path::new(STDIN));
        let Some(revision) = flags.since.clone().or(self.since.clone()).filter(|_| has_past) else { return Ok(()) };
        let here = absolute(flags.paths.first().filter(|_| !flags.changed).map_or(folder, PathBuf::as_path));
        let Some(base) = find_base(&here, &revision)? else { return Ok(()) };
        let mut changed = base.touched_files()?;
        let may_matter = |file: &PathBuf| {
            has_manifest_extension(file) || *file == self.synced.lock_path || !self.sets_affected_by(file).is_empty()
        };
        if !changed.iter().chain(unsaved).any(may_matter) {
            self.change = Some(Change::uniform(self, Standing::Unchanged));
            return Ok(());
        }
        let checkout = base.check_out(&self.given_paths())?;
        changed.retain(|file| checkout.differs(file));
        changed.extend_from_slice(unsaved);
        let is_relative = flags.paths.first().filter(|_| !flags.changed).map_or(folder, PathBuf::as_path).is_relative();
        let relocation = Relocation { is_relative, ..checkout.relocation.clone() };
        self.change = Some(match open_previous(folder, flags, &relocation, &self.synced) {
            Ok(Some(previous)) => self.change_from(previous, &changed, relocation, folder, flags)?,
            Ok(None) => Change::uniform(self, Standing::Added),
            Err(_) => Change::uniform(self, Standing::Uncompared(Gap::Unopened)),
        });
        self.mark_sets_within(&checkout.absent_submodules);
        Ok(())
    }

    /// What the settings name as the cluster's, or as schemas. git often ignores those.
    fn given_paths(&self) -> FxHashSet<PathBuf> {
        let settings = self.sets.iter().map(|entry| &entry.settings);
        settings.flat_map(|set| set.existing.iter().chain(&set.schemas)).map(|path| absolute(path)).collect()
    }

    /// A set in a submodule whose earlier commit is not in the clone looks new, and is not.
    fn mark_sets_within(&mut self, absent_submodules: &[PathBuf]) {
        let Some(change) = &mut self.change else { return };
        for (entry, standing) in self.sets.iter().zip(&mut change.standings) {
            let is_within = |path: &PathBuf| absent_submodules.iter().any(|top| absolute(path).starts_with(top));
            if entry.settings.paths.iter().any(is_within) {
                *standing = Standing::Uncompared(Gap::AbsentSubmodule);
            }
        }
    }

    fn change_from(
        &mut self,
        previous: Project,
        changed: &[PathBuf],
        relocation: Relocation,
        folder: &Path,
        flags: &Flags,
    ) -> Result<Change, Error> {
        let switched_off = abandoned_roots(&previous, self, &relocation);
        if !switched_off.is_empty() {
            *self = Self::open(folder, &Flags { switched_off, ..flags.clone() }, Arc::clone(&self.files))?;
        }
        let successors = pairing::successors(&previous.sets, &self.sets, &relocation);
        let mut touched = [
            previous.sets_changed_by(changed.iter().map(|file| relocation.in_checkout(file)).collect()),
            self.sets_changed_by(changed.to_vec()),
        ];
        touched[1].extend(sync::sets_with_new_pins(self, &previous));
        let is_applied =
            |entry: &Entry| pairing::is_deployed(entry) && !is_abandoned_folder(&previous, self, &relocation, entry);
        let standing = |entry: &Entry| match entry.owner.as_deref() {
            _ if !is_applied(entry) => Standing::Unchanged,
            Some(owner) if previous.not_fetched.contains_key(&owner.title()) => Standing::Uncompared(Gap::NotFetched),
            _ => Standing::Added,
        };
        let mut change = Change::uniform(self, Standing::Added);
        change.standings = self.sets.iter().map(standing).collect();
        let mut wanted = Vec::new();
        for (id, entry) in previous.sets.iter().enumerate().filter(|(_, entry)| pairing::is_deployed(entry)) {
            let is_reached = successors[id].is_none_or(|present| {
                touched[0].contains(&id) || touched[1].contains(&present) || owners_differ(entry, &self.sets[present])
            });
            match successors[id] {
                Some(present) if !is_reached => change.standings[present] = Standing::Unchanged,
                None if entry.owner.is_none() && !touched[0].contains(&id) => {}
                _ => wanted.push(id),
            }
        }
        // An owner that moves to another parent is pruned with all that it has applied, changed or not.
        wanted.extend(moved_owners(&previous, self, &successors));
        wanted.sort_unstable();
        wanted.dedup();

        let by_owner = ids_by_owner(&previous.sets);
        for (id, loaded) in previous.load_only(wanted) {
            let (successor, index) = (successors[id], change.sets.len());
            let set = match loaded {
                Ok(set) if !set.is_unbuilt() => set,
                other => {
                    let standing = match other {
                        Err(Error::NoManifests(..) | Error::RendersNothing { .. }) => Standing::Added,
                        Ok(set) => Standing::Uncompared(Gap::of(&set)),
                        Err(_) => Standing::Uncompared(Gap::Unbuilt),
                    };
                    match (successor, &previous.sets[id].owner, standing) {
                        (Some(present), ..) => change.standings[present] = standing,
                        (None, Some(owner), Standing::Uncompared(gap))
                            if !self.not_fetched.contains_key(&owner.title()) =>
                        {
                            let file = relocation.shown(&owner.object.source.path);
                            change.unseen_removals.push(UnseenRemoval { owner: owner.title(), file, gap });
                        }
                        _ => {}
                    }
                    continue;
                }
            };
            let is_whole_run = flags.paths.is_empty() || flags.changed;
            if let Some(present) = successor {
                change.standings[present] = Standing::Changed(index);
            } else if is_whole_run && previous.sets[id].is_selected && self.is_orphan(&set) {
                let parent = set.owner.as_ref().and_then(|owner| successors[*by_owner.get(&owner.parent?)?]);
                let heir = parent.or(self.selected().next()).or((!self.sets.is_empty()).then_some(0));
                heir.into_iter().for_each(|heir| change.orphans.entry(heir).or_default().push(index));
            }
            change.sets.push(PreviousSet { set, successor });
        }
        change.unseen_removals.extend(self.removed_charts(&previous, &relocation));
        change.orphans.keys().for_each(|&heir| self.sets[heir].is_selected = true);
        Ok(Change { relocation: Some(relocation), ..change })
    }

    /// The owners that are gone, and whose chart is not fetched.
    fn removed_charts(&self, previous: &Project, relocation: &Relocation) -> Vec<UnseenRemoval> {
        let present: FxHashSet<String> = self.sets.iter().flat_map(|entry| &entry.owner).map(|it| it.title()).collect();
        let mut removals = Vec::new();
        for (owner, NotFetched { file, why }) in &previous.not_fetched {
            if !present.contains(owner) && !self.not_fetched.contains_key(owner) {
                let gap = if *why == Unsynced::EmptyCache { Gap::NotFetched } else { Gap::NeverPinned };
                removals.push(UnseenRemoval { owner: owner.clone(), file: relocation.shown(file), gap });
            }
        }
        removals.sort_by(|a, b| a.owner.cmp(&b.owner));
        removals
    }

    /// Whether a removed set needs its own report, because no remaining set shows its owner being removed. That is a
    /// Flux set with no owner, or an Application that a remaining ApplicationSet no longer generates and will delete.
    fn is_orphan(&self, set: &Set) -> bool {
        let Some(owner) = &set.owner else { return set.applier == Applier::Flux };
        let generator = &owner.object;
        let is_switched_off = |entry: &Entry| {
            entry.owner.as_ref().is_some_and(|it| it.object.name == generator.name && !pairing::is_deployed(entry))
        };
        generator.is(kind::APPLICATION_SET)
            && !owner.is_partial
            && !generator.spec()["syncPolicy"]["applicationsSync"].text().starts_with("create-")
            && self.index.gitops.objects().any(|it| it.is(kind::APPLICATION_SET) && it.name == generator.name)
            && !self.sets.iter().any(is_switched_off)
    }

    /// The sets that read one of the files, and those that take values or variables from a set that does.
    fn sets_changed_by(&self, files: Vec<PathBuf>) -> FxHashSet<SetId> {
        let mut sets: FxHashSet<SetId> = files.iter().flat_map(|file| self.sets_affected_by(file)).collect();
        let texts = files.iter().filter_map(|file| self.files.source(&self.index.spelling.show(file)).ok());
        let with_data: Vec<_> =
            texts.filter(|file| ["data:", "Data:", "Generator:"].iter().any(|key| file.text.contains(key))).collect();
        let by_owner = ids_by_owner(&self.sets);
        let takes_from_them = |id: &SetId| {
            let Some(owner) = &self.sets[*id].owner else { return false };
            let is_in_changed_set =
                || owner.parent.and_then(|parent| by_owner.get(&parent)).is_some_and(|it| sets.contains(it));
            let mut sources =
                owner.spec["postBuild"]["substituteFrom"].items().iter().chain(owner.spec["valuesFrom"].items());
            // The build of its parent has a say in a HelmRelease's values.
            owner.applier == Applier::Helm && is_in_changed_set()
                || sources.any(|source| with_data.iter().any(|file| file.text.contains(source["name"].text())))
        };
        let takers: Vec<SetId> = (0..self.sets.len()).filter(takes_from_them).collect();
        sets.extend(takers);
        sets
    }
}

/// Whether the owner asks for something else, or the lock gives it another chart.
fn owners_differ(old: &Entry, new: &Entry) -> bool {
    match (&old.owner, &new.owner) {
        (Some(before), Some(after)) => {
            before.spec != after.spec
                || (before.is_synced || after.is_synced) && old.settings.paths != new.settings.paths
        }
        (before, after) => before.is_some() != after.is_some(),
    }
}

/// The commit at which the work tree around `path` branched off `revision`.
fn find_base<'a>(path: &Path, revision: &'a str) -> Result<Option<Base<'a>>, Error> {
    let root = git::repository_root(path).ok_or_else(|| Error::Since {
        revision: revision.to_owned(),
        reason: "the manifests are in no git repository; pass their earlier state with --previous".to_owned(),
    })?;
    Base::find(root, revision)
}

/// The text that a file had at that commit. `file` is absolute.
pub fn earlier_text(file: &Path, revision: &str) -> Result<Option<String>, Error> {
    match find_base(file, revision)? {
        Some(base) => base.text_of(file),
        None => Ok(None),
    }
}

/// None if the earlier commit has none of the PATHs.
fn open_previous(
    folder: &Path,
    flags: &Flags,
    relocation: &Relocation,
    present: &Synced,
) -> Result<Option<Project>, Error> {
    let as_they_were = |paths: &[PathBuf]| {
        paths.iter().map(|path| relocation.in_checkout(path)).filter(|path| path.exists()).collect::<Vec<_>>()
    };
    let named = if flags.changed { &[][..] } else { &flags.paths };
    let (paths, folder) = (as_they_were(named), relocation.in_checkout(folder));
    let was_there = if named.is_empty() { folder.exists() } else { !paths.is_empty() };
    if !was_there {
        return Ok(None);
    }
    let flags = Flags {
        paths,
        config: as_they_were(flags.config.as_slice()).pop(),
        no_baseline: true,
        caches_renderings: flags.caches_renderings,
        programs: Programs::Run,
        layer: Layer { values: as_they_were(&flags.layer.values), ..flags.layer.clone() },
        ..Flags::default()
    };
    Project::open_with(&folder, &flags, Arc::new(Files::with_view(View::Checkout)), Some(present)).map(Some)
}
