//! The kinds that no schema was found for, over all sets.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::Report;
use crate::base::wording;

/// How many kinds the summary names.
const NAMED: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UncheckedKind<'a> {
    api_version: &'a str,
    kind: &'a str,
    count: usize,
}

/// The commonest comes first.
pub fn kinds(report: &Report) -> Vec<UncheckedKind<'_>> {
    let mut counts = BTreeMap::new();
    for (kind, count) in report.sets.iter().flat_map(|set| &set.unchecked.0) {
        *counts.entry(kind).or_default() += count;
    }
    let each = counts
        .into_iter()
        .map(|((api_version, kind), count)| UncheckedKind {
            api_version,
            kind,
            count,
        });
    let mut kinds: Vec<_> = each.collect();
    kinds.sort_by_key(|unchecked| Reverse(unchecked.count));
    kinds
}

/// The summary's sentence on the commonest kinds and the fix, with a space before it. Empty if all
/// were checked.
pub fn sentence(report: &Report) -> String {
    let kinds = kinds(report);
    if kinds.is_empty() {
        return String::new();
    }
    let mut named: Vec<String> = kinds
        .iter()
        .take(NAMED)
        .map(|unchecked| format!("{} {}", unchecked.count, unchecked.kind))
        .collect();
    if kinds.len() > NAMED {
        named.push(wording::count(kinds.len() - NAMED, "other kind"));
    }
    let listed = wording::list(named, "and");
    format!(" Unchecked: {listed}; pass the output of `kubectl get crds -o yaml` with --existing.")
}
