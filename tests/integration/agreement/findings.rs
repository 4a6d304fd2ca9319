//! Findings in one form, whether the command or the language server gave them.

use std::collections::BTreeSet;
use std::fmt;
use std::process::Command;

use serde_json::Value;

use crate::common::Run;
use crate::common::editor::Editor;

/// It has no line, since the command and the editor count the lines of a Helm template differently.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub file: String,
    pub rule: String,
    pub severity: String,
    pub message: String,
}

pub type Findings = BTreeSet<Finding>;

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{}: {}[{}]: {}",
            self.file, self.severity, self.rule, self.message
        )
    }
}

/// Runs a check. kustomize names files by their full paths, which differ between two copies of a
/// repository, so the report has them from the top, as the editor does.
pub fn report(mut command: Command) -> Value {
    let top = command.get_current_dir().unwrap().canonicalize().unwrap();
    let mut run = Run::from(command.args(["--format", "json"]).output().unwrap());
    run.stdout = run.stdout.replace(&format!("{}/", top.display()), "");
    run.json()
}

fn first_line(text: &Value) -> String {
    text.as_str()
        .unwrap()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}

fn of_diagnostic(found: &Value) -> Finding {
    let [file, rule, severity, message] =
        ["file", "rule", "severity", "message"].map(|key| first_line(&found[key]));
    Finding {
        file,
        rule,
        severity,
        message,
    }
}

pub fn in_report(report: &Value) -> Findings {
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(of_diagnostic)
        .collect()
}

/// The findings on the Deployment `name`, and on the copies that overlays give a suffix.
pub fn on_workload(report: &Value, name: &str) -> Findings {
    let mut findings = Findings::new();
    for found in report["diagnostics"].as_array().unwrap() {
        let object = &found["object"];
        if object["kind"] == "Deployment"
            && object["name"]
                .as_str()
                .is_some_and(|own| own.starts_with(name))
        {
            findings.insert(of_diagnostic(found));
        }
    }
    findings
}

pub fn in_editor(editor: &Editor) -> Findings {
    let mut findings = Findings::new();
    for (file, diagnostics) in &editor.shown {
        for found in diagnostics {
            let severity =
                ["error", "warning", "note"][found["severity"].as_u64().unwrap() as usize - 1];
            findings.insert(Finding {
                file: file.clone(),
                rule: first_line(&found["code"]),
                severity: severity.to_owned(),
                message: first_line(&found["message"]),
            });
        }
    }
    findings
}
