//! Judges each folder by itself: is it a set, a part of one, or neither?

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

use super::index::{Listing, State};
use super::passed_over::Reason;
use super::sniff::{Nature, Sniffed};
use super::survey::SurveyedFolder;
use super::{BUNDLE_ANNOTATIONS, crds_of_samples};
use crate::base::pattern::pattern;
use crate::base::source::file_name;
use crate::kube::kind::{self, GroupKind};
use crate::render::CHART;
use crate::set::IMAGE_REFERENCES;
use crate::set::naming::PayloadName;
use crate::system::Files;
use crate::system::folder::Spelling;
use crate::yaml;

const SCORECARD: GroupKind = GroupKind::new("scorecard.operatorframework.io", "Configuration");

static GO_DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^(func|var|const|type)[ (]"));

pub enum FolderVerdict {
    Nothing,
    PassOver(Reason),
    /// A set with all that is in it: a chart, a kustomization, or a folder that cannot be read.
    Whole,
    /// Its manifests are a set, perhaps with those of other folders.
    Plain,
    /// An operator's samples, which lie beside its CRDs.
    Samples,
}

/// The folders that discovery looks at. All paths are absolute.
pub struct FolderTree<'a> {
    pub root: &'a Path,
    pub folders: BTreeMap<&'a Path, SurveyedFolder<'a>>,
    /// The files and folders that a kustomization lists, even in a comment, and those that an
    /// owner's set reads.
    pub taken: FxHashSet<PathBuf>,
    /// The folders that a PolicyGenerator takes its manifests from.
    pub policy_sources: FxHashSet<PathBuf>,
    pub spelling: &'a Spelling,
    pub files: &'a Files,
}

impl<'a> FolderTree<'a> {
    pub fn verdicts(&self) -> impl Iterator<Item = (&'a Path, FolderVerdict)> {
        self.folders
            .iter()
            .map(|(path, folder)| (*path, self.judge(path, folder)))
    }

    /// The files of a folder that have a manifest's extension. A folder outside the tree has none.
    pub fn files_in(&self, folder: &Path) -> &[(&'a Path, Sniffed)] {
        self.folders.get(folder).map_or(&[], |folder| &folder.files)
    }

    /// The files of a folder that a program fills in, and that no other set reads.
    pub fn templates(&self, path: &Path) -> impl Iterator<Item = &'a Path> {
        self.files_in(path)
            .iter()
            .filter(|(file, sniffed)| {
                sniffed.nature == Nature::Template && !self.taken.contains(*file)
            })
            .map(|(file, _)| *file)
    }

    pub fn is_manifest(&self, path: &Path) -> bool {
        let Some(folder) = path.parent() else {
            return false;
        };
        self.files_in(folder)
            .iter()
            .any(|(file, sniffed)| *file == path && sniffed.nature.is_meant_as_manifest())
    }

    /// True if the folder is for the CVO, which reads every file there.
    pub fn is_payload(&self, path: &Path) -> bool {
        self.folders.get(path).is_some_and(|folder| {
            folder.listing.has(IMAGE_REFERENCES)
                || folder.has_kind(kind::CLUSTER_OPERATOR)
                || folder
                    .files
                    .iter()
                    .any(|(file, _)| PayloadName::parse(file_name(file)).is_some())
        })
    }

    fn judge(&self, path: &Path, folder: &SurveyedFolder) -> FolderVerdict {
        if folder.is_owned || self.is_part_of_chart(path, folder) {
            FolderVerdict::Nothing
        } else if folder.listing.state == State::Unreadable {
            FolderVerdict::Whole
        } else if let Some(reason) = self.is_for_other_program(path, folder) {
            let has_manifests = folder.manifests().next().is_some();
            if has_manifests || folder.has_kustomization() {
                FolderVerdict::PassOver(reason)
            } else {
                FolderVerdict::Nothing
            }
        } else if !folder.is_chart() && crds_of_samples(path, self.files).is_some() {
            FolderVerdict::Samples
        } else if folder.is_chart() || folder.has_kustomization() {
            self.judge_rendered(path, folder)
        } else {
            self.judge_plain(path, folder)
        }
    }

    /// All that is in a chart's folder goes with it, but for a test chart that is no subchart: one in a
    /// library chart, or with test values of its own.
    fn is_part_of_chart(&self, path: &Path, folder: &SurveyedFolder) -> bool {
        let is_test_chart_of = |top: &Path| {
            folder.is_chart()
                && !path.starts_with(top.join("charts"))
                && (self.files.is_dir(&path.join("ci")) || self.is_library_chart(top))
        };
        self.above(path)
            .any(|(top, above)| above.is_chart() && !is_test_chart_of(top))
    }

    /// The reason, if what is in the folder looks like manifests and goes to something other than a
    /// cluster.
    fn is_for_other_program(&self, path: &Path, folder: &SurveyedFolder) -> Option<Reason> {
        if folder.builds_bundle() || self.builds_scorecard(folder) {
            Some(Reason::BundleSource)
        } else if file_name(path) == "podman" && path != self.root && folder.has_kind(kind::POD) {
            Some(Reason::Podman)
        } else if self
            .above(path)
            .any(|(top, above)| self.is_comparison_reference(top, above))
        {
            Some(Reason::Templates)
        } else {
            None
        }
    }

    /// True if the folder's kustomization lists the tests of `operator-sdk scorecard`.
    fn builds_scorecard(&self, folder: &SurveyedFolder) -> bool {
        let Some(kustomization) = &folder.listing.kustomization else {
            return false;
        };
        kustomization.paths().any(|path| {
            let mut beside = self.files_in(path.parent().unwrap_or(path)).iter();
            beside.any(|(file, sniffed)| file == path && sniffed.has_kind(SCORECARD))
        })
    }

    /// True for the `config/default` of a kubebuilder project. Its Makefile installs that, whichever
    /// overlays build on it.
    fn is_what_kubebuilder_deploys(&self, path: &Path) -> bool {
        let project = path
            .ancestors()
            .nth(2)
            .and_then(|top| self.folders.get(top));
        path.ends_with("config/default") && project.is_some_and(|it| it.listing.has("PROJECT"))
    }

    /// True if the folder has the `metadata.yaml` in which `kubectl cluster-compare` lists its
    /// templates.
    fn is_comparison_reference(&self, path: &Path, folder: &SurveyedFolder) -> bool {
        if !folder.listing.has("metadata.yaml") {
            return false;
        }
        let metadata = self
            .files
            .source(&self.spelling.show(&path.join("metadata.yaml")));
        metadata.is_ok_and(|source| source.text.contains("\nparts:"))
    }

    fn judge_rendered(&self, path: &Path, folder: &SurveyedFolder) -> FolderVerdict {
        // A chart in a Go package gets its values from the program. A kustomization builds by
        // itself, wherever it is.
        if self.is_in_go_package(path) && (folder.is_chart() || self.is_in_go_assets(path)) {
            FolderVerdict::PassOver(Reason::ProgramAssets)
        } else if self.taken.contains(path) && !self.is_what_kubebuilder_deploys(path) {
            FolderVerdict::PassOver(Reason::Included)
        } else if folder
            .listing
            .kustomization
            .as_ref()
            .is_some_and(|kustomization| kustomization.is_component)
        {
            FolderVerdict::PassOver(Reason::UnusedComponent)
        } else if folder.is_chart() && self.is_library_chart(path) {
            FolderVerdict::PassOver(Reason::LibraryChart)
        } else {
            FolderVerdict::Whole
        }
    }

    fn judge_plain(&self, path: &Path, folder: &SurveyedFolder) -> FolderVerdict {
        let has_csv = folder.has_kind(kind::CLUSTER_SERVICE_VERSION);
        if self.free_manifests(folder).next().is_none() {
            FolderVerdict::Nothing
        } else if has_csv && self.files.is_file(&path.with_file_name(BUNDLE_ANNOTATIONS)) {
            FolderVerdict::Plain
        } else if has_csv && !self.is_payload(path) {
            FolderVerdict::PassOver(Reason::BundleSource)
        } else if self.is_in_go_package(path) {
            FolderVerdict::PassOver(Reason::ProgramAssets)
        } else if self.is_payload(path) {
            FolderVerdict::Plain
        } else if self.is_in_go_assets(path)
            || folder.has(Nature::Template) && self.go_module_above(path).is_some()
        {
            FolderVerdict::PassOver(Reason::ProgramAssets)
        } else if self
            .free_manifests(folder)
            .all(|(_, nature)| nature == Nature::Template)
        {
            FolderVerdict::PassOver(Reason::Templates)
        } else if self.holds_patches(path, folder) {
            FolderVerdict::PassOver(Reason::Patches)
        } else {
            FolderVerdict::Plain
        }
    }

    /// The manifests of a folder that no kustomization lists, and no other set reads.
    fn free_manifests<'f>(
        &self,
        folder: &'f SurveyedFolder,
    ) -> impl Iterator<Item = (&'f Path, Nature)> {
        folder
            .manifests()
            .filter(|(file, _)| !self.taken.contains(*file))
    }

    /// Beside files that a kustomization lists, the others are most likely optional parts or
    /// patches.
    fn holds_patches(&self, path: &Path, folder: &SurveyedFolder) -> bool {
        let is_partly_listed = folder
            .manifests()
            .any(|(file, _)| self.taken.contains(file));
        (is_partly_listed || file_name(path).contains("patch"))
            && self.above(path).any(|(_, above)| above.has_kustomization())
    }

    fn go_module_above<'s>(&'s self, path: &'s Path) -> Option<&'s Path> {
        self.above(path)
            .find(|(_, above)| above.listing.has("go.mod"))
            .map(|(module, _)| module)
    }

    /// The folders above `path`, nearest first.
    fn above<'s>(
        &'s self,
        path: &'s Path,
    ) -> impl Iterator<Item = (&'s Path, &'s SurveyedFolder<'a>)> {
        path.ancestors()
            .skip(1)
            .filter_map(|above| Some((above, self.folders.get(above)?)))
    }

    /// A program applies what it embeds in an order of its own, and fills in what is missing.
    fn is_in_go_package(&self, path: &Path) -> bool {
        let folders = path
            .ancestors()
            .take_while(|above| *above != self.root)
            .filter_map(|above| self.folders.get(above));
        let mut in_module = folders
            .map(|folder| folder.listing)
            .take_while(|listing| !listing.has("go.mod"));
        !self.folders[path].listing.has(IMAGE_REFERENCES)
            && in_module.any(|listing| self.has_go_code(listing))
    }

    /// A test embeds nothing in the program. Nor does a stub, which is there so that
    /// `go mod vendor` copies its folder.
    fn has_go_code(&self, listing: &Listing) -> bool {
        for file in &listing.files {
            let name = file_name(file);
            if name.ends_with(".go") && !name.ends_with("_test.go") {
                let source = self.files.source(&self.spelling.show(file));
                if source.is_ok_and(|source| GO_DECLARATION.is_match(&source.text)) {
                    return true;
                }
            }
        }
        false
    }

    /// True if the folder lies where a Go module keeps its code, or what that code embeds.
    fn is_in_go_assets(&self, path: &Path) -> bool {
        let Some(module) = self.go_module_above(path) else {
            return false;
        };
        let mut names = path
            .ancestors()
            .take_while(|above| *above != module)
            .map(file_name);
        names.any(|name| matches!(name, "assets" | "templates" | "pkg" | "internal"))
    }

    fn is_library_chart(&self, chart: &Path) -> bool {
        let source = self.files.source(&self.spelling.show(&chart.join(CHART)));
        source.is_ok_and(|source| {
            yaml::roots(&source.text).any(|root| root["type"].text() == "library")
        })
    }
}
