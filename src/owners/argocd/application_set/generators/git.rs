//! The git generator: an element for each folder, or for each mapping in a file.
//!
//! Follows Argo CD's `applicationset/generators/git.go`.

use std::path::Path;

use globset::GlobMatcher;

use super::{Certainty, Element, Expander, Generator, MAX_APPLICATIONS};
use crate::base::paths::path_text;
use crate::base::source::{Span, file_name};
use crate::owners::argocd::ApplicationFault;
use crate::owners::argocd::application_set::element::Marker;
use crate::owners::argocd::application_set::functions::normalize;
use crate::owners::argocd::glob::GlobDialect;
use crate::owners::template::{Dict, TemplateValue, from_yaml};
use crate::owners::{STAND_IN, version_text};
use crate::yaml::Node;

/// What compiling a pattern costs of the budget, and how many paths are matched in one step.
const STEPS_TO_COMPILE: usize = 200;
const PATHS_PER_STEP: usize = 8;

pub fn elements(expander: &mut Expander, generator: Generator) -> Vec<Element> {
    let git = generator.spec;
    let lists_folders = !git["directories"].items().is_empty();
    let items = git[if lists_folders {
        "directories"
    } else {
        "files"
    }]
    .items();
    if items.is_empty() {
        let problem = "this generator has neither `directories` nor `files`";
        expander.fail(
            generator.span,
            problem,
            "give it a `path` under one of them",
        );
        return generator.failed();
    }
    let is_unknown = |item: &Node| {
        let path = Marker::erased(item["path"].text());
        path == STAND_IN || path.contains("${")
    };
    if !expander.checkout.may_be_at(git["repoURL"].text()) || items.iter().any(is_unknown) {
        return expander.unknown_elements(generator);
    }
    let certainty = if items.iter().any(|it| it["path"].text().contains(STAND_IN)) {
        Certainty::Presumed
    } else if is_main_branch(&git["revision"]) {
        Certainty::Sure
    } else {
        Certainty::Likely
    };
    let mut elements = Vec::new();
    for (path, span) in matching_paths(expander, items, lists_folders) {
        let found = if lists_folders {
            let words = format!("the folder {}", path_text(path));
            vec![Element::new(Dict::default(), span, &words).at_most(certainty)]
        } else {
            in_file(expander, path, span, certainty)
        };
        for mut element in found {
            add_path(expander, git, path, lists_folders, &mut element.parameters);
            elements.push(expander.with_values(generator, element));
        }
        if elements.len() > MAX_APPLICATIONS || expander.budget.is_spent() {
            break;
        }
    }
    elements
}

/// Another branch may have other files than the checkout.
fn is_main_branch(revision: &Node) -> bool {
    matches!(
        version_text(revision).trim_start_matches("refs/heads/"),
        "" | "HEAD" | "main" | "master"
    )
}

/// Each with the place of the pattern that takes it. An exclusion wins wherever it stands.
fn matching_paths<'a>(
    expander: &Expander<'a>,
    items: &[Node],
    lists_folders: bool,
) -> Vec<(&'a Path, Span)> {
    let checkout = expander.checkout;
    let (mut paths, dialect) = if lists_folders {
        (checkout.folders(), GlobDialect::PathMatch)
    } else if checkout.has_new_globbing() {
        (checkout.files(), GlobDialect::DoubleStar)
    } else {
        (checkout.files(), GlobDialect::Pathspec)
    };
    let steps = items.len() * (STEPS_TO_COMPILE + paths.len() / PATHS_PER_STEP);
    if !expander.budget.spend(steps) {
        return Vec::new();
    }
    if lists_folders {
        paths.retain(|path| !path.as_os_str().is_empty() && !is_hidden(path));
    }
    let (excluded, included): (Vec<_>, Vec<_>) = items
        .iter()
        .map(|item| PathPattern::new(item, dialect))
        .partition(|pattern| pattern.excludes);
    let mut found = Vec::new();
    for path in paths {
        if let Some(pattern) = included.iter().find(|pattern| pattern.takes(path))
            && !excluded.iter().any(|pattern| pattern.takes(path))
        {
            found.push((path, pattern.span));
        }
    }
    found
}

fn is_hidden(folder: &Path) -> bool {
    folder
        .iter()
        .any(|part| part.as_encoded_bytes().starts_with(b"."))
}

struct PathPattern {
    matcher: Option<GlobMatcher>,
    /// git takes a pattern also as the name of a folder, with all that is in it.
    folder: Option<String>,
    excludes: bool,
    span: Span,
}

impl PathPattern {
    /// An unknown part matches anything.
    fn new(item: &Node, dialect: GlobDialect) -> Self {
        let written = Marker::erased(item["path"].text()).replace(STAND_IN, "*");
        let pattern = match dialect {
            GlobDialect::PathMatch => &written,
            _ => written.trim_start_matches("./"),
        };
        Self {
            matcher: dialect.compile(pattern),
            folder: match (dialect, pattern) {
                (GlobDialect::Pathspec, ".") => Some(String::new()),
                (GlobDialect::Pathspec, _) => Some(pattern.to_owned()),
                _ => None,
            },
            excludes: item["exclude"].is_true(),
            span: item["path"].span,
        }
    }

    fn takes(&self, path: &Path) -> bool {
        self.matcher.as_ref().is_some_and(|it| it.is_match(path))
            || self.folder.as_ref().is_some_and(|it| path.starts_with(it))
    }
}

fn in_file(expander: &mut Expander, file: &Path, span: Span, certainty: Certainty) -> Vec<Element> {
    let Some(source) = expander.checkout.read(file) else {
        return Vec::new();
    };
    expander.budget.spend_on_text(&source.text);
    let words = format!("the file {}", path_text(file));
    let element = |parameters| Element::new(parameters, span, &words).at_most(certainty);
    let root = from_yaml(&source.text);
    let items = match &root {
        Ok(list) if list.is_sequence() => list.items(),
        Ok(single) => std::slice::from_ref(single),
        Err(_) => &[],
    };
    if root.is_err() || !items.iter().all(|it| it.is_mapping() || it.is_null()) {
        let problem = format!("{words} is not a mapping, or a list of them, in YAML or JSON");
        let fault = ApplicationFault::new(span, problem, "correct it, or narrow the pattern");
        expander.fail_for(&element(Dict::default()), &fault);
        return vec![element(Dict::open()).at_most(Certainty::Doubtful)];
    }
    let mut elements = Vec::new();
    for item in items.iter().take(MAX_APPLICATIONS + 1) {
        let mut parameters = Dict::of_node(item);
        // A parameter may end up in any message.
        if item["kind"].text() == "Secret" {
            parameters
                .entries
                .retain(|key, _| key != "data" && key != "stringData");
            parameters.is_open = true;
        }
        if !expander.is_go() {
            for (key, value) in std::mem::take(&mut parameters.entries) {
                flatten(expander, key, &value, &mut parameters);
            }
        }
        elements.push(element(parameters));
    }
    elements
}

/// Adds each scalar as text, under its keys and positions joined by dots.
fn flatten(expander: &Expander, name: String, value: &TemplateValue, flat: &mut Dict) {
    if !expander.budget.spend_on_text(&name) {
        flat.is_open = true;
        return;
    }
    match value {
        TemplateValue::Map(dict) => {
            for (key, item) in &dict.entries {
                flatten(expander, format!("{name}.{key}"), item, flat);
            }
        }
        TemplateValue::List(items) => {
            for (position, item) in items.iter().enumerate() {
                flatten(expander, format!("{name}.{position}"), item, flat);
            }
        }
        scalar => flat.insert(name, scalar.printed()),
    }
}

fn add_path(expander: &Expander, git: &Node, path: &Path, is_folder: bool, parameters: &mut Dict) {
    let mut parts = Dict::default();
    let mut folder = path_text(path);
    if !is_folder {
        parts.insert("filename", file_name(path));
        parts.insert("filenameNormalized", normalize(file_name(path)));
        let parent = folder.rsplit_once('/').map_or(".", |(parent, _)| parent);
        folder = parent.to_owned().into();
    }
    let basename = folder.rsplit('/').next().unwrap_or_default();
    parts.insert("basename", basename);
    parts.insert("basenameNormalized", normalize(basename));
    let prefix = git["pathParamPrefix"].text();
    if expander.is_go() {
        parts.insert("path", &*folder);
        parts.insert("segments", folder.split('/').collect::<TemplateValue>());
        if prefix.is_empty() {
            parameters.insert("path", parts);
        } else {
            let mut outer = Dict::default();
            outer.insert("path", parts);
            parameters.insert(prefix, outer);
        }
        return;
    }
    let name = match prefix {
        "" => "path".to_owned(),
        _ => format!("{prefix}.path"),
    };
    for (position, segment) in folder.split('/').enumerate() {
        parameters.insert(format!("{name}[{position}]"), segment);
    }
    expander.add_group(parameters, &name, parts);
    parameters.insert(name, &*folder);
}
