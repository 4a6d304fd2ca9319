//! The faults of a build that show without building it. kustomize stops at the first, and reports
//! none where it cannot fetch a base.

use std::path::Path;

use super::tree::Branch;
use super::{
    FILE_NAMES, GENERATORS, KustomizationTree, ListedAs, PLUGIN_LISTS, after_key, file_in,
    listed_in,
};
use crate::base::paths::tidy;
use crate::base::source::{Location, Span, file_name};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::syntax_error;
use crate::render::Job;
use crate::render::boundary::Boundary;
use crate::set::source_map::{Recipe, is_remote};
use crate::system::folder::Folder;
use crate::yaml::{self, Node};

/// Each missing path takes a search of its folder for a similar name.
const MAX_FAULTS: usize = 100;

pub struct ListingFault {
    /// What kustomize's message holds if it has stopped at this fault.
    sign: String,
    pub nature: FaultNature,
    pub finding: Diagnostic,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FaultNature {
    /// A resource or a patch.
    MissingManifest,
    /// Any other file, or the kustomization of a folder.
    MissingInput,
    Unreadable,
}

impl ListingFault {
    pub fn explains(&self, complaint: &str) -> bool {
        complaint.contains(&self.sign)
    }
}

pub fn listing_faults(
    tree: &KustomizationTree,
    recipe: &Recipe,
    job: &Job,
    folder: &Folder,
    boundary: &Boundary,
) -> Vec<ListingFault> {
    let search = FaultSearch {
        tree,
        job,
        folder,
        boundary,
    };
    let mut faults = Vec::new();
    for branch in tree.of_repository() {
        // A controller adds its own fields to the folder's kustomization.
        let gains_fields =
            branch.is_of_owner || job.owner.is_some() && branch.folder == folder.real;
        let root = &branch.layer.root;
        if !root.is_mapping() || !gains_fields && is_blank(root) {
            faults.push(unreadable_kustomization(branch));
        }
        search.add_listed_paths(branch, &mut faults);
    }
    for file in &recipe.resources {
        let mut problems = file.problems.iter();
        if let Some(problem) =
            problems.find(|it| it.rule == Rule::YamlSyntax && it.severity == Severity::Error)
        {
            faults.push(unreadable(file.source.file_name(), problem.clone()));
        }
    }
    faults
}

/// True if a kustomization sets nothing but its type. `resources: []` counts as set. Follows
/// `CheckEmpty` in kustomize's `api/types/kustomization.go`.
fn is_blank(root: &Node) -> bool {
    let mut entries = root.entries().iter();
    entries.all(|it| matches!(it.key.as_str(), "apiVersion" | "kind") || it.value.is_null())
}

fn unreadable_kustomization(branch: &Branch) -> ListingFault {
    let source = &branch.layer.source;
    let documents = yaml::read(&source.text);
    if let Some(document) = documents.first()
        && let Err(error) = &document.root
    {
        let problem = syntax_error(source, document.span, error);
        return unreadable("invalid Kustomization", problem);
    }
    let message = "the build fails: this kustomization is empty".to_owned();
    ListingFault {
        sign: "is empty".to_owned(),
        nature: FaultNature::Unreadable,
        finding: build_error(source.whole(), message).help("list its files under `resources`"),
    }
}

fn unreadable(sign: &str, problem: Diagnostic) -> ListingFault {
    ListingFault {
        sign: sign.to_owned(),
        nature: FaultNature::Unreadable,
        finding: Diagnostic {
            rule: Rule::BuildFailed,
            message: format!("the build fails: {}", problem.message),
            edit: None,
            ..problem
        },
    }
}

struct FaultSearch<'a> {
    tree: &'a KustomizationTree,
    job: &'a Job<'a>,
    folder: &'a Folder,
    boundary: &'a Boundary,
}

impl FaultSearch<'_> {
    fn add_listed_paths(&self, branch: &Branch, faults: &mut Vec<ListingFault>) {
        let root = &branch.layer.root;
        let place = |span: Span| branch.layer.source.at(span);
        if root["ignoreMissingComponents"].is_true() {
            return;
        }
        for listed in listed_in(root) {
            if faults.len() >= MAX_FAULTS {
                return;
            }
            if !matches!(listed.role, ListedAs::Resource | ListedAs::Patch) {
                continue;
            }
            if let Some(finding) = self.missing(branch, listed.text, place(listed.span)) {
                faults.push(ListingFault {
                    sign: sign_of(listed.text),
                    nature: FaultNature::MissingManifest,
                    finding,
                });
            } else if listed.role == ListedAs::Resource {
                faults.extend(self.bare_folder(branch, listed.text, place(listed.span)));
            }
        }
        for item in other_inputs(root) {
            if faults.len() >= MAX_FAULTS {
                return;
            }
            if is_inline(item.text()) {
                continue;
            }
            let name = after_key(item.text());
            if let Some(finding) = self.missing(branch, name, place(item.span)) {
                faults.push(ListingFault {
                    sign: sign_of(name),
                    nature: FaultNature::MissingInput,
                    finding,
                });
            }
        }
    }

    fn missing(&self, branch: &Branch, name: &str, place: Location) -> Option<Diagnostic> {
        let files = self.job.files;
        let path = tidy(&branch.folder.join(name));
        let mut included = self.job.part().into_iter().flat_map(|it| &it.included);
        if is_remote(name)
            || is_inline(name)
            || self.boundary.excludes(&path)
            || files.exists(&path)
            || self.tree.ignored_inputs.iter().any(|(it, _)| *it == path)
            || included.any(|folder| path.starts_with(folder))
        {
            return None;
        }
        let (present, absent) = (path.ancestors().skip(1))
            .zip(path.ancestors())
            .find(|(above, _)| files.is_dir(above))?;
        let beside = files.list(present).ok()?;
        // An empty folder is a submodule that is not checked out.
        if beside.is_empty() {
            return None;
        }
        let absent = file_name(absent);
        let message = format!("the build fails: {name} is listed, and does not exist");
        let finding = build_error(place, message).label("not found");
        let meant = wording::nearest(absent, beside.iter().map(|(it, _)| file_name(it)));
        let meant = meant.filter(|it| !branch.layer.source.text.contains(it));
        let Some((meant, (before, after))) = meant.zip(name.rsplit_once(absent)) else {
            return Some(finding.help(format!(
                "correct the path, or drop it from the list; if a script makes it, add `exclude: [{}]` to .kubeorder.yaml",
                self.folder.name().display()
            )));
        };
        // The slip may as well be in the name of that file.
        let similar = Location::of_path(self.folder.show(&present.join(meant)));
        Some(
            finding
                .citing(similar, "this is close")
                .help(wording::did_you_mean(format!("{before}{meant}{after}"))),
        )
    }

    fn bare_folder(&self, branch: &Branch, name: &str, place: Location) -> Option<ListingFault> {
        let files = self.job.files;
        let path = tidy(&branch.folder.join(name));
        if self.boundary.excludes(&path)
            || !files.is_dir(&path)
            || file_in(&path, files).is_some()
            || files.list(&path).ok()?.is_empty()
        {
            return None;
        }
        let message = format!("the build fails: {name} has no {}", FILE_NAMES[0]);
        Some(ListingFault {
            sign: format!("/{}'", file_name(&path)),
            nature: FaultNature::MissingInput,
            finding: build_error(place, message).help("add one, or list the files of the folder"),
        })
    }
}

/// The items that name what a kustomization reads, apart from its resources and patches.
fn other_inputs(root: &Node) -> Vec<&Node> {
    let mut items = Vec::new();
    for key in PLUGIN_LISTS.into_iter().chain(["configurations", "crds"]) {
        items.extend(root[key].items());
    }
    items.extend(root["openapi"].get("path"));
    let replacements = root["replacements"].items().iter();
    items.extend(replacements.filter_map(|item| item.get("path")));
    for key in GENERATORS {
        for generator in root[key].items() {
            items.extend(generator["files"].items());
            items.extend(generator["envs"].items());
            items.extend(generator.get("env"));
        }
    }
    items
}

/// A patch, or the configuration of a plugin, may stand in the place of a path.
fn is_inline(text: &str) -> bool {
    text.starts_with('{') || text.contains(['\n', ':'])
}

/// kustomize may give a relative path in full.
fn sign_of(name: &str) -> String {
    let below = name.trim_start_matches(['.', '/']);
    tidy(Path::new(below)).display().to_string()
}

fn build_error(place: Location, message: String) -> Diagnostic {
    Diagnostic::new(Rule::BuildFailed, Severity::Error, place, message)
}
