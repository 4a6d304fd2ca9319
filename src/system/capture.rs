//! Runs a program and takes all that it prints, within limits of time and size.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::cleanup::{Process, Scratch};
use crate::base::limits;
use crate::base::mutex::lock;
use crate::base::paths::path_text;
use crate::base::pattern::pattern;
use crate::secrets::Complaint;

/// How often the limits are checked while a program runs.
const POLL: Duration = Duration::from_millis(50);
/// How often a program is asked whether it has ended, once it has closed its output.
const LAST_POLL: Duration = Duration::from_micros(500);
/// How long standard error is still read once the program has ended.
const LOG_GRACE: Duration = Duration::from_secs(2);

/// What the system tells a program for a cause that passes.
const FAULTS_OF_THE_MACHINE: [&str; 9] = [
    "no space left on device",
    "disk quota exceeded",
    "too many open files",
    "cannot allocate memory",
    "resource temporarily unavailable",
    "input/output error",
    "permission denied",
    "read-only file system",
    "interrupted system call",
];

#[derive(Clone, Deserialize, Serialize)]
pub struct Output {
    /// None if a signal ended the program.
    exit_code: Option<i32>,
    pub stdout: String,
    /// Private, since it may quote a Secret's value.
    stderr: String,
}

impl Output {
    pub fn of_success(stdout: String) -> Self {
        Self {
            exit_code: Some(0),
            stdout,
            stderr: String::new(),
        }
    }

    pub fn succeeded(&self) -> bool {
        self.exit_code == Some(0)
    }

    /// Has the log call a temporary file by a name that the user knows.
    pub fn rename_in_log(&mut self, temporary: &Path, name: &str) {
        self.stderr = self.stderr.replace(&*temporary.to_string_lossy(), name);
    }

    pub fn complaint(&self) -> Complaint {
        Complaint::new(&self.stderr)
    }

    /// Whether the program wrote this on its standard error, as a warning or otherwise.
    pub fn logged(&self, text: &str) -> bool {
        self.stderr.contains(text)
    }

    /// Whether the program reported an error in what it was given, and so would report it again.
    /// Go ends with 2 when it runs out of memory or of threads.
    pub fn is_refusal_of_input(&self) -> bool {
        self.exit_code == Some(1)
            && ["Error: ", "error: ", "command failed"]
                .iter()
                .any(|lead| self.logged(lead))
            && !FAULTS_OF_THE_MACHINE.iter().any(|fault| self.logged(fault))
    }

    /// The words with which git or Go tells that a host is out of reach, with the host's name.
    pub fn network_fault(&self) -> Option<String> {
        static FAULT: LazyLock<Regex> = LazyLock::new(|| {
            let leads = "Could not resolve host(?:name)?:?|Failed to connect to|dial tcp: lookup";
            pattern(&format!(r"(?:{leads}) [\w.-]+(?: port \d+)?"))
        });
        let found = FAULT.find(&self.stderr).filter(|_| !self.succeeded())?;
        Some(found.as_str().to_owned())
    }
}

pub fn capture(command: &mut Command, timeout: Duration) -> io::Result<Output> {
    let scratch = Scratch::new()
        .map_err(|error| io::Error::other(format!("no temporary folder: {error}")))?;
    capture_in(&scratch, command, timeout)
}

/// The output comes through pipes. Helm ignores a failed write, so a file on a full disk would pass
/// for all of it.
pub fn capture_in(
    scratch: &Scratch,
    command: &mut Command,
    timeout: Duration,
) -> io::Result<Output> {
    // A program that is killed cannot remove its own temporary files, such as the clone of a remote
    // base.
    command.env("TMPDIR", scratch.path());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // When kustomize fetches a remote base, git must not prompt, nor use the repository that a git
    // hook names.
    command.env("GIT_TERMINAL_PROMPT", "0");
    command
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .env_remove("GIT_WORK_TREE");
    let mut process = Process::spawn(command)?;
    let started = Instant::now();
    let (stdout, stderr) = process.take_pipes()?;
    let mut stdout = Pipe::read(stdout)?;
    let mut stderr = Pipe::read(stderr)?;
    let status = loop {
        let status = process.try_wait()?;
        stdout.require_within_limit()?;
        stderr.require_within_limit()?;
        match status {
            Some(status) => break status,
            None if started.elapsed() > timeout => return Err(io::ErrorKind::TimedOut.into()),
            None if stdout.has_ended => std::thread::sleep(LAST_POLL),
            None => _ = stdout.wait_for_end(POLL)?,
        }
    };
    if !stdout.wait_for_end(timeout.saturating_sub(started.elapsed()).max(LOG_GRACE))? {
        return Err(io::ErrorKind::TimedOut.into());
    }
    stdout.require_within_limit()?;
    // A child that lives on, such as a shared SSH connection, may keep standard error open for
    // good.
    let _ = stderr.wait_for_end(LOG_GRACE);
    // The folder's name is random, and a message should be the same in every run.
    let [own, usual] = [
        scratch.path(),
        scratch.path().parent().unwrap_or(scratch.path()),
    ]
    .map(path_text);
    Ok(Output {
        exit_code: status.code(),
        stdout: stdout.text(),
        stderr: stderr.text().replace(&*own, &usual),
    })
}

/// What a program has written to one stream so far. A thread of its own reads it.
struct Pipe {
    bytes: SharedBytes,
    ended: Receiver<io::Result<u64>>,
    has_ended: bool,
}

#[derive(Clone, Default)]
struct SharedBytes(Arc<Mutex<Vec<u8>>>);

impl Pipe {
    fn read(stream: impl Read + Send + 'static) -> io::Result<Self> {
        let bytes = SharedBytes::default();
        let (sender, ended) = mpsc::channel();
        let mut target = bytes.clone();
        let mut stream = stream.take(limits::FILE_BYTES + 1);
        std::thread::Builder::new()
            .spawn(move || sender.send(io::copy(&mut stream, &mut target)))?;
        Ok(Self {
            bytes,
            ended,
            has_ended: false,
        })
    }

    fn require_within_limit(&self) -> io::Result<()> {
        if self.bytes.lock().len() as u64 > limits::FILE_BYTES {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                format!("its output is {}", limits::too_large()),
            ));
        }
        Ok(())
    }

    /// False if the stream is still open after that time.
    fn wait_for_end(&mut self, timeout: Duration) -> io::Result<bool> {
        if !self.has_ended
            && let Ok(copied) = self.ended.recv_timeout(timeout)
        {
            copied?;
            self.has_ended = true;
        }
        Ok(self.has_ended)
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }
}

impl SharedBytes {
    fn lock(&self) -> MutexGuard<'_, Vec<u8>> {
        lock(&self.0)
    }
}

impl Write for SharedBytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
