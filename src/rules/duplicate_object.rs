//! `duplicate-object`: one identity in two manifests, or one node port in two Services.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Severity};
use crate::manifest::{CORE, Object, RBAC};
use crate::model::{Model, Origin};
use crate::plan::{Duplicates, MemberId};
use crate::rule::Rule;
use crate::yaml::Node;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<Diagnostic> =
        model.plan.created().filter_map(|(member, _)| repeat(model, member)).collect();
    diagnostics.extend(against_tombstones(model));
    diagnostics.extend(node_ports(model));
    diagnostics
}

fn repeat(model: &Model, member: MemberId) -> Option<Diagnostic> {
    let (object, key, plan) = (model.object(member), model.placed(member).key(), model.plan);
    let mut earlier = model.members_named(key).take_while(|&other| other < member);
    let Some(first_id) = earlier.find(|&other| plan.members[other].meets(&plan.members[member])) else {
        let existing =
            model.providers(key).find(|provider| provider.origin == Origin::Existing && !provider.is_maker)?;
        // What the cluster has may yet be deleted or replaced first.
        return immutable_change(existing.object, object, Severity::Warning)
            .filter(|_| plan.conduct.duplicates == Duplicates::Update);
    };
    if plan.members[first_id].is_hook || plan.members[member].is_hook {
        return None;
    }
    let first = model.object(first_id);
    if plan.conduct.duplicates == Duplicates::Update
        && let Some(change) = immutable_change(first, object, Severity::Error)
    {
        return Some(change);
    }
    let is_same = first.root == object.root;
    let (severity, outcome) = match plan.conduct.duplicates {
        Duplicates::Refuse => (Severity::Error, format!("{} refuses that", plan.conduct.actor)),
        _ if is_same => (Severity::Warning, "a change to only one copy will be lost".to_owned()),
        Duplicates::Update | Duplicates::LastWins => {
            (Severity::Warning, "this copy silently replaces the first".to_owned())
        }
        Duplicates::Alternate => (Severity::Warning, "each copy overwrites the other on every pass".to_owned()),
    };
    let conditions = plan.members[first_id].condition.as_ref().zip(plan.members[member].condition.as_ref());
    let clusters = conditions.and_then(|(a, b)| a.describe_overlap(b)).map(|clusters| format!(" for {clusters}"));
    let help = match (is_same, &clusters) {
        (true, _) => "the two are the same: delete one",
        (false, Some(_)) => "delete or rename one, or annotate them so that no cluster gets both",
        (false, None) => "merge the two, or rename one",
    };
    let message = format!("{object} is defined twice{}: {outcome}", clusters.unwrap_or_default());
    Some(
        object
            .diagnostic(Rule::DuplicateObject, severity, object.name_span(), message)
            .related(first.at_name(), "first defined here")
            .help(help),
    )
}

fn immutable_fields(first: &Object) -> &'static [&'static str] {
    match (first.group.as_str(), first.kind.as_str()) {
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => &["spec.selector"],
        ("apps", "StatefulSet") => &["spec.selector", "spec.serviceName", "spec.podManagementPolicy"],
        ("batch", "Job") => &["spec.template", "spec.completionMode"],
        (RBAC, "RoleBinding" | "ClusterRoleBinding") => &["roleRef.kind", "roleRef.name"],
        (CORE, "Service") => &["spec.clusterIP"],
        (CORE, "ConfigMap" | "Secret") if first.root["immutable"].is_true() => {
            &["data", "binaryData", "stringData", "type", "immutable"]
        }
        (CORE, "Secret") => &["type"],
        (CORE, "PersistentVolumeClaim") => {
            &["spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.volumeName"]
        }
        ("storage.k8s.io", "StorageClass") => &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"],
        ("scheduling.k8s.io", "PriorityClass") => &["value", "preemptionPolicy"],
        ("node.k8s.io", "RuntimeClass") => &["handler"],
        ("networking.k8s.io", "IngressClass") => &["spec.controller"],
        _ if first.is_crd() => &["spec.scope", "spec.names.kind"],
        _ => &[],
    }
}

/// Only a field that both copies set is compared: an absent one may default to the other's value.
fn immutable_change(first: &Object, second: &Object, severity: Severity) -> Option<Diagnostic> {
    fn at<'a>(object: &'a Object, path: &str) -> Option<&'a Node> {
        path.split('.').try_fold(&object.root, |node, key| node.get(key)).filter(|node| node.as_str() != Some(""))
    }
    // The server fills in a template, so a dump of one never equals its manifest.
    let is_comparable = |path: &str| severity == Severity::Error || path != "spec.template";
    immutable_fields(first).iter().filter(|path| is_comparable(path)).find_map(|path| {
        let (old, new) = at(first, path).zip(at(second, path)).filter(|(old, new)| old != new)?;
        let message = format!("{second} exists by then, and this copy changes `{path}`, which is immutable");
        let diagnostic =
            second.diagnostic(Rule::DuplicateObject, severity, new.span, message).field(*path).label("refused");
        Some(
            diagnostic
                .related(first.at(old.span), "first set here")
                .help("make the two agree, or give this object another name"),
        )
    })
}

fn against_tombstones(model: &Model) -> Vec<Diagnostic> {
    let tombstones = model.plan.members.iter().enumerate().filter(|(_, member)| member.is_tombstone);
    let report = |(id, member): (MemberId, &crate::plan::Member)| {
        let live = model.members_named(model.placed(id).key()).find(|&live| model.plan.members[live].meets(member))?;
        let message = format!("{} is both created and marked for deletion", member.object);
        let diagnostic = member.object.warning(Rule::DuplicateObject, member.object.name_span(), message);
        Some(diagnostic.related(model.object(live).at_name(), "created here").help("delete one of the two manifests"))
    };
    tombstones.filter_map(report).collect()
}

fn node_ports(model: &Model) -> Vec<Diagnostic> {
    let existing = model.set.existing_objects().map(|object| (None, model.kinds.place(object, "")));
    let services = existing.chain(model.plan.created().map(|(id, _)| (Some(id), model.placed(id))));
    let (mut taken, mut diagnostics) = (FxHashMap::default(), Vec::new());
    for (member, placed) in services.filter(|(_, placed)| placed.object.is(CORE, "Service")) {
        let (service, spec) = (placed.object, placed.object.spec());
        let ports = spec["ports"].items().iter().map(|port| &port["nodePort"]).chain([&spec["healthCheckNodePort"]]);
        for (port, number) in ports.filter_map(|port| Some((port, port.as_int().filter(|number| *number > 0)?))) {
            let (owner_id, owner, span) = *taken.entry(number).or_insert((member, placed, port.span));
            let together =
                owner_id.zip(member).is_none_or(|(a, b)| model.plan.members[a].meets(&model.plan.members[b]));
            let may_be_same = owner.object.name == service.name
                && (owner.namespace == placed.namespace || owner.namespace.is_empty() || placed.namespace.is_empty());
            if member.is_some() && together && !may_be_same {
                let message = format!("{service} asks for node port {number}, which {} has taken", owner.object);
                let diagnostic = service
                    .error(Rule::DuplicateObject, port.span, message)
                    .related(owner.object.at(span), "taken here");
                diagnostics.push(diagnostic.help("pick another port, or leave it out and let the server choose"));
            }
        }
    }
    diagnostics
}
