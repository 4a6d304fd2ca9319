//! A set: the files that are applied together, read and ready to check.

mod applier;
pub mod commands;
pub mod copied;
pub mod existing;
pub mod graph;
mod guess;
mod input;
pub mod installations;
pub mod lead;
pub mod name;
pub mod naming;
pub mod placeholders;
pub mod previous;
pub mod reinstall;
pub mod source_map;
pub mod steady;
pub mod unlisted;
pub mod unseen;
pub mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::base::paths::absolute;
use crate::base::source::{Location, Source, file_name};
use crate::diagnostic::{Diagnostic, Rule, SetLabel};
use crate::kube::manifest::{File, Object};
use crate::kube::needs::Declaration;
use crate::kube::target::Target;
use crate::owners::{Cluster, Deployed, OwnerTree, Owners, Part};
use crate::secrets::{Gate, Secrets};
use crate::set::source_map::{RecipeLayer, Rendering};
use crate::yaml::Node;
pub use applier::Applier;
use commands::ApplyCommand;
use copied::PartlyCopied;
use existing::{ExistingManifests, ExistingNames};
use graph::GraphPosition;
pub use guess::{AvoidableFailure, Guess, UNBUILT_BY_GUESS};
pub use input::{
    IMAGE_REFERENCES, Input, any_input, any_object, has_manifest_extension, has_yaml_extension,
    is_jsonnet,
};
use lead::Lead;
use placeholders::Placeholders;
use previous::Previous;
use unlisted::Unlisted;
use unseen::Unseen;
use values::UnrenderedValues;

#[derive(Clone, Debug)]
pub struct Set {
    /// The PATHs, as given.
    pub paths: Vec<PathBuf>,
    /// Every file that might be a manifest, in the order of kubectl's walk. The applier picks from
    /// them. Where a program renders the files, these are its output. The clones of a set
    /// share the list.
    pub inputs: Arc<[Input]>,
    /// Present when a program, such as kustomize or Helm, made the inputs.
    pub rendering: Option<Arc<Rendering>>,
    /// The Argo CD Application, the Flux Kustomization or the HelmRelease that points at the set.
    pub owner: Option<Arc<Deployed>>,
    /// None where nothing tells which cluster the set goes to.
    pub cluster: Option<Cluster>,
    /// For a set with no owner, the tree whose roots it renders.
    pub tree_of_roots: Option<OwnerTree>,
    /// The owners of the whole repository, which a `dependsOn` in the set may name.
    pub owners: Arc<Owners>,
    /// What only the disk could tell: a folder that cannot be listed, a path that an owner names
    /// and that is missing.
    pub problems: Vec<Diagnostic>,
    /// What the set installs without showing the objects.
    pub unseen: Vec<Arc<Unseen>>,
    /// What the kustomizations of its build were likely meant to list.
    pub unlisted: Vec<Arc<Unlisted>>,
    /// The values that the owners among its objects give to charts that are not rendered.
    pub unrendered_values: Vec<UnrenderedValues>,
    /// For a chart that is checked as chart-testing installs it, the file of `ci/` that it gets.
    pub ci_values: Option<PathBuf>,
    /// Where the owners among its objects point.
    pub leads: Vec<Lead>,
    /// What the cluster has already. Ask `position` for its objects.
    pub existing: Vec<Arc<ExistingManifests>>,
    pub existing_names: ExistingNames,
    /// What comes before the set, beside it and after it.
    pub position: GraphPosition,
    /// The state before the change, where a change is checked.
    pub previous: Option<Previous>,
    /// CRDs that tell the schema and scope of a kind, but not that the cluster has it.
    pub vendored: Vec<Arc<File>>,
    /// The CRDs that the target's OpenShift release has for the set's kinds, with a variant for
    /// each feature set.
    pub openshift_api: Vec<Arc<File>>,
    /// Findings about the charts and schemas that it names and that are not fetched. Its own
    /// objects are checked anyway.
    pub unsynced: Vec<Diagnostic>,
    /// The user's own providers and references, for custom kinds.
    pub declarations: Vec<Declaration>,
    pub placeholders: Placeholders,
    /// The namespace that the user says objects without one land in.
    pub namespace: Option<String>,
    /// Whether the user says that kubectl applies the set with `--server-side`.
    pub is_server_side: Option<bool>,
    /// The commands of the repository's scripts and instructions that apply some of the set.
    pub commands: Vec<Arc<ApplyCommand>>,
    /// The folders of which a Dockerfile copies only some files.
    pub partly_copied: Vec<PartlyCopied>,
    /// Whether the set is an operator's samples, of which a user picks one.
    pub is_samples: bool,
    pub applier: Applier,
    /// Why this applier was picked.
    pub evidence: String,
    pub guess: Guess,
    pub target: Target,
}

pub fn shown_paths(paths: &[PathBuf], owner: Option<&Deployed>) -> Vec<PathBuf> {
    let mut shown = paths.to_vec();
    for (path, part) in shown
        .iter_mut()
        .zip(owner.iter().flat_map(|owner| &owner.parts))
    {
        if let Some(name) = &part.synced_name {
            *path = name.into();
        }
    }
    shown
}

/// The title of an owner, fit to print. A slip in the file may have run a Secret's value into its
/// name.
pub fn owner_title(owner: &Object, title: &str) -> String {
    if title.contains(|letter: char| !letter.is_ascii_alphanumeric() && !" /.-*".contains(letter))
        || title.matches(' ').count() > 1
    {
        return Gate::default().text(title, [&owner.at_name()]);
    }
    title.to_owned()
}

impl Set {
    /// A set with no files, that stands alone.
    pub fn new(paths: Vec<PathBuf>, applier: Applier, target: Target) -> Self {
        Self {
            paths,
            inputs: Arc::default(),
            rendering: None,
            owner: None,
            cluster: None,
            tree_of_roots: None,
            owners: Arc::default(),
            problems: Vec::new(),
            unseen: Vec::new(),
            unlisted: Vec::new(),
            unrendered_values: Vec::new(),
            ci_values: None,
            leads: Vec::new(),
            existing: Vec::new(),
            existing_names: ExistingNames::default(),
            position: GraphPosition::default(),
            previous: None,
            vendored: Vec::new(),
            openshift_api: Vec::new(),
            unsynced: Vec::new(),
            declarations: Vec::new(),
            placeholders: Placeholders::default(),
            namespace: None,
            is_server_side: None,
            commands: Vec::new(),
            partly_copied: Vec::new(),
            is_samples: false,
            applier,
            evidence: String::new(),
            guess: Guess::default(),
            target,
        }
    }

    /// What went wrong as the set was read and rendered, apart from the faults within each file.
    pub fn problems(&self) -> impl Iterator<Item = &Diagnostic> {
        self.own_problems().chain(&self.unsynced)
    }

    /// As [`Set::problems`], without the findings about charts and schemas that the set names and
    /// that are not fetched.
    pub fn own_problems(&self) -> impl Iterator<Item = &Diagnostic> {
        self.problems.iter().chain(
            self.rendering
                .iter()
                .flat_map(|rendering| &rendering.problems),
        )
    }

    /// False when the set cannot be rendered on this machine, or with what is known of it.
    pub fn is_checked(&self) -> bool {
        self.own_problems()
            .all(|problem| problem.rule != Rule::UncheckedSet)
            && self.failure_by_guess().is_none()
    }

    /// How its build failed, if that may be only because of a wrong guess at how it is applied.
    pub fn failure_by_guess(&self) -> Option<AvoidableFailure> {
        let failure = self.rendering.as_ref()?.avoidable_failure;
        failure.filter(|failure| self.guess.explains(*failure))
    }

    /// Whether its objects are only those beside a remote base that is out of reach.
    pub fn lacks_remotes(&self) -> bool {
        self.rendering.as_ref().is_some_and(|it| it.lacks_remotes)
    }

    /// The addresses of the remote bases and components of its build.
    pub fn remote_bases(&self) -> Vec<&str> {
        let layers = self.rendering.iter().flat_map(|it| &it.recipe.layers);
        let bases = layers.flat_map(RecipeLayer::remote_bases);
        bases.map(Node::text).collect()
    }

    /// Whether the set's rendering gave no objects, or not all, through a fault of the files or of
    /// this machine.
    pub fn is_unbuilt(&self) -> bool {
        self.own_problems()
            .any(|problem| matches!(problem.rule, Rule::UncheckedSet | Rule::BuildFailed))
    }

    /// What it installs that is not seen here, once for each namespace that this may go to.
    pub fn unseen_by_namespace(&self) -> Vec<(&str, &Arc<Unseen>)> {
        let mut all = Vec::new();
        let mut own = None;
        for part in &self.unseen {
            if let Some(namespace) = &part.namespace {
                all.push((namespace.as_str(), part));
            } else {
                let own = own.get_or_insert_with(|| self.namespaces());
                all.extend(own.iter().map(|namespace| (*namespace, part)));
            }
        }
        all
    }

    /// Each namespace that its objects, or the kustomizations of its build, name.
    fn namespaces(&self) -> FxHashSet<&str> {
        let mut namespaces = FxHashSet::from_iter([self.default_namespace()]);
        for layer in self.rendering.iter().flat_map(|it| &it.recipe.layers) {
            namespaces.extend(layer.namespace());
            let charts = layer.root["helmCharts"].items().iter();
            namespaces.extend(charts.map(|chart| chart["namespace"].text()));
        }
        namespaces.extend(self.objects().map(|object| object.namespace.as_str()));
        namespaces
    }

    /// Where objects that name no namespace land. Empty when that is not known.
    pub fn default_namespace(&self) -> &str {
        let of_owner = self
            .owner
            .as_ref()
            .and_then(|owner| owner.known_namespace());
        let of_release = self
            .rendering
            .as_ref()
            .and_then(|rendering| rendering.namespace.as_deref());
        self.namespace
            .as_deref()
            .or(of_owner)
            .or(of_release)
            .unwrap_or_default()
    }

    /// The tree that the set's owner is in. For a set with none, that of the root owners which
    /// it holds.
    pub fn tree(&self) -> Option<&OwnerTree> {
        if let Some(owner) = &self.owner {
            return Some(&owner.tree);
        }
        if let Some(tree) = &self.tree_of_roots {
            return Some(tree);
        }
        let mut files_of_roots = self
            .objects()
            .filter(|object| crate::owners::is_owner(object));
        let beside_roots = files_of_roots
            .next()
            .and_then(|root| root.source.path.parent());
        let mut folders = self.paths.iter().map(PathBuf::as_path).chain(beside_roots);
        folders.find_map(|folder| self.owners.trees.of_folder(&absolute(folder)))
    }

    /// Whether the set is a discovered folder of plain files, with no sign of how it is applied. A
    /// script may do more than apply it.
    pub fn may_be_scripted(&self) -> bool {
        self.guess.is_of_applier && self.applier == Applier::Sequential
    }

    /// The PATHs as a reader knows them: a synced chart goes by its name and version.
    pub fn shown_paths(&self) -> Vec<PathBuf> {
        shown_paths(&self.paths, self.owner.as_deref())
    }

    /// The set's owner and its cluster, for a finding.
    pub fn label(&self) -> SetLabel {
        SetLabel {
            owner: self
                .owner
                .as_deref()
                .map(|owner| owner_title(&owner.object, &owner.title)),
            cluster: self.cluster.as_ref().map(|it| Arc::clone(&it.name)),
            values: self
                .ci_values
                .as_deref()
                .map(|path| format!("ci/{}", file_name(path))),
        }
    }

    /// The source of the owner that an input comes from.
    pub fn part_of(&self, input: &Input) -> Option<&Part> {
        self.owner.as_ref()?.parts.get(input.argument)
    }

    /// Whether the input is a file of a folder that no program renders.
    pub fn is_plain(&self, input: &Input) -> bool {
        self.rendering
            .as_ref()
            .is_none_or(|rendering| !rendering.arguments.contains(&input.argument))
    }

    /// Whether loading the set runs a program, which reads the files from disk and may be slow.
    pub fn is_rendered(&self) -> bool {
        self.rendering.is_some()
    }

    /// The way out for text about the set's objects.
    pub fn gate(&self) -> Gate<'_> {
        Gate::knowing(self.secrets())
    }

    /// Its objects, and its owner, whose values and variables have gone into them.
    pub fn objects_and_owner(&self) -> impl Iterator<Item = &Object> {
        self.objects()
            .chain(self.owner.iter().map(|it| &*it.object))
    }

    /// The secret values that went into its build.
    pub fn secrets(&self) -> Option<&Secrets> {
        self.rendering.as_ref().map(|rendering| &rendering.secrets)
    }

    pub fn has_chart(&self) -> bool {
        self.rendering
            .as_ref()
            .is_some_and(|rendering| rendering.has_chart)
    }

    /// The files on disk that the objects are made from, and that of the owner. A file may come
    /// more than once.
    pub fn fed_by(&self) -> impl Iterator<Item = &Path> {
        self.own_files().chain(
            self.owner
                .iter()
                .map(|owner| owner.object.source.path.as_path()),
        )
    }

    /// The files that are applied, or that go into its build. A folder stands for all that is in
    /// it.
    pub fn own_files(&self) -> impl Iterator<Item = &Path> {
        let as_written = self
            .inputs
            .iter()
            .filter(|input| !input.file.source.is_rendered)
            .map(Input::path);
        let rendered = self
            .rendering
            .iter()
            .flat_map(|rendering| &rendering.files)
            .map(PathBuf::as_path);
        as_written.chain(rendered)
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.inputs.iter().map(|input| &*input.file)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.files().flat_map(|file| &file.objects)
    }

    /// Where the text under a key of a ConfigMap is written. None unless the set's build made it.
    pub fn data_place(&self, holder: &Object, key: &str) -> Option<Location> {
        let file = self
            .files()
            .find(|file| Arc::ptr_eq(&file.source, &holder.source))?;
        Some(self.rendering.as_ref()?.data_place(file, holder, key))
    }

    /// The values of each chart that is not rendered: of the owners among its objects, and of its build.
    pub fn all_unrendered_values(&self) -> impl Iterator<Item = &UnrenderedValues> {
        let of_build = self.rendering.iter().flat_map(|it| &it.unrendered_values);
        self.unrendered_values.iter().chain(of_build)
    }

    /// Whether the owner with this title is in the set, and points at something that is not fetched or is out of reach.
    pub fn leaves_unrendered(&self, title: &str) -> bool {
        let mut leads = self.leads.iter().filter(|it| it.title == title);
        leads.any(|it| !matches!(it.end, lead::End::Folder(_) | lead::End::Missing))
    }

    /// The files as their authors wrote them, before any rendering.
    pub fn written(&self) -> impl Iterator<Item = &Arc<Source>> {
        let inputs = self.inputs.iter().map(|input| &input.file.source);
        let built_from = self
            .rendering
            .iter()
            .map(|rendering| &rendering.recipe)
            .flat_map(|recipe| {
                (recipe.resources.iter().map(|file| &file.source))
                    .chain(recipe.layers.iter().map(|layer| &layer.source))
                    .chain(recipe.patches.iter().map(|patch| &patch.source))
            });
        inputs
            .filter_map(|source| {
                if source.is_rendered {
                    source.template()
                } else {
                    Some(source)
                }
            })
            .chain(built_from)
    }

    pub fn existing_files(&self) -> impl Iterator<Item = &Arc<File>> {
        self.existing.iter().flat_map(|manifests| &manifests.files)
    }
}
