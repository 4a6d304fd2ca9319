//! Reads a Flux Kustomization.
//!
//! Follows `KustomizationSpec` in fluxcd/kustomize-controller's `api/v1/kustomization_types.go`.

use super::{DataReference, ResourceTemplates, references};
use crate::base::source::Span;
use crate::kube::manifest::Object;
use crate::owners::{Owner, OwnerKind, Pointer, Reference, Setting, SourceRef, Waits};
use crate::yaml::{Node, Value};

/// The fields that change what is built.
const BUILD_FIELDS: [&str; 8] = [
    "targetNamespace",
    "namePrefix",
    "nameSuffix",
    "patches",
    "components",
    "ignoreMissingComponents",
    "images",
    "commonMetadata",
];

#[derive(Clone, Debug)]
pub struct FluxKustomization {
    /// What Flux adds to the folder's own kustomization, under the names that the spec has. None if
    /// nothing.
    pub overrides: Option<Node>,
    pub common_labels: Node,
    pub common_annotations: Node,
    pub post_build: Option<PostBuild>,
    /// Whether it is known only as it is written, and a patch may yet add to its `postBuild`.
    pub may_gain_variables: bool,
    /// The field is required, so where it is absent a patch that is not in sight sets it.
    pub prunes: Setting<bool>,
    pub deletion_policy: DeletionPolicy,
    pub is_suspended: bool,
    /// Whether an object is recreated where its update is refused.
    pub is_forced: bool,
    pub decrypts: bool,
    /// The name of the ServiceAccount that it applies as, and the place of that.
    pub service_account: Option<(Setting<String>, Span)>,
    /// Present for a ResourceSet, which has these in place of a folder.
    pub templates: Option<ResourceTemplates>,
}

#[derive(Clone, Debug)]
pub struct PostBuild {
    /// The variables, by name.
    pub substitute: Node,
    pub substitute_from: Vec<DataReference>,
    /// Whether defaults are filled in even where there is no variable at all.
    pub is_always_on: bool,
}

/// What becomes of its objects when the Kustomization is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeletionPolicy {
    MirrorPrune,
    Delete,
    Orphan,
}

pub fn read(object: &Object) -> Owner {
    let spec = object.spec();
    let account = &spec["serviceAccountName"];
    let kustomization = FluxKustomization {
        overrides: overrides(spec),
        common_labels: spec["commonMetadata"]["labels"].clone(),
        common_annotations: spec["commonMetadata"]["annotations"].clone(),
        post_build: spec.get("postBuild").map(|post_build| PostBuild {
            substitute: post_build["substitute"].clone(),
            substitute_from: DataReference::read_all(&post_build["substituteFrom"], object),
            is_always_on: post_build["substituteStrategy"].text() == "Always",
        }),
        may_gain_variables: false,
        prunes: spec["prune"]
            .as_bool()
            .map_or(Setting::Unknown, Setting::Known),
        deletion_policy: match spec["deletionPolicy"].text() {
            "Orphan" => DeletionPolicy::Orphan,
            "Delete" | "WaitForTermination" => DeletionPolicy::Delete,
            _ => DeletionPolicy::MirrorPrune,
        },
        is_suspended: spec["suspend"].is_true(),
        is_forced: spec["force"].is_true(),
        decrypts: spec.get("decryption").is_some(),
        service_account: Setting::of_optional_name(account.text()).map(|it| (it, account.span)),
        templates: None,
    };
    let source = SourceRef::Object(Reference::read(&spec["sourceRef"], &object.namespace));
    let mut owner = super::owner(
        object,
        Pointer::new(source, &spec["path"]),
        OwnerKind::Kustomization(kustomization),
    );
    owner.waits = if spec["wait"].is_true() {
        Waits::All(spec["wait"].span)
    } else {
        Waits::Listed(references(&spec["healthChecks"], object))
    };
    owner
}

fn overrides(spec: &Node) -> Option<Node> {
    let fields = spec
        .entries()
        .iter()
        .filter(|entry| BUILD_FIELDS.contains(&entry.key.as_str()));
    let set = fields.filter(|entry| !entry.value.is_null());
    set.clone().next()?;
    Some(Node {
        span: spec.span,
        value: Value::Mapping(set.cloned().collect()),
    })
}

impl FluxKustomization {
    /// The kind that each of its patches targets, which may be empty, and the patch's text.
    pub fn patches(&self) -> impl Iterator<Item = (&str, &str)> {
        let patches = self
            .overrides
            .iter()
            .flat_map(|overrides| overrides["patches"].items());
        patches.map(|patch| (patch["target"]["kind"].text(), patch["patch"].text()))
    }

    /// Whether Flux may fill in a `${variable}`.
    pub fn may_substitute(&self) -> bool {
        self.post_build.is_some() || self.may_gain_variables
    }
}
