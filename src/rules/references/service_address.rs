//! `missing-reference`, for the cluster DNS name of a Service within a string.

use std::sync::LazyLock;

use regex::Regex;

use super::unseen_maker::{may_be_made_by_operator, unseen_in, writes_such};
use crate::base::source::{Location, Span};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{self, SERVICE};
use crate::kube::manifest::Object;
use crate::kube::needs::{self, AppliedObject, Key};
use crate::order::links::Model;
use crate::rules::{MAX_SUGGESTIONS, group_by};
use crate::yaml::Node;

const DOMAIN: &str = ".cluster.local";

/// One address, where it is written.
struct ServiceAddress<'a> {
    service: Key<'a>,
    /// What follows `.svc`.
    domain: &'a str,
    place: Location,
    /// None within the values of a chart.
    holder: Option<&'a Object>,
    /// That of the holder, or of the chart's release.
    own_namespace: &'a str,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let (mut findings, mut in_cluster) = (Vec::new(), Vec::new());
    for address in addresses(model) {
        if matches!(address.domain, "" | DOMAIN) {
            in_cluster.push(address);
        } else if is_misspelt_domain(address.domain) {
            let message = format!("no cluster has the domain `{}`", &address.domain[1..]);
            findings.push(warning(&address, message).help(wording::did_you_mean(&DOMAIN[1..])));
        }
    }
    let mut groups = group_by(in_cluster, |it| it.service);
    groups.retain(|group| !model.may_be_provided(group[0].service));
    // Each takes a search of the cluster's objects.
    for group in groups.iter().take(MAX_SUGGESTIONS) {
        let key = group[0].service;
        if !is_absent(model, key) {
            continue;
        }
        let meant = near_miss(model, key);
        // Another team may run more in its own namespace than the repository shows.
        if meant.is_none() && group.iter().all(|it| it.own_namespace != key.namespace) {
            continue;
        }
        let message = format!("this is the address of {key}, which nothing here creates");
        let help = meant.unwrap_or_else(|| {
            "correct the address or, if something else makes the Service, list it as existing"
                .to_owned()
        });
        let others = group[1..]
            .iter()
            .map(|it| (it.place.clone(), "the same address"));
        let found = warning(&group[0], message).help(help).related_all(others);
        findings.push(found.shared_cause(format!("the address of {key}")));
    }
    findings
}

fn warning(address: &ServiceAddress, message: String) -> Diagnostic {
    let place = address.place.clone();
    Diagnostic {
        object: address.holder.map(Object::identity),
        ..Diagnostic::new(Rule::MissingReference, Severity::Warning, place, message)
    }
}

/// A cluster may have a domain of its own, such as `cluster2.local` or `clusterb.local`.
fn is_misspelt_domain(domain: &str) -> bool {
    strsim::osa_distance(domain, DOMAIN) == 1
        && !(domain.starts_with(".cluster") && domain.ends_with(".local"))
}

fn addresses<'a>(model: &Model<'a>) -> Vec<ServiceAddress<'a>> {
    let mut all = Vec::new();
    let holders = model.of_kinds(|kind| kind == kind::CONFIG_MAP || needs::is_workload(kind));
    for (member, object) in holders {
        let holder = (Some(object), model.namespace(member));
        // What a chart prints may be a default that nothing uses.
        if object.source.template().is_some()
            || !object.source.slice(object.document).contains(".svc")
        {
            continue;
        }
        for entry in object.root["data"].entries() {
            if entry.value.text().contains(".svc") {
                let place = model.set.data_place(object, &entry.key);
                let place = place.unwrap_or_else(|| object.at(entry.value.span));
                add_addresses(&entry.value, &place, holder, &mut all);
            }
        }
        let templates = needs::pod_template(object).into_iter();
        for container in templates.flat_map(|it| needs::containers(&it["spec"])) {
            for key in ["env", "args", "command"] {
                container[key].walk(&mut |node| {
                    add_addresses(node, &object.at(node.span), holder, &mut all);
                });
            }
        }
    }
    for given in model.set.all_unrendered_values() {
        let Ok(values) = &given.values else { continue };
        each_enabled(&values.root, &mut |node| {
            let place = values.source.at(node.span);
            add_addresses(node, &place, (None, &given.namespace), &mut all);
        });
    }
    all
}

/// Visits each value, but none in a section that is switched off.
fn each_enabled<'a>(node: &'a Node, visit: &mut impl FnMut(&'a Node)) {
    if node["enabled"].as_bool() == Some(false) {
        return;
    }
    visit(node);
    for child in node
        .entries()
        .iter()
        .map(|it| &it.value)
        .chain(node.items())
    {
        each_enabled(child, visit);
    }
}

/// `string` is written at `place`.
fn add_addresses<'a>(
    string: &'a Node,
    place: &Location,
    (holder, own_namespace): (Option<&'a Object>, &'a str),
    all: &mut Vec<ServiceAddress<'a>>,
) {
    // A Pod's own name may come first. After any other character, such as `}`, a part is filled in.
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let label = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?";
        let pattern = format!(
            r#"(?:^|[\s/@=,;"'\[(:])((?:{label}\.)*({label})\.({label})\.svc((?:\.[a-z0-9]+)*))"#
        );
        Regex::new(&pattern).expect("the pattern is valid")
    });
    if !string.text().contains(".svc") {
        return;
    }
    let written = if place.is_whole_file() {
        &place.source.text
    } else {
        place.text()
    };
    let mut searched = 0;
    for line in string
        .text()
        .lines()
        .filter(|it| !it.trim_start().starts_with(['#', ';']))
    {
        for found in ADDRESS.captures_iter(line) {
            let (_, [address, name, namespace, domain]) = found.extract();
            let after = &line[found.get_match().end()..];
            if after.starts_with(|next: char| next.is_alphanumeric() || "-_${".contains(next))
                || after.starts_with(".$")
                || after.starts_with(".{")
            {
                continue;
            }
            let mut place = place.clone();
            // A place in a program's output is traced by the string as a whole.
            if !place.source.is_rendered
                && let Some(at) = written[searched..].find(address)
            {
                let start = place.span.start as usize + searched + at;
                searched += at + address.len();
                place = place.source.at(Span::new(start, start + address.len()));
            }
            all.push(ServiceAddress {
                service: Key::new(SERVICE, namespace, name),
                domain,
                place,
                holder,
                own_namespace,
            });
        }
    }
}

/// True only in a namespace whose Services the repository makes.
fn is_absent<'a>(model: &Model<'a>, key: Key<'a>) -> bool {
    let namespace = Key::of_namespace(key.namespace);
    let is_of_platform = key.namespace != "default" && model.is_of_platform(namespace);
    if is_of_platform || model.cluster_has(key) {
        return false;
    }
    let unseen = unseen_in(model, key.namespace);
    if unseen.iter().any(|part| part.may_make(key)) || may_be_made_by_operator(model, key) {
        return false;
    }
    writes_such(model, key) || !unseen.is_empty()
}

/// Help for an address that plainly was to be another.
fn near_miss<'a>(model: &Model<'a>, key: Key<'a>) -> Option<String> {
    let services = model.anywhere(SERVICE).map(AppliedObject::key);
    let (beside, elsewhere): (Vec<Key>, Vec<Key>) =
        services.partition(|it| it.namespace == key.namespace);
    if let Some(other) = elsewhere.iter().find(|it| it.name == key.name) {
        return Some(format!(
            "Service {} is in namespace {}",
            key.name, other.namespace
        ));
    }
    let mut charts = unseen_in(model, "").into_iter();
    if let Some(chart) = charts.find(|it| it.is_release_named(key.name))
        && let Some(namespace) = &chart.namespace
    {
        return Some(format!(
            "{} installs into namespace {namespace}",
            chart.title
        ));
    }
    wording::nearest(key.name, beside.iter().map(|it| it.name)).map(wording::did_you_mean)
}
