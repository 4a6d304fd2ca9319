//! `missing-reference`: nothing provides an object, or a key in one, that another points at.

use rayon::prelude::*;

use super::missing_key;
use super::missing_namespace::similar_namespace;
use crate::base::source::Location;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::kubernetes;
use crate::kube::kind;
use crate::kube::manifest::{Object, RBAC};
use crate::kube::needs::{self, Key, Requirement, When};
use crate::order::links::{Link, Model, Resolution};
use crate::rules::{MOST_SUGGESTIONS, group_by, with_other_consumers};
use crate::set::owner::takes_inputs;

/// How many objects of a repository are compared with one missing name.
const MOST_CANDIDATES: usize = 5000;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let absent =
        model.unsettled_links().filter(|link| matches!(link.resolution, Resolution::Absent)).filter_map(|link| {
            match link.need.requirement {
                Requirement::Object(key) if !key.is_namespace() => Some((key, link)),
                _ => None,
            }
        });
    let groups = group_by(absent, |(key, _)| *key);
    let should_suggest = groups.len() <= MOST_SUGGESTIONS;
    let mut diagnostics: Vec<Diagnostic> =
        groups.into_iter().filter_map(|group| report(model, group, should_suggest)).collect();
    let workloads: Vec<_> = model.workloads().collect();
    diagnostics.par_extend(workloads.into_par_iter().flat_map_iter(|(member, _)| missing_key::check(model, member)));
    diagnostics
}

struct NearMiss {
    help: String,
    location: Option<Location>,
}

fn report<'a>(model: &Model<'a>, mut group: Vec<(Key<'a>, &Link)>, should_suggest: bool) -> Option<Diagnostic> {
    group.sort_by_key(|(_, link)| link.need.when);
    let (key, link) = group[0];
    let object = model.object(link.consumer);
    let near_miss = should_suggest.then(|| near_miss(model, key)).flatten();
    let may_be_made = || may_be_unseen(model, key, object) || should_suggest && is_named_after_resource(model, key);
    if near_miss.is_none() && (!is_worth_a_warning(model, key, link) || may_be_made()) {
        return None;
    }
    let outcome = match link.need.when {
        When::Lookup | When::Request => "is refused without",
        When::Survival => "is deleted without",
        When::PodAdmission => "gets no Pods without",
        When::Start => "cannot start without",
        When::Mount => "has a volume, which no container mounts, from",
        When::Eventually => "points at",
    };
    let message = format!("{object} {outcome} {key}, which nothing here creates");
    if let Some(mention) = should_suggest.then(|| created_at_run_time(model, key)).flatten() {
        let diagnostic = object.diagnostic(Rule::MissingReference, Severity::Note, link.need.span, message);
        return Some(diagnostic.related(mention, "a program here may create it as it runs"));
    }
    let diagnostic = object.warning(Rule::MissingReference, link.need.span, message).label("not created here");
    let diagnostic = match near_miss {
        Some(NearMiss { help, location: Some(location) }) => diagnostic.related(location, "this is close").help(help),
        Some(NearMiss { help, location: None }) => diagnostic.help(help),
        None => {
            let optional =
                if matches!(key.group_kind(), kind::CONFIG_MAP | kind::SECRET) && link.need.when == When::Start {
                    ", mark the reference `optional: true`,"
                } else {
                    ""
                };
            diagnostic
                .help(format!("add the {}{optional} or, if something else makes it, list it as existing", key.kind))
        }
    };
    Some(with_other_consumers(model, diagnostic, group[1..].iter().map(|(_, link)| *link)))
}

/// Whether to report a missing object even though nothing suggests a typo. For references that break nothing at once
/// these are heuristics, which ask whether the set was expected to provide the object.
fn is_worth_a_warning<'a>(model: &Model<'a>, key: Key<'a>, link: &Link) -> bool {
    if link.need.when != When::Eventually {
        return true;
    } else if is_custom(key) {
        // A repository with no object of the kind at all gets them from somewhere else.
        let mut of_kind = model.set.position.others_of_kind(key.group_kind());
        return of_kind.next().is_some() || model.provided(key.group_kind()).next().is_some();
    }
    let is_binding = model.object(link.consumer).is_role_binding();
    match key.group_kind() {
        // Permissions are often granted in advance, to an account that an operator or another team creates. Only where
        // the set runs workloads in a namespace of its own should it have the account.
        kind::SERVICE_ACCOUNT if is_binding => {
            model.creates_namespace(key.namespace) && hosts_workload(model, key.namespace)
        }
        // Add-ons and distributions bring `system:` roles of their own, and a platform's components bind each other's
        // roles.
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

/// Whether something that is not rendered here, such as a remote chart, installs into the namespace of the missing
/// object and so may create it. Never for what a HelmRelease or a Flux Kustomization refers to: those need their
/// sources and values before they install anything.
fn may_be_unseen(model: &Model, key: Key, consumer: &Object) -> bool {
    let is_in_own =
        || model.set.unseen_namespaces().any(|namespace| key.namespace.is_empty() || namespace == key.namespace);
    !takes_inputs(consumer) && (is_in_own() || model.set.position.may_be_unseen(key))
}

/// Whether an operator makes it for a resource in the same namespace, as CloudNativePG does `db-app` for the Cluster `db`.
fn is_named_after_resource<'a>(model: &Model<'a>, key: Key<'a>) -> bool {
    let exists = |resource: Key<'a>| {
        model.providers(resource).next().is_some() || model.set.position.other_copies(resource).next().is_some()
    };
    let mut prefixes = key.name.match_indices('-').map(|(end, _)| &key.name[..end]);
    matches!(key.group_kind(), kind::SECRET | kind::SERVICE)
        && prefixes.any(|name| needs::name_prefix_kinds().any(|kind| exists(Key::new(kind, key.namespace, name))))
}

fn hosts_workload(model: &Model, namespace: &str) -> bool {
    kind::LONG_RUNNING.into_iter().any(|kind| model.provided(kind).any(|key| key.namespace == namespace))
}

/// A sign that a program in the set creates this Secret or ConfigMap as it runs. This is a heuristic, so it only lowers
/// the warning to a note. A role must allow creating such objects, and a container's arguments or environment, or a
/// role's `resourceNames`, must hold the name.
fn created_at_run_time(model: &Model, key: Key) -> Option<Location> {
    let resource = model
        .kinds
        .plural(key.group, key.kind)
        .filter(|_| matches!(key.group_kind(), kind::CONFIG_MAP | kind::SECRET))?;
    let roles = || model.of_kinds(|kind| kind.group == RBAC).map(|(_, object)| object);
    roles()
        .flat_map(|role| role.root["rules"].items())
        .find(|rule| rule["resources"].admits(resource) && rule["verbs"].admits("create"))?;
    let mention = model.plan.created().find_map(|(_, object)| {
        let containers =
            needs::pod_template(object).into_iter().flat_map(|template| needs::containers(&template["spec"]));
        let settings = containers.flat_map(|container| {
            container["env"].items().iter().map(|variable| &variable["value"]).chain(container["args"].items())
        });
        let rules = object.root["rules"].items().iter().filter(|rule| rule["resources"].admits(resource));
        let mut mentions = settings.chain(rules.flat_map(|rule| rule["resourceNames"].items()));
        mentions.find(|node| node.text().rsplit('=').next() == Some(key.name)).map(|node| object.at(node.span))
    });
    // A Job that generates certificates, such as Contour's `certgen`, has the names of its Secrets built in. Its own
    // name is then the only sign.
    let makes_certificates = |job: &Key| job.name.split('-').any(|word| word.starts_with("cert") || word == "gencert");
    let mut jobs = model.provided(kind::JOB).filter(|job| job.namespace == key.namespace && key.is(kind::SECRET));
    mention.or_else(|| Some(model.manifest(jobs.find(makes_certificates)?)?.at_name()))
}

fn is_custom(key: Key) -> bool {
    kubernetes::versions(key.group, key.kind).is_empty()
}

/// A source, an issuer or a Gateway serves many sets, so the one that is meant may be in any of them, and in use.
fn near_miss_in_repository<'a>(model: &Model<'a>, key: Key<'a>) -> Option<NearMiss> {
    let (kind, position) = (key.group_kind(), &model.set.position);
    let at = |key: Key<'a>| model.providers(key).next().map(|provider| provider.location());
    let others = position.others_of_kind(kind).map(|provision| (provision.key(), Some(provision)));
    let candidates = model.provided(kind).map(|key| (key, None)).chain(others).take(MOST_CANDIDATES);
    let found = |(key, provision): (Key<'a>, Option<_>), help| {
        Some(NearMiss { help, location: provision.map(|provision| position.location(provision)).or_else(|| at(key)) })
    };
    if let Some(namesake @ (other, _)) = candidates.clone().find(|(other, _)| other.name == key.name) {
        return found(namesake, format!("{} {} is in namespace {}", key.kind, key.name, other.namespace));
    }
    let mut in_reach =
        candidates.filter(|(other, _)| ["", key.namespace].contains(&other.namespace) || key.namespace.is_empty());
    let names = in_reach.clone().map(|(other, _)| other.name);
    let meant = wording::nearest(key.name, names.chain(needs::installed_names(kind).map(|name| -> &'a str { name })))?;
    let help = wording::did_you_mean(meant);
    match in_reach.find(|(other, _)| other.name == meant) {
        Some(candidate) => found(candidate, help),
        None => Some(NearMiss { help, location: None }),
    }
}

fn near_miss<'a>(model: &Model<'a>, key: Key<'a>) -> Option<NearMiss> {
    if is_custom(key) {
        return near_miss_in_repository(model, key);
    }
    let at = |key: Key<'a>| model.providers(key).next().map(|provider| provider.location());
    let is_used = |other: &Key<'a>| model.is_needed(*other);
    if let Some(other) = model.namesakes(key).find(|other| other.namespace != key.namespace && !is_used(other)) {
        let help = format!("{} {} is in namespace {}: put both in the same one", key.kind, key.name, other.namespace);
        return Some(NearMiss { help, location: at(other) });
    }
    let in_same_namespace = model.provided(key.group_kind()).filter(|other| other.namespace == key.namespace);
    if let Some(name) =
        wording::nearest(key.name, in_same_namespace.clone().filter(|other| !is_used(other)).map(|other| other.name))
    {
        return Some(NearMiss { help: wording::did_you_mean(name), location: at(Key { name, ..key }) });
    }
    let namespace = Key::of_namespace(key.namespace);
    if !key.namespace.is_empty() && !model.cluster_has(namespace) && model.providers(namespace).next().is_none() {
        let meant = similar_namespace(model, key.namespace)?;
        return Some(NearMiss {
            help: format!("did you mean the namespace `{meant}`?"),
            location: at(Key::of_namespace(meant)),
        });
    }
    None
}
