//! The findings that a repository has accepted for now, so that only new ones fail it.

mod version_1;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::base::paths::{absolute, path_text, relative};
use crate::diagnostic::{self, Diagnostic, Fingerprint, Rule, Severity};
use crate::secrets::Gate;
use crate::system::{Error, Files};

pub const FILE_NAME: &str = ".kubeorder-baseline.json";
const VERSION: u32 = 2;

pub struct Baseline {
    path: PathBuf,
    /// Absolute. Files are named from here, so that the current folder plays no part.
    folder: PathBuf,
    findings: Vec<Accepted>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    findings: T,
}

/// One entry of the baseline. It holds no message and no value, since those may tell of a Secret.
#[derive(Serialize, Deserialize)]
struct Accepted {
    file: String,
    rule: String,
    severity: Severity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    fingerprint: String,
    count: usize,
    /// Set for an entry that was written under an earlier version, and whose file has not been
    /// accepted again since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
}

/// What an entry is looked up by.
#[derive(PartialEq, Eq, Hash)]
enum EntryKey {
    Hash(String),
    Version1Hash(String),
    Version1Description(version_1::Description),
}

/// Asks for an entry with this key, and with this severity or a higher one.
struct Claim {
    key: EntryKey,
    least: Severity,
}

/// Pairs findings with entries. Each entry accepts only as many findings as it counts.
struct Matcher<'a> {
    baseline: &'a Baseline,
    /// Indices into the baseline's findings.
    entries: FxHashMap<EntryKey, Vec<usize>>,
    /// How many more findings each entry accepts.
    left: Vec<usize>,
    has_version_1: bool,
    gate: Gate<'static>,
}

impl Baseline {
    pub fn empty(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            folder: absolute(&path.join("..")),
            findings: Vec::new(),
        }
    }

    pub fn read(path: &Path, files: &Files) -> Result<Self, Error> {
        let source = files.source(path)?;
        let findings = parse(&source.text).map_err(|reason| Error::Unreadable {
            path: path.to_owned(),
            reason,
        })?;
        Ok(Self {
            findings,
            ..Self::empty(path)
        })
    }

    fn name(&self, file: &Path) -> PathBuf {
        relative(&absolute(file), &self.folder)
    }

    /// Removes the accepted findings and counts them. One that has grown more severe is new.
    pub fn hide<'a>(&self, lists: impl IntoIterator<Item = &'a mut Vec<Diagnostic>>) -> usize {
        let mut lists: Vec<_> = lists.into_iter().collect();
        let before: usize = lists.iter().map(|list| list.len()).sum();
        let mut matcher = Matcher::new(self);
        for list in &mut lists {
            diagnostic::retain(list, |found| !matcher.take_exact(found, found.severity));
        }
        // Loose matches come last, so that a new finding does not take the entry of one that is
        // still there.
        if matcher.has_version_1 {
            for list in &mut lists {
                diagnostic::retain(list, |found| !matcher.take_loose(found, found.severity));
            }
        }
        before - lists.iter().map(|list| list.len()).sum::<usize>()
    }

    /// Tells whether a finding was accepted at a severity or above. Each entry answers only as
    /// often as it counts.
    pub fn matcher(&self) -> impl FnMut(&Diagnostic, Severity) -> bool {
        let mut matcher = Matcher::new(self);
        move |found, least| matcher.take_exact(found, least) || matcher.take_loose(found, least)
    }

    /// Accepts `findings` in place of what it held for the `checked` files, and for files that are
    /// gone.
    pub fn replace<'a>(
        &mut self,
        checked: impl IntoIterator<Item = &'a Path>,
        findings: &[&'a Diagnostic],
    ) {
        let findings: Vec<&Diagnostic> = findings
            .iter()
            .flat_map(|found| found.with_peers())
            .collect();
        // A set that was not rendered tells nothing of its other findings, so those stay.
        let (unrendered, others): (Vec<&Diagnostic>, Vec<&Diagnostic>) = findings
            .iter()
            .partition(|found| found.rule == Rule::UncheckedSet);
        let unrendered: FxHashSet<PathBuf> = unrendered
            .iter()
            .map(|found| self.name(found.location.path()))
            .collect();
        let checked = checked
            .into_iter()
            .chain(others.iter().map(|found| found.location.path()));
        let checked: FxHashSet<PathBuf> = checked.map(|file| self.name(file)).collect();
        self.findings.retain(|old| {
            let file = Path::new(&old.file);
            let is_renewed = checked.contains(file)
                || old.rule == Rule::UncheckedSet.name() && unrendered.contains(file);
            !is_renewed && self.folder.join(file).exists()
        });
        let mut new = BTreeMap::new();
        let mut gate = Gate::default();
        for found in findings {
            let file = self.name(found.location.path());
            let accepted = Accepted {
                fingerprint: gate.fingerprint(found).in_file(&file),
                file: path_text(&file).into_owned(),
                rule: found.rule.name().to_owned(),
                severity: found.severity,
                object: object_title(&mut gate, found),
                count: 0,
                version: None,
            };
            new.entry((accepted.fingerprint.clone(), found.severity))
                .or_insert(accepted)
                .count += 1;
        }
        self.findings.extend(new.into_values());
        self.findings.sort_by(|a, b| {
            (&a.file, &a.rule, &a.fingerprint).cmp(&(&b.file, &b.rule, &b.fingerprint))
        });
    }

    pub fn write(&self) -> io::Result<()> {
        let text = serde_json::to_string_pretty(&Stored {
            version: VERSION,
            findings: &self.findings,
        })?;
        crate::system::replace_file(&self.path, &(text + "\n"))
    }
}

impl<'a> Matcher<'a> {
    fn new(baseline: &'a Baseline) -> Self {
        let mut entries = FxHashMap::<EntryKey, Vec<usize>>::default();
        for (index, entry) in baseline.findings.iter().enumerate() {
            if entry.version.is_none() {
                entries
                    .entry(EntryKey::Hash(entry.fingerprint.clone()))
                    .or_default()
                    .push(index);
                continue;
            }
            for key in version_1::keys(entry) {
                entries.entry(key).or_default().push(index);
            }
        }
        Self {
            baseline,
            entries,
            left: baseline.findings.iter().map(|entry| entry.count).collect(),
            has_version_1: baseline
                .findings
                .iter()
                .any(|entry| entry.version.is_some()),
            gate: Gate::default(),
        }
    }

    /// Uses up an entry that has the finding's own hash.
    fn take_exact(&mut self, found: &Diagnostic, least: Severity) -> bool {
        if !found.can_be_accepted() {
            return false;
        }
        let file = self.baseline.name(found.location.path());
        // The text may have been visible when the finding was accepted, and be hidden now.
        for fingerprint in [
            self.gate.fingerprint(found),
            Fingerprint::new(found, found.subject().text()),
        ] {
            if self.take(&Claim {
                key: EntryKey::Hash(fingerprint.in_file(&file)),
                least,
            }) {
                return true;
            }
        }
        self.has_version_1 && self.take(&version_1::exact_claim(self.baseline, found, least))
    }

    /// Uses up an entry of version 1 that cannot be told from the finding.
    fn take_loose(&mut self, found: &Diagnostic, least: Severity) -> bool {
        if !self.has_version_1 || !found.can_be_accepted() {
            return false;
        }
        let claims = version_1::loose_claims(self.baseline, &mut self.gate, found, least);
        claims.iter().any(|claim| self.take(claim))
    }

    /// Uses up the least severe entry that meets the claim.
    fn take(&mut self, claim: &Claim) -> bool {
        let Some(indices) = self.entries.get(&claim.key) else {
            return false;
        };
        let entries = indices
            .iter()
            .map(|&index| (self.baseline.findings[index].severity, index));
        let fitting =
            entries.filter(|&(severity, index)| severity >= claim.least && self.left[index] > 0);
        let Some((_, index)) = fitting.min() else {
            return false;
        };
        self.left[index] -= 1;
        true
    }
}

/// The entries of a baseline's text, or the reason why it cannot be read.
fn parse(text: &str) -> Result<Vec<Accepted>, String> {
    let stored: Stored<serde_json::Value> =
        serde_json::from_str(text).map_err(|error| malformed(&error))?;
    if ![version_1::VERSION, VERSION].contains(&stored.version) {
        return Err(unknown_version(stored.version));
    }
    let mut findings: Vec<Accepted> =
        serde_json::from_value(stored.findings).map_err(|error| malformed(&error))?;
    for entry in &mut findings {
        entry.version = match entry.version.unwrap_or(stored.version) {
            VERSION => None,
            version_1::VERSION => Some(version_1::VERSION),
            other => return Err(unknown_version(other)),
        };
    }
    Ok(findings)
}

fn malformed(error: &serde_json::Error) -> String {
    format!("{error}; restore it, or delete it and run `kubeorder --write-baseline`")
}

fn unknown_version(version: u32) -> String {
    format!("it is of version {version}, and this kubeorder reads up to {VERSION}")
}

/// The finding's object, such as "Deployment web", with what may be secret masked.
fn object_title(gate: &mut Gate, found: &Diagnostic) -> Option<String> {
    let object = gate.object(found.object.clone()?, &found.location);
    Some(format!("{} {}", object.kind, object.name))
}
