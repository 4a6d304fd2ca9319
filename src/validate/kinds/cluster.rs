//! The kinds that have too few checks for a file of their own, such as Namespace, Node and
//! PriorityClass.
//!
//! Each function names the file in Kubernetes that it follows.

use std::net::IpAddr;

use super::checks::unique_by;
use super::field::FieldCursor;
use super::metadata;
use super::pod::resources;
use super::pod::scheduling::{PREEMPTION_POLICIES, TAINT_EFFECTS, toleration};
use crate::kube::formats::address::{CIDR, Cidr};
use crate::kube::formats::{
    DNS_1035_LABEL, DNS_LABEL, DNS_SUBDOMAIN, LABEL_VALUE, PATH_SEGMENT, QUALIFIED_NAME,
    StringFormat, decode_base64, is_unpadded_number,
};

const SECURITY_VERSION: StringFormat = StringFormat::new(
    "a version of the Pod Security Standards",
    |text| text == "latest" || text.strip_prefix("v1.").is_some_and(is_unpadded_number),
    "write `latest`, or a version such as v1.30",
);

const SIGNER: StringFormat = StringFormat::new(
    "a valid signer name",
    |text| {
        text.split_once('/').is_some_and(|(domain, path)| {
            domain.contains('.')
                && DNS_SUBDOMAIN.accepts(domain)
                && path.split('.').all(|part| DNS_SUBDOMAIN.accepts(part))
        })
    },
    "write it like example.com/signer",
);

pub const CANONICAL_IP: StringFormat = StringFormat::new(
    "an IP address in its canonical form",
    |text| {
        text.parse::<IpAddr>()
            .is_ok_and(|address| address.to_string() == text)
    },
    "write it like 10.0.0.1 or fd00::1: in lower case, with no leading zeros, and as short as it can be",
);

/// Follows `ValidateNamespace` in `pkg/apis/core/validation/validation.go`.
pub fn namespace(root: FieldCursor) {
    root.at("spec")
        .with("finalizers", |list| metadata::finalizers(list, true));
    for (key, label) in root.at("metadata").at("labels").entries() {
        match key.strip_prefix("pod-security.kubernetes.io/") {
            Some("enforce" | "audit" | "warn") => {
                label.required_one_of(&["privileged", "baseline", "restricted"]);
            }
            Some("enforce-version" | "audit-version" | "warn-version") => {
                label.required().matches(&SECURITY_VERSION);
            }
            _ => {}
        }
    }
}

/// Follows `ValidateNode` in `pkg/apis/core/validation/validation.go`.
pub fn node(root: FieldCursor) {
    let taints = root.at("spec").at("taints");
    for taint in taints.items() {
        taint.at("key").required().matches(&QUALIFIED_NAME);
        taint.at("value").matches(&LABEL_VALUE);
        taint.at("effect").required_one_of(TAINT_EFFECTS);
    }
    unique_by(
        taints.items().filter_map(|taint| {
            Some((
                (
                    taint.at("key").non_empty_text()?,
                    taint.at("effect").non_empty_text()?,
                ),
                taint,
            ))
        }),
        "key and effect",
    );
    let first = root.at("spec").at("podCIDR").matches(&CIDR);
    let all = root.at("spec").at("podCIDRs");
    // If `podCIDR` is not the first of `podCIDRs`, the server drops the list.
    if first.is_empty()
        || all
            .items()
            .next()
            .is_some_and(|range| range.text() == first.text())
    {
        range_per_family(all);
    }
}

/// Follows `ValidateIPAddress` in `pkg/apis/networking/validation/validation.go`.
pub fn ip_address(root: FieldCursor) {
    let parent = root.at("spec").at("parentRef").present();
    parent.requires(&["resource", "name"]);
    parent.at("group").matches(&DNS_SUBDOMAIN);
    for (_, part) in parent.among(&["resource", "namespace", "name"]) {
        part.matches(&PATH_SEGMENT);
    }
}

/// Follows `ValidateServiceCIDR` in `pkg/apis/networking/validation/validation.go`.
pub fn service_cidr(root: FieldCursor) {
    range_per_family(root.at("spec").at("cidrs").required());
}

fn range_per_family(ranges: FieldCursor) {
    ranges.max_items(2).all_match(&CIDR);
    unique_by(
        ranges.items().filter_map(|range| {
            Some((
                Cidr::parse(range.non_empty_text()?)?.address.is_ipv4(),
                range,
            ))
        }),
        "IP family",
    );
}

/// Follows `ValidatePriorityClass` in `pkg/apis/scheduling/validation/validation.go`.
pub fn priority_class(root: FieldCursor) {
    let name = root.at("metadata").at("name");
    let value = root.at("value");
    root.at("preemptionPolicy")
        .not_empty()
        .one_of(PREEMPTION_POLICIES);
    let fixed = match name.text() {
        Some("system-cluster-critical") => 2_000_000_000,
        Some("system-node-critical") => 2_000_001_000,
        text => {
            name.fail_if(
                text.is_some_and(|text| text.starts_with("system-")),
                "cannot start with `system-`, which is reserved",
            );
            value.fail_if(
                value.int() > Some(1_000_000_000),
                "must not be above 1000000000",
            );
            return;
        }
    };
    value.fail_if(
        value.int_or(0).is_some_and(|number| number != fixed),
        format_args!("must be {fixed} for this class"),
    );
}

/// Follows `ValidateRuntimeClass` in `pkg/apis/node/validation/validation.go`.
pub fn runtime_class(root: FieldCursor) {
    root.at("handler").required().matches(&DNS_LABEL);
    root.at("overhead").with("podFixed", resources::overhead);
    let scheduling = root.at("scheduling");
    scheduling.with("nodeSelector", metadata::labels);
    for item in scheduling.list("tolerations") {
        toleration(item);
    }
    let keyed = scheduling.list("tolerations").filter_map(|item| {
        let [key, operator, value, effect] =
            ["key", "operator", "value", "effect"].map(|key| item.at(key).text());
        Some(([key?, operator?, value?, effect?], item))
    });
    unique_by(keyed, "key, operator, value and effect");
}

/// Follows `ValidateLeaseSpec` in `pkg/apis/coordination/validation/validation.go`.
pub fn lease(root: FieldCursor) {
    root.at("spec").at("leaseDurationSeconds").at_least(1);
    root.at("spec").at("leaseTransitions").at_least(0);
}

pub fn api_service(root: FieldCursor) {
    let spec = root.at("spec");
    let name = root.at("metadata").at("name");
    let version = spec.at("version").required().matches(&DNS_1035_LABEL);
    let group = spec
        .at("group")
        .only_if(version.is_not("v1") || spec.at("group").is_filled())
        .required()
        .matches(&DNS_SUBDOMAIN);
    if !group.is_empty()
        && let Some(version) = version.non_empty_text()
        && let Some(group) = spec.at("group").text()
        && DNS_1035_LABEL.accepts(version)
        && (group.is_empty() || DNS_SUBDOMAIN.accepts(group))
    {
        let expected = format!("{version}.{group}");
        name.fail_if(
            name.non_empty_text().is_some_and(|name| name != expected),
            format_args!("must be {expected}, from spec.version and spec.group"),
        );
    }
    spec.at("groupPriorityMinimum")
        .required()
        .between(1, 20_000);
    spec.at("versionPriority").required().between(1, 1000);
    let bundle = spec.at("caBundle");
    let insecure = spec.at("insecureSkipTLSVerify");
    if let Some(service) = spec.get("service") {
        service.requires(&["namespace", "name"]);
        service.at("port").port();
        insecure.fail_if(
            insecure.is_true() && bundle.is_filled(),
            "cannot be true together with a caBundle",
        );
    } else {
        bundle.must_be_empty("without a service");
        insecure.fail_if(insecure.is_true(), "cannot be true without a service");
    }
}

/// Follows `ValidateCertificateSigningRequestCreate` in
/// `pkg/apis/certificates/validation/validation.go`.
pub fn signing_request(root: FieldCursor) {
    let spec = root.at("spec");
    let request = spec.at("request").required();
    let decoded = request
        .non_empty_text()
        .and_then(|text| decode_base64(&text.replace(['\r', '\n'], "")));
    request
        .fail_if(
            decoded.is_some_and(|pem| !is_certificate_request(&pem)),
            "is not a certificate request in PEM",
        )
        .help(
            "encode in base64 the whole file that starts with -----BEGIN CERTIFICATE REQUEST-----",
        );
    let signer = spec.at("signerName").required().matches(&SIGNER);
    signer.fail_if(
        signer.is("kubernetes.io/legacy-unknown"),
        "cannot be the legacy signer",
    );
    spec.at("usages").required().distinct();
    spec.at("expirationSeconds").at_least(600);
}

/// The server reads only the first PEM block.
fn is_certificate_request(pem: &[u8]) -> bool {
    let text = String::from_utf8_lossy(pem);
    let first = text
        .lines()
        .find_map(|line| line.strip_prefix("-----BEGIN "));
    first.is_some_and(|kind| kind.trim_end() == "CERTIFICATE REQUEST-----")
        && text.contains("\n-----END CERTIFICATE REQUEST-----")
}
