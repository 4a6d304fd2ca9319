//! What Flux does before and after a build: it collects the files of a folder, and fills in variables.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ignore::WalkBuilder;
use regex::{Captures, Regex};

use super::recipe as kustomization;
use crate::base::source::file_name;
use crate::set::owner::Owner;
use crate::set::{Applier, Input, has_yaml_extension};
use crate::yaml::Node;

/// Left out of every artifact, as the settings of other tools.
const EXCLUDED: [&str; 12] = [
    ".git",
    ".github",
    ".circleci",
    ".gitlab-ci.yml",
    ".travis.yml",
    ".drone.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
    "appveyor.yml",
    "cloudbuild.yaml",
    ".kubeorder.yaml",
];

/// Everything below a canonical folder that reaches Flux. A folder with a kustomization counts as one.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    if kustomization::file_in(folder).is_some() {
        return vec![folder.to_owned()];
    }
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).parents(true).add_custom_ignore_filename(".sourceignore").sort_by_file_path(Path::cmp);
    walk.filter_entry(|entry| {
        !EXCLUDED.contains(&file_name(entry.path())) && entry.path().parent().and_then(kustomization::file_in).is_none()
    });
    let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| path.is_file() || kustomization::file_in(path).is_some()).collect()
}

/// Those of `entries` that go into the build.
pub fn resources(entries: &[PathBuf]) -> Vec<PathBuf> {
    entries.iter().filter(|path| has_yaml_extension(path) || path.is_dir()).cloned().collect()
}

/// Whether the objects that Flux applies differ from the files, so that they have to be built.
pub fn changes(owner: Option<&Owner>, inputs: &[Input]) -> bool {
    let fields = ["targetNamespace", "patches", "components", "namePrefix", "nameSuffix"];
    owner.is_some_and(|owner| fields.iter().any(|field| owner.spec.get(field).is_some()))
        || inputs.iter().any(|input| {
            let source = &input.file.source;
            // kustomize reads a bare `yes` as a string, and quotes the value of an annotation.
            let is_read_otherwise = |node: &Node| {
                node.as_bool().is_some_and(|flag| !source.slice(node.span).eq_ignore_ascii_case(&flag.to_string()))
            };
            let mut differs = matches!(filled_in(owner, &source.text), Cow::Owned(text) if text != source.text);
            for object in &input.file.objects {
                differs |= object.annotations().entries().iter().any(|entry| entry.value.as_str().is_none());
                object.root.walk(&mut |node| differs |= is_read_otherwise(node));
            }
            differs
        })
}

/// One document of a build, with the variables filled in that the Kustomization itself gives.
pub fn substitute(owner: Option<&Owner>, document: String) -> String {
    if document.contains("kustomize.toolkit.fluxcd.io/substitute: disabled") {
        return document;
    }
    filled_in(owner, &document).into_owned()
}

fn filled_in<'a>(owner: Option<&Owner>, text: &'a str) -> Cow<'a, str> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\$|\$\{(\w+)(?::?[=-]([^{}$]*))?\}").expect("the pattern is valid"));
    let owner = owner.filter(|owner| owner.applier == Applier::Flux && text.contains("${"));
    let Some((owner, post_build)) = owner.and_then(|owner| Some((owner, owner.spec.get("postBuild")?))) else {
        return text.into();
    };
    let is_all_known = post_build.get("substituteFrom").is_none() && !owner.repository.may_patch("postBuild");
    VARIABLE.replace_all(text, |found: &Captures| {
        let given = found.get(1).and_then(|name| post_build["substitute"][name.as_str()].as_str());
        let default = found.get(2).filter(|_| is_all_known).map(|default| default.as_str());
        given.filter(|value| !value.is_empty()).or(default).or(given).unwrap_or(&found[0]).to_owned()
    })
}
