//! Finds the sets of a repository that has no config.
//!
//! Nothing tells in which order two folders are applied, so a folder is a set by itself unless there is a sign of more.

mod kustomization;
mod sniff;
mod survey;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use kustomization::used_by as used_by_kustomization;
pub use sniff::is_other_yaml;

use crate::base::source::file_name;
use crate::repository::load::{self, Settings};
use crate::set::naming::{self, Indexed, PayloadName};
use sniff::Nature;
use survey::Folder;

pub struct Found {
    pub folder: PathBuf,
    /// What is in the folder, and no part of the set.
    pub skip: FxHashSet<PathBuf>,
}

#[derive(Debug)]
pub struct PassedOver {
    pub path: PathBuf,
    pub reason: &'static str,
}

enum Verdict {
    Nothing,
    Pass(&'static str),
    /// A chart or a kustomization, which says itself what belongs to it.
    Rendered,
    Plain,
}

struct Tree<'a> {
    root: &'a Path,
    folders: BTreeMap<PathBuf, Folder>,
    /// The files and folders that kustomizations use or offer.
    used: FxHashSet<PathBuf>,
}

/// All paths are absolute.
pub fn below(root: &Path, left_out: &Settings) -> (Vec<Found>, Vec<PassedOver>) {
    let (folders, mut passed_over) = survey::folders(root, left_out);
    let tree = Tree { root, used: used(&folders), folders };
    let (mut found, mut plain) = (Vec::new(), Vec::new());
    for (path, folder) in &tree.folders {
        match tree.judge(path, folder) {
            Verdict::Nothing => {}
            Verdict::Pass(reason) => passed_over.push(PassedOver { path: path.clone(), reason }),
            Verdict::Rendered => found.push(Found { folder: path.clone(), skip: FxHashSet::default() }),
            Verdict::Plain => plain.push(path.as_path()),
        }
    }
    let sets = tree.group(&plain);
    let templates = plain.iter().map(|path| (path, &tree.folders[*path])).filter(|(path, _)| !tree.is_payload(path));
    let templates = templates.flat_map(|(_, folder)| &folder.files).filter(|(_, file)| file.nature == Nature::Template);
    passed_over.extend(templates.map(|(path, _)| PassedOver { path: path.clone(), reason: "a template" }));
    found.par_extend(sets.into_par_iter().map(|(top, members)| tree.plain_set(top, &members, left_out)));
    found.sort_by(|a, b| a.folder.cmp(&b.folder));
    passed_over.sort_by(|a, b| a.path.cmp(&b.path));
    (found, passed_over)
}

fn used(folders: &BTreeMap<PathBuf, Folder>) -> FxHashSet<PathBuf> {
    let mut used = FxHashSet::default();
    for (path, kustomization) in
        folders.iter().filter_map(|(path, folder)| Some((path, folder.kustomization.as_ref()?)))
    {
        // Kustomizations that use each other must not all pass as bases.
        let is_in_cycle = |base: &PathBuf| folders.contains_key(base) && kustomization::used_by(base).contains(path);
        used.extend(kustomization.uses.iter().chain(&kustomization.offers).filter(|base| !is_in_cycle(base)).cloned());
    }
    used
}

impl Tree<'_> {
    /// The folders above `path`, nearest first.
    fn above<'s>(&'s self, path: &'s Path) -> impl Iterator<Item = (&'s Path, &'s Folder)> {
        path.ancestors().skip(1).filter_map(|above| Some((above, self.folders.get(above)?)))
    }

    fn judge(&self, path: &Path, folder: &Folder) -> Verdict {
        if self.above(path).any(|(_, above)| above.is_chart) {
            return Verdict::Nothing;
        }
        let is_rendered = folder.is_chart || folder.kustomization.is_some();
        let is_free = |(file, sniffed): &(PathBuf, sniff::Sniffed)| {
            sniffed.nature == Nature::Manifest && !self.used.contains(file)
        };
        let is_in_kustomization =
            || self.above(path).any(|(above, folder)| folder.kustomization.is_some() && above != self.root);
        match &folder.kustomization {
            _ if !is_rendered && !folder.has(Nature::Manifest) && !folder.has(Nature::Template) => Verdict::Nothing,
            None if folder.has_kind("ClusterServiceVersion") && !folder.is_chart => Verdict::Pass("an OLM bundle"),
            None if !is_rendered && self.is_payload(path) && !self.is_in_go_package(path) => Verdict::Plain,
            _ if self.is_in_go_package(path) => Verdict::Pass("a program's assets"),
            Some(kustomization) if kustomization.is_component => Verdict::Pass("a kustomize component"),
            _ if is_rendered && self.used.contains(path) => Verdict::Pass("part of a kustomization"),
            _ if folder.is_chart && is_library(path) => Verdict::Pass("a library chart"),
            _ if is_rendered => Verdict::Rendered,
            _ if self.is_go_assets(path, folder) => Verdict::Pass("a program's assets"),
            _ if !folder.has(Nature::Manifest) => Verdict::Pass("templates"),
            _ if !folder.files.iter().any(is_free) || is_in_kustomization() => Verdict::Pass("part of a kustomization"),
            _ => Verdict::Plain,
        }
    }

    /// Whether the CVO takes it, which reads every file there.
    fn is_payload(&self, path: &Path) -> bool {
        self.folders.get(path).is_some_and(|folder| {
            folder.has_image_references
                || folder.has_kind("ClusterOperator")
                || folder.files.iter().any(|(file, _)| PayloadName::parse(file_name(file)).is_some())
        })
    }

    /// A program applies what it embeds in an order of its own, and fills in what is missing.
    fn is_in_go_package(&self, path: &Path) -> bool {
        let folders =
            path.ancestors().take_while(|above| *above != self.root).filter_map(|above| self.folders.get(above));
        let in_module = folders.take_while(|folder| !folder.is_go_module);
        let has_own_applier = self.folders[path].has_image_references;
        !has_own_applier && in_module.into_iter().any(|folder| folder.has_go_files)
    }

    fn is_go_assets(&self, path: &Path, folder: &Folder) -> bool {
        let Some((module, _)) = self.above(path).find(|(_, above)| above.is_go_module) else { return false };
        let mut names = path.ancestors().take_while(|above| *above != module).map(file_name);
        folder.has(Nature::Template) || names.any(|name| matches!(name, "assets" | "templates" | "pkg" | "internal"))
    }

    fn is_installers(&self, path: &Path) -> bool {
        let halves = ["manifests", "openshift"].map(|name| self.folders.get(&path.join(name)));
        halves.iter().flatten().any(|half| half.files.iter().any(|(file, _)| naming::is_installers(file_name(file))))
            || halves[1].is_some_and(|half| half.has_kind("MachineConfig"))
    }

    /// The plain folders, by the folder of the set that each belongs to.
    fn group<'p>(&self, plain: &[&'p Path]) -> BTreeMap<&'p Path, Vec<&'p Path>> {
        let is_numbered = |path: &Path| Indexed::parse(file_name(path)).is_some_and(|index| is_step(&index));
        let steps = |path: &'p Path| {
            path.ancestors().take_while(|above| *above != self.root).filter(|above| is_numbered(above))
        };
        let mut numbered = FxHashMap::<&Path, FxHashSet<&Path>>::default();
        for step in plain.iter().flat_map(|path| steps(path)) {
            numbered.entry(step.parent().unwrap_or(step)).or_default().insert(step);
        }
        // Numbers promise an order, provided that the manifests beside the folders have them too.
        let is_ordered = |parent: &&Path| {
            let mut files = self.folders.get(*parent).into_iter().flat_map(|folder| &folder.files);
            numbered[parent].len() > 1
                && self.folders.get(*parent).is_none_or(|folder| folder.kustomization.is_none())
                && files.all(|(file, sniffed)| sniffed.nature != Nature::Manifest || is_numbered(file))
        };
        let ordered: FxHashSet<&Path> = numbered.keys().copied().filter(is_ordered).collect();
        let payloads: FxHashSet<&Path> = plain.iter().copied().filter(|path| self.is_payload(path)).collect();
        let mut sets = BTreeMap::<&Path, Vec<&Path>>::new();
        for &path in plain {
            let is_half = matches!(file_name(path), "manifests" | "openshift") && path != self.root;
            let installer = path.parent().filter(|parent| is_half && self.is_installers(parent));
            let payload =
                || path.ancestors().find(|above| payloads.contains(above) && (*above == path || *above != self.root));
            let sequence = || steps(path).filter_map(Path::parent).filter(|parent| ordered.contains(parent)).last();
            sets.entry(installer.or_else(payload).or_else(sequence).unwrap_or(path)).or_default().push(path);
        }
        sets
    }

    /// The set of the `members`, which are `top` or lie below it.
    fn plain_set(&self, top: &Path, members: &[&Path], left_out: &Settings) -> Found {
        let entered: FxHashSet<&Path> =
            members.iter().flat_map(|member| member.ancestors().take_while(|above| above.starts_with(top))).collect();
        let members: FxHashSet<&Path> = members.iter().copied().collect();
        let mut skip: FxHashSet<PathBuf> = left_out.skip.iter().filter(|path| path.starts_with(top)).cloned().collect();
        for &path in &entered {
            let is_member = members.contains(path);
            let known: FxHashMap<&Path, Nature> = (self.folders.get(path).into_iter().flat_map(|folder| &folder.files))
                .map(|(file, sniffed)| (file.as_path(), sniffed.nature))
                .collect();
            let reads_all = is_member && self.is_payload(path);
            let belongs = |file: &Path| {
                // A file that git ignores is still there for the applier.
                let nature = || known.get(file).copied().unwrap_or_else(|| sniff::file(file).nature);
                let is_other = || {
                    crate::set::has_manifest_extension(file) && matches!(nature(), Nature::Template | Nature::Foreign)
                };
                reads_all || is_member && !self.used.contains(file) && !is_other()
            };
            for entry in path.read_dir().into_iter().flatten().flatten() {
                let (inside, is_folder) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
                let is_kept = if is_folder { entered.contains(inside.as_path()) } else { belongs(&inside) };
                skip.extend((!is_kept).then_some(inside));
            }
        }
        Found { folder: top.to_owned(), skip }
    }
}

/// `10-apps`, unlike the version `4.16`, the year `2024` or the date `2024-05`.
fn is_step(index: &Indexed) -> bool {
    index.rest.starts_with(char::is_alphabetic) && index.rest != "x"
}

fn is_library(chart: &Path) -> bool {
    let text = load::source(&chart.join(load::CHART)).map(|source| source.text).unwrap_or_default();
    crate::yaml::roots(&text).any(|root| root["type"].text() == "library")
}
