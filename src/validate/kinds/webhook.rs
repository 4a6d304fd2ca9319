//! Admission webhooks, and the rules for matching requests that admission policies share with them.
//!
//! Follows Kubernetes' `pkg/apis/admissionregistration/validation/validation.go`.

use super::expression::{self, ExpressionScope};
use super::field::FieldCursor;
use super::selector::label_selector;
use crate::kube::formats::url::WEBHOOK_URL;
use crate::kube::formats::{
    DNS_1035_LABEL, DNS_SUBDOMAIN, QUALIFIED_NAME, StringFormat, WEBHOOK_PATH,
};

const NAME: StringFormat = StringFormat::new(
    "a DNS name of three parts or more",
    |text| DNS_SUBDOMAIN.accepts(text) && text.split('.').count() >= 3,
    "write it like pods.example.com",
);

/// Follows `validateValidatingWebhook`.
pub fn configuration(root: FieldCursor) {
    for webhook in root.at("webhooks").distinct_by("name").items() {
        webhook.at("name").required().matches(&NAME);
        client_config(webhook.at("clientConfig"));
        for item in webhook.list("rules") {
            rule(item);
        }
        matching(webhook);
        failure_policy(webhook);
        match_conditions(webhook.at("matchConditions"), &ExpressionScope::default());
        webhook
            .at("sideEffects")
            .required_one_of(&["None", "NoneOnDryRun"]);
        webhook
            .at("reinvocationPolicy")
            .not_empty()
            .one_of(&["Never", "IfNeeded"]);
        webhook.at("timeoutSeconds").between(1, 30);
        let versions = webhook
            .at("admissionReviewVersions")
            .required()
            .all_match(&DNS_1035_LABEL)
            .distinct();
        versions.fail_if(
            versions.count() > 0 && versions.items().all(is_foreign),
            "must include v1 or v1beta1",
        );
    }
}

/// Whether `version` is well formed, and is not a version of AdmissionReview that the server sends.
fn is_foreign(version: FieldCursor) -> bool {
    version
        .non_empty_text()
        .is_some_and(|name| DNS_1035_LABEL.accepts(name) && !matches!(name, "v1" | "v1beta1"))
}

fn client_config(config: FieldCursor) {
    config.exactly_one_of(&["service", "url"]);
    // A URL may hold a password, so it is not quoted.
    let url = config.at("url").not_empty();
    if let Some(text) = url
        .non_empty_text()
        .filter(|text| !WEBHOOK_URL.accepts(text))
    {
        url.fail(WEBHOOK_URL.problem(text))
            .help(WEBHOOK_URL.help(""));
    }
    config.with("service", |service| {
        service.requires(&["name", "namespace"]);
        service.at("port").port();
        service.at("path").matches(&WEBHOOK_PATH);
    });
}

pub fn failure_policy(owner: FieldCursor) {
    owner
        .at("failurePolicy")
        .not_empty()
        .one_of(&["Fail", "Ignore"]);
}

pub fn matching(owner: FieldCursor) {
    owner
        .at("matchPolicy")
        .not_empty()
        .one_of(&["Equivalent", "Exact"]);
    owner.with("namespaceSelector", label_selector);
    owner.with("objectSelector", label_selector);
}

/// Follows `validateMatchConditions`.
pub fn match_conditions(conditions: FieldCursor, scope: &ExpressionScope) {
    for condition in conditions.max_items(64).distinct_by("name").items() {
        condition.at("name").required().matches(&QUALIFIED_NAME);
        expression::condition(condition.at("expression").required(), scope);
    }
}

/// Follows `validateRuleWithOperations`.
pub fn rule(rule: FieldCursor) {
    rule.at("operations")
        .required()
        .lone_wildcard()
        .all_one_of(&["CREATE", "UPDATE", "DELETE", "CONNECT", "*"]);
    rule.at("apiGroups").required().lone_wildcard();
    for version in rule.at("apiVersions").required().lone_wildcard().items() {
        version.required();
    }
    rule.at("scope")
        .not_empty()
        .one_of(&["Cluster", "Namespaced", "*"]);
    resources(rule.at("resources").required());
}

/// The server refuses a subresource that a wildcard covers only if the wildcard is listed first.
/// Follows `validateResources`.
fn resources(resources: FieldCursor) {
    let mut wildcards: Vec<(&str, &str)> = Vec::new();
    let mut last_plain = None;
    for item in resources.items() {
        let Some(text) = item.required().non_empty_text() else {
            continue;
        };
        let Some((resource, part)) = text.split_once('/') else {
            last_plain = Some(text);
            continue;
        };
        if let Some((a, b)) = wildcards
            .iter()
            .find(|&&wildcard| wildcard == (resource, "*") || wildcard == ("*", part))
        {
            item.fail(format_args!("is already covered by {a}/{b}"));
        } else if resource == "*" || part == "*" {
            wildcards.push((resource, part));
        }
    }
    resources.fail_if(
        resources.count() > 1 && resources.contains("*/*"),
        "cannot hold `*/*` together with other items",
    );
    let is_covered = resources.contains("*") && last_plain != Some("*");
    resources.fail_if(
        is_covered,
        "cannot hold `*` together with resources that it covers",
    );
}
