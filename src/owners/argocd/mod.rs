//! Reads an Argo CD Application, whether it is written as one or an ApplicationSet generates it.
//!
//! Follows `ApplicationSpec` in argoproj/argo-cd's `pkg/apis/application/v1alpha1/types.go`.

mod application_set;
mod cluster;
mod fault;
mod glob;
mod source;

use std::sync::Arc;

pub(super) use application_set::read_template;
pub use application_set::{
    Certainty, Checkout, GeneratedApplications, MAX_APPLICATIONS, NoCheckout, generate,
};
pub use cluster::{IN_CLUSTER_NAME, IN_CLUSTER_SERVER, RegisteredCluster, SECRET_TYPE};
pub use fault::ApplicationFault;
pub use source::{
    BuildOptions, SourceType, includes, inline_values, recurses, referenced_values_files,
    uses_plugin,
};

use super::{
    Destination, Owner, OwnerKind, Pointer, STAND_IN, Setting, SourceRef, Waits, version_text,
};
use crate::base::source::Span;
use crate::kube::manifest::{Object, hooks};
use crate::yaml::Node;

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
/// The key of `argocd-cm` that names the projects from which others inherit.
pub const GLOBAL_PROJECTS: &str = "globalProjects";
pub const CREATE_NAMESPACE: &str = "CreateNamespace=true";

#[derive(Clone, Debug)]
pub struct Application {
    pub project: Setting<String>,
    /// The repositories of all its sources, also of one that only lends values files.
    pub repositories: Vec<SourceRepository>,
    /// The place of the key `destination`.
    pub destination_span: Option<Span>,
    /// Each with its place.
    pub sync_options: Vec<(String, Span)>,
    /// Whether an automated sync prunes. None if it is synced by hand.
    pub automated_prune: Option<bool>,
    /// Whether an automated sync may prune every object.
    pub allows_empty: bool,
    /// Whether a sync that fails is tried again.
    pub retries: bool,
    pub manages_namespace_metadata: bool,
    /// The kinds in `ignoreDifferences`, which may be `*`.
    pub kinds_with_ignored_fields: Vec<String>,
    /// Whether it has the finalizer that deletes its objects with it.
    pub has_finalizer: bool,
    pub wave: i64,
    /// Present if an ApplicationSet generates it.
    pub generation: Option<Generation>,
    /// The cluster that its destination means, where the repository shows that.
    pub cluster: Option<Arc<RegisteredCluster>>,
    /// Each `globalProjects` that a kustomization generates into `argocd-cm`, as it is written. That
    /// build mostly has Argo CD as a remote base, and so may give no output.
    pub written_global_projects: Vec<Arc<str>>,
    /// Why Argo CD refuses it. That of a generated one is a fault of its ApplicationSet instead.
    pub fault: Option<Box<ApplicationFault>>,
}

#[derive(Clone, Debug)]
pub struct SourceRepository {
    pub url: Setting<String>,
    pub span: Span,
    pub revision: Setting<String>,
    /// The name by which the paths of other sources start in it, without the `$`.
    pub reference: Option<String>,
}

/// What an ApplicationSet says about an Application that it generates.
#[derive(Clone, Copy, Debug)]
pub struct Generation {
    /// Whether it deletes an Application that it no longer generates.
    pub deletes_applications: bool,
    /// Whether the objects of a deleted Application stay.
    pub preserves_resources: bool,
    /// Whether a `templatePatch` or a generator's own template, which has not been worked in, may
    /// change any field.
    pub may_change_template: bool,
    pub certainty: Certainty,
}

impl Generation {
    /// Whether the Application rests on a guess at the clusters, or at another branch.
    pub fn rests_on_guess(self) -> bool {
        self.certainty <= Certainty::Likely
    }
}

impl Application {
    pub fn sync_option(&self, option: &str) -> Option<Span> {
        self.sync_options
            .iter()
            .find(|(own, _)| own == option)
            .map(|(_, span)| *span)
    }
}

pub(super) fn read_application(object: &Object) -> Owner {
    read(object, &object.root, None)
}

/// `manifest` is the Application: the whole of `object`, or what that generates.
fn read(object: &Object, manifest: &Node, generation: Option<Generation>) -> Owner {
    let spec = &manifest["spec"];
    let policy = &spec["syncPolicy"];
    let sources = fault::sources(spec);
    let automated = policy
        .get("automated")
        .filter(|automated| automated["enabled"].as_bool() != Some(false));
    let application = Application {
        project: spec["project"]
            .as_str()
            .map_or(Setting::Unknown, Setting::of_name),
        repositories: sources.iter().filter_map(repository).collect(),
        destination_span: spec.entry("destination").map(|entry| entry.key_span),
        sync_options: policy["syncOptions"]
            .items()
            .iter()
            .map(|item| (item.text().to_owned(), item.span))
            .collect(),
        automated_prune: automated.map(|automated| automated["prune"].is_true()),
        allows_empty: automated.is_some_and(|automated| automated["allowEmpty"].is_true()),
        retries: policy.get("automated").or(policy.get("retry")).is_some(),
        manages_namespace_metadata: policy.get("managedNamespaceMetadata").is_some(),
        kinds_with_ignored_fields: spec["ignoreDifferences"]
            .items()
            .iter()
            .map(|it| it["kind"].text().into())
            .collect(),
        has_finalizer: manifest["metadata"]["finalizers"]
            .items()
            .iter()
            .any(|name| name.text().starts_with(FINALIZER)),
        wave: hooks::wave(object),
        generation,
        cluster: None,
        written_global_projects: Vec::new(),
        fault: match generation {
            None => fault::of_spec(spec).map(Box::new),
            Some(_) => None,
        },
    };
    let name = manifest["metadata"]["name"]
        .as_str()
        .unwrap_or(&object.name);
    let shown_name = name.replace(STAND_IN, "*");
    Owner {
        name: Setting::of_optional_name(name).unwrap_or(Setting::Unknown),
        title: if generation.is_some() {
            format!("Application {shown_name}")
        } else {
            object.to_string()
        },
        shown_name,
        destination: destination(&spec["destination"]),
        namespace: namespace(&spec["destination"], generation),
        creates_namespace: application.sync_option(CREATE_NAMESPACE).is_some(),
        pointers: sources.iter().filter_map(pointer).collect(),
        depends_on: Vec::new(),
        // Its waves wait, which the plan of its set tells.
        waits: Waits::Listed(Vec::new()),
        is_partial: generation.is_some_and(|generation| generation.may_change_template),
        kind: OwnerKind::Application(application),
        spec: spec.clone(),
    }
}

/// Gives an Application the name of its cluster, if that is among those that are registered.
pub(super) fn identify_cluster(
    owner: &mut Owner,
    registered: impl FnOnce() -> Vec<Arc<RegisteredCluster>>,
) {
    if owner.application().is_some() && owner.destination.is_remote() {
        let registered = registered();
        if let Some(cluster) = registered
            .iter()
            .find(|it| it.is_named_by(&owner.destination))
        {
            send_to(owner, cluster);
        }
    }
}

pub(super) fn set_global_projects(owner: &mut Owner, written: impl FnOnce() -> Vec<Arc<str>>) {
    if let OwnerKind::Application(application) = &mut owner.kind {
        application.written_global_projects = written();
    }
}

fn send_to(owner: &mut Owner, cluster: &Arc<RegisteredCluster>) {
    if let Some(destination) = cluster.destination() {
        owner.destination = destination;
    }
    if let OwnerKind::Application(application) = &mut owner.kind {
        application.cluster = Some(Arc::clone(cluster));
    }
}

fn repository(source: &Node) -> Option<SourceRepository> {
    let url = source["repoURL"].as_str().filter(|url| !url.is_empty())?;
    let reference = source["ref"].as_str().map(str::to_owned);
    Some(SourceRepository {
        url: Setting::of_text(url),
        span: source["repoURL"].span,
        revision: Setting::of_text(&version_text(&source["targetRevision"])),
        reference,
    })
}

/// None for a source that applies nothing, and only lends its files.
fn pointer(source: &Node) -> Option<Pointer> {
    let url = source["repoURL"].text();
    let chart = source.get("chart").filter(|chart| !chart.text().is_empty());
    let is_artifact = url.starts_with("oci://") && source.get("ref").is_none();
    if chart.or(source.get("path")).is_none() && !is_artifact {
        return None;
    }
    Some(Pointer {
        is_chart: chart.is_some(),
        version: Setting::of_text(&version_text(&source["targetRevision"])),
        options: source.clone(),
        ..Pointer::new(
            SourceRef::Url(Setting::of_text(url)),
            chart.unwrap_or(&source["path"]),
        )
    })
}

fn destination(destination: &Node) -> Destination {
    match (destination["name"].text(), destination["server"].text()) {
        ("", "") => Destination::Own,
        ("", server) => Destination::read(server, Destination::Server),
        (name, _) => Destination::read(name, Destination::Name),
    }
}

/// Argo CD supplies no namespace where the Application has none. But a patch that is not in sight
/// may.
fn namespace(destination: &Node, generation: Option<Generation>) -> Option<Setting<String>> {
    let may_be_patched =
        !destination.is_mapping() || generation.is_some_and(|it| it.may_change_template);
    match Setting::of_optional_name(destination["namespace"].text()) {
        None if may_be_patched => Some(Setting::Unknown),
        written => written,
    }
}
