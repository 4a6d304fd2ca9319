//! The kinds and objects of Kubernetes itself.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Scope, rows};
use crate::kube::kind;
use crate::kube::needs::Key;
use crate::kube::target::Version;

/// One version of one built-in kind.
#[derive(Debug)]
pub struct Api {
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub scope: Option<Scope>,
    pub on_by_default: bool,
    pub since: Option<Version>,
    pub deprecated: Option<Version>,
    pub removed: Option<Version>,
    /// An apiVersion, or empty.
    pub replacement: &'static str,
}

impl Api {
    pub fn api_version(&self) -> String {
        if self.group.is_empty() {
            self.version.to_owned()
        } else {
            format!("{}/{}", self.group, self.version)
        }
    }

    pub fn exists_in(&self, version: Version) -> bool {
        self.since.is_none_or(|since| since <= version)
            && self.removed.is_none_or(|removed| version < removed)
    }

    pub fn is_served_in(&self, version: Version) -> bool {
        self.on_by_default && self.exists_in(version)
    }
}

/// By kind.
static APIS: LazyLock<FxHashMap<&str, Vec<Api>>> = LazyLock::new(|| {
    let mut apis: FxHashMap<_, Vec<Api>> = FxHashMap::default();
    for [
        group,
        version,
        kind,
        plural,
        scope,
        default,
        since,
        deprecated,
        removed,
        replacement,
    ] in rows(include_str!("../../../schemas/kubernetes/kinds.tsv"))
    {
        apis.entry(kind).or_default().push(Api {
            group,
            version,
            kind,
            plural,
            scope: Scope::named(scope),
            on_by_default: default == "on",
            since: version_in(since),
            deprecated: version_in(deprecated),
            removed: version_in(removed),
            replacement,
        });
    }
    for of_kind in apis.values_mut() {
        of_kind.sort_by_key(|api| api.group);
    }
    apis
});

static OBJECTS: LazyLock<FxHashSet<Key>> = LazyLock::new(|| {
    let table = rows(include_str!("../../../schemas/kubernetes/objects.tsv"));
    table
        .map(|[kind, group, namespace, name]| Key {
            group,
            kind,
            namespace,
            name,
        })
        .collect()
});

/// The release whose minor number a cell of the table holds. None for an empty cell.
fn version_in(cell: &str) -> Option<Version> {
    cell.parse().ok().map(|minor| Version { minor })
}

/// Every version that the kind has ever had.
pub fn versions(group: &str, kind: &str) -> &'static [Api] {
    let apis = APIS.get(kind).map_or(&[][..], Vec::as_slice);
    apis.chunk_by(|a, b| a.group == b.group)
        .find(|apis| apis[0].group == group)
        .unwrap_or_default()
}

pub fn apis() -> impl Iterator<Item = &'static Api> {
    APIS.values().flatten()
}

/// Whether every new cluster has the object.
pub fn has_object(key: Key) -> bool {
    let in_every_namespace = matches!(
        (key.group_kind(), key.name),
        (kind::SERVICE_ACCOUNT, "default") | (kind::CONFIG_MAP, "kube-root-ca.crt")
    );
    // The table has no other namespaces, so most keys need no lookup.
    let may_be_listed = key.namespace.is_empty()
        || key.namespace == "default"
        || key.namespace.starts_with("kube-");
    in_every_namespace || may_be_listed && OBJECTS.contains(&key)
}

pub fn objects() -> impl Iterator<Item = Key<'static>> {
    OBJECTS.iter().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_whole() {
        assert!(apis().all(|api| api.scope.is_some() && !api.plural.is_empty()));
        let served = versions("batch", "CronJob")
            .iter()
            .filter(|api| api.is_served_in(Version::NEWEST));
        let served: Vec<&str> = served.map(|api| api.version).collect();
        assert!(served.contains(&"v1") && !served.contains(&"v1beta1"));
        assert!(
            has_object(Key::of_namespace("kube-system")) && !has_object(Key::of_namespace("shop"))
        );
        assert!(objects().all(|key| !versions(key.group, key.kind).is_empty()));
    }

    #[test]
    fn a_kind_of_another_group_is_another_object() {
        for key in [
            Key::new(kind::CLUSTER_ROLE, "", "admin"),
            Key::new(kind::SERVICE_ACCOUNT, "shop", "default"),
        ] {
            assert!(
                has_object(key)
                    && !has_object(Key {
                        group: "example.test",
                        ..key
                    }),
                "{key}"
            );
        }
    }
}
