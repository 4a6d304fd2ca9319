//! What the editor is able to do, and which folders it has open.

use std::path::{Path, PathBuf};

use gen_lsp_types::{Uri, WorkspaceFoldersChangeEvent};
use serde_json::Value;

use super::convert;
use crate::config::CONFIG_FILE;

#[derive(Default)]
pub struct Client {
    pub watches_files: bool,
    /// Whether an edit may be a list of steps, each for a certain version of a buffer.
    pub takes_steps: bool,
    pub creates_files: bool,
    pub renames_files: bool,
    pub shows_documents: bool,
    folders: Vec<PathBuf>,
}

impl Client {
    /// Reads only the fields that matter, so that an odd one elsewhere does no harm.
    pub fn new(params: &Value) -> Self {
        let workspace = &params["capabilities"]["workspace"];
        let edits = &workspace["workspaceEdit"];
        let creates_files = has_operation(edits, "create");
        let renames_files = has_operation(edits, "rename");
        let listed = params["workspaceFolders"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|folder| &folder["uri"]);
        let uris = listed
            .chain([&params["rootUri"]])
            .filter_map(|uri| Uri::parse(uri.as_str()?).ok());
        Self {
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            takes_steps: edits["documentChanges"] == true || creates_files || renames_files,
            creates_files,
            renames_files,
            shows_documents: params["capabilities"]["window"]["showDocument"]["support"] == true,
            folders: uris.filter_map(|uri| convert::path(&uri)).collect(),
        }
    }

    pub fn change_folders(&mut self, event: &WorkspaceFoldersChangeEvent) {
        let removed: Vec<PathBuf> = event
            .removed
            .iter()
            .filter_map(|folder| convert::path(&folder.uri))
            .collect();
        self.folders.retain(|folder| !removed.contains(folder));
        self.folders.extend(
            event
                .added
                .iter()
                .filter_map(|folder| convert::path(&folder.uri)),
        );
    }

    /// The folder in which the command would be run to check this file. None for a file in no
    /// project.
    pub fn project_of<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let mut above = file.ancestors().skip(1);
        let top = above
            .clone()
            .find(|folder| folder.join(CONFIG_FILE).exists() || folder.join(".git").exists());
        if top.is_some_and(|top| top.join(CONFIG_FILE).exists()) {
            return top;
        }
        above
            .find(|folder| self.folders.iter().any(|opened| opened == folder))
            .or(top)
    }

    pub fn root_of<'a>(&self, file: &'a Path) -> &'a Path {
        self.project_of(file).or(file.parent()).unwrap_or(file)
    }
}

/// Whether the editor's `workspaceEdit` capabilities list this operation on files.
fn has_operation(edits: &Value, name: &str) -> bool {
    edits["resourceOperations"]
        .as_array()
        .is_some_and(|all| all.contains(&name.into()))
}
