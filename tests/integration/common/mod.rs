//! A scratch folder, and the binary run in it as a user would run it.

pub mod editor;
pub mod gitops;
pub mod objects;
pub mod programs;

use std::path::Path;
use std::process::{Command, Output};

/// No findings.
pub const NONE: [&str; 0] = [];

pub struct Folder {
    files: tempfile::TempDir,
    /// Stands for the user's cache folder.
    cache: tempfile::TempDir,
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new<P: AsRef<Path>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let folder = Self::empty();
        for (name, content) in files {
            folder.write(name, content);
        }
        folder
    }

    pub fn empty() -> Self {
        Self {
            files: tempfile::tempdir().unwrap(),
            cache: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self) -> &Path {
        self.files.path()
    }

    pub fn cache(&self) -> &Path {
        self.cache.path()
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Deletes a file or a folder.
    pub fn remove(&self, name: &str) {
        let path = self.path().join(name);
        if path.is_dir() {
            std::fs::remove_dir_all(path)
        } else {
            std::fs::remove_file(path)
        }
        .unwrap();
    }

    #[track_caller]
    pub fn replace(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no `{old}`");
        self.write(name, text.replace(old, new));
    }

    /// A shell writes it: a file that this process holds open for writing as another test forks
    /// cannot be run.
    #[cfg(unix)]
    pub fn write_script(&self, name: &str, script: &str) {
        let mut install = programs::command("sh");
        install.args([
            "-c",
            r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#,
            name,
            script,
        ]);
        assert!(install.current_dir(self.path()).status().unwrap().success());
    }

    /// Runs with a stand-in for `program`, which runs the shell's `script` and then the real one.
    /// The script finds the stand-in's own folder in `$here`.
    #[cfg(unix)]
    pub fn run_wrapped(&self, program: &str, script: &str, arguments: &[&str]) -> (Run, Self) {
        let programs = Self::empty();
        let script =
            format!("here=$(dirname \"$0\")\nPATH=${{PATH#*:}}\n{script}\nexec {program} \"$@\"");
        programs.write_script(program, &script);
        let path = format!(
            "{}:{}",
            programs.path().display(),
            std::env::var("PATH").unwrap()
        );
        (
            self.command(arguments)
                .env("PATH", path)
                .output()
                .unwrap()
                .into(),
            programs,
        )
    }

    /// How many times a run has kustomize build something.
    #[cfg(unix)]
    pub fn count_builds(&self, arguments: &[&str]) -> usize {
        let script = r#"[ "$1" != build ] || echo >> "$here/builds""#;
        let (run, programs) = self.run_wrapped("kustomize", script, arguments);
        assert!(run.status < 2, "{}", run.stderr);
        std::fs::read_to_string(programs.path().join("builds"))
            .map_or(0, |builds| builds.lines().count())
    }

    /// All the text in the user's cache.
    pub fn cached_text(&self) -> String {
        let mut text = String::new();
        for entry in ignore::WalkBuilder::new(self.cache())
            .standard_filters(false)
            .build()
        {
            let bytes = std::fs::read(entry.unwrap().path()).unwrap_or_default();
            text += &String::from_utf8_lossy(&bytes);
        }
        text
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = programs::kubeorder();
        command
            .args(arguments)
            .current_dir(self.path())
            .env("XDG_CACHE_HOME", self.cache.path());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs git in the folder, with the arguments split at spaces, and gives what it printed.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let mut git = programs::command("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "protocol.file.allow=always",
        ]);
        programs::succeed(git.args(arguments.split(' ')).current_dir(self.path()))
    }

    /// Makes the folder a clone of [`gitops::URL`], with its files in the one commit.
    pub fn commit_as_first(&self) {
        for command in [
            "init -qb main",
            &format!("remote add origin {}", gitops::URL),
            "add --all",
            "commit -qm first",
        ] {
            self.git(command);
        }
    }

    pub fn json(&self, arguments: &[&str]) -> serde_json::Value {
        self.run(&[arguments, &["--format", "json"]].concat())
            .json()
    }

    /// Each error and warning as "severity rule file".
    pub fn findings(&self, arguments: &[&str]) -> Vec<String> {
        let report = self.json(arguments);
        let diagnostics = report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|found| found["severity"] != "note");
        diagnostics
            .map(|found| {
                ["severity", "rule", "file"]
                    .map(|key| found[key].as_str().unwrap())
                    .join(" ")
            })
            .collect()
    }
}

impl Folder {
    /// Each error and warning as "rule file:line: message; help".
    pub fn told(&self, arguments: &[&str]) -> Vec<String> {
        let report = self.json(arguments);
        let all = report["diagnostics"].as_array().unwrap().iter();
        let shown = all
            .filter(|found| found["severity"] != "note")
            .map(|found| {
                let [rule, file, message, help] = ["rule", "file", "message", "help"]
                    .map(|key| found[key].as_str().unwrap_or_default());
                format!("{rule} {file}:{}: {message}; {help}", found["line"])
            });
        shown.collect()
    }

    /// Asserts that a run has one error or warning, which has each of these parts.
    #[track_caller]
    pub fn expect_told(&self, parts: &[&str]) {
        let told = self.told(&[]);
        let has_all = told.len() == 1 && parts.iter().all(|part| told[0].contains(part));
        assert!(has_all, "{told:#?} is not {parts:?}");
    }
}

impl Run {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("exit {}: {}", self.status, self.stderr))
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let status = output.status.code().expect("ended by a signal");
        Self {
            status,
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// Compares with `snapshots/<name>.snap`.
#[track_caller]
pub fn snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => "../../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// Asserts the errors and warnings, each as "severity rule file", that the files draw.
#[track_caller]
pub fn expect<const N: usize>(flags: &str, files: [(&str, String); N], expected: &[&str]) {
    let mut arguments: Vec<&str> = flags.split_whitespace().collect();
    if !flags.contains("--existing") {
        arguments.push(".");
    }
    let folder = Folder::new(files);
    assert_eq!(
        folder.findings(&arguments),
        expected,
        "{}",
        folder.run(&arguments).stdout
    );
}

/// How many random cases a test tries.
pub fn seed_count(default: u64) -> u64 {
    std::env::var("KUBEORDER_SEEDS").map_or(default, |count| count.parse().unwrap())
}
