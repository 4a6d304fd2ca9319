//! The objects that tell a controller what to apply, each read once into types.
//!
//! There is one reader for each kind, in `flux/` and `argocd/`. Nothing outside them looks into an
//! owner's `spec`.

pub mod argocd;
mod cluster;
mod deployed;
mod destination;
pub mod flux;
mod pointer;
mod registry;
pub mod remote;
mod setting;
pub mod template;
mod tree;

pub use cluster::{Cluster, ClusterNaming, SetPlace};
pub use deployed::{Deployed, IgnorePatterns, OwnerId, Part, ValuesPatch};
pub use destination::Destination;
pub use pointer::{FolderPath, Pointer, Reference, SourceRef, version_text};
pub use registry::{Owners, Patchable, identity};
pub use setting::{STAND_IN, Setting, has_unknown_part};
pub use tree::{OwnerTree, OwnerTrees};

use crate::base::source::Span;
use crate::kube::kind::{APPLICATION, APPLICATION_SET, HELM_RELEASE};
use crate::kube::manifest::Object;
use crate::yaml::Node;
use argocd::{Application, Checkout, Generation};
use flux::{
    FLUX_KUSTOMIZATION, FluxKustomization, HelmRelease, RESOURCE_SET, ResourceTemplates,
    is_flux_kustomization,
};

/// What a Flux Kustomization, a HelmRelease or an Argo CD Application asks for. Its spans are those
/// of its object.
#[derive(Clone, Debug)]
pub struct Owner {
    /// For an ApplicationSet, that of the Application that it generates.
    pub name: Setting<String>,
    /// The name for a message, with `*` for each part that is unknown.
    pub shown_name: String,
    /// Such as "Kustomization flux-system/apps".
    pub title: String,
    pub destination: Destination,
    /// Where its objects land. None if it names no namespace.
    pub namespace: Option<Setting<String>>,
    pub creates_namespace: bool,
    /// The folders and charts that it applies, as one set.
    pub pointers: Vec<Pointer>,
    /// The owners of its own kind that must be ready first.
    pub depends_on: Vec<Reference>,
    pub waits: Waits,
    /// Whether any of its settings is known only in a cluster.
    pub is_partial: bool,
    pub kind: OwnerKind,
    /// Kept only to tell whether a change alters anything.
    spec: Node,
}

/// What only one kind of owner has.
#[derive(Clone, Debug)]
pub enum OwnerKind {
    Kustomization(FluxKustomization),
    HelmRelease(HelmRelease),
    Application(Application),
}

/// Which of its objects must be healthy before the owner counts as ready.
#[derive(Clone, Debug)]
pub enum Waits {
    /// With the value that says so.
    All(Span),
    Listed(Vec<Reference>),
}

/// Whether the object says how some folder or chart is applied.
pub fn is_owner(object: &Object) -> bool {
    matches!(
        object.group_kind(),
        APPLICATION | APPLICATION_SET | HELM_RELEASE | RESOURCE_SET
    ) || is_flux_kustomization(object)
}

/// Whether it is an owner that installs nothing until it has the source, the values and the
/// variables that it names.
pub fn takes_inputs(object: &Object) -> bool {
    object.is(HELM_RELEASE) || is_flux_kustomization(object)
}

impl Owner {
    /// For an ApplicationSet this is its template, in which each parameter is unknown.
    pub fn read(object: &Object) -> Option<Self> {
        match object.group_kind() {
            FLUX_KUSTOMIZATION if is_flux_kustomization(object) => {
                Some(flux::read_kustomization(object))
            }
            HELM_RELEASE => Some(flux::read_helm_release(object)),
            RESOURCE_SET => Some(flux::read_resource_set(object)),
            APPLICATION => Some(argocd::read_application(object)),
            APPLICATION_SET => Some(argocd::read_template(object)),
            _ => None,
        }
    }

    /// The owners that the object makes in a cluster: itself, or the Applications that it generates
    /// from `checkout`.
    pub fn read_all(object: &Object, checkout: &dyn Checkout) -> Vec<Self> {
        if object.is(APPLICATION_SET) {
            return argocd::generate(object, checkout).owners;
        }
        if object.is(RESOURCE_SET) {
            return flux::read_steps(object);
        }
        let Some(mut owner) = Self::read(object) else {
            return Vec::new();
        };
        argocd::identify_cluster(&mut owner, || checkout.clusters());
        argocd::set_global_projects(&mut owner, || checkout.global_projects());
        vec![owner]
    }

    pub fn kustomization(&self) -> Option<&FluxKustomization> {
        if let OwnerKind::Kustomization(kustomization) = &self.kind {
            Some(kustomization)
        } else {
            None
        }
    }

    /// Present for a ResourceSet.
    pub fn templates(&self) -> Option<&ResourceTemplates> {
        self.kustomization()?.templates.as_ref()
    }

    pub fn helm_release(&self) -> Option<&HelmRelease> {
        if let OwnerKind::HelmRelease(release) = &self.kind {
            Some(release)
        } else {
            None
        }
    }

    pub fn application(&self) -> Option<&Application> {
        if let OwnerKind::Application(application) = &self.kind {
            Some(application)
        } else {
            None
        }
    }

    /// Present if an ApplicationSet generates it.
    pub fn generation(&self) -> Option<Generation> {
        self.application()?.generation
    }

    pub fn known_namespace(&self) -> Option<&str> {
        self.namespace.as_ref()?.known()
    }

    /// The Namespace that its controller creates for it.
    pub fn created_namespace(&self) -> Option<&str> {
        if self.creates_namespace {
            self.known_namespace()
        } else {
            None
        }
    }

    /// True for a Flux Kustomization that is known to fill in no `${variable}`.
    pub fn leaves_variables(&self) -> bool {
        (self.kustomization()).is_some_and(|it| !it.may_substitute() && it.templates.is_none())
    }

    pub fn is_suspended(&self) -> bool {
        match &self.kind {
            OwnerKind::Kustomization(kustomization) => kustomization.is_suspended,
            OwnerKind::HelmRelease(release) => release.is_suspended,
            OwnerKind::Application(_) => false,
        }
    }

    /// The value that makes it wait for one of its objects to be healthy, if any does.
    pub fn awaits(&self, object: &Object) -> Option<Span> {
        match &self.waits {
            Waits::All(span) => Some(*span),
            Waits::Listed(checks) => checks
                .iter()
                .find(|check| check.kind == *object.kind && check.name.is(&object.name))
                .map(|it| it.span),
        }
    }

    /// The values for the chart of one of its pointers that are written within it: a mapping, or YAML
    /// in a string.
    pub fn inline_values<'a>(&'a self, pointer: &'a Pointer) -> Option<&'a Node> {
        match &self.kind {
            OwnerKind::Kustomization(_) => None,
            OwnerKind::HelmRelease(release) => release.values.as_ref(),
            OwnerKind::Application(_) => argocd::inline_values(pointer),
        }
    }

    /// Whether the objects of its chart are deleted with it.
    pub fn uninstalls_its_chart(&self) -> bool {
        match &self.kind {
            OwnerKind::Kustomization(_) => false,
            OwnerKind::HelmRelease(release) => !release.is_suspended,
            OwnerKind::Application(application) => application.has_finalizer,
        }
    }

    /// Whether any of its values passes the test.
    pub fn mentions(&self, test: &dyn Fn(&str) -> bool) -> bool {
        let mut is_mentioned = false;
        self.spec
            .walk(&mut |node| is_mentioned |= node.as_str().is_some_and(test));
        is_mentioned
    }

    /// Whether the two have the controller do the same, at the same time.
    pub fn asks_same_as(&self, other: &Self) -> bool {
        let [wave, other_wave] =
            [self, other].map(|owner| owner.application().map(|application| application.wave));
        self.title == other.title && self.spec == other.spec && wave == other_wave
    }
}
