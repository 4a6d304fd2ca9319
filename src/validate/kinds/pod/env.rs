//! Environment variables, and the downward API that volumes share with them.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use crate::base::wording;
use crate::kube::formats::quantity::thousandths;
use crate::kube::formats::{
    DATA_KEY, DNS_SUBDOMAIN, QUALIFIED_ANY_CASE, QUALIFIED_NAME, StringFormat, is_file_name,
};
use crate::validate::kinds::field::FieldCursor;
use crate::validate::kinds::metadata::name_prefix;
use crate::validate::kinds::report::Quoted;
use crate::validate::kinds::resource::is_huge_pages;

const STRICT_NAME: StringFormat = StringFormat::new(
    "a valid variable name before Kubernetes 1.32",
    |text| is_file_name(text) && !text.starts_with(|first: char| first.is_ascii_digit()),
    "use letters, digits, `_`, `-` and `.`, and do not start with a digit",
);

const RELAXED_NAME: StringFormat = StringFormat::new(
    "a valid variable name",
    |text| {
        text.bytes()
            .all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
    },
    "use printable ASCII characters other than `=`",
);

const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];

fn variable_name(name: FieldCursor) {
    name.matches(if name.since(32) {
        &RELAXED_NAME
    } else {
        &STRICT_NAME
    });
}

/// Follows `ValidateEnv`.
pub fn variable(variable: FieldCursor) {
    variable_name(variable.at("name").required());
    let Some(source) = variable.get("valueFrom") else {
        return;
    };
    if !source.at("fileKeyRef").gated(35).is_set() {
        source.exactly_one_of(&[
            "fieldRef",
            "resourceFieldRef",
            "configMapKeyRef",
            "secretKeyRef",
        ]);
    }
    if variable.at("value").non_empty_text().is_some() {
        source.forbidden("together with a value");
    }
    // `spec.host` is an old name of `spec.nodeName`.
    source.with("fieldRef", |to| {
        field_ref(to.only_if(!to.at("fieldPath").is("spec.host")), POD_FIELDS);
    });
    source.with("resourceFieldRef", resource_field_ref);
    for (_, reference) in source.among(&["configMapKeyRef", "secretKeyRef"]) {
        reference.at("name").required().matches(&DNS_SUBDOMAIN);
        reference.at("key").required().matches(&DATA_KEY);
    }
}

/// Follows `ValidateEnvFrom`.
pub fn source(source: FieldCursor) {
    const SOURCES: &[&str] = &["configMapRef", "secretRef"];
    variable_name(source.at("prefix"));
    source.exactly_one_of(SOURCES);
    for (_, reference) in source.among(SOURCES) {
        name_prefix(reference.at("name").required(), &DNS_SUBDOMAIN);
    }
}

/// Follows `validateObjectFieldSelector`.
pub fn field_ref(reference: FieldCursor, supported: &[&str]) {
    reference.at("apiVersion").one_of(&["v1"]);
    let path = reference.at("fieldPath").required();
    let (key, format) = match path
        .non_empty_text()
        .and_then(|text| text.strip_suffix("']")?.split_once("['"))
    {
        Some(("metadata.labels", key)) => (key, &QUALIFIED_NAME),
        Some(("metadata.annotations", key)) => (key, &QUALIFIED_ANY_CASE),
        _ => {
            path.one_of(supported);
            return;
        }
    };
    if !format.accepts(key) {
        path.fail(format_args!(
            "selects {}, which {}",
            Quoted(key),
            format.problem(key)
        ))
        .help(format.help(key));
    }
}

/// Follows `validateContainerResourceFieldSelector`.
pub fn resource_field_ref(reference: FieldCursor) {
    let resource = reference.at("resource").required();
    let name = resource.non_empty_text().and_then(|text| {
        text.strip_prefix("limits.")
            .or(text.strip_prefix("requests."))
    });
    resource
        .only_if(!name.is_some_and(is_huge_pages))
        .one_of(RESOURCES);
    let units: &[&str] = match name {
        Some("cpu") => &["1m", "1"],
        Some(_) => &[
            "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
        ],
        None => return,
    };
    let divisor = reference.at("divisor");
    if divisor
        .amount()
        .is_some_and(|size| size != 0 && units.iter().all(|unit| thousandths(unit) != Some(size)))
    {
        divisor.fail(format_args!("must be {}", wording::list(units, "or")));
    }
}
