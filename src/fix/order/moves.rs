//! Picks few items of a sequence to move, so that the rest can stay where they are.
//!
//! Finding the smallest choice would take a matching over all pairs. Instead, this makes four
//! greedy choices in near-linear time, and takes the cheapest.

use std::collections::BinaryHeap;

/// Items by their present position, and which must precede which. There is no cycle.
pub struct Sequence {
    /// For each item, those that must precede it.
    pub before: Vec<Vec<usize>>,
    /// For each item, those that must follow it.
    pub after: Vec<Vec<usize>>,
    /// A topological order. An item that is out of place comes just before the first one that needs
    /// it.
    pub order: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct SequenceItem {
    /// The cost of moving it. Zero for one that has no position yet.
    pub cost: u64,
    /// Whether it belongs at the end, as a webhook does. At equal cost, such an item is the one
    /// that moves.
    pub goes_last: bool,
}

impl Sequence {
    pub fn new(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Self {
        let mut edges: Vec<_> = edges.filter(|(first, then)| first != then).collect();
        edges.sort_unstable();
        edges.dedup();
        let mut before = vec![Vec::new(); count];
        let mut after = vec![Vec::new(); count];
        for (first, then) in edges {
            before[then].push(first);
            after[first].push(then);
        }
        let mut followers: Vec<usize> = after.iter().map(Vec::len).collect();
        let mut ready: BinaryHeap<usize> =
            (0..count).filter(|&item| followers[item] == 0).collect();
        let mut order = Vec::with_capacity(count);
        while let Some(item) = ready.pop() {
            order.push(item);
            for &earlier in &before[item] {
                followers[earlier] -= 1;
                if followers[earlier] == 0 {
                    ready.push(earlier);
                }
            }
        }
        order.reverse();
        Self {
            before,
            after,
            order,
        }
    }

    /// For each item, whether it moves.
    pub fn choose(&self, items: &[SequenceItem]) -> Vec<bool> {
        let new: Vec<bool> = items.iter().map(|item| item.cost == 0).collect();
        let covered = self.cover(items, new.clone());
        let choices = [
            self.move_earlier(covered.clone()),
            self.move_later(covered),
            self.move_earlier(new.clone()),
            self.move_later(new),
        ];
        let choices = choices.map(|moves| self.drop_needless(items, moves));
        choices
            .into_iter()
            .min_by_key(|moves| total_cost(items, moves))
            .unwrap_or_default()
    }

    /// Moves one of each pair that is the wrong way round: first those that are in the most such
    /// pairs.
    fn cover(&self, items: &[SequenceItem], mut moves: Vec<bool>) -> Vec<bool> {
        let mut queue: BinaryHeap<_> = (0..items.len())
            .filter(|&item| !moves[item])
            .map(|item| self.rank(items, &moves, item))
            .collect();
        while let Some(known @ (1.., _, item)) = queue.pop() {
            let present = self.rank(items, &moves, item);
            if present == known {
                moves[item] = true;
            } else {
                queue.push(present);
            }
        }
        moves
    }

    /// How good a move the item is: first by how many unmoved items are on the wrong side of it,
    /// for its cost.
    fn rank(&self, items: &[SequenceItem], moves: &[bool], item: usize) -> (u64, bool, usize) {
        let too_late = self.before[item].iter().filter(|&&other| other > item);
        let too_early = self.after[item].iter().filter(|&&other| other < item);
        let count = too_late
            .chain(too_early)
            .filter(|&&other| !moves[other])
            .count() as u64;
        (
            (count << 32) / items[item].cost.max(1),
            items[item].goes_last,
            item,
        )
    }

    /// Also moves each item that has to get ahead of one that stays.
    fn move_earlier(&self, mut moves: Vec<bool>) -> Vec<bool> {
        let mut limits = vec![usize::MAX; moves.len()];
        for &item in self.order.iter().rev() {
            let limit = self.after[item]
                .iter()
                .map(|&later| limits[later])
                .min()
                .unwrap_or(usize::MAX);
            moves[item] |= limit < item;
            limits[item] = if moves[item] { limit } else { item };
        }
        moves
    }

    /// Also moves each item that has to get behind one that stays.
    fn move_later(&self, moves: Vec<bool>) -> Vec<bool> {
        self.sweep(moves, |item, moves, floor| moves || floor > Some(item))
    }

    /// Takes back each move that the other moves have made unnecessary.
    fn drop_needless(&self, items: &[SequenceItem], moves: Vec<bool>) -> Vec<bool> {
        let ceilings = self.ceilings(&moves);
        self.sweep(moves, |item, moves, floor| {
            let is_misplaced =
                floor > Some(item) || ceilings[item].is_some_and(|ceiling| ceiling < item);
            moves && (items[item].cost == 0 || is_misplaced)
        })
    }

    /// Decides for each item in turn whether it moves. `decide` gets the item, the decision so far,
    /// and the item's floor: the last unmoved item that must precede it.
    fn sweep(
        &self,
        mut moves: Vec<bool>,
        decide: impl Fn(usize, bool, Option<usize>) -> bool,
    ) -> Vec<bool> {
        let mut floors: Vec<Option<usize>> = vec![None; moves.len()];
        for &item in &self.order {
            let floor = self.before[item]
                .iter()
                .filter_map(|&earlier| floors[earlier])
                .max();
            moves[item] = decide(item, moves[item], floor);
            floors[item] = if moves[item] { floor } else { Some(item) };
        }
        moves
    }

    /// For each item, its ceiling: the first unmoved item that must follow it.
    pub fn ceilings(&self, moves: &[bool]) -> Vec<Option<usize>> {
        let mut ceilings: Vec<Option<usize>> = vec![None; moves.len()];
        for &item in self.order.iter().rev() {
            ceilings[item] = self.after[item]
                .iter()
                .filter_map(|&later| {
                    if moves[later] {
                        ceilings[later]
                    } else {
                        Some(later)
                    }
                })
                .min();
        }
        ceilings
    }

    /// For each item, the length of the longest chain of moved ones that must follow it.
    pub fn chain_lengths(&self, moves: &[bool]) -> Vec<u64> {
        let mut chain_lengths = vec![0u64; moves.len()];
        for &item in self.order.iter().rev() {
            chain_lengths[item] = self.after[item]
                .iter()
                .filter(|&&later| moves[later])
                .map(|&later| chain_lengths[later] + 1)
                .max()
                .unwrap_or(0);
        }
        chain_lengths
    }
}

fn total_cost(items: &[SequenceItem], moves: &[bool]) -> u64 {
    items
        .iter()
        .zip(moves)
        .map(|(item, moves)| item.cost * u64::from(*moves))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
        let moves = Sequence::new(count, edges.iter().copied()).choose(&vec![
            SequenceItem {
                cost: 1,
                goes_last: false
            };
            count
        ]);
        (0..count).filter(|&item| moves[item]).collect()
    }

    #[test]
    fn the_one_that_is_out_of_place_moves() {
        assert_eq!(moved(4, &[(3, 0), (3, 1), (3, 2)]), [3]);
        assert_eq!(moved(4, &[(1, 0), (2, 0), (3, 0)]), [0]);
        assert_eq!(moved(4, &[(3, 0), (1, 2), (2, 3)]), [0]);
        assert_eq!(moved(6, &[(2, 0), (2, 1), (4, 3), (5, 3)]), [2, 3]);
    }
}
