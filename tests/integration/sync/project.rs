//! A user's repository, with a home folder of its own in which the default addresses lead to
//! loopback.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::servers::Web;
use crate::common::{Folder, Run};

pub struct Project {
    pub files: Folder,
    pub home: Folder,
}

impl Project {
    pub fn new(web: &Web, files: &[(&str, &str)]) -> Self {
        let config = format!(
            "[url \"{}/git/\"]\ninsteadOf = https://github.com/\n",
            web.url
        );
        let project = Self {
            files: Folder::new(files.iter().copied()),
            home: Folder::new([(".gitconfig", config)]),
        };
        project.files.git("init -q");
        project
    }

    pub fn at_home(&self, mut command: Command) -> Command {
        command
            .env("HOME", self.home.path())
            .env("GIT_CONFIG_GLOBAL", self.home.path().join(".gitconfig"));
        command
            .env_remove("XDG_CACHE_HOME")
            .env("no_proxy", "127.0.0.1");
        command
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        self.at_home(
            self.files
                .command(&arguments.split(' ').collect::<Vec<_>>()),
        )
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> Run {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
        run
    }

    /// Each error and warning as "severity rule file: message; help".
    pub fn findings(&self, arguments: &str) -> Vec<String> {
        let run = self.run(&format!("{arguments} --format json"));
        let report: Value =
            serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr));
        let describe = |found: &Value| {
            let [severity, rule, file, message, help] =
                ["severity", "rule", "file", "message", "help"]
                    .map(|key| found[key].as_str().unwrap_or_default());
            format!("{severity} {rule} {file}: {message}; {help}")
        };
        report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|found| found["severity"] != "note")
            .map(describe)
            .collect()
    }

    /// Asserts that there is one finding, and that it holds each of the texts.
    #[track_caller]
    pub fn expect_one(&self, arguments: &str, texts: &[&str]) {
        let found = self.findings(arguments);
        assert!(
            found.len() == 1 && texts.iter().all(|text| found[0].contains(text)),
            "{found:#?}"
        );
    }

    pub fn lock(&self) -> String {
        self.files.read(".kubeorder.lock")
    }

    /// One field of each source in the lock.
    pub fn locked(&self, field: &str) -> Vec<String> {
        let lock: Value = serde_json::from_str(&self.lock()).unwrap();
        let sources = lock["sources"].as_array().unwrap().iter();
        sources
            .map(|source| source[field].as_str().unwrap_or_default().to_owned())
            .collect()
    }

    pub fn cache(&self) -> PathBuf {
        self.home.path().join(".cache/kubeorder")
    }

    /// The folder of the lock's first source.
    pub fn first_cached(&self) -> PathBuf {
        self.cache()
            .join(self.locked("digest")[0].trim_start_matches("sha256:"))
    }

    /// Leaves the machine as new, with Helm's own cache gone too.
    pub fn empty_cache(&self) {
        std::fs::remove_dir_all(self.home.path().join(".cache")).unwrap();
    }
}

pub fn chart(name: &str, version: &str, template: &str) -> Folder {
    let about = format!("apiVersion: v2\nname: {name}\nversion: {version}\n");
    Folder::new([
        ("Chart.yaml", about.as_str()),
        ("templates/object.yaml", template),
    ])
}

pub fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: default}}\n")
}

/// The Chart.yaml of a chart with these dependencies, each as its name, version and repository.
pub fn depending_on(dependencies: &[(&str, &str, &str)]) -> String {
    let item = |(name, version, url): &(&str, &str, &str)| {
        format!("- {{name: {name}, version: '{version}', repository: '{url}'}}\n")
    };
    let items: String = dependencies.iter().map(item).collect();
    format!("apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n{items}")
}
