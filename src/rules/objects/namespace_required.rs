//! `namespace-required`: a namespaced object has no namespace, and the applier has no default.

use rustc_hash::FxHashMap;

use super::invalid_manifest::nameless;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::Scope;
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::order::plan::{DefaultNamespace, MemberId};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    if model.plan.behaviour.default_namespace != DefaultNamespace::None {
        return Vec::new();
    }
    let mut namespaced = FxHashMap::default();
    for (member, object) in model.plan.created() {
        if !object.namespace.is_empty() && model.scope(member).is_none() {
            namespaced.entry(object.group_kind()).or_insert(object);
        }
    }
    (0..model.plan.members.len())
        .filter_map(|member| without_namespace(model, member, &namespaced))
        .collect()
}

/// `namespaced` has an object with a namespace for each kind whose scope is not known.
fn without_namespace<'a>(
    model: &Model<'a>,
    member: MemberId,
    namespaced: &FxHashMap<GroupKind<'a>, &Object>,
) -> Option<Diagnostic> {
    let object = model.object(member);
    let behaviour = &model.plan.behaviour;
    if !object.namespace.is_empty()
        // A hook is sent without this check, and lands in the applier's own namespace.
        || model.plan.members[member].is_hook
        || model.scope(member) == Some(Scope::Cluster)
        // An object that has no name either is reported for that alone.
        || nameless(model, member).is_some()
    {
        return None;
    }
    if model.scope(member).is_none() {
        return Some(unlike_its_kind(
            model,
            object,
            namespaced.get(&object.group_kind())?,
        ));
    }
    let help = match model
        .provided(kind::NAMESPACE)
        .take(2)
        .collect::<Vec<_>>()
        .as_slice()
    {
        [only] => format!("add `namespace: {}` to its metadata", only.name),
        _ => "set `metadata.namespace`".to_owned(),
    };
    let mut message = format!(
        "{object} has no namespace, and {} supplies none",
        behaviour.actor
    );
    let mut severity = Severity::Error;
    if model.plan.members[member].is_tombstone {
        message += ", so this finds nothing to delete";
        severity = Severity::Warning;
    }
    let found = object.diagnostic(
        Rule::NamespaceRequired,
        severity,
        object.name_span(),
        message,
    );
    Some(found.help(help))
}

/// Where no CRD tells the scope of a kind, the other objects of the set are a sign of it.
fn unlike_its_kind(model: &Model, object: &Object, namespaced: &Object) -> Diagnostic {
    let message = format!(
        "{object} has no namespace, though another {} has one, and {} supplies none",
        object.kind, model.plan.behaviour.actor
    );
    let found = object.warning(Rule::NamespaceRequired, object.name_span(), message);
    found
        .related(namespaced.at(namespaced.namespace_span()), "this has one")
        .help("set `metadata.namespace`; or, if the kind is cluster-scoped, drop the other's")
}
