//! The appliers, by name. `order/applier` says what each does.

use crate::owners::{Owner, OwnerKind};

/// What turns the files into API requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Applier {
    Sequential,
    Kubectl,
    Cvo,
    Bootstrap,
    Kustomize,
    Helm,
    ArgoCd,
    Flux,
    Agent,
    Assisted,
    Olm,
    Ztp,
    K3s,
}

impl Applier {
    pub const ALL: &[Applier] = &[
        Self::Sequential,
        Self::Kubectl,
        Self::Cvo,
        Self::Bootstrap,
        Self::Kustomize,
        Self::Helm,
        Self::ArgoCd,
        Self::Flux,
        Self::Agent,
        Self::Assisted,
        Self::Olm,
        Self::Ztp,
        Self::K3s,
    ];

    /// What applies the set of an owner.
    pub fn of(owner: &Owner) -> Self {
        match owner.kind {
            OwnerKind::Kustomization(_) => Self::Flux,
            OwnerKind::HelmRelease(_) => Self::Helm,
            OwnerKind::Application(_) => Self::ArgoCd,
        }
    }

    /// Whether the applier is a GitOps controller, which an object of the repository tells what to
    /// apply.
    pub fn is_controller(self) -> bool {
        matches!(self, Self::ArgoCd | Self::Flux)
    }

    /// Whether the applier is one of the ways to install OpenShift, which apply their manifests
    /// once, to a new cluster.
    pub fn is_installer(self) -> bool {
        matches!(self, Self::Bootstrap | Self::Agent | Self::Assisted)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sequential => "sequential",
            Self::Kubectl => "kubectl",
            Self::Cvo => "cvo",
            Self::Bootstrap => "bootstrap",
            Self::Kustomize => "kustomize",
            Self::Helm => "helm",
            Self::ArgoCd => "argocd",
            Self::Flux => "flux",
            Self::Agent => "agent",
            Self::Assisted => "assisted",
            Self::Olm => "olm",
            Self::Ztp => "ztp",
            Self::K3s => "k3s",
        }
    }
}
