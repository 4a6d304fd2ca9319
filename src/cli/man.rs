//! `kubeorder man`.

use std::path::Path;

use clap::CommandFactory;

use super::args::Cli;
use super::{CommandError, RunStatus, print};

pub fn run(folder: Option<&Path>) -> Result<RunStatus, CommandError> {
    let command = Cli::command().disable_help_subcommand(true);
    match folder {
        None => print(|out| clap_mangen::Man::new(command).render(out))?,
        Some(folder) => {
            std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(command, folder)).map_err(
                |error| CommandError::Other(format!("cannot write the pages into {}: {error}", folder.display())),
            )?
        }
    }
    Ok(RunStatus::Clean)
}
