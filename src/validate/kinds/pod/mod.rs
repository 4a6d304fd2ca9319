//! Pods, and the pod templates of workloads.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

mod annotation;
mod container;
mod dns;
mod env;
mod mounts;
mod pod_resources;
mod probe;
pub mod resources;
pub mod scheduling;
mod security;
mod volume;

use super::checks::{DeclaredNames, unique};
use super::field::FieldCursor;
use super::metadata;
use crate::kube::formats::{DNS_LABEL, DNS_SUBDOMAIN, QUALIFIED_NAME, TRIMMED};

/// What a container's checks need to know of its pod.
struct Pod<'a> {
    spec: FieldCursor<'a>,
    containers: DeclaredNames<'a>,
    volumes: DeclaredNames<'a>,
    claims: DeclaredNames<'a>,
}

/// Follows `ValidatePodCreate`.
pub fn pod(root: FieldCursor) {
    let spec = root.at("spec");
    pod_spec(spec, root.at("metadata"), None);
    with_pod_defaults(spec);
    for container in containers(spec) {
        container.at("image").matches(&TRIMMED);
    }
    if spec.at("schedulingGates").is_filled() {
        spec.at("nodeName")
            .must_be_empty("while there are schedulingGates");
    }
    if spec.at("runtimeClassName").is_absent() {
        spec.at("overhead")
            .must_be_empty("without a runtimeClassName");
    }
}

/// Follows `ValidatePodTemplate`.
pub fn pod_template(root: FieldCursor) {
    template(root.at("template"));
}

/// Follows `ValidatePodTemplateSpec`.
pub fn template(template: FieldCursor) {
    metadata::labels_and_annotations(template.at("metadata"));
    pod_spec(template.at("spec"), template.at("metadata"), None);
    with_pod_defaults(template.at("spec").deferred_if(true));
}

/// A StatefulSet's claim templates add to the volumes of its pods. Before 1.34 the server does not
/// check the pod spec.
pub fn stateful_template<'a>(template: FieldCursor<'a>, claim_templates: FieldCursor<'a>) {
    metadata::labels_and_annotations(template.at("metadata"));
    pod_spec(
        template.at("spec").deferred_if(!template.since(34)),
        template.at("metadata"),
        Some(claim_templates),
    );
    with_pod_defaults(template.at("spec").deferred_if(true));
}

/// The errors that only appear once a Pod's defaults are filled in. A template does not get those
/// defaults.
fn with_pod_defaults(spec: FieldCursor) {
    if spec.at("hostNetwork").is_true() {
        container::distinct_host_ports(spec, true);
    }
    pod_resources::with_defaults(spec);
}

pub fn container_names(spec: FieldCursor) -> DeclaredNames {
    let regular = spec.at("containers");
    DeclaredNames::of(
        &[
            regular.only_if(regular.is_filled()),
            spec.at("initContainers"),
        ],
        "a container of the pod",
    )
}

fn containers(spec: FieldCursor) -> impl Iterator<Item = FieldCursor> {
    spec.list("containers").chain(spec.list("initContainers"))
}

/// Follows `ValidatePodSpec`.
fn pod_spec<'a>(
    spec: FieldCursor<'a>,
    metadata: FieldCursor<'a>,
    claim_templates: Option<FieldCursor<'a>>,
) {
    let volume_lists: Vec<FieldCursor> = std::iter::once(spec.at("volumes"))
        .chain(claim_templates)
        .collect();
    let pod = Pod {
        spec,
        containers: container_names(spec),
        volumes: DeclaredNames::of(&volume_lists, "a volume of the pod"),
        claims: DeclaredNames::of(
            &[spec.at("resourceClaims")],
            "one of the pod's resourceClaims",
        ),
    };
    for item in spec.at("containers").required().items() {
        container::regular(item, &pod);
    }
    for item in spec.list("initContainers") {
        container::init(item, &pod);
    }
    unique(containers(spec).map(|container| container.at("name")));
    container::distinct_host_ports(spec, false);
    spec.at("ephemeralContainers").must_be_empty("in a new pod");

    // A claim template replaces the volume that has the same name.
    let claimed = DeclaredNames::of(claim_templates.as_slice(), "a claim template");
    let volumes = spec.list("volumes").filter(|volume| {
        volume
            .at("name")
            .non_empty_text()
            .is_none_or(|name| claimed.lacks(name))
    });
    let volumes = volumes.filter(|volume| volume::is_kept(*volume));
    unique(volumes.clone().map(|volume| volume.at("name")));
    for volume in volumes {
        volume::volume(volume);
    }
    spec.at("restartPolicy")
        .one_of(&["Always", "OnFailure", "Never"]);
    spec.at("activeDeadlineSeconds").between(1, i32::MAX.into());
    service_account(spec);
    for (_, name) in spec.among(&["nodeName", "priorityClassName"]) {
        name.matches(&DNS_SUBDOMAIN);
    }
    spec.at("runtimeClassName")
        .not_empty()
        .matches(&DNS_SUBDOMAIN);
    for gate in spec.list("readinessGates") {
        gate.at("conditionType").required().matches(&QUALIFIED_NAME);
    }
    for claim in spec
        .at("resourceClaims")
        .gated(34)
        .distinct_by("name")
        .items()
    {
        resource_claim(claim);
    }
    spec.with("overhead", resources::overhead);
    pod_resources::as_written(spec);
    // The StatefulSet controller overwrites these two, so they are not checked in its template.
    if claim_templates.is_none() {
        for (_, name) in spec.among(&["hostname", "subdomain"]) {
            name.matches(&DNS_LABEL);
        }
    }
    dns::pod(spec);
    scheduling::pod(spec);
    security::pod(spec);
    for (key, value) in metadata.at("annotations").entries() {
        annotation::check(key, value, &pod);
    }
}

fn service_account(spec: FieldCursor) {
    let name = spec.at("serviceAccountName").matches(&DNS_SUBDOMAIN);
    spec.at("serviceAccount")
        .only_if(name.is_empty())
        .matches(&DNS_SUBDOMAIN);
}

/// Follows `validatePodResourceClaim`.
fn resource_claim(claim: FieldCursor) {
    const SOURCES: &[&str] = &["resourceClaimName", "resourceClaimTemplateName"];
    claim.at("name").required().matches(&DNS_LABEL);
    claim.exactly_one_of(SOURCES);
    for (_, name) in claim.among(SOURCES) {
        name.not_empty().matches(&DNS_SUBDOMAIN);
    }
}
