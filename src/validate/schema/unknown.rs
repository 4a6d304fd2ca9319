//! Reports an unknown field, with a guess at what was meant.

use super::bundle;
use super::document::Schema;
use super::findings::Findings;
use super::place::SchemaPlace;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};

/// The help lists the valid fields only if there are at most this many.
const MAX_LISTED: usize = 8;

struct Guess {
    help: String,
    /// The path of the field that was meant.
    intended: Option<String>,
}

pub fn report(parent: &SchemaPlace, field: &SchemaPlace, findings: &mut Findings) {
    let object = findings.object;
    let severity = findings.unknown_fields;
    let label = if severity == Severity::Error {
        "unknown field"
    } else {
        "dropped without a word"
    };
    let message = format!("{object} has an unknown field, {field}");
    let found = object
        .diagnostic(Rule::UnknownField, severity, field.key, message)
        .field(field.to_string());
    let guess = in_another_release(parent, field, findings)
        .or_else(|| misplaced_inward(parent, field))
        .or_else(|| misplaced_outward(parent, field))
        .or_else(|| misspelt(parent, field))
        .or_else(|| choices(parent.schema));
    let (help, intended) = guess.map_or((None, None), |guess| (Some(guess.help), guess.intended));
    if findings.schema_is_behind && intended.is_none() && !parent.is_root() {
        let note = Diagnostic {
            location: found.location,
            ..findings.maybe_newer(Rule::UnknownField, field)
        };
        return findings.add_unknown(parent, None, note);
    }
    let known = parent
        .schema
        .node
        .entry("properties")
        .map_or(parent.schema.node.span, |entry| entry.key_span);
    let found = findings.citing(
        Diagnostic {
            help,
            ..found.label(label)
        },
        known,
    );
    findings.add_unknown(parent, intended, found);
}

/// Whether `known` reports a misspelt field, and `other` is about the field that was meant.
pub fn was_meant_as(known: &Diagnostic, other: &Diagnostic) -> bool {
    fn split(found: &Diagnostic) -> Option<(&str, &str)> {
        found
            .field
            .as_deref()
            .map(|path| path.rsplit_once('.').unwrap_or(("", path)))
    }
    let Some(((parent, name), (home, meant))) = split(known).zip(split(other)) else {
        return false;
    };
    let is_misspelt = parent == home && wording::nearest(name, [meant]).is_some();
    let is_misplaced = name == meant && (parent.starts_with(home) || home.starts_with(parent));
    known.rule == Rule::UnknownField && (is_misspelt || is_misplaced)
}

fn in_another_release(
    parent: &SchemaPlace,
    field: &SchemaPlace,
    findings: &Findings,
) -> Option<Guess> {
    let target = findings.version;
    let other = bundle::release_with(target, parent.schema, field.name())?;
    let when = if other > target {
        "arrives in"
    } else {
        "was last in"
    };
    let help = format!(
        "{} {when} Kubernetes {other}, and the target is {target}",
        field.name()
    );
    Some(Guess {
        help,
        intended: None,
    })
}

fn misspelt(parent: &SchemaPlace, field: &SchemaPlace) -> Option<Guess> {
    let meant = wording::nearest(field.name(), parent.schema.property_names())?;
    Some(Guess {
        help: wording::did_you_mean(meant),
        intended: Some(parent.get(meant).to_string()),
    })
}

/// Guesses that the field is indented too far, and belongs to the enclosing mapping.
fn misplaced_inward(parent: &SchemaPlace, field: &SchemaPlace) -> Option<Guess> {
    let above = parent.ancestors().find(|above| above.node.is_mapping())?;
    let name = field.name();
    if !lacks(above, name) {
        return None;
    }
    let home = if above.is_root() {
        "at the top of the object".into()
    } else {
        format!("in {above}")
    };
    Some(Guess {
        help: format!("{name} is valid one level up, {home}"),
        intended: Some(above.get(name).to_string()),
    })
}

/// Guesses that the field is not indented enough. The likeliest parent is the mapping written just
/// before it.
fn misplaced_outward(parent: &SchemaPlace, field: &SchemaPlace) -> Option<Guess> {
    let name = field.name();
    let mut homes: Vec<SchemaPlace> = parent
        .schema
        .property_names()
        .map(|sibling| parent.get(sibling))
        .collect();
    homes.sort_by_key(|home| {
        let is_written = parent.node.entry(home.name()).is_some();
        let gap = field.key.start.wrapping_sub(home.key.start);
        (!is_written, !home.schema.requires(name), gap)
    });
    // If the name also looks like a typo, only suggest a parent that is actually written in the
    // file.
    let has_near_miss = misspelt(parent, field).is_some();
    homes
        .iter()
        .filter(|home| !has_near_miss || parent.node.entry(home.name()).is_some())
        .find_map(|home| {
            let mut items = (0..home.node.items().len().max(1))
                .rev()
                .map(|index| home.item(index));
            belongs_in(home, name).or_else(|| items.find_map(|item| belongs_in(&item, name)))
        })
}

/// Guesses that the field `name` belongs in `home`, if that declares it and does not have it.
fn belongs_in(home: &SchemaPlace, name: &str) -> Option<Guess> {
    if !lacks(home, name) {
        return None;
    }
    let help = format!("{name} is valid one level down, in {home}");
    Some(Guess {
        help,
        intended: Some(home.get(name).to_string()),
    })
}

fn lacks(place: &SchemaPlace, name: &str) -> bool {
    place.schema.property(name).is_some() && place.node.get(name).is_none()
}

fn choices(schema: Schema) -> Option<Guess> {
    let help = match schema.property_names().count() {
        0 => "no field is declared here".into(),
        1 => format!(
            "the only field here is {}",
            wording::list(schema.property_names(), "and")
        ),
        2..=MAX_LISTED => format!(
            "the fields here are {}",
            wording::list(schema.property_names(), "and")
        ),
        _ => return None,
    };
    Some(Guess {
        help,
        intended: None,
    })
}
