//! Gives a set the commands of the scripts around it that apply some of it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::base::mutex::lock;
use crate::discover::scripts;
use crate::set::Set;
use crate::set::commands::ApplyCommand;
use crate::system::{Files, git};

/// The commands of each folder's scripts. The sets of a repository share the folders above them.
#[derive(Default)]
pub struct KnownCommands(Mutex<FxHashMap<PathBuf, Vec<Arc<ApplyCommand>>>>);

impl KnownCommands {
    /// Only the scripts of these commands count as read, so that an edit to any README does not
    /// reach every set.
    pub fn of(&self, set: &Set, files: &Files) -> Vec<Arc<ApplyCommand>> {
        let folders: Vec<PathBuf> = set.paths.iter().map(|it| files.absolute(it)).collect();
        let here = files.absolute(Path::new("."));
        let top = git::repository_root(&folders[0]).unwrap_or(&here);
        let mut commands = Vec::new();
        for folder in folders[0]
            .ancestors()
            .take_while(|above| above.starts_with(top))
        {
            commands.extend(self.in_folder(folder, files));
        }
        if commands.is_empty() {
            return commands;
        }
        let own: Vec<PathBuf> = set.own_files().map(|it| files.absolute(it)).collect();
        commands.retain(|command| own.iter().any(|file| command.takes(file, &folders)));
        for command in &commands {
            files.record_file(&command.script);
        }
        commands
    }

    fn in_folder(&self, folder: &Path, files: &Files) -> Vec<Arc<ApplyCommand>> {
        if let Some(known) = lock(&self.0).get(folder) {
            return known.clone();
        }
        // What this handle records is dropped with it.
        let commands = scripts::commands_in(folder, &files.recording());
        lock(&self.0).insert(folder.to_owned(), commands.clone());
        commands
    }
}
