//! What OpenShift adds to Kubernetes, and when in an install each thing arrives.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Scope, rows};
use crate::kube::kind;
use crate::kube::kind::GroupKind;
use crate::kube::needs::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// Before the release payload is applied.
    Bootstrap,
    RunLevel(&'static str),
    /// From an operator or an aggregated API server, once that runs.
    Runtime,
}

/// When, and in which clusters, the platform provides a kind or an object.
#[derive(Clone, Copy, Debug)]
pub struct Presence {
    pub arrives: Arrival,
    /// The capability that a cluster must have enabled, or empty.
    pub capability: &'static str,
    /// The component whose own manifests hold it, by the name of its ClusterOperator. Empty where
    /// that is not recorded.
    pub maker: &'static str,
}

impl Presence {
    fn new(arrives: &'static str, capability: &'static str, maker: &'static str) -> Self {
        let arrives = match arrives {
            "bootstrap" => Arrival::Bootstrap,
            "runtime" => Arrival::Runtime,
            level => Arrival::RunLevel(level),
        };
        Self {
            arrives,
            capability,
            maker,
        }
    }
}

#[derive(Debug)]
pub struct OpenShiftKind {
    pub group: &'static str,
    pub kind: &'static str,
    versions: &'static str,
    pub plural: &'static str,
    pub scope: Option<Scope>,
    pub presence: Presence,
}

impl OpenShiftKind {
    pub fn versions(&self) -> impl Iterator<Item = &'static str> {
        self.versions.split(',')
    }
}

static KINDS: LazyLock<FxHashMap<(&str, &str), OpenShiftKind>> = LazyLock::new(|| {
    rows(include_str!("../../../schemas/openshift/kinds.tsv"))
        .map(
            |[
                group,
                versions,
                kind,
                plural,
                scope,
                arrives,
                capability,
                maker,
            ]| {
                let scope = Scope::named(scope);
                let presence = Presence::new(arrives, capability, maker);
                (
                    (group, kind),
                    OpenShiftKind {
                        group,
                        kind,
                        versions,
                        plural,
                        scope,
                        presence,
                    },
                )
            },
        )
        .collect()
});

static OBJECTS: LazyLock<FxHashMap<Key, Presence>> = LazyLock::new(|| {
    rows(include_str!("../../../schemas/openshift/objects.tsv"))
        .map(
            |[kind, group, namespace, name, arrives, capability, maker]| {
                (
                    Key {
                        group,
                        kind,
                        namespace,
                        name,
                    },
                    Presence::new(arrives, capability, maker),
                )
            },
        )
        .collect()
});

pub fn kind<'a>(group: &'a str, kind: &'a str) -> Option<&'a OpenShiftKind> {
    let kinds: &FxHashMap<(&str, &str), OpenShiftKind> = &KINDS;
    kinds.get(&(group, kind))
}

pub fn kinds() -> impl Iterator<Item = &'static OpenShiftKind> {
    KINDS.values()
}

pub fn object(key: Key) -> Option<Presence> {
    let in_every_namespace = matches!(
        (key.group_kind(), key.name),
        (kind::SERVICE_ACCOUNT, "builder" | "deployer")
            | (kind::CONFIG_MAP, "openshift-service-ca.crt")
    );
    if in_every_namespace {
        return Some(Presence {
            arrives: Arrival::Runtime,
            capability: "",
            maker: "",
        });
    }
    OBJECTS.get(&key).copied()
}

pub fn objects() -> impl Iterator<Item = Key<'static>> {
    OBJECTS.keys().copied()
}

/// The top-level fields of a kind that admission fills in, before the CRD's schema is applied.
pub fn defaulted_fields(of: GroupKind) -> impl Iterator<Item = &'static str> {
    rows(include_str!("../../../schemas/openshift/defaulted.tsv"))
        .filter(move |[group, kind, _]| GroupKind::new(group, kind) == of)
        .flat_map(|[_, _, fields]| fields.split(','))
}

/// A file that `openshift-install` writes, and the object in it.
pub struct GeneratedFile {
    pub folder: &'static str,
    /// A glob.
    pub file: &'static str,
    pub group: &'static str,
    pub kind: &'static str,
    pub namespace: &'static str,
    /// Empty where the name differs from cluster to cluster.
    pub name: &'static str,
    /// Whether every install has it, rather than only some platforms or configurations.
    pub always: bool,
}

pub fn generated_files() -> impl Iterator<Item = GeneratedFile> {
    rows(include_str!("../../../schemas/openshift/installer.tsv")).map(
        |[folder, file, group, kind, namespace, name, written]| GeneratedFile {
            folder,
            file,
            group,
            kind,
            namespace,
            name,
            always: written == "always",
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::cluster::kubernetes;

    #[test]
    fn the_tables_are_whole() {
        assert!(kinds().all(|kind| kind.scope.is_some()));
        for presence in kinds()
            .map(|kind| kind.presence)
            .chain(OBJECTS.values().copied())
        {
            if let Arrival::RunLevel(level) = presence.arrives {
                assert!(level.len() == 2 && level.parse::<u8>().is_ok(), "{level}");
            }
        }
        assert_eq!(
            object(Key::of_namespace("openshift-config"))
                .unwrap()
                .arrives,
            Arrival::Bootstrap
        );
        for key in objects() {
            assert!(
                kind(key.group, key.kind).is_some()
                    || !kubernetes::versions(key.group, key.kind).is_empty(),
                "{key}"
            );
        }
        assert!(generated_files().all(|generated| globset::Glob::new(generated.file).is_ok()));
    }
}
