//! Which sets are applied before which.

use std::sync::OnceLock;

use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{
    Dfs, EdgeFiltered, EdgeRef, GraphRef, IntoNeighbors, Reversed, VisitMap, Visitable,
};

/// The position of a set in its repository's list of sets.
pub type SetId = usize;

/// Why one set comes before another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// The second is not applied until the first has been: the config's `after`, Flux's
    /// `dependsOn`, or a sync wave that waits for its Applications.
    Awaits,
    /// The first holds the owner of the second.
    Creates,
}

/// When a provider is applied, seen from the set that needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Earlier,
    Unordered,
    /// The provider waits for the set that needs it.
    Later,
}

type SetEdges = DiGraph<(), Edge>;
type Visited = <SetEdges as Visitable>::Map;

#[derive(Debug, Default)]
pub struct SetOrder {
    /// The first nodes are the sets. Any others only join edges.
    edges: SetEdges,
    /// For each set, those that come after it. Few sets are ever asked about, so each is worked out
    /// on first use.
    followers: Vec<OnceLock<Visited>>,
    /// For each set, those that wait for it: they follow it by [`Edge::Awaits`] alone.
    waiters: Vec<OnceLock<Visited>>,
}

impl SetOrder {
    /// Each edge leads from the earlier set to the later. They may form cycles, which `depends-on`
    /// reports.
    pub fn new(sets: usize, edges: impl IntoIterator<Item = (SetId, SetId, Edge)>) -> Self {
        let mut graph = SetEdges::with_capacity(sets, 0);
        for _ in 0..sets {
            graph.add_node(());
        }
        for (first, second, edge) in edges
            .into_iter()
            .filter(|(first, second, _)| first != second)
        {
            while graph.node_count() <= first.max(second) {
                graph.add_node(());
            }
            graph.add_edge(NodeIndex::new(first), NodeIndex::new(second), edge);
        }
        Self {
            edges: graph,
            followers: vec![OnceLock::new(); sets],
            waiters: vec![OnceLock::new(); sets],
        }
    }

    pub fn has_followers(&self, set: SetId) -> bool {
        self.edges.neighbors(NodeIndex::new(set)).next().is_some()
    }

    pub fn has_earlier(&self, set: SetId) -> bool {
        self.edges
            .neighbors_directed(NodeIndex::new(set), Direction::Incoming)
            .next()
            .is_some()
    }

    pub fn holds_owners(&self, set: SetId) -> bool {
        self.edges
            .edges(NodeIndex::new(set))
            .any(|edge| *edge.weight() == Edge::Creates)
    }

    pub fn is_earlier(&self, provider: SetId, consumer: SetId) -> bool {
        provider != consumer
            && self.has_followers(provider)
            && self.followers[provider]
                .get_or_init(|| reach(&self.edges, [provider]))
                .is_visited(&consumer)
    }

    pub fn relation(&self, provider: SetId, consumer: SetId) -> Relation {
        if self.is_earlier(provider, consumer) {
            Relation::Earlier
        } else if provider != consumer
            && self.has_followers(consumer)
            && self.waiters[consumer]
                .get_or_init(|| self.waiting_for([consumer]))
                .is_visited(&provider)
        {
            Relation::Later
        } else {
            Relation::Unordered
        }
    }

    /// These sets, and all that come before any of them.
    pub fn with_earlier(&self, sets: impl IntoIterator<Item = SetId>) -> Vec<SetId> {
        self.sets_in(&reach(Reversed(&self.edges), sets))
    }

    /// These sets, and all that wait for any of them.
    pub fn with_waiting(&self, sets: impl IntoIterator<Item = SetId>) -> Vec<SetId> {
        self.sets_in(&self.waiting_for(sets))
    }

    /// The sets that come after any of these.
    pub fn after(&self, sets: impl IntoIterator<Item = SetId>) -> Vec<SetId> {
        let next = sets
            .into_iter()
            .flat_map(|set| self.edges.neighbors(NodeIndex::new(set)));
        self.sets_in(&reach(&self.edges, next.map(NodeIndex::index)))
    }

    /// The sets that come before this one.
    pub fn before(&self, set: SetId) -> Vec<SetId> {
        let previous = self
            .edges
            .neighbors_directed(NodeIndex::new(set), Direction::Incoming);
        let mut earlier = self.with_earlier(previous.map(NodeIndex::index));
        earlier.retain(|&other| other != set);
        earlier
    }

    /// The sets that come just before this one, each with the reason.
    pub fn directly_before(&self, set: SetId) -> Vec<(SetId, Edge)> {
        let mut found = Vec::new();
        let mut waiting = vec![NodeIndex::new(set)];
        while let Some(node) = waiting.pop() {
            let edges = self.edges.edges_directed(node, Direction::Incoming);
            let (sets, joints): (Vec<_>, Vec<_>) =
                edges.partition(|edge| edge.source().index() < self.followers.len());
            // A joint is a node that only connects edges. If no set leads directly into this one,
            // follow the joints before it.
            if node.index() == set || sets.is_empty() {
                waiting.extend(joints.iter().map(EdgeRef::source));
            }
            found.extend(
                sets.iter()
                    .map(|edge| (edge.source().index(), *edge.weight())),
            );
        }
        found.sort_by_key(|(earlier, _)| *earlier);
        found.dedup_by_key(|(earlier, _)| *earlier);
        found
    }

    /// For each set, the length of the longest chain of sets that ends in it. The sets of a cycle
    /// share theirs.
    pub fn stages(&self) -> Vec<usize> {
        let mut stages = vec![0; self.edges.node_count()];
        for cycle in kosaraju_scc(&self.edges).into_iter().rev() {
            let earlier = cycle
                .iter()
                .flat_map(|&node| self.edges.neighbors_directed(node, Direction::Incoming));
            let reached = earlier.map(|node| stages[node.index()]).max().unwrap_or(0);
            let is_set = cycle[0].index() < self.followers.len();
            for node in cycle {
                stages[node.index()] = reached + usize::from(is_set);
            }
        }
        stages.truncate(self.followers.len());
        stages
    }

    fn sets_in(&self, reached: &Visited) -> Vec<SetId> {
        reached
            .ones()
            .take_while(|&node| node < self.followers.len())
            .collect()
    }

    fn waiting_for(&self, sets: impl IntoIterator<Item = SetId>) -> Visited {
        reach(
            &EdgeFiltered::from_fn(&self.edges, |edge| *edge.weight() == Edge::Awaits),
            sets,
        )
    }
}

fn reach<G>(graph: G, starts: impl IntoIterator<Item = SetId>) -> Visited
where
    G: GraphRef + IntoNeighbors<NodeId = NodeIndex> + Visitable<Map = Visited>,
{
    let mut search = Dfs::from_parts(
        starts.into_iter().map(NodeIndex::new).collect(),
        graph.visit_map(),
    );
    while search.next(graph).is_some() {}
    search.discovered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wait_makes_a_provider_late() {
        let order = SetOrder::new(
            5,
            [
                (0, 1, Edge::Creates),
                (1, 2, Edge::Awaits),
                (2, 3, Edge::Awaits),
            ],
        );
        assert_eq!(order.stages(), [1, 2, 3, 4, 1]);
        assert_eq!(order.relation(0, 3), Relation::Earlier);
        assert_eq!(order.relation(3, 1), Relation::Later);
        assert_eq!(
            [order.relation(1, 0), order.relation(4, 2)],
            [Relation::Unordered; 2]
        );
        assert_eq!(
            (order.before(2), order.after([1]), order.with_waiting([0])),
            (vec![0, 1], vec![2, 3], vec![0])
        );
    }

    #[test]
    fn no_set_comes_before_itself_in_a_cycle() {
        let order = SetOrder::new(
            2,
            [
                (0, 1, Edge::Awaits),
                (1, 0, Edge::Awaits),
                (1, 1, Edge::Creates),
            ],
        );
        assert!(order.is_earlier(1, 0) && !order.is_earlier(0, 0));
        assert_eq!(order.before(0), [1]);
    }
}
