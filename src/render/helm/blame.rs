//! Moves the failure of a chart to the values that cause it.

use super::ChartFiles;
use super::run::HelmRunner;
use super::values::known::KnownValue;
use super::values::suspects::{self, Meant};
use super::values::{LayerAuthor, ValuesLayer, culprit, place_of, refusals, unread};
use crate::base::source::Location;
use crate::base::wording;
use crate::diagnostic::Diagnostic;
use crate::secrets::Complaint;
use crate::set::source_map::Rendering;
use crate::set::values::unreadable_to_helm;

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
        let finding = Diagnostic {
            location: failure.location.clone(),
            ..unreadable_to_helm(fault)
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
            unread::HELP_FOR_DROPPED_KEY.to_owned()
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
    if !runner.layers.iter().any(ValuesLayer::is_given) {
        return None;
    }
    // A value that the chart misses may be there, misspelt.
    let known = KnownValue::of_chart(runner.mirror(), runner.layers);
    let suspects = suspects::find(&known, runner.layers);
    for suspect in suspects {
        if let Some(Meant::Spelling(meant)) = &suspect.meant
            && let Some(trial) = runner.try_renaming(&suspect.path, meant)
            && (trial.succeeded() || trial.complaint().unmasked() != complaint)
        {
            let finding = moved(
                failure.clone(),
                suspect.place,
                "the chart does not know this key",
            );
            return Some(finding.help(wording::did_you_mean(meant)));
        }
    }
    let path = culprit::find(runner, complaint)?;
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

fn moved(mut finding: Diagnostic, value: Location, label: &str) -> Diagnostic {
    finding.label = None;
    finding.move_out_of_chart(value);
    finding.label(label)
}
