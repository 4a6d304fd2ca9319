//! Turns an order among objects into an order among files and folders, one folder at a time.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::NodeId;
use super::{ObjectEdge, ObjectGraph, split};
use crate::fix::draft::SetDraft;
use crate::kube::manifest::Object;
use crate::secrets::title;

/// An entry of a folder, present or to be, whose objects are applied together.
pub struct Unit<'a> {
    /// The file or folder, before this arrangement.
    pub entry: &'a Path,
    pub shape: UnitShape,
    pub files: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnitShape {
    Folder,
    File,
    /// A file that comes up out of a folder.
    Lifted,
    /// Objects that leave a file for a new one.
    Piece,
}

pub struct Arranger<'a, 'd> {
    pub before: &'a SetDraft<'d>,
    pub graph: &'a ObjectGraph,
    pub draft: SetDraft<'d>,
    /// For each object that was split off, the index of its new file.
    pub split_off: FxHashMap<NodeId, usize>,
}

/// The entries of one folder. In a release, those of all its folders.
pub struct FolderLevel<'a> {
    pub depth: usize,
    pub units: Vec<Unit<'a>>,
    of_file: FxHashMap<usize, usize>,
    pub of_split_node: BTreeMap<NodeId, usize>,
}

/// Why no arrangement was found.
pub struct ArrangeFailure {
    pub reason: String,
    /// The edges of which neither end can move, where that is known, each with its own reason.
    pub blocked: FxHashMap<ObjectEdge, String>,
}

impl From<String> for ArrangeFailure {
    fn from(reason: String) -> Self {
        Self {
            reason,
            blocked: FxHashMap::default(),
        }
    }
}

/// A draft in which every edge holds. The edges form no cycle.
pub fn arrange<'d>(
    before: &SetDraft<'d>,
    graph: &ObjectGraph,
    edges: &[ObjectEdge],
) -> Result<SetDraft<'d>, ArrangeFailure> {
    let mut arranger = Arranger {
        before,
        graph,
        draft: before.clone(),
        split_off: FxHashMap::default(),
    };
    let group = |file: usize| {
        if graph.is_release {
            0
        } else {
            before.files[file].input.argument
        }
    };
    let mut within: FxHashMap<usize, Vec<ObjectEdge>> = FxHashMap::default();
    for &(first, then) in edges {
        if group(graph.nodes[first].file) == group(graph.nodes[then].file) {
            within
                .entry(group(graph.nodes[first].file))
                .or_default()
                .push((first, then));
        }
    }
    for files in graph.files.chunk_by(|&a, &b| group(a) == group(b)) {
        arranger.folder(
            files,
            &within.remove(&group(files[0])).unwrap_or_default(),
            1,
        )?;
    }
    arranger.write_files(edges)?;
    Ok(arranger.draft)
}

impl<'a> FolderLevel<'a> {
    fn new(draft: &'a SetDraft, files: &[usize], lifted: &FxHashSet<usize>, depth: usize) -> Self {
        let (lifted, staying): (Vec<usize>, Vec<usize>) =
            files.iter().partition(|file| lifted.contains(file));
        let staying =
            staying.chunk_by(|&a, &b| draft.files[a].entry(depth) == draft.files[b].entry(depth));
        let mut units = Vec::new();
        for files in staying {
            let first = &draft.files[files[0]];
            let entry = first.entry(depth);
            let shape = if entry == first.home {
                UnitShape::File
            } else {
                UnitShape::Folder
            };
            units.push(Unit {
                entry,
                shape,
                files: files.to_vec(),
            });
        }
        for file in lifted {
            units.push(Unit {
                entry: &draft.files[file].home,
                shape: UnitShape::Lifted,
                files: vec![file],
            });
        }
        let of_file = (0..)
            .zip(&units)
            .flat_map(|(index, unit)| unit.files.iter().map(move |&file| (file, index)))
            .collect();
        Self {
            depth,
            units,
            of_file,
            of_split_node: BTreeMap::new(),
        }
    }

    fn unit_of(&self, graph: &ObjectGraph, node: NodeId) -> usize {
        self.of_split_node
            .get(&node)
            .copied()
            .unwrap_or_else(|| self.of_file[&graph.nodes[node].file])
    }

    /// The edge to give as the reason for a move, by the unit and by whether it moves earlier. An
    /// edge that does not hold yet is preferred.
    pub fn causes(
        &self,
        graph: &ObjectGraph,
        edges: &[ObjectEdge],
    ) -> FxHashMap<(usize, bool), ObjectEdge> {
        let mut causes = FxHashMap::default();
        for &edge in edges
            .iter()
            .filter(|&&edge| !graph.holds(edge))
            .chain(edges)
        {
            let (first, then) = self.ends(graph, edge);
            if first != then {
                causes.entry((first, true)).or_insert(edge);
                causes.entry((then, false)).or_insert(edge);
            }
        }
        causes
    }

    /// The units of the two objects of an edge.
    pub fn ends(&self, graph: &ObjectGraph, (first, then): ObjectEdge) -> (usize, usize) {
        (self.unit_of(graph, first), self.unit_of(graph, then))
    }
}

impl<'a> Arranger<'a, '_> {
    pub fn object(&self, node: NodeId) -> &'a Object {
        let node = self.graph.nodes[node];
        &self.before.files[node.file].input.file.objects[node.index]
    }

    fn folder(
        &mut self,
        files: &[usize],
        edges: &[ObjectEdge],
        depth: usize,
    ) -> Result<(), ArrangeFailure> {
        let graph = self.graph;
        if edges.iter().all(|&edge| graph.holds(edge)) {
            return Ok(());
        }
        let mut level = self.break_folder_cycles(files, edges, depth);
        let mut own = Vec::new();
        let mut deeper: BTreeMap<usize, Vec<ObjectEdge>> = BTreeMap::new();
        for &edge in edges {
            match level.ends(graph, edge) {
                (first, then) if first == then && level.units[first].shape == UnitShape::Folder => {
                    deeper.entry(first).or_default().push(edge);
                }
                _ => own.push(edge),
            }
        }
        self.break_file_cycles(&mut level, &own);
        self.name_units(&level, &own)?;
        for (unit, edges) in deeper {
            self.folder(&level.units[unit].files, &edges, depth + 1)?;
        }
        Ok(())
    }

    /// Lifts files out of each folder that is on a cycle.
    fn break_folder_cycles(
        &self,
        files: &[usize],
        edges: &[ObjectEdge],
        depth: usize,
    ) -> FolderLevel<'a> {
        let graph = self.graph;
        let mut lifted = FxHashSet::default();
        loop {
            let level = FolderLevel::new(self.before, files, &lifted, depth);
            let components = split::strong_components(
                level.units.len(),
                edges.iter().map(|&edge| level.ends(graph, edge)),
            );
            let mut holding = Vec::new();
            let mut broken = Vec::new();
            for &edge in edges {
                let (first, then) = level.ends(graph, edge);
                let is_on_cycle = first != then && components[first] == components[then];
                if !is_on_cycle || level.units[first].shape != UnitShape::Folder {
                    continue;
                }
                if graph.holds(edge) {
                    holding.push(edge);
                } else {
                    broken.push(edge);
                }
            }
            if holding.is_empty() && broken.is_empty() {
                return level;
            }
            lifted.extend(
                if broken.is_empty() { holding } else { broken }
                    .iter()
                    .map(|edge| graph.nodes[edge.0].file),
            );
        }
    }

    /// Splits files until no cycle is left among the units.
    fn break_file_cycles(&self, level: &mut FolderLevel<'a>, edges: &[ObjectEdge]) {
        loop {
            let pieces = split::next_pieces(
                self.graph,
                edges,
                level.units.len(),
                |node| level.unit_of(self.graph, node),
                |unit| self.before.may_split(level.units[unit].files[0]).is_ok(),
            );
            if pieces.is_empty() {
                return;
            }
            for (unit, nodes) in pieces {
                level
                    .of_split_node
                    .extend(nodes.iter().map(|&node| (node, level.units.len())));
                let Unit { entry, files, .. } = &level.units[unit];
                level.units.push(Unit {
                    entry,
                    shape: UnitShape::Piece,
                    files: files.clone(),
                });
            }
        }
    }

    pub fn reason(&self, (first, then): ObjectEdge) -> String {
        format!(
            "{} must come before {}",
            title(self.object(first)),
            title(self.object(then))
        )
    }
}
