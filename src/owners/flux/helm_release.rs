//! Reads a Flux HelmRelease.
//!
//! Follows `HelmReleaseSpec` and `GetReleaseName` in fluxcd/helm-controller's
//! `api/v2/helmrelease_types.go`.

use super::DataReference;
use crate::kube::manifest::Object;
use crate::owners::{Owner, OwnerKind, Pointer, Reference, Setting, SourceRef, version_text};
use crate::yaml::{self, Node};

/// Helm's limit on the name of a release. A longer name is only cut here, whereas Flux also ends it
/// with a hash.
const MAX_NAME_BYTES: usize = 53;

#[derive(Clone, Debug)]
pub struct HelmRelease {
    pub release_name: Setting<String>,
    pub values: Option<Node>,
    pub values_from: Vec<DataReference>,
    /// The `kustomize` section of each post-renderer.
    pub post_renderers: Vec<Node>,
    pub skips_crds: bool,
    pub skips_schema_validation: bool,
    /// What an upgrade does with the files of `crds/`. None if it does not say, which is to skip
    /// them.
    pub upgrade_crds: Option<CrdPolicy>,
    pub is_suspended: bool,
    /// Whether an install takes over an object of another release. Helm itself refuses to.
    pub takes_ownership: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrdPolicy {
    Skip,
    Create,
    CreateReplace,
}

pub fn read(object: &Object) -> Owner {
    let spec = object.spec();
    let install = &spec["install"];
    let release = HelmRelease {
        release_name: release_name(object),
        values: spec.get("values").cloned(),
        values_from: DataReference::read_all(&spec["valuesFrom"], object),
        post_renderers: spec["postRenderers"]
            .items()
            .iter()
            .filter_map(|item| item.get("kustomize"))
            .cloned()
            .collect(),
        skips_crds: install["crds"].text() == "Skip" || install["skipCRDs"].is_true(),
        skips_schema_validation: install["disableSchemaValidation"].is_true(),
        upgrade_crds: match spec["upgrade"]["crds"].text() {
            "" => None,
            "Create" => Some(CrdPolicy::Create),
            "CreateReplace" => Some(CrdPolicy::CreateReplace),
            _ => Some(CrdPolicy::Skip),
        },
        is_suspended: spec["suspend"].is_true(),
        takes_ownership: !install["disableTakeOwnership"].is_true(),
    };
    let mut owner = super::owner(
        object,
        chart_pointer(&object.root),
        OwnerKind::HelmRelease(release),
    );
    owner.namespace = owner
        .namespace
        .or_else(|| Setting::of_optional_name(&object.namespace));
    owner.creates_namespace = install["createNamespace"].is_true();
    owner
}

/// The chart of a HelmRelease, which may be one that another object embeds.
pub fn chart_pointer(release: &Node) -> Pointer {
    let (spec, namespace) = (&release["spec"], release["metadata"]["namespace"].text());
    match spec.get("chartRef") {
        Some(reference) => {
            let source = SourceRef::Object(Reference::read(reference, namespace));
            Pointer {
                is_chart: true,
                ..Pointer::new(source, &yaml::ABSENT)
            }
        }
        None => pointer_of_chart_spec(&spec["chart"]["spec"], namespace),
    }
}

/// A HelmChart has such a spec, and a HelmRelease has the template of one.
pub(super) fn pointer_of_chart_spec(spec: &Node, namespace: &str) -> Pointer {
    let source = SourceRef::Object(Reference::read(&spec["sourceRef"], namespace));
    Pointer {
        is_chart: true,
        version: Setting::of_text(&version_text(&spec["version"])),
        values_files: spec["valuesFiles"]
            .items()
            .iter()
            .map(|file| file.text().to_owned())
            .collect(),
        ..Pointer::new(source, &spec["chart"])
    }
}

fn release_name(object: &Object) -> Setting<String> {
    let name = match (
        object.spec()["releaseName"].as_str(),
        object.spec()["targetNamespace"].text(),
    ) {
        (Some(name), _) => name.to_owned(),
        (None, "") => object.name.to_string(),
        (None, target) => format!("{target}-{}", object.name),
    };
    match Setting::of_name(&name) {
        Setting::Known(_) => Setting::Known(
            name[..name.floor_char_boundary(MAX_NAME_BYTES)]
                .trim_end_matches('-')
                .into(),
        ),
        Setting::Unknown => Setting::Unknown,
    }
}
