//! `kubeorder man`.

use std::path::Path;

use clap::CommandFactory;

use super::args::Cli;
use super::{CommandError, RunStatus, print};

pub fn run(folder: Option<&Path>) -> Result<RunStatus, CommandError> {
    let command = Cli::command().disable_help_subcommand(true);
    if let Some(folder) = folder {
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder));
        written.map_err(|error| {
            CommandError::Other(format!(
                "cannot write the pages into {}: {error}",
                folder.display()
            ))
        })?;
    } else {
        print(|out| clap_mangen::Man::new(command).render(out))?;
    }
    Ok(RunStatus::Clean)
}
