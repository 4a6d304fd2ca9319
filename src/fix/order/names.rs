//! Decides which entries of a folder move, and gives each a name that sorts into its new place.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::arrange::{ArrangeFailure, Arranger, FolderLevel, Unit, UnitShape};
use super::graph::NodeId;
use super::moves::{Sequence, SequenceItem};
use super::style::{NameGap, Style};
use super::{ObjectEdge, component};
use crate::base::source::file_name;
use crate::kube::manifest::ADMISSION;
use crate::order::applier::name_in_payload;
use crate::set::naming::{Indexed, PayloadName};

/// The cost of moving an entry that may not be renamed, or for which no name was found.
const IMMOVABLE: u64 = 1 << 24;

/// How often the entries to move are chosen again, after some of them turned out to have no
/// suitable name.
const MAX_CHOICES: usize = 4;

/// Vetting a name takes a question to git. A pattern that rules out this many names that differ
/// only in their digits most likely rules out the rest of them too.
const MAX_REFUSALS_PER_FORM: usize = 3;

/// A new name for a unit.
struct UnitMove {
    unit: usize,
    home: PathBuf,
    /// Whether it moves ahead of another unit, rather than behind one.
    is_early: bool,
}

/// A unit for which no name was found.
struct Stuck {
    unit: usize,
    reason: String,
}

/// The sort keys between which a unit's name must lie. None where that side is open.
struct KeyBounds {
    lowest: Option<String>,
    highest: Option<String>,
}

impl KeyBounds {
    fn contain(&self, key: &str) -> bool {
        self.lowest.as_deref().is_none_or(|lowest| lowest < key)
            && self.highest.as_deref().is_none_or(|highest| key < highest)
    }
}

/// The objects of each unit that is split off.
type Pieces = FxHashMap<usize, Vec<NodeId>>;

impl<'a> Arranger<'a, '_> {
    /// Renames and creates entries of the level until they sort as the edges demand.
    pub fn name_units(
        &mut self,
        level: &FolderLevel<'a>,
        edges: &[ObjectEdge],
    ) -> Result<(), ArrangeFailure> {
        let sequence = Sequence::new(
            level.units.len(),
            edges.iter().map(|&edge| level.ends(self.graph, edge)),
        );
        let mut pieces = Pieces::default();
        for (&node, &unit) in &level.of_split_node {
            pieces.entry(unit).or_default().push(node);
        }
        let causes = level.causes(self.graph, edges);
        for UnitMove {
            unit,
            home,
            is_early,
        } in self.choose_moves(level, edges, &sequence, &pieces)?
        {
            let cause = causes
                .get(&(unit, is_early))
                .or(causes.get(&(unit, !is_early)));
            let reason = cause.map(|&edge| self.reason(edge)).unwrap_or_default();
            self.place(&level.units[unit], pieces.get(&unit), home, reason);
        }
        Ok(())
    }

    /// The cheapest moves for which there are names. If an entry cannot move up, those that need it
    /// move down.
    fn choose_moves(
        &self,
        level: &FolderLevel,
        edges: &[ObjectEdge],
        sequence: &Sequence,
        pieces: &Pieces,
    ) -> Result<Vec<UnitMove>, ArrangeFailure> {
        let mut items = self.items(level, sequence);
        let mut reasons = FxHashMap::default();
        let mut first_reason = None;
        for _ in 0..MAX_CHOICES {
            let stuck = match self.find_names(level, sequence, pieces, &sequence.choose(&items)) {
                Ok(moves) => return Ok(moves),
                Err(stuck) => stuck,
            };
            let mut has_other_choice = false;
            for Stuck { unit, reason } in stuck {
                first_reason.get_or_insert_with(|| reason.clone());
                reasons.entry(unit).or_insert(reason);
                // A unit of no cost is new to the folder, and needs a name in any case.
                if (1..IMMOVABLE).contains(&items[unit].cost) {
                    items[unit].cost = IMMOVABLE;
                    has_other_choice = true;
                }
            }
            if !has_other_choice {
                break;
            }
        }
        let mut blocked = FxHashMap::default();
        for &edge in edges {
            let (first, then) = level.ends(self.graph, edge);
            let is_blocked = first > then && items[first].cost.min(items[then].cost) >= IMMOVABLE;
            if is_blocked && let Some(reason) = reasons.get(&first).or(reasons.get(&then)) {
                blocked.insert(edge, reason.clone());
            }
        }
        Err(ArrangeFailure {
            reason: first_reason.unwrap_or_default(),
            blocked,
        })
    }

    /// The folder that a unit of this level is in.
    fn parent(&self, level: &FolderLevel, unit: &Unit) -> &'a Path {
        self.before.files[unit.files[0]]
            .entry(level.depth)
            .parent()
            .unwrap_or(Path::new(""))
    }

    fn items(&self, level: &FolderLevel, sequence: &Sequence) -> Vec<SequenceItem> {
        const OTHER_COMPONENT: u64 = 16;
        let mut items = Vec::with_capacity(level.units.len());
        for (index, unit) in level.units.iter().enumerate() {
            let mut item = self.item(level, unit);
            // A provider that left its component would run side by side with the rest of its own
            // consumers.
            let would_leave = sequence.after[index].iter().any(|&then| {
                then < index && self.component_of(&level.units[then]) != self.component_of(unit)
            });
            if self.graph.is_release && item.cost > 0 && would_leave {
                item.cost += OTHER_COMPONENT;
            }
            items.push(item);
        }
        items
    }

    fn component_of<'s>(&'s self, unit: &'s Unit) -> Option<&'s str> {
        component(self.before.name(unit.entry))
    }

    fn item(&self, level: &FolderLevel, unit: &Unit) -> SequenceItem {
        let cost = match unit.shape {
            UnitShape::Lifted | UnitShape::Piece => 0,
            _ if self
                .before
                .may_rename(unit.files[0], unit.entry, self.parent(level, unit))
                .is_err() =>
            {
                IMMOVABLE
            }
            _ if self.before.advised_name(unit.entry).is_some() => 1,
            UnitShape::File => 2,
            UnitShape::Folder => 3,
        };
        let objects = &self.before.files[unit.files[0]].input.file.objects;
        SequenceItem {
            cost,
            goes_last: objects
                .iter()
                .any(|object| object.is_cluster_operator() || object.group == ADMISSION),
        }
    }

    /// What the applier would sort the unit by, if it had this name.
    fn sort_key(&self, unit: &Unit, name: &str) -> String {
        if self.graph.is_release {
            name_in_payload(name, &self.before.files[unit.files[0]].input)
        } else {
            name.to_owned()
        }
    }

    /// Finds a name for each unit that `moves`, between the names of those that must precede and
    /// follow it.
    fn find_names(
        &self,
        level: &FolderLevel,
        sequence: &Sequence,
        pieces: &Pieces,
        moves: &[bool],
    ) -> Result<Vec<UnitMove>, Vec<Stuck>> {
        let units = &level.units;
        let ceilings = sequence.ceilings(moves);
        let chain_lengths = sequence.chain_lengths(moves);
        let mut names: Vec<String> = units
            .iter()
            .map(|unit| self.before.name(unit.entry).to_owned())
            .collect();
        let mut style = Style::of(
            (0..units.len())
                .filter(|&unit| !moves[unit])
                .map(|unit| names[unit].as_str()),
        );
        let mut found = Vec::new();
        let mut stuck = Vec::new();
        let mut taken = FxHashSet::default();

        for &index in sequence.order.iter().filter(|&&unit| moves[unit]) {
            let unit = &units[index];
            let folder = self.parent(level, unit);
            let key = |other: usize| self.sort_key(&units[other], &names[other]);
            let floor = sequence.before[index]
                .iter()
                .copied()
                .max_by_key(|&other| key(other));
            let ceiling = ceilings[index];
            let bounds = KeyBounds {
                lowest: floor.map(key),
                highest: ceiling.map(key),
            };
            let own = pieces.get(&index).map_or_else(
                || names[index].clone(),
                |nodes| self.piece_name(&names[index], nodes),
            );
            if matches!(unit.shape, UnitShape::File | UnitShape::Folder)
                && bounds.contain(&self.sort_key(unit, &own))
            {
                continue;
            }
            let is_early = floor.is_none() || ceiling.is_some_and(|ceiling| ceiling < index);
            let gap = NameGap {
                after: floor.map(|floor| names[floor].as_str()),
                before: ceiling.map(|ceiling| names[ceiling].as_str()),
                is_early,
                room: chain_lengths[index],
            };
            let mut candidates = Vec::new();
            if let Some(advised) = self.before.advised_name(unit.entry)
                && unit.shape != UnitShape::Piece
            {
                candidates.push(advised.to_owned());
            }
            if Indexed::parse(&own).is_none() {
                candidates.push(own.clone());
            }
            candidates.extend(style.names(&own, gap));
            let fitting = candidates
                .into_iter()
                .filter(|name| bounds.contain(&self.sort_key(unit, name)));
            let free = fitting
                .map(|name| folder.join(name))
                .filter(|home| !taken.contains(home));
            match self.first_allowed(unit, folder, free) {
                Ok(home) => {
                    file_name(&home).clone_into(&mut names[index]);
                    style.take(&names[index]);
                    taken.insert(home.clone());
                    found.push(UnitMove {
                        unit: index,
                        home,
                        is_early,
                    });
                }
                Err(reason) => stuck.push(Stuck {
                    unit: index,
                    reason,
                }),
            }
        }
        if stuck.is_empty() {
            Ok(found)
        } else {
            Err(stuck)
        }
    }

    /// The first of the paths in `folder` that the unit may take, or else why it may not take the
    /// best of them.
    fn first_allowed(
        &self,
        unit: &Unit,
        folder: &Path,
        homes: impl Iterator<Item = PathBuf>,
    ) -> Result<PathBuf, String> {
        let file = unit.files[0];
        match unit.shape {
            UnitShape::Piece => self.before.may_split(file)?,
            UnitShape::File | UnitShape::Folder | UnitShape::Lifted => {
                self.before.may_rename(file, unit.entry, folder)?;
            }
        }
        let mut first_reason = None;
        let mut refusals: FxHashMap<String, usize> = FxHashMap::default();
        for home in homes {
            let refused = refusals
                .entry(file_name(&home).replace(|c: char| c.is_ascii_digit(), "0"))
                .or_default();
            if *refused == MAX_REFUSALS_PER_FORM || !self.draft.is_free(&home) {
                continue;
            }
            let Err(reason) = self.before.check_rename_is_neutral(file, unit.entry, &home) else {
                return Ok(home);
            };
            first_reason.get_or_insert(reason);
            *refused += 1;
        }
        Err(first_reason
            .unwrap_or_else(|| format!("no free name puts {} in its place", unit.entry.display())))
    }

    fn place(
        &mut self,
        unit: &Unit,
        piece: Option<&Vec<NodeId>>,
        home: PathBuf,
        mut reason: String,
    ) {
        let file = unit.files[0];
        if self.graph.is_release && !share_lane(file_name(&home), self.before.name(unit.entry)) {
            reason += ". It is now in another run level or component: review what that means for upgrades";
        }
        let Some(nodes) = piece else {
            return self.draft.rename(file, unit.entry, home, reason);
        };
        let reason = format!(
            "split off from {}, since {reason}",
            file_name(self.before.files[file].original_path())
        );
        let new = self.draft.split_off(file, home, reason);
        self.split_off.extend(nodes.iter().map(|&node| (node, new)));
    }

    /// `shop.yaml` gives `shop-crd.yaml`.
    fn piece_name(&self, whole: &str, nodes: &[NodeId]) -> String {
        let kind = match nodes
            .iter()
            .map(|&node| self.object(node))
            .find(|object| object.is_crd())
        {
            Some(_) => "crd".to_owned(),
            None => self
                .object(nodes[0])
                .kind
                .chars()
                .filter(char::is_ascii_alphanumeric)
                .collect(),
        };
        let (stem, extension) = whole.rsplit_once('.').unwrap_or((whole, "yaml"));
        format!("{stem}-{}.{extension}", kind.to_lowercase())
    }
}

/// Whether two file names give the same run level and component, or neither gives any.
fn share_lane(one: &str, other: &str) -> bool {
    let [one, other] =
        [one, other].map(|name| PayloadName::parse(name).map(|name| (name.level, name.component)));
    one == other
}
