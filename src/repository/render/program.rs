//! Runs a renderer, within limits of time and output.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::cleanup::{Process, Scratch};
use super::{Failure, unrendered};
use crate::base::limits;
use crate::base::paths::path_text;
use crate::repository::reason;
use crate::set::secrets::Complaint;

const TIMEOUT_VARIABLE: &str = "KUBEORDER_RENDER_TIMEOUT";
const DEFAULT_TIMEOUT_SECONDS: u64 = 60;
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(2);

pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    /// Private, since it may quote a Secret's value.
    stderr: String,
}

impl Output {
    pub fn of_success(stdout: String) -> Self {
        Self { succeeded: true, stdout, stderr: String::new() }
    }

    pub fn drop_from_log(&mut self, text: &str) {
        self.stderr = self.stderr.replace(text, "");
    }

    pub fn complaint(&self) -> Complaint {
        Complaint::new(&self.stderr)
    }

    /// Whether the program wrote this on its standard error, as a warning or otherwise.
    pub fn logged(&self, text: &str) -> bool {
        self.stderr.contains(text)
    }
}

/// What the programs on PATH say that they are. Each is asked once, when it first matters.
#[derive(Default)]
pub struct Versions {
    helm: OnceLock<Option<String>>,
    kustomize: OnceLock<Option<String>>,
}

impl Versions {
    pub fn helm(&self) -> Option<&String> {
        self.helm.get_or_init(|| version(&["helm", "version", "--short"]).ok()?).as_ref()
    }

    /// That of `kubectl`, where it stands in.
    pub fn kustomize(&self) -> Option<&String> {
        let ask = || version(&["kustomize", "version"]).or_else(|_| version(&["kubectl", "version", "--client"]));
        self.kustomize.get_or_init(|| ask().ok()?).as_ref()
    }
}

/// An error if the program is not on PATH, and None if it does not say.
fn version(words: &[&str]) -> io::Result<Option<String>> {
    match capture(Command::new(words[0]).args(&words[1..]), VERSION_TIMEOUT) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(error),
        outcome => Ok(outcome.ok().filter(|output| output.succeeded).map(|output| output.stdout)),
    }
}

/// Builds a kustomization. Plugins, functions and Helm charts are off unless a flag turns them on.
pub(super) fn kustomize(target: &Path, flag: Option<&str>) -> Result<Output, Failure> {
    for (name, verb) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        let mut command = Command::new(name);
        command.arg(verb).arg(target).args(flag);
        if let Some(output) = run(command)? {
            return Ok(output);
        }
    }
    Err(unrendered("neither kustomize nor kubectl is on PATH", "install one of the two"))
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
pub fn capture(command: &mut Command, timeout: Duration) -> io::Result<Output> {
    let no_scratch = |error| io::Error::other(format!("no temporary file: {error}"));
    let scratch = Scratch::new().map_err(no_scratch)?;
    let unnamed = || tempfile::tempfile_in(scratch.path()).map_err(no_scratch);
    let (stdout, stderr) = (unnamed()?, unnamed()?);
    // A program that is killed cannot remove its own temporary files, such as the clone of a remote base.
    command.env("TMPDIR", scratch.path());
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    // When kustomize fetches a remote base, git must not prompt, nor use the repository that a git hook names.
    command
        .env("GIT_TERMINAL_PROMPT", "0")
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .env_remove("GIT_WORK_TREE");
    let (mut process, started) = (Process::spawn(command)?, Instant::now());
    let size = |file: &File| file.metadata().map_or(0, |metadata| metadata.len());
    loop {
        let status = process.try_wait()?;
        if size(&stdout).max(size(&stderr)) > limits::FILE_BYTES {
            return Err(io::Error::other(format!("its output is {}", limits::too_large())));
        } else if let Some(status) = status {
            // The folder's name is random, and a message is part of a fingerprint.
            let [own, usual] = [scratch.path(), scratch.path().parent().unwrap_or(scratch.path())].map(path_text);
            let stderr = text(stderr)?.replace(&*own, &usual);
            return Ok(Output { succeeded: status.success(), stdout: text(stdout)?, stderr });
        } else if started.elapsed() > timeout {
            return Err(io::ErrorKind::TimedOut.into());
        }
        std::thread::sleep(POLL);
    }
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
