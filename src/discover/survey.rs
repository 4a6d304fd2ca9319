//! Reads the folders below a root, and notes what kind of file each holds.

use super::crds_of_samples;
use super::index::{Index, Listing, State};
use super::passed_over::{self, PassedOver, Reason};
use super::sniff::{self, Nature, Sniffed};
use super::tree::FolderTree;
use crate::base::paths::tidy;
use crate::base::source::file_name;
use crate::config::Settings;
use crate::kube::kind::GroupKind;
use crate::render::{CHART, kustomization};
use crate::set::has_manifest_extension;
use crate::system::Files;
use crate::system::folder::Spelling;
use crate::yaml;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const POLICY_GENERATOR: GroupKind =
    GroupKind::new("policy.open-cluster-management.io", "PolicyGenerator");

pub struct SurveyedFolder<'a> {
    pub listing: &'a Listing,
    /// The files with a manifest's extension.
    pub files: Vec<(&'a Path, Sniffed)>,
    /// True if an owner's set reads the folder's chart, its kustomization or any of its manifests.
    pub is_owned: bool,
}

impl SurveyedFolder<'_> {
    pub fn has(&self, nature: Nature) -> bool {
        self.files.iter().any(|(_, file)| file.nature == nature)
    }

    /// The files that are manifests, or templates of manifests.
    pub fn manifests(&self) -> impl Iterator<Item = (&Path, Nature)> {
        let natures = self
            .files
            .iter()
            .map(|(file, sniffed)| (*file, sniffed.nature));
        natures.filter(|(_, nature)| nature.is_meant_as_manifest())
    }

    pub fn has_kind(&self, kind: GroupKind) -> bool {
        self.files.iter().any(|(_, file)| file.has_kind(kind))
    }

    pub fn has_kustomization(&self) -> bool {
        self.listing.kustomization.is_some()
    }

    /// True if the folder's kustomization is the input of `operator-sdk generate bundle`, and so is
    /// never applied.
    pub fn builds_bundle(&self) -> bool {
        let Some(kustomization) = &self.listing.kustomization else {
            return false;
        };
        kustomization.paths().any(|path| {
            file_name(path).ends_with(".clusterserviceversion.yaml")
                || file_name(path) == "scorecard"
        })
    }

    pub fn is_chart(&self) -> bool {
        self.listing.has(CHART)
    }
}

/// Reads the files of folders, for [`FolderTree::survey`].
struct Surveyor<'a> {
    left_out: &'a Settings,
    spelling: &'a Spelling,
    files: &'a Files,
    is_owned: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl Surveyor<'_> {
    fn folder<'l>(&self, path: &Path, listing: &'l Listing) -> SurveyedFolder<'l> {
        let candidates = listing
            .files
            .par_iter()
            .filter(|file| self.is_candidate(file));
        let files = candidates
            .map(|file| (file.as_path(), self.sniff(file)))
            .collect();
        let mut own_files = [CHART]
            .into_iter()
            .chain(kustomization::FILE_NAMES)
            .filter(|name| listing.has(name));
        let is_owned = own_files.any(|name| (self.is_owned)(&path.join(name)));
        SurveyedFolder {
            listing,
            files,
            is_owned,
        }
    }

    fn may_hold_unowned_manifest(&self, listing: &Listing) -> bool {
        let mut candidates = listing.files.iter().filter(|file| self.is_candidate(file));
        listing.state == State::NotEntered
            || candidates.any(|file| {
                self.sniff(file).nature.is_meant_as_manifest() && !(self.is_owned)(file)
            })
    }

    fn is_candidate(&self, file: &Path) -> bool {
        has_manifest_extension(file) && !self.left_out.leaves_out(file)
    }

    fn sniff(&self, file: &Path) -> Sniffed {
        let path = self.spelling.show(file);
        let mut sniffed = sniff::file(&path, self.files);
        // A file is no template for the placeholders that the config declares.
        if sniffed.nature == Nature::Template
            && let Ok(source) = self.files.source(&path)
            && let Some(text) = self.left_out.placeholders.fill_all(&source.text)
        {
            sniffed.nature = sniff::nature_of(&Arc::new(source.with_text(text)));
        }
        sniffed
    }
}

/// Helm renders all of a chart's `templates`, its `tests` too.
fn is_in_templates(folder: &Path, files: &Files) -> bool {
    let mut above = folder.ancestors();
    above.any(|it| file_name(it) == "templates" && files.is_file(&it.with_file_name(CHART)))
}

/// An operator's samples are checked, though they are examples. What lies in their subfolders is not.
fn reason_by_name(folder: &Path, index: &Index, files: &Files) -> Option<Reason> {
    if crds_of_samples(folder, files).is_some() {
        None
    } else if crds_of_samples(folder.parent()?, files).is_some() {
        Some(Reason::Examples)
    } else {
        passed_over::by_name(folder, index)
    }
}

/// The folders beside a PolicyGenerator that hold the manifests which it lists.
fn policy_sources(generator: &Path, spelling: &Spelling, files: &Files) -> Vec<PathBuf> {
    let Ok(source) = files.source(&spelling.show(generator)) else {
        return Vec::new();
    };
    let roots: Vec<_> = yaml::roots(&source.text).collect();
    let policies = roots.iter().flat_map(|root| root["policies"].items());
    let paths = policies
        .flat_map(|policy| policy["manifests"].items())
        .map(|manifest| Path::new(manifest["path"].text()));
    let mut sources = Vec::new();
    for path in paths.filter(|path| path.file_name().is_some()) {
        let climb = path
            .iter()
            .take_while(|part| *part == ".." || *part == ".")
            .count();
        let top: PathBuf = path.iter().take(climb + 1).collect();
        sources.push(tidy(&generator.with_file_name(top)));
    }
    sources
}

impl<'a> FolderTree<'a> {
    /// Returns the tree of the folders in and below `root`, and the folders that are passed over
    /// for their names.
    pub fn survey(
        root: &'a Path,
        index: &'a Index,
        left_out: &Settings,
        spelling: &'a Spelling,
        files: &'a Files,
        is_owned: impl Fn(&Path) -> bool + Sync,
    ) -> (Self, Vec<PassedOver>) {
        let mut entered = Vec::new();
        let mut passed_over = Vec::new();
        let mut closed: Option<&Path> = None;
        for (path, listing) in index.below(root) {
            if closed.is_some_and(|above| path.starts_with(above)) {
                continue;
            }
            if path == root {
                entered.push((path, listing));
            } else if left_out.leaves_out(path) {
                closed = Some(path);
            } else if let Some(reason) = reason_by_name(path, index, files) {
                closed = Some(path);
                passed_over.push(PassedOver {
                    path: path.to_owned(),
                    reason,
                });
            } else {
                entered.push((path, listing));
            }
        }
        let surveyor = Surveyor {
            left_out,
            spelling,
            files,
            is_owned: &is_owned,
        };
        passed_over.retain(|passed| {
            let mut below = index.below(&passed.path);
            !is_in_templates(&passed.path, files)
                && below.any(|(_, listing)| surveyor.may_hold_unowned_manifest(listing))
        });
        let folders: BTreeMap<&Path, SurveyedFolder> = entered
            .into_par_iter()
            .map(|(path, listing)| (path, surveyor.folder(path, listing)))
            .collect();
        let manifests = folders
            .values()
            .flat_map(|folder| &folder.files)
            .map(|(file, _)| *file);
        let mut taken: FxHashSet<PathBuf> = manifests
            .filter(|file| is_owned(file))
            .map(Path::to_owned)
            .collect();
        for (path, folder) in &folders {
            let Some(kustomization) = &folder.listing.kustomization else {
                continue;
            };
            if folder.builds_bundle() {
                continue;
            }
            // Kustomizations that list each other must not all pass as bases.
            let above = index.listing(path, None);
            let listed = kustomization.paths().chain(&kustomization.commented_out);
            taken.extend(
                listed
                    .filter(|base| !above.contains(base.as_path()))
                    .cloned(),
            );
        }
        let generators = folders
            .values()
            .flat_map(|folder| &folder.files)
            .filter(|(_, it)| it.has_kind(POLICY_GENERATOR));
        let policy_sources = generators
            .flat_map(|(file, _)| policy_sources(file, spelling, files))
            .collect();
        (
            Self {
                root,
                folders,
                taken,
                policy_sources,
                spelling,
                files,
            },
            passed_over,
        )
    }
}
