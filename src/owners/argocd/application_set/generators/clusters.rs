//! The clusters generator. Clusters are mostly registered outside the repository, so where no known
//! one is selected, it gives one element for "some cluster".
//!
//! Follows Argo CD's `applicationset/generators/cluster.go`.

use std::sync::Arc;

use super::{Certainty, Element, Expander, Generator, ParameterSelector};
use crate::owners::argocd::application_set::element::Marker;
use crate::owners::argocd::application_set::functions::normalize;
use crate::owners::argocd::{IN_CLUSTER_SERVER, RegisteredCluster};
use crate::owners::template::{Dict, TemplateValue};
use crate::owners::{STAND_IN, has_unknown_part};

pub fn elements(expander: &mut Expander, generator: Generator) -> Vec<Element> {
    let Some(selector) = ParameterSelector::read(&generator.spec["selector"], expander) else {
        return generator.failed();
    };
    let mut elements = Vec::new();
    for (cluster, certainty) in selected(expander, &selector) {
        let words = match cluster.name.known() {
            Some(name) => format!("the cluster {name}"),
            None => "any cluster".to_owned(),
        };
        let mut element = Element::new(parameters(expander, &cluster), generator.span, &words);
        element.cluster = Some(cluster);
        elements.push(expander.with_values(generator, element.at_most(certainty)));
    }
    if generator.spec["flatList"].is_true() {
        vec![all_in_one(generator, elements)]
    } else {
        elements
    }
}

fn selected(
    expander: &Expander,
    selector: &ParameterSelector,
) -> Vec<(Arc<RegisteredCluster>, Certainty)> {
    let registered = expander.clusters();
    expander.budget.spend(registered.len());
    let mut selected: Vec<(Arc<RegisteredCluster>, Certainty)> = Vec::new();
    for cluster in registered {
        let certainty = match selector.selects(|key| cluster.labels.entries.get(key).cloned()) {
            Some(true) => Certainty::Sure,
            Some(false) => continue,
            None => Certainty::Doubtful,
        };
        // Argo CD keeps one Secret for each name.
        let name = cluster.name.known();
        if name.is_none() || selected.iter().all(|(other, _)| other.name.known() != name) {
            selected.push((Arc::clone(cluster), certainty));
        }
    }
    if selected.is_empty() {
        let mut some_cluster = RegisteredCluster::unknown();
        for (key, value) in selector.required() {
            if !has_unknown_part(value) {
                some_cluster.labels.insert(key, value);
            }
        }
        selected.push((Arc::new(some_cluster), Certainty::Typical));
    } else if selector.is_empty() && !registered.iter().any(|it| it.server.is(IN_CLUSTER_SERVER)) {
        let is_any_hidden = registered.iter().any(|it| it.server.known().is_none());
        let certainty = if is_any_hidden {
            Certainty::Doubtful
        } else {
            Certainty::Likely
        };
        selected.push((Arc::new(RegisteredCluster::local()), certainty));
    }
    selected
}

fn parameters(expander: &Expander, cluster: &RegisteredCluster) -> Dict {
    let mut parameters = Dict::default();
    for marker in [Marker::Name, Marker::NormalizedName, Marker::Server] {
        let value = match (marker, cluster.name.known()) {
            (Marker::Name, Some(name)) => name.to_owned(),
            (Marker::NormalizedName, Some(name)) => normalize(name),
            (Marker::Server, _) if cluster.server.is(IN_CLUSTER_SERVER) => IN_CLUSTER_SERVER.into(),
            _ => marker.text(),
        };
        parameters.insert(marker.parameter(), value);
    }
    parameters.insert("project", cluster.project.known().unwrap_or(STAND_IN));
    let mut metadata = Dict::default();
    for (name, values) in [
        ("labels", &cluster.labels),
        ("annotations", &cluster.annotations),
    ] {
        let values = Dict {
            holds_only_text: true,
            ..values.clone()
        };
        if values.is_open || !values.entries.is_empty() {
            expander.add_group(&mut metadata, name, values);
        }
    }
    // With no Secret, Argo CD's own cluster has no `metadata` at all.
    if *cluster != RegisteredCluster::local() {
        expander.add_group(&mut parameters, "metadata", metadata);
    }
    parameters
}

fn all_in_one(generator: Generator, elements: Vec<Element>) -> Element {
    let clusters = if elements.iter().all(|it| it.certainty.is_single()) {
        elements.into_iter().map(|it| it.parameters).collect()
    } else {
        TemplateValue::Unknown
    };
    let mut parameters = Dict::default();
    parameters.insert("clusters", clusters);
    // A cluster that is registered elsewhere would be in the same Application.
    Element::new(parameters, generator.span, "these clusters").at_most(Certainty::Likely)
}
