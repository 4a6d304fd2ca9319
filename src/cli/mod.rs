//! The command line: arguments in, output and an exit status out.

mod args;
mod check;
mod completions;
mod diff;
mod explain;
mod fix;
mod lsp;
mod man;
mod plan;
mod progress;
mod render;
mod sets;
mod snapshot;
mod sync;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::output::findings::log_line;
use crate::system;
use args::{Cli, Command};

/// Room for the deepest nesting that the reader admits, in a debug build too.
const STACK_BYTES: usize = 32 << 20;

/// How a run that could be done ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RunStatus {
    Clean,
    Findings,
}

/// Why a run could not be done.
#[derive(Debug, thiserror::Error)]
enum CommandError {
    #[error(transparent)]
    Repository(#[from] system::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Other(String),
    #[error("{}", .0.join("; "))]
    Several(Vec<String>),
}

impl CommandError {
    /// The lines to log. A line break within one of them came from a user's text.
    fn lines(self) -> Vec<String> {
        match self {
            Self::Several(lines) => lines,
            Self::Repository(system::Error::Config(finding)) => sets::in_lines("", &finding),
            other => vec![other.to_string()],
        }
    }
}

/// Runs kubeorder as the command does, on the process's standard streams.
///
/// The first argument is the program's name. The status is 0 for no error, 1 for errors found, and
/// 2 when the run could not be done.
///
/// ```
/// let status = kubeorder::run(["kubeorder", "explain", "crd-order"]);
/// assert_eq!(status, std::process::ExitCode::SUCCESS);
/// ```
pub fn run<I: IntoIterator<Item = T>, T: Into<OsString> + Clone>(arguments: I) -> ExitCode {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
        }
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build();
    let result = pool
        .map_err(|error| CommandError::Other(format!("cannot start threads: {error}")))
        .and_then(|pool| pool.install(|| execute(cli)));
    match result {
        Ok(RunStatus::Clean) => ExitCode::SUCCESS,
        Ok(RunStatus::Findings) => ExitCode::from(1),
        Err(error) => {
            for line in error.lines() {
                log(&format!("kubeorder: {line}"));
            }
            ExitCode::from(2)
        }
    }
}

fn execute(cli: Cli) -> Result<RunStatus, CommandError> {
    if let Some(command) = cli.misplaced_command() {
        return Err(CommandError::Other(format!(
            "`{command}` must come before the flags: kubeorder {command} [OPTIONS]"
        )));
    }
    match cli.command.unwrap_or(Command::Check(cli.check)) {
        Command::Check(args) => check::run(&args),
        Command::Plan(args) => plan::run(&args),
        Command::Render(args) => render::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Fix(args) => fix::run(&args),
        Command::Snapshot(args) => snapshot::run(&args),
        Command::Sync(args) => sync::run(&args),
        Command::Explain { rule } => explain::run(rule.as_deref()),
        Command::Lsp => lsp::run(),
        Command::Completions { shell } => completions::run(shell),
        Command::Man { into } => man::run(into.as_deref()),
    }
}

/// Writes to standard output. A reader that has gone away is no failure.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), CommandError> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes one line to standard error. Every message goes through here, so that no name can start a
/// line of its own.
fn log(line: &str) {
    let _ = writeln!(io::stderr(), "{}", log_line(line));
}
