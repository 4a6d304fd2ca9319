//! Checks an edit in each narrow way, and compares the findings with those of a whole run.

use std::fmt::Write;
use std::time::Duration;

use serde_json::Value;

use super::edits::{Change, EditKind};
use super::findings::{self, Finding, Findings};
use super::generator::Case;
use crate::common::Folder;
use crate::common::editor::{Editor, FileEvent};
use crate::common::programs::{self, succeed};

/// The server does not say when it is done. One that shows the wrong findings has this long to send
/// another message.
const EDITOR_PATIENCE: Duration = Duration::from_secs(10);

/// Only a run that knows the earlier revision can give these.
const RULES_OF_CHANGE: [&str; 4] = ["update-refused", "data-loss", "left-behind", "crd-change"];

/// Where a change takes a provider away, `--since` says so in these findings, and may make errors
/// of them.
const RULES_OF_NEED: [&str; 3] = ["missing-namespace", "missing-reference", "unknown-kind"];

pub struct Verdict {
    /// Whether the edit adds no finding to the whole run.
    pub is_idle: bool,
    /// A paragraph for each way that disagrees.
    pub disagreements: Vec<String>,
}

/// What the whole runs say.
struct Expected {
    before: Findings,
    after: Findings,
    /// What a narrow run must give: all that the edit adds, and all on the workload that it
    /// reaches.
    required: Findings,
}

pub fn compare(case: &Case) -> Verdict {
    let repository = case.fleet.commit();
    let before = findings::in_report(&findings::report(repository.command(&[])));
    for finding in &before {
        assert!(
            finding.severity != "error",
            "the repository has an error before the edit: {finding}"
        );
    }

    // A copy has a cache of its own, which is empty.
    let edited = case.fleet.commit();
    case.edit.stage(&edited);
    let report = findings::report(edited.command(&[]));
    let after = findings::in_report(&report);
    let mut required = &after - &before;
    let is_idle = required.is_empty();
    if let Some(workload) = &case.edit.workload {
        required.extend(findings::on_workload(&report, workload));
    }
    let expected = Expected {
        before,
        after,
        required,
    };

    // The editor goes first, since it must open the repository before the edit. It leaves the edit
    // staged.
    let ways = [
        ("the editor", check_editor(case, &repository, &expected)),
        ("the hook", check_hook(case, &repository, &expected)),
        ("a PATH", check_paths(case, &repository, &expected)),
        ("--since", check_since(case, &repository, &expected)),
    ];
    let mut disagreements = Vec::new();
    for (way, differences) in ways {
        if !differences.is_empty() {
            disagreements.push(format!("  {way}:\n{differences}"));
        }
    }
    Verdict {
        is_idle,
        disagreements,
    }
}

/// A line for each finding that is required and absent, and for each that is there and not allowed.
fn differences(found: &Findings, required: &Findings, allowed: &Findings) -> String {
    let mut text = String::new();
    for finding in required.difference(found) {
        writeln!(text, "    misses {finding}").unwrap();
    }
    for finding in found.difference(allowed) {
        writeln!(text, "    adds   {finding}").unwrap();
    }
    text
}

/// A cache for one narrow run, so that none gains from what another has learnt of the edit.
fn cache_for(case: &Case, repository: &Folder) -> Folder {
    let cache = Folder::empty();
    if case.is_cache_warm {
        succeed(
            programs::command("cp")
                .arg("-a")
                .arg(repository.cache().join("."))
                .arg(cache.path()),
        );
    }
    cache
}

fn narrow_report(case: &Case, repository: &Folder, arguments: &[&str]) -> Value {
    let cache = cache_for(case, repository);
    let mut command = repository.command(arguments);
    command.env("XDG_CACHE_HOME", cache.path());
    findings::report(command)
}

fn check_hook(case: &Case, repository: &Folder, expected: &Expected) -> String {
    let mut arguments = vec!["check", "--changed"];
    // pre-commit does not pass a deleted file.
    if !matches!(case.edit.change, Change::Delete) {
        arguments.push(&case.edit.file);
    }
    let found = findings::in_report(&narrow_report(case, repository, &arguments));
    differences(&found, &expected.required, &expected.after)
}

/// Runs on each altered set by itself. Between them, the runs must give what is required.
fn check_paths(case: &Case, repository: &Folder, expected: &Expected) -> String {
    let mut found = Findings::new();
    for set in &case.edit.sets {
        found.extend(findings::in_report(&narrow_report(
            case,
            repository,
            &["check", set],
        )));
    }
    // A whole run reports a line that several sets share once, in the words of the first.
    if case.edit.sets.len() > 1 {
        found = found
            .iter()
            .map(|finding| as_merged(finding, &found, &expected.after).clone())
            .collect();
    }
    differences(&found, &expected.required, &expected.after)
}

/// The finding of the whole run that stands for `finding`: one of its rule and file that another
/// set's run gave.
fn as_merged<'a>(finding: &'a Finding, found: &'a Findings, whole: &'a Findings) -> &'a Finding {
    if whole.contains(finding) {
        return finding;
    }
    for other in whole.intersection(found) {
        if (&other.file, &other.rule, &other.severity)
            == (&finding.file, &finding.rule, &finding.severity)
        {
            return other;
        }
    }
    finding
}

fn check_since(case: &Case, repository: &Folder, expected: &Expected) -> String {
    let report = narrow_report(case, repository, &["check", "--since", "HEAD"]);
    let mut ordinary = Findings::new();
    for finding in findings::in_report(&report) {
        if !RULES_OF_CHANGE.contains(&finding.rule.as_str()) {
            ordinary.insert(without_history(&finding, case, expected).clone());
        }
    }
    let mut text = differences(&ordinary, &expected.required, &expected.after);

    if case.edit.kind == EditKind::NewSelector {
        let workload = case.edit.workload.as_ref().unwrap();
        if !findings::on_workload(&report, workload)
            .iter()
            .any(is_refused_update)
        {
            writeln!(
                text,
                "    misses the refused update of Deployment {workload}"
            )
            .unwrap();
        }
    } else if case.edit.kind != EditKind::BadValue {
        // A bad label is a new selector too, but no other edit changes a fixed field.
        for finding in findings::in_report(&report)
            .iter()
            .filter(|finding| is_refused_update(finding))
        {
            writeln!(text, "    adds   {finding}").unwrap();
        }
    }
    text
}

fn is_refused_update(finding: &Finding) -> bool {
    finding.rule == "update-refused" && finding.severity == "error"
}

/// The whole run's finding about the same lost provider, or else `finding` itself.
fn without_history<'a>(finding: &'a Finding, case: &Case, expected: &'a Expected) -> &'a Finding {
    let is_provider_lost = matches!(
        case.edit.kind,
        EditKind::RenamedProvider | EditKind::DeletedProvider
    );
    if !is_provider_lost
        || !RULES_OF_NEED.contains(&finding.rule.as_str())
        || expected.after.contains(finding)
    {
        return finding;
    }
    for added in expected.after.difference(&expected.before) {
        let is_as_grave = finding.severity == added.severity || finding.severity == "error";
        if added.file == finding.file && added.rule == finding.rule && is_as_grave {
            return added;
        }
    }
    finding
}

/// The editor shows the findings of every set, so it must show just those of the whole run.
fn check_editor(case: &Case, repository: &Folder, expected: &Expected) -> String {
    let (edit, cache) = (&case.edit, cache_for(case, repository));
    let mut command = repository.command(&["lsp"]);
    command.env("XDG_CACHE_HOME", cache.path());
    let mut editor = Editor::launch(repository, command).initialize(Editor::capabilities());
    editor.open(if case.is_unsaved {
        &edit.file
    } else {
        case.fleet.root_file()
    });
    let at_start = await_findings(&mut editor, &expected.before);
    if !at_start.is_empty() {
        edit.stage(repository);
        return format!("    before the edit, it\n{at_start}");
    }

    if case.is_unsaved
        && let Change::Replace { old, new } = &edit.change
    {
        editor.type_in(&edit.file, &repository.read(&edit.file).replace(old, new));
        let differences = await_findings(&mut editor, &expected.after);
        edit.stage(repository);
        return differences;
    }
    edit.stage(repository);
    let event = match edit.change {
        Change::Add(_) => FileEvent::Created,
        Change::Replace { .. } => FileEvent::Changed,
        Change::Delete => FileEvent::Deleted,
    };
    editor.report(&edit.file, event);
    await_findings(&mut editor, &expected.after)
}

/// Listens until the editor shows these findings, or the server falls silent. Gives the differences
/// that are left.
fn await_findings(editor: &mut Editor, expected: &Findings) -> String {
    loop {
        // A match counts only if it still holds once the server has seen all that was sent.
        editor.catch_up();
        let differences = differences(&findings::in_editor(editor), expected, expected);
        if differences.is_empty() || !editor.hears_within(EDITOR_PATIENCE) {
            return differences;
        }
    }
}
