//! The paths that an Argo CD Application or a Flux Kustomization names.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use crate::base::source::file_name;
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::set::Applier;
use crate::set::kustomizations::is_flux_kustomization;
use crate::yaml::Node;

const APPLICATION: GroupKind = GroupKind::new("argoproj.io", "Application");
const APPLICATION_SET: GroupKind = GroupKind::new("argoproj.io", "ApplicationSet");

/// Whether the object says how some folder is applied.
pub fn is_owner(object: &Object) -> bool {
    !Pointer::all(object).is_empty()
}

/// One path of an Application or a Flux Kustomization.
pub struct Pointer<'a> {
    pub applier: Applier,
    pub spec: &'a Node,
    pub source: &'a Node,
}

impl<'a> Pointer<'a> {
    pub fn all(object: &'a Object) -> Vec<Self> {
        let spec = match object.group_kind() {
            APPLICATION => object.spec(),
            APPLICATION_SET => &object.spec()["template"]["spec"],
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

/// Tells whether the git generators of an ApplicationSet yield a folder, given from the root of the repository.
pub fn generated_folders(application_set: &Object) -> impl Fn(&Path) -> bool + use<> {
    let (mut included, mut excluded) = (GlobSet::builder(), GlobSet::builder());
    application_set.spec()["generators"].walk(&mut |node| {
        for item in node["git"]["directories"].items() {
            let globs = if item["exclude"].is_true() { &mut excluded } else { &mut included };
            if let Ok(glob) = GlobBuilder::new(item["path"].text()).literal_separator(true).build() {
                globs.add(glob);
            }
        }
    });
    let [included, excluded] = [included, excluded].map(|globs| globs.build().unwrap_or_default());
    move |folder| included.is_match(folder) && !excluded.is_match(folder)
}

/// What stands between the braces of a value that is one parameter of an ApplicationSet.
fn parameter(text: &str) -> Option<&str> {
    Some(text.strip_prefix("{{")?.strip_suffix("}}")?.trim().trim_start_matches('.'))
}
