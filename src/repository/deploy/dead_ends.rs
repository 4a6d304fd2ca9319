//! What the owners within a set point at and cannot be followed to: paths that are missing, and charts out of reach.

use std::path::Path;

use super::pointer::{Pointer, is_owner};
use super::resolve::{Target, source_of};
use crate::base::paths::path_text;
use crate::base::source::file_name;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::APPLICATION_SET;
use crate::kube::manifest::Object;
use crate::repository::load::Loader;
use crate::set::{Applier, Set, Unseen};

/// The fields of a Flux source's `ref`, in their order of precedence.
const REF_FIELDS: [&str; 6] = ["commit", "digest", "name", "semver", "tag", "branch"];

/// Adds them to the set.
pub fn add_dead_ends(set: &mut Set, loader: &Loader) {
    let charts = set.rendering.iter().flat_map(|rendering| &rendering.unrendered_charts);
    let mut unseen: Vec<Unseen> = charts.map(|_| Unseen { namespace: None, is_chart: true }).collect();
    unseen.extend(set.is_unbuilt().then_some(Unseen { namespace: None, is_chart: false }));
    let mut problems = Vec::new();
    for owner in set.objects().filter(|object| !loader.index.gitops.files.is_empty() && is_owner(object)) {
        for pointer in Pointer::all(owner, loader.index, loader.files) {
            match loader.index.sources.resolve(loader.index, loader.synced, owner, &pointer) {
                Target::Missing(path) => problems.extend(missing(owner, &pointer, &path, loader)),
                Target::OutOfReach => {
                    let is_chart = pointer.applier == Applier::Helm || pointer.source.get("chart").is_some();
                    unseen.push(Unseen { namespace: pointer.namespace(owner), is_chart });
                }
                Target::Folders(_) | Target::Synced(_) => {}
            }
        }
    }
    set.problems.extend(problems);
    set.unseen = unseen;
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
