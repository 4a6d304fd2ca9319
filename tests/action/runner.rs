//! As much of a GitHub runner as action.yml needs: expressions, outputs, bash steps and the cache.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::common::{Folder, Run};

pub fn action() -> Value {
    serde_yaml::from_str(include_str!("../../action.yml")).unwrap()
}

pub struct Job {
    pub status: i32,
    pub log: String,
    pub summary: String,
    pub exit_code: String,
}

/// What the expressions of a job can name.
struct Context(HashMap<String, String>);

impl Context {
    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn expand(&self, text: &Value) -> String {
        let expression = Regex::new(r"\$\{\{ (\S+) \}\}").unwrap();
        expression.replace_all(text.as_str().unwrap_or_default(), |found: &Captures| self.get(&found[1])).into()
    }

    fn holds(&self, condition: &str) -> bool {
        condition.split(" && ").all(|term| self.get(term.strip_suffix(" != 'true'").unwrap()) != "true")
    }
}

/// Runs a job on a machine that has the folders `source` (the action), `server` and `workspace`.
/// It is for a pull request if the file `base-ref` names a branch.
pub fn run(machine: &Folder, inputs: &[(&str, &str)]) -> Job {
    let (action, temp) = (action(), machine.path().join("temp"));
    let _ = std::fs::remove_dir_all(&temp);
    machine.write("temp/summary", "");
    let mut context = Context([("github.action_repository".into(), "owner/kubeorder".into())].into());
    for (name, input) in action["inputs"].as_object().unwrap() {
        let given = inputs.iter().find(|(given, _)| given == name).map(|(_, value)| *value);
        context.0.insert(format!("inputs.{name}"), given.or(input["default"].as_str()).unwrap_or_default().into());
    }
    let (mut status, mut log) = (0, String::new());
    for step in action["runs"]["steps"].as_array().unwrap() {
        if status != 0 || step["if"].as_str().is_some_and(|condition| !context.holds(condition)) {
            continue;
        }
        machine.write("temp/output", "");
        if step["uses"].is_string() {
            cache(machine, step, &context);
        } else {
            let run = shell(machine, step, &context);
            status = run.status;
            log += &(run.stdout + &run.stderr);
        }
        for (name, value) in machine.read("temp/output").lines().map(|line| line.split_once('=').unwrap()) {
            context.0.insert(format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap()), value.into());
        }
    }
    let exit_code = context.expand(&action["outputs"]["exit-code"]["value"]);
    Job { status, log, summary: machine.read("temp/summary"), exit_code }
}

fn shell(machine: &Folder, step: &Value, context: &Context) -> Run {
    let at = |path: &str| machine.path().join(path);
    Command::new("bash")
        .args(["--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"].as_str().unwrap()])
        .current_dir(at("workspace"))
        .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")])
        .envs([
            ("RUNNER_TEMP", at("temp")),
            ("GITHUB_WORKSPACE", at("workspace")),
            ("GITHUB_ACTION_PATH", at("source")),
        ])
        .envs([("GITHUB_OUTPUT", at("temp/output")), ("GITHUB_STEP_SUMMARY", at("temp/summary"))])
        .env("GITHUB_BASE_REF", std::fs::read_to_string(at("base-ref")).unwrap_or_default())
        .env("GITHUB_SERVER_URL", format!("file://{}", at("server").display()))
        .envs(step["env"].as_object().unwrap().iter().map(|(name, value)| (name, context.expand(value))))
        .output()
        .unwrap()
        .into()
}

fn cache(machine: &Folder, step: &Value, context: &Context) {
    let (path, entry) =
        (context.expand(&step["with"]["path"]), machine.path().join(context.expand(&step["with"]["key"])));
    let copy =
        |from: &Path, to: &Path| assert!(Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
    if step["uses"].as_str().unwrap().starts_with("actions/cache/save@") {
        copy(path.as_ref(), &entry);
    } else if entry.exists() {
        copy(&entry, path.as_ref());
        machine.write("temp/output", "cache-hit=true\n");
    }
}
