//! The config's `sets`.

use std::path::PathBuf;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::{ConfigReader, SettingsLayer, format, with_nodes};
use crate::system::Error;
use crate::yaml::Node;

pub struct ConfiguredSet {
    pub paths: Vec<PathBuf>,
    /// By their positions among the config's sets.
    pub after: Vec<usize>,
    pub layer: SettingsLayer,
    /// Whether it is one of the matches of a glob, which may also match a folder with no manifest.
    pub is_match: bool,
}

impl ConfigReader<'_> {
    /// An item whose only path is a glob stands for one set for each match.
    pub(super) fn sets(
        &self,
        items: &[format::SetSection],
        list: &Node,
    ) -> Result<Vec<ConfiguredSet>, Error> {
        let earlier_items = self.earlier_items(items, list)?;
        let mut sets = Vec::new();
        let mut ranges = Vec::new();
        for (item, node) in with_nodes(items, list) {
            if item.paths.is_empty() {
                let message = "a set needs at least one path";
                return Err(self.invalid(node["paths"].span, message, None));
            }
            let paths = self.matches(&item.paths, &node["paths"])?;
            let layer = self.layer(item, node)?;
            let is_match = matches!(item.paths.as_slice(), [only] if self.is_glob(only));
            let first = sets.len();
            for paths in paths.chunks(if is_match { 1 } else { paths.len() }) {
                sets.push(ConfiguredSet {
                    paths: paths.to_vec(),
                    after: Vec::new(),
                    layer: layer.clone(),
                    is_match,
                });
            }
            ranges.push(first..sets.len());
        }
        for (range, earlier) in ranges.iter().zip(earlier_items) {
            for set in &mut sets[range.clone()] {
                set.after
                    .extend(earlier.iter().flat_map(|&item| ranges[item].clone()));
            }
        }
        Ok(sets)
    }

    /// For each item, the positions of those that its `after` names.
    fn earlier_items(
        &self,
        items: &[format::SetSection],
        list: &Node,
    ) -> Result<Vec<Vec<usize>>, Error> {
        let mut by_name = FxHashMap::default();
        for (index, (item, node)) in with_nodes(items, list).enumerate() {
            if let Some(name) = item.name.as_deref()
                && by_name.insert(name, index).is_some()
            {
                let message = format!("two sets are named `{name}`");
                return Err(self.invalid(node["name"].span, message, None));
            }
        }
        let mut all = Vec::new();
        for (item, node) in with_nodes(items, list) {
            let mut earlier = Vec::new();
            for (name, node) in with_nodes(&item.after, &node["after"]) {
                let Some(&index) = by_name.get(name.as_str()) else {
                    return Err(self.unknown_set(name, node, items));
                };
                earlier.push(index);
            }
            all.push(earlier);
        }
        if let Some(index) = first_in_cycle(&all) {
            let span = list.items().get(index).unwrap_or(list)["after"].span;
            return Err(self.invalid(span, "by way of `after`, this set comes after itself", None));
        }
        Ok(all)
    }

    fn unknown_set(&self, name: &str, node: &Node, sets: &[format::SetSection]) -> Error {
        let names: Vec<&str> = sets.iter().filter_map(|set| set.name.as_deref()).collect();
        let help = if names.is_empty() {
            "give that set a `name`".to_owned()
        } else {
            format::choose(name, &names)
        };
        self.invalid(node.span, format!("no set is named `{name}`"), Some(help))
    }
}

fn first_in_cycle(earlier_items: &[Vec<usize>]) -> Option<usize> {
    let edges = earlier_items
        .iter()
        .enumerate()
        .flat_map(|(index, after)| after.iter().map(move |&earlier| (index, earlier)));
    let graph = DiGraph::<(), (), usize>::from_edges(edges);
    let cycles = kosaraju_scc(&graph)
        .into_iter()
        .filter(|part| part.len() > 1 || graph.contains_edge(part[0], part[0]));
    cycles.flatten().map(NodeIndex::index).min()
}
