//! The account of what a run did not check, in words.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::{Report, printable};
use crate::base::paths::path_text;
use crate::base::source::Location;
use crate::base::wording;
use crate::diagnostic::{Rule, Severity};
use crate::project::coverage::{CoverageItem, CoverageStatus};
use crate::secrets::without_url_credentials;

/// The items that were not checked for one cause, or were passed over for one reason.
pub struct CoverageGroup<'a> {
    pub is_passed_over: bool,
    pub why: String,
    pub items: Vec<&'a CoverageItem>,
}

impl CoverageGroup<'_> {
    pub fn heading(&self) -> &'static str {
        if self.is_passed_over {
            "Passed over"
        } else {
            "Not checked"
        }
    }

    /// A printable line, such as "Passed over: test, hack and 3 more (test data)".
    pub fn line(&self, max_named: usize) -> String {
        let names = wording::at_most(max_named, self.items.iter().map(|item| name(item)));
        printable(&format!("{}: {names} ({})", self.heading(), self.why)).into_owned()
    }
}

/// What is unchecked comes first.
pub fn groups<'a>(items: impl IntoIterator<Item = &'a CoverageItem>) -> Vec<CoverageGroup<'a>> {
    let mut by_cause = IndexMap::<_, Vec<&CoverageItem>>::new();
    let mut seen = FxHashSet::default();
    for item in items {
        // Each cluster that shares an owner brings it again.
        if !item.is_gap() || !seen.insert((&item.path, &item.owner, why(item))) {
            continue;
        }
        let is_passed_over = matches!(item.status, CoverageStatus::PassedOver(_));
        by_cause
            .entry((is_passed_over, why(item).unwrap_or_default()))
            .or_default()
            .push(item);
    }
    by_cause.sort_keys();
    by_cause
        .into_iter()
        .map(|((is_passed_over, why), items)| CoverageGroup {
            is_passed_over,
            why,
            items,
        })
        .collect()
}

/// For a terminal or a log: a line for each cause, without what a finding has just said.
pub fn lines(report: &Report) -> Vec<String> {
    let mut reported = FxHashSet::default();
    for finding in &report.diagnostics {
        if matches!(finding.rule, Rule::UncheckedSet | Rule::BuildFailed)
            && finding.severity > Severity::Note
        {
            reported.extend(finding.locations().map(Location::path));
        }
    }
    let unreported = report.coverage.iter().filter(|item| {
        item.finding
            .as_ref()
            .is_none_or(|place| !reported.contains(place.path()))
    });
    let groups = groups(unreported);
    groups
        .iter()
        .map(|group| group.line(wording::MAX_NAMED))
        .collect()
}

/// "deploy/app.yaml", or "HelmRelease shop/till in deploy/app.yaml".
pub fn name(item: &CoverageItem) -> String {
    match &item.owner {
        Some(owner) => format!("{owner} in {}", path_text(&item.path)),
        None => path_text(&item.path).into_owned(),
    }
}

/// Why the item was not checked. None if it was.
pub fn why(item: &CoverageItem) -> Option<String> {
    match &item.status {
        CoverageStatus::Checked => None,
        CoverageStatus::Unchecked(cause) => Some(without_url_credentials(cause).into_owned()),
        CoverageStatus::PassedOver(reason) => Some(reason.describe().to_owned()),
    }
}
