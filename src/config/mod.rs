//! Reads `.kubeorder.yaml`, and resolves its paths, globs and names.

pub mod baseline;
mod clusters;
mod format;
mod paths;
pub mod policy;
mod sets;
mod settings;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSet};
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::base::paths::absolute;
use crate::base::source::{Source, Span};
use crate::base::wording;
use crate::config::policy::{Level, Levels};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::kubernetes;
use crate::kube::needs::Declaration;
use crate::owners::argocd::RegisteredCluster;
use crate::set::existing::NamePattern;
use crate::set::placeholders::Placeholders;
use crate::system::folder::Spelling;
use crate::system::{Error, Files};
use crate::yaml::{self, Node};
pub use baseline::Baseline;
pub use clusters::ConfiguredCluster;
use format::Word;
pub use format::choose;
pub use policy::Policy;
pub use sets::ConfiguredSet;
pub use settings::{Flags, Programs, Settings, SettingsLayer};

pub const CONFIG_FILE: &str = ".kubeorder.yaml";

#[derive(Default)]
pub struct Config {
    pub defaults: SettingsLayer,
    /// Whether `sets` adds to what discovery finds.
    discover: bool,
    pub sets: Vec<ConfiguredSet>,
    pub clusters: Vec<ConfiguredCluster>,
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
        self.layers().flat_map(|layer| &layer.existing)
    }

    /// Every file and folder that the config names.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        let of_layers = self
            .layers()
            .flat_map(|layer| [&layer.existing, &layer.schemas, &layer.values]);
        let of_clusters = self
            .clusters
            .iter()
            .flat_map(|cluster| [&cluster.roots, &cluster.values]);
        let of_sets = self.sets.iter().map(|set| &set.paths);
        of_sets.chain(of_layers).chain(of_clusters).flatten()
    }

    /// Whether the sets are to be found, rather than only taken from `sets`.
    pub fn discovers(&self) -> bool {
        self.discover || self.sets.is_empty()
    }

    /// The clusters that have `labels`. Only those are meant for a cluster generator.
    pub fn registered_clusters(&self) -> Vec<Arc<RegisteredCluster>> {
        self.clusters
            .iter()
            .filter_map(ConfiguredCluster::registered)
            .collect()
    }

    pub fn cluster(&self, name: &str) -> Option<&ConfiguredCluster> {
        self.clusters.iter().find(|cluster| *cluster.name == *name)
    }

    fn layers(&self) -> impl Iterator<Item = &SettingsLayer> {
        let of_sets = self.sets.iter().map(|set| &set.layer);
        let of_clusters = self.clusters.iter().map(|cluster| &cluster.layer);
        of_sets.chain(of_clusters).chain([&self.defaults])
    }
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
            server_side,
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
            server_side,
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
            discover: file.discover,
            sets: self.sets(&file.sets, &root["sets"])?,
            clusters: self.clusters(&file.clusters, &root["clusters"])?,
            exclude: Arc::new(self.globs(&file.exclude, &root["exclude"])?),
            levels,
            fail_on: file.fail_on.map(|Word(severity)| severity),
            baseline: file.baseline.map(|path| self.folder.join(path)),
            since: file.since,
            declarations: self.declarations(&file.kinds, &root["kinds"])?,
            placeholders: self.placeholders(&file.placeholders, &root["placeholders"])?,
        })
    }

    fn layer(&self, set: &format::SetSection, node: &Node) -> Result<SettingsLayer, Error> {
        let mut layer = SettingsLayer {
            applier: set.applier.map(|Word(applier)| applier),
            platform: set.platform.map(|Word(platform)| platform),
            version: set.kubernetes_version.map(|Word(version)| version),
            openshift_version: set.openshift_version.map(|Word(release)| release),
            namespace: set.namespace.clone(),
            release_name: set.release_name.clone(),
            is_server_side: set.server_side,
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
