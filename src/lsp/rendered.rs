//! "Show rendered": the objects of a set, as `kubeorder render` prints them, in a file that the
//! editor opens.

use std::io;
use std::path::{Path, PathBuf};

use gen_lsp_types::{self as lsp, CodeAction};
use serde_json::json;

use super::workspace::Workspace;
use super::{publish, transport};
use crate::order::applier;
use crate::order::links::Model;
use crate::output::objects;
use crate::secrets::Secrets;
use crate::set::Set;
use crate::system::cleanup::Scratch;

pub const COMMAND: &str = "kubeorder.showRendered";
pub const KIND: &str = "source.kubeorder.showRendered";

/// A base may be part of hundreds of overlays.
const MAX_OFFERS: usize = 20;

/// The files that have been shown. They are removed when the server ends.
#[derive(Default)]
pub struct RenderedFiles {
    folder: Option<Scratch>,
    shown: usize,
}

/// One action for each set that the file goes into. Its arguments are the file and the set's title.
pub fn actions(workspace: &Workspace, file: &Path, uri: &lsp::Uri) -> Vec<CodeAction> {
    let mut actions = Vec::new();
    for set in sets_of(workspace, file).take(MAX_OFFERS) {
        let name = title(workspace, set);
        let title = format!("Show rendered: {name}");
        actions.push(CodeAction {
            title: title.clone(),
            kind: Some(KIND.into()),
            command: Some(lsp::Command {
                title,
                command: COMMAND.into(),
                arguments: Some(vec![json!(uri), json!(name)]),
                ..lsp::Command::default()
            }),
            ..CodeAction::default()
        });
    }
    actions
}

fn sets_of<'w>(workspace: &'w Workspace, file: &Path) -> impl Iterator<Item = &'w Set> {
    let sets = workspace.checks.iter().map(|checked| &checked.set);
    sets.filter(move |set| set.fed_by().any(|own| file.starts_with(own)))
}

fn title(workspace: &Workspace, set: &Set) -> String {
    publish::text_in(&workspace.root, &set.name().title())
}

impl RenderedFiles {
    /// Whether the file is one of these, and so no manifest to check.
    pub fn has(&self, file: &Path) -> bool {
        self.folder
            .as_ref()
            .is_some_and(|it| file.starts_with(it.path()))
    }

    /// Has the editor open the objects of the file's set with this title. The error is for the user.
    pub fn show(&mut self, workspace: &Workspace, file: &Path, name: &str) -> Result<(), String> {
        let set = sets_of(workspace, file).find(|set| title(workspace, set) == name);
        let set = set.ok_or("the file is no longer a part of that set")?;
        let plan = applier::plan(set);
        if plan.reading_fault(set).is_some() {
            return Err(format!("{name} cannot be rendered; its findings say why"));
        }
        let everywhere = Secrets::hidden_in(&set.objects_and_owner().collect::<Vec<_>>());
        let mut text = String::new();
        for line in objects::of(&Model::new(set, &plan), &everywhere)
            .text
            .lines()
        {
            // The comments name files, and the editor's paths are absolute.
            if line.starts_with('#') {
                text.push_str(&publish::text_in(&workspace.root, line));
            } else {
                text.push_str(line);
            }
            text.push('\n');
        }
        self.open(&text)
            .map_err(|error| format!("cannot write the objects to a temporary file: {error}"))
    }

    fn open(&mut self, text: &str) -> io::Result<()> {
        let path = self.next_path()?;
        std::fs::write(&path, text)?;
        let uri = lsp::Uri::from_file_path(&path).ok();
        transport::send(lsp_server::Request::new(
            format!("rendered-{}", self.shown).into(),
            "window/showDocument".to_owned(),
            json!({"uri": uri, "takeFocus": true}),
        ))
    }

    /// Each has a name of its own, since an editor may keep showing the old text of a file.
    fn next_path(&mut self) -> io::Result<PathBuf> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => Scratch::new()?,
        };
        self.shown += 1;
        let name = format!("rendered-{}.yaml", self.shown);
        Ok(self.folder.insert(folder).path().join(name))
    }
}
