//! What Argo CD tells Helm about an Application's source.

use std::path::{Path, PathBuf};

use super::helm::Release;
use super::{Failure, Job, unrendered};
use crate::base::paths::tidy;
use crate::repository::folder::Folder;
use crate::repository::git;
use crate::set::owner::Owner;
use crate::set::source_map::Rendering;
use crate::yaml;

/// The values files that an Application names, each as it is written and as an absolute path. So is `chart`.
pub fn value_files<'a>(owner: &'a Owner, chart: &Path) -> Vec<(&'a str, PathBuf)> {
    let resolve = |name: &'a str| {
        // `/` is the root of this repository, and `$name/` that of a source, which may be this one too.
        let from_root = name.split_once('/').filter(|(start, _)| start.is_empty() || start.starts_with('$'));
        let root = || git::repository_root(chart).unwrap_or(chart);
        (name, tidy(&from_root.map_or_else(|| chart.join(name), |(_, rest)| root().join(rest))))
    };
    owner.source["helm"]["valueFiles"].items().iter().map(yaml::Node::text).map(resolve).collect()
}

/// The release of the chart in `folder`: as its Application has it, if there is one, and then as the settings do.
pub(super) fn release(job: &Job, folder: &Folder, rendering: &mut Rendering) -> Result<Release, Failure> {
    let namespace = job.settings.namespace.as_deref().or(job.owner.and_then(|owner| owner.namespace.as_deref()));
    let mut release = Release::new("release", namespace.unwrap_or("default"));
    if let Some(owner) = job.owner {
        let helm = &owner.source["helm"];
        let mut names = [helm["releaseName"].text(), &owner.name].into_iter();
        release.name = names.find(|name| !name.is_empty() && !name.contains("{{")).unwrap_or("release").to_owned();
        release.skips_crds = helm["skipCrds"].is_true();
        for (name, path) in value_files(owner, &folder.real) {
            if path.exists() {
                release.add_values_file(folder.show(&path));
            } else if !helm["ignoreMissingValueFiles"].is_true() {
                let cause = format!("{} names the values file {name}, which is not here", *owner.object);
                return Err(unrendered(cause, "correct the path, or run with --applier helm and --values"));
            }
        }
        let inline = helm.get("valuesObject").map(|values| values.to_json().to_string());
        if let Some(text) = inline.or(helm["values"].as_str().map(str::to_owned)) {
            release.add_values(&text)?;
        }
        rendering.secrets.add_values(&helm["parameters"]);
        for parameter in helm["parameters"].items() {
            let flag = if parameter["forceString"].is_true() { "--set-string" } else { "--set" };
            let value = parameter["value"].text();
            let value =
                if value.starts_with('{') { value.to_owned() } else { value.replace("\\,", ",").replace(',', "\\,") };
            release.flags.push(format!("{flag}={}={value}", parameter["name"].text()));
        }
    }
    job.settings.values.iter().for_each(|path| release.add_values_file(path.clone()));
    Ok(release)
}
