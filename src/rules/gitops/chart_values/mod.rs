//! The values of a chart that is not rendered. Charts pass many of them on as they are, so those that
//! plainly are one of Kubernetes' own shapes are held to it.
//!
//! What the chart does with them is not known, so each such finding is a warning.

mod references;
mod shapes;

use rustc_hash::FxHashSet;

use super::release_inputs;
use crate::diagnostic::Diagnostic;
use crate::order::links::Model;
use crate::owners::has_unknown_part;
use crate::set::values::{UnrenderedValues, ValuePath, ValueStep};
use crate::validate::schema::Catalog;
use crate::yaml::{Entry, Node};

pub fn check(model: &Model, schemas: &Catalog) -> Vec<Diagnostic> {
    let in_config_maps = release_inputs::unrendered_values(model);
    let strings = references::strings_in_values(model);
    let mut findings = Vec::new();
    for given in model.set.all_unrendered_values().chain(&in_config_maps) {
        let UnrenderedValues { title, values, .. } = given;
        match values {
            Ok(values) => each_entry(&values.root, &ValuePath::default(), &mut |path, entry| {
                findings.extend(shapes::check(model, schemas, &values.source, path, entry));
                findings.extend(references::check(
                    model,
                    &strings,
                    given,
                    &values.source,
                    path,
                    entry,
                ));
            }),
            Err(fault) => {
                let message = format!("the values of {title} cannot be read: {}", fault.message);
                findings.push(Diagnostic {
                    message,
                    ..(**fault).clone()
                });
            }
        }
    }
    // An ApplicationSet gives one text to many Applications.
    let mut seen = FxHashSet::default();
    findings.retain(|it| seen.insert((it.rule, it.location.key())));
    findings
}

/// Visits each entry with its path, but none in a section that is switched off.
fn each_entry<'a>(node: &'a Node, path: &ValuePath, visit: &mut impl FnMut(&ValuePath, &'a Entry)) {
    if node["enabled"].as_bool() == Some(false) {
        return;
    }
    for (index, item) in node.items().iter().enumerate() {
        each_entry(item, &path.with(ValueStep::Index(index)), visit);
    }
    for entry in node.entries() {
        let path = path.with_key(&entry.key);
        visit(&path, entry);
        each_entry(&entry.value, &path, visit);
    }
}

/// Whether the chart, a controller or a script may yet make something else of a string.
fn is_filled_later(model: &Model, text: &str) -> bool {
    has_unknown_part(text)
        || text.contains(['$', '<'])
        || text.starts_with("ENC[")
        || model.set.placeholders.is_match(text)
}
