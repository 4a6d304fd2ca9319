//! What the assisted service does to manifests before the installer gets them. The agent-based
//! installer runs one.
//!
//! Follows `internal/manifests/manifests.go` and `internal/ignition/installmanifests.go` in
//! openshift/assisted-service, and `pkg/asset/agent/manifests/extramanifests.go` in
//! openshift/installer.

use super::install_folder::{CLUSTER_MANIFESTS, MANIFESTS};
use super::skipped::{self, never_applied};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::order::plan::{MemberId, Plan};
use crate::set::{Applier, Input, Set, has_yaml_extension};

const MAX_FILE_BYTES: usize = 1 << 20;

/// The kinds of `cluster-manifests/`, which the installer reads itself.
const OWN_GROUPS: &[&str] = &[
    "agent-install.openshift.io",
    "extensions.hive.openshift.io",
    "hive.openshift.io",
];

/// The files that go on to the cluster, and the members that only describe it.
pub fn select<'a>(
    set: &Set,
    inputs: Vec<&'a Input>,
    plan: &mut Plan<'a>,
) -> (Vec<&'a Input>, Vec<MemberId>) {
    let mut sent = Vec::new();
    let mut describing = Vec::new();
    for input in inputs {
        match set.applier {
            Applier::Agent if input.folder_name() == CLUSTER_MANIFESTS => {
                plan.own_groups = OWN_GROUPS;
                plan.own_namespaces.extend(
                    input
                        .file
                        .objects
                        .iter()
                        .map(|object| object.namespace.as_str()),
                );
                describing.extend(plan.add_file(input));
            }
            Applier::Agent
                if input.folder_name() == MANIFESTS && input.depth > 1
                    || !has_yaml_extension(input.path()) =>
            {
                let message = format!(
                    "{} is never applied: the agent-based installer reads only openshift/*.yaml and *.yml",
                    input.name()
                );
                plan.diagnostics.push(
                    never_applied(input, message).help("move it to openshift/, as a .yaml file"),
                );
                plan.dropped.extend(&input.file.objects);
            }
            Applier::Assisted => {
                plan.diagnostics.extend(refusal(input));
                sent.push(input);
            }
            _ => sent.push(input),
        }
    }
    (sent, describing)
}

fn refusal(input: &Input) -> Option<Diagnostic> {
    let (problem, help) = if input.name().starts_with('.') || input.name().contains(' ') {
        ("its name has a space or a leading dot", "rename the file")
    } else if input.file.source.text.len() > MAX_FILE_BYTES {
        ("it is larger than 1 MiB", "split the file")
    } else {
        return None;
    };
    let message = format!("the assisted service refuses {}: {problem}", input.name());
    Some(
        Diagnostic::new(
            Rule::InvalidManifest,
            Severity::Error,
            input.file.source.whole(),
            message,
        )
        .help(help),
    )
}

/// Each document becomes a file of its own. A list stays a list, and an empty file is passed over.
pub fn split<'a>(
    plan: &mut Plan<'a>,
    input: &'a Input,
    outcome: &str,
) -> impl Iterator<Item = &'a Object> + use<'a> {
    plan.read(input);
    if !input.file.is_empty() {
        skipped::refuse_lists_and_empty_files(plan, input, outcome);
    }
    plan.dropped
        .extend(input.file.objects.iter().filter(|object| object.in_list));
    input.file.objects.iter().filter(|object| !object.in_list)
}
