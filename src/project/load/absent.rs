//! Files that are on this machine, and that whoever applies the set will not have.

use std::path::Path;

use rustc_hash::FxHashSet;

use crate::base::source::{Location, file_name};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::render::Job;
use crate::render::boundary::leads_out;
use crate::set::Input;
use crate::set::source_map::Rendering;
use crate::system::View;
use crate::system::folder::Folder;

/// Removes from a controller's plain files those that a link brings in from outside the repository,
/// and reports them.
pub fn take_links_out(job: &Job, folder: &Folder, inputs: &mut Vec<Input>) -> Vec<Diagnostic> {
    let boundary = job.boundary(folder);
    let mut findings = Vec::new();
    for input in inputs.extract_if(.., |input| {
        input.argument == job.argument && boundary.excludes(input.path())
    }) {
        let place = Location::of_path(input.path());
        if !input.has_manifest_extension() {
            continue;
        }
        if job.is_for_application() {
            findings.push(leads_out(place, input.name()));
        } else {
            let message = format!(
                "{} is never applied: it is a link that leads out of the repository",
                input.name()
            );
            let finding = Diagnostic::new(Rule::NeverApplied, Severity::Warning, place, message);
            findings.push(finding.help("keep a copy in the repository"));
        }
    }
    findings
}

/// Where a commit is checked, the files that went into a build and that the commit lacks.
pub fn uncommitted_files(job: &Job, rendering: &Rendering) -> Vec<Diagnostic> {
    let View::Commit(uncommitted) = job.files.view() else {
        return Vec::new();
    };
    // A script may make an ignored file before it builds. A controller runs no script.
    let manifests = rendering.recipe.resources.iter().map(|file| &file.source);
    let manifests: FxHashSet<&Path> = manifests
        .filter(|_| job.owner.is_some())
        .map(|source| &*source.path)
        .collect();
    let (mut findings, mut seen) = (Vec::new(), FxHashSet::default());
    for path in rendering.files.iter().filter(|path| seen.insert(*path)) {
        let help = if uncommitted.is_untracked(path) && job.files.is_file(path) {
            format!("run `git add {}`", path.display())
        } else if manifests.contains(path.as_path()) && uncommitted.is_ignored(path) {
            format!("git ignores it: run `git add --force {}`", path.display())
        } else {
            continue;
        };
        let place = rendering
            .recipe
            .place_of(file_name(path))
            .or_else(|| job.owner.map(|owner| owner.object.at_name()));
        let place = place.unwrap_or_else(|| Location::of_path(path));
        let message = format!(
            "the build fails for everyone else: {} is not in the commit",
            path.display()
        );
        findings.push(
            Diagnostic::new(Rule::BuildFailed, Severity::Error, place, message)
                .label("never added")
                .help(help),
        );
    }
    findings
}
