//! `kubeorder completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::Cli;
use super::{CommandError, RunStatus, print};

pub fn run(shell: Shell) -> Result<RunStatus, CommandError> {
    // The generator panics if a write fails, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kubeorder", &mut script);
    print(|out| out.write_all(&script))?;
    Ok(RunStatus::Clean)
}
