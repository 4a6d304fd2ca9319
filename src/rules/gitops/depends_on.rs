//! `depends-on`: a Flux Kustomization waits for one that does not exist, or for itself.

use std::collections::VecDeque;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::set::owner::{Repository, is_dependency, is_flux_kustomization};
use crate::yaml::Node;

/// A Kustomization, and the item of its `dependsOn` that names the next one.
type Edge<'a> = (&'a Object, &'a Node);

struct Graph<'a> {
    /// Those of the set, and then those that the cluster has.
    known: Vec<&'a Object>,
    repository: Option<&'a Repository>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let own = || model.plan.created().map(|(_, object)| object).filter(|object| is_flux_kustomization(object));
    let existing = model.set.existing_objects().filter(|object| is_flux_kustomization(object));
    let graph = Graph { known: own().chain(existing).collect(), repository: model.set.repository.as_deref() };
    let (mut diagnostics, mut in_cycles) = (Vec::new(), FxHashSet::default());
    for object in own() {
        let absent = dependencies(object).iter().filter(|item| graph.target(object, item).is_none());
        diagnostics.extend(absent.filter_map(|item| missing(model, &graph, object, item)));
        if !in_cycles.contains(&ptr::from_ref(object))
            && let Some(edges) = graph.cycle(object)
        {
            in_cycles.extend(edges.iter().map(|(from, _)| ptr::from_ref(*from)));
            diagnostics.push(cycle(&edges));
        }
    }
    diagnostics
}

fn dependencies(object: &Object) -> &[Node] {
    object.spec()["dependsOn"].items()
}

impl<'a> Graph<'a> {
    fn target(&self, from: &Object, item: &Node) -> Option<&'a Object> {
        let known = self.known.iter().copied().find(|target| is_dependency(from, item, target));
        known.or_else(|| self.repository?.dependency(from, item).map(|held| &**held))
    }

    fn all(&self) -> impl Iterator<Item = &'a Object> {
        self.known.iter().copied().chain(self.repository.into_iter().flat_map(Repository::kustomizations))
    }

    /// The shortest way from `start` back to it.
    fn cycle(&self, start: &'a Object) -> Option<Vec<Edge<'a>>> {
        let (mut reached_by, mut open) = (FxHashMap::<*const Object, Edge>::default(), VecDeque::from([start]));
        while let Some(from) = open.pop_front() {
            for item in dependencies(from) {
                // If the item names a namespace and the target is written without one, they may be different objects.
                let is_sure = |target: &&Object| item.get("namespace").is_none() || !target.namespace.is_empty();
                let Some(target) = self.target(from, item).filter(is_sure) else { continue };
                if ptr::eq(target, start) {
                    let before = |(from, _): &Edge| reached_by.get(&ptr::from_ref(*from)).copied();
                    let mut edges: Vec<Edge> = std::iter::successors(Some((from, item)), before).collect();
                    edges.reverse();
                    return Some(edges);
                }
                reached_by.entry(target).or_insert_with(|| {
                    open.push_back(target);
                    (from, item)
                });
            }
        }
        None
    }
}

fn cycle(edges: &[Edge]) -> Diagnostic {
    let (first, item) = edges[0];
    let names: Vec<&str> = edges.iter().map(|(from, _)| from.name.as_str()).chain([first.name.as_str()]).collect();
    let message = format!("{first} waits for itself, and is never applied: {}", names.join(" → "));
    let diagnostic = first.error(Rule::DependsOn, item["name"].span, message).label("waits for this");
    let others =
        edges[1..].iter().map(|(from, item)| (from.at(item["name"].span), format!("{} waits for this", from.name)));
    diagnostic.related_all(others).help("drop one of these from its `dependsOn`")
}

fn missing(model: &Model, graph: &Graph, object: &Object, item: &Node) -> Option<Diagnostic> {
    let (name, span) = (item["name"].as_str()?, item["name"].span);
    // `flux bootstrap` makes the one named flux-system.
    if name == "flux-system"
        || name.contains("${")
        || model.is_in_broken_document(name)
        || graph.repository.is_some_and(|repository| repository.may_generate(name))
    {
        return None;
    }
    let namesake = graph.all().find(|other| other.name == name);
    // What is written in another folder may get its namespace from a build.
    if namesake.is_some() && !graph.known.iter().any(|other| other.name == name) {
        return None;
    }
    let typo =
        wording::nearest(name, graph.all().map(|other| other.name.as_str()).filter(|other| *other != object.name));
    let help = match (namesake, typo) {
        (Some(other), _) => format!("did you mean the one with `namespace: {}`?", other.namespace),
        (None, Some(meant)) => wording::did_you_mean(meant),
        (None, None) => "add it; or, if another repository has it, pass its manifest with --existing".to_owned(),
    };
    let source = |object: &'_ Object| object.spec()["sourceRef"]["name"].text().to_owned();
    let may_be_elsewhere = item["namespace"].as_str().is_some_and(|namespace| namespace != object.namespace)
        || graph.all().any(|other| source(other) != source(object));
    let severity = if may_be_elsewhere { Severity::Warning } else { Severity::Error };
    let message = format!("{object} waits for Kustomization {name}, which nothing here creates");
    Some(object.diagnostic(Rule::DependsOn, severity, span, message).label("not created here").help(help))
}
