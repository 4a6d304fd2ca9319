//! Tells where each owner within a set points, and reports the dead ends: a missing path, a chart
//! that is not fetched, an ApplicationSet that fails.

use std::path::Path;
use std::sync::Arc;

use super::{unrendered_values, unseen};
use crate::base::paths::path_text;
use crate::base::source::file_name;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Hindrance, Rule, Severity};
use crate::discover::resolve::{BuiltSources, Landing, MAY_BE_ELSEWHERE, Resolver, Route};
use crate::kube::kind::APPLICATION_SET;
use crate::kube::manifest::{Object, SharedObject};
use crate::lock::Unsynced;
use crate::owners::argocd::{
    self, Certainty, GeneratedApplications, Generation, MAX_APPLICATIONS, NoCheckout,
};
use crate::owners::{Owner, is_owner};
use crate::project::Project;
use crate::project::follow::built;
use crate::set::Set;
use crate::set::lead::{End, Lead};

impl Project {
    /// Adds to a set what only the rest of the repository can tell.
    pub(in crate::project) fn with_leads(&self, mut set: Set) -> Set {
        set.owners = Arc::clone(&self.owners);
        add_unrendered_charts(&mut set, self.synced.has_lock());
        set.unseen = unseen::of_build(&set);
        // What test values point at is deployed nowhere.
        if set.ci_values.is_some() {
            return set;
        }
        if self.index.gitops.files.is_empty() && !set.is_rendered() {
            for input in Arc::clone(&set.inputs).iter() {
                for object in input
                    .file
                    .objects
                    .iter()
                    .filter(|it| it.is(APPLICATION_SET))
                {
                    add_faults(&mut set, object, argocd::generate(object, &NoCheckout));
                }
            }
            return set;
        }
        let objects: Vec<SharedObject> = set
            .inputs
            .iter()
            .flat_map(|input| SharedObject::all(&input.file))
            .collect();
        let mut beside = BuiltSources::default();
        beside.add(objects.iter().cloned());
        let mut sources = vec![&beside];
        sources.extend(
            set.owner
                .as_ref()
                .and_then(|owner| self.built_sources.get(&owner.tree)),
        );
        let resolver = self.resolver();
        let config_maps = unseen::config_maps(&objects);
        for object in objects.iter().filter(|object| is_owner(object)) {
            let object = &built::outside_synced_chart(object, &set, &self.synced);
            let owners = if object.is(APPLICATION_SET) {
                add_faults(&mut set, object, resolver.generate(object))
            } else {
                resolver.owners(object)
            };
            if owners.iter().all(|owner| owner.pointers.is_empty()) {
                let end = End::OutOfReach("it points at nothing that the files show");
                set.leads.push(Lead {
                    title: object.to_string(),
                    owner: object.clone(),
                    end,
                    chart: None,
                });
            }
            for owner in &owners {
                for pointer in &owner.pointers {
                    let route = Route::new(&self.index, object, pointer, &sources);
                    add_leads(&mut set, &resolver, &config_maps, object, owner, &route);
                }
            }
        }
        set
    }
}

/// Reports what keeps an ApplicationSet from generating its Applications, and returns those.
fn add_faults(set: &mut Set, object: &Object, generated: GeneratedApplications) -> Vec<Owner> {
    if generated.is_cut_short {
        let cause = if generated.owners.len() >= MAX_APPLICATIONS {
            format!("it generates {MAX_APPLICATIONS} Applications or more")
        } else {
            "its generators and templates take too many steps".to_owned()
        };
        let message = format!("{object} is not checked in full: {cause}");
        let finding = object.error(Rule::UncheckedSet, object.name_span(), message);
        set.unsynced.push(finding.help("split it up"));
    }
    // A script may put anything in the place of a placeholder, and so into any parameter.
    let mut has_placeholder = false;
    let placeholders = &set.placeholders;
    object
        .spec()
        .walk(&mut |node| has_placeholder |= placeholders.is_match(node.text()));
    if !has_placeholder {
        set.problems.extend(generated.faults);
    }
    generated.owners
}

fn add_unrendered_charts(set: &mut Set, has_lock: bool) {
    for chart in set
        .rendering
        .iter()
        .flat_map(|rendering| &rendering.unrendered_charts)
    {
        // A repository with no lock has not asked for its charts to be checked.
        if chart
            .finding
            .hindrance
            .as_ref()
            .is_some_and(|hindrance| *hindrance == Hindrance::Machine || has_lock)
        {
            set.unsynced.push(chart.finding.clone());
        }
    }
}

fn add_leads(
    set: &mut Set,
    resolver: &Resolver,
    config_maps: &unseen::ConfigMaps,
    object: &SharedObject,
    owner: &Owner,
    route: &Route,
) {
    let mut ends = Vec::new();
    let mut wanted_chart = None;
    let landing = resolver.resolve(route);
    if landing.is_unseen() {
        let first = set.unrendered_values.len();
        unrendered_values::add(set, resolver, object, owner, route);
        let part = unseen::of_owner(config_maps, owner, route, &set.unrendered_values[first..]);
        set.unseen.push(Arc::new(part));
    }
    set.problems
        .extend(misspelt_address(resolver, route, &landing));
    match landing {
        Landing::Folders(folders) if folders.is_empty() => {
            ends.push(End::OutOfReach("no folder fits its path"));
        }
        Landing::Folders(folders) => {
            for folder in folders {
                if resolver.files.is_untracked(&folder.path) {
                    set.problems.push(never_added(
                        route,
                        &resolver.index.spelling.show(&folder.path),
                    ));
                }
                ends.push(if folder.is_doubtful {
                    End::OutOfReach(MAY_BE_ELSEWHERE)
                } else {
                    End::Folder(folder.path)
                });
            }
        }
        Landing::Missing(_) if is_for_another_hub(set, object, owner) => {}
        Landing::Missing(path) => {
            set.problems.extend(missing(owner, route, &path, resolver));
            ends.push(End::Missing);
        }
        Landing::Chart(chart, fetched) => {
            match fetched {
                Ok(folder) => ends.push(End::Folder(folder)),
                Err(Unsynced::NoChart) => ends.push(End::OutOfReach("its artifact holds no chart")),
                Err(why) => {
                    if resolver.synced.has_lock() {
                        set.unsynced.push(not_fetched(
                            object,
                            &owner.title,
                            format!("{chart} {why}"),
                        ));
                    }
                    ends.push(End::NotFetched(chart.to_string()));
                }
            }
            wanted_chart = Some(*chart);
        }
        Landing::UnnamedChart => ends.push(End::UnnamedChart),
        Landing::OutOfReach(cause) => ends.push(End::OutOfReach(cause)),
    }
    for end in ends {
        set.leads.push(Lead {
            owner: object.clone(),
            title: owner.title.clone(),
            end,
            chart: wanted_chart.clone(),
        });
    }
}

/// Whether the Application is for a presumed cluster, and another build of its ApplicationSet finds a
/// folder for it. One list of clusters is often shared by the Argo CDs of staging and production.
fn is_for_another_hub(set: &Set, holder: &Object, owner: &Owner) -> bool {
    if owner.generation().map(|it| it.certainty) != Some(Certainty::Presumed) {
        return false;
    }
    let generated = set.owners.named(APPLICATION_SET, &holder.name, None);
    generated
        .iter()
        .any(|other| other.title == owner.title && !other.parts.is_empty())
}

/// The finding for an address that is a slip of the pen away from this repository's own, with a path
/// that is here.
fn misspelt_address(resolver: &Resolver, route: &Route, landing: &Landing) -> Option<Diagnostic> {
    if matches!(landing, Landing::Chart(_, Ok(_))) {
        return None;
    }
    let (written, meant) = resolver.misspelling(route)?;
    let holder = route.source.as_ref().map_or(&route.holder, |it| &it.0);
    let mut span = None;
    holder.spec().walk(&mut |node| {
        if node.as_str() == route.url() {
            span.get_or_insert(node.span);
        }
    });
    let message = format!(
        "{} names the repository {written}, but this one is {meant}",
        **holder
    );
    let finding = holder.warning(Rule::MissingReference, span?, message);
    Some(
        finding
            .help(wording::did_you_mean(meant))
            .shared_cause(written),
    )
}

fn not_fetched(owner: &Object, title: &str, missing: String) -> Diagnostic {
    let message = format!("{title} is not checked: its chart is not fetched");
    let finding = owner
        .error(Rule::UncheckedSet, owner.name_span(), message)
        .help(format!("run `kubeorder sync`: {missing}"));
    Diagnostic {
        hindrance: Some(Hindrance::NotFetched(missing)),
        ..finding
    }
}

fn never_added(
    Route {
        holder, pointer, ..
    }: &Route,
    folder: &Path,
) -> Diagnostic {
    let message = format!(
        "{} points at {}, which is not in the commit",
        **holder, pointer.written_path
    );
    let finding = holder.error(Rule::MissingReference, pointer.span, message);
    finding
        .label("never added")
        .help(format!("run `git add {}`", folder.display()))
}

fn missing(owner: &Owner, route: &Route, path: &Path, resolver: &Resolver) -> Option<Diagnostic> {
    let (holder, written, files) = (&*route.holder, &route.pointer.written_path, resolver.files);
    let (present, absent) = path
        .ancestors()
        .skip(1)
        .zip(path.ancestors())
        .find(|(above, _)| files.is_dir(above))?;
    let beside = files.list(present).ok()?;
    // An empty folder is a submodule that is not checked out. A chart may be an archive.
    if beside.is_empty() || files.is_file(path) {
        return None;
    }
    let help = if let Some(meant) = wording::nearest(
        file_name(absent),
        beside.iter().map(|(it, _)| file_name(it)),
    ) {
        let (before, after) = written.rsplit_once(file_name(absent)).unwrap_or_default();
        wording::did_you_mean(format!("{before}{meant}{after}"))
    } else {
        format!(
            "there is no {}: restore it, or remove {holder}",
            path_text(&resolver.index.spelling.show(absent))
        )
    };
    // A generator's element may be meant for a folder that is yet to come.
    let is_guessed = owner.generation().is_some_and(Generation::rests_on_guess);
    let severity = if route.is_of_main_branch() && !owner.is_partial && !is_guessed {
        Severity::Error
    } else {
        Severity::Warning
    };
    let message = format!("{holder} points at {written}, which this repository does not have");
    let finding = holder.diagnostic(
        Rule::MissingReference,
        severity,
        route.pointer.span,
        message,
    );
    Some(finding.label("no such folder").help(help))
}
