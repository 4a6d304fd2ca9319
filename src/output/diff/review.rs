//! A diff in the order in which a reviewer needs it. The formats for people only put it in words.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};

use super::blocks::{self, Block, Weight};
use crate::base::wording::{self, count};
use crate::diagnostic::Severity;
use crate::diff::{Action, Diff, ObjectChange, VersionChange};
use crate::kube::kind;
use crate::output::findings::Report;
use crate::owners::argocd::IN_CLUSTER_NAME;
use crate::secrets::Masked;
use crate::set::name::SetName;

/// How many objects, sets or clusters one heading names.
const MAX_NAMED: usize = 6;
/// How much of an image's digest is shown.
const DIGEST_DIGITS: usize = 12;

/// Makes a user's text safe for a format.
pub type Quote = fn(&str) -> String;

pub struct Review<'a> {
    /// "1 to delete and 2 to change, in 2 sets of 2 clusters." It has no text of a user's.
    pub headline: String,
    /// What the check of those sets has found. It has no text of a user's.
    pub verdict: Option<String>,
    /// What loses data, fails, is recreated or is warned of.
    pub urgent: Vec<Block<'a>>,
    /// The findings that stand beside no change.
    pub findings: Vec<&'a Masked>,
    pub versions: BTreeMap<VersionChange, Sets>,
    /// By the workload's title.
    pub restarts: BTreeMap<String, Sets>,
    /// By cause and help, and then by subject.
    pub not_compared: BTreeMap<(&'a str, Option<&'a str>), BTreeMap<&'a str, Sets>>,
    /// All other blocks, by the sets that they are in.
    pub sections: BTreeMap<Sets, Vec<Block<'a>>>,
}

/// Where something happens.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sets {
    clusters: BTreeSet<String>,
    names: BTreeSet<String>,
}

impl Sets {
    pub fn of(block: &Block) -> Self {
        let mut sets = Self::default();
        for change in &block.changes {
            sets.add(&change.set);
        }
        sets
    }

    fn add(&mut self, set: &SetName) {
        self.clusters.extend(set.cluster.clone());
        self.names.insert(set.short());
    }

    fn names(&self, quote: Quote) -> String {
        wording::some_of(self.names.iter().map(|name| quote(name)))
    }

    pub fn clusters(&self, quote: Quote) -> String {
        wording::at_most(MAX_NAMED, self.clusters.iter().map(|name| quote(name)))
    }

    /// ", in clusters north and south". Empty where there is no need to say.
    pub fn in_clusters(&self, quote: Quote) -> String {
        match self.clusters.len() {
            0 => String::new(),
            1 if self.clusters.contains(IN_CLUSTER_NAME) => String::new(),
            1 => format!(", in cluster {}", self.clusters(quote)),
            _ => format!(", in clusters {}", self.clusters(quote)),
        }
    }

    pub fn title(&self, quote: Quote) -> String {
        self.names(quote) + &self.in_clusters(quote)
    }
}

impl<'a> Review<'a> {
    pub fn new(diff: &'a Diff, report: &'a Report) -> Self {
        let mut findings: Vec<&Masked> = report.diagnostics.iter().collect();
        findings.retain(|finding| diff.shown.lacks(finding));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let mut review = Self {
            headline: headline(diff),
            verdict: verdict(diff, report),
            urgent: Vec::new(),
            findings,
            versions: versions(diff),
            restarts: BTreeMap::new(),
            not_compared: BTreeMap::new(),
            sections: BTreeMap::new(),
        };
        for change in diff.changes.iter().filter(|change| change.restarts) {
            let sets = review
                .restarts
                .entry(change.object.to_string())
                .or_default();
            sets.add(&change.set);
        }
        for gap in &diff.not_compared {
            let reason = (gap.cause.as_str(), gap.help.as_deref());
            let subjects = review.not_compared.entry(reason).or_default();
            subjects.entry(&gap.subject).or_default().add(&gap.set);
        }
        let mut blocks = blocks::gather(&diff.changes);
        // The schemas of CRDs are long, and would push the rest out of sight.
        blocks.sort_by_key(|block| {
            let first = block.first();
            let is_crd = first.object.kind == kind::CRD.kind && !block.hunks.is_empty();
            let action = if first.is_hook {
                Action::Create
            } else {
                first.action
            };
            (block.weight, is_crd, action)
        });
        for block in blocks {
            if block.weight == Weight::Ordinary {
                review
                    .sections
                    .entry(Sets::of(&block))
                    .or_default()
                    .push(block);
            } else {
                review.urgent.push(block);
            }
        }
        review
    }
}

/// The objects of a block: "Deployment shop/till, shop/stock and Service shop/till".
pub fn objects(block: &Block, quote: Quote) -> String {
    let mut by_kind = IndexMap::<&str, IndexSet<String>>::new();
    for ObjectChange { object, .. } in &block.changes {
        by_kind
            .entry(&object.kind)
            .or_default()
            .insert(object.to_string());
    }
    let mut names = Vec::new();
    for (kind, titles) in &by_kind {
        for (index, title) in titles.iter().enumerate() {
            let skipped = if index == 0 { 0 } else { kind.len() };
            names.push(title[skipped..].trim_start());
        }
    }
    wording::at_most(MAX_NAMED, names.into_iter().map(quote))
}

/// What follows the objects of a block, where the action's name does not say it all.
pub fn remark(change: &ObjectChange) -> String {
    match (change.action, change.loss) {
        (_, Some(loss)) => format!(", with {loss}"),
        (Action::Orphan, _) if change.is_hook => ", a hook that no longer runs".to_owned(),
        (Action::Orphan, _) => ", which leaves the files and stays in the cluster".to_owned(),
        (Action::Recreate, _) if change.is_hook => ", as any hook".to_owned(),
        _ => String::new(),
    }
}

/// A tag with only the start of its digest.
pub fn short_version(version: &str) -> String {
    match version.split_once("sha256:") {
        Some((tag, digest)) => {
            format!(
                "{tag}sha256:{}",
                &digest[..digest.floor_char_boundary(DIGEST_DIGITS)]
            )
        }
        None => version.to_owned(),
    }
}

fn versions(diff: &Diff) -> BTreeMap<VersionChange, Sets> {
    let mut versions = BTreeMap::<VersionChange, Sets>::new();
    for change in &diff.changes {
        for version in &change.versions {
            versions
                .entry(version.clone())
                .or_default()
                .add(&change.set);
        }
    }
    for (set, chart) in &diff.charts {
        versions.entry(chart.clone()).or_default().add(set);
    }
    versions
}

fn headline(diff: &Diff) -> String {
    let mut actions = BTreeMap::<Action, usize>::new();
    for change in &diff.changes {
        *actions.entry(change.action).or_default() += 1;
    }
    if actions.is_empty() {
        let known = if diff.not_compared.is_empty() {
            ""
        } else {
            " that could be compared"
        };
        return format!("No object{known} changes.");
    }
    let sets: BTreeSet<&SetName> = diff.changes.iter().map(|change| &*change.set).collect();
    let clusters: BTreeSet<&String> = sets.iter().flat_map(|set| &set.cluster).collect();
    let of_clusters = match clusters.len() {
        0 | 1 => String::new(),
        number => format!(" of {number} clusters"),
    };
    let actions = actions
        .iter()
        .map(|(action, number)| format!("{number} to {}", action.name()));
    format!(
        "Objects: {}, in {}{of_clusters}.",
        wording::list(actions, "and"),
        count(sets.len(), "set")
    )
}

fn verdict(diff: &Diff, report: &Report) -> Option<String> {
    if report.sets.is_empty() {
        return None;
    }
    let sets = match report.sets.len() {
        1 => "set".to_owned(),
        number => count(number, "set"),
    };
    let mut text = match report.count(Severity::Error) {
        0 => format!("No error in the {sets} that the change bears on."),
        errors => format!(
            "{} in the {sets} that the change bears on.",
            count(errors, "error")
        ),
    };
    let warnings = report
        .diagnostics
        .iter()
        .filter(|it| it.severity == Severity::Warning);
    let others = warnings.filter(|it| diff.shown.leaves_out(it)).count();
    if others > 0 {
        let others = count(others, "other warning");
        _ = write!(text, " `kubeorder check` shows {others} there.");
    }
    if !diff.not_compared.is_empty() {
        let parts = count(diff.not_compared.len(), "part");
        _ = write!(text, " {parts} of the change could not be compared.");
    }
    Some(text)
}
