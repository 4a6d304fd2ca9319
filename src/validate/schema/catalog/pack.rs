//! The compressed schemas of the bundled catalog. A group is unpacked when one of its kinds first
//! turns up.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use crate::kube::cluster::rows;
use crate::validate::schema::document::{Dialect, Schema, SchemaDocument};

static PACK: &[u8] = include_bytes!("../../../../schemas/catalog/schemas.bin");

struct PackedGroup {
    /// Where in the pack its zlib stream is.
    bytes: Range<usize>,
    /// A line for each definition: its name, a tab and its schema.
    text: OnceLock<String>,
    document: OnceLock<SchemaDocument>,
}

static GROUPS: LazyLock<FxHashMap<&str, PackedGroup>> = LazyLock::new(|| {
    rows(include_str!("../../../../schemas/catalog/groups.tsv"))
        .map(|[name, start, end]| {
            (
                name,
                PackedGroup {
                    bytes: offset(start)..offset(end),
                    text: OnceLock::new(),
                    document: OnceLock::new(),
                },
            )
        })
        .collect()
});

fn offset(digits: &str) -> usize {
    digits.parse().expect("groups.tsv holds offsets")
}

pub fn schema(group: &str, version: &str, kind: &str) -> Option<Schema<'static>> {
    GROUPS
        .get(group)?
        .document()
        .get(&format!("{version} {kind}"))
}

impl PackedGroup {
    fn text(&self) -> &str {
        self.text.get_or_init(|| {
            let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(&PACK[self.bytes.clone()]);
            String::from_utf8(bytes.expect("the pack is whole")).expect("the pack is text")
        })
    }

    fn document(&'static self) -> &'static SchemaDocument {
        self.document.get_or_init(|| {
            let mut document = SchemaDocument::default();
            for (name, json) in self.text().lines().filter_map(|line| line.split_once('\t')) {
                document.add_unparsed(name, json, Dialect::Structural);
            }
            document
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::cluster::catalog;
    use crate::kube::formats::pattern;

    #[test]
    fn every_listed_kind_has_a_schema() {
        for known in catalog::kinds() {
            for version in known.versions() {
                assert!(
                    schema(known.group, version, known.kind).is_some(),
                    "{version} of {known:?}"
                );
            }
        }
    }

    #[test]
    fn every_definition_and_pattern_compiles() {
        for (name, group) in GROUPS.iter() {
            for index in 0..group.text().lines().count() {
                let schema = group.document().at(index);
                assert!(
                    schema.node.is_mapping(),
                    "{name} {}",
                    schema.definition.name
                );
                assert_eq!(
                    schema.validator().err(),
                    None,
                    "{name} {}",
                    schema.definition.name
                );
                schema.node.walk(&mut |node| {
                    if let Some(text) = node["pattern"].as_str() {
                        assert!(pattern::translate(text).is_ok(), "{name}: {text}");
                    }
                });
            }
        }
    }
}
