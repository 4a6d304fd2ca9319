//! Turns Helm's errors and warnings into findings.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::run::HelmRunner;
use super::{CHART, ChartFiles, LACKS_DEPENDENCIES};
use crate::base::pattern::pattern;
use crate::base::source::{Location, Source, Span};
use crate::diagnostic::Diagnostic;
use crate::kube::manifest::hooks;
use crate::render::{RenderFailure, lookup, program, unrendered};
use crate::set::AvoidableFailure;
use crate::set::source_map::{Rendering, unknown_hook};
use crate::system::Error;

/// How Helm 4 and Helm 3 say that a value which the schema asks for is left out or empty.
const SCHEMA_OMISSIONS: [&str; 6] = [
    "missing propert",
    "is required",
    "got null",
    "given: null",
    "minLength: got 0",
    "String length must be greater",
];

/// Helm's log names the hook of an object that it drops, but not the template.
pub(super) fn dropped_hooks(template: &Arc<Source>, output: &program::Output) -> Vec<Diagnostic> {
    static HOOK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"helm\.sh/hook["']?: *["']?(\w[\w, -]*)"#));
    let mut findings = Vec::new();
    for value in HOOK
        .captures_iter(&template.text)
        .filter_map(|found| found.get(1))
    {
        if let Some(name) = value
            .as_str()
            .split(',')
            .map(str::trim)
            .find(|name| hooks::helm_event(name).is_none())
            && output.logged(name)
        {
            findings.push(unknown_hook(
                template.at(Span::new(value.start(), value.end())),
                name,
            ));
        }
    }
    findings
}

/// Tells the failures that other values may avoid from those that none can, such as a template that
/// does not parse.
pub(super) fn avoidable(output: &program::Output) -> Option<AvoidableFailure> {
    let said = output.complaint();
    let has = |signs: &[&str]| signs.iter().any(|sign| said.unmasked().contains(sign));
    let lacks_property = has(&SCHEMA_OMISSIONS);
    if has(&["no template \""]) {
        None
    } else if has(&["execution error at", "executing \""])
        || has(&["don't meet the specifications"]) && lacks_property
    {
        Some(AvoidableFailure::WantsValues)
    } else if has(&["YAML parse error"]) {
        Some(AvoidableFailure::BadOutput)
    } else {
        None
    }
}

/// A fault of the chart is a finding. What this machine cannot render leaves the set unchecked.
pub(super) fn failure(
    runner: &HelmRunner,
    output: &program::Output,
    files: &ChartFiles,
    rendering: &Rendering,
) -> Result<Diagnostic, RenderFailure> {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[\w.-]+/((?:charts|templates)/[^\s:)]+)(?::(\d+))?"));
    let HelmRunner { job, folder, .. } = runner;
    let said = output.complaint();
    let complaint = said.unmasked();
    let chart = folder.name();
    let input = rendering.input(files.values().map(Arc::as_ref));
    if complaint.contains("missing in charts/") {
        let help = format!(
            "run `helm dependency build {}`\nhelm says: {}",
            chart.display(),
            said.shown(&input)
        );
        return Err(unrendered(LACKS_DEPENDENCIES, help));
    }
    if complaint.contains("failing loading \"http") {
        let help = format!(
            "keep a copy in the chart's own schema\nhelm says: {}",
            said.shown(&input)
        );
        return Err(unrendered(
            "the schema of its values refers to one that is out of reach",
            help,
        ));
    }
    if complaint.contains("library charts are not installable") {
        return Err(Error::RendersNothing {
            path: chart,
            reason: "it is a library chart",
        }
        .into());
    }
    let places = PLACE.captures_iter(complaint).filter_map(|found| {
        let source = files.get(&folder.given.join(&found[1]))?;
        let line = found
            .get(2)
            .and_then(|line| line.as_str().parse::<usize>().ok()?.checked_sub(1));
        Some(source.at(line.map(|line| source.line_span(line)).unwrap_or_default()))
    });
    let places: Vec<_> = places.collect();
    // Argo CD renders without a cluster too, and a template that does not parse fails in any.
    // The last place is the one at which the rendering stopped.
    let has_run = complaint.contains("executing") || complaint.contains("execution error");
    if has_run
        && !job.is_for_application()
        && places
            .last()
            .is_some_and(|line| lookup::decides(line, &files.values()))
    {
        let help = format!(
            "have the template allow for a `lookup` that finds nothing\nhelm says: {}",
            said.shown(&input)
        );
        return Err(unrendered(
            "the chart needs `lookup` to find something in a cluster",
            help,
        ));
    }
    let location = places
        .into_iter()
        .next()
        .unwrap_or_else(|| Location::of_path(folder.given.join(CHART)));
    let help = if complaint.contains("YAML parse error") {
        format!(
            "the line is one of the output: see it with `helm template --debug {}`",
            chart.display()
        )
    } else {
        match &runner.release.values_home {
            Some(home) => format!("if the chart needs a value, set it {home}"),
            None => "if the chart needs values, pass them with --values".to_owned(),
        }
    };
    Ok(said
        .finding("the chart does not render; helm says: ", location, &input)
        .help(help))
}
