//! Requests and limits.

use super::Pod;
use crate::builtin::checks::unique_by;
use crate::builtin::field::Field;
use crate::builtin::quantity::{can_overcommit, container_resource_name, is_extended, is_huge_pages, thousandths};

const SIDES: &[&str] = &["limits", "requests"];

pub(super) fn of_container(resources: Field, pod: &Pod) {
    requirements(resources);
    let claims = resources.at("claims").gated(34);
    claims.items().for_each(|claim| pod.claims.resolve(claim.at("name").required()));
    let keyed =
        claims.items().filter_map(|claim| Some(((claim.at("name").word()?, claim.at("request").text()?), claim)));
    unique_by(keyed, "name and request");
}

/// The budget that a pod's containers share.
pub fn of_pod<'a>(resources: Field<'a>, spec: Field<'a>) {
    for (name, entry) in resources.among(SIDES).flat_map(|(_, list)| list.entries()) {
        if !matches!(name, "cpu" | "memory") && !is_huge_pages(name) {
            entry.fail_key("cannot be set for a whole pod").help("only cpu, memory and hugepages can");
        }
    }
    requirements(resources);
    resources.at("claims").must_be_empty("for a whole pod");
    let of_containers =
        |side, name| spec.list("containers").map(move |container| container.at("resources").at(side).key(name));
    for (name, request) in resources.at("requests").entries().filter(|(name, _)| matches!(*name, "cpu" | "memory")) {
        let total = of_containers("requests", name).filter_map(Field::amount).fold(0, i128::saturating_add);
        let is_short = request.amount().is_some_and(|amount| amount < total);
        request.fail_if(is_short, "is less than the containers request together");
    }
    for (name, limit) in resources.at("limits").entries().filter(|(name, _)| matches!(*name, "cpu" | "memory")) {
        for own in of_containers("limits", name).filter(|own| own.is_set() && exceeds(*own, limit)) {
            own.fail("is above the limit of the whole pod").related(limit, "the pod's limit");
        }
    }
}

pub fn overhead(list: Field) {
    amounts(list);
    huge_pages_have_company(list, &[list]);
}

pub fn exceeds(a: Field, b: Field) -> bool {
    a.amount().zip(b.amount()).is_some_and(|(a, b)| a > b)
}

fn requirements(resources: Field) {
    let (limits, requests) = (resources.at("limits"), resources.at("requests"));
    amounts(limits);
    amounts(requests);
    for (name, request) in requests.entries().filter(|_| limits.is_map()) {
        let limit = limits.key(name);
        if !limits.has_key(name) {
            request.fail_if(!can_overcommit(name), "needs a limit of the same amount");
        } else if limit.amount() < Some(0) {
            continue;
        } else if exceeds(request, limit) {
            request
                .fail("is above its limit")
                .related(limit, "the limit")
                .help("lower the request, or raise the limit");
        } else if !can_overcommit(name) && exceeds(limit, request) {
            request.fail("must equal its limit, as it cannot be overcommitted").related(limit, "the limit");
        }
    }
    huge_pages_have_company(resources, &[limits, requests]);
}

fn amounts(list: Field) {
    for (name, entry) in list.entries() {
        container_resource_name(name, entry);
        entry.amount_not_negative().only_if(is_extended(name)).amount_whole();
        if let Some(size) = name.strip_prefix("hugepages-") {
            let page = thousandths(size).filter(|page| *page > 0);
            let is_ragged = entry.amount().is_some_and(|amount| page.is_none_or(|page| amount % page != 0));
            entry.fail_if(is_ragged, "must be a whole number of pages of that size");
        }
    }
}

fn huge_pages_have_company(owner: Field, lists: &[Field]) {
    let names =
        || lists.iter().filter_map(|list| list.node()).flat_map(|list| list.entries()).map(|entry| entry.key.as_str());
    let is_alone = names().any(is_huge_pages) && !names().any(|name| matches!(name, "cpu" | "memory"));
    owner.fail_if(is_alone && lists.iter().all(|list| list.is_map()), "must set cpu or memory along with hugepages");
}
