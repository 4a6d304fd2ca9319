//! Providers and references that the user declares for custom kinds.

use super::{AppliedObject, Generated, Key};
use crate::kube::kind::GroupKind;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Provides,
    Needs,
}

/// "An object of this kind provides, or needs, the object that this field names."
#[derive(Clone, Debug)]
pub struct Declaration {
    pub role: Role,
    pub group: String,
    pub kind: String,
    pub target_group: String,
    pub target_kind: String,
    /// Keys joined by dots. A list on the way stands for each of its items.
    pub name_path: String,
    /// Without one, the target is in the object's own namespace.
    pub namespace_path: Option<String>,
}

pub(super) fn targets<'a>(
    applied: AppliedObject<'a>,
    declarations: &'a [Declaration],
    role: Role,
) -> impl Iterator<Item = Generated<'a>> {
    let applies = move |declaration: &&Declaration| {
        declaration.role == role && applied.object.is(GroupKind::new(&declaration.group, &declaration.kind))
    };
    declarations.iter().filter(applies).flat_map(move |declaration| {
        let names = select(&applied.object.root, &declaration.name_path);
        let namespaces =
            declaration.namespace_path.as_ref().map(|path| select(&applied.object.root, path)).unwrap_or_default();
        names.into_iter().enumerate().filter(|(_, name)| !name.text().is_empty()).map(move |(index, name)| {
            let namespace = namespaces
                .get(index)
                .or(namespaces.first())
                .and_then(|node| node.as_str())
                .unwrap_or(applied.namespace);
            let key =
                Key { group: &declaration.target_group, kind: &declaration.target_kind, namespace, name: name.text() };
            Generated { key, span: name.span }
        })
    })
}

fn select<'a>(root: &'a Node, path: &str) -> Vec<&'a Node> {
    let each = |node: &'a Node| if node.is_sequence() { node.items() } else { std::slice::from_ref(node) };
    path.split('.').fold(vec![root], |nodes, key| nodes.into_iter().flat_map(|node| each(&node[key])).collect())
}
