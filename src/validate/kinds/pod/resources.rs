//! Requests and limits.
//!
//! Follows `validateResourceRequirements` in Kubernetes' `pkg/apis/core/validation/validation.go`.

use rustc_hash::FxHashSet;

use super::Pod;
use crate::kube::formats::DNS_LABEL;
use crate::kube::formats::quantity::thousandths;
use crate::validate::kinds::checks::unique_by;
use crate::validate::kinds::field::FieldCursor;
use crate::validate::kinds::resource::{
    can_overcommit, container_resource_name, is_extended, is_huge_pages,
};
use crate::yaml::Node;

pub(super) fn of_container(resources: FieldCursor, pod: &Pod) {
    requirements(resources);
    resources.with("claims", |list| claims(list.gated(34), pod));
}

/// Follows `validateResourceClaimNames`.
fn claims(claims: FieldCursor, pod: &Pod) {
    let whole = claims
        .items()
        .filter(|claim| claim.at("request").is_empty());
    let whole: FxHashSet<&str> = whole
        .filter_map(|claim| claim.at("name").non_empty_text())
        .collect();
    for claim in claims.items() {
        let name = claim.at("name").required();
        let request = claim.at("request").matches(&DNS_LABEL);
        pod.claims.resolve(name);
        let is_covered = request.non_empty_text().is_some()
            && name
                .non_empty_text()
                .is_some_and(|name| whole.contains(name));
        claim.fail_if(
            is_covered,
            "asks for part of a claim that another item takes whole",
        );
    }
    let keyed = claims.items().filter_map(|claim| {
        Some((
            (
                claim.at("name").non_empty_text()?,
                claim.at("request").text()?,
            ),
            claim,
        ))
    });
    unique_by(keyed, "name and request");
}

pub fn overhead(list: FieldCursor) {
    amounts(list);
    huge_pages_have_company(list, &[list]);
}

pub fn exceeds(a: FieldCursor, b: FieldCursor) -> bool {
    a.amount().zip(b.amount()).is_some_and(|(a, b)| a > b)
}

pub(super) fn requirements(resources: FieldCursor) {
    let limits = resources.at("limits");
    let requests = resources.at("requests");
    amounts(limits);
    amounts(requests);
    if limits.is_map() {
        for (name, request) in requests.entries() {
            request_fits_limit(name, request, limits);
        }
    }
    huge_pages_have_company(resources, &[limits, requests]);
}

fn request_fits_limit<'a>(name: &'a str, request: FieldCursor<'a>, limits: FieldCursor<'a>) {
    let limit = limits.key(name);
    if !limits.has_key(name) {
        request.fail_if(!can_overcommit(name), "needs a limit of the same amount");
        return;
    }
    // A malformed or negative limit has its own finding.
    if limit.amount() < Some(0) {
        return;
    }
    if exceeds(request, limit) {
        request
            .fail("is above its limit")
            .related(limit, "the limit")
            .help("lower the request, or raise the limit");
    } else if !can_overcommit(name) && exceeds(limit, request) {
        request
            .fail("must equal its limit, as it cannot be overcommitted")
            .related(limit, "the limit");
    }
}

fn amounts(list: FieldCursor) {
    for (name, entry) in list.entries() {
        container_resource_name(name, entry);
        entry
            .amount_not_negative()
            .only_if(is_extended(name))
            .amount_whole();
        if let Some(size) = name.strip_prefix("hugepages-") {
            let page = thousandths(size).filter(|page| *page > 0);
            let is_ragged = entry
                .amount()
                .is_some_and(|amount| page.is_none_or(|page| amount % page != 0));
            entry.fail_if(is_ragged, "must be a whole number of pages of that size");
        }
    }
}

fn huge_pages_have_company(owner: FieldCursor, lists: &[FieldCursor]) {
    let is_alone = resource_names(lists).any(is_huge_pages)
        && !resource_names(lists).any(|name| matches!(name, "cpu" | "memory"));
    owner.fail_if(
        is_alone && lists.iter().all(|list| list.is_map()),
        "must set cpu or memory along with hugepages",
    );
}

fn resource_names<'a>(lists: &[FieldCursor<'a>]) -> impl Iterator<Item = &'a str> {
    lists
        .iter()
        .filter_map(|list| list.node())
        .flat_map(Node::entries)
        .map(|entry| entry.key.as_str())
}
