//! Reads a Flux HelmRelease.
//!
//! Follows `HelmReleaseSpec` and `GetReleaseName` in fluxcd/helm-controller's
//! `api/v2/helmrelease_types.go`, and `ShortenName` in its `internal/release/name.go`.

use sha2::{Digest, Sha256};

use super::DataReference;
use crate::base::source::Span;
use crate::base::wording::hex;
use crate::kube::manifest::Object;
use crate::owners::{Owner, OwnerKind, Pointer, Reference, Setting, SourceRef, version_text};
use crate::yaml::{self, Node};

/// Helm's limit on the name of a release. Flux cuts a longer name, and ends it with a hash.
const MAX_NAME_BYTES: usize = 53;
const HASH_DIGITS: usize = 12;

/// The section whose `disableHooks` switches off the hooks of two events.
const HOOK_SECTIONS: [(&str, [&str; 2]); 4] = [
    ("install", ["pre-install", "post-install"]),
    ("upgrade", ["pre-upgrade", "post-upgrade"]),
    ("rollback", ["pre-rollback", "post-rollback"]),
    ("uninstall", ["pre-delete", "post-delete"]),
];

#[derive(Clone, Debug)]
pub struct HelmRelease {
    pub release_name: Setting<String>,
    /// Where Helm keeps its record of the release. None for the namespace of the HelmRelease.
    pub storage_namespace: Option<Setting<String>>,
    /// The places of `storageNamespace` and `targetNamespace`.
    pub storage_span: Span,
    pub target_span: Span,
    pub values: Option<Node>,
    pub values_from: Vec<DataReference>,
    /// The `kustomize` section of each post-renderer.
    pub post_renderers: Vec<Node>,
    /// Whether hooks go through the post-renderers. None if it does not say, which leaves it to the
    /// controller: they do since helm-controller 1.6.
    pub post_renders_hooks: Option<bool>,
    /// The events at which Flux runs no hook.
    pub skipped_events: Vec<&'static str>,
    /// Whether an install waits for the release's workloads before it runs the post-install hooks.
    pub waits: bool,
    pub waits_for_jobs: bool,
    /// Whether a chart with another name is installed afresh, rather than upgraded to.
    pub reinstalls_other_chart: bool,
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
        storage_namespace: Setting::of_optional_name(spec["storageNamespace"].text()),
        storage_span: spec["storageNamespace"].span,
        target_span: spec["targetNamespace"].span,
        values: spec.get("values").cloned(),
        values_from: DataReference::read_all(&spec["valuesFrom"], object),
        post_renderers: spec["postRenderers"]
            .items()
            .iter()
            .filter_map(|item| item.get("kustomize"))
            .cloned()
            .collect(),
        post_renders_hooks: spec["postRenderStrategy"]
            .as_str()
            .map(|it| it != "nohooks"),
        skipped_events: skipped_events(spec),
        waits: !install["disableWait"].is_true(),
        waits_for_jobs: !install["disableWaitForJobs"].is_true(),
        reinstalls_other_chart: spec["upgrade"]["chartNameChangeStrategy"].text()
            != "InPlaceUpdate",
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
    owner.creates_namespace = owner.namespace.is_some() && install["createNamespace"].is_true();
    owner.namespace = owner
        .namespace
        .or_else(|| Setting::of_optional_name(&object.namespace));
    owner
}

fn skipped_events(spec: &Node) -> Vec<&'static str> {
    let mut skipped = Vec::new();
    for (section, events) in HOOK_SECTIONS {
        if spec[section]["disableHooks"].is_true() {
            skipped.extend(events);
        }
    }
    if !spec["test"]["enable"].is_true() {
        skipped.extend(["test", "test-success"]);
    }
    skipped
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
        ignores_missing_values_files: spec["ignoreMissingValuesFiles"].is_true(),
        ..Pointer::new(source, &spec["chart"])
    }
}

fn release_name(object: &Object) -> Setting<String> {
    let name = match (
        object.spec()["releaseName"]
            .as_str()
            .filter(|name| !name.is_empty()),
        object.spec()["targetNamespace"].text(),
    ) {
        (Some(name), _) => name.to_owned(),
        (None, "") => object.name.to_string(),
        (None, target) => format!("{target}-{}", object.name),
    };
    match Setting::of_name(&name) {
        Setting::Known(_) if name.len() > MAX_NAME_BYTES => {
            let start = &name[..name.floor_char_boundary(MAX_NAME_BYTES - HASH_DIGITS - 1)];
            let hash = hex(&Sha256::digest(&name));
            Setting::Known(format!("{start}-{}", &hash[..HASH_DIGITS]))
        }
        short_or_unknown => short_or_unknown,
    }
}

/// What makes `new` another release than `old`, and where `new` says so. Flux then uninstalls the old
/// one first.
///
/// Follows `ReleaseTargetChanged` in fluxcd/helm-controller's `internal/action/verify.go`.
pub fn changed_target(old: &Object, new: &Object) -> Option<(&'static str, Span)> {
    let namespace = |object: &Object, field: &str| {
        let given = Setting::of_optional_name(object.spec()[field].text());
        given
            .or_else(|| Setting::of_optional_name(&object.namespace))
            .unwrap_or(Setting::Unknown)
    };
    let targets = [
        (
            "storage namespace",
            "storageNamespace",
            [old, new].map(|it| namespace(it, "storageNamespace")),
        ),
        (
            "target namespace",
            "targetNamespace",
            [old, new].map(|it| namespace(it, "targetNamespace")),
        ),
        ("release name", "releaseName", [old, new].map(release_name)),
    ];
    for (what, field, names) in targets {
        if let [Setting::Known(before), Setting::Known(after)] = names
            && before != after
        {
            return Some((
                what,
                new.spec().get(field).map_or(new.name_span(), |it| it.span),
            ));
        }
    }
    None
}
