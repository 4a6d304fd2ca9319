//! Points a finding in a chart's output at the value that caused it.
//!
//! The author of a HelmRelease or an Application can change its values, and mostly not the chart.

use super::guesses::is_omission;
use crate::base::paths::absolute;
use crate::base::source::Location;
use crate::diagnostic::{self, Diagnostic, Related, Role, Rule, Severity};
use crate::owners::Deployed;
use crate::set::Set;
use crate::set::source_map::Rendering;
use crate::yaml::Node;

pub fn blame(set: &Set, diagnostics: &mut Vec<Diagnostic>) {
    let Some(rendering) = set.rendering.as_deref() else {
        return;
    };
    let owner = set.owner.as_deref();
    if !rendering.has_chart
        && !owner.is_some_and(|owner| owner.is_partial || rendering.lacks_values)
    {
        return;
    }
    diagnostic::retain(diagnostics, |found| {
        if is_about_values(found, rendering) {
            return true;
        }
        let value = cause(rendering, found);
        let Some(owner) = owner else {
            found.related.extend(value.map(comes_from));
            cite_ci_values(set, found);
            return true;
        };
        soften(found, owner, rendering, value.is_some());
        point_at_cause(found, owner, value)
    });
}

/// Whether the finding is placed already, and holds whatever values only a cluster knows.
fn is_about_values(found: &Diagnostic, rendering: &Rendering) -> bool {
    matches!(found.rule, Rule::UncheckedChange | Rule::UnreadValue)
        || found.rule == Rule::BuildFailed && rendering.fails_for_known_value
        || found.rule != Rule::UncheckedSet && !rendering.unrendered_values.is_empty()
}

fn cite_ci_values(set: &Set, found: &mut Diagnostic) {
    if let Some(path) = &set.ci_values
        && found.rule != Rule::UncheckedSet
        && found.locations().all(|place| place.path() != path)
    {
        found.related.push(Related {
            role: Role::Citation,
            ..Related::new(Location::of_path(path), "with these values")
        });
    }
}

fn comes_from(value: Location) -> Related {
    Related::new(value, "the value comes from here")
}

/// Lowers a finding that depends on what is not known of the controller or the cluster.
fn soften(found: &mut Diagnostic, owner: &Deployed, rendering: &Rendering, has_known_cause: bool) {
    let lacks_values = owner.is_partial || rendering.lacks_values;
    // A loss does not depend on them, and is no error to begin with.
    let may_be_fixed = found.rule == Rule::BuildFailed
        || rendering.has_chart && !has_known_cause && found.rule != Rule::DataLoss;
    if lacks_values && may_be_fixed {
        found.severity = Severity::Note;
        found.help = Some(format!(
            "some values of {} are known only in a cluster, and may fix this",
            *owner.object
        ));
    } else if found.rule == Rule::UnknownField && owner.helm_release().is_some() {
        // Which Helm runs within Flux is not known here, and Helm 3 drops such a field.
        found.severity = found.severity.min(Severity::Warning);
    }
    if found.severity == Severity::Error && may_be_null_of_subchart(rendering, found) {
        found.severity = Severity::Warning;
        found.help = Some(
            "Helm 3 and 4 treat a `null` among a subchart's own values differently, so this depends on the controller's Helm: leave such keys out".to_owned(),
        );
    }
}

/// Returns false for a finding that the owner's author can do nothing about.
fn point_at_cause(found: &mut Diagnostic, owner: &Deployed, value: Option<Location>) -> bool {
    let is_moved = found
        .related
        .iter()
        .any(|it| matches!(it.role, Role::Origin));
    if is_moved || found.location.path() == owner.object.source.path {
        return true;
    }
    let is_synced = owner.is_synced_at(&absolute(&found.location.source.path));
    let is_of_use = found.severity == Severity::Error
        || matches!(
            found.rule,
            Rule::BuildFailed | Rule::DataLoss | Rule::LeftBehind | Rule::MissingNamespace
        );
    match value {
        Some(value) if owner.helm_release().is_some() || is_synced => {
            found.move_out_of_chart(value);
        }
        Some(value) => found.related.push(comes_from(value)),
        None if is_synced && is_of_use => found.move_out_of_chart(owner.object.at_name()),
        // Advice on someone else's chart is of no use to its user.
        None if is_synced => return false,
        None => {}
    }
    true
}

/// Whether the finding is about an empty value in the output of a subchart that has a `null` default.
fn may_be_null_of_subchart(rendering: &Rendering, found: &Diagnostic) -> bool {
    let place = &found.location;
    if !matches!(found.rule, Rule::Schema | Rule::InvalidValue) || !is_omission(place) {
        return false;
    }
    // The settings start with the `Chart.yaml` of the chart itself.
    let Some(top) = rendering
        .chart_settings
        .first()
        .and_then(|it| it.path.parent())
    else {
        return false;
    };
    rendering.chart_settings.iter().any(|values| {
        let chart = values.path.parent().unwrap_or(top);
        chart.starts_with(top.join("charts"))
            && place.path().starts_with(chart)
            && values.text.contains(": null")
    })
}

/// The place in the chart's values that has the same text as the finding. If several do, one whose key
/// is the name of the faulty field is preferred, and then one in the strongest file.
fn cause(rendering: &Rendering, found: &Diagnostic) -> Option<Location> {
    let text = found.location.text().trim().trim_matches(['"', '\'']);
    if !found.location.source.is_rendered || found.location.is_previous || text.is_empty() {
        return None;
    }
    let key = found
        .field
        .as_deref()
        .and_then(|field| field.rsplit('.').next());
    let mut matches = Vec::new();
    for (weakness, values) in rendering.values.iter().rev().enumerate() {
        values.root.walk(&mut |node| {
            for entry in node.entries() {
                let is_other_key = Some(entry.key.as_str()) != key;
                for value in std::iter::once(&entry.value).chain(entry.value.items()) {
                    if is_scalar(value, text) {
                        matches.push((is_other_key, weakness, value.span));
                    }
                }
                if found.rule == Rule::UnknownField && entry.key == text {
                    matches.push((is_other_key, weakness, entry.key_span));
                }
            }
        });
    }
    // A flag or a small number turns up anywhere by chance.
    let is_telling = text.len() > 2 && !matches!(text, "true" | "false");
    let (is_other_key, weakness, span) = matches.into_iter().min()?;
    if is_other_key && !is_telling {
        return None;
    }
    Some(rendering.values.iter().nth_back(weakness)?.source.at(span))
}

fn is_scalar(value: &Node, text: &str) -> bool {
    if let Some(own) = value.as_str() {
        return own == text;
    }
    if value.is_mapping() || value.is_sequence() {
        return false;
    }
    let written = value.to_json().to_string();
    written == text
}
