//! Asks the cluster through the user's own `kubectl`, so that credentials and proxies work as they
//! always do.
//!
//! No `--request-timeout` is passed: with it, kubectl ignores a Pod's in-cluster credentials. The
//! server ends a list request after a minute by itself.

use std::io;
use std::process::{Command, Output, Stdio};

use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::resources::NAMESPACES;
use crate::system::reason;

/// The server's minor release, such as `1.34`.
///
/// Ask this first. It leaves the terminal to kubectl, so that a credential plugin can have the user
/// log in, once.
pub fn server_version() -> Result<String, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Info {
        major: String,
        minor: String,
        /// A server that emulates an older release serves that release's APIs.
        #[serde(default)]
        emulation_minor: String,
    }
    let mut command = Command::new("kubectl");
    let output = run(command
        .args(["get", "--raw", "/version"])
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit()))?;
    if !output.status.success() {
        return Err("kubectl cannot reach the cluster of its current context".to_owned());
    }
    let info: Info = serde_json::from_slice(&output.stdout).map_err(
        |_| "the server of kubectl's current context does not tell its Kubernetes version",
    )?;
    let minor = if info.emulation_minor.is_empty() {
        &info.minor
    } else {
        &info.emulation_minor
    };
    // Managed clusters write `34+`.
    Ok(format!("{}.{}", info.major, minor.trim_end_matches('+')))
}

/// The name of every resource that the server lists.
pub fn served_resources() -> Result<FxHashSet<String>, String> {
    let output = run(Command::new("kubectl").args(["api-resources", "--output=name"]))?;
    let names: FxHashSet<String> = String::from_utf8_lossy(&output.stdout)
        .lines()
        .map(str::to_owned)
        .collect();
    // kubectl fails if one aggregated API is down, such as the metrics server, and still prints all
    // the others.
    if names.contains(NAMESPACES) {
        Ok(names)
    } else {
        Err(failure("the API's resources", &output))
    }
}

pub fn context_namespace() -> Result<String, String> {
    let query = "--output=jsonpath={.contexts[0].context.namespace}";
    let output = run(Command::new("kubectl").args(["config", "view", "--minify", query]))?;
    let name = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    Ok(if name.is_empty() {
        "default".to_owned()
    } else {
        name
    })
}

/// What `kubectl get` prints, or None if the user is not allowed to see it.
pub fn get(resource: &str, arguments: &[&str]) -> Result<Option<Vec<u8>>, String> {
    let output = run(Command::new("kubectl")
        .args(["get", resource])
        .args(arguments))?;
    if output.status.success() {
        Ok(Some(output.stdout))
    } else if String::from_utf8_lossy(&output.stderr).contains("Error from server (Forbidden)") {
        // The exit status is 1 for every failure, so the server's reason code is found only in this
        // text.
        Ok(None)
    } else {
        Err(failure(resource, &output))
    }
}

fn run(command: &mut Command) -> Result<Output, String> {
    command.output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            "a snapshot is taken with kubectl, which is not on PATH".to_owned()
        }
        _ => format!("cannot run kubectl: {}", reason(&error)),
    })
}

fn failure(what: &str, output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    // The lines before the last are kubectl's log.
    match stderr.lines().rfind(|line| !line.trim().is_empty()) {
        Some(said) => format!("cannot list {what}; kubectl says: {said}"),
        None => format!("cannot list {what}: kubectl failed without a message"),
    }
}
