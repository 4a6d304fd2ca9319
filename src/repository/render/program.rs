//! Runs a renderer, within limits of time and output.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::{Failure, unrendered};
use crate::base::limits;
use crate::repository::reason;

const TIMEOUT_VARIABLE: &str = "KUBEORDER_RENDER_TIMEOUT";
const DEFAULT_TIMEOUT_SECONDS: u64 = 60;
const POLL: Duration = Duration::from_millis(2);

pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// What the program said of its failure, on one line, and without the warnings before it.
    pub fn complaint(&self) -> String {
        let (_, said) = self.stderr.split_once("Error: ").unwrap_or(("", &self.stderr));
        let lines = said.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("Use --debug"));
        let text = lines.collect::<Vec<_>>().join(" ");
        if text.is_empty() { "it failed without a message".to_owned() } else { text }
    }
}

/// None when the program is not on PATH.
pub(super) fn run(mut command: Command) -> Result<Option<Output>, Failure> {
    let name = command.get_program().display().to_string();
    let seconds = match std::env::var(TIMEOUT_VARIABLE) {
        Ok(text) => text.parse().map_err(|_| {
            unrendered(format!("{TIMEOUT_VARIABLE} is `{text}`"), "set it to a whole number of seconds")
        })?,
        Err(_) => DEFAULT_TIMEOUT_SECONDS,
    };
    match capture(&mut command, Duration::from_secs(seconds)) {
        Ok(output) => Ok(Some(output)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(unrendered(
            format!("{name} was stopped after {seconds} s"),
            format!("run it by hand to see what it waits for, or allow more seconds in {TIMEOUT_VARIABLE}"),
        )),
        Err(error) => Err(unrendered(format!("{name}: {}", reason(&error)), "run it by hand to see why")),
    }
}

/// The output goes to files: a pipe would stay open for as long as any child of the program lives.
fn capture(command: &mut Command, timeout: Duration) -> io::Result<Output> {
    let scratch = || tempfile::tempfile().map_err(|error| io::Error::other(format!("no temporary file: {error}")));
    let (stdout, stderr) = (scratch()?, scratch()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    // A remote base must not ask for a password, nor take a hook's repository for its own.
    command
        .env("GIT_TERMINAL_PROMPT", "0")
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .env_remove("GIT_WORK_TREE");
    let (mut child, started) = (command.spawn()?, Instant::now());
    let size = |file: &File| file.metadata().map_or(0, |metadata| metadata.len());
    let error = loop {
        let status = child.try_wait()?;
        if size(&stdout).max(size(&stderr)) > limits::FILE_BYTES {
            break io::Error::other(format!("its output is {}", limits::too_large()));
        } else if let Some(status) = status {
            return Ok(Output { succeeded: status.success(), stdout: text(stdout)?, stderr: text(stderr)? });
        } else if started.elapsed() > timeout {
            break io::ErrorKind::TimedOut.into();
        }
        std::thread::sleep(POLL);
    };
    child.kill()?;
    child.wait()?;
    Err(error)
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
