//! The findings that a repository has accepted for now, so that only new ones fail it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Error, Files};
use crate::base::paths::{absolute, path_text, relative};
use crate::diagnostic::{self, Diagnostic, Rule, Severity};
use crate::set::secrets::Gate;

pub const FILE_NAME: &str = ".kubeorder-baseline.json";
const VERSION: u32 = 1;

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

/// It holds no message and no value, since those may tell of a Secret.
#[derive(Serialize, Deserialize)]
struct Accepted {
    file: String,
    rule: String,
    severity: Severity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    fingerprint: String,
    count: usize,
}

impl Baseline {
    pub fn empty(path: &Path) -> Self {
        Self { path: path.to_owned(), folder: absolute(&path.join("..")), findings: Vec::new() }
    }

    pub fn read(path: &Path, files: &Files) -> Result<Self, Error> {
        let refuse = |reason: String| Error::Unreadable { path: path.to_owned(), reason };
        let malformed =
            |error| refuse(format!("{error}; restore it, or delete it and run `kubeorder --write-baseline`"));
        let source = files.source(path)?;
        let stored: Stored<serde_json::Value> = serde_json::from_str(&source.text).map_err(malformed)?;
        if stored.version != VERSION {
            return Err(refuse(format!("it is of version {}, and this kubeorder reads {VERSION}", stored.version)));
        }
        Ok(Self { findings: serde_json::from_value(stored.findings).map_err(malformed)?, ..Self::empty(path) })
    }

    fn name(&self, file: &Path) -> PathBuf {
        relative(&absolute(file), &self.folder)
    }

    /// Removes the accepted findings and counts them. One that has grown more severe is new.
    pub fn hide<'a>(&self, lists: impl IntoIterator<Item = &'a mut Vec<Diagnostic>>) -> usize {
        let (mut is_accepted, mut hidden) = (self.matcher(), 0);
        for list in lists {
            let before = list.len();
            diagnostic::retain(list, |found| !is_accepted(found, found.severity));
            hidden += before - list.len();
        }
        hidden
    }

    /// Tells whether a finding was accepted at a severity or above. Each entry answers only as often as it counts.
    pub fn matcher(&self) -> impl FnMut(&Diagnostic, Severity) -> bool {
        let mut left = FxHashMap::<&str, Vec<(Severity, usize)>>::default();
        for accepted in &self.findings {
            left.entry(&accepted.fingerprint).or_default().push((accepted.severity, accepted.count));
        }
        let mut take = move |found: &Diagnostic, least: Severity| {
            let fingerprint = found.fingerprint_in(&self.name(found.location.path()));
            let places = left.get_mut(fingerprint.as_str()).into_iter().flatten();
            let place = places.filter(|(severity, count)| *severity >= least && *count > 0).min();
            place.map(|(_, count)| *count -= 1).is_some()
        };
        move |found, least| {
            found.can_be_accepted()
                && (take(found, least) || found.formerly.iter().any(|former| take(former, least.min(former.severity))))
        }
    }

    /// Accepts `findings` in place of what it held for the `checked` files, and for files that are gone.
    pub fn replace<'a>(&mut self, checked: impl IntoIterator<Item = &'a Path>, findings: &[&'a Diagnostic]) {
        let findings = || findings.iter().flat_map(|found| found.with_peers());
        // A set that was not rendered tells nothing of its other findings, so those stay.
        let (unrendered, others): (Vec<_>, Vec<_>) = findings().partition(|found| found.rule == Rule::UncheckedSet);
        let unrendered: FxHashSet<PathBuf> = unrendered.iter().map(|found| self.name(found.location.path())).collect();
        let checked = checked.into_iter().chain(others.iter().map(|found| found.location.path()));
        let checked: FxHashSet<PathBuf> = checked.map(|file| self.name(file)).collect();
        self.findings.retain(|old| {
            let file = Path::new(&old.file);
            let is_renewed =
                checked.contains(file) || old.rule == Rule::UncheckedSet.name() && unrendered.contains(file);
            !is_renewed && self.folder.join(file).exists()
        });
        let (mut new, mut gate) = (BTreeMap::new(), Gate::default());
        for found in findings() {
            let object = found.object.clone().map(|object| gate.object(object, &found.location));
            let file = self.name(found.location.path());
            let accepted = Accepted {
                fingerprint: found.fingerprint_in(&file),
                file: path_text(&file).into_owned(),
                rule: found.rule.name().to_owned(),
                severity: found.severity,
                object: object.map(|object| format!("{} {}", object.kind, object.name)),
                count: 0,
            };
            new.entry((accepted.fingerprint.clone(), found.severity)).or_insert(accepted).count += 1;
        }
        self.findings.extend(new.into_values());
        self.findings.sort_by(|a, b| (&a.file, &a.rule, &a.fingerprint).cmp(&(&b.file, &b.rule, &b.fingerprint)));
    }

    pub fn write(&self) -> io::Result<()> {
        let text = serde_json::to_string_pretty(&Stored { version: VERSION, findings: &self.findings })?;
        super::replace_file(&self.path, &(text + "\n"))
    }
}
