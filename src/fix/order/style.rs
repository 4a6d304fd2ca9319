//! Makes up names that sort into a gap, numbered as the folder's other names are.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::set::naming::{Indexed, PayloadName, split_lead, stem};

/// Where a new name is to sort.
#[derive(Clone, Copy)]
pub struct NameGap<'a> {
    pub after: Option<&'a str>,
    pub before: Option<&'a str>,
    /// Whether the file goes up to just ahead of `before`, rather than down to just behind `after`.
    pub is_early: bool,
    /// How many more names are to fit between the new one and `before`.
    pub room: u64,
}

/// How the names in a folder are numbered.
pub struct Style {
    separator: String,
    width: usize,
    /// Each index in use, with its run level and component.
    used: FxHashSet<String>,
}

impl Style {
    /// How many numbers on each side of the best one are tried, in search of an unused one.
    const TRIES: usize = 12;

    pub fn of<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut counts = BTreeMap::new();
        for index in names.clone().filter_map(Indexed::parse) {
            *counts
                .entry((index.separator, index.digits.len()))
                .or_insert(0) += 1;
        }
        let (separator, width) = counts
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .map_or(("_", 2), |(form, _)| form);
        let separator = if matches!(separator, "" | ".") {
            "_"
        } else {
            separator
        }
        .to_owned();
        let mut style = Self {
            separator,
            width,
            used: FxHashSet::default(),
        };
        for name in names {
            style.take(name);
        }
        style
    }

    pub fn take(&mut self, name: &str) {
        if let Some(index) = Indexed::parse(name) {
            self.used.insert(format!("{}{}", index.lead, index.digits));
        }
    }

    /// Other names for `name`, best first. Not all of them sort into the gap: the caller picks one
    /// that does.
    pub fn names(&self, name: &str, gap: NameGap) -> Vec<String> {
        let bounds = if gap.is_early {
            [gap.before, gap.after]
        } else {
            [gap.after, gap.before]
        };
        let mut leads: Vec<&str> = bounds
            .into_iter()
            .flatten()
            .chain([name])
            .map(|name| split_lead(name).0)
            .collect();
        leads.dedup();
        let mut starts = Vec::new();
        for lead in leads {
            let [after, before] = [gap.after, gap.before].map(|bound| {
                bound
                    .map(split_lead)
                    .filter(|(own, _)| *own == lead)
                    .map(|(_, rest)| rest)
            });
            self.starts(
                lead,
                NameGap {
                    after,
                    before,
                    ..gap
                },
                self.width,
                &mut starts,
            );
        }
        // The CVO would take a plain index of 0000 for the start of a payload name.
        starts.retain(|start| !start.starts_with("0000_") || PayloadName::parse(start).is_some());
        let own = split_lead(name).1;
        let mut names: Vec<String> = starts.iter().map(|start| with_start(name, start)).collect();
        // The old number tells apart files that differ in nothing else.
        names.extend(starts.iter().map(|start| format!("{start}{own}")));
        names
    }

    /// Beginnings of names that follow `lead`, each with its separator. The gap's names are given
    /// without `lead`.
    fn starts(&self, lead: &str, gap: NameGap, width: usize, starts: &mut Vec<String>) {
        let [low, high] = [gap.after, gap.before].map(|bound| {
            bound
                .and_then(Indexed::parse)
                .filter(|index| index.lead.is_empty())
        });
        let model = if gap.is_early {
            high.or(low)
        } else {
            low.or(high)
        };
        let width = model.map_or(width, |model| model.digits.len());
        let separator = match model.map(|model| (model.separator, model.rest)) {
            Some((".", rest)) if rest.contains('.') => ".",
            None | Some(("" | ".", _)) => &self.separator,
            Some((separator, _)) => separator,
        };
        let mut numbers: Vec<String> = numbers(low, high, gap, width)
            .iter()
            .map(|number| format!("{lead}{number:0width$}"))
            .collect();
        numbers.sort_by_key(|number| self.used.contains(number));
        starts.extend(numbers.into_iter().map(|number| number + separator));

        // With no number free, share a neighbour's, and if need be add a second.
        let mut shared = [high, low].map(|bound| bound.filter(|index| !index.separator.is_empty()));
        if !gap.is_early || low.is_some() {
            shared.reverse();
        }
        let mut shared: Vec<String> = shared.iter().flatten().map(Indexed::prefix).collect();
        shared.dedup();
        if gap.room == 0 {
            starts.extend(shared.iter().map(|prefix| format!("{lead}{prefix}")));
        }
        for prefix in &shared {
            let [after, before] =
                [gap.after, gap.before].map(|bound| bound?.strip_prefix(prefix.as_str()));
            self.starts(
                &format!("{lead}{prefix}"),
                NameGap {
                    after,
                    before,
                    ..gap
                },
                1,
                starts,
            );
        }
        if let Some(after) = gap.after {
            let stem = after.rsplit_once('.').map_or(after, |(stem, _)| stem);
            starts.extend([
                format!("{lead}zz{separator}"),
                format!("{lead}zzz{separator}"),
                format!("{lead}{stem}_"),
            ]);
        }
    }
}

/// `name` with `start`, which ends in a separator, in place of its lead and its number.
fn with_start(name: &str, start: &str) -> String {
    match Indexed::parse(split_lead(name).1) {
        Some(Indexed {
            separator: ".",
            rest,
            ..
        }) if rest.contains('.') => format!("{start}{rest}"),
        Some(Indexed {
            separator: separator @ ("" | "."),
            rest,
            ..
        }) => {
            format!("{}{separator}{rest}", &start[..start.len() - 1])
        }
        _ => format!("{start}{}", stem(name)),
    }
}

/// How far from a neighbour's number a new one goes. Next to a multiple of ten, it leaves room on
/// both sides.
fn step(neighbour: Indexed) -> u64 {
    if neighbour.number.is_multiple_of(10) && neighbour.number > 0 {
        5
    } else {
        1
    }
}

/// Numbers of this width strictly between `low` and `high`, best first.
fn numbers(low: Option<Indexed>, high: Option<Indexed>, gap: NameGap, width: usize) -> Vec<u64> {
    let first = low.map_or(0, |low| low.number.saturating_add(1));
    let end = high
        .map_or(u64::MAX, |high| high.number)
        .min(10u64.saturating_pow(width as u32));
    let last = end.saturating_sub(gap.room + 1).max(first);
    let best = match (low, high) {
        (_, Some(high)) if gap.is_early => high.number.saturating_sub(step(high) * (gap.room + 1)),
        (Some(low), _) => low.number.saturating_add(step(low)),
        _ => first,
    };
    let best = best.clamp(first, last);
    let mut numbers: Vec<u64> = (first..=best).rev().take(Style::TRIES).collect();
    numbers.extend((best..=last).skip(1).take(Style::TRIES));
    numbers.retain(|&number| number < end);
    numbers.sort_by_key(|number| number.abs_diff(best));
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_with_no_bounds_has_names() {
        let gap = NameGap {
            after: None,
            before: None,
            is_early: true,
            room: 1,
        };
        assert_eq!(
            Style::of(["00-a.yaml"].into_iter()).names("06_b.yaml", gap)[0],
            "01-b.yaml"
        );
    }
}
