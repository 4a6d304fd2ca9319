//! Findings about files that an applier silently skips, or refuses to load.

use std::collections::BTreeMap;

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::order::plan::Plan;
use crate::set::{Input, Set};

/// The inputs whose extension the applier takes. Manifests among the others are reported.
pub fn by_extension<'a>(
    plan: &mut Plan<'a>,
    inputs: impl IntoIterator<Item = &'a Input>,
) -> Vec<&'a Input> {
    let (taken, skipped): (Vec<_>, Vec<_>) = inputs
        .into_iter()
        .partition(|input| input.has_manifest_extension());
    for input in skipped
        .into_iter()
        .filter(|input| !input.file.objects.is_empty() && !input.is_image_references())
    {
        let actor = plan.behaviour.actor;
        let name = input.name();
        let stem = name.split_once('.').map_or(name, |(stem, _)| stem);
        let message = format!(
            "{name} is never applied: {actor} reads only .yaml, .yml and .json, in lower case"
        );
        plan.diagnostics
            .push(never_applied(input, message).help(format!("rename it to {stem}.yaml")));
        plan.dropped.extend(&input.file.objects);
    }
    taken
}

/// The inputs that a Dockerfile puts in the image. Manifests that its globs miss are reported.
pub fn not_copied<'a>(plan: &mut Plan<'a>, set: &'a Set) -> Vec<&'a Input> {
    let mut copied = Vec::new();
    for input in set.inputs.iter() {
        let Some(missing) = set.partly_copied.iter().find(|it| it.misses(input.path())) else {
            copied.push(input);
            continue;
        };
        if input.file.objects.is_empty() {
            continue;
        }
        let message = format!(
            "{} is never applied: {} does not copy it into the image",
            input.name(),
            missing.place.source.file_name()
        );
        plan.diagnostics.push(
            never_applied(input, message)
                .related(missing.place.clone(), "this does not match it")
                .help("give it a name that the pattern matches, or widen the pattern"),
        );
        plan.dropped.extend(&input.file.objects);
    }
    copied
}

/// Reports manifests in folders that the applier does not enter, with one finding for each folder.
pub fn too_deep<'a>(plan: &mut Plan<'a>, inputs: impl IntoIterator<Item = &'a Input>, help: &str) {
    let mut folders: BTreeMap<_, Vec<&Input>> = BTreeMap::new();
    for input in inputs
        .into_iter()
        .filter(|input| input.has_manifest_extension() && !input.file.objects.is_empty())
    {
        folders
            .entry(input.path().parent().unwrap_or(input.path()))
            .or_default()
            .push(input);
        plan.dropped.extend(&input.file.objects);
    }
    for (folder, inputs) in folders {
        let files = wording::count(inputs.len(), "manifest");
        let actor = plan.behaviour.actor;
        let message = format!(
            "{actor} does not enter {}, so it never applies the {files} there",
            folder.display()
        );
        let diagnostic = never_applied(inputs[0], message).help(help);
        plan.diagnostics.push(
            diagnostic.related_all(
                inputs[1..]
                    .iter()
                    .map(|input| (input.file.source.whole(), "also skipped")),
            ),
        );
    }
}

pub fn never_applied(input: &Input, message: String) -> Diagnostic {
    Diagnostic::new(
        Rule::NeverApplied,
        Severity::Warning,
        input.file.source.whole(),
        message,
    )
}

/// For an applier that does not expand lists, and that fails on a file with no object.
pub fn refuse_lists_and_empty_files(plan: &mut Plan, input: &Input, outcome: &str) {
    let source = &input.file.source;
    for items in input.file.lists() {
        let message = format!("{} does not expand a list: {outcome}", plan.behaviour.actor);
        let diagnostic = Diagnostic::new(
            Rule::InvalidManifest,
            Severity::Error,
            source.at(items),
            message,
        );
        plan.diagnostics.push(
            diagnostic
                .label("a list")
                .help("give each item a file of its own"),
        );
    }
    if input.file.is_empty() {
        let message = format!("{} holds no object: {outcome}", input.name());
        let diagnostic = Diagnostic::new(
            Rule::InvalidManifest,
            Severity::Error,
            source.whole(),
            message,
        );
        plan.diagnostics.push(diagnostic.help("delete the file"));
    }
}
