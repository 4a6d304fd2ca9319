//! What a failed build means, and where it points.

use std::sync::Arc;

use crate::base::source::{Location, Source};
use crate::diagnostic::{Diagnostic, Rule};
use crate::render::kustomization::{KustomizationTree, UNFETCHABLE};
use crate::render::{RenderFailure, program, unrendered};
use crate::set::source_map::{Recipe, Rendering, is_remote};
use crate::system::folder::Folder;

/// A fault of the files is a finding. What this machine cannot build leaves the set unchecked.
pub fn failure(
    folder: &Folder,
    output: &program::Output,
    top: &Arc<Source>,
    tree: &KustomizationTree,
    rendering: &Rendering,
) -> Result<Diagnostic, RenderFailure> {
    let said = output.complaint();
    let complaint = said.unmasked();
    let input = rendering.input([]);
    let by_hand = "build it yourself, and pipe the output to `kubeorder --applier kustomize -`";
    // The message may give a relative path in full.
    let culprit = tree
        .absent
        .iter()
        .find(|(name, _)| complaint.contains(name.trim_start_matches(['.', '/'])));
    let is_local_fault = culprit.is_some_and(|(name, _)| !is_remote(name));
    if let Some(address) = tree
        .remotes
        .iter()
        .find(|address| complaint.contains(*address) && !is_local_fault)
    {
        let location = rendering
            .recipe
            .place_of(address)
            .unwrap_or_else(|| top.whole());
        let file = location.path().display();
        let line = location.start().line;
        let help = format!(
            "check the address at {file}:{line} and your network, or keep a copy in the repository"
        );
        return Err(unrendered(
            UNFETCHABLE,
            format!("{help}\nkustomize says: {}", said.shown(&input)),
        ));
    }
    if [
        "--enable-helm",
        "external plugins disabled",
        "unable to find plugin root",
    ]
    .iter()
    .any(|sign| complaint.contains(sign))
    {
        let cause =
            "it needs a plugin, or `helmCharts` in a remote base, which kubeorder does not run";
        let accept = "or add `rules: {unchecked-set: note}` to .kubeorder.yaml";
        return Err(unrendered(
            cause,
            format!(
                "{by_hand}; {accept}\nkustomize says: {}",
                said.shown(&input)
            ),
        ));
    }
    let lead = "the build fails; kustomize says: ";
    if let Some((_, location)) = culprit {
        let help = format!(
            "correct the path, or drop it from the list; if a script makes it, add `exclude: [{}]` to .kubeorder.yaml",
            folder.name().display()
        );
        return Ok(said
            .finding(lead, location.clone(), &input)
            .label("not found")
            .help(help));
    }
    let diagnostic = match blamed_place(complaint, &rendering.recipe) {
        Some(location) => said
            .finding(lead, location, &input)
            .related(top.whole(), "built from here"),
        None => said.finding(lead, top.whole(), &input),
    };
    Ok(diagnostic.help(format!(
        "fix that, until `kustomize build {}` succeeds",
        folder.name().display()
    )))
}

/// The place in a resource or a patch that kustomize's message is most likely about.
fn blamed_place(complaint: &str, recipe: &Recipe) -> Option<Location> {
    // The message for a repeated key names no file.
    let mut problems = recipe.resources.iter().flat_map(|file| &file.problems);
    if complaint.contains("already defined")
        && let Some(repeat) = problems.find(|problem| problem.rule == Rule::DuplicateKey)
    {
        return Some(repeat.location.clone());
    }
    let mut named = recipe
        .resources
        .iter()
        .filter(|file| names_file(complaint, &file.source));
    if let Some(problem) = named.clone().find_map(|file| file.problems.first()) {
        return Some(problem.location.clone());
    }
    if let Some(file) = named.next_back() {
        return Some(file.source.whole());
    }
    let patch = recipe
        .patches
        .iter()
        .find(|patch| names_file(complaint, &patch.source))?;
    Some(patch.source.whole())
}

fn names_file(complaint: &str, source: &Source) -> bool {
    let name = source.file_name();
    ["'", "/", " ", "\""]
        .iter()
        .any(|before| complaint.contains(&format!("{before}{name}")))
}
