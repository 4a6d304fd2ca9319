//! Rewrites the files whose objects an arrangement reorders or splits off.

use std::collections::BTreeMap;

use super::ObjectEdge;
use super::arrange::Arranger;
use super::graph::NodeId;
use super::moves::Sequence;
use crate::base::wording;
use crate::fix::Obstacle;
use crate::fix::documents::Documents;
use crate::order::applier::render_cvo_template;
use crate::secrets::title;

impl Arranger<'_, '_> {
    /// Gives new text to each file whose objects are reordered or split off.
    pub fn write_files(&mut self, edges: &[ObjectEdge]) -> Result<(), String> {
        let nodes = &self.graph.nodes;
        let mut inner: BTreeMap<usize, Vec<ObjectEdge>> = BTreeMap::new();
        for &edge in edges
            .iter()
            .filter(|&&(first, then)| nodes[first].file == nodes[then].file)
        {
            inner.entry(nodes[edge.0].file).or_default().push(edge);
        }
        let mut changed: Vec<NodeId> = self.split_off.keys().copied().collect();
        changed.extend(
            inner
                .values()
                .flatten()
                .filter(|(first, then)| first > then)
                .map(|edge| edge.0),
        );
        let starts: BTreeMap<usize, NodeId> = changed
            .iter()
            .map(|&node| (nodes[node].file, node - nodes[node].index))
            .collect();
        for (file, start) in starts {
            self.write_file(file, start, &inner.remove(&file).unwrap_or_default())?;
        }
        Ok(())
    }

    /// `start` is the node of the file's first object.
    fn write_file(
        &mut self,
        file: usize,
        start: NodeId,
        edges: &[ObjectEdge],
    ) -> Result<(), String> {
        let old = &self.before.files[file];
        self.before.may_edit(file)?;
        let is_template = render_cvo_template(old.source()).is_some()
            && old.source().text.lines().any(|line| line.starts_with("{{"));
        if is_template {
            return Err(Obstacle::Template.about(&old.home));
        }
        let documents =
            Documents::of(&old.input.file).map_err(|obstacle| obstacle.about(&old.home))?;
        let target = |node: NodeId| self.split_off.get(&node).copied().unwrap_or(file);
        let edges: Vec<ObjectEdge> = edges
            .iter()
            .copied()
            .filter(|&(first, then)| target(first) == target(then))
            .collect();
        let mut contents: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for index in Sequence::new(
            old.ids.len(),
            edges
                .iter()
                .map(|&(first, then)| (first - start, then - start)),
        )
        .order
        {
            contents
                .entry(target(start + index))
                .or_default()
                .push(index);
        }
        let mut moved: Vec<ObjectEdge> = edges
            .into_iter()
            .filter(|&(first, then)| first > then && target(first) == file)
            .collect();
        moved.sort_unstable();
        moved.dedup_by_key(|edge| edge.0);
        let mut reasons: Vec<String> = moved.into_iter().map(|edge| self.reason(edge)).collect();
        let gone: Vec<NodeId> = (start..start + old.ids.len())
            .filter(|&node| target(node) != file)
            .collect();
        match gone[..] {
            [] => {}
            [only] => reasons.push(format!("{} is split off", title(self.object(only)))),
            _ => reasons.push(format!(
                "{} are split off",
                wording::count(gone.len(), "object")
            )),
        }
        for (target, objects) in contents {
            let ids = objects.iter().map(|&index| old.ids[index]).collect();
            let reasons = if target == file {
                reasons.clone()
            } else {
                Vec::new()
            };
            self.draft.edit(
                target,
                documents.text(&objects, target == file),
                Some(ids),
                reasons,
            );
            let read = self.draft.files[target]
                .input
                .file
                .objects
                .iter()
                .map(|object| &object.root);
            let is_same = read.eq(objects
                .iter()
                .map(|&index| &old.input.file.objects[index].root));
            if !is_same {
                return Err(Obstacle::DependsOnLayout.about(&old.home));
            }
        }
        Ok(())
    }
}
