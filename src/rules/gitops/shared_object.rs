//! `duplicate-object`, across sets: two owners apply one object to one cluster, and fight over it.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::Scope;
use crate::kube::keys::FLUX_SSA;
use crate::kube::manifest::Object;
use crate::kube::manifest::hooks::{ARGO_HOOK, HELM_HOOK};
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::owners::argocd::Generation;
use crate::owners::{Deployed, OwnerKind, has_unknown_part};
use crate::rules::group_by;
use crate::set::graph::{Manner, Provision};

/// More owners than this are not looked for, so that an object which thousands share stays cheap.
const MAX_RIVALS: usize = 16;

/// A member, and its copies in the sets of other owners.
struct Contested<'a> {
    object: &'a Object,
    rivals: Vec<(&'a Deployed, &'a Provision)>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let Some(owner) = model.set.owner.as_deref().filter(|owner| is_certain(owner)) else {
        return Vec::new();
    };
    let created = model.plan.created();
    let contested = created.filter_map(|(member, _)| contested(model, owner, member));
    let groups = group_by(contested, |it| {
        it.rivals
            .iter()
            .map(|(rival, _)| rival.id)
            .collect::<Vec<_>>()
    });
    groups
        .into_iter()
        .map(|group| report(model, owner, group))
        .collect()
}

/// An owner that is known only in part may be for another cluster, or may rename its objects.
fn is_certain(owner: &Deployed) -> bool {
    !owner.is_partial && !owner.generation().is_some_and(Generation::rests_on_guess)
}

fn contested<'a>(model: &Model<'a>, owner: &Deployed, member: MemberId) -> Option<Contested<'a>> {
    let (object, key, position) = (model.object(member), model.key(member), &model.set.position);
    let has_place = !key.namespace.is_empty() || model.scope(member) == Some(Scope::Cluster);
    if !has_place
        || has_unknown_part(key.name)
        || has_unknown_part(key.namespace)
        || model.plan.members[member].is_hook
        || yields(owner, object)
    {
        return None;
    }
    let mut rivals = Vec::new();
    for copy in position.other_copies(key) {
        if let (set, Some(rival)) = position.set_of(copy)
            && copy.manner == Manner::Itself
            && namespace_of(copy, rival, key.namespace) == key.namespace
            && position.is_in_same_cluster(set)
            && position.is_built(set)
            && is_certain(rival)
            && rival.title != owner.title
            && !yields(rival, &copy.object)
            && !(object.is_namespace() && is_same_namespace(object, &copy.object))
        {
            rivals.push((rival, copy));
        }
        if rivals.len() == MAX_RIVALS {
            break;
        }
    }
    rivals.sort_by_key(|(rival, _)| &rival.title);
    rivals.dedup_by_key(|(rival, _)| rival.id);
    if rivals.is_empty() {
        None
    } else {
        Some(Contested { object, rivals })
    }
}

/// The graph leaves the namespace of a custom kind open, since it does not know the kind's scope.
fn namespace_of<'a>(copy: &'a Provision, owner: &'a Deployed, own: &str) -> &'a str {
    match copy.key().namespace {
        "" if !own.is_empty() => owner.known_namespace().unwrap_or_default(),
        namespace => namespace,
    }
}

/// Whether the owner leaves the object to whoever has it already, or does not keep it at all.
fn yields(owner: &Deployed, object: &Object) -> bool {
    let annotations = object.annotations();
    match owner.kind {
        OwnerKind::Kustomization(_) => annotations
            .get(FLUX_SSA)
            .or(object.labels().get(FLUX_SSA))
            .is_some(),
        OwnerKind::HelmRelease(_) => {
            object.is_crd() && object.source.path.iter().any(|part| part == "crds")
                || annotations.get(HELM_HOOK).is_some()
        }
        OwnerKind::Application(_) => annotations
            .get(ARGO_HOOK)
            .or(annotations.get(HELM_HOOK))
            .is_some(),
    }
}

fn is_same_namespace(own: &Object, other: &Object) -> bool {
    own.labels().to_json() == other.labels().to_json()
        && own.annotations().to_json() == other.annotations().to_json()
}

/// Each of the owners' sets gives the same finding, at the same place, so that a report has it once.
fn report(model: &Model, owner: &Deployed, mut group: Vec<Contested>) -> Diagnostic {
    group.sort_by_key(|it| (&it.object.kind, &it.object.name, &it.object.namespace));
    let Contested { object, rivals } = &group[0];
    let mut copies = vec![(owner, object.at_name())];
    for (rival, copy) in rivals {
        copies.push((rival, model.set.position.location(copy)));
    }
    copies.sort_by_key(|(owner, _)| &owner.title);
    let titles = wording::some_of(copies.iter().map(|(owner, _)| owner.title.clone()));
    let more = match group.len() - 1 {
        0 => String::new(),
        others => format!(" and {}", wording::count(others, "other object")),
    };
    let releases = copies.iter().filter_map(|(owner, _)| owner.helm_release());
    let (severity, outcome) = if releases.filter(|it| !it.takes_ownership).count() > 1 {
        (Severity::Error, "Helm refuses the second release")
    } else {
        (
            Severity::Warning,
            "each takes it from the other, and may delete it for both",
        )
    };
    let message = format!(
        "{titles} apply the same {} {}{more}: {outcome}",
        object.kind, object.name
    );
    let last = &copies[copies.len() - 1].0.object;
    let places = copies
        .iter()
        .map(|(owner, place)| (place.clone(), format!("applied by {}", owner.title)));
    last.diagnostic(Rule::DuplicateObject, severity, last.name_span(), message)
        .related_all(places)
        .help("leave it to one of them, or give each its own name")
}
