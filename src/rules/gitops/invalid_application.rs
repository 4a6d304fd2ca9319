//! `invalid-application`: Argo CD refuses an Application, or two ApplicationSets fight over one.
//!
//! The faults of one ApplicationSet take the repository to find, so they come with the set: see
//! `owners/argocd/application_set`. Follows `createOrUpdateInCluster` in Argo CD's
//! `applicationset/controllers/applicationset_controller.go`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::followed::deployed_from;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{APPLICATION, APPLICATION_SET};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::owners::argocd::Certainty;
use crate::owners::{Deployed, Destination, Owner, Owners};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut diagnostics = namesakes(model);
    for (_, object) in model.of_kinds(|kind| kind == APPLICATION) {
        diagnostics.extend(refusal(model, object));
    }
    diagnostics
}

fn refusal(model: &Model, object: &Object) -> Option<Diagnostic> {
    let owner = Owner::read(object)?;
    let fault = owner.application()?.fault.as_ref()?;
    // A script may put nothing in the place of a placeholder.
    if owner.mentions(&|text| model.set.placeholders.is_match(text)) {
        return None;
    }
    let message = format!("{object} {}, so Argo CD syncs nothing", fault.problem);
    let finding = object.error(Rule::InvalidApplication, fault.span, message);
    Some(finding.help(&fault.help))
}

/// One finding for each two ApplicationSets that generate one name, if either is in the set.
fn namesakes(model: &Model) -> Vec<Diagnostic> {
    let owners = &*model.set.owners;
    let mut own = Vec::new();
    for (_, object) in model.of_kinds(|kind| kind == APPLICATION_SET) {
        own.extend(deployed_from(model, object));
    }
    if own.is_empty() {
        return Vec::new();
    }
    let mut by_name = FxHashMap::<&str, Vec<&Deployed>>::default();
    for owner in owners.of_kind(APPLICATION_SET, None) {
        if let Some(name) = sure_name(owner) {
            by_name.entry(name).or_default().push(owner);
        }
    }
    let mut diagnostics = Vec::new();
    let mut reported = FxHashSet::default();
    for one in own {
        let others = sure_name(one).and_then(|name| by_name.get(name));
        for &other in others.into_iter().flatten() {
            let mut pair = [one, other];
            pair.sort_by_key(|owner| owner.id);
            if let Some(severity) = clash(owners, pair)
                && reported.insert(pair.map(|owner| &owner.object.name))
            {
                diagnostics.push(report(pair, severity));
            }
        }
    }
    diagnostics
}

fn sure_name(owner: &Deployed) -> Option<&str> {
    let generation = owner.generation()?;
    let is_sure = generation.certainty == Certainty::Sure && !generation.may_change_template;
    owner
        .name
        .known()
        .filter(|_| is_sure && !owner.tree.is_switched_off)
}

/// None unless the two ApplicationSets may be in one namespace of one cluster.
fn clash(owners: &Owners, [one, other]: [&Deployed; 2]) -> Option<Severity> {
    let [(cluster, namespace), (other_cluster, other_namespace)] =
        [one, other].map(|owner| place_of(owners, owner));
    if one.object.name == other.object.name
        || !owners.trees.may_see(&one.tree, &other.tree)
        || cluster.differs_from(other_cluster)
        || namespace != other_namespace
    {
        return None;
    }
    // Root files that nothing builds together may each be applied by hand, to any cluster.
    let are_applied_together = one.tree == other.tree
        && one.parent == other.parent
        && (one.parent.is_some()
            || one.built_in.is_some()
            || one.object.source.path == other.object.source.path);
    let are_in_one_tree = one.tree == other.tree
        && one.parent.is_some()
        && other.parent.is_some()
        && *cluster != Destination::Unknown
        && cluster == other_cluster
        && !namespace.is_empty();
    Some(if are_applied_together || are_in_one_tree {
        Severity::Error
    } else {
        Severity::Warning
    })
}

/// The cluster and the namespace that the owner's ApplicationSet is sent to.
fn place_of<'a>(owners: &'a Owners, owner: &'a Deployed) -> (&'a Destination, &'a str) {
    let written = owner.object.namespace.as_str();
    match owner.parent.map(|parent| &owners.all()[parent]) {
        Some(parent) if written.is_empty() => (
            &parent.destination,
            parent.known_namespace().unwrap_or_default(),
        ),
        Some(parent) => (&parent.destination, written),
        None => (&Destination::Own, written),
    }
}

fn report([first, second]: [&Deployed; 2], severity: Severity) -> Diagnostic {
    let message = format!(
        "ApplicationSets {} and {} both generate {}, and only one can own it",
        first.object.name, second.object.name, second.title
    );
    let span = second.object.name_span();
    (second
        .object
        .diagnostic(Rule::InvalidApplication, severity, span, message))
    .related(first.object.at_name(), "the other ApplicationSet")
    .help("give the Applications of each a prefix of their own, or narrow one generator")
}
