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
    let Some((owner, rendering)) = set.owner.as_deref().zip(set.rendering.as_deref()) else {
        return;
    };
    let lacks_values = owner.is_partial || rendering.lacks_values;
    if !rendering.has_chart && !lacks_values {
        return;
    }
    diagnostic::retain(diagnostics, |found| {
        if found.rule == Rule::UncheckedChange {
            return true;
        }
        let value = cause(owner, found);
        let is_synced = owner.is_synced_at(&absolute(&found.location.source.path));
        if lacks_values
            && (found.rule == Rule::BuildFailed || rendering.has_chart && value.is_none())
        {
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
        match value {
            Some(value) if owner.helm_release().is_some() || is_synced => move_to(found, value),
            Some(value) => found
                .related
                .push(Related::new(value, "the value comes from here")),
            // Advice on someone else's chart is of no use to its user.
            None if is_synced && found.severity < Severity::Error => {
                let is_of_use = matches!(
                    found.rule,
                    Rule::BuildFailed | Rule::DataLoss | Rule::LeftBehind
                );
                if !is_of_use {
                    return false;
                }
                move_to(found, owner.object.at_name());
            }
            None if is_synced => move_to(found, owner.object.at_name()),
            None => {}
        }
        true
    });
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

fn move_to(found: &mut Diagnostic, place: Location) {
    let in_chart = std::mem::replace(&mut found.location, place);
    let message = found
        .label
        .take()
        .unwrap_or_else(|| "in the chart".to_owned());
    found.related.insert(
        0,
        Related {
            location: in_chart,
            message,
            role: Role::Origin,
        },
    );
    found.edit = None;
}

/// The place in the owner's Helm values that has the same text as the finding. If several do, one
/// whose key is the name of the faulty field is preferred.
fn cause(owner: &Deployed, found: &Diagnostic) -> Option<Location> {
    let text = found.location.text().trim().trim_matches(['"', '\'']);
    if !found.location.source.is_rendered || found.location.is_previous || text.is_empty() {
        return None;
    }
    let key = found
        .field
        .as_deref()
        .and_then(|field| field.rsplit('.').next());
    let mut matches = Vec::new();
    for values in owner.helm_values() {
        values.walk(&mut |node| {
            for entry in node.entries() {
                let is_other_key = Some(entry.key.as_str()) != key;
                for value in std::iter::once(&entry.value).chain(entry.value.items()) {
                    if is_scalar(value, text) {
                        matches.push((is_other_key, value.span));
                    }
                }
                if found.rule == Rule::UnknownField && entry.key == text {
                    matches.push((is_other_key, entry.key_span));
                }
            }
        });
    }
    // A flag or a small number turns up anywhere by chance.
    let is_telling = text.len() > 2 && !matches!(text, "true" | "false");
    let (is_other_key, span) = matches.into_iter().min()?;
    if is_other_key && !is_telling {
        return None;
    }
    Some(owner.object.at(span))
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
