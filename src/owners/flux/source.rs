//! Reads the objects that a `sourceRef` or a `chartRef` names.

use super::helm_release::pointer_of_chart_spec;
use crate::base::source::Span;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::owners::{Pointer, Reference, Setting, version_text};
use crate::yaml::Node;

/// The API group of Flux's HelmRepository, OCIRepository, GitRepository, Bucket and HelmChart.
pub const FLUX_SOURCES: &str = "source.toolkit.fluxcd.io";

const ARTIFACT_GENERATOR: GroupKind =
    GroupKind::new("source.extensions.fluxcd.io", "ArtifactGenerator");

/// The fields of a `ref`, in their order of precedence.
const REF_FIELDS: [&str; 6] = ["commit", "digest", "name", "semver", "tag", "branch"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Git,
    Oci,
    Bucket,
    HelmRepository,
    HelmChart,
    ExternalArtifact,
    Other,
}

impl SourceKind {
    pub fn named(kind: &str) -> Self {
        match kind {
            "GitRepository" => Self::Git,
            "OCIRepository" => Self::Oci,
            "Bucket" => Self::Bucket,
            "HelmRepository" => Self::HelmRepository,
            "HelmChart" => Self::HelmChart,
            "ExternalArtifact" => Self::ExternalArtifact,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Debug)]
pub struct FluxSource {
    pub kind: SourceKind,
    pub url: Setting<String>,
    /// The branch, tag, commit, digest or range that it asks for. None if it does not say.
    pub revision: Option<Setting<String>>,
    pub has_submodules: bool,
    /// Whether it says that its registry has no TLS.
    pub is_insecure: bool,
    /// Its `ignore`, and the place of that key.
    pub ignore: Option<(String, Span)>,
    /// What a HelmChart points at in turn.
    pub chart: Option<Pointer>,
    pub includes: Vec<Include>,
}

/// A folder of another GitRepository, which Flux copies into the artifact of this one.
#[derive(Clone, Debug)]
pub struct Include {
    pub repository: Reference,
    pub from_path: String,
    pub to_path: String,
}

impl Include {
    fn read(item: &Node, namespace: &str) -> Self {
        let repository = &item["repository"];
        Self {
            repository: Reference {
                kind: "GitRepository".to_owned(),
                ..Reference::read(repository, namespace)
            },
            from_path: item["fromPath"].text().to_owned(),
            to_path: item
                .get("toPath")
                .unwrap_or(&repository["name"])
                .text()
                .to_owned(),
        }
    }
}

impl FluxSource {
    pub fn read(object: &Object) -> Self {
        let (spec, kind) = (object.spec(), SourceKind::named(&object.kind));
        Self {
            kind,
            url: Setting::of_text(spec["url"].text()),
            revision: revision(&spec["ref"], kind),
            has_submodules: spec["recurseSubmodules"].is_true(),
            is_insecure: spec["insecure"].is_true(),
            ignore: spec
                .entry("ignore")
                .map(|entry| (entry.value.text().to_owned(), entry.key_span)),
            chart: match kind {
                SourceKind::HelmChart => Some(pointer_of_chart_spec(spec, &object.namespace)),
                _ => None,
            },
            includes: spec["include"]
                .items()
                .iter()
                .map(|item| Include::read(item, &object.namespace))
                .collect(),
        }
    }
}

fn revision(reference: &Node, kind: SourceKind) -> Option<Setting<String>> {
    let (field, value) = REF_FIELDS
        .into_iter()
        .find_map(|field| Some((field, reference.get(field)?)))?;
    // A range of git tags is not resolved, and a filter picks among a registry's tags in a way that
    // Helm cannot.
    if field == "semver" && (kind == SourceKind::Git || reference.get("semverFilter").is_some()) {
        return Some(Setting::Unknown);
    }
    Some(Setting::of_text(&version_text(value)))
}

/// What an ArtifactGenerator copies: the name of the artifact, and the `from` and the `to` of each
/// copy.
pub fn artifact_copies(object: &Object) -> Vec<(&str, &str, &str)> {
    let mut copies = Vec::new();
    if object.is(ARTIFACT_GENERATOR) {
        for artifact in object.spec()["artifacts"].items() {
            let name = artifact["name"].text();
            copies.extend(
                artifact["copy"]
                    .items()
                    .iter()
                    .map(|copy| (name, copy["from"].text(), copy["to"].text())),
            );
        }
    }
    copies
}
