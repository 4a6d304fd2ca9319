//! Turns an order among objects into names, one folder at a time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::NodeId;
use super::moves::{Item, Row};
use super::style::{Gap, Style};
use super::{Edge, Graph, split};
use crate::base::source::file_name;
use crate::fix::draft::{Draft, refuse};
use crate::kube::manifest::{ADMISSION, Object};
use crate::order::applier::name_in_payload;
use crate::set::naming::{self, PayloadName};

/// What is applied as one, as seen from a folder.
struct Unit<'a> {
    /// The file or folder, before this arrangement.
    entry: &'a Path,
    shape: Shape,
    files: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Folder,
    File,
    /// A file that comes up out of a folder.
    Lifted,
    /// Objects that leave a file for a new one.
    Piece,
}

pub struct Arranger<'a, 'd> {
    pub before: &'a Draft<'d>,
    pub graph: &'a Graph,
    pub draft: Draft<'d>,
    /// For each object that was split off, the index of its new file.
    pub split_off: FxHashMap<NodeId, usize>,
}

/// The entries of one folder. In a release, those of all its folders.
struct Level<'a> {
    depth: usize,
    units: Vec<Unit<'a>>,
    of_file: FxHashMap<usize, usize>,
    of_split_node: BTreeMap<NodeId, usize>,
}

/// A draft in which every edge holds. The edges form no cycle.
pub fn arrange<'d>(before: &Draft<'d>, graph: &Graph, edges: &[Edge]) -> Result<Draft<'d>, String> {
    let mut arranger = Arranger { before, graph, draft: before.clone(), split_off: FxHashMap::default() };
    let group = |file: usize| if graph.is_release { 0 } else { before.files[file].input.argument };
    let mut within: FxHashMap<usize, Vec<Edge>> = FxHashMap::default();
    for &(first, then) in edges {
        if group(graph.nodes[first].file) == group(graph.nodes[then].file) {
            within.entry(group(graph.nodes[first].file)).or_default().push((first, then));
        }
    }
    for files in graph.files.chunk_by(|&a, &b| group(a) == group(b)) {
        arranger.folder(files, &within.remove(&group(files[0])).unwrap_or_default(), 1)?;
    }
    arranger.write_files(edges)?;
    Ok(arranger.draft)
}

impl<'a> Level<'a> {
    fn new(draft: &'a Draft, files: &[usize], lifted: &FxHashSet<usize>, depth: usize) -> Self {
        let (lifted, staying): (Vec<usize>, Vec<usize>) = files.iter().partition(|file| lifted.contains(file));
        let entry = |file: usize| draft.files[file].entry(depth);
        let staying = staying.chunk_by(|&a, &b| entry(a) == entry(b)).map(|files| {
            let shape = if entry(files[0]) == draft.files[files[0]].home { Shape::File } else { Shape::Folder };
            Unit { entry: entry(files[0]), shape, files: files.to_vec() }
        });
        let lifted = lifted.into_iter().map(|file| Unit {
            entry: &draft.files[file].home,
            shape: Shape::Lifted,
            files: vec![file],
        });
        let units: Vec<Unit> = staying.chain(lifted).collect();
        let of_file =
            (0..).zip(&units).flat_map(|(index, unit)| unit.files.iter().map(move |&file| (file, index))).collect();
        Self { depth, units, of_file, of_split_node: BTreeMap::new() }
    }

    fn unit_of(&self, graph: &Graph, node: NodeId) -> usize {
        self.of_split_node.get(&node).copied().unwrap_or_else(|| self.of_file[&graph.nodes[node].file])
    }

    /// For a unit and whether it must come earlier: the edge to give as the reason, a broken one if there is any.
    fn causes(&self, graph: &Graph, edges: &[Edge]) -> FxHashMap<(usize, bool), Edge> {
        let mut causes = FxHashMap::default();
        for &edge in edges.iter().filter(|&&edge| !graph.holds(edge)).chain(edges) {
            let (first, then) = self.ends(graph, edge);
            for end in [(first, true), (then, false)].into_iter().filter(|_| first != then) {
                causes.entry(end).or_insert(edge);
            }
        }
        causes
    }

    fn ends(&self, graph: &Graph, (first, then): Edge) -> (usize, usize) {
        (self.unit_of(graph, first), self.unit_of(graph, then))
    }
}

impl<'a> Arranger<'a, '_> {
    pub fn object(&self, node: NodeId) -> &'a Object {
        let node = self.graph.nodes[node];
        &self.before.files[node.file].input.file.objects[node.index]
    }

    fn folder(&mut self, files: &[usize], edges: &[Edge], depth: usize) -> Result<(), String> {
        let graph = self.graph;
        if edges.iter().all(|&edge| graph.holds(edge)) {
            return Ok(());
        }
        let mut level = self.untangle_folders(files, edges, depth);
        let (mut own, mut deeper) = (Vec::new(), BTreeMap::<usize, Vec<Edge>>::new());
        for &edge in edges {
            match level.ends(graph, edge) {
                (first, then) if first == then && level.units[first].shape == Shape::Folder => {
                    deeper.entry(first).or_default().push(edge);
                }
                _ => own.push(edge),
            }
        }
        self.untangle_files(&mut level, &own);
        self.name(&level, &own)?;
        deeper.into_iter().try_for_each(|(unit, edges)| self.folder(&level.units[unit].files, &edges, depth + 1))
    }

    /// Lifts files out of each folder that is on a cycle.
    fn untangle_folders(&self, files: &[usize], edges: &[Edge], depth: usize) -> Level<'a> {
        let (graph, mut lifted) = (self.graph, FxHashSet::default());
        loop {
            let level = Level::new(self.before, files, &lifted, depth);
            let knots = split::knots(level.units.len(), edges.iter().map(|&edge| level.ends(graph, edge)));
            let leaves_folder = |&&edge: &&Edge| {
                let (first, then) = level.ends(graph, edge);
                first != then && knots[first] == knots[then] && level.units[first].shape == Shape::Folder
            };
            let (holding, broken): (Vec<Edge>, Vec<Edge>) =
                edges.iter().filter(leaves_folder).partition(|&&edge| graph.holds(edge));
            if holding.is_empty() && broken.is_empty() {
                return level;
            }
            lifted.extend(if broken.is_empty() { holding } else { broken }.iter().map(|edge| graph.nodes[edge.0].file));
        }
    }

    fn untangle_files(&self, level: &mut Level<'a>, edges: &[Edge]) {
        loop {
            let may_split = |unit: usize| self.before.may_edit(level.units[unit].files[0]).is_ok();
            let pieces =
                split::next(self.graph, edges, level.units.len(), |node| level.unit_of(self.graph, node), may_split);
            if pieces.is_empty() {
                return;
            }
            for (unit, nodes) in pieces {
                level.of_split_node.extend(nodes.iter().map(|&node| (node, level.units.len())));
                let Unit { entry, files, .. } = &level.units[unit];
                level.units.push(Unit { entry, shape: Shape::Piece, files: files.clone() });
            }
        }
    }

    /// The folder that a unit of this level is in.
    fn parent(&self, level: &Level, unit: &Unit) -> &'a Path {
        self.before.files[unit.files[0]].entry(level.depth).parent().unwrap_or(Path::new(""))
    }

    fn items(&self, level: &Level, row: &Row) -> Vec<Item> {
        const OTHER_COMPONENT: u64 = 16;
        let component =
            |unit: usize| PayloadName::parse(self.before.name(level.units[unit].entry)).map(|name| name.component);
        let item = |(index, unit): (usize, &Unit)| {
            let mut item = self.item(level, unit);
            // A provider that left its component would run side by side with the rest of its own consumers.
            let would_leave = row.after[index].iter().any(|&then| then < index && component(then) != component(index));
            if self.graph.is_release && item.cost > 0 && would_leave {
                item.cost += OTHER_COMPONENT;
            }
            item
        };
        level.units.iter().enumerate().map(item).collect()
    }

    fn item(&self, level: &Level, unit: &Unit) -> Item {
        const IMMOVABLE: u64 = 1 << 24;
        let cost = match unit.shape {
            Shape::Lifted | Shape::Piece => 0,
            _ if self.before.may_rename(unit.files[0], unit.entry, self.parent(level, unit)).is_err() => IMMOVABLE,
            Shape::File => 2,
            Shape::Folder => 3,
        };
        let objects = &self.before.files[unit.files[0]].input.file.objects;
        Item { cost, goes_last: objects.iter().any(|object| object.is_cluster_operator() || object.group == ADMISSION) }
    }

    /// What the applier sorts by.
    fn key(&self, unit: &Unit, name: &str) -> String {
        if self.graph.is_release {
            name_in_payload(name, &self.before.files[unit.files[0]].input)
        } else {
            name.to_owned()
        }
    }

    fn name(&mut self, level: &Level<'a>, edges: &[Edge]) -> Result<(), String> {
        let (graph, units) = (self.graph, &level.units);
        let row = Row::new(units.len(), edges.iter().map(|&edge| level.ends(graph, edge)));
        let moves = row.choose(&self.items(level, &row));
        let (ceilings, trains) = (row.ceilings(&moves), row.trains(&moves));
        let mut names: Vec<String> = units.iter().map(|unit| self.before.name(unit.entry).to_owned()).collect();
        let mut style = Style::of((0..units.len()).filter(|&unit| !moves[unit]).map(|unit| names[unit].as_str()));
        let mut pieces: FxHashMap<usize, Vec<NodeId>> = FxHashMap::default();
        level.of_split_node.iter().for_each(|(&node, &unit)| pieces.entry(unit).or_default().push(node));
        let causes = level.causes(graph, edges);

        for &index in row.order.iter().filter(|&&unit| moves[unit]) {
            let (unit, folder) = (&units[index], self.parent(level, &units[index]));
            let key = |other: usize| self.key(&units[other], &names[other]);
            let (floor, ceiling) = (row.before[index].iter().copied().max_by_key(|&other| key(other)), ceilings[index]);
            let bounds = (floor.map(key), ceiling.map(key));
            let fits = |name: &str| {
                let key = self.key(unit, name);
                bounds.0.as_ref().is_none_or(|floor| *floor < key)
                    && bounds.1.as_ref().is_none_or(|ceiling| key < *ceiling)
            };
            let own =
                pieces.get(&index).map_or_else(|| names[index].clone(), |nodes| self.piece_name(&names[index], nodes));
            if matches!(unit.shape, Shape::File | Shape::Folder) && fits(&own) {
                continue;
            }
            let is_early = floor.is_none() || ceiling.is_some_and(|ceiling| ceiling < index);
            let gap = Gap {
                after: floor.map(|floor| names[floor].as_str()),
                before: ceiling.map(|ceiling| names[ceiling].as_str()),
                is_early,
                room: trains[index],
            };
            let is_unnumbered = naming::Indexed::parse(&own).is_none();
            let mut candidates = (is_unnumbered.then(|| own.clone()).into_iter()).chain(style.names(&own, gap));
            let name = candidates.find(|name| fits(name) && self.draft.is_free(&folder.join(name)));
            let name = name.ok_or_else(|| format!("no free name puts {} in its place", unit.entry.display()))?;
            drop(candidates);
            let cause = causes.get(&(index, is_early)).or(causes.get(&(index, !is_early)));
            let mut reason = cause.map(|&edge| self.reason(edge)).unwrap_or_default();
            let lane = |name| PayloadName::parse(name).map(|name| (name.level, name.component));
            if graph.is_release && lane(&name) != lane(&names[index]) {
                reason += ". It is now in another run level or component: review what that means for upgrades";
            }
            self.place(unit, pieces.get(&index), folder.join(&name), reason)?;
            style.take(&name);
            names[index] = name;
        }
        Ok(())
    }

    fn place(&mut self, unit: &Unit, piece: Option<&Vec<NodeId>>, home: PathBuf, reason: String) -> Result<(), String> {
        let file = unit.files[0];
        let Some(nodes) = piece else {
            self.before.may_rename(file, unit.entry, home.parent().unwrap_or(&home))?;
            self.draft.rename(file, unit.entry, home, reason);
            return Ok(());
        };
        let is_path = self.before.files[file].input.depth == 0;
        refuse(unit.entry, is_path.then_some("is a PATH of its own: give its folder instead"))?;
        let reason = format!("split off from {}, since {reason}", file_name(self.before.files[file].original_path()));
        let new = self.draft.create(file, home, String::new(), None, reason);
        self.split_off.extend(nodes.iter().map(|&node| (node, new)));
        Ok(())
    }

    pub fn reason(&self, (first, then): Edge) -> String {
        format!("{} must come before {}", self.object(first), self.object(then))
    }

    /// `shop.yaml` gives `shop-crd.yaml`.
    fn piece_name(&self, whole: &str, nodes: &[NodeId]) -> String {
        let kind = match nodes.iter().map(|&node| self.object(node)).find(|object| object.is_crd()) {
            Some(_) => "crd".to_owned(),
            None => self.object(nodes[0]).kind.chars().filter(char::is_ascii_alphanumeric).collect(),
        };
        let (stem, extension) = whole.rsplit_once('.').unwrap_or((whole, "yaml"));
        format!("{stem}-{}.{extension}", kind.to_lowercase())
    }
}
