//! What a chart would have Helm take from beyond its files: the clock, chance, and schemas that lie
//! elsewhere.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::VALUES_SCHEMA;
use super::archive::each_file;
use crate::base::source::file_name;
use crate::render::mirror::Mirror;
use crate::set::steady::Variation;

/// What a template makes of the clock goes out of date. A random value does not: the last one is as
/// good as the next. `tpl` can make a template of any value or file.
static READS_CLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\{\{[^}]*\b(now|ago)\b").expect("the pattern is valid"));

static DRAWS_AT_RANDOM: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\b(rand[A-Z]|gen(CA|Priv|Se|Si)|uuidv4|htpasswd|bcrypt|encryptAES|shuffle)")
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct Reach {
    pub variation: Variation,
    /// The schemas, or the packed charts that hold them, which Helm is not given in full.
    pub partial_schemas: Vec<PathBuf>,
    /// Whether such a schema is in a packed chart, where it cannot be edited.
    pub needs_schemas_skipped: bool,
}

/// How what a template makes of this text may differ from one run to the next.
pub fn variation(text: &[u8]) -> Variation {
    if READS_CLOCK.is_match(text) {
        Variation::WithClock
    } else if DRAWS_AT_RANDOM.is_match(text) {
        Variation::AtRandom
    } else {
        Variation::None
    }
}

/// Takes out of the mirror's schemas what Helm would fetch, and marks a mirror whose schemas read
/// the disk, since its output must not be kept.
pub fn confine(mirror: &mut Mirror, is_for_controller: bool) -> Reach {
    let mut reach = Reach::default();
    let mut edited = Vec::new();
    let mut has_outside_inputs = false;
    for (path, contents) in mirror.files() {
        each_file(path, contents, &mut |file, contents, is_packed| {
            let name = file_name(file);
            if !name.ends_with(".md") {
                reach.variation = reach.variation.max(variation(contents));
            }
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
            // What `file://../a.json` means depends on the folder that Helm is run in, and on its version.
            let is_beyond = document.starts_with("http") || document.starts_with("file://.");
            if is_beyond || has_remote_base && !document.starts_with("file:") {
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
