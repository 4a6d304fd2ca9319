//! Quick fixes: what `kubeorder fix` would do for one finding, and the comment that ignores it.

use std::path::Path;
use std::sync::Arc;

use gen_lsp_types::{
    self as lsp, CodeAction, CodeActionKind, DocumentChange, TextEdit, WorkspaceEdit,
};

use super::buffers::{Buffer, Buffers};
use super::client::Client;
use super::live_set::Checked;
use super::workspace::Workspace;
use super::{convert, publish, written};
use crate::base::source::{Location, Source, Span};
use crate::base::wording;
use crate::diagnostic::Diagnostic;
use crate::engine::suppress;
use crate::fix::disk::{AroundSet, Disk, Worktree};
use crate::fix::{self, Action, Change, FixAdvice, Obstacle, Surroundings};
use crate::secrets::{self, Gate};

/// The command that reloads the repository after a fix renames or creates files. An editor that
/// does not watch files would never report those changes.
pub const RELOAD: &str = "kubeorder.reload";

/// Each fix is tried on the whole set, and a selection may hold any number of findings.
const MAX_FINDINGS: usize = 10;

pub struct Actions<'a> {
    pub client: &'a Client,
    pub buffers: &'a Buffers,
    pub workspace: &'a Workspace,
}

impl Actions<'_> {
    /// The actions for the findings that touch these lines of the buffer.
    pub fn at(&self, buffer: &Buffer, range: lsp::Range) -> Vec<CodeAction> {
        let findings = self
            .workspace
            .findings
            .iter()
            .filter(|(found, _)| self.touches(found, buffer, range));
        let findings = findings
            .filter_map(|(found, checked)| Some((found, checked.as_deref()?)))
            .take(MAX_FINDINGS);
        let worktree = Worktree::new(&self.workspace.root);
        let disk = self.workspace.disk(&worktree);
        let fixes = findings
            .clone()
            .filter_map(|(found, checked)| self.quick_fix(found, checked, disk.as_ref()?));
        let mut actions = Vec::<CodeAction>::new();
        for action in fixes.chain(findings.filter_map(|(found, _)| self.ignore(found))) {
            if actions.iter().all(|known| known.edit != action.edit) {
                actions.push(action);
            }
        }
        actions
    }

    /// Whether the editor marks the finding on one of these lines of the buffer.
    fn touches(&self, found: &Diagnostic, buffer: &Buffer, range: lsp::Range) -> bool {
        if found.location.path() != buffer.source.path {
            return false;
        }
        let place = written::shown(&found.location);
        let lines = convert::range(&place, self.buffers);
        lines.start.line <= range.end.line
            && range.start.line <= lines.end.line
            && buffer.shows(&place.source)
    }

    fn quick_fix(&self, found: &Diagnostic, checked: &Checked, disk: &Disk) -> Option<CodeAction> {
        if !fix::may_fix(found) {
            return None;
        }
        if checked.set.is_rendered() {
            return self.own_edit(found);
        }
        let around = DiskAndBuffers {
            disk: disk.around(&checked.set),
            buffers: self.buffers,
            advice: checked.advice.get(),
        };
        let changes = fix::plan_one(&checked.set, &checked.catalog, &around, found);
        let title = self.title(&changes)?;
        let steps: Vec<_> = changes
            .iter()
            .map(|change| self.steps(&change.action))
            .collect::<Option<_>>()?;
        let touches_disk = changes
            .iter()
            .any(|change| !matches!(change.action, Action::Edit { .. }));
        let mut action = self.action(title, found, steps.concat());
        action.is_preferred = Some(true);
        if touches_disk {
            action.command = Some(lsp::Command {
                title: "Reload".into(),
                command: RELOAD.into(),
                ..lsp::Command::default()
            });
        }
        Some(action)
    }

    /// `fix` proves a change by checking it, which would take a build. The finding's own edit needs
    /// no proof.
    fn own_edit(&self, found: &Diagnostic) -> Option<CodeAction> {
        let edit = found.edit.as_ref()?;
        let old = Arc::clone(&found.location.source);
        let mut text = old.text.clone();
        text.replace_range(edit.span.range(), &edit.text);
        let title = format!("Edit {}: fix this {} finding", old.file_name(), found.rule);
        let steps = self.steps(&Action::Edit {
            new: Arc::new(Source::new(&old.path, text)),
            old,
        })?;
        Some(CodeAction {
            is_preferred: Some(true),
            ..self.action(title, found, steps)
        })
    }

    fn ignore(&self, found: &Diagnostic) -> Option<CodeAction> {
        // A line of a program's output is none of the file's.
        if found.location.source.is_rendered {
            return None;
        }
        let edit = suppress::edit(found)?;
        let step = self.edit(&found.location.source.at(edit.span), edit.text)?;
        Some(self.action(
            format!("Ignore this {} finding", found.rule),
            found,
            vec![step],
        ))
    }

    fn title(&self, changes: &[Change]) -> Option<String> {
        let (first, rest) = changes.split_first()?;
        let mut title = match &first.action {
            Action::Create { new, .. } => format!("Create {}", new.path.display()),
            Action::Edit { old, .. } => {
                format!("Edit {}: {}", old.file_name(), first.reasons.join("; "))
            }
            Action::Rename { from, to, .. } => {
                format!("Rename {} to {}", from.display(), to.display())
            }
        };
        if !rest.is_empty() {
            title.push_str(", and ");
            title.push_str(&wording::count(rest.len(), "more change"));
        }
        Some(publish::text_in(&self.workspace.root, &title))
    }

    /// None where the editor cannot do it, or where the edit would carry a Secret's value: editors
    /// log what they get.
    fn steps(&self, action: &Action) -> Option<Vec<DocumentChange>> {
        Some(match action {
            Action::Edit { old, new } => {
                let (span, text) = difference(&old.text, &new.text);
                let edits = secrets::edits_without_values(&old.text, span, &new.text, text.len())?;
                let edits = edits
                    .into_iter()
                    .map(|edit| self.text_edit(&old.at(edit.span), edit.text));
                vec![self.document_edit(&old.path, edits.collect())?]
            }
            Action::Create { new, .. }
                if self.client.creates_files && secrets::masked_text(&new.text).is_none() =>
            {
                let create = lsp::CreateFile {
                    uri: convert::uri(&new.path, self.buffers)?,
                    options: None,
                    annotation_id: None,
                };
                let start = Location::of_path(&new.path);
                vec![
                    DocumentChange::CreateFile(create),
                    self.edit(&start, new.text.clone())?,
                ]
            }
            Action::Rename { from, to, .. } if self.client.renames_files => {
                let rename = lsp::RenameFile {
                    old_uri: convert::uri(from, self.buffers)?,
                    new_uri: convert::uri(to, self.buffers)?,
                    options: None,
                    annotation_id: None,
                };
                vec![DocumentChange::RenameFile(rename)]
            }
            Action::Create { .. } | Action::Rename { .. } => return None,
        })
    }

    fn edit(&self, place: &Location, new_text: String) -> Option<DocumentChange> {
        self.document_edit(place.path(), vec![self.text_edit(place, new_text)])
    }

    fn text_edit(&self, place: &Location, new_text: String) -> lsp::Edit {
        lsp::Edit::TextEdit(TextEdit {
            range: convert::range(place, self.buffers),
            new_text,
        })
    }

    fn document_edit(&self, path: &Path, edits: Vec<lsp::Edit>) -> Option<DocumentChange> {
        let text_document = lsp::OptionalVersionedTextDocumentIdentifier {
            version: self.buffers.get(path).map(|buffer| buffer.version),
            text_document_identifier: lsp::TextDocumentIdentifier {
                uri: convert::uri(path, self.buffers)?,
            },
        };
        Some(DocumentChange::TextDocumentEdit(lsp::TextDocumentEdit {
            text_document,
            edits,
        }))
    }

    fn action(&self, title: String, found: &Diagnostic, steps: Vec<DocumentChange>) -> CodeAction {
        let edit = if self.client.takes_steps {
            WorkspaceEdit {
                document_changes: Some(steps),
                ..WorkspaceEdit::default()
            }
        } else {
            WorkspaceEdit {
                changes: Some(steps.into_iter().filter_map(by_file).collect()),
                ..WorkspaceEdit::default()
            }
        };
        CodeAction {
            title,
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: Some(vec![publish::diagnostic(
                &Gate::default().finding(found.clone()),
                &self.workspace.root,
                self.buffers,
            )]),
            edit: Some(edit),
            ..CodeAction::default()
        }
    }
}

fn by_file(step: DocumentChange) -> Option<(lsp::Uri, Vec<TextEdit>)> {
    let DocumentChange::TextDocumentEdit(step) = step else {
        return None;
    };
    let edits = step.edits.into_iter().filter_map(|edit| {
        if let lsp::Edit::TextEdit(edit) = edit {
            Some(edit)
        } else {
            None
        }
    });
    Some((
        step.text_document.text_document_identifier.uri,
        edits.collect(),
    ))
}

/// The lines of `old` that differ, and what takes their place. Whole lines never split a `\r\n`.
fn difference<'a>(old: &str, new: &'a str) -> (Span, &'a str) {
    fn shared<'t>(pairs: impl Iterator<Item = (&'t str, &'t str)>) -> usize {
        pairs
            .take_while(|(a, b)| a == b)
            .map(|(line, _)| line.len())
            .sum()
    }
    let head = shared(old.split_inclusive('\n').zip(new.split_inclusive('\n')));
    let tail = shared(
        old[head..]
            .split_inclusive('\n')
            .rev()
            .zip(new[head..].split_inclusive('\n').rev()),
    );
    (
        Span::new(head, old.len() - tail),
        &new[head..new.len() - tail],
    )
}

/// The disk, and buffers that are not on it yet.
struct DiskAndBuffers<'a> {
    disk: AroundSet<'a>,
    advice: Option<&'a FixAdvice>,
    buffers: &'a Buffers,
}

impl Surroundings for DiskAndBuffers<'_> {
    fn has(&self, path: &Path) -> bool {
        self.buffers.contains_key(path) || self.disk.has(path)
    }

    fn advised_name(&self, entry: &Path) -> Option<&str> {
        self.advice?.new_name(entry)
    }

    fn may_edit(&self, file: &Path) -> Result<(), Obstacle> {
        match self.disk.may_edit(file) {
            // The editor saves an open file in its own way, which keeps its links.
            Err(obstacle) if obstacle != Obstacle::ReadOnly && self.buffers.contains_key(file) => {
                Ok(())
            }
            verdict => verdict,
        }
    }

    fn may_split(&self, file: &Path) -> Result<(), Obstacle> {
        self.disk.may_split(file)
    }

    fn may_rename(&self, entry: &Path, folder: &Path) -> Result<(), Obstacle> {
        if self.disk.has(entry) {
            self.disk.may_rename(entry, folder)
        } else {
            Err(Obstacle::Unsaved)
        }
    }

    fn check_treated_alike(&self, old: &Path, new: &Path) -> Result<(), Obstacle> {
        self.disk.check_treated_alike(old, new)
    }

    fn may_create(&self, neighbour: &Path, new: &Path) -> Result<(), Obstacle> {
        self.disk.may_create(neighbour, new)
    }
}
