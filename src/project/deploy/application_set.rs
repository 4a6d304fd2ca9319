//! The Applications that an ApplicationSet generates.
//!
//! Follows `list.go`, `git.go` and `matrix.go` in Argo CD's `applicationset/generators`. Any other generator asks a
//! cluster or a service, and stands for one Application whose parameters are unknown.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use serde_json::{Value as Json, json};

use super::template::{Template, UNKNOWN, normalize};
use crate::base::paths::{absolute, path_text};
use crate::base::source::file_name;
use crate::discover::index::Index;
use crate::kube::manifest::Object;
use crate::system::{Files, git};
use crate::yaml::{self, Node};

/// A matrix multiplies, so a short file could ask for any number.
pub const MAX_APPLICATIONS: usize = 10_000;

pub struct Generated {
    pub name: String,
    pub spec: Node,
    pub is_partial: bool,
}

pub fn generate(application_set: &Object, index: &Index, files: &Files) -> Vec<Generated> {
    let (spec, file) = (application_set.spec(), absolute(&application_set.source.path));
    let root = git::repository_root(&file).unwrap_or(&index.root);
    let generators = Generators { index, files, root, is_go: spec["goTemplate"].is_true() };
    let each = spec["generators"].items().iter().flat_map(|generator| {
        // A template of the generator's own is merged into the common one, which is not followed here.
        let has_own_template = generator.entries().iter().any(|entry| entry.value.get("template").is_some());
        generators.parameters(generator).into_iter().map(move |parameters| (parameters, has_own_template))
    });
    let application = |(parameters, has_own_template): (Json, bool)| {
        let filled = Template { parameters: &parameters, is_go: generators.is_go }.fill(&spec["template"]);
        let (mut is_partial, mut values) = (has_own_template || spec.get("templatePatch").is_some(), 0);
        spec["template"]["spec"].walk(&mut |node| values += i64::from(!node.is_null()));
        filled["spec"].walk(&mut |node| {
            values -= i64::from(!node.is_null());
            is_partial |= node.text().contains(UNKNOWN);
        });
        let name = filled["metadata"]["name"].as_str().unwrap_or(&application_set.name).to_owned();
        Generated { name, spec: filled["spec"].clone(), is_partial: is_partial || values != 0 }
    };
    each.take(MAX_APPLICATIONS).map(application).collect()
}

struct Generators<'a> {
    index: &'a Index,
    files: &'a Files,
    root: &'a Path,
    is_go: bool,
}

impl Generators<'_> {
    /// One object for each Application.
    fn parameters(&self, generator: &Node) -> Vec<Json> {
        let git = &generator["git"];
        let is_ours = || self.index.sources.is_this_repository(self.root, git["repoURL"].text()) != Some(false);
        let mut all = if generator["list"].get("elements").is_some() && generator["list"].get("elementsYaml").is_none()
        {
            generator["list"]["elements"].items().iter().map(Node::to_json).filter(Json::is_object).collect()
        } else if git.get("directories").is_some() && is_ours() {
            self.directories(git)
        } else if git.get("files").is_some() && is_ours() {
            self.files(git)
        } else if let [first, second] = generator["matrix"]["generators"].items() {
            self.matrix(first, second)
        } else {
            vec![json!({UNKNOWN: true})]
        };
        if let Some(values) = generator.entries().iter().find_map(|entry| entry.value.get("values")) {
            for parameters in &mut all {
                parameters["values"] = Template { parameters, is_go: self.is_go }.fill(values).to_json();
            }
        }
        // A selector's expressions are not followed, so it may let too many through.
        let labels = generator["selector"]["matchLabels"].entries();
        all.retain(|found| {
            labels.iter().all(|label| found[label.key.as_str()].as_str().is_none_or(|own| own == label.value.text()))
        });
        all
    }

    fn directories(&self, git: &Node) -> Vec<Json> {
        let is_listed = matcher(&git["directories"], true);
        let folders = self.index.below(self.root).filter_map(|(path, _)| path.strip_prefix(self.root).ok());
        let visible = folders.filter(|path| !path.iter().any(|part| part.as_encoded_bytes().starts_with(b".")));
        visible.filter(|path| is_listed(path)).map(|path| with_path(json!({}), git, path, None)).collect()
    }

    fn files(&self, git: &Node) -> Vec<Json> {
        // Unless Argo CD is told otherwise, git matches these patterns, and its `*` crosses folders.
        let is_listed = matcher(&git["files"], false);
        let mut all = Vec::new();
        for file in self.index.below(self.root).flat_map(|(_, listing)| &listing.files) {
            let Some(below) = file.strip_prefix(self.root).ok().filter(|below| is_listed(below)) else { continue };
            if file.is_symlink() && !is_within(file, self.root) {
                continue;
            }
            let Ok(source) = self.files.source(&self.index.spelling.show(file)) else { continue };
            let content = yaml::roots(&source.text).next().map_or(Json::Null, |root| root.to_json());
            let items = match content {
                Json::Array(items) => items,
                Json::Null => vec![json!({})],
                other => vec![other],
            };
            let with_file = |item| with_path(item, git, below.parent().unwrap_or(below), Some(file_name(below)));
            all.extend(items.into_iter().filter(Json::is_object).map(with_file));
        }
        all
    }

    /// The second generator may use the parameters of the first.
    fn matrix(&self, first: &Node, second: &Node) -> Vec<Json> {
        let combine = |own: Json| {
            let others = self.parameters(&Template { parameters: &own, is_go: self.is_go }.fill(second));
            others.into_iter().map(move |mut both| {
                own.as_object().into_iter().flatten().for_each(|(key, value)| both[key] = value.clone());
                both
            })
        };
        self.parameters(first).into_iter().flat_map(combine).take(MAX_APPLICATIONS).collect()
    }
}

fn is_within(link: &Path, root: &Path) -> bool {
    link.canonicalize().is_ok_and(|real| root.canonicalize().is_ok_and(|root| real.starts_with(root)))
}

fn with_path(mut parameters: Json, git: &Node, folder: &Path, file: Option<&str>) -> Json {
    let (path, name) = (path_text(folder), file_name(folder));
    let path = json!({
        "path": path,
        "basename": name,
        "basenameNormalized": normalize(name),
        "segments": path.split('/').collect::<Vec<_>>(),
        "filename": file,
        "filenameNormalized": file.map(normalize),
    });
    match git["pathParamPrefix"].text() {
        "" => parameters["path"] = path,
        prefix => parameters[prefix] = json!({"path": path}),
    }
    parameters
}

/// Whether a list of patterns takes a path. An exclusion wins wherever it stands. An unknown part matches anything.
fn matcher(items: &Node, stops_at_slash: bool) -> impl Fn(&Path) -> bool + use<> {
    let (mut included, mut excluded) = (GlobSet::builder(), GlobSet::builder());
    for item in items.items() {
        let pattern = item["path"].text().replace(UNKNOWN, "*");
        if let Ok(glob) = GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(stops_at_slash).build() {
            (if item["exclude"].is_true() { &mut excluded } else { &mut included }).add(glob);
        }
    }
    let [included, excluded] = [included, excluded].map(|globs| globs.build().unwrap_or_default());
    move |path| !path.as_os_str().is_empty() && included.is_match(path) && !excluded.is_match(path)
}
