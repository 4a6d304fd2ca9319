//! What `helm template` is told about a release, and about the cluster that it goes to.

use std::path::PathBuf;

use super::values::GivenValues;
use crate::kube::cluster::{kubernetes, openshift};
use crate::kube::target::{Platform, Version};
use crate::order::links::crd_versions;
use crate::render::Job;
use crate::set::values::WrittenValues;

/// All that `helm template` is told, apart from the chart.
pub(in crate::render) struct ReleaseOptions {
    pub name: String,
    pub namespace: String,
    pub skips_crds: bool,
    /// What `.Capabilities` lists. If there are none, it lists what the cluster is known to serve.
    pub api_versions: Vec<String>,
    /// Further flags, such as `--no-hooks`.
    pub flags: Vec<String>,
    /// From the weakest to the strongest.
    pub(super) values: Vec<GivenValues>,
    /// Where its user adds a value, as in "set it under `valuesInline`". None on the command line.
    pub values_home: Option<String>,
    /// The kustomization that asks for the release, if no owner does.
    pub named_in: Option<PathBuf>,
    /// Each name that `--set-file` sets, and the real path of its file.
    pub file_parameters: Vec<(String, PathBuf)>,
}

impl ReleaseOptions {
    pub fn new(name: &str, namespace: &str) -> Self {
        Self {
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            skips_crds: false,
            api_versions: Vec::new(),
            flags: Vec::new(),
            values: Vec::new(),
            values_home: None,
            named_in: None,
            file_parameters: Vec::new(),
        }
    }

    /// Adds a values file, which wins over the values added before it.
    pub fn add_values_file(&mut self, path: PathBuf) {
        self.values.push(GivenValues::File(path));
    }

    /// Adds values that are in no file of their own, which win over those added before them.
    pub fn add_values(&mut self, values: WrittenValues) {
        self.add(GivenValues::inline(values));
    }

    pub fn add(&mut self, values: GivenValues) {
        self.values.push(values);
    }
}

/// The arguments of `helm template` that name no file.
pub(super) fn arguments(job: &Job, release: &ReleaseOptions) -> Vec<String> {
    let version = job.settings.version.unwrap_or(Version::NEWEST);
    let api_versions = if release.api_versions.is_empty() {
        &served(job, version)
    } else {
        &release.api_versions
    };
    let mut arguments = vec![
        format!("--namespace={}", release.namespace),
        format!("--kube-version={version}.0"),
        format!("--api-versions={}", api_versions.join(",")),
    ];
    if !release.skips_crds {
        arguments.push("--include-crds".to_owned());
    }
    arguments.extend(
        release
            .flags
            .iter()
            .cloned()
            .chain(["--".to_owned(), release.name.clone()]),
    );
    arguments
}

/// What a chart would find in `.Capabilities.APIVersions`. Without a cluster, Helm lists no kind
/// there.
fn served(job: &Job, version: Version) -> Vec<String> {
    let built_in = kubernetes::apis().filter(|api| api.is_served_in(version));
    let mut kinds: Vec<(String, &str)> =
        built_in.map(|api| (api.api_version(), api.kind)).collect();
    if job.settings.platform == Some(Platform::OpenShift) {
        for kind in openshift::kinds() {
            kinds.extend(
                kind.versions()
                    .map(|version| (format!("{}/{version}", kind.group), kind.kind)),
            );
        }
    }
    for crd in job.crds_in_cluster() {
        let (group, kind) = crd.defined_kind();
        kinds.extend(crd_versions(crd).map(|version| (format!("{group}/{version}"), kind)));
    }
    let mut served: Vec<String> = kinds
        .into_iter()
        .flat_map(|(version, kind)| [format!("{version}/{kind}"), version])
        .collect();
    served.sort_unstable();
    served.dedup();
    served
}
