//! The requests and limits of a whole pod, which its containers share.
//!
//! Follows `validatePodResources` and `validatePodResourceConsistency` in Kubernetes'
//! `pkg/apis/core/validation/validation.go`.

use super::resources::{self, exceeds};
use crate::validate::kinds::field::FieldCursor;
use crate::validate::kinds::resource::is_huge_pages;

const SHARED: [&str; 2] = ["cpu", "memory"];
/// How many sizes of huge pages are added up. With no limit, that would take quadratic time.
const PAGE_SIZES: usize = 16;

pub fn as_written(spec: FieldCursor) {
    let Some(pod_level) = pod_level(spec) else {
        return;
    };
    for (name, entry) in pod_level
        .among(&["limits", "requests"])
        .flat_map(|(_, list)| list.entries())
    {
        if !SHARED.contains(&name) && !is_huge_pages(name) {
            entry
                .fail_key("cannot be set for a whole pod")
                .help("only cpu, memory and hugepages can");
        }
    }
    resources::requirements(pod_level);
    pod_level.at("claims").must_be_empty("for a whole pod");
    for (name, request) in pod_level
        .at("requests")
        .entries()
        .filter(|(name, _)| SHARED.contains(name))
    {
        let total = peak(spec, |own| own.at("requests").key(name));
        covers(
            request,
            total,
            "is less than the containers request together",
        );
    }
    for (name, limit) in pod_level
        .at("limits")
        .entries()
        .filter(|(name, _)| SHARED.contains(name))
    {
        for own in limits_above(limit, spec, name) {
            own.fail("is above the limit of the whole pod")
                .related(limit, "the pod's limit");
        }
    }
    for (name, limit) in pod_level
        .at("limits")
        .entries()
        .filter(|(name, _)| is_huge_pages(name))
        .take(PAGE_SIZES)
    {
        let total = peak(spec, |own| own.at("limits").key(name));
        covers(
            limit,
            total,
            "is less than the limits of the containers together",
        );
    }
}

/// In a Pod, a container's request defaults to its limit, and the pod's request to those of its
/// containers.
pub fn with_defaults(spec: FieldCursor) {
    let Some(pod_level) = pod_level(spec) else {
        return;
    };
    for name in SHARED {
        let total = peak(spec, |own| request_or_limit(own, name));
        let bound = request_or_limit(pod_level, name);
        let limit = pod_level.at("limits").key(name);
        let is_reported = limit.is_set() && limits_above(limit, spec, name).next().is_some();
        covers(
            bound.only_if(bound.is_set() && !is_reported),
            total,
            "is less than the containers request together, counting a limit where there is no request",
        );
    }
}

fn pod_level(spec: FieldCursor) -> Option<FieldCursor> {
    spec.get("resources")
        .filter(|pod_level| pod_level.since(34))
}

fn limits_above<'a>(
    limit: FieldCursor<'a>,
    spec: FieldCursor<'a>,
    name: &'a str,
) -> impl Iterator<Item = FieldCursor<'a>> {
    let limits = spec
        .list("containers")
        .map(move |container| container.at("resources").at("limits").key(name));
    limits.filter(move |own| own.is_set() && exceeds(*own, limit))
}

fn request_or_limit<'a>(resources: FieldCursor<'a>, name: &'a str) -> FieldCursor<'a> {
    let requests = resources.at("requests");
    if requests.has_key(name) || !requests.is_map() {
        requests.key(name)
    } else {
        resources.at("limits").key(name)
    }
}

fn covers(bound: FieldCursor, total: i128, problem: &str) {
    bound.fail_if(bound.amount().is_some_and(|amount| amount < total), problem);
}

/// The most that the containers need at once. An init container runs alongside only the sidecars
/// listed before it.
fn peak<'a>(spec: FieldCursor<'a>, entry_in: impl Fn(FieldCursor<'a>) -> FieldCursor<'a>) -> i128 {
    let mut sidecars = 0_i128;
    let mut at_start = 0;
    for container in spec.list("initContainers") {
        let amount = entry_in(container.at("resources")).amount().unwrap_or(0);
        let running = sidecars.saturating_add(amount);
        at_start = at_start.max(running);
        if container.at("restartPolicy").is("Always") {
            sidecars = running;
        }
    }
    let mut running = sidecars;
    for container in spec.list("containers") {
        let amount = entry_in(container.at("resources")).amount().unwrap_or(0);
        running = running.saturating_add(amount);
    }
    running.max(at_start)
}
