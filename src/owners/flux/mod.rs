//! Reads Flux's owners, and the sources that they name.

mod helm_release;
mod kustomization;
mod resource_set;
mod source;

pub(super) use helm_release::read as read_helm_release;
pub use helm_release::{CrdPolicy, HelmRelease, chart_pointer};
pub(super) use kustomization::read as read_kustomization;
pub use kustomization::{DeletionPolicy, FluxKustomization};
pub use resource_set::{RESOURCE_SET, ResourceTemplates, Unexpanded};
pub(super) use resource_set::{read as read_resource_set, read_steps};
pub use source::{FLUX_SOURCES, FluxSource, SourceKind, artifact_copies};

use super::{Destination, Owner, OwnerKind, Pointer, Reference, Setting, Waits};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::yaml::Node;

pub const FLUX_GROUP: &str = "kustomize.toolkit.fluxcd.io";
pub const FLUX_KUSTOMIZATION: GroupKind = GroupKind::new(FLUX_GROUP, "Kustomization");

/// Whether it is a whole Flux Kustomization. Without a source, it is a patch for one.
pub fn is_flux_kustomization(object: &Object) -> bool {
    object.is(FLUX_KUSTOMIZATION) && object.spec().get("sourceRef").is_some()
}

/// An item of `substituteFrom` or of `valuesFrom`: a ConfigMap or a Secret in the owner's
/// namespace.
#[derive(Clone, Debug)]
pub struct DataReference {
    pub object: Reference,
    pub is_optional: bool,
    /// The key that holds a chart's values.
    pub values_key: String,
    /// The one value that the key's text is for. None if the text is a values file.
    pub target_path: Option<String>,
}

impl DataReference {
    fn read_all(list: &Node, owner: &Object) -> Vec<Self> {
        let mut references = Vec::new();
        for item in list.items() {
            references.push(Self {
                object: Reference::read(item, &owner.namespace),
                is_optional: item["optional"].is_true(),
                values_key: item["valuesKey"]
                    .as_str()
                    .unwrap_or("values.yaml")
                    .to_owned(),
                target_path: item["targetPath"]
                    .as_str()
                    .filter(|path| !path.is_empty())
                    .map(str::to_owned),
            });
        }
        references
    }
}

/// What a Kustomization and a HelmRelease write alike.
fn owner(object: &Object, pointer: Pointer, kind: OwnerKind) -> Owner {
    let spec = object.spec();
    Owner {
        name: Setting::of_name(&object.name),
        shown_name: object.name.to_string(),
        title: object.to_string(),
        destination: destination(&spec["kubeConfig"]),
        namespace: Setting::of_optional_name(spec["targetNamespace"].text()),
        creates_namespace: false,
        pointers: vec![pointer],
        depends_on: references(&spec["dependsOn"], object),
        waits: Waits::Listed(Vec::new()),
        is_partial: false,
        kind,
        spec: spec.clone(),
    }
}

fn references(list: &Node, owner: &Object) -> Vec<Reference> {
    list.items()
        .iter()
        .map(|item| Reference::read(item, &owner.namespace))
        .collect()
}

fn destination(kube_config: &Node) -> Destination {
    for (key, kind) in [("secretRef", "Secret"), ("configMapRef", "ConfigMap")] {
        if let Some(name) = kube_config[key]["name"]
            .as_str()
            .filter(|name| !name.is_empty())
        {
            return Destination::read(name, |name| Destination::KubeConfig(kind, name));
        }
    }
    Destination::Own
}
