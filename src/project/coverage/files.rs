//! The files that look deployable and that no checked set has read.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CoverageItem, CoverageStatus, CoveredSet, Extent, Reason, unbuilt};
use crate::base::paths::{absolute, tidy};
use crate::base::source::file_name;
use crate::base::wording;
use crate::config::Policy;
use crate::discover::index::{Index, State};
use crate::discover::{Nature, Sniffed, by_name, helmfile as bootstrap, sniff_file};
use crate::kube::kind::GroupKind;
use crate::project::Project;
use crate::render::{CHART, kustomization};
use crate::set::{Input, has_manifest_extension, is_jsonnet};
use crate::system::folder::Spelling;

const KUSTOMIZATION: GroupKind = GroupKind::new("kustomize.config.k8s.io", "Kustomization");

/// `items` is the account so far.
pub fn unread(
    project: &Project,
    loaded: &[CoveredSet],
    items: &[CoverageItem],
) -> Vec<CoverageItem> {
    let tops = match &project.extent {
        Extent::Narrowed => return Vec::new(),
        Extent::Named(_) if reads_every_file(project, loaded) => return skipped_files(loaded),
        Extent::Named(paths) => paths.as_slice(),
        Extent::Discovered(folder) | Extent::Configured(folder) => std::slice::from_ref(folder),
    };
    let mut uses = Uses::of(project, loaded);
    let mut found = Vec::new();
    let commented_out = project.index.commented_out();
    for passed in &project.passed_over {
        let path = uses.absolute(&passed.path);
        let status = match passed.reason {
            Reason::Included if uses.has_built(&path) => CoverageStatus::Checked,
            Reason::Included if commented_out.contains(&*path) => {
                CoverageStatus::PassedOver(Reason::CommentedOut)
            }
            reason => CoverageStatus::PassedOver(reason),
        };
        found.push(CoverageItem::of_path(passed.path.clone(), status));
    }
    for item in items.iter().chain(&found).filter(|item| item.is_gap()) {
        uses.accounted.insert(uses.absolute(&item.path));
    }
    let spelling = Spelling::like(&project.baseline_path);
    for top in tops.iter().filter(|top| top.is_dir()) {
        let index = match project.index.folder(top) {
            Some(_) => &project.index,
            None => &Index::new(top, &spelling, &project.files),
        };
        let search = Search {
            project,
            index,
            top,
            uses: &uses,
        };
        found.extend(search.run());
    }
    found
}

/// Plain folders are read whole. They may be very large, and this spares them a second walk.
fn reads_every_file(project: &Project, loaded: &[CoveredSet]) -> bool {
    project.policy.exclude.is_empty()
        && loaded
            .iter()
            .all(|it| !it.set.is_rendered() && !it.set.applier.is_controller())
}

fn skipped_files(loaded: &[CoveredSet]) -> Vec<CoverageItem> {
    let skipped = loaded.iter().flat_map(|it| it.skipped);
    skipped
        .map(|path| {
            CoverageItem::of_path(path.clone(), CoverageStatus::PassedOver(Reason::NotRead))
        })
        .collect()
}

/// What the run has done with each file. All paths are absolute.
struct Uses {
    current_folder: PathBuf,
    checked: FxHashSet<PathBuf>,
    /// The files that a build read without making objects of them, and those of a build that
    /// failed.
    otherwise_read: FxHashMap<PathBuf, CoverageStatus>,
    /// The files and folders that the account has already, with all that is in them.
    accounted: FxHashSet<PathBuf>,
    /// The settings' `existing` and `schemas`.
    given: FxHashSet<PathBuf>,
}

impl Uses {
    fn of(project: &Project, loaded: &[CoveredSet]) -> Self {
        let mut uses = Self {
            current_folder: absolute(Path::new(".")),
            checked: FxHashSet::default(),
            otherwise_read: FxHashMap::default(),
            accounted: FxHashSet::default(),
            given: FxHashSet::default(),
        };
        for settings in project.sets.iter().map(|entry| &entry.settings) {
            uses.given.extend(
                settings
                    .existing
                    .iter()
                    .chain(&settings.schemas)
                    .map(|path| absolute(path)),
            );
        }
        for set in loaded {
            uses.add(set, &project.policy);
        }
        uses
    }

    fn add(&mut self, CoveredSet { set, skipped, .. }: &CoveredSet, policy: &Policy) {
        let skipped: FxHashSet<&Path> = skipped.iter().map(PathBuf::as_path).collect();
        let mut checked: Vec<&Path> = set.inputs.iter().map(Input::path).collect();
        checked.retain(|path| !skipped.contains(path));
        if let Some(rendering) = &set.rendering {
            if set.is_unbuilt() {
                for path in &rendering.files {
                    self.otherwise_read
                        .insert(self.absolute(path), unbuilt(set));
                }
            } else {
                checked.extend(set.written().map(|source| &*source.path));
                checked.extend(
                    rendering
                        .files
                        .iter()
                        .map(PathBuf::as_path)
                        .filter(|it| is_jsonnet(it)),
                );
                // A values file is data, even if it reads like a manifest.
                let charts = rendering
                    .chart_settings
                    .iter()
                    .filter(|source| source.file_name() == CHART);
                checked.extend(charts.map(|source| &*source.path));
                for path in &rendering.files {
                    self.otherwise_read
                        .entry(self.absolute(path))
                        .or_insert(CoverageStatus::PassedOver(Reason::BuildInput));
                }
            }
        }
        if set.is_samples {
            // It only picks from the samples, which are all checked.
            let own = kustomization::FILE_NAMES.map(|name| self.absolute(&set.paths[0].join(name)));
            self.accounted.extend(own);
        }
        // A build reads an excluded file all the same, but its findings are hidden.
        let heeds_exclude =
            set.is_rendered() && !set.paths.iter().any(|path| policy.excludes(path));
        for path in checked
            .into_iter()
            .filter(|path| !heeds_exclude || !policy.excludes(path))
        {
            self.checked.insert(self.absolute(path));
        }
    }

    /// True if the kustomization in the folder is part of a checked set.
    fn has_built(&self, folder: &Path) -> bool {
        kustomization::FILE_NAMES
            .iter()
            .any(|name| self.checked.contains(&folder.join(name)))
    }

    fn is_checked_through_link(&self, path: &Path) -> bool {
        path.canonicalize()
            .is_ok_and(|real| self.checked.contains(&real))
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        tidy(&self.current_folder.join(path))
    }
}

struct Search<'a> {
    project: &'a Project,
    index: &'a Index,
    top: &'a Path,
    uses: &'a Uses,
}

impl Search<'_> {
    fn run(&self) -> Vec<CoverageItem> {
        let mut unread = Vec::new();
        for (folder, listing) in self.index.below(self.top) {
            if self
                .above(folder)
                .any(|above| self.uses.accounted.contains(above))
            {
                continue;
            }
            if listing.state == State::Listed {
                unread.extend(
                    listing
                        .files
                        .iter()
                        .map(PathBuf::as_path)
                        .filter(|file| !self.uses.checked.contains(*file)),
                );
            } else {
                unread.push(folder);
            }
        }
        let items: Vec<CoverageItem> = unread
            .into_par_iter()
            .flat_map_iter(|path| self.items_for(path))
            .collect();
        // A folder that is passed over as a whole comes once for each of its files.
        let mut seen = FxHashSet::default();
        items
            .into_iter()
            .filter(|item| seen.insert((item.path.clone(), item.owner.clone())))
            .collect()
    }

    /// `path` and the folders above it, up to the top.
    fn above<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> {
        path.ancestors()
            .take_while(|above| above.starts_with(self.top))
    }

    /// `path` and the folders above it, without the top.
    fn below_top<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> {
        self.above(path).filter(|above| *above != self.top)
    }

    fn items_for(&self, path: &Path) -> Vec<CoverageItem> {
        if self.uses.accounted.contains(path)
            || !self.looks_deployable(path)
            || self.uses.is_checked_through_link(path)
        {
            return Vec::new();
        }
        let (place, status) = self.judge(path);
        let item = CoverageItem::of_path(self.index.spelling.show(place), status);
        let mut items = Vec::new();
        if matches!(item.status, CoverageStatus::Unchecked(_))
            && bootstrap::is_helmfile(path)
            && let Ok(source) = self.project.files.source(&item.path)
        {
            for name in bootstrap::release_names(&source.text) {
                items.push(CoverageItem {
                    owner: Some(format!("release {name}")),
                    ..item.clone()
                });
            }
        }
        if items.is_empty() { vec![item] } else { items }
    }

    fn looks_deployable(&self, path: &Path) -> bool {
        let name = file_name(path);
        let files = &self.project.files;
        let shown = self.index.spelling.show(path);
        if name.starts_with(".kubeorder") {
            return false;
        }
        if name == CHART
            || kustomization::FILE_NAMES.contains(&name)
            || is_jsonnet(path)
            || path.is_dir()
        {
            return true;
        }
        if bootstrap::is_helmfile(path)
            && files
                .source(&shown)
                .is_ok_and(|it| it.text.contains("releases:"))
        {
            return true;
        }
        if !has_manifest_extension(path) {
            let has_yaml_within = name.contains(".yaml.") || name.contains(".yml.");
            return has_yaml_within && self.sniff(path).nature.is_meant_as_manifest();
        }
        let sniffed = self.sniff(path);
        sniffed.nature.is_meant_as_manifest()
            || is_misnamed_kustomization(path, &sniffed)
            || files
                .source(&shown)
                .is_ok_and(|source| is_bare_list(&source.text))
    }

    fn sniff(&self, path: &Path) -> Sniffed {
        sniff_file(&self.index.spelling.show(path), &self.project.files)
    }

    /// The status of a file, and the file or the folder that has it.
    fn judge<'p>(&self, path: &'p Path) -> (&'p Path, CoverageStatus) {
        let folder = path.parent().unwrap_or(path);
        let is_in_chart = self
            .above(folder)
            .any(|above| self.index.folder(above).is_some_and(|it| it.has(CHART)));
        if let Some(excluded) = self
            .below_top(path)
            .filter(|above| self.project.policy.excludes(above))
            .last()
        {
            return (excluded, CoverageStatus::PassedOver(Reason::Excluded));
        }
        if let Some(given) = self
            .above(path)
            .find(|above| self.uses.given.contains(*above))
        {
            return (given, CoverageStatus::PassedOver(Reason::Given));
        }
        match self.uses.otherwise_read.get(path) {
            Some(CoverageStatus::PassedOver(_)) if is_in_chart => {
                return (path, CoverageStatus::PassedOver(left_out_of_chart(path)));
            }
            Some(status) => return (path, status.clone()),
            None => {}
        }
        let named = self
            .below_top(path)
            .filter(|above| above.is_dir())
            .filter_map(|it| Some((it, by_name(it, self.index)?)));
        if let Some((folder, reason)) = named.last() {
            return (folder, CoverageStatus::PassedOver(reason));
        }
        if is_jsonnet(path) {
            return (
                path,
                CoverageStatus::Unchecked(
                    "Jsonnet that no Application points at is not evaluated".to_owned(),
                ),
            );
        }
        if bootstrap::is_helmfile(path) && self.sniff(path).nature != Nature::Manifest {
            return (
                path,
                CoverageStatus::Unchecked("helmfile is not run".to_owned()),
            );
        }
        let is_beside_kustomization = self
            .above(folder)
            .any(|above| self.index.has_kustomization(above));
        let is_of_no_set =
            matches!(self.project.extent, Extent::Configured(_)) && !self.is_in_a_set(path);
        let reason = if is_of_no_set {
            Reason::OutsideConfig
        } else if path.is_dir() {
            Reason::NotRead
        } else if has_manifest_extension(path) && is_misnamed_kustomization(path, &self.sniff(path))
        {
            Reason::MisnamedKustomization
        } else if is_in_chart {
            left_out_of_chart(path)
        } else if !has_manifest_extension(path) {
            Reason::OtherExtension
        } else if is_beside_kustomization {
            Reason::Unlisted
        } else {
            Reason::NotRead
        };
        (path, CoverageStatus::PassedOver(reason))
    }

    fn is_in_a_set(&self, file: &Path) -> bool {
        self.project
            .configured_paths
            .iter()
            .any(|path| file.starts_with(self.uses.absolute(path)))
    }
}

/// Other values can switch on only a template, or a subchart.
fn left_out_of_chart(file: &Path) -> Reason {
    let may_be_rendered = file.iter().any(|part| part == "templates")
        && !file_name(file).starts_with('_')
        || file.iter().any(|part| part == "crds")
        || file_name(file) == CHART;
    if may_be_rendered {
        Reason::NotRendered
    } else {
        Reason::NotRead
    }
}

fn is_misnamed_kustomization(path: &Path, sniffed: &Sniffed) -> bool {
    let name = file_name(path);
    let names = kustomization::FILE_NAMES;
    let has_similar_name =
        !sniffed.nature.is_meant_as_manifest() && wording::nearest(name, names).is_some();
    !names.contains(&name) && (sniffed.has_kind(KUSTOMIZATION) || has_similar_name)
}

/// Whether the text is a YAML list of objects. No applier takes one, but its author may think so.
fn is_bare_list(text: &str) -> bool {
    text.trim_start_matches(['-', '\r', '\n'])
        .starts_with(" apiVersion:")
}
