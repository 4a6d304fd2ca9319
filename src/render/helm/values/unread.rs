//! `unread-value`: a value that no template is seen to read, and without which the chart renders the
//! same.

use super::suspects::{Meant, Suspect};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::render::helm::run::HelmRunner;
use crate::set::values::ValuePath;

pub const HELP_FOR_DROPPED_KEY: &str =
    "remove it, or look in the chart's values.yaml for what has replaced it";

struct Proof<'r, 'a> {
    runner: &'r mut HelmRunner<'a>,
    output: &'r str,
    /// A second output for the very same values. The lines in which it differs are random.
    control: Option<String>,
}

/// `output` is what Helm printed with all the values.
pub fn check(runner: &mut HelmRunner, output: &str, suspects: &[Suspect]) -> Vec<Diagnostic> {
    let mut proof = Proof {
        runner,
        output,
        control: None,
    };
    let is_shown = |suspect: &&Suspect| {
        suspect
            .path
            .keys()
            .last()
            .is_some_and(|key| output.contains(&format!("{key}:")))
    };
    let (shown, others): (Vec<&Suspect>, Vec<&Suspect>) = suspects.iter().partition(is_shown);
    let mut findings = Vec::new();
    // Some charts print all of their values. To learn that of each key would take a rendering each.
    if !shown.is_empty() && proof.changes_output(&shown) == Some(false) {
        findings.extend(shown.into_iter().map(finding));
    }
    let mut groups = Vec::new();
    if !others.is_empty() {
        groups.push(others.as_slice());
    }
    while let Some(group) = groups.pop() {
        match proof.changes_output(group) {
            Some(false) => findings.extend(group.iter().copied().map(finding)),
            Some(true) if group.len() > 1 => groups.extend(group.chunks(group.len().div_ceil(2))),
            Some(true) => {}
            // What is left stays a suspicion.
            None => break,
        }
    }
    findings
}

impl Proof<'_, '_> {
    /// None if no more trials can be made.
    fn changes_output(&mut self, suspects: &[&Suspect]) -> Option<bool> {
        let paths: Vec<&ValuePath> = suspects.iter().map(|it| &it.path).collect();
        let trial = self.runner.try_without(&paths)?;
        if !trial.succeeded() || trial.stdout.lines().count() != self.output.lines().count() {
            return Some(true);
        }
        if trial.stdout == self.output {
            return Some(false);
        }
        if self.control.is_none() {
            self.control = Some(self.runner.try_without(&[])?.stdout);
        }
        let control = self.control.as_deref()?;
        let mut lines = self
            .output
            .lines()
            .zip(trial.stdout.lines())
            .zip(control.lines());
        Some(
            control.lines().count() != self.output.lines().count()
                || lines.any(|((first, tried), again)| first != tried && first == again),
        )
    }
}

fn finding(suspect: &Suspect) -> Diagnostic {
    let Suspect {
        path,
        place,
        chart,
        meant,
    } = suspect;
    let message = format!("the chart {chart} never reads the value `{path}`");
    let help = match meant {
        Some(Meant::Spelling(key)) => wording::did_you_mean(key),
        Some(Meant::Level(path)) => format!("the chart has `{path}`: move it there"),
        Some(Meant::Successor(key)) => {
            format!("if the chart has renamed it, it may be `{key}` now")
        }
        None => HELP_FOR_DROPPED_KEY.to_owned(),
    };
    let is_written_here = path
        .keys()
        .last()
        .is_some_and(|key| place.text().contains(key));
    Diagnostic::new(Rule::UnreadValue, Severity::Warning, place.clone(), message)
        .field(path.to_string())
        .label(if is_written_here {
            "has no effect"
        } else {
            "it is added here, and has no effect"
        })
        .help(help)
}
