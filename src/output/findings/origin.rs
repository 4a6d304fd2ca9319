//! Where a finding comes from: whose set it is in, in which cluster, and in which synced chart.

use std::sync::Arc;

use super::printable;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Role};
use crate::owners::Part;
use crate::owners::argocd::IN_CLUSTER_NAME;
use crate::set::Set;

/// A printable line, such as "for: Application argocd/till, in cluster north". None if neither is
/// known.
pub fn line(finding: &Diagnostic) -> Option<String> {
    let owners = finding.owners();
    let mut parts = Vec::new();
    if !owners.is_empty() {
        parts.push(wording::some_of(owners.into_iter().map(str::to_owned)));
    }
    parts.extend(ci_values(finding));
    parts.extend(clusters(finding));
    if parts.is_empty() {
        return None;
    }
    Some(printable(&format!("for: {}", parts.join(", in "))).into_owned())
}

/// The files of `ci/` with which a chart has the finding.
pub fn ci_values(finding: &Diagnostic) -> Option<String> {
    let files = finding.ci_values();
    if files.is_empty() {
        return None;
    }
    Some(wording::some_of(files.into_iter().map(str::to_owned)))
}

/// "cluster north", or "clusters north and south". The controller's own cluster goes without saying.
pub fn clusters(finding: &Diagnostic) -> Option<String> {
    let names = finding.clusters();
    let noun = match names.len() {
        0 => return None,
        1 if names.contains(IN_CLUSTER_NAME) => return None,
        1 => "cluster",
        _ => "clusters",
    };
    Some(format!(
        "{noun} {}",
        wording::some_of(names.into_iter().map(str::to_owned))
    ))
}

/// Shows the files of a synced chart below its name and version.
pub fn name_synced_charts(set: &Set, findings: &mut [Diagnostic]) {
    for part in set.owner.iter().flat_map(|owner| &owner.parts) {
        for finding in &mut *findings {
            rename(finding, part);
        }
    }
}

fn rename(finding: &mut Diagnostic, part: &Part) {
    let mut places = vec![&mut finding.location];
    for related in &mut finding.related {
        if let Role::Peer(peer) = &mut related.role {
            rename(peer, part);
        }
        places.push(&mut related.location);
    }
    for place in places {
        if let Some(path) = part.shown_path(place.path()) {
            place.source = Arc::new(place.source.with_path(path));
        }
    }
}
