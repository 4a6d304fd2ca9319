//! Finds the commands by which a repository's Makefiles, scripts and instructions apply manifests.
//!
//! Only a command that names its path outright counts. Nothing is run, and no variable is expanded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::base::paths::tidy;
use crate::base::source::{Source, file_name};
use crate::set::commands::{ApplyCommand, ApplyVerb, TargetReach};
use crate::system::Files;
use crate::system::files::EntryKind;

const SCRIPT_NAMES: [&str; 4] = ["Makefile", "README.md", "INSTALL.md", "DEVELOPMENT.md"];
const SCRIPT_ENDINGS: [&str; 2] = [".sh", ".mk"];
const SCRIPT_FOLDERS: [&str; 3] = ["hack", "make", "scripts"];
const PROGRAMS: [&str; 4] = ["kubectl", "oc", "ko", "kustomize"];

/// The scripts in an absolute folder, and in its `hack/` and the like.
pub fn in_folder(folder: &Path, files: &Files) -> Vec<Arc<Source>> {
    let mut scripts = Vec::new();
    let mut places = vec![folder.to_owned()];
    while let Some(place) = places.pop() {
        for (path, kind) in files.list(&place).unwrap_or_default() {
            let name = file_name(&path);
            if kind == EntryKind::Folder {
                if place == folder && SCRIPT_FOLDERS.contains(&name) {
                    places.push(path);
                }
            } else if SCRIPT_NAMES.contains(&name)
                || SCRIPT_ENDINGS.iter().any(|it| name.ends_with(it))
            {
                scripts.extend(files.source(&path).ok());
            }
        }
    }
    scripts
}

/// The commands of the scripts of an absolute folder, each script's in their order.
pub fn commands_in(folder: &Path, files: &Files) -> Vec<Arc<ApplyCommand>> {
    let mut calls = Vec::new();
    for script in in_folder(folder, files) {
        calls.extend(
            calls_in(&script.text)
                .into_iter()
                .map(|call| (Arc::clone(&script), call)),
        );
    }
    // An install file is often built in one place, and applied in another or from a release's URL.
    let mut built_from = FxHashMap::default();
    for (_, call) in &calls {
        if let (Some(output), [source]) = (&call.output, call.paths.as_slice()) {
            built_from.insert(file_name(Path::new(output)), source);
        }
    }
    let mut commands = Vec::new();
    for (script, call) in &calls {
        let Some(verb) = call.verb else { continue };
        for path in &call.paths {
            let (path, reach) = match built_from.get(file_name(Path::new(path))) {
                Some(source) => (*source, TargetReach::Build),
                None => (path, call.reach),
            };
            let Some(target) = locate(path, &script.path, files) else {
                continue;
            };
            commands.push(Arc::new(ApplyCommand {
                script: script.path.clone(),
                verb,
                target,
                reach,
                selector: call.selector.clone(),
            }));
        }
    }
    commands
}

/// A script does not say where it is run from, so its own folder and those above it are tried.
fn locate(path: &str, script: &Path, files: &Files) -> Option<PathBuf> {
    let mut places = script
        .ancestors()
        .skip(1)
        .map(|above| tidy(&above.join(path)));
    places.find(|place| files.exists(place))
}

/// A pipeline that builds a kustomization into a file, or that applies something.
#[derive(Debug, PartialEq, Eq)]
struct Call {
    verb: Option<ApplyVerb>,
    paths: Vec<String>,
    reach: TargetReach,
    selector: Option<(String, String)>,
    /// What follows `>`, for a build.
    output: Option<String>,
}

fn calls_in(script: &str) -> Vec<Call> {
    let mut calls = Vec::new();
    for line in script.replace("\\\r\n", " ").replace("\\\n", " ").lines() {
        if !["apply", "create", "build"]
            .iter()
            .any(|verb| line.contains(verb))
        {
            continue;
        }
        let words = shlex::split(line).unwrap_or_default();
        for pipeline in words.split(|word| matches!(word.as_str(), "&&" | "||" | ";")) {
            calls.extend(call_of(pipeline));
        }
    }
    calls
}

fn call_of(pipeline: &[String]) -> Option<Call> {
    let mut built = None;
    for stage in pipeline.split(|word| word == "|") {
        let Some(start) = stage.iter().position(|word| is_program(word)) else {
            continue;
        };
        let arguments: Vec<&str> = stage[start + 1..]
            .iter()
            .map(|it| it.trim_end_matches(';'))
            .collect();
        if let Some(at) = arguments
            .iter()
            .position(|it| matches!(*it, "build" | "kustomize"))
        {
            built = arguments[at + 1..]
                .iter()
                .find(|it| !it.starts_with('-'))
                .map(|it| (*it).to_owned());
        } else if let Some(call) = applying(&arguments, built.as_deref()) {
            return Some(call);
        }
    }
    let redirect = pipeline.iter().position(|word| word == ">")?;
    Some(Call {
        verb: None,
        paths: vec![built?],
        reach: TargetReach::Build,
        selector: None,
        output: Some(pipeline.get(redirect + 1)?.clone()),
    })
}

/// True for `kubectl`, `./bin/kubectl`, `$(KUBECTL)` and the like.
fn is_program(word: &str) -> bool {
    let name = file_name(Path::new(word.trim_matches(['$', '(', ')', '{', '}', '@'])));
    PROGRAMS.iter().any(|it| it.eq_ignore_ascii_case(name))
}

/// `built` is the kustomization whose output is piped in.
fn applying(arguments: &[&str], built: Option<&str>) -> Option<Call> {
    let mut call = Call {
        verb: None,
        paths: Vec::new(),
        reach: TargetReach::Files,
        selector: None,
        output: None,
    };
    let mut is_server_side = false;
    let mut rest = arguments.iter().copied();
    while let Some(argument) = rest.next() {
        let (flag, attached) = match argument.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None => (argument, None),
        };
        if matches!(flag, "-R" | "-Rf" | "--recursive") {
            call.reach = TargetReach::Tree;
        }
        match flag {
            "apply" => call.verb = Some(ApplyVerb::ClientSideApply),
            "create" => call.verb = Some(ApplyVerb::Create),
            "--server-side" => is_server_side = attached != Some("false"),
            "--dry-run" => return None,
            "-l" | "--selector" => {
                let (label, value) = attached.or_else(|| rest.next())?.split_once('=')?;
                call.selector = Some((label.to_owned(), value.to_owned()));
            }
            "-k" | "--kustomize" => {
                call.reach = TargetReach::Build;
                call.paths
                    .push(attached.or_else(|| rest.next())?.to_owned());
            }
            "-f" | "-Rf" | "--filename" => match attached.or_else(|| rest.next())? {
                "-" => {
                    call.reach = TargetReach::Build;
                    call.paths.push(built?.to_owned());
                }
                path => call.paths.push(path.to_owned()),
            },
            _ => {}
        }
    }
    if call.verb? == ApplyVerb::ClientSideApply && is_server_side {
        call.verb = Some(ApplyVerb::ServerSideApply);
    }
    Some(call)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(script: &str) -> Vec<String> {
        let calls = calls_in(script).into_iter();
        calls
            .map(|it| format!("{:?} {:?} {}", it.verb, it.reach, it.paths.join(" ")))
            .collect()
    }

    #[test]
    fn commands_that_name_their_paths_are_read() {
        let script = "deploy:\n\t\"$(KUSTOMIZE)\" build config/default | sed s/a/b/ \\\n\t| $(KUBECTL) apply --server-side -f -\n\
                      \t@cd x && ko apply -Rf config/\n$ oc create -f a.yaml --filename=b.yaml\n\
                      kustomize build all > install.yaml\n";
        assert_eq!(
            read(script),
            [
                "Some(ServerSideApply) Build config/default",
                "Some(ClientSideApply) Tree config/",
                "Some(Create) Files a.yaml b.yaml",
                "None Build all",
            ]
        );
    }

    #[test]
    fn comments_prose_and_trials_are_no_commands() {
        let script = "# kubectl apply -f a\nRun `kubectl apply -f a`, and wait.\n\
                      kubectl apply --dry-run=server -f a\ncat a | kubectl apply -f -\n";
        assert_eq!(read(script), [""; 0]);
    }
}
