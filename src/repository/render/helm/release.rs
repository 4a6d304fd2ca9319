//! What `helm template` is told about a release, and about the cluster that it goes to.

use std::path::PathBuf;

use crate::kube::cluster::{kubernetes, openshift};
use crate::kube::target::{Platform, Version};
use crate::order::links::crd_versions;
use crate::repository::render::{Failure, Job, Scratch, no_scratch};

/// All that `helm template` is told, apart from the chart.
pub(in crate::repository::render) struct Release {
    pub name: String,
    pub namespace: String,
    pub skips_crds: bool,
    /// What `.Capabilities` lists. If there are none, it lists what the cluster is known to serve.
    pub api_versions: Vec<String>,
    /// Further flags, such as `--set=a=b`.
    pub flags: Vec<String>,
    /// The values files, from the weakest to the strongest.
    pub(super) values: Vec<PathBuf>,
    /// The folders of those of `values` that last only as long as this does.
    temporary: Vec<Scratch>,
}

impl Release {
    pub fn new(name: &str, namespace: &str) -> Self {
        let (name, namespace) = (name.to_owned(), namespace.to_owned());
        let (api_versions, flags, values, temporary) = Default::default();
        Self { name, namespace, skips_crds: false, api_versions, flags, values, temporary }
    }

    /// Adds a values file, which wins over those added before it.
    pub fn add_values_file(&mut self, path: PathBuf) {
        self.values.push(path);
    }

    /// Adds values that are in no file of their own, as YAML or JSON. They win over those added before them.
    pub fn add_values(&mut self, text: &str) -> Result<(), Failure> {
        let scratch = Scratch::new().map_err(no_scratch)?;
        let file = scratch.path().join("values.yaml");
        std::fs::write(&file, text).map_err(no_scratch)?;
        self.values.push(file);
        self.temporary.push(scratch);
        Ok(())
    }

    pub(super) fn lasting_values_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.values.iter().filter(|path| !self.temporary.iter().any(|scratch| path.starts_with(scratch.path())))
    }
}

/// All but the values files and the chart.
pub(super) fn arguments(job: &Job, release: &Release) -> Vec<String> {
    let version = job.settings.version.unwrap_or(Version::NEWEST);
    let api_versions = if release.api_versions.is_empty() { &served(job, version) } else { &release.api_versions };
    let mut arguments = vec![
        format!("--namespace={}", release.namespace),
        format!("--kube-version={version}.0"),
        format!("--api-versions={}", api_versions.join(",")),
    ];
    arguments.extend((!release.skips_crds).then(|| "--include-crds".to_owned()));
    arguments.extend(release.flags.iter().cloned().chain(["--".to_owned(), release.name.clone()]));
    arguments
}

/// What a chart would find in `.Capabilities.APIVersions`. Without a cluster, Helm lists no kind there.
fn served(job: &Job, version: Version) -> Vec<String> {
    let built_in = kubernetes::apis().filter(|api| api.is_served_in(version));
    let mut kinds: Vec<(String, &str)> = built_in.map(|api| (api.api_version().to_string(), api.kind)).collect();
    for kind in openshift::kinds().filter(|_| job.settings.platform == Some(Platform::OpenShift)) {
        kinds.extend(kind.versions().map(|version| (format!("{}/{version}", kind.group), kind.kind)));
    }
    for crd in job.in_cluster.iter().flat_map(|file| &file.objects).filter(|object| object.is_crd()) {
        let (group, kind) = crd.defined_kind();
        kinds.extend(crd_versions(crd).map(|version| (format!("{group}/{version}"), kind)));
    }
    let mut served: Vec<String> =
        kinds.into_iter().flat_map(|(version, kind)| [format!("{version}/{kind}"), version]).collect();
    served.sort_unstable();
    served.dedup();
    served
}
