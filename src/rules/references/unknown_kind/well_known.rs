//! A slip in the kind, group or version of a well-known custom resource, whose CRD is not in the
//! files.
//!
//! These are at most warnings: the tables describe one release of each operator, and the cluster
//! may run another.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::{catalog, openshift};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::order::links::Model;

/// Operators name their kinds alike, as `TCPRoute` and `TLSRoute`, so one that is not listed is
/// often near one that is.
const MAX_EDITS_IN_KIND: usize = 2;

/// None if the object's kind is well known as it is written, or is like no well-known one.
pub fn slip<'a>(model: &Model<'a>, object: &'a Object) -> Option<Diagnostic> {
    let versions = versions(object.group_kind());
    if versions.is_empty() {
        misspelt_kind(object).or_else(|| wrong_group(object))
    } else if versions.contains(&object.version.as_str()) {
        None
    } else {
        Some(unknown_version(model, object, &versions))
    }
}

fn kinds() -> impl Iterator<Item = GroupKind<'static>> {
    let of_catalog = catalog::kinds()
        .iter()
        .map(|known| GroupKind::new(known.group, known.kind));
    of_catalog.chain(openshift::kinds().map(|known| GroupKind::new(known.group, known.kind)))
}

/// The known versions of a kind. The preferred one comes first.
fn versions(GroupKind { group, kind }: GroupKind) -> Vec<&'static str> {
    let of_catalog = catalog::kind(group, kind)
        .into_iter()
        .flat_map(catalog::CatalogKind::versions);
    of_catalog
        .chain(
            openshift::kind(group, kind)
                .into_iter()
                .flat_map(openshift::OpenShiftKind::versions),
        )
        .collect()
}

/// Points at `kind` even if `apiVersion` is wrong. Every finding of this rule does, so one ignore
/// covers both causes.
fn finding(object: &Object, help: String) -> Diagnostic {
    let message = format!("{} has no known kind {}", object.api_version, object.kind);
    object
        .warning(Rule::UnknownKind, object.kind_span(), message)
        .label("not known in this apiVersion")
        .help(help)
}

fn misspelt_kind(object: &Object) -> Option<Diagnostic> {
    let in_group = kinds()
        .filter(|known| known.group == object.group)
        .map(|known| known.kind);
    let meant = wording::nearest(&object.kind, in_group)?;
    let edits = strsim::osa_distance(&object.kind.to_lowercase(), &meant.to_lowercase());
    if edits > MAX_EDITS_IN_KIND {
        return None;
    }
    Some(finding(object, wording::did_you_mean(meant)))
}

/// The group is misspelt, or is another of the same project: a HelmRelease is not in
/// `source.toolkit.fluxcd.io`.
fn wrong_group(object: &Object) -> Option<Diagnostic> {
    let groups = kinds()
        .filter(|known| known.kind == object.kind)
        .map(|known| known.group);
    let meant = if kinds().any(|known| known.group == object.group) {
        groups
            .filter(|group| is_same_project(group, &object.group))
            .min()
    } else {
        wording::nearest(&object.group, groups)
    }?;
    let versions = versions(GroupKind::new(meant, &object.kind));
    let version = versions
        .iter()
        .find(|version| **version == object.version)
        .or(versions.first())?;
    Some(finding(
        object,
        wording::did_you_mean(format_args!("apiVersion: {meant}/{version}")),
    ))
}

/// Whether both groups are in one domain. Unrelated projects share those of Kubernetes and
/// OpenShift.
fn is_same_project(one: &str, other: &str) -> bool {
    one.rsplit('.').take(2).eq(other.rsplit('.').take(2))
        && ![".k8s.io", ".x-k8s.io", ".openshift.io"]
            .iter()
            .any(|shared| one.ends_with(shared))
}

fn unknown_version<'a>(model: &Model<'a>, object: &'a Object, known: &[&str]) -> Diagnostic {
    let preferred = known[0];
    let found = finding(
        object,
        wording::did_you_mean(format_args!("apiVersion: {}/{preferred}", object.group)),
    );
    let is_behind = catalog::kind(&object.group, &object.kind).is_none_or(|known| known.is_behind);
    if is_behind && may_follow(&object.version, preferred) && !is_odd_one_out(model, object, known)
    {
        let message = format!(
            "{} is not checked in {}, which may be newer than {preferred}",
            object.kind, object.api_version
        );
        let help = "if the cluster serves that version, pass its CRD with --existing";
        return Diagnostic {
            severity: Severity::Note,
            message,
            ..found
        }
        .help(help);
    }
    found
}

/// Whether the cluster has other objects of the kind, and all of them are in a `known` version. Nothing
/// then suggests that its operator is newer.
fn is_odd_one_out<'a>(model: &Model<'a>, object: &'a Object, known: &[&str]) -> bool {
    let all = model.anywhere(object.group_kind()).map(|it| it.object);
    let mut others = all
        .filter(|it| it.source.path != object.source.path)
        .peekable();
    others.peek().is_some() && others.all(|it| known.contains(&it.version.as_str()))
}

/// Whether a project whose newest version is `known` could since have released `version`: an API
/// that is not stable yet moves on within its major number.
fn may_follow(version: &str, known: &str) -> bool {
    maturity(version)
        .zip(maturity(known))
        .is_some_and(|(new, old)| new.0 == old.0 && new > old)
}

/// The major number, the stage from alpha to stable, and the number within the stage.
fn maturity(version: &str) -> Option<(u8, usize, u8)> {
    let numbers = version.strip_prefix('v')?;
    for (stage, word) in ["alpha", "beta"].into_iter().enumerate() {
        if let Some((major, within)) = numbers.split_once(word) {
            return Some((major.parse().ok()?, stage, within.parse().ok()?));
        }
    }
    Some((numbers.parse().ok()?, 2, 0))
}
