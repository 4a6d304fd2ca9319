//! Whether an object that no manifest shows is made all the same: by a chart that is not rendered, or
//! by an operator.

use crate::kube::cluster::Scope;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::needs::{self, Key};
use crate::order::links::Model;
use crate::set::unseen::{Unseen, first_word, is_named_after};

/// The charts and paths that are not rendered, and that install into a namespace. The empty name
/// stands for any.
pub fn unseen_in<'a>(model: &Model<'a>, namespace: &str) -> Vec<&'a Unseen> {
    let mut parts = model.set.position.unseen_in(namespace);
    // A set that stands alone is in no graph.
    for (own, part) in model.set.unseen_by_namespace() {
        if namespace.is_empty() || own == namespace {
            parts.push(part);
        }
    }
    parts
}

/// A chart is the likely source of an object whose name it explains. It is so of any other too,
/// unless the repository writes such objects itself, or the object is named after `consumer`.
pub fn may_come_from_unrendered_source<'a>(
    model: &Model<'a>,
    key: Key<'a>,
    consumer: &Object,
) -> bool {
    let parts = unseen_in(model, key.namespace);
    if parts.is_empty() {
        return false;
    }
    // Charts and operators bring roles, accounts and classes under names of their own.
    let is_class =
        model.kinds.scope(key.group, key.kind) == Some(Scope::Cluster) && !key.is_custom();
    if is_class || consumer.is_role_binding() || parts.iter().any(|part| part.may_make(key)) {
        return true;
    }
    let is_consumers_own = first_word(key.name) == first_word(&consumer.name);
    !is_consumers_own && !writes_such(model, key) || may_be_made_by_operator(model, key)
}

/// An operator names what it makes after the resource that this is for, or after its kind, as in
/// `prometheus-operated`.
pub fn may_be_made_by_operator<'a>(model: &Model<'a>, key: Key<'a>) -> bool {
    if key.is_custom() {
        return false;
    }
    let word = first_word(key.name);
    let own = model.of_kinds(|kind| kind.group.contains('.'));
    let own = own.filter(|(member, _)| model.namespace(*member) == key.namespace);
    let others = model.set.position.custom_resources_in(key.namespace);
    let mut resources = own.map(|(_, it)| it).chain(others.map(|it| &*it.object));
    resources.any(|resource| {
        resource.built_in_versions.is_empty()
            && needs::may_make_others(resource.group_kind())
            && (is_named_after(key.name, &resource.name)
                || resource.is(kind::SUBSCRIPTION)
                || resource.kind.to_lowercase().starts_with(word)
                || resource.group.split(['.', '-']).any(|part| part == word))
    })
}

/// Whether the repository has an object of the key's kind in its namespace, or in the cluster for a
/// kind that has none.
pub fn writes_such<'a>(model: &Model<'a>, key: Key<'a>) -> bool {
    let (kind, position) = (key.group_kind(), &model.set.position);
    if key.namespace.is_empty() {
        let mut others = position.others_of_kind(kind);
        return key.is_custom()
            && (model.provided(kind).next().is_some() || others.next().is_some());
    }
    model.provided(kind).any(|it| it.namespace == key.namespace)
        || position
            .others_in_namespace(kind, key.namespace)
            .next()
            .is_some()
}

/// Whether an operator makes the missing object for a resource in the same namespace, as
/// CloudNativePG does `db-app` for the Cluster `db`.
pub fn is_named_after_resource<'a>(model: &Model<'a>, key: Key<'a>) -> bool {
    if !matches!(key.group_kind(), kind::SECRET | kind::SERVICE) {
        return false;
    }
    let prefixes = key.name.match_indices('-').map(|(end, _)| &key.name[..end]);
    let mut resources = prefixes.flat_map(|name| {
        needs::name_prefix_kinds().map(move |kind| Key::new(kind, key.namespace, name))
    });
    resources.any(|resource| {
        model.providers(resource).next().is_some()
            || model.set.position.other_copies(resource).next().is_some()
    })
}
