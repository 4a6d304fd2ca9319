//! What custom kinds refer to and generate, as data: the bundled `schemas/references.yaml`, and the
//! config's `kinds`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{AppliedObject, GeneratedObject, Key, text_or};
use crate::kube::kind::GroupKind;
use crate::yaml::{self, Node};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with `group` and `kind`")]
pub struct Declaration {
    pub group: String,
    pub kind: String,
    #[serde(default)]
    pub provides: Vec<DeclaredTarget>,
    #[serde(default)]
    pub references: Vec<DeclaredTarget>,
}

/// The object that some fields name. A field is keys joined by dots, and a list on the way stands
/// for each of its items.
#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a mapping with `kind` and `name-field`"
)]
pub struct DeclaredTarget {
    #[serde(default)]
    pub group: String,
    pub kind: String,
    pub name_field: String,
    /// Read where `name_field` is not set.
    pub default_name_field: Option<String>,
    /// Without one, the target is in the object's own namespace.
    pub namespace_field: Option<String>,
    #[serde(default)]
    pub any_namespace: bool,
    /// Where an object sets these two fields, their values replace `group` and `kind`.
    pub group_field: Option<String>,
    pub kind_field: Option<String>,
    /// Where an object sets this field to true, the target need not exist.
    pub optional_field: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Bundled {
    installed: Vec<Installed>,
    name_prefixes: Vec<KindName>,
    passive: Vec<String>,
    kinds: Vec<Declaration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Installed {
    group: String,
    kind: String,
    name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KindName {
    group: String,
    kind: String,
}

static BUNDLED: LazyLock<Bundled> = LazyLock::new(|| {
    let root = yaml::roots(include_str!("../../../schemas/references.yaml")).next();
    root.and_then(|root| serde_json::from_value(root.to_json()).ok())
        .expect("the bundled references are valid")
});

/// The names of the objects of this kind that come with their operator's installation.
pub fn installed_names(kind: GroupKind) -> impl Iterator<Item = &'static str> {
    // Only custom kinds are listed, so a set without any never pays for reading the list.
    let installed = if kind.group.contains('.') {
        BUNDLED.installed.as_slice()
    } else {
        &[]
    };
    installed
        .iter()
        .filter(move |object| kind == GroupKind::new(&object.group, &object.kind))
        .map(|object| object.name.as_str())
}

/// The kinds whose operator names the Secrets and Services that it makes after the resource.
pub fn name_prefix_kinds() -> impl Iterator<Item = GroupKind<'static>> {
    BUNDLED
        .name_prefixes
        .iter()
        .map(|known| GroupKind::new(&known.group, &known.kind))
}

/// False for a custom kind whose operator is known to make nothing for it, beyond what is declared.
pub fn may_make_others(GroupKind { group, kind }: GroupKind) -> bool {
    let mut known = BUNDLED.passive.iter();
    !known.any(|it| it == group || it.split_once('/') == Some((group, kind)))
}

pub(super) fn provided<'a>(
    applied: AppliedObject<'a>,
    own: &'a [Declaration],
) -> impl Iterator<Item = GeneratedObject<'a>> {
    of_kind(applied, own)
        .flat_map(|declaration| &declaration.provides)
        .flat_map(move |target| target.find(applied))
}

pub(super) fn referenced<'a>(
    applied: AppliedObject<'a>,
    own: &'a [Declaration],
) -> impl Iterator<Item = GeneratedObject<'a>> {
    of_kind(applied, own)
        .flat_map(|declaration| &declaration.references)
        .flat_map(move |target| target.find(applied))
}

fn of_kind<'a>(
    AppliedObject { object, .. }: AppliedObject<'a>,
    own: &'a [Declaration],
) -> impl Iterator<Item = &'a Declaration> {
    let bundled = if object.built_in_versions.is_empty() {
        BUNDLED.kinds.as_slice()
    } else {
        &[]
    };
    bundled
        .iter()
        .chain(own)
        .filter(|declaration| object.is(GroupKind::new(&declaration.group, &declaration.kind)))
}

impl DeclaredTarget {
    fn find<'a>(
        &'a self,
        AppliedObject { object, namespace }: AppliedObject<'a>,
    ) -> Vec<GeneratedObject<'a>> {
        let mut names = Trail::all(&object.root, &self.name_field);
        if names.is_empty()
            && let Some(field) = &self.default_name_field
        {
            names = Trail::all(&object.root, field);
        }
        let mut targets = Vec::new();
        for name in names {
            if name.beside(self.optional_field.as_deref()).is_true() {
                continue;
            }
            // An empty group is the core group.
            let group = name
                .beside(self.group_field.as_deref())
                .as_str()
                .unwrap_or(&self.group);
            let kind = text_or(name.beside(self.kind_field.as_deref()), &self.kind);
            let namespace = if self.any_namespace {
                ""
            } else {
                text_or(name.beside(self.namespace_field.as_deref()), namespace)
            };
            let key = Key {
                group,
                kind,
                namespace,
                name: name.end().text(),
            };
            targets.push(GeneratedObject {
                key,
                span: name.end().span,
            });
        }
        targets
    }
}

/// The way from an object's root to one value of a field.
#[derive(Clone)]
struct Trail<'a> {
    field: &'a str,
    /// The root, and then one node for each key.
    nodes: Vec<&'a Node>,
}

impl<'a> Trail<'a> {
    /// A trail to each value of `field` that is a string, and not empty.
    fn all(root: &'a Node, field: &'a str) -> Vec<Self> {
        let mut trails = vec![Self {
            field,
            nodes: vec![root],
        }];
        for key in field.split('.') {
            let mut longer = Vec::new();
            for trail in &trails {
                for node in each(&trail.end()[key]) {
                    longer.push(Self {
                        field,
                        nodes: [&trail.nodes[..], &[node]].concat(),
                    });
                }
            }
            trails = longer;
        }
        trails.retain(|trail| !trail.end().text().is_empty());
        trails
    }

    fn end(&self) -> &'a Node {
        self.nodes[self.nodes.len() - 1]
    }

    /// Another field, within the same list items as far as the two fields go together.
    fn beside(&self, other: Option<&str>) -> &'a Node {
        let Some(other) = other else {
            return &yaml::ABSENT;
        };
        let shared = self
            .field
            .split('.')
            .zip(other.split('.'))
            .take_while(|(own, other)| own == other)
            .count();
        other
            .split('.')
            .skip(shared)
            .fold(self.nodes[shared], |node, key| {
                each(&node[key]).first().unwrap_or(&yaml::ABSENT)
            })
    }
}

fn each(node: &Node) -> &[Node] {
    if node.is_sequence() {
        node.items()
    } else {
        std::slice::from_ref(node)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::manifest::object;

    #[test]
    fn each_item_of_a_list_has_its_own_kind_and_namespace() {
        let route = object(
            "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nspec:\n  parentRefs:\n  \
             - {name: inner}\n  - {name: outer, namespace: edge}\n  - {name: mesh, group: '', kind: Service}\n",
        );
        let found = referenced(
            AppliedObject {
                object: &route,
                namespace: "shop",
            },
            &[],
        );
        let found: Vec<String> = found
            .map(|target| format!("{} {}", target.key.group, target.key))
            .collect();
        let gateway = "gateway.networking.k8s.io Gateway";
        assert_eq!(
            found,
            [
                format!("{gateway} shop/inner"),
                format!("{gateway} edge/outer"),
                " Service shop/mesh".into()
            ]
        );
    }
}
