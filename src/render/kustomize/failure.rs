//! What a failed build means, and where it points.

use std::sync::Arc;

use crate::base::source::{Location, Source};
use crate::diagnostic::{Diagnostic, Rule};
use crate::render::kustomization::{FaultNature, KustomizationTree, ListingFault, UNFETCHABLE};
use crate::render::{RenderFailure, program, unrendered};
use crate::set::source_map::{Recipe, Rendering};
use crate::system::folder::Folder;

/// A fault of the files is a finding. What this machine cannot build leaves the set unchecked. The
/// one of `faults` that kustomize has stopped at is taken out, and goes into the finding.
pub fn failure(
    folder: &Folder,
    output: &program::Output,
    top: &Arc<Source>,
    tree: &KustomizationTree,
    rendering: &Rendering,
    faults: &mut Vec<ListingFault>,
) -> Result<Diagnostic, RenderFailure> {
    let said = output.complaint();
    let complaint = said.unmasked();
    let input = rendering.input([]);
    let by_hand = "build it yourself, and pipe the output to `kubeorder --applier kustomize -`";
    if let Some(address) = tree
        .remotes
        .iter()
        .find(|address| names_address(complaint, address))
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
    let culprit = faults.iter().position(|fault| fault.explains(complaint));
    let culprit = match culprit.map(|index| faults.remove(index)) {
        Some(fault) if fault.nature == FaultNature::MissingManifest => return Ok(fault.finding),
        other => other.map(|fault| fault.finding),
    };
    let mut diagnostic = match blamed_place(complaint, &rendering.recipe) {
        Some(location) => said
            .finding(lead, location, &input)
            .related(top.whole(), "built from here"),
        None => said.finding(lead, top.whole(), &input),
    };
    diagnostic.help = Some(format!(
        "fix that, until `kustomize build {}` succeeds",
        folder.name().display()
    ));
    if let Some(fault) = culprit {
        diagnostic.help = fault.help.or(diagnostic.help);
        let place = fault.location.key();
        if !diagnostic.locations().any(|it| it.key() == place) {
            diagnostic = diagnostic.related(fault.location, fault.message);
        }
    }
    Ok(diagnostic)
}

/// Of a component, kustomize gives only the command that has failed to fetch its repository.
fn names_address(complaint: &str, address: &str) -> bool {
    let from_host = address.split_once("://").map_or(address, |(_, rest)| rest);
    let host = from_host.split('/').next().unwrap_or(from_host);
    complaint.contains(address) || complaint.contains("git fetch") && complaint.contains(host)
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
