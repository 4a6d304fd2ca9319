//! FlowSchemas and PriorityLevelConfigurations.
//!
//! Follows Kubernetes' `pkg/apis/flowcontrol/validation/validation.go`.

use super::field::FieldCursor;
use crate::kube::formats::{DNS_LABEL, DNS_SUBDOMAIN, StringFormat};

const VERBS: &[&str] = &[
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
    "proxy",
    "*",
];

const URL_PATH: StringFormat = StringFormat::new(
    "a valid URL path",
    |text| {
        text == "*"
            || text.starts_with('/')
                && !text.contains(' ')
                && !text.contains("//")
                && !text.strip_suffix("/*").unwrap_or(text).contains('*')
    },
    "start it with `/`; a wildcard can only be `*` alone or `/*` at the end",
);

/// Follows `ValidateFlowSchemaSpec`.
pub fn flow_schema(root: FieldCursor) {
    let spec = root.at("spec");
    let is_exempt = root.at("metadata").at("name").is("exempt");
    spec.at("matchingPrecedence")
        .unless_zero()
        .between(if is_exempt { 1 } else { 2 }, 10_000);
    spec.at("priorityLevelConfiguration")
        .at("name")
        .required()
        .matches(&DNS_SUBDOMAIN);
    if let Some(method) = spec.get("distinguisherMethod") {
        method
            .at("type")
            .required_one_of(&["ByUser", "ByNamespace"]);
    }
    for rule in spec.list("rules") {
        for item in rule.at("subjects").required().items() {
            subject(item);
        }
        let resources = rule.at("resourceRules");
        let others = rule.at("nonResourceRules");
        rule.fail_if(
            resources.is_empty() && others.is_empty(),
            "must have resourceRules or nonResourceRules",
        );
        for entry in resources.items().chain(others.items()) {
            entry
                .at("verbs")
                .required()
                .lone_wildcard()
                .all_one_of(VERBS);
        }
        for entry in resources.items() {
            resource_rule(entry);
        }
        for entry in others.items() {
            entry
                .at("nonResourceURLs")
                .required()
                .lone_wildcard()
                .all_match(&URL_PATH);
        }
    }
}

/// Follows `ValidateFlowSchemaSubject`.
fn subject(subject: FieldCursor) {
    subject.tagged_union(
        "kind",
        &[
            ("ServiceAccount", "serviceAccount"),
            ("User", "user"),
            ("Group", "group"),
        ],
    );
    for (_, who) in subject.among(&["user", "group"]) {
        who.requires(&["name"]);
    }
    subject.with("serviceAccount", |account| {
        let name = account.at("name").required();
        name.only_if(!name.is("*")).matches(&DNS_SUBDOMAIN);
        account.at("namespace").required().matches(&DNS_LABEL);
    });
}

/// Follows `ValidateFlowSchemaResourcePolicyRule`.
fn resource_rule(rule: FieldCursor) {
    rule.at("apiGroups").required().lone_wildcard();
    rule.at("resources").required().lone_wildcard();
    let namespaces = rule.at("namespaces").lone_wildcard();
    namespaces.fail_if(
        namespaces.is_empty() && rule.at("clusterScope").is_off(),
        "is required, unless clusterScope is true",
    );
    namespaces
        .only_if(!namespaces.contains("*"))
        .all_match(&DNS_LABEL);
}

/// Follows `ValidatePriorityLevelConfigurationSpec`.
pub fn priority_level(root: FieldCursor) {
    let spec = root.at("spec");
    let name = root.at("metadata").at("name");
    let kind = spec.at("type").required_one_of(&["Limited", "Exempt"]);
    let limited = spec.at("limited");
    if kind.is("Exempt") {
        kind.fail_if(
            name.is_not("exempt"),
            "can be Exempt only for the level named exempt",
        );
        limited.forbidden("when type is Exempt");
    } else if kind.is("Limited") {
        kind.fail_if(
            name.is("exempt"),
            "must be Exempt for the level named exempt",
        );
        spec.at("exempt").forbidden("when type is Limited");
        limited
            .at("nominalConcurrencyShares")
            .only_if(!root.since(30) && root.at("apiVersion").is("flowcontrol.apiserver.k8s.io/v1"))
            .at_least(1);
        limit_response(
            limited
                .present()
                .at("limitResponse")
                .only_if(limited.is_set()),
        );
    }
    for (_, shares) in spec.among(&["limited", "exempt"]) {
        shares.none_negative(&["nominalConcurrencyShares", "borrowingLimitPercent"]);
        shares.at("lendablePercent").between(0, 100);
    }
}

/// Follows `ValidateLimitResponse`.
fn limit_response(response: FieldCursor) {
    let queuing = response.at("queuing");
    match response
        .at("type")
        .required_one_of(&["Queue", "Reject"])
        .non_empty_text()
    {
        Some("Reject") => queuing.forbidden("when type is Reject"),
        Some("Queue") => {
            queuing.fail_if(queuing.is_absent(), "is required when type is Queue");
        }
        _ => {}
    }
    queuing.none_negative(&["queueLengthLimit", "handSize"]);
    let queues = queuing.at("queues").between(0, 10_000_000);
    let hand = queuing.at("handSize");
    if let (Some(queue_count @ 1..=10_000_000), Some(hand_size)) =
        (size_or(queues, 64), size_or(hand, 8))
    {
        hand.fail_if(
            hand_size > queue_count,
            format_args!("is {hand_size}, which is more than the {queue_count} queues"),
        );
        // Shuffle sharding picks `handSize` queues from a 60-bit hash, so the choice must fit in 60
        // bits.
        hand.fail_if(
            (queue_count as f64).log2() * hand_size as f64 > 60.0,
            format_args!("is too large for {queue_count} queues"),
        );
    }
}

/// A size after the server's defaulting, which also replaces a zero. `None` when unknown.
fn size_or(size: FieldCursor, default: i64) -> Option<i64> {
    size.int_or(0)
        .map(|number| if number == 0 { default } else { number })
}
