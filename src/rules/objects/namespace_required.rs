//! `namespace-required`: a namespaced object has no namespace, and the applier has no default.

use super::invalid_manifest::nameless;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::cluster::Scope;
use crate::kube::kind;
use crate::order::links::Model;
use crate::order::plan::{DefaultNamespace, MemberId};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    (0..model.plan.members.len())
        .filter_map(|member| without_namespace(model, member))
        .collect()
}

fn without_namespace(model: &Model, member: MemberId) -> Option<Diagnostic> {
    let object = model.object(member);
    let behaviour = &model.plan.behaviour;
    if behaviour.default_namespace != DefaultNamespace::None
        || !object.namespace.is_empty()
        // A hook is sent without this check, and lands in the applier's own namespace.
        || model.plan.members[member].is_hook
        || model.scope(member) != Some(Scope::Namespaced)
        // An object that has no name either is reported for that alone.
        || nameless(model, member).is_some()
    {
        return None;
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
    let message = format!(
        "{object} has no namespace, and {} supplies none",
        behaviour.actor
    );
    Some(
        object
            .error(Rule::NamespaceRequired, object.name_span(), message)
            .help(help),
    )
}
