//! The Applications that an ApplicationSet generates, and the faults that keep it from doing so.
//!
//! Follows `GenerateApplications` in Argo CD's `applicationset/controllers/template/template.go`.
//! Each generator gives *elements*, and each element's parameters are filled into the template.

mod element;
mod expander;
mod fill;
mod functions;
mod generators;
mod overlay;
mod selector;
mod validate;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use element::Certainty;

use super::{FINALIZER, Generation, RegisteredCluster};
use crate::base::source::Source;
use crate::diagnostic::Diagnostic;
use crate::kube::manifest::Object;
use crate::owners::{Destination, Owner, STAND_IN};
use crate::yaml::Node;
use element::{Element, Marker};
use expander::Expander;

/// A matrix multiplies, so a short file could ask for any number.
pub const MAX_APPLICATIONS: usize = 10_000;

/// The repository, as the generators see it. Paths start at its root.
pub trait Checkout {
    /// False only if the address is sure to be that of another repository.
    fn may_be_at(&self, url: &str) -> bool;
    fn folders(&self) -> Vec<&Path>;
    fn files(&self) -> Vec<&Path>;
    fn read(&self, file: &Path) -> Option<Arc<Source>>;
    /// The clusters that are known to be registered with the Argo CD of the object.
    fn clusters(&self) -> Vec<Arc<RegisteredCluster>>;
    /// Whether that Argo CD is told to match the `files` of a git generator with doublestar.
    fn has_new_globbing(&self) -> bool;
    /// Each `globalProjects` that a kustomization generates into `argocd-cm`.
    fn global_projects(&self) -> Vec<Arc<str>> {
        Vec::new()
    }
}

/// For an ApplicationSet that is checked apart from any repository.
pub struct NoCheckout;

impl Checkout for NoCheckout {
    fn may_be_at(&self, _: &str) -> bool {
        false
    }

    fn folders(&self) -> Vec<&Path> {
        Vec::new()
    }

    fn files(&self) -> Vec<&Path> {
        Vec::new()
    }

    fn read(&self, _: &Path) -> Option<Arc<Source>> {
        None
    }

    fn clusters(&self) -> Vec<Arc<RegisteredCluster>> {
        Vec::new()
    }

    fn has_new_globbing(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct GeneratedApplications {
    /// Also those that a fault keeps from being made, so that their folders are checked.
    pub owners: Vec<Owner>,
    /// At most one for each place.
    pub faults: Vec<Diagnostic>,
    /// Whether a limit was reached.
    pub is_cut_short: bool,
}

/// An Application as an element leaves it. Its values may have a [`Marker`].
struct Draft {
    manifest: Node,
    element: Element,
    /// Whether a value was left out, since nothing can stand in for it.
    has_gap: bool,
    /// Whether a `templatePatch` that could not be worked out may change any field.
    may_be_patched: bool,
}

/// The template, with no parameter filled in.
pub fn read_template(application_set: &Object) -> Owner {
    let spec = application_set.spec();
    let mut may_change = spec.get("templatePatch").is_some();
    spec["generators"].walk(&mut |node| may_change |= node.get("template").is_some());
    let mut manifest = spec["template"].clone();
    add_finalizer(&mut manifest, spec);
    let generation = generation(spec, Certainty::Typical, may_change);
    super::read(application_set, &manifest, Some(generation))
}

pub fn generate(application_set: &Object, checkout: &dyn Checkout) -> GeneratedApplications {
    let spec = application_set.spec();
    let mut expander = Expander::new(application_set, checkout);
    let mut drafts = Vec::new();
    for item in spec["generators"].items() {
        for generator in generators::within(item) {
            for element in expander.top_elements(generator, &item["selector"]) {
                if drafts.len() < MAX_APPLICATIONS && !expander.budget.is_spent() {
                    drafts.push(draft(&mut expander, &generator.value["template"], element));
                }
            }
        }
    }
    validate::check(&mut expander, &drafts);
    let is_cut_short =
        drafts.len() == MAX_APPLICATIONS || expander.is_cut_short || expander.budget.is_spent();
    let mut owners = Vec::new();
    let mut guesses = FxHashSet::default();
    for draft in drafts {
        // Two guesses at the clusters may come to the same.
        if draft.element.certainty == Certainty::Sure
            || guesses.insert(draft.manifest.to_json().to_string())
        {
            owners.push(read_draft(&expander, draft));
        }
    }
    let global_projects = checkout.global_projects();
    for owner in &mut owners {
        super::set_global_projects(owner, || global_projects.clone());
    }
    GeneratedApplications {
        owners,
        faults: expander.into_faults(),
        is_cut_short,
    }
}

fn draft(expander: &mut Expander, own_template: &Node, element: Element) -> Draft {
    let spec = expander.object.spec();
    let mut template = own_template.clone();
    overlay::fill_gaps(&mut template, &spec["template"]);
    let filled = expander.fill(&template, &element);
    let mut draft = Draft {
        manifest: filled.node,
        element,
        has_gap: filled.has_gap,
        may_be_patched: false,
    };
    // With no parameter, Argo CD takes the template as it is.
    if draft.element.has_parameters() {
        add_finalizer(&mut draft.manifest, spec);
    }
    if let Some(patch) = spec.get("templatePatch") {
        overlay::apply_patch(expander, patch, &mut draft);
    }
    draft.has_gap |= drop_unknown_values_files(&mut draft.manifest);
    draft
}

/// A values file whose name is unknown cannot be read, and is not missing either. True if there was
/// one.
fn drop_unknown_values_files(node: &mut Node) -> bool {
    let mut has_dropped = false;
    if let Some(names) = node.get_mut("valueFiles").filter(|it| it.is_sequence()) {
        let mut kept = names.items().to_vec();
        kept.retain(|name| !name.text().contains(STAND_IN));
        has_dropped = kept.len() < names.items().len();
        names.value = kept.into();
    }
    for item in node.items_mut() {
        has_dropped |= drop_unknown_values_files(item);
    }
    for entry in node.entries_mut() {
        has_dropped |= drop_unknown_values_files(&mut entry.value);
    }
    has_dropped
}

fn add_finalizer(manifest: &mut Node, spec: &Node) {
    if !preserves_resources(spec) && manifest["metadata"]["finalizers"].items().is_empty() {
        let finalizers = Node::unwritten(vec![Node::unwritten(FINALIZER)]);
        manifest
            .or_insert_mapping("metadata")
            .set("finalizers", finalizers);
    }
}

fn preserves_resources(spec: &Node) -> bool {
    spec["syncPolicy"]["preserveResourcesOnDeletion"].is_true()
}

fn generation(spec: &Node, certainty: Certainty, may_change_template: bool) -> Generation {
    Generation {
        deletes_applications: !spec["syncPolicy"]["applicationsSync"]
            .text()
            .starts_with("create-"),
        preserves_resources: preserves_resources(spec),
        may_change_template,
        certainty,
    }
}

fn read_draft(expander: &Expander, mut draft: Draft) -> Owner {
    let (object, certainty) = (expander.object, draft.element.certainty);
    let destination = &draft.manifest["spec"]["destination"];
    let is_for_own_cluster = ["server", "name"]
        .iter()
        .any(|key| Marker::is_whole(destination[key].text()));
    Marker::erase(&mut draft.manifest);
    let generation = generation(object.spec(), certainty, draft.may_be_patched);
    let mut owner = super::read(object, &draft.manifest, Some(generation));
    match &draft.element.cluster {
        Some(cluster) if is_for_own_cluster => super::send_to(&mut owner, cluster),
        _ => super::identify_cluster(&mut owner, || expander.clusters().to_vec()),
    }
    // The address of a cluster whose name is known leaves nothing open.
    if is_for_own_cluster && owner.destination != Destination::Unknown {
        let spec = draft.manifest.or_insert_mapping("spec");
        let destination = spec.or_insert_mapping("destination");
        destination.remove("server");
        destination.remove("name");
    }
    owner.is_partial |= draft.has_gap || certainty <= Certainty::Presumed;
    draft.manifest["spec"].walk(&mut |node| owner.is_partial |= node.text().contains(STAND_IN));
    owner
}

#[cfg(test)]
mod tests;
