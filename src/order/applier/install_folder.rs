//! Tells the folder of an OpenShift installer. Discovery and a PATH that is named go by this one
//! rule.

use rayon::prelude::*;

use crate::base::source::Source;
use crate::kube::kind::{self, GroupKind};
use crate::set::{Applier, Input, naming};

pub const MANIFESTS: &str = "manifests";
pub const OPENSHIFT: &str = "openshift";
/// The agent-based installer reads the cluster's description from here, in place of the two config
/// files.
pub const CLUSTER_MANIFESTS: &str = "cluster-manifests";
pub const FOLDERS: [&str; 3] = [MANIFESTS, OPENSHIFT, CLUSTER_MANIFESTS];

/// The files that tell the installer what to install. They are no manifests.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConfigFile {
    Install,
    Agent,
}

impl ConfigFile {
    /// The name is not enough: many a ConfigMap is in an `agent-config.yaml`.
    pub fn of(source: &Source) -> Option<Self> {
        match source.file_name() {
            "install-config.yaml"
                if has_line_starting(source, "baseDomain:") || !source.text.contains("kind") =>
            {
                Some(Self::Install)
            }
            "agent-config.yaml"
                if has_line_starting(source, "kind: AgentConfig")
                    || !source.text.contains("kind") =>
            {
                Some(Self::Agent)
            }
            _ => None,
        }
    }
}

fn has_line_starting(source: &Source, start: &str) -> bool {
    source.text.lines().any(|line| line.starts_with(start))
}

/// A file in one of the [`FOLDERS`].
pub struct ManifestFile<'a> {
    folder: &'a str,
    name: &'a str,
    configures_machines: bool,
    describes_cluster: bool,
    has_deployment: bool,
}

impl<'a> ManifestFile<'a> {
    pub fn new(folder: &'a str, name: &'a str, has_kind: impl Fn(GroupKind) -> bool) -> Self {
        let of_machines = [
            "MachineConfig",
            "MachineConfigPool",
            "KubeletConfig",
            "ContainerRuntimeConfig",
        ];
        Self {
            folder,
            name,
            configures_machines: of_machines
                .iter()
                .any(|name| has_kind(GroupKind::new(kind::MACHINE_CONFIG.group, name))),
            describes_cluster: has_kind(kind::AGENT_CLUSTER_INSTALL),
            has_deployment: has_kind(kind::DEPLOYMENT),
        }
    }
}

/// The installer and the evidence for it. `configs` lie beside the folders, and so may other
/// manifests.
pub fn installer(
    files: &[ManifestFile],
    configs: &[ConfigFile],
    has_other_manifests: impl FnOnce() -> bool,
) -> Option<(Applier, String)> {
    let (applier, evidence) = if let Some(generated) =
        extra_manifests(files).find(|file| naming::is_installers(file.name))
    {
        (Applier::Bootstrap, generated.name)
    } else if files
        .iter()
        .any(|file| file.folder == CLUSTER_MANIFESTS && file.describes_cluster)
    {
        (Applier::Agent, "cluster-manifests/")
    } else if extra_manifests(files).next().is_none() {
        return None;
    } else if configs.contains(&ConfigFile::Agent) {
        (Applier::Agent, "agent-config.yaml")
    } else if configs.contains(&ConfigFile::Install) {
        (Applier::Bootstrap, "install-config.yaml")
    } else if are_installers_folders(files, has_other_manifests) {
        (Applier::Bootstrap, "the installer's folders")
    } else {
        return None;
    };
    Some((applier, format!("found {evidence}")))
}

/// The files that go on to the cluster, as opposed to those that describe it.
fn extra_manifests<'f, 'a>(
    files: &'f [ManifestFile<'a>],
) -> impl Iterator<Item = &'f ManifestFile<'a>> {
    files.iter().filter(|file| file.folder != CLUSTER_MANIFESTS)
}

/// A project may keep its workloads in `manifests/` and a variant in `openshift/`, so the names
/// alone prove little.
fn are_installers_folders(
    files: &[ManifestFile],
    has_other_manifests: impl FnOnce() -> bool,
) -> bool {
    if !files.iter().any(|file| file.folder == OPENSHIFT) {
        return false;
    }
    if extra_manifests(files).any(|file| file.configures_machines) {
        return true;
    }
    files.iter().any(|file| file.folder == MANIFESTS)
        && !extra_manifests(files).any(|file| file.has_deployment)
        && !has_other_manifests()
}

fn is_in_folders(input: &Input) -> bool {
    FOLDERS.contains(&input.folder_name())
}

pub(super) fn detect(inputs: &[Input]) -> Option<(Applier, String)> {
    let inside = inputs
        .par_iter()
        .filter(|input| input.depth <= 2 && is_in_folders(input));
    let files: Vec<ManifestFile> = inside
        .filter(|input| ConfigFile::of(&input.file.source).is_none())
        .map(|input| {
            let objects = &input.file.objects;
            ManifestFile::new(input.folder_name(), input.name(), |kind| {
                objects.iter().any(|object| object.is(kind))
            })
        })
        .collect();
    if files.is_empty() {
        return None;
    }
    let beside = inputs.iter().filter(|input| input.depth <= 1);
    let configs: Vec<ConfigFile> = beside
        .filter_map(|input| ConfigFile::of(&input.file.source))
        .collect();
    installer(&files, &configs, || {
        inputs
            .iter()
            .any(|input| !is_in_folders(input) && !input.file.objects.is_empty())
    })
}

/// Whether a folder has the name under which ZTP and other users of the assisted service keep their
/// manifests.
pub fn is_extra_manifests(folder_name: &str) -> bool {
    folder_name
        .replace('_', "-")
        .trim_end_matches('s')
        .ends_with("extra-manifest")
}
