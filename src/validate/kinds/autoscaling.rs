//! HorizontalPodAutoscalers.
//!
//! Follows Kubernetes' `pkg/apis/autoscaling/validation/validation.go`.

use super::field::FieldCursor;
use super::resource::CONTAINER_RESOURCE;
use crate::kube::formats::{DNS_LABEL, PATH_SEGMENT};

const SOURCES: &[(&str, &str)] = &[
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

/// Follows `validateHorizontalPodAutoscalerSpec`.
pub fn autoscaler(root: FieldCursor) {
    let spec = root.at("spec");
    let target = spec.at("scaleTargetRef");
    reference(target);
    let version = target.at("apiVersion").gated(34);
    let has_no_group = version.text().is_some_and(|text| {
        text.split_once('/')
            .is_none_or(|(group, _)| group.is_empty())
    });
    version.fail_if(
        has_no_group
            && target
                .at("kind")
                .non_empty_text()
                .is_some_and(|kind| kind != "ReplicationController"),
        "must name the API group, as in apps/v1",
    );
    let least = spec.at("minReplicas");
    let most = spec.at("maxReplicas").required().at_least(1);
    // Up to 1.34, HPAScaleToZero is off by default. That is not verified for later releases, so
    // they get a warning.
    if least.int() == Some(0) && spec.since(35) {
        least.warn("is 0, which is refused unless the HPAScaleToZero feature gate is on");
    } else {
        least.at_least(1);
    }
    most.fail_if(
        most.int().is_some() && most.int() < least.int(),
        "must not be below minReplicas",
    );
    spec.at("targetCPUUtilizationPercentage").at_least(1);
    for item in spec.list("metrics") {
        metric(item);
    }
    for (_, rules) in spec.at("behavior").among(&["scaleUp", "scaleDown"]) {
        scaling_rules(rules);
    }
}

/// Follows `ValidateCrossVersionObjectReference`.
fn reference(reference: FieldCursor) {
    reference.at("kind").required().matches(&PATH_SEGMENT);
    reference.at("name").required().matches(&PATH_SEGMENT);
    let version = reference.at("apiVersion").gated(34);
    version.fail_if(
        version
            .non_empty_text()
            .is_some_and(|text| text.matches('/').count() > 1),
        "cannot hold more than one `/`",
    );
}

/// Follows `validateMetricSpec`.
fn metric(metric: FieldCursor) {
    metric.tagged_union("type", SOURCES);
    for (key, source) in SOURCES
        .iter()
        .filter_map(|(_, key)| Some((*key, metric.get(key)?)))
    {
        let target = source.at("target");
        target
            .at("type")
            .required_one_of(&["Utilization", "Value", "AverageValue"]);
        for (_, amount) in target.among(&["value", "averageValue"]) {
            amount.amount_positive();
        }
        target.at("averageUtilization").at_least(1);
        if matches!(key, "resource" | "containerResource") {
            source.at("name").required();
            target.exactly_one_of(&["averageUtilization", "averageValue"]);
        } else {
            source
                .at("metric")
                .at("name")
                .required()
                .matches(&PATH_SEGMENT);
        }
        match key {
            "containerResource" => {
                source.at("name").matches(&CONTAINER_RESOURCE);
                source.at("container").required().matches(&DNS_LABEL);
            }
            "pods" => {
                target.at("averageValue").present();
            }
            "external" => target.exactly_one_of(&["value", "averageValue"]),
            "object" => {
                reference(source.at("describedObject"));
                target.fail_if(
                    target.at("value").is_absent() && target.at("averageValue").is_absent(),
                    "must set value or averageValue",
                );
            }
            _ => {}
        }
    }
}

/// Follows `validateScalingRules`.
fn scaling_rules(rules: FieldCursor) {
    rules.at("stabilizationWindowSeconds").between(0, 3600);
    rules
        .at("selectPolicy")
        .not_empty()
        .one_of(&["Max", "Min", "Disabled"]);
    for policy in rules.at("policies").not_empty().items() {
        policy.at("type").required_one_of(&["Pods", "Percent"]);
        policy.at("value").required().at_least(1);
        policy.at("periodSeconds").required().between(1, 1800);
    }
}
