//! ValidatingAdmissionPolicies and their bindings.
//!
//! Follows Kubernetes' `pkg/apis/admissionregistration/validation/validation.go`.

use super::expression::{self, ExpressionScope};
use super::field::FieldCursor;
use super::selector::label_selector;
use super::webhook;
use crate::cel;
use crate::kube::formats::{
    DNS_1035_LABEL, DNS_SUBDOMAIN, PATH_SEGMENT, QUALIFIED_NAME, StringFormat, is_identifier,
};
use crate::kube::manifest::split_api_version;

const VARIABLE: StringFormat = StringFormat::new(
    "a CEL identifier",
    |text| is_identifier(text) && !cel::is_reserved(text),
    "use letters, digits and `_`, with no digit first, and no reserved word",
);

const KIND: StringFormat = StringFormat::new(
    "a valid kind",
    |text| DNS_1035_LABEL.accepts(&text.to_lowercase()),
    "write it like ConfigMap",
);

const API_VERSION: StringFormat = StringFormat::new(
    "a valid apiVersion",
    |text| {
        let (group, version) = split_api_version(text);
        (group.is_empty() || DNS_SUBDOMAIN.accepts(group)) && DNS_1035_LABEL.accepts(version)
    },
    "write it like v1 or example.com/v1",
);

/// Follows `validateValidatingAdmissionPolicySpec`.
pub fn policy(root: FieldCursor) {
    let spec = root.at("spec");
    webhook::failure_policy(spec);
    spec.with("paramKind", |kind| {
        kind.at("apiVersion").required().matches(&API_VERSION);
        kind.at("kind").required().matches(&KIND);
    });
    spec.at("matchConstraints").at("resourceRules").required();
    match_resources(spec.at("matchConstraints"));

    let mut scope = ExpressionScope {
        has_params: spec.has("paramKind"),
        ..ExpressionScope::default()
    };
    webhook::match_conditions(spec.at("matchConditions"), &scope);
    scope.has_unnamed_variables = !spec.at("variables").is_list();
    for variable in spec.list("variables") {
        let kind = expression::variable(variable.at("expression").required(), &scope);
        let name = variable
            .at("name")
            .required()
            .matches(&VARIABLE)
            .non_empty_text()
            .filter(|name| VARIABLE.accepts(name));
        scope.declare(name, kind);
    }
    let validations = spec.at("validations");
    let audits = spec.at("auditAnnotations");
    validations.fail_if(
        validations.is_empty() && audits.is_empty(),
        "is required, unless there are auditAnnotations",
    );
    for item in validations.items() {
        validation(item, &scope);
    }
    for audit in audits.max_items(20).distinct_by("key").items() {
        let key = audit.at("key").required().matches(&QUALIFIED_NAME);
        let has_prefix = key.non_empty_text().is_some_and(|key| key.contains('/'));
        key.fail_if(
            has_prefix,
            "cannot hold `/`: the policy's name is its prefix",
        );
        expression::audit_value(
            audit.at("valueExpression").required().max_bytes(5 * 1024),
            &scope,
        );
    }
}

/// Follows `validateValidation`.
fn validation(validation: FieldCursor, scope: &ExpressionScope) {
    expression::condition(validation.at("expression").required(), scope);
    expression::message(validation.at("messageExpression"), scope);
    validation
        .at("reason")
        .not_empty()
        .one_of(&["Forbidden", "Invalid", "RequestEntityTooLarge"]);
    let message = validation.at("message");
    if let Some(text) = message.non_empty_text().map(str::trim) {
        message.fail_if(text.is_empty(), "must not be blank");
        message.fail_if(text.contains(['\n', '\r']), "must be a single line");
    }
}

/// Follows `validateMatchResources`.
fn match_resources(matching: FieldCursor) {
    webhook::matching(matching);
    for rule in matching
        .list("resourceRules")
        .chain(matching.list("excludeResourceRules"))
    {
        webhook::rule(rule);
        for name in rule.at("resourceNames").distinct().items() {
            name.matches(&PATH_SEGMENT);
        }
    }
}

/// Follows `validateValidatingAdmissionPolicyBindingSpec`.
pub fn binding(root: FieldCursor) {
    let spec = root.at("spec");
    spec.at("policyName").required().matches(&DNS_SUBDOMAIN);
    spec.with("matchResources", match_resources);
    let actions = spec
        .at("validationActions")
        .required()
        .all_one_of(&["Deny", "Warn", "Audit"])
        .distinct();
    actions.fail_if(
        actions.contains("Deny") && actions.contains("Warn"),
        "cannot hold both Deny and Warn",
    );
    spec.with("paramRef", |reference| {
        let name = reference.at("name").matches(&PATH_SEGMENT);
        let selector = reference.at("selector");
        reference.fail_if(
            name.is_empty() && selector.is_absent(),
            "must set name or selector",
        );
        selector
            .only_if(name.is_filled())
            .forbidden("together with a name");
        label_selector(selector);
        reference
            .at("parameterNotFoundAction")
            .required_one_of(&["Allow", "Deny"]);
    });
}
