//! `unknown-kind`: neither Kubernetes, the platform nor a CRD serves an object's kind.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::cluster::{kubernetes, openshift};
use crate::kube::manifest::{OLM, Object};
use crate::kube::needs::When;
use crate::kube::target::Platform;
use crate::order::links::{Link, Model, Resolution, crd_versions};
use crate::order::plan::UnknownKind;
use crate::rules::{MOST_SUGGESTIONS, group_by, merge_consumers};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let absent =
        model.links().filter(|link| link.need.when == When::Lookup && matches!(link.resolution, Resolution::Absent));
    let kinds = group_by(absent, |link| (&model.object(link.consumer).api_version, link.need.requirement));
    let should_suggest = kinds.len() <= MOST_SUGGESTIONS;
    let (mut diagnostics, mut unexplained) = (Vec::new(), Vec::new());
    let deleted: Vec<&Object> = model.plan.tombstones().filter(|tombstone| tombstone.is_crd()).collect();
    let explain = |link: &Link| {
        let object = model.object(link.consumer);
        deleted_crd(&deleted, object)
            .or_else(|| unserved_version(model, object))
            .or_else(|| not_built_in(model, object))
            .or_else(|| should_suggest.then(|| misspelt_custom(model, object)).flatten())
    };
    for links in kinds {
        match merge_consumers(model, links.iter().map_while(|&link| Some((link, explain(link)?)))) {
            Some(diagnostic) => diagnostics.push(diagnostic),
            None => unexplained.extend(links),
        }
    }
    // One operator that is not installed accounts for all the kinds of its group.
    let installer = (!unexplained.is_empty())
        .then(|| model.plan.created().map(|(_, object)| object).find(|object| object.installs_crds()))
        .flatten();
    let is_expected = |link: &Link| model.plan.members[link.consumer].unknown_kind == UnknownKind::Expected;
    unexplained.retain(|link| !is_expected(link) && !model.set.position.follows_installer());
    let by_group = group_by(unexplained, |link| &model.object(link.consumer).group);
    diagnostics.extend(by_group.iter().map(|links| undefined(model, links, installer)));
    diagnostics
}

fn deleted_crd(deleted: &[&Object], object: &Object) -> Option<Diagnostic> {
    // A manifest that deletes a CRD often has no spec, so the kind is matched against the plural in the CRD's name.
    let defines = |crd: &Object| {
        crd.name.split_once('.').is_some_and(|(plural, group)| {
            group == object.group && plural.starts_with(object.kind.to_lowercase().trim_end_matches('y'))
        })
    };
    let crd = deleted.iter().find(|crd| defines(crd))?;
    let message = format!("the CRD of {object} is marked for deletion, so a new cluster never serves its kind");
    let diagnostic =
        object.error(Rule::UnknownKind, object.kind_span(), message).related(crd.at_name(), "never created");
    Some(diagnostic.help("remove this manifest: deleting the CRD deletes its resources too"))
}

fn unserved_version<'a>(model: &Model<'a>, object: &'a Object) -> Option<Diagnostic> {
    let (span, version) = (object.api_version_span(), &object.version);
    let use_one = |served: Vec<&str>| match served.as_slice() {
        [] => "mark a version of the CRD as served".to_owned(),
        _ => format!("use {}", wording::list(served.iter().map(|version| format!("{}/{version}", object.group)), "or")),
    };
    if let Some(crd) = model.kinds.crds(&object.group, &object.kind).first() {
        let message = format!("{object} uses version {version}, which its CRD does not serve");
        let versions = crd.object.spec().entry("versions").map_or(crd.span, |entry| entry.key_span);
        let diagnostic =
            object.error(Rule::UnknownKind, span, message).related(crd.object.at(versions), "the CRD's versions");
        return Some(diagnostic.help(use_one(crd_versions(crd.object).collect())));
    }
    // Only a warning: the table describes one release, and the cluster may run another.
    let known = model.kinds.of_platform(&object.group, &object.kind)?;
    let message = format!("{object} uses version {version}, which current OpenShift does not serve");
    Some(object.warning(Rule::UnknownKind, span, message).help(use_one(known.versions().collect())))
}

/// Reports a kind that no CRD can supply: its group is one of Kubernetes' own, is a typo of one, or has no dot.
fn not_built_in(model: &Model, object: &Object) -> Option<Diagnostic> {
    let served = || kubernetes::apis().filter(|api| api.is_served_in(model.set.target.version));
    let is_own_group = served().any(|api| api.group == object.group);
    let namesake = served()
        .filter(|api| api.kind == object.kind)
        .max_by_key(|api| (api.group.is_empty(), std::cmp::Reverse(api.version.len()), api.version));
    let is_group_typo = namesake.is_some_and(|api| wording::nearest(&object.group, [api.group]).is_some());
    if object.group.contains('.') && !is_own_group && !is_group_typo {
        return None;
    }
    let message = format!("Kubernetes has no kind {} in {}", object.kind, object.api_version);
    let in_group = served().filter(|api| api.group == object.group).map(|api| api.kind);
    let of_platform = openshift::kinds()
        .filter(|known| known.kind == object.kind)
        .map(|known| (known.group, known.versions().next()))
        .min();
    let (span, help) = if let Some(api) = namesake {
        (object.api_version_span(), format!("did you mean `apiVersion: {}`?", api.api_version()))
    } else if let Some(meant) = wording::nearest(&object.kind, in_group)
        .or_else(|| wording::nearest(&object.kind, served().map(|api| api.kind)))
    {
        (object.kind_span(), wording::did_you_mean(meant))
    } else if let Some((group, Some(version))) = of_platform {
        (object.api_version_span(), format!("did you mean OpenShift's `apiVersion: {group}/{version}`?"))
    } else {
        (object.api_version_span(), "a custom kind's apiVersion is its CRD's group, a slash and a version".to_owned())
    };
    Some(object.error(Rule::UnknownKind, span, message).help(help))
}

fn misspelt_custom<'a>(model: &Model<'a>, object: &'a Object) -> Option<Diagnostic> {
    let message = format!("nothing here defines kind {} in {}", object.kind, object.api_version);
    let platform = (model.set.target.platform == Platform::OpenShift).then(openshift::kinds).into_iter().flatten();
    let known: Vec<(&str, &str)> =
        model.kinds.custom().chain(platform.map(|known| (known.group, known.kind))).collect();
    let in_group = known.iter().filter(|(group, _)| *group == object.group).map(|(_, kind)| *kind);
    let (diagnostic, crds) = if let Some(meant) = wording::nearest(&object.kind, in_group) {
        let crds = model.kinds.crds(&object.group, meant);
        // Two kinds of one group that differ only in case would claim the same singular name.
        let report = if meant.eq_ignore_ascii_case(&object.kind) { Object::error } else { Object::warning };
        (report(object, Rule::UnknownKind, object.kind_span(), message).help(wording::did_you_mean(meant)), crds)
    } else {
        let meant = wording::nearest(
            &object.group,
            known.iter().filter(|(_, kind)| *kind == object.kind).map(|(group, _)| *group),
        )?;
        let diagnostic = object.warning(Rule::UnknownKind, object.api_version_span(), message);
        (diagnostic.help(format!("did you mean the group `{meant}`?")), model.kinds.crds(meant, &object.kind))
    };
    Some(diagnostic.related_all(crds.first().map(|crd| (crd.location(), "a similar kind is defined here"))))
}

fn undefined(model: &Model, links: &[&Link], installer: Option<&Object>) -> Diagnostic {
    let object = model.object(links[0].consumer);
    let kinds = group_by(links, |link| link.need.requirement);
    let kinds = wording::list(kinds.iter().map(|links| &model.object(links[0].consumer).kind), "or");
    let message = format!("nothing here defines {kinds} ({})", object.group);
    let diagnostic = object.warning(Rule::UnknownKind, object.kind_span(), message).label("no CRD for this kind");
    let is_retried = model.plan.retries_unknown_kind(links[0].consumer);
    let diagnostic = match installer {
        _ if object.group == OLM => {
            diagnostic.help("these need OLM: pass --platform openshift, or list its CRDs as existing")
        }
        Some(installer) => {
            diagnostic.related(installer.at_name(), "its operator may bring the CRD").help(if is_retried {
                "if that operator brings it, this heals once the operator is installed".to_owned()
            } else {
                format!(
                    "if that operator brings it, {} will not wait for it: {}",
                    model.plan.behaviour.actor,
                    model.plan.behaviour.advice.wait_for_operator()
                )
            })
        }
        None => diagnostic
            .help("add the CRD; or, if the cluster has it, pass it with --existing, and these objects get checked too"),
    };
    diagnostic.related_all(links[1..].iter().map(|link| {
        let other = model.object(link.consumer);
        (other.at(link.need.span), format!("nor for {other}"))
    }))
}
