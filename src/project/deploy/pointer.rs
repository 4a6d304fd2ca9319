//! What an Application, an ApplicationSet, a Flux Kustomization or a HelmRelease says is to be applied.

use super::application_set;
use super::template::UNKNOWN;
use crate::discover::index::Index;
use crate::kube::kind::{self, APPLICATION, APPLICATION_SET};
use crate::kube::manifest::Object;
use crate::set::Applier;
use crate::set::kustomizations::is_flux_kustomization;
use crate::system::Files;
use crate::yaml::Node;

/// Whether the object says how some folder or chart is applied.
pub fn is_owner(object: &Object) -> bool {
    matches!(object.group_kind(), APPLICATION | APPLICATION_SET | kind::HELM_RELEASE) || is_flux_kustomization(object)
}

/// One source of one owner.
pub struct Pointer {
    /// The owner's name. For an ApplicationSet, that of the Application that it generates.
    pub name: String,
    pub applier: Applier,
    pub spec: Node,
    /// The part of `spec` that holds the path.
    pub source: Node,
    /// Whether some of its settings are known only in a cluster.
    pub is_partial: bool,
}

impl Pointer {
    pub fn all(object: &Object, index: &Index, files: &Files) -> Vec<Self> {
        if object.is(APPLICATION_SET) {
            let generated = application_set::generate(object, index, files).into_iter();
            let of =
                |found: application_set::Generated| Self::of_application(&found.name, &found.spec, found.is_partial);
            generated.flat_map(of).collect()
        } else {
            Self::literal(object)
        }
    }

    /// The same, but none for an ApplicationSet.
    pub fn literal(object: &Object) -> Vec<Self> {
        let (name, spec) = (object.name.to_string(), object.spec());
        let of_flux = |applier, source: &Node| {
            vec![Self { name: name.clone(), applier, spec: spec.clone(), source: source.clone(), is_partial: false }]
        };
        match object.group_kind() {
            APPLICATION => Self::of_application(&name, spec, false),
            kind::HELM_RELEASE => of_flux(Applier::Helm, &spec["chart"]["spec"]),
            _ if is_flux_kustomization(object) => of_flux(Applier::Flux, spec),
            _ => Vec::new(),
        }
    }

    fn of_application(name: &str, spec: &Node, is_partial: bool) -> Vec<Self> {
        // Argo CD passes over `source` where there are `sources`.
        let sources = Some(spec["sources"].items()).filter(|sources| !sources.is_empty());
        let sources = sources.unwrap_or(std::slice::from_ref(&spec["source"])).iter();
        let applied = sources.filter(|source| source.get("path").or(source.get("chart")).is_some());
        let (name, applier) = (|| name.to_owned(), Applier::ArgoCd);
        applied
            .map(|source| Self { name: name(), applier, spec: spec.clone(), source: source.clone(), is_partial })
            .collect()
    }

    /// The value that holds its path within the source.
    pub fn path(&self) -> &Node {
        &self.source[if self.applier == Applier::Helm { "chart" } else { "path" }]
    }

    pub fn is_chart(&self) -> bool {
        self.applier == Applier::Helm || self.source.get("chart").is_some()
    }

    /// Where its objects land, if it says.
    pub fn namespace(&self, owner: &Object) -> Option<String> {
        let written = self.spec.get("targetNamespace").unwrap_or(&self.spec["destination"]["namespace"]).text();
        let name = if written.is_empty() && self.applier == Applier::Helm { &owner.namespace } else { written };
        (!name.is_empty() && !name.contains('{') && !name.contains(UNKNOWN)).then(|| name.to_owned())
    }
}
