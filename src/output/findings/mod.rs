//! Writes findings for people and for programs. One file for each format.

mod checkout;
pub mod coverage;
mod details;
mod github;
mod gitlab;
mod json;
mod junit;
mod markdown;
mod origin;
mod pretty;
mod sarif;
mod short;
mod snippet;
mod unchecked;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use checkout::CiCheckout;
pub use details::lines as detail_lines;
pub use json::JsonFinding;
pub use markdown::item as markdown_item;
pub use origin::line as origin_line;
pub use pretty::hue as severity_hue;

use crate::base::paths::path_text;
use crate::base::wording::count;
use crate::diagnostic::{Diagnostic, SetLabel, Severity};
use crate::engine::Outcome;
use crate::kube::target::Target;
use crate::project::coverage::{CoverageItem, CoverageStatus};
use crate::rules::effects::{Counts, Tally};
use crate::secrets::{Gate, Masked, without_url_credentials};
use crate::set::name::SetName;
use crate::set::{Applier, Set};
use crate::validate::Unchecked;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// With snippets of the source
    #[default]
    Pretty,
    /// One line for each finding
    Short,
    /// For scripts
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations in GitHub Actions
    Github,
    /// JUnit XML, for a test report
    Junit,
    /// GitLab's Code Quality report
    Gitlab,
    /// For a job summary
    Markdown,
}

#[derive(Default)]
pub struct Report {
    pub diagnostics: Vec<Masked>,
    pub sets: Vec<SetSummary>,
    pub coverage: Vec<CoverageItem>,
    /// What the change does to the cluster, where a change is checked.
    pub changes: Option<Counts>,
    /// The sets in which that change does anything.
    pub reach: Vec<(SetName, Tally)>,
    /// Whether the repository has more than one cluster, so that a reader must be told which is meant.
    pub has_several_clusters: bool,
    /// How many sets the config leaves out, for want of `discover: true`.
    pub left_out_sets: usize,
}

pub struct SetSummary {
    pub paths: Vec<PathBuf>,
    pub label: SetLabel,
    pub applier: Applier,
    pub evidence: String,
    pub target: Target,
    /// False when the set could not be rendered.
    pub is_checked: bool,
    /// How many of the charts that the set installs are not fetched.
    pub unrendered_charts: usize,
    pub files: usize,
    pub objects: usize,
    pub unchecked: Unchecked,
}

impl Report {
    pub fn add(&mut self, set: &Set, outcome: Outcome) {
        let Outcome {
            mut diagnostics,
            files,
            objects,
            unchecked,
            changes,
            ..
        } = outcome;
        if let Some(tally) = changes {
            self.changes = Some(self.changes.unwrap_or_default().plus(tally.counts));
            if tally.counts != Counts::default() {
                self.reach.push((set.name(), tally));
            }
        }
        origin::name_synced_charts(set, &mut diagnostics);
        self.add_findings(diagnostics);
        self.sets.push(SetSummary {
            paths: set.shown_paths(),
            label: set.label(),
            applier: set.applier,
            evidence: set.evidence.clone(),
            target: set.target,
            is_checked: set.is_checked(),
            unrendered_charts: set.unseen.iter().filter(|part| part.is_chart).count(),
            files,
            objects,
            unchecked,
        });
    }

    pub fn add_findings(&mut self, findings: impl IntoIterator<Item = Diagnostic>) {
        let mut gate = Gate::default();
        self.diagnostics
            .extend(findings.into_iter().map(|finding| gate.finding(finding)));
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.severity == severity)
            .count()
    }

    /// How many folders and files with manifests are in no set.
    fn passed_over(&self) -> usize {
        self.coverage
            .iter()
            .filter(|item| item.is_gap() && matches!(item.status, CoverageStatus::PassedOver(_)))
            .count()
    }

    fn total(&self, of: fn(&SetSummary) -> usize) -> usize {
        self.sets.iter().map(of).sum()
    }

    pub fn write(&self, format: Format, color: bool, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Pretty => pretty::write(self, color, out),
            Format::Short => short::write(self, out),
            Format::Json => json::write(self, out),
            Format::Sarif => sarif::write(self, out),
            Format::Github => github::write(self, out),
            Format::Junit => junit::write(self, out),
            Format::Gitlab => gitlab::write(self, out),
            Format::Markdown => markdown::write(self, out),
        }
    }

    /// "Applier: sequential (no sign of another)", or for several sets "Sets: 2 flux, 1 helm".
    fn appliers(&self) -> String {
        if let [set] = self.sets.as_slice() {
            return format!("Applier: {} ({})", set.applier.name(), set.evidence);
        }
        let mut each = Vec::new();
        for &applier in Applier::ALL {
            let uses = self
                .sets
                .iter()
                .filter(|set| set.applier == applier)
                .count();
            if uses > 0 {
                each.push(format!("{uses} {}", applier.name()));
            }
        }
        let clusters = self
            .sets
            .iter()
            .filter_map(|set| set.label.cluster.as_deref());
        match clusters.collect::<BTreeSet<_>>().len() {
            0 | 1 => format!("Sets: {}", each.join(", ")),
            clusters => format!("Sets: {}, in {clusters} clusters", each.join(", ")),
        }
    }

    /// "1 error in 2 objects (2 files). Applier: sequential (no sign of another)."
    fn summary(&self) -> String {
        let headline = self.headline();
        if self.sets.is_empty() {
            return headline;
        }
        let (appliers, remarks) = (self.appliers(), self.remarks());
        let kinds = unchecked::sentence(self);
        printable(&format!("{headline} {appliers}.{remarks}{kinds}")).into_owned()
    }

    /// "1 error in 2 objects (2 files)." It has no text of a user's.
    fn headline(&self) -> String {
        let found: Vec<String> = Severity::ALL
            .into_iter()
            .filter(|severity| self.count(*severity) > 0)
            .map(|severity| count(self.count(severity), severity.name()))
            .collect();
        let found = if found.is_empty() {
            "No problems".to_owned()
        } else {
            found.join(", ")
        };
        if self.sets.is_empty() {
            return format!("{found}.");
        }
        let objects = count(self.total(|set| set.objects), "object");
        let files = count(self.total(|set| set.files), "file");
        let unchecked = match self.total(|set| set.unchecked.total()) {
            0 => String::new(),
            number => format!("; {number} unchecked for want of a schema"),
        };
        format!("{found} in {objects} ({files}{unchecked}).")
    }

    /// What was not looked at, in sentences that each follow a space. They have no text of a user's.
    fn remarks(&self) -> String {
        let unrendered = match self.sets.iter().filter(|set| !set.is_checked).count() {
            0 => String::new(),
            number => format!(" {} not checked.", count(number, "set")),
        };
        let charts = match self.total(|set| set.unrendered_charts) {
            0 => String::new(),
            number => format!(
                " {} not fetched; see `kubeorder sync`.",
                count(number, "chart")
            ),
        };
        let passed_over = match self.passed_over() {
            0 => String::new(),
            number => format!(" {} passed over; see --list-sets.", count(number, "path")),
        };
        let left_out = match self.left_out_sets {
            0 => String::new(),
            number => format!(
                " The config leaves out {}; add `discover: true` to check all.",
                count(number, "set")
            ),
        };
        format!("{unrendered}{left_out}{charts}{passed_over}")
    }
}

/// A path, safe for a terminal.
pub fn printable_path(path: &Path) -> String {
    printable(&path_text(path)).into_owned()
}

/// The lines of a finding's help, each safe for a terminal.
///
/// Help names files, and a line break in a name must not pass for one of the help's own.
pub fn help_lines(finding: &Diagnostic) -> Vec<String> {
    let mut help = finding.help.clone().unwrap_or_default();
    let names = finding
        .locations()
        .flat_map(|location| location.path().iter())
        .map(|name| name.to_string_lossy());
    for name in names.filter(|name| name.contains('\n')) {
        // The help may propose the name with another prefix, so only the part from the first break
        // on is looked for.
        let rest = &name[name.find('\n').unwrap_or_default()..];
        help = help.replace(rest, &printable(rest));
    }
    let mut lines: Vec<String> = Vec::new();
    for line in help.lines() {
        match lines.last_mut() {
            // No line of our own starts as a workflow command does, so this break is within a
            // user's text.
            Some(last) if line.trim_start().starts_with("::") => {
                last.push_str(&printable(&format!("\n{line}")));
            }
            _ => lines.push(printable(line).into_owned()),
        }
    }
    lines
}

/// Any text as one line of a log, on which neither a terminal nor a CI runner acts.
pub fn log_line(text: &str) -> String {
    // GitHub's runner obeys `##[command]` anywhere in a line that is not a command already.
    printable(&without_url_credentials(text)).replace("##[", "## [")
}

/// Several lines, each safe for a terminal, with `separator` between them.
pub fn printable_lines(text: &str, separator: &str) -> String {
    text.lines()
        .map(printable)
        .collect::<Vec<_>>()
        .join(separator)
}

/// Characters that would move the cursor, recolour the terminal or reorder the line.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with every character that a terminal would act on escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if is_unprintable(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}
