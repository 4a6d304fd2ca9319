//! `depends-on`: a Flux Kustomization waits for one that does not exist, or for itself.

use indexmap::IndexMap;
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::set::clusters::ClusterId;
use crate::set::kustomizations::{FLUX_KUSTOMIZATION, awaits, identity, is_dependency, is_flux_kustomization};
use crate::yaml::Node;

/// A Kustomization, and the value that makes it wait for the next: in its `dependsOn`, `wait` or `healthChecks`.
type Edge<'a> = (&'a Object, &'a Node);

/// Looks a Kustomization up in the set, then in the cluster, then among all that the repository deploys.
struct Lookup<'m, 'a> {
    model: &'m Model<'a>,
    own: FxHashMap<&'a str, Vec<&'a Object>>,
    cluster: Option<ClusterId>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let own: Vec<&Object> =
        model.of_kind(FLUX_KUSTOMIZATION).map(|(_, object)| object).filter(|it| is_flux_kustomization(it)).collect();
    let Some(first) = own.first() else { return Vec::new() };
    let of_root = || model.set.kustomizations.clusters.of_root_file(&first.source.path);
    let cluster = model.set.owner.as_ref().map(|owner| owner.cluster).or_else(of_root);
    let mut lookup = Lookup { model, own: FxHashMap::default(), cluster };
    own.iter().for_each(|object| lookup.own.entry(&object.name).or_default().push(object));
    let items = own.iter().flat_map(|&object| dependencies(object).iter().map(move |item| (object, item)));
    let absent = items.filter(|(object, item)| lookup.target(object, item).is_none());
    let missing = absent.filter_map(|(object, item)| missing(model, &lookup, object, item));
    missing.chain(cycles(&lookup, &own).iter().map(|edges| cycle(edges))).collect()
}

fn dependencies(object: &Object) -> &[Node] {
    object.spec()["dependsOn"].items()
}

impl<'a> Lookup<'_, 'a> {
    /// Those of this name that are known as they are applied.
    fn applied(&self, name: &str) -> impl Iterator<Item = &'a Object> {
        let earlier = self.model.set.position.earlier_namesakes(Key::new(FLUX_KUSTOMIZATION, "", name));
        self.own.get(name).into_iter().flatten().copied().chain(earlier.map(|provision| &*provision.object))
    }

    fn target(&self, from: &Object, item: &Node) -> Option<&'a Object> {
        let applied = self.applied(item["name"].text()).find(|target| is_dependency(from, item, target));
        applied.or_else(|| Some(&self.model.set.kustomizations.dependency(from, self.cluster, item)?.object))
    }

    fn all(&self) -> impl Iterator<Item = &'a Object> {
        let own = self.own.values().flatten().copied();
        own.chain(self.model.earlier(FLUX_KUSTOMIZATION))
            .chain(self.model.set.kustomizations.all(self.cluster).map(|other| &*other.object))
    }
}

/// For each group of Kustomizations that wait for each other, the shortest cycle through its first one in the set.
fn cycles<'a>(lookup: &Lookup<'_, 'a>, own: &[&'a Object]) -> Vec<Vec<Edge<'a>>> {
    let mut objects: IndexMap<_, &Object> = own.iter().map(|&object| (identity(object), object)).collect();
    let (own_count, mut edges, mut next) = (objects.len(), Vec::new(), 0);
    while let Some((_, &from)) = objects.get_index(next) {
        let mut index_of = |object: &'a Object| {
            let entry = objects.entry(identity(object));
            let index = entry.index();
            entry.or_insert(object);
            index
        };
        for item in dependencies(from) {
            // If the item names a namespace and the target has none yet, the target may be another Kustomization with
            // the same name. Do not report a cycle through it.
            let is_sure = |target: &&Object| item.get("namespace").is_none() || !target.namespace.is_empty();
            if let Some(target) = lookup.target(from, item).filter(is_sure) {
                edges.push((next, index_of(target), (from, &item["name"])));
            }
        }
        for child in lookup.model.set.kustomizations.children(from, lookup.cluster).map(|child| &*child.object) {
            if let Some(wait) = awaits(from.spec(), child) {
                edges.push((next, index_of(child), (from, wait)));
            }
        }
        next += 1;
    }
    let graph = DiGraph::<(), Edge, usize>::from_edges(edges);
    let shortest_cycle = |group: Vec<NodeIndex<usize>>| {
        let start = group.iter().copied().min().filter(|start| start.index() < own_count)?;
        let closes = |node| graph.contains_edge(node, start);
        let (_, mut path) =
            (group.len() > 1 || closes(start)).then(|| astar(&graph, start, closes, |_| 1, |_| 0))??;
        path.push(start);
        path.windows(2).map(|pair| Some(graph[graph.find_edge(pair[0], pair[1])?])).collect()
    };
    kosaraju_scc(&graph).into_iter().filter_map(shortest_cycle).collect()
}

fn cycle(edges: &[Edge]) -> Diagnostic {
    let (first, item) = edges[0];
    let names: Vec<&str> = edges.iter().map(|(from, _)| from.name.as_str()).chain([first.name.as_str()]).collect();
    let message = format!("{first} waits for itself, and is never applied: {}", names.join(" → "));
    let diagnostic = first.error(Rule::DependsOn, item.span, message).label("waits for this");
    let others = edges[1..].iter().map(|(from, item)| (from.at(item.span), format!("{} waits for this", from.name)));
    diagnostic.related_all(others).help("drop one of these waits")
}

fn missing(model: &Model, lookup: &Lookup, object: &Object, item: &Node) -> Option<Diagnostic> {
    let (name, span) = (item["name"].as_str()?, item["name"].span);
    // `flux bootstrap` makes the one named flux-system.
    if name == "flux-system"
        || name.contains("${")
        || model.is_in_broken_document(name)
        || model.set.kustomizations.may_generate(name)
        || is_in_cluster(model, object, item)
    {
        return None;
    }
    let applied = lookup.applied(name).next();
    let deployed = || model.set.kustomizations.named(name, lookup.cluster);
    // One that is known only as it is written may get its namespace from a build.
    if applied.is_none() && deployed().any(|other| !other.is_built) {
        return None;
    }
    let namesake = applied.or_else(|| Some(&*deployed().next()?.object));
    let typo =
        wording::nearest(name, lookup.all().map(|other| other.name.as_str()).filter(|other| *other != object.name));
    let help = match (namesake, typo) {
        (Some(other), _) => format!("did you mean the one with `namespace: {}`?", other.namespace),
        (None, Some(meant)) => wording::did_you_mean(meant),
        (None, None) => "add it; or, if another repository has it, pass its manifest with --existing".to_owned(),
    };
    let source = |object: &'_ Object| object.spec()["sourceRef"]["name"].text().to_owned();
    let may_be_elsewhere = item["namespace"].as_str().is_some_and(|namespace| namespace != object.namespace)
        || lookup.all().any(|other| source(other) != source(object));
    let severity = if may_be_elsewhere { Severity::Warning } else { Severity::Error };
    let message = format!("{object} waits for Kustomization {name}, which nothing here creates");
    Some(object.diagnostic(Rule::DependsOn, severity, span, message).label("not created here").help(help))
}

/// Whether a snapshot or the config's `existing` has the one that `item` names. Those give its name and no more.
fn is_in_cluster(model: &Model, from: &Object, item: &Node) -> bool {
    let (name, namespace) = (item["name"].text(), item["namespace"].as_str().unwrap_or(&from.namespace));
    let position = &model.set.position;
    let mut listed = position.earlier_namesakes(Key::new(FLUX_KUSTOMIZATION, "", name));
    listed.any(|found| position.is_existing(found) && (namespace.is_empty() || found.key().namespace == namespace))
        || model.set.existing_names.has(Key::new(FLUX_KUSTOMIZATION, namespace, name))
}
