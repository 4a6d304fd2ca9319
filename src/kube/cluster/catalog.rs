//! The kinds of well-known operators, which `schemas/generate_catalog.py` lists. A new cluster has
//! none of them.

use std::sync::LazyLock;

use super::{Scope, rows};

#[derive(Debug)]
pub struct CatalogKind {
    pub group: &'static str,
    pub kind: &'static str,
    versions: &'static str,
    pub plural: Option<&'static str>,
    pub scope: Option<Scope>,
    /// The year and month that its schema dates from, as `2026-09`.
    pub month: &'static str,
    /// True if the kind's project has likely added fields since that month.
    pub is_behind: bool,
}

impl CatalogKind {
    /// The most mature comes first. Some are served only by old releases.
    pub fn versions(&self) -> impl Iterator<Item = &'static str> {
        self.versions.split(',')
    }
}

/// Sorted by group, then by kind.
static KINDS: LazyLock<Vec<CatalogKind>> = LazyLock::new(|| {
    rows(include_str!("../../../schemas/catalog/kinds.tsv"))
        .map(
            |[group, kind, versions, plural, scope, month, age]| CatalogKind {
                group,
                kind,
                versions,
                plural: if plural.is_empty() {
                    None
                } else {
                    Some(plural)
                },
                scope: Scope::named(scope),
                month,
                is_behind: age == "behind",
            },
        )
        .collect()
});

pub fn kinds() -> &'static [CatalogKind] {
    &KINDS
}

pub fn kind(group: &str, kind: &str) -> Option<&'static CatalogKind> {
    KINDS
        .binary_search_by(|known| (known.group, known.kind).cmp(&(group, kind)))
        .ok()
        .map(|index| &KINDS[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_is_found_by_its_name() {
        assert!(kinds().iter().all(|known| {
            kind(known.group, known.kind).is_some_and(|found| std::ptr::eq(found, known))
        }));
        assert_eq!(
            kind("cert-manager.io", "ClusterIssuer").unwrap().scope,
            Some(Scope::Cluster)
        );
        assert!(kind("cert-manager.io", "Route").is_none());
    }
}
