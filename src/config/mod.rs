//! Reads `.kubeorder.yaml`, and resolves its paths, globs and names.

pub mod baseline;
mod format;
pub mod policy;
mod settings;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobBuilder, GlobSet};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::base::paths::{absolute, path_text};
use crate::base::source::{Source, Span, file_name};
use crate::base::wording;
use crate::config::policy::{Level, Levels};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::kubernetes;
use crate::kube::needs::Declaration;
use crate::set::existing::NamePattern;
use crate::set::placeholders::Placeholders;
use crate::system::folder::Spelling;
use crate::system::{Error, Files};
use crate::yaml::{self, Node};
pub use baseline::Baseline;
use format::Word;
pub use policy::Policy;
pub use settings::{Flags, Programs, Settings, SettingsLayer};

pub const CONFIG_FILE: &str = ".kubeorder.yaml";

#[derive(Default)]
pub struct Config {
    pub defaults: SettingsLayer,
    pub sets: Vec<ConfiguredSet>,
    pub exclude: Arc<GlobSet>,
    pub levels: Vec<Levels>,
    pub fail_on: Option<Severity>,
    pub baseline: Option<PathBuf>,
    pub since: Option<String>,
    pub declarations: Vec<Declaration>,
    pub placeholders: Placeholders,
}

impl Config {
    pub fn existing(&self) -> impl Iterator<Item = &PathBuf> {
        self.sets
            .iter()
            .map(|set| &set.layer)
            .chain([&self.defaults])
            .flat_map(|layer| &layer.existing)
    }

    /// Every file and folder that the config names.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let layers = self
            .sets
            .iter()
            .map(|set| &set.layer)
            .chain([&self.defaults]);
        let read = layers.flat_map(|layer| [&layer.existing, &layer.schemas, &layer.values]);
        self.sets.iter().map(|set| &set.paths).chain(read).flatten()
    }
}

pub struct ConfiguredSet {
    pub paths: Vec<PathBuf>,
    pub after: Vec<usize>,
    pub layer: SettingsLayer,
}

/// `path` is absolute.
pub(super) fn read(path: &Path, spelling: &Spelling, files: &Files) -> Result<Config, Error> {
    let source = files.source(&spelling.show(path))?;
    ConfigReader {
        source,
        folder: absolute(&path.join("..")),
        spelling,
        files,
    }
    .config()
}

/// serde gives typed values with no spans, so each is paired with its node from our own reader.
struct ConfigReader<'a> {
    source: Arc<Source>,
    folder: PathBuf,
    spelling: &'a Spelling,
    files: &'a Files,
}

impl ConfigReader<'_> {
    fn invalid(&self, span: Span, message: impl Into<String>, help: Option<String>) -> Error {
        let diagnostic = Diagnostic::new(
            Rule::InvalidConfig,
            Severity::Error,
            self.source.at(span),
            message,
        );
        Error::Config(Box::new(Diagnostic { help, ..diagnostic }))
    }

    fn config(&self) -> Result<Config, Error> {
        let documents = yaml::read(&self.source.text);
        if let Some(repeat) = documents
            .iter()
            .flat_map(|document| &document.duplicates)
            .next()
        {
            return Err(self.invalid(
                repeat.second,
                format!("`{}` is given twice", repeat.key),
                None,
            ));
        }
        let mut roots = documents.into_iter().map(|document| document.root);
        let root = match roots.find(|root| !root.as_ref().is_ok_and(Node::is_null)) {
            Some(root) => root.map_err(|error| self.invalid(error.span, error.problem, None))?,
            None => yaml::ABSENT.clone(),
        };
        let file = format::parse(&self.source.text).map_err(|error| {
            self.invalid(token_at(&root, error.offset), error.message, error.help)
        })?;

        let format::WrittenConfig {
            applier,
            platform,
            kubernetes_version,
            release_name,
            openshift_version,
            namespace,
            existing,
            schemas,
            ..
        } = file;
        let top = format::SetSection {
            applier,
            platform,
            kubernetes_version,
            release_name,
            openshift_version,
            namespace,
            existing,
            schemas,
            ..Default::default()
        };
        let mut levels = vec![Levels {
            paths: None,
            rules: levels_by_rule(&file.rules),
        }];
        for (written, node) in with_nodes(&file.overrides, &root["overrides"]) {
            levels.push(Levels {
                paths: Some(self.globs(&written.paths, &node["paths"])?),
                rules: levels_by_rule(&written.rules),
            });
        }
        Ok(Config {
            defaults: self.layer(&top, &root)?,
            sets: self.sets(&file.sets, &root["sets"])?,
            exclude: Arc::new(self.globs(&file.exclude, &root["exclude"])?),
            levels,
            fail_on: file.fail_on.map(|Word(severity)| severity),
            baseline: file.baseline.map(|path| self.folder.join(path)),
            since: file.since,
            declarations: self.declarations(&file.kinds, &root["kinds"])?,
            placeholders: self.placeholders(&file.placeholders, &root["placeholders"])?,
        })
    }

    fn sets(&self, sets: &[format::SetSection], list: &Node) -> Result<Vec<ConfiguredSet>, Error> {
        let named = sets
            .iter()
            .enumerate()
            .rev()
            .filter_map(|(index, set)| Some((set.name.as_deref()?, index)));
        let first_by_name: FxHashMap<&str, usize> = named.collect();
        let mut resolved = Vec::new();
        for (index, (set, node)) in with_nodes(sets, list).enumerate() {
            if let Some(name) = set.name.as_deref()
                && first_by_name[name] != index
            {
                return Err(self.invalid(
                    node["name"].span,
                    format!("two sets are named `{name}`"),
                    None,
                ));
            }
            if set.paths.is_empty() {
                return Err(self.invalid(
                    node["paths"].span,
                    "a set needs at least one path",
                    None,
                ));
            }
            let mut after = Vec::new();
            for (name, node) in with_nodes(&set.after, &node["after"]) {
                let Some(&earlier) = first_by_name.get(name.as_str()) else {
                    return Err(self.unknown_set(name, node, sets));
                };
                after.push(earlier);
            }
            let paths = self.paths(&set.paths, &node["paths"])?;
            resolved.push(ConfiguredSet {
                paths,
                after,
                layer: self.layer(set, node)?,
            });
        }
        if let Some(index) = first_in_cycle(&resolved) {
            let span = list.items().get(index).unwrap_or(list)["after"].span;
            return Err(self.invalid(span, "by way of `after`, this set comes after itself", None));
        }
        Ok(resolved)
    }

    fn unknown_set(&self, name: &str, node: &Node, sets: &[format::SetSection]) -> Error {
        let names: Vec<&str> = sets.iter().filter_map(|set| set.name.as_deref()).collect();
        let help = if names.is_empty() {
            "give that set a `name`".to_owned()
        } else {
            format::choose(name, &names)
        };
        self.invalid(node.span, format!("no set is named `{name}`"), Some(help))
    }

    fn layer(&self, set: &format::SetSection, node: &Node) -> Result<SettingsLayer, Error> {
        let mut layer = SettingsLayer {
            applier: set.applier.map(|Word(applier)| applier),
            platform: set.platform.map(|Word(platform)| platform),
            version: set.kubernetes_version.map(|Word(version)| version),
            openshift_version: set.openshift_version.map(|Word(release)| release),
            namespace: set.namespace.clone(),
            release_name: set.release_name.clone(),
            schemas: self.paths(&set.schemas, &node["schemas"])?,
            values: self.paths(&set.values, &node["values"])?,
            ..SettingsLayer::default()
        };
        for (existing, node) in with_nodes(&set.existing, &node["existing"]) {
            match existing {
                format::Existing {
                    path: Some(path),
                    group: None,
                    kind: None,
                    namespace: None,
                    name: None,
                } => {
                    layer.existing.push(self.path(path, &node["path"])?);
                }
                format::Existing {
                    path: None,
                    group,
                    kind: Some(kind),
                    namespace,
                    name: Some(name),
                } => {
                    self.check_kind(group.as_deref(), kind, node)?;
                    let name = Glob::new(name)
                        .map_err(|error| self.bad_glob(&node["name"], &error))?
                        .compile_matcher();
                    layer.existing_names.push(NamePattern {
                        group: group.clone(),
                        kind: kind.clone(),
                        namespace: namespace.clone(),
                        name,
                    });
                }
                _ => {
                    return Err(self.invalid(
                        node.span,
                        "give either `path` alone, or `kind` and `name`",
                        None,
                    ));
                }
            }
        }
        Ok(layer)
    }

    fn declarations(&self, kinds: &[Declaration], list: &Node) -> Result<Vec<Declaration>, Error> {
        for (kind, node) in with_nodes(kinds, list) {
            self.check_kind(Some(&kind.group), &kind.kind, node)?;
            let provided = with_nodes(&kind.provides, &node["provides"]);
            for (target, node) in provided.chain(with_nodes(&kind.references, &node["references"]))
            {
                self.check_kind(Some(&target.group), &target.kind, node)?;
                for field in node
                    .entries()
                    .iter()
                    .filter(|entry| entry.key.ends_with("-field"))
                {
                    self.check_field(&field.value)?;
                }
            }
        }
        Ok(kinds.to_vec())
    }

    fn placeholders(&self, patterns: &[String], list: &Node) -> Result<Placeholders, Error> {
        let compiled =
            with_nodes(patterns, list).map(|(pattern, node)| self.placeholder(pattern, node));
        Ok(Placeholders(compiled.collect::<Result<_, _>>()?))
    }

    fn placeholder(&self, pattern: &str, node: &Node) -> Result<Regex, Error> {
        match Regex::new(pattern) {
            Ok(regex) if regex.is_match("") => {
                let help = "a placeholder must match some text: write `+` for `*`".to_owned();
                Err(self.invalid(
                    node.span,
                    "this matches the empty text, so no value would be checked",
                    Some(help),
                ))
            }
            Ok(regex) => Ok(regex),
            Err(error) => Err(self.invalid(
                node.span,
                "this is no regular expression",
                Some(error.to_string()),
            )),
        }
    }

    /// A mistyped kind would match nothing, and the setting would silently have no effect.
    fn check_kind(&self, group: Option<&str>, kind: &str, node: &Node) -> Result<(), Error> {
        if let Some((bare, _)) = group.and_then(|group| group.split_once('/')) {
            return Err(self.invalid(
                node["group"].span,
                "a group has no version",
                Some(format!("write `{bare}`")),
            ));
        }
        let namesake = kubernetes::apis().find(|api| api.kind == kind);
        let similar = wording::nearest(kind, kubernetes::apis().map(|api| api.kind));
        let help = match (group, namesake, similar) {
            (Some(group), ..)
                if group.contains('.') || !kubernetes::versions(group, kind).is_empty() =>
            {
                return Ok(());
            }
            (None, Some(_), _) | (None, None, None) => return Ok(()),
            (Some(_), Some(api), _) => format!("write `group: \"{}\"`", api.group),
            (_, None, Some(meant)) => format!("did you mean `{meant}`? If not, give its `group`"),
            (Some(_), None, None) => "give its `group`".to_owned(),
        };
        Err(self.invalid(
            node["kind"].span,
            format!("there is no kind `{kind}` in this group"),
            Some(help),
        ))
    }

    fn check_field(&self, node: &Node) -> Result<(), Error> {
        if node.as_str().is_some_and(|field| {
            field
                .split('.')
                .any(|key| key.is_empty() || key.contains(['[', '$', '*']))
        }) {
            let help = "write it as `spec.users.secretName`; a list on the way stands for each of its items";
            return Err(self.invalid(
                node.span,
                "a field is keys joined by dots",
                Some(help.to_owned()),
            ));
        }
        Ok(())
    }

    fn paths(&self, paths: &[String], list: &Node) -> Result<Vec<PathBuf>, Error> {
        with_nodes(paths, list)
            .map(|(path, node)| self.path(path, node))
            .collect()
    }

    fn path(&self, written: &str, node: &Node) -> Result<PathBuf, Error> {
        let path = self.folder.join(written);
        if self.files.exists(&path) {
            return Ok(self.spelling.show(&absolute(&path)));
        }
        let names = names_beside(&path);
        let help = match wording::nearest(file_name(&path), names.iter().map(String::as_str)) {
            Some(meant) => {
                wording::did_you_mean(path_text(&Path::new(written).with_file_name(meant)))
            }
            None => "a path starts at the folder of this file, and is no glob".to_owned(),
        };
        Err(self.invalid(
            node.span,
            format!("there is no file or folder `{written}`"),
            Some(help),
        ))
    }

    /// As in `.gitignore`, a pattern with no slash inside it matches at any depth, and a folder
    /// stands for all in it.
    fn globs(&self, patterns: &[String], list: &Node) -> Result<GlobSet, Error> {
        let mut globs = GlobSet::builder();
        let folder = globset::escape(path_text(&self.folder).trim_end_matches('/'));
        for (pattern, node) in with_nodes(patterns, list) {
            let pattern = pattern.trim_end_matches('/');
            if pattern.is_empty()
                || pattern.starts_with('!')
                || pattern.split('/').any(|part| part == "..")
            {
                return Err(self.invalid(
                    node.span,
                    "a pattern cannot be empty, start with `!` or hold `..`",
                    None,
                ));
            }
            let depth = if pattern.contains('/') { "" } else { "**/" };
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            for inside in ["", "/**"] {
                let whole = format!("{folder}/{depth}{pattern}{inside}");
                let glob = GlobBuilder::new(&whole)
                    .literal_separator(true)
                    .backslash_escape(false)
                    .build();
                globs.add(glob.map_err(|error| self.bad_glob(node, &error))?);
            }
        }
        globs.build().map_err(|error| self.bad_glob(list, &error))
    }

    fn bad_glob(&self, node: &Node, error: &globset::Error) -> Error {
        self.invalid(
            node.span,
            format!("this is no glob: {}", error.kind()),
            None,
        )
    }
}

fn levels_by_rule(rules: &format::Rules) -> FxHashMap<Rule, Level> {
    rules
        .iter()
        .map(|(Word(rule), Word(level))| (*rule, *level))
        .collect()
}

/// Where the two readers disagree on a list, the list itself stands in for an item.
fn with_nodes<'a, T>(values: &'a [T], list: &'a Node) -> impl Iterator<Item = (&'a T, &'a Node)> {
    values
        .iter()
        .zip(list.items().iter().chain(std::iter::repeat(list)))
}

/// The names in the folder that holds `path`.
fn names_beside(path: &Path) -> Vec<String> {
    let Some(Ok(entries)) = path.parent().map(Path::read_dir) else {
        return Vec::new();
    };
    entries
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}

/// The innermost key or value that starts at `offset`.
fn token_at(root: &Node, offset: usize) -> Span {
    let mut spans = Vec::new();
    root.walk(&mut |node| {
        spans.extend(
            node.entries()
                .iter()
                .map(|entry| entry.key_span)
                .chain([node.span]),
        );
    });
    let starting = spans
        .into_iter()
        .filter(|span| span.start as usize == offset);
    starting.min().unwrap_or(Span::new(offset, offset))
}

fn first_in_cycle(sets: &[ConfiguredSet]) -> Option<usize> {
    let edges = sets
        .iter()
        .enumerate()
        .flat_map(|(index, set)| set.after.iter().map(move |&earlier| (index, earlier)));
    let graph = DiGraph::<(), (), usize>::from_edges(edges);
    let cycles = kosaraju_scc(&graph)
        .into_iter()
        .filter(|part| part.len() > 1 || graph.contains_edge(part[0], part[0]));
    cycles.flatten().map(NodeIndex::index).min()
}
