//! Judges each folder by itself: is it a set, a part of one, or neither?

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashSet;

use super::BUNDLE_ANNOTATIONS;
use super::index::{Index, Listing, State};
use super::passed_over::{self, PassedOver, Reason};
use super::sniff::{self, Nature, Sniffed};
use crate::base::paths::tidy;
use crate::base::source::file_name;
use crate::config::Settings;
use crate::kube::kind::{self, GroupKind};
use crate::render::{CHART, kustomization};
use crate::set::naming::PayloadName;
use crate::set::{IMAGE_REFERENCES, has_manifest_extension};
use crate::system::Files;
use crate::system::folder::Spelling;
use crate::yaml;

const POLICY_GENERATOR: GroupKind = GroupKind::new("policy.open-cluster-management.io", "PolicyGenerator");

static GO_DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(func|var|const|type)[ (]").expect("the pattern is valid"));

pub enum Verdict {
    Nothing,
    PassOver(Reason),
    /// A set with all that is in it: a chart, a kustomization, or a folder that cannot be read.
    Whole,
    /// Its manifests are a set, perhaps with those of other folders.
    Plain,
}

/// The folders that discovery looks at. All paths are absolute.
pub struct Tree<'a> {
    pub root: &'a Path,
    pub folders: BTreeMap<&'a Path, Folder<'a>>,
    /// The files and folders that a kustomization lists, even in a comment, and those that an owner's set reads.
    pub taken: FxHashSet<PathBuf>,
    /// The folders that a PolicyGenerator takes its manifests from.
    pub policy_sources: FxHashSet<PathBuf>,
    pub spelling: &'a Spelling,
    pub files: &'a Files,
}

pub struct Folder<'a> {
    pub listing: &'a Listing,
    /// The files with a manifest's extension.
    pub files: Vec<(&'a Path, Sniffed)>,
    /// Whether an owner's set reads its chart, its kustomization or any of its manifests.
    is_owned: bool,
}

impl Folder<'_> {
    fn has(&self, nature: Nature) -> bool {
        self.files.iter().any(|(_, file)| file.nature == nature)
    }

    pub fn has_kind(&self, kind: GroupKind) -> bool {
        self.files.iter().any(|(_, file)| file.has_kind(kind))
    }

    pub fn has_kustomization(&self) -> bool {
        self.listing.kustomization.is_some()
    }

    /// Whether its kustomization is the input of `operator-sdk generate bundle`, and so is never applied.
    fn builds_bundle(&self) -> bool {
        let mut listed = self.listing.kustomization.iter().flat_map(|kustomization| kustomization.paths());
        listed.any(|path| file_name(path).ends_with(".clusterserviceversion.yaml") || file_name(path) == "scorecard")
    }

    fn is_chart(&self) -> bool {
        self.listing.has(CHART)
    }
}

impl<'a> Tree<'a> {
    /// Also returns the folders that are passed over for their names.
    pub fn survey(
        root: &'a Path,
        index: &'a Index,
        left_out: &Settings,
        spelling: &'a Spelling,
        files: &'a Files,
        is_owned: impl Fn(&Path) -> bool + Sync,
    ) -> (Self, Vec<PassedOver>) {
        let (mut entered, mut passed_over, mut closed) = (Vec::new(), Vec::new(), None::<&Path>);
        for (path, listing) in index.below(root) {
            if closed.is_some_and(|above| path.starts_with(above)) {
                continue;
            } else if path != root && left_out.leaves_out(path) {
                closed = Some(path);
            } else if let Some(reason) = passed_over::by_name(path, index).filter(|_| path != root) {
                closed = Some(path);
                passed_over.push(PassedOver { path: path.to_owned(), reason });
            } else {
                entered.push((path, listing));
            }
        }
        let sniff = |file: &Path| sniff::file(&spelling.show(file), files);
        let is_candidate = |file: &&PathBuf| has_manifest_extension(file) && !left_out.leaves_out(file);
        passed_over.retain(|passed| {
            let has_manifest = |file: &PathBuf| sniff(file).nature.is_meant_as_manifest() && !is_owned(file);
            index.below(&passed.path).any(|(_, listing)| {
                listing.state == State::NotEntered || listing.files.iter().filter(is_candidate).any(has_manifest)
            })
        });
        let folder = |(path, listing): (&'a Path, &'a Listing)| {
            let files =
                listing.files.par_iter().filter(is_candidate).map(|file| (file.as_path(), sniff(file))).collect();
            let mut own_files = [CHART].into_iter().chain(kustomization::FILE_NAMES).filter(|name| listing.has(name));
            (path, Folder { listing, files, is_owned: own_files.any(|name| is_owned(&path.join(name))) })
        };
        let folders: BTreeMap<&Path, Folder> = entered.into_par_iter().map(folder).collect();
        let manifests = folders.values().flat_map(|folder| &folder.files).map(|(file, _)| *file);
        let mut taken: FxHashSet<PathBuf> = manifests.filter(|file| is_owned(file)).map(Path::to_owned).collect();
        for (path, folder) in &folders {
            let Some(kustomization) = folder.listing.kustomization.as_ref().filter(|_| !folder.builds_bundle()) else {
                continue;
            };
            // Kustomizations that list each other must not all pass as bases.
            let above = index.listing(path, None);
            let listed = kustomization.paths().chain(&kustomization.commented_out);
            taken.extend(listed.filter(|base| !above.contains(base.as_path())).cloned());
        }
        let generators =
            folders.values().flat_map(|folder| &folder.files).filter(|(_, it)| it.has_kind(POLICY_GENERATOR));
        let policy_sources = generators.flat_map(|(file, _)| policy_sources(file, spelling, files)).collect();
        (Self { root, folders, taken, policy_sources, spelling, files }, passed_over)
    }

    pub fn verdicts(&self) -> impl Iterator<Item = (&'a Path, Verdict)> {
        self.folders.iter().map(|(path, folder)| (*path, self.judge(path, folder)))
    }

    /// The files of a folder that a program fills in, and that no other set reads.
    pub fn templates(&self, path: &Path) -> impl Iterator<Item = &'a Path> {
        let files = self.folders.get(path).into_iter().flat_map(|folder| &folder.files);
        files
            .filter(|(file, sniffed)| sniffed.nature == Nature::Template && !self.taken.contains(*file))
            .map(|(file, _)| *file)
    }

    pub fn is_manifest(&self, path: &Path) -> bool {
        let mut files = path.parent().and_then(|folder| self.folders.get(folder)).into_iter().flat_map(|it| &it.files);
        files.any(|(file, sniffed)| *file == path && sniffed.nature.is_meant_as_manifest())
    }

    /// Whether the CVO takes it, which reads every file there.
    pub fn is_payload(&self, path: &Path) -> bool {
        self.folders.get(path).is_some_and(|folder| {
            folder.listing.has(IMAGE_REFERENCES)
                || folder.has_kind(kind::CLUSTER_OPERATOR)
                || folder.files.iter().any(|(file, _)| PayloadName::parse(file_name(file)).is_some())
        })
    }

    fn judge(&self, path: &Path, folder: &Folder) -> Verdict {
        if folder.is_owned || self.above(path).any(|(_, above)| above.is_chart()) {
            Verdict::Nothing
        } else if folder.listing.state == State::Unreadable {
            Verdict::Whole
        } else if let Some(reason) = self.is_for_other_program(path, folder) {
            let has_manifests = folder.files.iter().any(|(_, sniffed)| sniffed.nature.is_meant_as_manifest());
            if has_manifests || folder.has_kustomization() { Verdict::PassOver(reason) } else { Verdict::Nothing }
        } else if folder.is_chart() || folder.has_kustomization() {
            self.judge_rendered(path, folder)
        } else {
            self.judge_plain(path, folder)
        }
    }

    /// The reason, if what is in the folder looks like manifests and goes to something other than a cluster.
    fn is_for_other_program(&self, path: &Path, folder: &Folder) -> Option<Reason> {
        // `kubectl cluster-compare` lists its templates in such a file.
        let is_reference = |(top, above): (&Path, &Folder)| {
            let metadata = || self.files.source(&self.spelling.show(&top.join("metadata.yaml"))).ok();
            above.listing.has("metadata.yaml") && metadata().is_some_and(|source| source.text.contains("\nparts:"))
        };
        if folder.builds_bundle() {
            Some(Reason::BundleSource)
        } else if file_name(path) == "podman" && path != self.root && folder.has_kind(kind::POD) {
            Some(Reason::Podman)
        } else {
            self.above(path).any(is_reference).then_some(Reason::Templates)
        }
    }

    fn judge_rendered(&self, path: &Path, folder: &Folder) -> Verdict {
        // A chart in a Go package gets its values from the program. A kustomization builds by itself, wherever it is.
        let is_a_programs = self.is_in_go_package(path) && (folder.is_chart() || self.is_in_go_assets(path));
        Verdict::PassOver(match &folder.listing.kustomization {
            _ if is_a_programs => Reason::ProgramAssets,
            _ if self.taken.contains(path) => Reason::Included,
            Some(kustomization) if kustomization.is_component => Reason::UnusedComponent,
            _ if folder.is_chart() && self.is_library_chart(path) => Reason::LibraryChart,
            _ => return Verdict::Whole,
        })
    }

    fn judge_plain(&self, path: &Path, folder: &Folder) -> Verdict {
        let manifests = || folder.files.iter().filter(|(_, sniffed)| sniffed.nature.is_meant_as_manifest());
        let free = || manifests().filter(|(file, _)| !self.taken.contains(*file));
        let is_below_kustomization = || self.above(path).any(|(_, above)| above.has_kustomization());
        // Beside files that a kustomization lists, the others are most likely optional parts or patches.
        let is_partly_listed = || free().count() < manifests().count() && is_below_kustomization();
        let has_csv = folder.has_kind(kind::CLUSTER_SERVICE_VERSION);
        let is_in_go_module = || self.above(path).any(|(_, above)| above.listing.has("go.mod"));
        Verdict::PassOver(match () {
            _ if free().next().is_none() => return Verdict::Nothing,
            _ if has_csv && self.files.is_file(&path.with_file_name(BUNDLE_ANNOTATIONS)) => return Verdict::Plain,
            _ if has_csv && !self.is_payload(path) => Reason::BundleSource,
            _ if self.is_in_go_package(path) => Reason::ProgramAssets,
            _ if self.is_payload(path) => return Verdict::Plain,
            _ if self.is_in_go_assets(path) || folder.has(Nature::Template) && is_in_go_module() => {
                Reason::ProgramAssets
            }
            _ if free().all(|(_, sniffed)| sniffed.nature == Nature::Template) => Reason::Templates,
            _ if is_partly_listed() || file_name(path).contains("patch") && is_below_kustomization() => Reason::Patches,
            _ => return Verdict::Plain,
        })
    }

    /// The folders above `path`, nearest first.
    fn above<'s>(&'s self, path: &'s Path) -> impl Iterator<Item = (&'s Path, &'s Folder<'a>)> {
        path.ancestors().skip(1).filter_map(|above| Some((above, self.folders.get(above)?)))
    }

    /// A program applies what it embeds in an order of its own, and fills in what is missing.
    fn is_in_go_package(&self, path: &Path) -> bool {
        let folders =
            path.ancestors().take_while(|above| *above != self.root).filter_map(|above| self.folders.get(above));
        let mut in_module = folders.map(|folder| folder.listing).take_while(|listing| !listing.has("go.mod"));
        !self.folders[path].listing.has(IMAGE_REFERENCES) && in_module.any(|listing| self.has_go_code(listing))
    }

    /// A test embeds nothing in the program. Nor does a stub, which is there so that `go mod vendor` copies its folder.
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

    /// Whether it lies where a Go module keeps its code, or what that code embeds.
    fn is_in_go_assets(&self, path: &Path) -> bool {
        let Some((module, _)) = self.above(path).find(|(_, above)| above.listing.has("go.mod")) else { return false };
        let mut names = path.ancestors().take_while(|above| *above != module).map(file_name);
        names.any(|name| matches!(name, "assets" | "templates" | "pkg" | "internal"))
    }

    fn is_library_chart(&self, chart: &Path) -> bool {
        let source = self.files.source(&self.spelling.show(&chart.join(CHART)));
        source.is_ok_and(|source| yaml::roots(&source.text).any(|root| root["type"].text() == "library"))
    }
}

/// The folders beside a PolicyGenerator that hold the manifests which it lists.
fn policy_sources(generator: &Path, spelling: &Spelling, files: &Files) -> Vec<PathBuf> {
    let Ok(source) = files.source(&spelling.show(generator)) else { return Vec::new() };
    let roots: Vec<_> = yaml::roots(&source.text).collect();
    let policies = roots.iter().flat_map(|root| root["policies"].items());
    let paths =
        policies.flat_map(|policy| policy["manifests"].items()).map(|manifest| Path::new(manifest["path"].text()));
    let top = |path: &Path| {
        let climb = path.iter().take_while(|part| *part == ".." || *part == ".").count();
        tidy(&generator.with_file_name(path.iter().take(climb + 1).collect::<PathBuf>()))
    };
    paths.filter(|path| path.file_name().is_some()).map(top).collect()
}
