//! The schemas of the built-in kinds, which `schemas/generate_pack.py` writes.

use std::sync::OnceLock;

use super::document::{Dialect, Schema, SchemaDocument};
use crate::kube::target::Version;

/// A line holds a name, the minor versions that it is true of, and a schema.
const PACK: &str = include_str!("../../../schemas/builtin.pack");
const CLUSTER_OPERATOR: &str = include_str!("../../../schemas/clusteroperator.json");
const RELEASES: usize = (Version::NEWEST.minor - Version::OLDEST.minor + 1) as usize;

fn release(version: Version) -> &'static SchemaDocument {
    static DOCUMENTS: [OnceLock<SchemaDocument>; RELEASES] = [const { OnceLock::new() }; RELEASES];
    DOCUMENTS[usize::from(version.minor - Version::OLDEST.minor)].get_or_init(|| {
        let minor = version.minor.to_string();
        let mut document = SchemaDocument::default();
        for line in PACK.lines() {
            if let Some((name, rest)) = line.split_once('\t')
                && let Some((minors, json)) = rest.split_once('\t')
                && minors.split(' ').any(|held| held == minor)
            {
                document.add_unparsed(name, json, Dialect::Go);
            }
        }
        document.add_unparsed(
            "config.openshift.io/v1 ClusterOperator",
            CLUSTER_OPERATOR,
            Dialect::Go,
        );
        document
    })
}

pub fn kind(version: Version, api_version: &str, kind: &str) -> Option<Schema<'static>> {
    release(version).get(&[api_version, kind].join(" "))
}

pub fn object_meta(version: Version) -> Schema<'static> {
    release(version)
        .get("meta.v1.ObjectMeta")
        .expect("every release has ObjectMeta")
}

/// Another release in which this built-in type has `field`: the first later one, or the last
/// earlier one.
pub fn release_with(version: Version, schema: Schema, field: &str) -> Option<Version> {
    if !std::ptr::eq(schema.document, release(version)) {
        return None;
    }
    let name = schema.definition.name.split('~').next()?;
    let later = version.minor + 1..=Version::NEWEST.minor;
    let earlier = (Version::OLDEST.minor..version.minor).rev();
    let mut others = later.chain(earlier).map(|minor| Version { minor });
    others.find(|other| {
        release(*other)
            .get(name)
            .is_some_and(|schema| schema.property(field).is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_definition_of_every_release_compiles() {
        for line in PACK.lines() {
            let columns: Vec<&str> = line.split('\t').collect();
            let version = Version {
                minor: columns[1][..2].parse().unwrap(),
            };
            let schema = release(version).get(columns[0]).unwrap();
            assert!(schema.node.is_mapping(), "{}", columns[0]);
            assert_eq!(schema.validator().err(), None, "{}", columns[0]);
        }
        for minor in Version::OLDEST.minor..=Version::NEWEST.minor {
            assert!(
                kind(Version { minor }, "apps/v1", "Deployment").is_some(),
                "1.{minor}"
            );
        }
    }
}
