//! `depends-on`: a Flux Kustomization waits for one that does not exist, or it or a HelmRelease
//! waits for itself.

use indexmap::IndexMap;
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{GroupKind, HELM_RELEASE};
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::owners::flux::FLUX_KUSTOMIZATION;
use crate::owners::{Deployed, Owner, OwnerTree, Reference, identity};

/// An owner, and the value that makes it wait for the next: in its `dependsOn`, `wait` or
/// `healthChecks`.
type OwnerWait<'a> = (&'a Object, Span);

/// Looks an owner up in the set, then in the cluster, then among all that the repository deploys.
struct OwnerSearch<'m, 'a> {
    model: &'m Model<'a>,
    own: FxHashMap<(GroupKind<'a>, &'a str), Vec<&'a Object>>,
    tree: Option<&'a OwnerTree>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let candidates = model.of_kinds(|kind| matches!(kind, FLUX_KUSTOMIZATION | HELM_RELEASE));
    let own: Vec<(&Object, Owner)> = candidates
        .filter_map(|(_, object)| Some((object, Owner::read(object)?)))
        .collect();
    if own.is_empty() {
        return Vec::new();
    }
    let mut search = OwnerSearch {
        model,
        own: FxHashMap::default(),
        tree: model.set.tree(),
    };
    for &(object, _) in &own {
        search
            .own
            .entry((object.group_kind(), &object.name))
            .or_default()
            .push(object);
    }
    let mut diagnostics = Vec::new();
    // Any chart may make a HelmRelease, so one that is missing is only a `missing-reference`.
    for (object, owner) in own
        .iter()
        .filter(|(_, owner)| owner.kustomization().is_some())
    {
        for item in owner
            .depends_on
            .iter()
            .filter(|item| search.target(object, item).is_none())
        {
            diagnostics.extend(missing(&search, object, owner, item));
        }
    }
    diagnostics.extend(cycles(&search, &own).iter().map(|waits| cycle(waits)));
    diagnostics
}

impl<'a> OwnerSearch<'_, 'a> {
    /// Those of this name that are known as they are applied.
    fn applied(&self, kind: GroupKind, name: &str) -> Vec<&'a Object> {
        let own: &FxHashMap<(GroupKind, &str), Vec<&'a Object>> = &self.own;
        let mut applied = own.get(&(kind, name)).cloned().unwrap_or_default();
        let earlier = self
            .model
            .set
            .position
            .earlier_namesakes(Key::new(kind, "", name));
        applied.extend(earlier.map(|provision| &*provision.object));
        applied
    }

    fn target(&self, from: &Object, item: &Reference) -> Option<&'a Object> {
        let applied = self.applied(from.group_kind(), item.name.known()?);
        let applied = applied.into_iter().find(|target| item.may_name(target));
        applied.or_else(|| {
            Some(
                &self
                    .model
                    .set
                    .owners
                    .dependency(from, self.tree, item)?
                    .object,
            )
        })
    }

    /// The owners of a kind in the set, and in the cluster by then.
    fn all_applied(&self, kind: GroupKind<'a>) -> impl Iterator<Item = &'a Object> {
        let own = self.own.values().flatten().copied();
        own.filter(move |object| object.is(kind))
            .chain(self.model.earlier(kind))
    }

    fn all_deployed(&self, kind: GroupKind<'a>) -> impl Iterator<Item = &'a Deployed> {
        self.model.set.owners.of_kind(kind, self.tree)
    }

    /// The owners that this one applies.
    fn children(&self, parent: &Object) -> Vec<&'a Deployed> {
        let owners = &self.model.set.owners;
        let mut deployed = owners.named(parent.group_kind(), &parent.name, self.tree);
        deployed.retain(|twin| identity(&twin.object) == identity(parent));
        deployed
            .into_iter()
            .flat_map(|twin| owners.children(twin.id))
            .collect()
    }

    /// The owners that this one waits for, each with the value that makes it so.
    fn awaited_by(&self, from: &Object, owner: &Owner) -> Vec<(&'a Object, Span)> {
        let mut awaited = Vec::new();
        for item in &owner.depends_on {
            // If the item names a namespace and the target has none yet, the target may be another
            // one with the same name. Do not report a cycle through it.
            if let Some(target) = self.target(from, item)
                && !(item.gives_namespace && target.namespace.is_empty())
            {
                awaited.push((target, item.span));
            }
        }
        for child in self.children(from) {
            awaited.extend(
                owner
                    .awaits(&child.object)
                    .map(|span| (&*child.object, span)),
            );
        }
        awaited
    }
}

/// For each group of owners that wait for each other, the shortest cycle through its first one in
/// the set.
fn cycles<'a>(
    search: &OwnerSearch<'_, 'a>,
    own: &[(&'a Object, Owner)],
) -> Vec<Vec<OwnerWait<'a>>> {
    let mut owners: IndexMap<_, (&Object, Option<&Owner>)> = own
        .iter()
        .map(|(object, owner)| (identity(object), (*object, Some(owner))))
        .collect();
    let own_count = owners.len();
    let mut edges = Vec::new();
    let mut next = 0;
    while let Some((_, &(from, owner))) = owners.get_index(next) {
        // Those of other sets are read only once a wait leads to them.
        let awaited = match owner {
            Some(owner) => search.awaited_by(from, owner),
            None => Owner::read(from)
                .map(|owner| search.awaited_by(from, &owner))
                .unwrap_or_default(),
        };
        for (target, span) in awaited {
            let entry = owners.entry(identity(target));
            edges.push((next, entry.index(), (from, span)));
            entry.or_insert((target, None));
        }
        next += 1;
    }
    let graph = DiGraph::<(), OwnerWait, usize>::from_edges(edges);
    let mut cycles = Vec::new();
    for group in kosaraju_scc(&graph) {
        if let Some(&start) = group.iter().min().filter(|start| start.index() < own_count)
            && (group.len() > 1 || graph.contains_edge(start, start))
        {
            cycles.extend(shortest_cycle(&graph, start));
        }
    }
    cycles
}

fn shortest_cycle<'a>(
    graph: &DiGraph<(), OwnerWait<'a>, usize>,
    start: NodeIndex<usize>,
) -> Option<Vec<OwnerWait<'a>>> {
    let (_, mut path) = astar(
        graph,
        start,
        |node| graph.contains_edge(node, start),
        |_| 1,
        |_| 0,
    )?;
    path.push(start);
    path.windows(2)
        .map(|pair| Some(graph[graph.find_edge(pair[0], pair[1])?]))
        .collect()
}

fn cycle(waits: &[OwnerWait]) -> Diagnostic {
    let (first, span) = waits[0];
    let names: Vec<&str> = waits
        .iter()
        .map(|(from, _)| from.name.as_str())
        .chain([first.name.as_str()])
        .collect();
    let message = format!(
        "{first} waits for itself, and is never applied: {}",
        names.join(" → ")
    );
    let diagnostic = first
        .error(Rule::DependsOn, span, message)
        .label("waits for this");
    let others = waits[1..]
        .iter()
        .map(|&(from, span)| (from.at(span), format!("{} waits for this", from.name)));
    diagnostic
        .related_all(others)
        .help("drop one of these waits")
}

fn missing<'a>(
    search: &OwnerSearch<'_, 'a>,
    object: &'a Object,
    owner: &Owner,
    item: &Reference,
) -> Option<Diagnostic> {
    let (model, kind, name) = (search.model, object.group_kind(), item.name.known()?);
    // `flux bootstrap` makes the one named flux-system.
    if name == "flux-system"
        || model.may_be_in_unread_part(name)
        || model.set.owners.may_generate(name)
        || model.set.owners.is_excluded(name)
        || is_in_cluster(
            model,
            Key::new(kind, item.namespace.known().unwrap_or_default(), name),
        )
    {
        return None;
    }
    let applied = search.applied(kind, name).first().copied();
    let deployed = model.set.owners.named(kind, name, search.tree);
    // One that is known only as it is written may get its namespace from a build.
    if applied.is_none() && deployed.iter().any(|other| !other.is_built) {
        return None;
    }
    let all = search
        .all_applied(kind)
        .chain(search.all_deployed(kind).map(|other| &*other.object));
    let namesake = applied.or_else(|| Some(&*deployed.first()?.object));
    let typo = wording::nearest(
        name,
        all.map(|other| other.name.as_str())
            .filter(|other| *other != object.name),
    );
    let help = match (namesake, typo) {
        (Some(other), _) => format!(
            "did you mean the one with `namespace: {}`?",
            other.namespace
        ),
        (None, Some(meant)) => wording::did_you_mean(meant),
        (None, None) => {
            "add it; or, if another repository has it, pass its manifest with --existing".to_owned()
        }
    };
    let may_be_elsewhere = item.gives_namespace && !item.namespace.is(&object.namespace)
        || search
            .all_deployed(kind)
            .any(|other| source_name(&other.owner) != source_name(owner))
        || search
            .all_applied(kind)
            .filter_map(Owner::read)
            .any(|other| source_name(&other) != source_name(owner));
    let severity = if may_be_elsewhere {
        Severity::Warning
    } else {
        Severity::Error
    };
    let message = format!("{object} waits for Kustomization {name}, which nothing here creates");
    Some(
        object
            .diagnostic(Rule::DependsOn, severity, item.span, message)
            .label("not created here")
            .help(help),
    )
}

fn source_name(owner: &Owner) -> Option<&str> {
    owner.pointers.first()?.source_object()?.name.known()
}

/// Whether a snapshot or the config's `existing` has the owner. Those give its name and no more.
fn is_in_cluster(model: &Model, key: Key) -> bool {
    let position = &model.set.position;
    let mut listed = position.earlier_namesakes(Key {
        namespace: "",
        ..key
    });
    listed.any(|found| {
        position.is_existing(found)
            && (key.namespace.is_empty() || found.key().namespace == key.namespace)
    }) || model.set.existing_names.has(key)
}
