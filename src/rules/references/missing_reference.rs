//! `missing-reference`: nothing provides an object, or a key in one, that another points at.

use rayon::prelude::*;

use super::missing_key;
use super::near_miss::{self, NearMiss};
use super::unseen_maker::{is_named_after_resource, may_come_from_unrendered_source};
use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::{Object, RBAC};
use crate::kube::needs::{self, Key, Requirement, When};
use crate::order::links::{Link, Model, Resolution};
use crate::owners::takes_inputs;
use crate::rules::{MAX_SUGGESTIONS, group_by, with_other_consumers};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let absent = model
        .unsettled_links()
        .filter(|link| matches!(link.resolution, Resolution::Absent))
        .filter_map(|link| match link.need.requirement {
            Requirement::Object(key) if !key.is_namespace() => Some((key, link)),
            _ => None,
        });
    let groups = group_by(absent, |(key, _)| *key);
    let should_suggest = groups.len() <= MAX_SUGGESTIONS;
    let mut diagnostics: Vec<Diagnostic> = groups
        .into_iter()
        .filter_map(|group| report(model, group, should_suggest))
        .collect();
    let workloads: Vec<_> = model.workloads().collect();
    diagnostics.par_extend(
        workloads
            .into_par_iter()
            .flat_map_iter(|(member, _)| missing_key::check(model, member)),
    );
    diagnostics
}

fn report<'a>(
    model: &Model<'a>,
    mut group: Vec<(Key<'a>, &Link)>,
    should_suggest: bool,
) -> Option<Diagnostic> {
    group.sort_by_key(|(_, link)| link.need.when);
    let (key, link) = group[0];
    let object = model.object(link.consumer);
    let near_miss = if should_suggest {
        near_miss::find(model, key)
    } else {
        None
    };
    if near_miss.is_none()
        && (!is_worth_a_warning(model, key, link)
            // An owner needs its source and its values before it installs anything.
            || !takes_inputs(object) && may_come_from_unrendered_source(model, key, object)
            || should_suggest && is_named_after_resource(model, key))
    {
        return None;
    }
    let outcome = match link.need.when {
        When::Lookup | When::Request => "is refused without",
        When::Survival => "is deleted without",
        When::PodAdmission => "gets no Pods without",
        When::Start => "cannot start without",
        When::Mount => "has an unmounted volume that needs",
        When::Eventually => "points at",
    };
    let message = format!("{object} {outcome} {key}, which nothing here creates");
    if should_suggest && let Some(mention) = created_at_run_time(model, key) {
        let diagnostic = object.diagnostic(
            Rule::MissingReference,
            Severity::Note,
            link.need.span,
            message,
        );
        let diagnostic = diagnostic.related(mention, "a program here may create it as it runs");
        return Some(model.set.cite_unlisted(key, diagnostic));
    }
    let diagnostic = object
        .warning(Rule::MissingReference, link.need.span, message)
        .label("not created here");
    let diagnostic = match near_miss {
        Some(NearMiss {
            help,
            location: Some(location),
        }) => diagnostic.related(location, "this is close").help(help),
        Some(NearMiss {
            help,
            location: None,
        }) => diagnostic.help(help),
        None => {
            let optional = if matches!(key.group_kind(), kind::CONFIG_MAP | kind::SECRET)
                && link.need.when == When::Start
            {
                ", mark the reference `optional: true`,"
            } else {
                ""
            };
            with_place_to_add(model, diagnostic, key, object).help(format!(
                "add the {}{optional} or, if something else makes it, list it as existing",
                key.kind
            ))
        }
    };
    // Every set of a cluster names the same store or issuer.
    let diagnostic = if key.is_custom() && key.namespace.is_empty() {
        diagnostic.shared_cause(key.to_string())
    } else {
        diagnostic
    };
    Some(with_other_consumers(
        model,
        model.set.cite_unlisted(key, diagnostic),
        group[1..].iter().map(|(_, link)| *link),
    ))
}

/// A ConfigMap or a Secret often has no manifest, but a generator in the file that lists its consumer.
fn with_place_to_add(model: &Model, found: Diagnostic, key: Key, consumer: &Object) -> Diagnostic {
    let rendering = model.set.rendering.as_ref();
    match rendering.and_then(|it| it.recipe.listing_of(&consumer.source.path)) {
        Some(list) if matches!(key.group_kind(), kind::CONFIG_MAP | kind::SECRET) => {
            found.citing(list, "this neither lists nor generates it")
        }
        _ => found,
    }
}

/// Whether to report a missing object even though nothing suggests a typo. For references that
/// break nothing at once these are heuristics, which ask whether the set was expected to provide
/// the object.
fn is_worth_a_warning<'a>(model: &Model<'a>, key: Key<'a>, link: &Link) -> bool {
    if link.need.when != When::Eventually {
        return true;
    }
    if key.is_custom() {
        // A repository with no object of the kind at all gets them from somewhere else.
        let mut of_kind = model.set.position.others_of_kind(key.group_kind());
        return of_kind.next().is_some() || model.provided(key.group_kind()).next().is_some();
    }
    let is_binding = model.object(link.consumer).is_role_binding();
    match key.group_kind() {
        // Permissions are often granted in advance, to an account that an operator or another team
        // creates. Only where the set runs workloads in a namespace of its own should it have the
        // account.
        kind::SERVICE_ACCOUNT if is_binding => {
            model.creates_namespace(key.namespace) && hosts_workload(model, key.namespace)
        }
        // Add-ons and distributions bring `system:` roles of their own, and a platform's components
        // bind each other's roles.
        kind::CLUSTER_ROLE if is_binding => {
            !key.name.starts_with("system:") && !model.plan.behaviour.is_platform_component
        }
        // An object in someone else's namespace is theirs to create.
        _ => {
            key.namespace == model.namespace(link.consumer)
                && !(is_binding && model.plan.behaviour.is_platform_component)
                || model.creates_namespace(key.namespace)
        }
    }
}

fn hosts_workload(model: &Model, namespace: &str) -> bool {
    kind::LONG_RUNNING
        .into_iter()
        .any(|kind| model.provided(kind).any(|key| key.namespace == namespace))
}

/// A sign that a program in the set creates this Secret or ConfigMap as it runs. This is a
/// heuristic, so it only lowers the warning to a note. A role must allow creating such objects, and
/// a container's arguments or environment, or a role's `resourceNames`, must hold the name.
fn created_at_run_time(model: &Model, key: Key) -> Option<Location> {
    if !matches!(key.group_kind(), kind::CONFIG_MAP | kind::SECRET) {
        return None;
    }
    let resource = model.kinds.plural(key.group, key.kind)?;
    let mut rules = model
        .of_kinds(|kind| kind.group == RBAC)
        .flat_map(|(_, role)| role.root["rules"].items());
    if !rules.any(|rule| rule["resources"].admits(resource) && rule["verbs"].admits("create")) {
        return None;
    }
    let mention = model
        .plan
        .created()
        .find_map(|(_, object)| mention_in(object, resource, key.name));
    if mention.is_some() || !key.is(kind::SECRET) {
        return mention;
    }
    // A Job that generates certificates, such as Contour's `certgen`, has the names of its Secrets
    // built in. Its own name is then the only sign.
    let job = model
        .provided(kind::JOB)
        .find(|job| job.namespace == key.namespace && suggests_certificates(job.name))?;
    Some(model.manifest(job)?.at_name())
}

/// Where the object holds `name`: in a container's environment or arguments, or in a role's rule
/// for `resource`.
fn mention_in(object: &Object, resource: &str, name: &str) -> Option<Location> {
    let containers = needs::pod_template(object)
        .into_iter()
        .flat_map(|template| needs::containers(&template["spec"]));
    let settings = containers.flat_map(|container| {
        container["env"]
            .items()
            .iter()
            .map(|variable| &variable["value"])
            .chain(container["args"].items())
    });
    let rules = object.root["rules"]
        .items()
        .iter()
        .filter(|rule| rule["resources"].admits(resource));
    let mut mentions = settings.chain(rules.flat_map(|rule| rule["resourceNames"].items()));
    mentions
        .find(|node| node.text().rsplit('=').next() == Some(name))
        .map(|node| object.at(node.span))
}

fn suggests_certificates(job_name: &str) -> bool {
    job_name
        .split('-')
        .any(|word| word.starts_with("cert") || word == "gencert")
}
