//! Tells the editor of findings and failures, each only when it is news.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use gen_lsp_types::{
    self as lsp, DiagnosticSeverity, MessageType, PublishDiagnosticsParams, ShowMessageParams,
};

use super::buffers::Buffers;
use super::workspace::Workspace;
use super::{convert, transport, written};
use crate::diagnostic::{Related, Severity};
use crate::output::findings::{origin_line, printable_lines};
use crate::secrets::{Gate, Masked};

/// One cause may touch thousands of objects, and all of it is sent again whenever one of them
/// moves.
const MAX_RELATED: usize = 100;

#[derive(Default)]
pub struct Publisher {
    /// For each file that has any, what the editor shows. Emptied where that is not known.
    shown: BTreeMap<PathBuf, Vec<lsp::Diagnostic>>,
    failures: BTreeSet<String>,
}

impl Publisher {
    /// An editor may drop a file's diagnostics along with its buffer.
    pub fn send_again(&mut self, path: &Path) {
        if let Some(diagnostics) = self.shown.get_mut(path) {
            diagnostics.clear();
        }
    }

    pub fn publish(&mut self, workspaces: &[Workspace], buffers: &Buffers) -> io::Result<()> {
        let mut now = BTreeMap::<PathBuf, Vec<lsp::Diagnostic>>::new();
        let mut gate = Gate::default();
        for workspace in workspaces {
            let found = workspace.findings.iter().map(|(found, _)| found);
            for found in
                found.filter(|found| speaks_for(workspace, workspaces, found.location.path()))
            {
                now.entry(found.location.path().to_owned())
                    .or_default()
                    .push(diagnostic(
                        &gate.finding(found.clone()),
                        &workspace.root,
                        buffers,
                    ));
            }
        }
        let cleared = self
            .shown
            .keys()
            .filter(|path| !now.contains_key(*path))
            .map(|path| (path, Vec::new()));
        let changed = now
            .iter()
            .filter(|(path, list)| self.shown.get(*path) != Some(list));
        for (path, diagnostics) in changed
            .map(|(path, list)| (path, list.clone()))
            .chain(cleared)
        {
            let Some(uri) = convert::uri(path, buffers) else {
                continue;
            };
            let version = buffers.get(path).map(|buffer| buffer.version);
            transport::notify(
                "textDocument/publishDiagnostics",
                PublishDiagnosticsParams {
                    uri,
                    version,
                    diagnostics,
                },
            )?;
        }
        self.shown = now;
        Ok(())
    }

    pub fn warn(&mut self, failures: impl Iterator<Item = String>) -> io::Result<()> {
        let now: BTreeSet<String> = failures.collect();
        for failure in now.difference(&self.failures) {
            let message = format!("kubeorder: {}", text(failure));
            transport::notify(
                "window/showMessage",
                ShowMessageParams {
                    kind: MessageType::Warning,
                    message,
                },
            )?;
        }
        self.failures = now;
        Ok(())
    }
}

/// Whether `workspace` reports the findings of `file`. Where projects are nested, the innermost one
/// does.
pub fn speaks_for(workspace: &Workspace, all: &[Workspace], file: &Path) -> bool {
    let around = all.iter().filter(|other| file.starts_with(&other.root));
    around
        .max_by_key(|other| other.root.as_os_str().len())
        .is_none_or(|nearest| nearest.root == workspace.root)
}

fn related_information(
    related: &Related,
    root: &Path,
    buffers: &Buffers,
) -> Option<lsp::DiagnosticRelatedInformation> {
    let location = convert::location(&written::shown(&related.location), buffers)?;
    Some(lsp::DiagnosticRelatedInformation {
        location,
        message: text_in(root, &related.message),
    })
}

pub fn diagnostic(found: &Masked, root: &Path, buffers: &Buffers) -> lsp::Diagnostic {
    let related = found.related.iter().take(MAX_RELATED);
    let related: Vec<_> = related
        .filter_map(|related| related_information(related, root, buffers))
        .collect();
    let mut words = vec![found.in_words()];
    words.extend(origin_line(found));
    lsp::Diagnostic {
        range: convert::range(&written::shown(&found.location), buffers),
        severity: Some(match found.severity {
            Severity::Error => DiagnosticSeverity::Error,
            Severity::Warning => DiagnosticSeverity::Warning,
            Severity::Note => DiagnosticSeverity::Information,
        }),
        code: Some(lsp::Code::String(found.rule.name().to_owned())),
        source: Some("kubeorder".to_owned()),
        message: lsp::Message::String(text_in(root, &words.join("\n"))),
        related_information: if related.is_empty() {
            None
        } else {
            Some(related)
        },
        ..lsp::Diagnostic::default()
    }
}

/// Words as the command writes them when it is run in `root`.
pub fn text_in(root: &Path, words: &str) -> String {
    match root.parent() {
        Some(_) => text(&words.replace(&format!("{}{MAIN_SEPARATOR}", root.display()), "")),
        None => text(words),
    }
}

fn text(words: &str) -> String {
    printable_lines(words, "\n")
}
