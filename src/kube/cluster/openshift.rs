//! What OpenShift adds to Kubernetes, and when in an install each thing arrives.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Scope, rows};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// Before the release payload is applied.
    Bootstrap,
    RunLevel(&'static str),
    /// From an operator or an aggregated API server, once that runs.
    Runtime,
}

#[derive(Clone, Copy, Debug)]
pub struct Presence {
    pub arrives: Arrival,
    /// The capability that a cluster must have enabled, or empty.
    pub capability: &'static str,
}

impl Presence {
    fn new(arrives: &'static str, capability: &'static str) -> Self {
        let arrives = match arrives {
            "bootstrap" => Arrival::Bootstrap,
            "runtime" => Arrival::Runtime,
            level => Arrival::RunLevel(level),
        };
        Self { arrives, capability }
    }
}

#[derive(Debug)]
pub struct Kind {
    pub group: &'static str,
    pub kind: &'static str,
    versions: &'static str,
    pub plural: &'static str,
    pub scope: Option<Scope>,
    pub presence: Presence,
}

impl Kind {
    pub fn versions(&self) -> impl Iterator<Item = &'static str> {
        self.versions.split(',')
    }
}

static KINDS: LazyLock<FxHashMap<(&str, &str), Kind>> = LazyLock::new(|| {
    rows(include_str!("../../../schemas/openshift/kinds.tsv"))
        .map(|[group, versions, kind, plural, scope, arrives, capability]| {
            let (scope, presence) = (Scope::named(scope), Presence::new(arrives, capability));
            ((group, kind), Kind { group, kind, versions, plural, scope, presence })
        })
        .collect()
});

static OBJECTS: LazyLock<FxHashMap<[&str; 3], Presence>> = LazyLock::new(|| {
    rows(include_str!("../../../schemas/openshift/objects.tsv"))
        .map(|[kind, namespace, name, arrives, capability]| {
            ([kind, namespace, name], Presence::new(arrives, capability))
        })
        .collect()
});

pub fn kind<'a>(group: &'a str, kind: &'a str) -> Option<&'a Kind> {
    let kinds: &FxHashMap<(&str, &str), Kind> = &KINDS;
    kinds.get(&(group, kind))
}

pub fn kinds() -> impl Iterator<Item = &'static Kind> {
    KINDS.values()
}

pub fn object(kind: &str, namespace: &str, name: &str) -> Option<Presence> {
    let in_every_namespace =
        matches!((kind, name), ("ServiceAccount", "builder" | "deployer") | ("ConfigMap", "openshift-service-ca.crt"));
    if in_every_namespace {
        return Some(Presence { arrives: Arrival::Runtime, capability: "" });
    }
    OBJECTS.get(&[kind, namespace, name]).copied()
}

/// The kind, namespace and name of each object.
pub fn objects() -> impl Iterator<Item = [&'static str; 3]> {
    OBJECTS.keys().copied()
}

/// A file that `openshift-install` writes, and the object in it.
pub struct Generated {
    pub folder: &'static str,
    /// A glob.
    pub file: &'static str,
    pub group: &'static str,
    pub kind: &'static str,
    pub namespace: &'static str,
    /// Empty where it differs from cluster to cluster.
    pub name: &'static str,
    pub always: bool,
}

pub fn generated_files() -> impl Iterator<Item = Generated> {
    rows(include_str!("../../../schemas/openshift/installer.tsv")).map(
        |[folder, file, group, kind, namespace, name, written]| Generated {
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

    #[test]
    fn the_tables_are_whole() {
        assert!(kinds().all(|kind| kind.scope.is_some()));
        for presence in kinds().map(|kind| kind.presence).chain(OBJECTS.values().copied()) {
            if let Arrival::RunLevel(level) = presence.arrives {
                assert!(level.len() == 2 && level.parse::<u8>().is_ok(), "{level}");
            }
        }
        assert_eq!(object("Namespace", "", "openshift-config").unwrap().arrives, Arrival::Bootstrap);
        assert!(generated_files().all(|generated| globset::Glob::new(generated.file).is_ok()));
    }
}
