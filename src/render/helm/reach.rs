//! What a chart would have Helm take from beyond its files: the clock, and schemas that lie
//! elsewhere.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use regex::bytes::Regex;
use serde_json::Value;

use crate::base::limits;
use crate::base::source::file_name;
use crate::render::mirror::Mirror;

const VALUES_SCHEMA: &str = "values.schema.json";
/// How far packed charts are followed into each other.
const MAX_PACKING: usize = 4;

/// What a template makes of the clock goes out of date. A random value does not: the last one is as
/// good as the next. `tpl` can make a template of any value or file.
static READS_CLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\{\{[^}]*\b(now|ago)\b").expect("the pattern is valid"));

#[derive(Default)]
pub struct Reach {
    /// The schemas, or the packed charts that hold them, which Helm is not given in full.
    pub partial_schemas: Vec<PathBuf>,
    /// Whether such a schema is in a packed chart, where it cannot be edited.
    pub needs_schemas_skipped: bool,
}

/// Takes out of the mirror's schemas what Helm would fetch, and marks a mirror whose output must
/// not be kept.
pub fn confine(mirror: &mut Mirror, flags: &[String], is_for_controller: bool) -> Reach {
    let mut reach = Reach::default();
    let mut edited = Vec::new();
    let mut has_outside_inputs = flags
        .iter()
        .any(|flag| READS_CLOCK.is_match(flag.as_bytes()));
    for (path, contents) in mirror.files() {
        each_file(path, contents, 0, &mut |name, contents, is_packed| {
            has_outside_inputs |= !name.ends_with(".md") && READS_CLOCK.is_match(contents);
            if name != VALUES_SCHEMA {
                return;
            }
            let Ok(mut schema) = serde_json::from_slice::<Value>(contents) else {
                return;
            };
            let references = References::of(&schema);
            has_outside_inputs |= references.reads_disk;
            if references.is_remote || references.reads_disk && is_for_controller {
                reach.partial_schemas.push(path.to_owned());
                reach.needs_schemas_skipped |= is_packed;
                if !is_packed {
                    references.detach(&mut schema);
                    edited.push((path.to_owned(), schema.to_string()));
                }
            }
        });
    }
    for (path, schema) in edited {
        mirror.write(&path, schema);
    }
    mirror.has_outside_inputs |= has_outside_inputs;
    reach
}

/// Calls `inspect` with the file, or with each file that it has packed. A damaged archive is for
/// Helm to report.
fn each_file(
    path: &Path,
    contents: &[u8],
    packing: usize,
    inspect: &mut impl FnMut(&str, &[u8], bool),
) {
    if !file_name(path).ends_with(".tgz") || packing == MAX_PACKING {
        return inspect(file_name(path), contents, packing > 0);
    }
    let mut archive = tar::Archive::new(GzDecoder::new(contents).take(2 * limits::FILE_BYTES));
    for mut entry in archive
        .entries()
        .into_iter()
        .flatten()
        .map_while(Result::ok)
    {
        let mut bytes = Vec::new();
        if entry.read_to_end(&mut bytes).is_ok()
            && let Ok(path) = entry.path()
        {
            each_file(&path, &bytes, packing + 1, inspect);
        }
    }
}

/// Where the references of one schema lead, apart from those into the schema itself.
#[derive(Default)]
struct References {
    outward: Vec<String>,
    is_remote: bool,
    reads_disk: bool,
    /// Whether a part that accepts more can make the whole accept less, as one under `not` does.
    has_negation: bool,
}

impl References {
    fn of(schema: &Value) -> Self {
        let mut found = Self::default();
        let mut identifiers = Vec::new();
        let mut targets = Vec::new();
        each_field(schema, &mut |key, value| match (key, value.as_str()) {
            ("$id", Some(identifier)) => identifiers.push(identifier.trim_end_matches('#')),
            ("$ref" | "$dynamicRef", Some(target)) => targets.push(target),
            // Helm has the standard drafts built in, and fetches any other.
            ("$schema", Some(draft)) if !draft.contains("://json-schema.org/") => {
                targets.push(draft);
            }
            ("not" | "oneOf" | "if" | "unevaluatedProperties" | "unevaluatedItems", _) => {
                found.has_negation = true;
            }
            _ => {}
        });
        let has_remote_base = identifiers
            .iter()
            .any(|identifier| identifier.starts_with("http"));
        for target in targets {
            let document = target.split('#').next().unwrap_or_default();
            if document.is_empty()
                || identifiers
                    .iter()
                    .any(|identifier| identifies(identifier, document))
            {
                continue;
            }
            if document.starts_with("http") || has_remote_base && !document.starts_with("file:") {
                found.is_remote = true;
            } else if document.starts_with("file:") || document.starts_with('/') {
                found.reads_disk = true;
            } else {
                // Helm finds a relative one nowhere, and says so.
                continue;
            }
            found.outward.push(target.to_owned());
        }
        found
    }

    /// Leaves a schema that accepts all that the whole one does.
    fn detach(&self, schema: &mut Value) {
        if self.has_negation {
            *schema = Value::Object(serde_json::Map::new());
            return;
        }
        match schema {
            Value::Object(fields) => {
                fields.retain(|key, value| {
                    !key.starts_with('$') || self.outward.iter().all(|target| value != target)
                });
                for value in fields.values_mut() {
                    self.detach(value);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.detach(item);
                }
            }
            _ => {}
        }
    }
}

/// Whether an `$id` is the document that a reference names, in full or by its last parts.
fn identifies(identifier: &str, document: &str) -> bool {
    identifier == document || identifier.ends_with(&format!("/{document}"))
}

fn each_field<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str, &'a Value)) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                visit(key, field);
                each_field(field, visit);
            }
        }
        Value::Array(items) => {
            for item in items {
                each_field(item, visit);
            }
        }
        _ => {}
    }
}
