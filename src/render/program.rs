//! Runs a renderer, and tells what it means for a set when that cannot be done.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use super::{RenderFailure, machine_fault, no_scratch, unrendered};
use crate::system::capture::capture_in;
pub use crate::system::capture::{Output, capture};
use crate::system::cleanup::Scratch;
use crate::system::reason;

const TIMEOUT_VARIABLE: &str = "KUBEORDER_RENDER_TIMEOUT";
const DEFAULT_TIMEOUT_SECONDS: u64 = 60;
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// What the programs on PATH say that they are. Each is asked once, when it first matters.
#[derive(Default)]
pub struct Versions {
    helm: OnceLock<Option<String>>,
    kustomize: OnceLock<Option<String>>,
    jsonnet: OnceLock<Option<String>>,
}

impl Versions {
    pub fn helm(&self) -> Option<&String> {
        self.helm
            .get_or_init(|| version(&["helm", "version", "--short"]).ok()?)
            .as_ref()
    }

    pub fn jsonnet(&self) -> Option<&String> {
        self.jsonnet
            .get_or_init(|| version(&["jsonnet", "--version"]).ok()?)
            .as_ref()
    }

    /// The version of kustomize, or of `kubectl` where that stands in.
    pub fn kustomize(&self) -> Option<&String> {
        let known = self.kustomize.get_or_init(|| {
            version(&["kustomize", "version"])
                .or_else(|_| version(&["kubectl", "version", "--client"]))
                .ok()?
        });
        known.as_ref()
    }
}

/// An error if the program is not on PATH, and None if it does not say.
fn version(words: &[&str]) -> io::Result<Option<String>> {
    match capture(Command::new(words[0]).args(&words[1..]), VERSION_TIMEOUT) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(error),
        outcome => Ok(outcome
            .ok()
            .filter(Output::succeeded)
            .map(|output| output.stdout)),
    }
}

/// Whether a renderer may fetch what its input names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Network {
    Open,
    Closed,
}

/// Builds a kustomization. Plugins, functions and Helm charts are off unless a flag turns them on.
pub(super) fn kustomize(
    target: &Path,
    flag: Option<&str>,
    network: Network,
) -> Result<Output, RenderFailure> {
    for (name, verb) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        let mut command = Command::new(name);
        command.arg(verb).arg(target).args(flag);
        if let Some(output) = run(command, network)? {
            return Ok(output);
        }
    }
    Err(machine_fault(
        "neither kustomize nor kubectl is on PATH",
        "install one of the two",
    ))
}

/// None when the program is not on PATH.
pub(super) fn run(mut command: Command, network: Network) -> Result<Option<Output>, RenderFailure> {
    let name = command.get_program().display().to_string();
    let seconds = match std::env::var(TIMEOUT_VARIABLE) {
        Ok(text) => text.parse().map_err(|_| {
            machine_fault(
                format!("{TIMEOUT_VARIABLE} is `{text}`"),
                "set it to a whole number of seconds",
            )
        })?,
        Err(_) => DEFAULT_TIMEOUT_SECONDS,
    };
    if network == Network::Closed {
        close_network(&mut command);
    }
    collect_garbage_less_often(&mut command);
    let scratch = Scratch::new().map_err(no_scratch)?;
    match capture_in(&scratch, &mut command, Duration::from_secs(seconds)) {
        Ok(output) => Ok(Some(output)),
        Err(error) => match error.kind() {
            io::ErrorKind::NotFound => Ok(None),
            io::ErrorKind::TimedOut => Err(unrendered(
                format!("{name} was stopped after {seconds} s"),
                format!(
                    "run it by hand to see what it waits for, or allow more seconds in {TIMEOUT_VARIABLE}"
                ),
            )),
            io::ErrorKind::FileTooLarge => Err(unrendered(
                format!("{name}: {}", reason(&error)),
                "run it by hand to see why",
            )),
            _ => Err(machine_fault(
                format!("{name}: {}", reason(&error)),
                "run it by hand to see why",
            )),
        },
    }
}

/// kustomize and Helm are written in Go, and end too soon for most of its garbage collection to pay. This
/// saves about a quarter of their time. The limit brings it back before a large build takes much
/// more memory.
fn collect_garbage_less_often(command: &mut Command) {
    let settings = [("GOGC", "400"), ("GOMEMLIMIT", "1GiB")];
    if settings
        .iter()
        .all(|(name, _)| std::env::var_os(name).is_none())
    {
        command.envs(settings);
    }
}

/// The callers keep from a renderer every address that they find. This stops a request for one that
/// they missed: git may use no protocol, and Go's HTTP client is given a proxy at port 0, where
/// nothing can listen.
fn close_network(command: &mut Command) {
    command
        .env("GIT_ALLOW_PROTOCOL", "none")
        .env_remove("NO_PROXY")
        .env_remove("no_proxy");
    for variable in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        command.env(variable, "http://127.0.0.1:0");
    }
}
