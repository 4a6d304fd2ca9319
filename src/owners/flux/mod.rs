//! Reads Flux's owners, and the sources that they name.

mod helm_release;
mod kustomization;
mod resource_set;
mod source;

pub(super) use helm_release::read as read_helm_release;
pub use helm_release::{CrdPolicy, HelmRelease, changed_target, chart_pointer};
pub(super) use kustomization::read as read_kustomization;
pub use kustomization::{DeletionPolicy, FluxKustomization};
pub use resource_set::{RESOURCE_SET, ResourceTemplates, Unexpanded};
pub(super) use resource_set::{read as read_resource_set, read_steps};
pub use source::{FLUX_SOURCES, FluxSource, SourceKind, artifact_copies};

use super::{Destination, Owner, OwnerKind, Pointer, Reference, Setting, Waits};
use crate::base::encoding::text_of_base64;
use crate::base::source::Span;
use crate::kube::kind::{GroupKind, SECRET};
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
    /// The place of that key, or else of the name.
    pub key_span: Span,
    /// The one value that the key's text is for. None if the text is a values file.
    pub target_path: Option<String>,
    pub target_span: Span,
    /// Whether the text for a `target_path` is a string as it stands.
    pub is_literal: bool,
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
                key_span: item.get("valuesKey").unwrap_or(&item["name"]).span,
                target_span: item["targetPath"].span,
                is_literal: item["literal"].is_true(),
                target_path: item["targetPath"]
                    .as_str()
                    .filter(|path| !path.is_empty())
                    .map(str::to_owned),
            });
        }
        references
    }

    /// The text that it takes from the ConfigMap or the Secret. None if that is absent or encrypted.
    pub fn text_in(&self, holder: &Object) -> Option<String> {
        if holder.is_signed_by_sops() {
            return None;
        }
        let key = self.values_key.as_str();
        let stored = holder.root["data"][key].as_str();
        if !holder.is(SECRET) {
            return stored.map(str::to_owned);
        }
        match holder.root["stringData"][key].as_str() {
            Some(plain) => Some(plain.to_owned()),
            None => text_of_base64(stored?),
        }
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
