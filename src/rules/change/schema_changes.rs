//! The ways in which a new schema of a CRD's version does not hold the objects that the old one
//! did.

use crate::base::source::Span;
use crate::kube::keys::{INT_OR_STRING, PRESERVE, VALIDATIONS};
use crate::kube::manifest::{self, Object};
use crate::yaml::{Entry, Node, Value};

const LOWER_BOUNDS: [&str; 4] = ["minimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxLength", "maxItems", "maxProperties"];

pub struct Breakage {
    /// The field of the custom resource, with `[]` for any item of a list or value of a map.
    pub path: String,
    pub effect: Harm,
    /// The rest of a sentence about the field: "is now required".
    pub what: String,
    pub old: Span,
    pub new: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    /// The field is gone, and the server prunes its value.
    Dropped,
    /// The server prunes the fields within it that the schema does not name.
    Closed,
    /// A stored value may no longer be valid.
    Tightened,
}

pub fn version<'a>(crd: &'a Object, name: &str) -> Option<&'a Node> {
    crd.spec()["versions"]
        .items()
        .iter()
        .find(|version| version["name"].text() == name)
}

/// `old` and `new` are items of `spec.versions`.
pub fn between(old: &Node, new: &Node) -> Vec<Breakage> {
    let mut found = Vec::new();
    if let [Some(old), Some(new)] =
        [old, new].map(|version| version["schema"].entry("openAPIV3Schema"))
    {
        FieldSchemas {
            old,
            new,
            path: String::new(),
            found: &mut found,
        }
        .compare();
    }
    found
}

/// The two schemas of one field.
struct FieldSchemas<'a, 'f> {
    old: &'a Entry,
    new: &'a Entry,
    path: String,
    found: &'f mut Vec<Breakage>,
}

impl FieldSchemas<'_, '_> {
    fn compare(&mut self) {
        let (old, new) = (&self.old.value, &self.new.value);
        if !new.is_mapping() {
            return;
        }
        self.own_keywords(old, new);
        let keeps_unknown = new[PRESERVE].is_true() || new.get("additionalProperties").is_some();
        for field in old["properties"].entries() {
            let path = self.below(&field.key);
            match new["properties"]
                .entry(&field.key)
                .filter(|kept| !kept.value.is_null())
            {
                Some(kept) => FieldSchemas {
                    old: field,
                    new: kept,
                    path,
                    found: self.found,
                }
                .compare(),
                None if keeps_unknown || manifest::is_envelope(&path) => {}
                None => self.found.push(Breakage {
                    path,
                    effect: Harm::Dropped,
                    what: "is dropped".to_owned(),
                    old: field.key_span,
                    new: self.new.key_span,
                }),
            }
        }
        for key in ["items", "additionalProperties"] {
            if let Some((old, new)) = old.entry(key).zip(new.entry(key)) {
                FieldSchemas {
                    old,
                    new,
                    path: format!("{}[]", self.path),
                    found: self.found,
                }
                .compare();
            }
        }
    }

    fn own_keywords(&mut self, old: &Node, new: &Node) {
        let (was, is) = (type_of(old), type_of(new));
        let is_widened = matches!(
            (was, is),
            ("integer", "number") | ("integer" | "string", INT_OR_STRING_TYPE) | (_, ANY)
        );
        if was != is && !is_widened {
            return self.add(
                Harm::Tightened,
                "type",
                format!("changes its type from {was} to {is}"),
            );
        }
        if old[PRESERVE].is_true()
            && !new[PRESERVE].is_true()
            && new.get("additionalProperties").is_none()
        {
            self.add(
                Harm::Closed,
                PRESERVE,
                "no longer keeps unknown fields".to_owned(),
            );
        }
        for name in new["required"]
            .items()
            .iter()
            .filter(|name| !old["required"].items().contains(name))
        {
            // A default is filled in whenever a stored object is read.
            let has_default = [new, old]
                .iter()
                .any(|schema| schema["properties"][name.text()].get("default").is_some());
            if has_default {
                continue;
            }
            let path = self.below(name.text());
            if !manifest::is_envelope(&path) {
                self.found.push(Breakage {
                    path,
                    effect: Harm::Tightened,
                    what: "is now required".to_owned(),
                    old: self.old.key_span,
                    new: name.span,
                });
            }
        }
        self.bounds(old, new);
        self.choices(old, new);
        self.rules(old, new);
    }

    fn bounds(&mut self, old: &Node, new: &Node) {
        for keyword in LOWER_BOUNDS.into_iter().chain(UPPER_BOUNDS) {
            let Some(limit) = number(&new[keyword]) else {
                continue;
            };
            let is_lower = LOWER_BOUNDS.contains(&keyword);
            // No length is below zero.
            let implied = if is_lower && keyword != "minimum" {
                Some(0.0)
            } else {
                None
            };
            let before = number(&old[keyword]).or(implied);
            if before.is_none_or(|before| {
                if is_lower {
                    limit > before
                } else {
                    limit < before
                }
            }) {
                self.add(
                    Harm::Tightened,
                    keyword,
                    format!("now has `{keyword}: {limit}`"),
                );
            }
        }
        for (keyword, bound) in [
            ("exclusiveMinimum", "minimum"),
            ("exclusiveMaximum", "maximum"),
        ] {
            if new[keyword].is_true() && !old[keyword].is_true() && new[bound] == old[bound] {
                self.add(Harm::Tightened, keyword, format!("now has `{keyword}`"));
            }
        }
    }

    fn choices(&mut self, old: &Node, new: &Node) {
        let members = new["enum"].items();
        match old["enum"]
            .items()
            .iter()
            .find(|member| !members.contains(member))
        {
            _ if members.is_empty() => {}
            Some(lost) => self.add(
                Harm::Tightened,
                "enum",
                format!("no longer takes {}", lost.to_json()),
            ),
            None if old.get("enum").is_none() => {
                self.add(Harm::Tightened, "enum", "now has an `enum`".to_owned());
            }
            None => {}
        }
        // Whether one pattern takes all that another does is not worked out.
        for keyword in ["pattern", "multipleOf"] {
            if new.get(keyword).is_some() && new[keyword] != old[keyword] {
                self.add(Harm::Tightened, keyword, format!("has a new `{keyword}`"));
            }
        }
        if new["type"].text() == "string"
            && new.get("format").is_some()
            && new["format"] != old["format"]
        {
            self.add(Harm::Tightened, "format", "has a new `format`".to_owned());
        }
    }

    /// Reports a new CEL rule. A reworded rule cannot be told from a stricter one, so the list must
    /// have grown. Rules that read `oldSelf` or name a newly added field are skipped: they are not
    /// about what is stored already.
    fn rules(&mut self, old: &Node, new: &Node) {
        let (before, after) = (old[VALIDATIONS].items(), new[VALIDATIONS].items());
        if after.len() <= before.len() {
            return;
        }
        let added_fields = new["properties"]
            .entries()
            .iter()
            .filter(|field| old["properties"].get(&field.key).is_none());
        let has_new_limit = after.iter().map(|rule| rule["rule"].text()).any(|text| {
            before.iter().all(|known| known["rule"].text() != text)
                && !crate::cel::parse(text)
                    .as_ref()
                    .as_ref()
                    .is_ok_and(|program| program.is_transition)
                && !added_fields
                    .clone()
                    .any(|field| text.contains(field.key.as_str()))
        });
        if has_new_limit {
            self.add(Harm::Tightened, VALIDATIONS, "has a new rule".to_owned());
        }
    }

    fn add(&mut self, effect: Harm, keyword: &str, what: String) {
        let [old, new] =
            [self.old, self.new].map(|field| field.value.entry(keyword).unwrap_or(field).key_span);
        self.found.push(Breakage {
            path: self.path.clone(),
            effect,
            what,
            old,
            new,
        });
    }

    fn below(&self, name: &str) -> String {
        if self.path.is_empty() {
            name.to_owned()
        } else {
            format!("{}.{name}", self.path)
        }
    }
}

const ANY: &str = "any";
const INT_OR_STRING_TYPE: &str = "integer or string";

fn type_of(schema: &Node) -> &str {
    if schema[INT_OR_STRING].is_true() {
        INT_OR_STRING_TYPE
    } else {
        schema["type"].as_str().unwrap_or(ANY)
    }
}

fn number(node: &Node) -> Option<f64> {
    match node.value {
        Value::Int(number) => Some(number as f64),
        Value::Float(number) => Some(number),
        _ => None,
    }
}
