//! Tells where each owner within a set points, and reports the dead ends: a missing path, a chart that is not fetched.

use std::path::{Path, PathBuf};

use super::application_set::MAX_APPLICATIONS;
use super::pointer::{Pointer, is_owner};
use super::resolve::{MAY_BE_ELSEWHERE, Target, source_of};
use crate::base::paths::path_text;
use crate::base::source::file_name;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Hindrance, Rule, Severity};
use crate::kube::kind::APPLICATION_SET;
use crate::kube::manifest::{Object, SharedObject};
use crate::owners::remote::ChartReference;
use crate::owners::remote::chart::FLUX_SOURCES;
use crate::project::load::Loader;
use crate::set::lead::{End, Lead};
use crate::set::owner::title;
use crate::set::{Set, Unseen};

/// The fields of a Flux source's `ref`, in their order of precedence.
const REF_FIELDS: [&str; 6] = ["commit", "digest", "name", "semver", "tag", "branch"];

pub fn add_leads(set: &mut Set, loader: &Loader) {
    if let Some(rendering) = set.rendering.clone() {
        for chart in &rendering.unrendered_charts {
            set.unseen.push(Unseen { namespace: None, is_chart: true });
            // A repository with no lock has not asked for its charts to be checked.
            let is_owed = |hindrance: &Hindrance| *hindrance == Hindrance::Machine || loader.synced.has_lock();
            if chart.finding.hindrance.as_ref().is_some_and(is_owed) {
                set.unsynced.push(chart.finding.clone());
            }
        }
    }
    if set.is_unbuilt() {
        set.unseen.push(Unseen { namespace: None, is_chart: false });
    }
    for (owner, targets) in resolve_all(set, loader) {
        if targets.is_empty() {
            let end = End::OutOfReach("it points at nothing that the files show");
            set.leads.push(Lead { title: owner.to_string(), owner: owner.clone(), end });
        } else if targets.len() >= MAX_APPLICATIONS {
            let message =
                format!("{} is not checked in full: it generates {MAX_APPLICATIONS} Applications or more", *owner);
            set.unsynced.push(owner.error(Rule::UncheckedSet, owner.name_span(), message).help("split it up"));
        }
        for (pointer, target) in targets {
            add_lead(set, loader, &owner, &pointer, target);
        }
    }
}

/// Each chart that an owner of the set waits for, and that owner's file.
pub fn charts_not_fetched(set: &Set, loader: &Loader) -> Vec<(ChartReference, PathBuf)> {
    let mut charts = Vec::new();
    for (owner, targets) in resolve_all(set, loader) {
        for (_, target) in targets {
            if let Target::NotFetched(chart, _) = target {
                charts.push((*chart, owner.source.path.clone()));
            }
        }
    }
    charts
}

fn resolve_all(set: &Set, loader: &Loader) -> Vec<(SharedObject, Vec<(Pointer, Target)>)> {
    let Loader { index, files, synced, .. } = *loader;
    if index.gitops.files.is_empty() && !set.is_rendered() {
        return Vec::new();
    }
    let sources: Vec<&Object> = set.objects().filter(|object| object.group == FLUX_SOURCES).collect();
    let mut owners = Vec::new();
    for owner in set.inputs.iter().flat_map(|input| SharedObject::all(&input.file)).filter(|object| is_owner(object)) {
        let mut targets = Vec::new();
        for pointer in Pointer::all(&owner, index, files) {
            let target = index.sources.resolve(index, synced, &owner, &pointer, &sources);
            targets.push((pointer, target));
        }
        owners.push((owner, targets));
    }
    owners
}

fn add_lead(set: &mut Set, loader: &Loader, owner: &SharedObject, pointer: &Pointer, target: Target) {
    let title = title(owner, &pointer.name);
    if matches!(target, Target::NotFetched(..) | Target::OutOfReach(_)) {
        set.unseen.push(Unseen { namespace: pointer.namespace(owner), is_chart: pointer.is_chart() });
    }
    let mut ends = Vec::new();
    match target {
        Target::Folders(folders) if folders.is_empty() => ends.push(End::OutOfReach("no folder fits its path")),
        Target::Folders(folders) => {
            for folder in folders {
                if loader.files.is_untracked(&folder.path) {
                    set.problems.push(never_added(owner, pointer, &loader.index.spelling.show(&folder.path)));
                }
                ends.push(if folder.is_doubtful {
                    End::OutOfReach(MAY_BE_ELSEWHERE)
                } else {
                    End::Folder(folder.path)
                });
            }
        }
        Target::Synced(folder) => ends.push(End::Folder(folder)),
        Target::Missing(path) => {
            set.problems.extend(missing(owner, pointer, &path, loader));
            ends.push(End::Missing);
        }
        Target::NotFetched(chart, why) => {
            if loader.synced.has_lock() {
                set.unsynced.push(not_fetched(owner, &title, format!("{chart} {why}")));
            }
            ends.push(End::NotFetched(chart.to_string()));
        }
        Target::OutOfReach(cause) => ends.push(End::OutOfReach(cause)),
    }
    for end in ends {
        set.leads.push(Lead { owner: owner.clone(), title: title.clone(), end });
    }
}

fn not_fetched(owner: &Object, title: &str, missing: String) -> Diagnostic {
    let message = format!("{title} is not checked: its chart is not fetched");
    let finding =
        owner.error(Rule::UncheckedSet, owner.name_span(), message).help(format!("run `kubeorder sync`: {missing}"));
    Diagnostic { hindrance: Some(Hindrance::NotFetched(missing)), ..finding }
}

fn never_added(owner: &Object, pointer: &Pointer, folder: &Path) -> Diagnostic {
    let message = format!("{owner} points at {}, which is not in the commit", pointer.path().text());
    let finding = owner.error(Rule::MissingReference, pointer.path().span, message);
    finding.label("never added").help(format!("run `git add {}`", folder.display()))
}

fn missing(owner: &Object, pointer: &Pointer, path: &Path, loader: &Loader) -> Option<Diagnostic> {
    let (present, absent) = path.ancestors().skip(1).zip(path.ancestors()).find(|(above, _)| above.is_dir())?;
    let beside = loader.files.list(present).ok()?;
    // An empty folder is a submodule that is not checked out. A chart may be an archive.
    if beside.is_empty() || path.is_file() {
        return None;
    }
    let written = pointer.path().text();
    let help = match wording::nearest(file_name(absent), beside.iter().map(|(entry, _)| file_name(entry))) {
        Some(meant) => {
            let (before, after) = written.rsplit_once(file_name(absent)).unwrap_or_default();
            wording::did_you_mean(format!("{before}{meant}{after}"))
        }
        None => {
            format!("there is no {}: restore it, or remove {owner}", path_text(&loader.index.spelling.show(absent)))
        }
    };
    let revision = match source_of(loader.index, owner, pointer) {
        Some(source) => REF_FIELDS.iter().find_map(|key| source.spec()["ref"][*key].as_str()).unwrap_or_default(),
        None => pointer.source["targetRevision"].text(),
    };
    // Another branch or a tag may have the folder. A generator's element may be meant for a folder that is yet to come.
    let is_this_revision =
        matches!(revision.trim_start_matches("refs/heads/"), "" | "HEAD" | "main" | "master" | "latest");
    let is_proven = is_this_revision && !(owner.is(APPLICATION_SET) && pointer.is_partial);
    let severity = if is_proven { Severity::Error } else { Severity::Warning };
    let message = format!("{owner} points at {written}, which this repository does not have");
    Some(
        owner
            .diagnostic(Rule::MissingReference, severity, pointer.path().span, message)
            .label("no such folder")
            .help(help),
    )
}
