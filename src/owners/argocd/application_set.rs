//! The Applications that an ApplicationSet generates.
//!
//! Follows `list.go`, `git.go` and `matrix.go` in Argo CD's `applicationset/generators`. Any other
//! generator asks a cluster or a service, and stands for one Application whose parameters are
//! unknown.

use std::path::Path;
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};
use serde_json::{Value as Json, json};

use super::Generation;
use super::template::{Template, normalize};
use crate::base::paths::path_text;
use crate::base::source::{Source, file_name};
use crate::kube::manifest::Object;
use crate::owners::{Owner, STAND_IN};
use crate::yaml::{self, Node};

/// A matrix multiplies, so a short file could ask for any number.
pub const MAX_APPLICATIONS: usize = 10_000;

/// The repository, as a git generator sees it. Paths start at its root.
pub trait Checkout {
    /// False only if the address is sure to be that of another repository.
    fn may_be_at(&self, url: &str) -> bool;
    fn folders(&self) -> Vec<&Path>;
    fn files(&self) -> Vec<&Path>;
    fn read(&self, file: &Path) -> Option<Arc<Source>>;
}

/// The template, with no parameter filled in.
pub fn read_template(application_set: &Object) -> Owner {
    let spec = application_set.spec();
    let mut has_own_template = false;
    spec["generators"].walk(&mut |node| has_own_template |= node.get("template").is_some());
    super::read(
        application_set,
        &spec["template"],
        Some(generation(spec, has_own_template)),
    )
}

pub fn generate(application_set: &Object, checkout: &dyn Checkout) -> Vec<Owner> {
    let spec = application_set.spec();
    let generators = Generators {
        checkout,
        is_go: spec["goTemplate"].is_true(),
    };
    let written_values = count_values(&spec["template"]["spec"]);
    let mut owners = Vec::new();
    for generator in spec["generators"].items() {
        // A template of the generator's own is merged into the common one, which is not followed
        // here.
        let has_own_template = generator
            .entries()
            .iter()
            .any(|entry| entry.value.get("template").is_some());
        for parameters in generators
            .parameters(generator)
            .iter()
            .take(MAX_APPLICATIONS - owners.len())
        {
            let filled = Template {
                parameters,
                is_go: generators.is_go,
            }
            .fill(&spec["template"]);
            let mut owner = super::read(
                application_set,
                &filled,
                Some(generation(spec, has_own_template)),
            );
            // What cannot be filled in is either dropped, or gets a stand-in.
            owner.is_partial |= count_values(&filled["spec"]) != written_values;
            filled["spec"].walk(&mut |node| owner.is_partial |= node.text().contains(STAND_IN));
            owners.push(owner);
        }
    }
    owners
}

fn generation(spec: &Node, has_own_template: bool) -> Generation {
    Generation {
        deletes_applications: !spec["syncPolicy"]["applicationsSync"]
            .text()
            .starts_with("create-"),
        preserves_resources: spec["syncPolicy"]["preserveResourcesOnDeletion"].is_true(),
        may_change_template: has_own_template || spec.get("templatePatch").is_some(),
    }
}

fn count_values(root: &Node) -> usize {
    let mut count = 0;
    root.walk(&mut |node| count += usize::from(!node.is_null()));
    count
}

struct Generators<'a> {
    checkout: &'a dyn Checkout,
    is_go: bool,
}

impl Generators<'_> {
    /// One object for each Application.
    fn parameters(&self, generator: &Node) -> Vec<Json> {
        let (list, git) = (&generator["list"], &generator["git"]);
        let reads_checkout = git.is_mapping() && self.checkout.may_be_at(git["repoURL"].text());
        let mut all = if list.get("elements").is_some() && list.get("elementsYaml").is_none() {
            list["elements"]
                .items()
                .iter()
                .map(Node::to_json)
                .filter(Json::is_object)
                .collect()
        } else if reads_checkout && git.get("directories").is_some() {
            self.directories(git)
        } else if reads_checkout && git.get("files").is_some() {
            self.files(git)
        } else if let [first, second] = generator["matrix"]["generators"].items() {
            self.matrix(first, second)
        } else {
            vec![json!({STAND_IN: true})]
        };
        if let Some(values) = generator
            .entries()
            .iter()
            .find_map(|entry| entry.value.get("values"))
        {
            for parameters in &mut all {
                parameters["values"] = Template {
                    parameters,
                    is_go: self.is_go,
                }
                .fill(values)
                .to_json();
            }
        }
        // A selector's expressions are not followed, so it may let too many through.
        let labels = generator["selector"]["matchLabels"].entries();
        all.retain(|found| {
            labels.iter().all(|label| {
                found[label.key.as_str()]
                    .as_str()
                    .is_none_or(|own| own == label.value.text())
            })
        });
        all
    }

    fn directories(&self, git: &Node) -> Vec<Json> {
        let patterns = PathPatterns::new(&git["directories"], true);
        let mut all = Vec::new();
        for folder in self.checkout.folders() {
            let is_hidden = folder
                .iter()
                .any(|part| part.as_encoded_bytes().starts_with(b"."));
            if !is_hidden && patterns.take(folder) {
                all.push(with_path(json!({}), git, folder, None));
            }
        }
        all
    }

    fn files(&self, git: &Node) -> Vec<Json> {
        // Unless Argo CD is told otherwise, git matches these patterns, and its `*` crosses
        // folders.
        let patterns = PathPatterns::new(&git["files"], false);
        let mut all = Vec::new();
        for file in self
            .checkout
            .files()
            .into_iter()
            .filter(|file| patterns.take(file))
        {
            let Some(source) = self.checkout.read(file) else {
                continue;
            };
            let items = match yaml::roots(&source.text)
                .next()
                .map_or(Json::Null, |root| root.to_json())
            {
                Json::Array(items) => items,
                Json::Null => vec![json!({})],
                other => vec![other],
            };
            for item in items.into_iter().filter(Json::is_object) {
                all.push(with_path(
                    item,
                    git,
                    file.parent().unwrap_or(file),
                    Some(file_name(file)),
                ));
            }
        }
        all
    }

    /// The second generator may use the parameters of the first.
    fn matrix(&self, first: &Node, second: &Node) -> Vec<Json> {
        let mut all = Vec::new();
        for own in self.parameters(first) {
            for mut both in self.parameters(
                &Template {
                    parameters: &own,
                    is_go: self.is_go,
                }
                .fill(second),
            ) {
                for (key, value) in own.as_object().into_iter().flatten() {
                    both[key] = value.clone();
                }
                all.push(both);
                if all.len() == MAX_APPLICATIONS {
                    return all;
                }
            }
        }
        all
    }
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

/// The `path` patterns of a git generator. An exclusion wins wherever it stands. An unknown part
/// matches anything.
struct PathPatterns {
    included: GlobSet,
    excluded: GlobSet,
}

impl PathPatterns {
    fn new(items: &Node, stops_at_slash: bool) -> Self {
        let (mut included, mut excluded) = (GlobSet::builder(), GlobSet::builder());
        for item in items.items() {
            let pattern = item["path"].text().replace(STAND_IN, "*");
            let glob = GlobBuilder::new(pattern.trim_start_matches("./"))
                .literal_separator(stops_at_slash)
                .build();
            match glob {
                Ok(glob) if item["exclude"].is_true() => _ = excluded.add(glob),
                Ok(glob) => _ = included.add(glob),
                Err(_) => {}
            }
        }
        Self {
            included: included.build().unwrap_or_default(),
            excluded: excluded.build().unwrap_or_default(),
        }
    }

    fn take(&self, path: &Path) -> bool {
        !path.as_os_str().is_empty()
            && self.included.is_match(path)
            && !self.excluded.is_match(path)
    }
}
