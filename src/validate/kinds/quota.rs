//! ResourceQuotas, LimitRanges and PodDisruptionBudgets.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`, and Kubernetes'
//! `pkg/apis/policy/validation/validation.go`.

use super::field::FieldCursor;
use super::pod::resources::exceeds;
use super::resource::{can_overcommit, container_resource_name, is_extended, resource_name};
use super::selector::{label_selector, operator_and_values};
use crate::kube::formats::QUALIFIED_NAME;
use crate::kube::formats::quantity::UNIT;

/// The order matters: the resources from `pods` onwards are counts of objects.
const QUOTA_RESOURCES: &[&str] = &[
    "cpu",
    "memory",
    "requests.cpu",
    "requests.memory",
    "limits.cpu",
    "limits.memory",
    "ephemeral-storage",
    "requests.ephemeral-storage",
    "limits.ephemeral-storage",
    "requests.storage",
    "pods",
    "services",
    "services.nodeports",
    "services.loadbalancers",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
];
const HUGE_PAGES: &[&str] = &["hugepages-", "requests.hugepages-"];

const SCOPES: &[&str] = &[
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];

/// Follows `ValidateResourceQuotaSpec`.
pub fn resource_quota(root: FieldCursor) {
    let spec = root.at("spec");
    let hard = spec.at("hard");
    for (name, entry) in hard.entries() {
        resource_name(name, entry, QUOTA_RESOURCES, HUGE_PAGES);
        let is_count = QUOTA_RESOURCES
            .iter()
            .skip_while(|known| **known != "pods")
            .any(|known| *known == name);
        entry
            .amount_not_negative()
            .only_if(is_count || is_extended(name))
            .amount_whole();
    }
    scopes(spec.list("scopes"), hard);
    let expressions = spec.at("scopeSelector").list("matchExpressions");
    scopes(
        expressions
            .clone()
            .map(|expression| expression.at("scopeName")),
        hard,
    );
    for expression in expressions {
        let has_values = matches!(
            expression.at("scopeName").non_empty_text(),
            Some("PriorityClass" | "VolumeAttributesClass") | None
        );
        operator_and_values(
            expression,
            if has_values {
                &["In", "NotIn", "Exists", "DoesNotExist"]
            } else {
                &["Exists"]
            },
        );
    }
}

fn scopes<'a>(scopes: impl Iterator<Item = FieldCursor<'a>>, hard: FieldCursor) {
    let mut seen = Vec::new();
    for scope in scopes {
        let known = if scope.since(33) {
            SCOPES
        } else {
            &SCOPES[..SCOPES.len() - 1]
        };
        let Some(name) = scope
            .required_one_of(known)
            .non_empty_text()
            .filter(|name| known.contains(name) && !seen.contains(name))
        else {
            continue;
        };
        if let Some(other) = seen.iter().find(|other: &&&str| {
            name.strip_prefix("Not") == Some(other) || other.strip_prefix("Not") == Some(name)
        }) {
            scope.fail(format_args!("contradicts {other}"));
        }
        if let Some((resource, entry)) = hard
            .entries()
            .find(|(resource, _)| is_standard(resource) && !covers(name, resource))
        {
            scope
                .fail(format_args!("is {name}, which cannot limit {resource}"))
                .related(entry, "limited here");
        }
        seen.push(name);
    }
}

fn is_standard(resource: &str) -> bool {
    QUOTA_RESOURCES.contains(&resource)
        || HUGE_PAGES.iter().any(|prefix| resource.starts_with(prefix))
}

fn covers(scope: &str, resource: &str) -> bool {
    match scope {
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => {
            matches!(resource, "persistentvolumeclaims" | "requests.storage")
        }
        _ => resource == "pods" || resource.ends_with("cpu") || resource.ends_with("memory"),
    }
}

/// Follows `ValidateLimitRange`.
pub fn limit_range(root: FieldCursor) {
    for item in root.at("spec").at("limits").distinct_by("type").items() {
        limit(item);
    }
}

fn limit(limit: FieldCursor) {
    /// From the lowest to the highest.
    const BOUNDS: [&str; 4] = ["min", "defaultRequest", "default", "max"];
    let kind = limit.at("type").required().matches(&QUALIFIED_NAME);
    kind.only_if(!kind.non_empty_text().is_some_and(|name| name.contains('/')))
        .one_of(&["Container", "Pod", "PersistentVolumeClaim"]);
    for (name, entry) in limit
        .among(&BOUNDS)
        .chain(limit.among(&["maxLimitRequestRatio"]))
        .flat_map(|(_, list)| list.entries())
    {
        if kind.is("Container") || kind.is("Pod") {
            container_resource_name(name, entry);
        } else if name != "storage" {
            resource_name(name, entry, QUOTA_RESOURCES, HUGE_PAGES);
        }
    }
    let min = limit.at("min");
    let max = limit.at("max");
    if kind.is("Pod") {
        for (_, list) in limit.among(&["default", "defaultRequest"]) {
            list.must_be_empty("when type is Pod");
        }
    }
    let bounds_nothing = [min, max]
        .iter()
        .all(|bound| bound.is_map() && !bound.has_key("storage"));
    limit.fail_if(
        kind.is("PersistentVolumeClaim") && bounds_nothing,
        "must have a min or a max for storage",
    );
    for (index, lower) in BOUNDS.into_iter().enumerate() {
        for (name, entry) in limit.at(lower).entries() {
            for higher in BOUNDS[index + 1..]
                .iter()
                .filter(|higher| limit.at(higher).has_key(name))
            {
                let bound = limit.at(higher).key(name);
                entry
                    .fail_if(exceeds(entry, bound), format_args!("is above {higher}"))
                    .related(bound, "the bound");
            }
        }
    }
    for (name, request) in limit
        .at("defaultRequest")
        .entries()
        .filter(|(name, _)| !can_overcommit(name))
    {
        // A container's default limit is its max, unless one is given.
        let given = limit.at("default");
        let default = if given.has_key(name) || !kind.is("Container") {
            given
        } else {
            max
        };
        request.fail_if(
            default.has_key(name) && exceeds(default.key(name), request),
            "must equal the default limit, as it cannot be overcommitted",
        );
    }
    for (name, ratio) in limit.at("maxLimitRequestRatio").entries() {
        let Some(factor) = ratio.amount() else {
            continue;
        };
        ratio.fail_if(factor < UNIT, "must be 1 or more");
        if let (Some(least @ 1..), Some(most @ 1..)) =
            (min.key(name).amount(), max.key(name).amount())
        {
            ratio.fail_if(
                least <= most && factor.saturating_mul(least) > most.saturating_mul(UNIT),
                "is above max divided by min",
            );
        }
    }
}

/// Follows `ValidatePodDisruptionBudgetSpec`.
pub fn disruption_budget(root: FieldCursor) {
    const BOUNDS: &[&str] = &["minAvailable", "maxUnavailable"];
    let spec = root.at("spec");
    spec.at_most_one_of(BOUNDS);
    for (_, bound) in spec.among(BOUNDS) {
        bound.count_or_percent(100);
    }
    spec.with("selector", label_selector);
    spec.at("unhealthyPodEvictionPolicy")
        .not_empty()
        .one_of(&["IfHealthyBudget", "AlwaysAllow"]);
}
