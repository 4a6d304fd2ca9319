//! `namespace-order` and `crd-order` between units: another has the provider, and nothing puts it first.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::manifest::Object;
use crate::kube::needs::Requirement;
use crate::order::links::{Link, Model, Provider, Resolution};
use crate::order::plan::{Neighbour, Order};
use crate::rules::{group_by, merge_consumers, ordering_rule};

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let units: FxHashMap<*const Object, &Neighbour> = (model.plan.neighbours.iter())
        .flat_map(|unit| unit.objects.iter().map(move |object| (std::ptr::from_ref(*object), unit)))
        .collect();
    if units.is_empty() {
        return Vec::new();
    }
    let unsure = model.links().filter(|link| matches!(link.resolution, Resolution::Unsure));
    let report = |links: Vec<&Link>| {
        let providers: Vec<&Provider> = match links[0].need.requirement {
            Requirement::Kind { group, .. } if model.plan.own_groups.contains(&group) => return None,
            Requirement::Kind { group, kind } => model.kinds.crds(group, kind).iter().collect(),
            Requirement::Object(key) if key.is_namespace() => model.providers(key).collect(),
            Requirement::Object(_) => return None,
        };
        let held = providers
            .into_iter()
            .filter_map(|provider| Some((provider, *units.get(&std::ptr::from_ref(provider.object))?)));
        let (provider, unit) = held.min_by_key(|(_, unit)| unit.order).filter(|(_, unit)| unit.order != Order::Met)?;
        merge_consumers(model, links.into_iter().map(|link| (link, unordered(model, link, provider, unit))))
    };
    group_by(unsure, |link| link.need.requirement).into_iter().filter_map(report).collect()
}

fn unordered(model: &Model, link: &Link, provider: &Provider, unit: &Neighbour) -> Diagnostic {
    let (object, other) = (model.object(link.consumer), unit.owner);
    let (severity, outcome, help) = if unit.order == Order::Fails {
        let help = format!("move {} into this folder, or turn the dependency round", provider.object);
        (Severity::Error, "which waits for this one: neither is ever applied", help)
    } else {
        let help = format!("add `name: {}` to the `dependsOn` of the Kustomization for this folder", other.name);
        (Severity::Warning, "which nothing puts first: this fails until a retry comes late enough", help)
    };
    let message = format!("{object} needs {} from {other}, {outcome}", link.need.requirement);
    let diagnostic = (object.diagnostic(ordering_rule(link.need.requirement), severity, link.need.span, message))
        .label("needed here")
        .related(provider.location(), "created here")
        .related(other.at_name(), "applied by this")
        .help(help);
    diagnostic.related_all(model.set.owner.iter().map(|own| (own.object.at_name(), "this applies the folder")))
}
