//! `unknown-kind`: neither Kubernetes, the platform nor a CRD serves an object's kind.

mod undefined;
mod well_known;

use rustc_hash::FxHashSet;

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::{catalog, kubernetes, openshift};
use crate::kube::installers::Package;
use crate::kube::manifest::Object;
use crate::kube::needs::When;
use crate::kube::target::Platform;
use crate::order::links::{Link, Model, Resolution, crd_versions};
use crate::order::plan::{MemberId, UnknownKind};
use crate::rules::{MAX_SUGGESTIONS, group_by, merge_consumers};
use crate::set::installations::{self, ChartSources, Installation};
use crate::validate::schema::Catalog;

pub fn check(model: &Model, schemas: &Catalog) -> Vec<Diagnostic> {
    let lookups = model.unsettled_links().filter(|link| is_without_crd(link));
    let kinds = group_by(lookups, |link| {
        (
            &model.object(link.consumer).api_version,
            link.need.requirement,
            is_absent(link),
        )
    });
    let should_suggest = kinds.len() <= MAX_SUGGESTIONS;
    let deleted: Vec<&Object> = model
        .plan
        .tombstones()
        .filter(|tombstone| tombstone.is_crd())
        .collect();

    let mut diagnostics = Vec::new();
    let mut unexplained = Vec::new();
    let mut slips = FxHashSet::default();
    for links in kinds {
        if is_absent(links[0]) {
            if let Some(found) = for_each_object(model, &links, |object| {
                explain(model, &deleted, object, should_suggest)
            }) {
                diagnostics.push(found);
                continue;
            }
            unexplained.extend(&links);
        }
        if let Some(found) = for_each_object(model, &links, |object| slip(model, schemas, object)) {
            if found.severity > Severity::Note {
                slips.extend(links.iter().map(|link| link.consumer));
            }
            diagnostics.push(found);
        }
    }
    diagnostics.extend(undefined_groups(model, schemas, unexplained, &slips));
    diagnostics
}

fn is_absent(link: &Link) -> bool {
    matches!(link.resolution, Resolution::Absent)
}

fn is_without_crd(link: &Link) -> bool {
    link.need.when == When::Lookup
        && matches!(
            link.resolution,
            Resolution::Absent | Resolution::Unsure | Resolution::Cluster(None)
        )
}

/// Looks for a particular reason why nothing serves the object's kind. `deleted` are the CRDs
/// marked for deletion.
fn explain<'a>(
    model: &Model<'a>,
    deleted: &[&Object],
    object: &'a Object,
    should_suggest: bool,
) -> Option<Diagnostic> {
    deleted_crd(deleted, object)
        .or_else(|| unserved_version(model, object))
        .or_else(|| not_built_in(model, object))
        .or_else(|| {
            if should_suggest {
                misspelt_custom(model, object)
            } else {
                None
            }
        })
}

/// One finding for all the objects of a kind, if `judge` has one.
fn for_each_object<'a>(
    model: &Model<'a>,
    links: &[&Link<'a>],
    judge: impl Fn(&'a Object) -> Option<Diagnostic>,
) -> Option<Diagnostic> {
    merge_consumers(
        model,
        links
            .iter()
            .map_while(|&link| Some((link, judge(model.object(link.consumer))?))),
    )
}

/// Looks for a typo of a well-known kind, but only if no CRD, APIService or `--schemas` entry
/// covers the object.
fn slip<'a>(model: &Model<'a>, schemas: &Catalog, object: &'a Object) -> Option<Diagnostic> {
    let is_accounted_for = model.kinds.any_crd(&object.group, &object.kind).is_some()
        || model.kinds.is_aggregated(&object.group)
        || schemas.user_describes(object)
        || [object.api_version_span(), object.kind_span()]
            .into_iter()
            .any(|span| model.is_unknown(object, span));
    if is_accounted_for {
        return None;
    }
    let found = well_known::slip(model, object)?;
    Some(found.shared_cause(format!("{} {}", object.api_version, object.kind)))
}

/// One warning for each group that nothing installs in time.
fn undefined_groups<'a>(
    model: &Model<'a>,
    schemas: &Catalog,
    mut links: Vec<&Link<'a>>,
    slips: &FxHashSet<MemberId>,
) -> Vec<Diagnostic> {
    links.retain(|link| model.plan.members[link.consumer].unknown_kind != UnknownKind::Expected);
    if links.is_empty() {
        return Vec::new();
    }
    let installed = installed_by_set(model);
    let mut diagnostics = Vec::new();
    for mut links in group_by(links, |link| &model.object(link.consumer).group) {
        let first = links[0];
        let group = &model.object(first.consumer).group;
        // A typo has its own finding. If it is in the group's first object, where this warning
        // would point, that finding replaces the warning.
        if slips.contains(&first.consumer)
            || model.set.position.may_be_installed(group)
            || is_in_own_chart(model, group)
        {
            continue;
        }
        links.retain(|link| {
            !slips.contains(&link.consumer) && !schemas.user_describes(model.object(link.consumer))
        });
        if !links.is_empty() {
            diagnostics.push(undefined::finding(model, first, &links, &installed));
        }
    }
    diagnostics
}

/// Whether the set's build takes in a chart that brings the group. If that were fetched, its CRDs
/// would be in the set.
fn is_in_own_chart(model: &Model, group: &str) -> bool {
    let mut charts = model
        .set
        .rendering
        .iter()
        .flat_map(|rendering| &rendering.unrendered_charts);
    charts.any(|chart| Package(&chart.name).brings(group))
}

/// Each package that the set installs, once.
fn installed_by_set(model: &Model) -> Vec<Installation> {
    let sources = ChartSources::new(model.set.objects());
    let of_objects = model
        .plan
        .created()
        .flat_map(|(_, object)| installations::by_object(object, &sources));
    let of_build = installations::unseen_by_rendering(model.set);
    let mut names = FxHashSet::default();
    of_objects
        .chain(of_build)
        .filter(|found| names.insert(found.package().0.to_owned()))
        .collect()
}

fn deleted_crd(deleted: &[&Object], object: &Object) -> Option<Diagnostic> {
    // A manifest that deletes a CRD often has no spec, so the kind is matched against the plural in
    // the CRD's name.
    let kind = object.kind.to_lowercase();
    let plurals = [
        format!("{kind}s"),
        format!("{kind}es"),
        format!("{}ies", kind.trim_end_matches('y')),
        kind,
    ];
    let crd = deleted
        .iter()
        .find(|crd| match crd.spec()["names"]["kind"].as_str() {
            Some(_) => crd.defined_kind() == (&*object.group, &*object.kind),
            None => plurals
                .iter()
                .any(|plural| crd.name == format!("{plural}.{}", object.group)),
        })?;
    let message = format!(
        "the CRD of {object} is marked for deletion, so a new cluster never serves its kind"
    );
    let diagnostic = object
        .error(Rule::UnknownKind, object.kind_span(), message)
        .related(crd.at_name(), "never created");
    Some(diagnostic.help("remove this manifest: deleting the CRD deletes its resources too"))
}

fn unserved_version<'a>(model: &Model<'a>, object: &'a Object) -> Option<Diagnostic> {
    let span = object.api_version_span();
    let version = &object.version;
    if let Some(crd) = model.kinds.crds(&object.group, &object.kind).first() {
        let message = format!("{object} uses version {version}, which its CRD does not serve");
        let versions = crd
            .object
            .spec()
            .entry("versions")
            .map_or(crd.span, |entry| entry.key_span);
        let diagnostic = object
            .error(Rule::UnknownKind, span, message)
            .related(crd.object.at(versions), "the CRD's versions");
        return Some(diagnostic.help(use_served_version(&object.group, crd_versions(crd.object))));
    }
    // Only a warning: the table describes one release, and the cluster may run another.
    let known = model.kinds.of_platform(&object.group, &object.kind);
    let known = known.filter(|known| known.versions().all(|served| served != version))?;
    let message =
        format!("{object} uses version {version}, which current OpenShift does not serve");
    Some(
        object
            .warning(Rule::UnknownKind, span, message)
            .help(use_served_version(&object.group, known.versions())),
    )
}

fn use_served_version<'v>(group: &str, served: impl Iterator<Item = &'v str>) -> String {
    let api_versions: Vec<String> = served.map(|version| format!("{group}/{version}")).collect();
    if api_versions.is_empty() {
        "mark a version of the CRD as served".to_owned()
    } else {
        format!("use {}", wording::list(api_versions, "or"))
    }
}

/// Reports a kind that no CRD can supply: its group is one of Kubernetes' own, is a typo of one, or
/// has no dot.
fn not_built_in(model: &Model, object: &Object) -> Option<Diagnostic> {
    let served = || kubernetes::apis().filter(|api| api.is_served_in(model.set.target.version));
    let is_own_group = served().any(|api| api.group == object.group);
    let namesake = served()
        .filter(|api| api.kind == object.kind)
        .max_by_key(|api| {
            (
                api.group.is_empty(),
                std::cmp::Reverse(api.version.len()),
                api.version,
            )
        });
    let is_group_typo =
        namesake.is_some_and(|api| wording::nearest(&object.group, [api.group]).is_some());
    if object.group.contains('.') && !is_own_group && !is_group_typo {
        return None;
    }
    let message = format!(
        "Kubernetes has no kind {} in {}",
        object.kind, object.api_version
    );
    let in_group = served()
        .filter(|api| api.group == object.group)
        .map(|api| api.kind);
    let of_platform = openshift::kinds()
        .filter(|known| known.kind == object.kind)
        .map(|known| (known.group, known.versions().next()))
        .min();
    let (span, help) = if let Some(api) = namesake {
        (
            object.api_version_span(),
            format!("did you mean `apiVersion: {}`?", api.api_version()),
        )
    } else if let Some(meant) = wording::nearest(&object.kind, in_group)
        .or_else(|| wording::nearest(&object.kind, served().map(|api| api.kind)))
    {
        (object.kind_span(), wording::did_you_mean(meant))
    } else if let Some((group, Some(version))) = of_platform {
        (
            object.api_version_span(),
            format!("did you mean OpenShift's `apiVersion: {group}/{version}`?"),
        )
    } else {
        (
            object.api_version_span(),
            "a custom kind's apiVersion is its CRD's group, a slash and a version".to_owned(),
        )
    };
    // More than one letter away, it may be another project's own group, as `networking.gke.io` is.
    let is_slip = namesake.is_some_and(|api| strsim::osa_distance(&object.group, api.group) == 1);
    let may_be_custom = object.group.contains('.')
        && !is_own_group
        && !object.group.ends_with(".k8s.io")
        && !is_slip;
    let severity = if may_be_custom {
        Severity::Warning
    } else {
        Severity::Error
    };
    Some(
        object
            .diagnostic(Rule::UnknownKind, severity, span, message)
            .help(help),
    )
}

fn misspelt_custom<'a>(model: &Model<'a>, object: &'a Object) -> Option<Diagnostic> {
    if catalog::kind(&object.group, &object.kind).is_some() {
        return None;
    }
    let message = format!(
        "nothing here defines kind {} in {}",
        object.kind, object.api_version
    );
    let mut known: Vec<(&str, &str)> = model.kinds.custom().collect();
    if model.set.target.platform == Platform::OpenShift {
        known.extend(openshift::kinds().map(|known| (known.group, known.kind)));
    }
    let in_group = known
        .iter()
        .filter(|(group, _)| *group == object.group)
        .map(|(_, kind)| *kind);
    let (diagnostic, crds) = if let Some(meant) = wording::nearest(&object.kind, in_group) {
        let crds = model.kinds.crds(&object.group, meant);
        // Two kinds of one group that differ only in case would claim the same singular name.
        let report = if meant.eq_ignore_ascii_case(&object.kind) {
            Object::error
        } else {
            Object::warning
        };
        (
            report(object, Rule::UnknownKind, object.kind_span(), message)
                .help(wording::did_you_mean(meant)),
            crds,
        )
    } else {
        let meant = wording::nearest(
            &object.group,
            known
                .iter()
                .filter(|(_, kind)| *kind == object.kind)
                .map(|(group, _)| *group),
        )?;
        let diagnostic = object.warning(Rule::UnknownKind, object.api_version_span(), message);
        (
            diagnostic.help(format!("did you mean the group `{meant}`?")),
            model.kinds.crds(meant, &object.kind),
        )
    };
    Some(
        diagnostic.related_all(
            crds.first()
                .map(|crd| (crd.location(), "a similar kind is defined here")),
        ),
    )
}
