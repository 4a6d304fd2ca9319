//! The folders that an Argo CD Application or a Flux Kustomization names.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;

use crate::base::source::file_name;
use crate::kube::manifest::Object;
use crate::set::Applier;
use crate::set::owner::is_flux_kustomization;
use crate::yaml::Node;

/// One path of an Application or a Flux Kustomization.
pub struct Pointer<'a> {
    pub applier: Applier,
    pub spec: &'a Node,
    pub source: &'a Node,
}

impl<'a> Pointer<'a> {
    pub fn all(object: &'a Object) -> Vec<Self> {
        let spec = match (object.group.as_str(), object.kind.as_str()) {
            ("argoproj.io", "Application") => object.spec(),
            ("argoproj.io", "ApplicationSet") => &object.spec()["template"]["spec"],
            _ if is_flux_kustomization(object) => {
                return vec![Self { applier: Applier::Flux, spec: object.spec(), source: object.spec() }];
            }
            _ => return Vec::new(),
        };
        let sources = spec["sources"].items().iter().chain(spec.get("source"));
        let with_path = sources.filter(|source| source.get("path").is_some() && source.get("chart").is_none());
        with_path.map(|source| Self { applier: Applier::ArgoCd, spec, source }).collect()
    }

    /// Whether an ApplicationSet fills in its path.
    pub fn is_generated(&self) -> bool {
        matches!(parameter(self.source["path"].text()), Some("path" | "path.path"))
    }

    /// Where the objects of `folder` land.
    pub fn namespace(&self, folder: &Path) -> Option<String> {
        let written = self.spec.get("targetNamespace").unwrap_or(&self.spec["destination"]["namespace"]).text();
        let name = if parameter(written) == Some("path.basename") { file_name(folder) } else { written };
        (!name.is_empty() && !name.contains('{')).then(|| name.to_owned())
    }
}

/// A path from the root of a repository, which it cannot leave.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(path).components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

/// Whether a git generator of the ApplicationSet yields the folder.
pub fn generates(set: &Object, folder: &Path) -> bool {
    let (mut is_included, mut is_excluded) = (false, false);
    set.spec()["generators"].walk(&mut |node| {
        for item in node["git"]["directories"].items() {
            let glob = GlobBuilder::new(item["path"].text()).literal_separator(true).build();
            let verdict = if item["exclude"].is_true() { &mut is_excluded } else { &mut is_included };
            *verdict |= glob.is_ok_and(|glob| glob.compile_matcher().is_match(folder));
        }
    });
    is_included && !is_excluded
}

/// What stands between the braces of a value that is one parameter of an ApplicationSet.
fn parameter(text: &str) -> Option<&str> {
    Some(text.strip_prefix("{{")?.strip_suffix("}}")?.trim().trim_start_matches('.'))
}
