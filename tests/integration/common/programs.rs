//! Starts programs apart from the user's set-up. Every test starts git, kubeorder, and whatever may
//! start either of them, from here.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

/// A git hook that runs the tests sets `GIT_DIR`, for one, and git would then work on this
/// project's own repository.
const WITHHELD_PREFIXES: [&str; 5] = ["GIT_", "HELM_", "KUBEORDER_", "PRE_COMMIT", "XDG_"];

/// A command that reads no config and no ignore file of the user's or the system's git.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if WITHHELD_PREFIXES
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    command
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_SYSTEM", "/dev/null");
    command
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_ATTR_NOSYSTEM", "1");

    // git finds the global ignore file in the home folder, with no config at all.
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("home");
    std::fs::create_dir_all(&home).unwrap();
    command.env("HOME", home);

    // The Action and the hook can build from source, with the user's Rust.
    for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        if std::env::var_os(name).is_none()
            && let Some(real_home) = std::env::home_dir()
        {
            command.env(name, real_home.join(folder));
        }
    }
    command
}

pub fn kubeorder() -> Command {
    command(env!("CARGO_BIN_EXE_kubeorder"))
}

/// A command that finds kubeorder on its PATH.
pub fn with_kubeorder_on_path(program: &str) -> Command {
    let mut folders = vec![Path::new(env!("CARGO_BIN_EXE_kubeorder")).with_file_name("")];
    folders.extend(std::env::split_paths(
        &std::env::var_os("PATH").unwrap_or_default(),
    ));
    let mut command = command(program);
    command.env("PATH", std::env::join_paths(folders).unwrap());
    command
}

/// Runs a command that must succeed, and gives what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
