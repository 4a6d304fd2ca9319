//! Moves the failure of a chart to the values that cause it.

use super::ChartFiles;
use super::run::HelmRunner;
use super::values::known::KnownValue;
use super::values::suspects::{self, Meant, Suspect};
use super::values::{LayerAuthor, culprit, place_of, refusals};
use crate::base::source::Location;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::secrets::Complaint;
use crate::set::source_map::Rendering;
use crate::set::values::ValuePath;

/// `failure` points into the chart. Returns it, or one finding for each value at fault.
pub(super) fn on_values(
    failure: Diagnostic,
    complaint: &str,
    runner: &mut HelmRunner,
    files: &ChartFiles,
    rendering: &mut Rendering,
) -> Vec<Diagnostic> {
    let findings = if complaint.contains("don't meet the specifications") {
        refused_by_schema(&failure, complaint, runner, files, rendering)
    } else if complaint.contains("failed to parse") || complaint.contains("cannot load values") {
        let findings = unreadable(&failure, runner);
        rendering.fails_for_known_value |= !findings.is_empty();
        findings
    } else if ["execution error", "executing ", "YAML parse error"]
        .iter()
        .any(|it| complaint.contains(it))
    {
        failing_template(&failure, complaint, runner)
            .into_iter()
            .collect()
    } else {
        Vec::new()
    };
    if !findings.is_empty() {
        return findings;
    }
    let owner = runner
        .job
        .owner
        .filter(|owner| owner.kustomization().is_none());
    let gives_values = owner.filter(|_| rendering.avoidable_failure.is_some());
    vec![failure.related_all(gives_values.map(|it| (it.object.at_name(), "this gives the values")))]
}

fn unreadable(failure: &Diagnostic, runner: &HelmRunner) -> Vec<Diagnostic> {
    let layers = runner
        .layers
        .iter()
        .filter(|it| it.author != LayerAuthor::SyncedChart);
    let mut findings = Vec::new();
    for fault in layers.filter_map(|layer| layer.fault.as_deref()) {
        let message = format!(
            "the chart does not render, since Helm cannot read its values: {}",
            fault.message
        );
        let finding = Diagnostic {
            rule: Rule::BuildFailed,
            message,
            location: failure.location.clone(),
            ..fault.clone()
        };
        findings.push(moved(finding, fault.location.clone(), "Helm stops here"));
    }
    findings
}

fn refused_by_schema(
    failure: &Diagnostic,
    complaint: &str,
    runner: &HelmRunner,
    files: &ChartFiles,
    rendering: &mut Rendering,
) -> Vec<Diagnostic> {
    let known = KnownValue::of_chart(runner.mirror(), runner.layers);
    let mut refusals = refusals::find(complaint, &known, runner.layers);
    // Any other refusal may be owed to a variable that is not filled in.
    if rendering.lacks_values && refusals.iter().any(|it| it.is_unknown_key) {
        refusals.retain(|it| it.is_unknown_key);
        rendering.fails_for_known_value = true;
    }
    let input = rendering.input(files.values().map(AsRef::as_ref));
    let mut findings = Vec::new();
    for refusal in refusals {
        let help = if !refusal.is_unknown_key {
            "change the value so that it fits the chart's values.schema.json".to_owned()
        } else if let Some(meant) = suspects::nearest_known(&known, &refusal.path) {
            wording::did_you_mean(meant)
        } else {
            "remove it, or look in the chart's values.yaml for what has replaced it".to_owned()
        };
        let lead = "the chart's schema refuses this value; helm says: ";
        let finding = Complaint::new(&refusal.said).finding(lead, failure.location.clone(), &input);
        findings.push(moved(finding, refusal.place, "refused").help(help));
    }
    findings
}

fn failing_template(
    failure: &Diagnostic,
    complaint: &str,
    runner: &mut HelmRunner,
) -> Option<Diagnostic> {
    if !runner.layers.iter().any(|layer| layer.is_given()) {
        return None;
    }
    // A value that the chart misses may be there, misspelt.
    let known = KnownValue::of_chart(runner.mirror(), runner.layers);
    let suspects = suspects::find(&known, runner.layers);
    let is_missed = |_: &ValuePath, meant: &str| {
        complaint.contains(meant) || failure.location.text().contains(meant)
    };
    if let Some(finding) = at_misspelling(failure, &suspects, is_missed) {
        return Some(finding);
    }
    let path = culprit::find(runner, complaint)?;
    if let Some(finding) = at_misspelling(failure, &suspects, |misspelt, _| {
        misspelt.0.starts_with(&path.0)
    }) {
        return Some(finding);
    }
    let place = place_of(runner.layers, &path)?;
    let more = match &runner.release.values_home {
        Some(home) => format!("or set what it needs {home}"),
        None => "or add the values that it needs".to_owned(),
    };
    Some(
        moved(failure.clone(), place, "the chart fails for this value")
            .help(format!("change this value, {more}")),
    )
}

/// The failure, moved to a misspelt key. `is_cause` is given its path, and the key that was meant.
fn at_misspelling(
    failure: &Diagnostic,
    suspects: &[Suspect],
    is_cause: impl Fn(&ValuePath, &str) -> bool,
) -> Option<Diagnostic> {
    for suspect in suspects {
        if let Some(Meant::Spelling(meant)) = &suspect.meant
            && is_cause(&suspect.path, meant)
        {
            let finding = moved(
                failure.clone(),
                suspect.place.clone(),
                "the chart does not know this key",
            );
            return Some(finding.help(wording::did_you_mean(meant)));
        }
    }
    None
}

fn moved(mut finding: Diagnostic, value: Location, label: &str) -> Diagnostic {
    finding.label = None;
    finding.move_out_of_chart(value);
    finding.label(label)
}
