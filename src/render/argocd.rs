//! An Application's source as Argo CD's repository server reads it, and what it tells Helm.
//!
//! Follows `GetAppSourceType` and `helmTemplate` in Argo CD's `reposerver/repository/repository.go`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use globset::GlobBuilder;
use regex::{Captures, Regex};
use serde_json::Value;

use super::boundary::{Boundary, leads_out};
use super::helm::Release;
use super::overrides::list;
use super::{Failure, build_failed, unrendered};
use crate::base::paths::{absolute, tidy};
use crate::base::source::Location;
use crate::base::wording;
use crate::set::owner::{Owner, UNKNOWN};
use crate::set::source_map::{Layer, Rendering};
use crate::system::folder::Folder;
use crate::system::{Files, git};
use crate::yaml::{self, Node};

/// Stands for the commit that is deployed, in `$ARGOCD_APP_REVISION`.
const REVISION: &str = "abcdef0123456789abcdef0123456789abcdef01";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceType {
    Plugin,
    Helm,
    Kustomize,
    Directory,
}

impl SourceType {
    const ALL: [Self; 4] = [Self::Plugin, Self::Helm, Self::Kustomize, Self::Directory];

    fn key(self) -> &'static str {
        match self {
            Self::Plugin => "plugin",
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
            Self::Directory => "directory",
        }
    }

    /// Those that a source asks for. Argo CD first drops a section that sets nothing, unless it is `plugin`.
    pub fn asked_by(source: &Value) -> Vec<Self> {
        let is_asked = |kind: &Self| match kind {
            Self::Plugin => source[kind.key()].is_object(),
            _ => sets_anything(&source[kind.key()]),
        };
        Self::ALL.into_iter().filter(is_asked).collect()
    }
}

fn sets_anything(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(sets_anything),
        Value::Bool(true) | Value::Number(_) => true,
    }
}

pub(super) struct Application<'a> {
    pub owner: &'a Owner,
    /// The Application's source, with the `.argocd-source` files of its folder merged in.
    pub source: Value,
    /// Where `source` is written, from the weakest to the strongest.
    pub parts: Vec<Layer>,
    boundary: Boundary,
}

impl<'a> Application<'a> {
    pub fn read(owner: &'a Owner, folder: &Folder, files: &Files, boundary: Boundary) -> Result<Self, Failure> {
        let own = Layer { source: Arc::clone(&owner.object.source), root: owner.source.clone() };
        let mut application = Self { owner, source: owner.source.to_json(), parts: vec![own], boundary };
        for path in source_files(owner, &folder.given) {
            if application.boundary.excludes(&path) {
                return Err(leads_out(owner.object.at_name(), &path.to_string_lossy()).into());
            }
            let Ok(source) = files.source(&path) else { continue };
            let Some(document) = yaml::read(&source.text).into_iter().next() else { continue };
            let root = document.root.map_err(|error| {
                let message = format!("Argo CD cannot read this file: {}", error.problem);
                build_failed(source.at(error.span), message, "correct the YAML")
            })?;
            if root.is_mapping() {
                merge(&mut application.source, &root);
                application.parts.push(Layer { source, root });
            }
        }
        Ok(application)
    }

    /// None leaves it to the files in the folder.
    pub fn source_type(&self) -> Result<Option<SourceType>, Failure> {
        match SourceType::asked_by(&self.source).as_slice() {
            asked @ [_, second, ..] => {
                let keys = wording::list(asked.iter().map(|kind| format!("`{}`", kind.key())), "and");
                let message = format!("Argo CD refuses a source that has {keys}");
                Err(build_failed(self.at_section(*second), message, "keep one of them"))
            }
            asked => Ok(asked.first().copied()),
        }
    }

    /// The key that asks for this type of source.
    pub fn at_section(&self, kind: SourceType) -> Location {
        let at_key = |part: &Layer| Some(part.source.at(part.root.entry(kind.key())?.key_span));
        self.parts.iter().rev().find_map(at_key).unwrap_or_else(|| self.owner.object.at_name())
    }

    fn at_text(&self, text: &str) -> Location {
        let mut found = None;
        for part in &self.parts {
            part.root["helm"].walk(&mut |node| {
                if node.text() == text {
                    found = Some(part.source.at(node.span));
                }
            });
        }
        found.unwrap_or_else(|| self.owner.object.at_name())
    }

    /// Fills in Argo CD's build environment. Any other variable becomes empty, and `$$` is a `$`.
    pub fn expand(&self, text: &str) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\$(?:\{([^}]*)\}|([*#$@!?0-9-]|[A-Za-z_][A-Za-z0-9_]*))").expect("the pattern is valid")
        });
        let Owner { spec, source, .. } = self.owner;
        let value = |found: &Captures| match found.get(1).or(found.get(2)).map_or("", |name| name.as_str()) {
            "$" => "$",
            "ARGOCD_APP_NAME" => name(self.owner).unwrap_or("release"),
            "ARGOCD_APP_NAMESPACE" => self.owner.namespace.as_deref().unwrap_or("default"),
            "ARGOCD_APP_PROJECT_NAME" => spec["project"].text(),
            "ARGOCD_APP_REVISION" => REVISION,
            "ARGOCD_APP_REVISION_SHORT" => &REVISION[..7],
            "ARGOCD_APP_REVISION_SHORT_8" => &REVISION[..8],
            "ARGOCD_APP_SOURCE_REPO_URL" => source["repoURL"].text(),
            "ARGOCD_APP_SOURCE_PATH" => source["path"].text(),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => source["targetRevision"].text(),
            _ => "",
        };
        VARIABLE.replace_all(text, value).into_owned()
    }

    /// Tells `release` what the source says about the chart in `folder`.
    pub fn configure(&self, release: &mut Release, folder: &Folder, rendering: &mut Rendering) -> Result<(), Failure> {
        let helm = &self.source["helm"];
        let known = |key: &str| helm[key].as_str().filter(|text| !text.is_empty() && !text.contains("{{"));
        known("releaseName").or(name(self.owner)).into_iter().for_each(|name| name.clone_into(&mut release.name));
        known("namespace").into_iter().for_each(|namespace| namespace.clone_into(&mut release.namespace));
        release.flags.extend(known("kubeVersion").map(|version| format!("--kube-version={version}")));
        release.api_versions = texts(&helm["apiVersions"]).map(str::to_owned).collect();
        release.skips_crds = helm["skipCrds"] == true;
        for (key, flag) in [("skipSchemaValidation", "--skip-schema-validation"), ("skipTests", "--skip-tests")] {
            release.flags.extend((helm[key] == true).then(|| flag.to_owned()));
        }

        self.values_files(&folder.real)?.iter().for_each(|path| release.add_values_file(folder.show(path)));
        match (&helm["valuesObject"], helm["values"].as_str()) {
            (Value::Null, None) => {}
            (Value::Null, Some(text)) => release.add_values(text.to_owned()),
            (values, _) => release.add_values(values.to_string()),
        }
        self.parts.iter().for_each(|part| rendering.secrets.add_values(&part.root["helm"]["parameters"]));
        for parameter in list(&helm["parameters"]) {
            let flag = if parameter["forceString"] == true { "--set-string" } else { "--set" };
            let value = escape_commas(&self.expand(text(&parameter["value"])));
            release.flags.push(format!("{flag}={}={value}", text(&parameter["name"])));
        }
        for parameter in list(&helm["fileParameters"]) {
            let written = text(&parameter["path"]);
            let path = self.resolve(written, &folder.real)?;
            if !path.is_file() {
                return Err(self.missing(written, "correct the path"));
            }
            self.require_within_boundary(written, &path)?;
            rendering.files.push(folder.show(&path));
            release.file_parameters.push((text(&parameter["name"]).to_owned(), path));
        }
        Ok(())
    }

    /// The values files, lowest precedence first. A file that `valueFiles` lists by name keeps that position, even if a
    /// glob matches it too.
    fn values_files(&self, chart: &Path) -> Result<Vec<PathBuf>, Failure> {
        let helm = &self.source["helm"];
        let resolve = |written| Ok((written, self.resolve(written, chart)?));
        let named = texts(&helm["valueFiles"]).map(resolve).collect::<Result<Vec<_>, Failure>>()?;
        let mut paths: Vec<PathBuf> = Vec::new();
        for (written, path) in &named {
            let found =
                if is_glob(written) { matches(path) } else { Vec::from_iter(path.is_file().then(|| path.clone())) };
            if found.is_empty() && helm["ignoreMissingValueFiles"] != true {
                return Err(self.missing(written, "correct the path, or set `ignoreMissingValueFiles: true`"));
            }
            for file in found {
                self.require_within_boundary(written, &file)?;
                let is_named_elsewhere = file != *path && named.iter().any(|(_, other)| *other == file);
                if !is_named_elsewhere && !paths.contains(&file) {
                    paths.push(file);
                }
            }
        }
        Ok(paths)
    }

    /// The absolute path of a file that the source names. `chart` is absolute.
    fn resolve(&self, written: &str, chart: &Path) -> Result<PathBuf, Failure> {
        let elsewhere = || {
            let cause = format!("{} names the file {written}, which is not in this repository", *self.owner.object);
            Err(unrendered(cause, "get a copy, and check the chart with --applier helm and --values"))
        };
        if written.contains("://") || written.contains("{{") {
            return elsewhere();
        }
        let file = absolute(&self.owner.object.source.path);
        // A chart that was synced lies outside the repository.
        let root = git::repository_root(&file).or(git::repository_root(chart)).unwrap_or(chart);
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let is_named = |source: &&Node| first.strip_prefix('$') == Some(source["ref"].text());
        let path = match self.owner.spec["sources"].items().iter().find(is_named) {
            Some(other) if !self.is_this_repository(other["repoURL"].text(), root) => return elsewhere(),
            Some(_) => format!("/{}", self.expand(rest)),
            None => self.expand(written),
        };
        Ok(tidy(&path.strip_prefix('/').map_or_else(|| chart.join(&path), |from_root| root.join(from_root))))
    }

    fn require_within_boundary(&self, written: &str, path: &Path) -> Result<(), Failure> {
        if self.boundary.excludes(path) {
            return Err(leads_out(self.at_text(written), written).into());
        }
        Ok(())
    }

    fn is_this_repository(&self, url: &str, root: &Path) -> bool {
        let name = |url: &str| git::last_parts(url, 1);
        let own = &self.owner.source;
        own.get("chart").is_none() && name(own["repoURL"].text()) == name(url)
            || git::remotes(root).iter().any(|remote| name(remote) == name(url))
    }

    fn missing(&self, written: &str, help: &str) -> Failure {
        build_failed(self.at_text(written), format!("the chart does not render: there is no file {written}"), help)
    }
}

/// None where an ApplicationSet fills it in with what only a cluster knows.
fn name(owner: &Owner) -> Option<&str> {
    Some(owner.name.as_str()).filter(|name| !name.is_empty() && !name.contains("{{") && !name.contains(UNKNOWN))
}

/// The files that may add to the source of the Application of `folder`, the stronger one last.
fn source_files(owner: &Owner, folder: &Path) -> Vec<PathBuf> {
    let own = name(owner).map(|name| format!(".argocd-source-{name}.yaml"));
    [".argocd-source.yaml"].into_iter().chain(own.as_deref()).map(|name| folder.join(name)).collect()
}

/// The files and folders whose change may change what an Application tells its renderer. Not all of them exist.
pub fn settings_paths(owner: &Owner, folder: &Folder, files: &Files) -> Vec<PathBuf> {
    let mut paths = source_files(owner, &absolute(&folder.given));
    if let Ok(application) = Application::read(owner, folder, files, Boundary::none()) {
        let helm = &application.source["helm"];
        let parameters = list(&helm["fileParameters"]).iter().map(|parameter| text(&parameter["path"]));
        let resolve = |written| application.resolve(written, &absolute(&folder.given)).ok();
        paths.extend(texts(&helm["valueFiles"]).chain(parameters).filter_map(resolve).map(|path| fixed_part(&path)));
    }
    paths
}

/// A JSON merge patch: mappings are merged, a null removes, and a list replaces.
fn merge(target: &mut Value, patch: &Node) {
    if !patch.is_mapping() {
        return *target = patch.to_json();
    } else if !target.is_object() {
        *target = Value::Object(serde_json::Map::new());
    }
    patch.entries().iter().for_each(|entry| merge(&mut target[entry.key.as_str()], &entry.value));
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn texts(value: &Value) -> impl Iterator<Item = &str> {
    list(value).iter().filter_map(Value::as_str)
}

/// Helm splits the value of `--set` at commas, which is meant only in a `{list}`.
fn escape_commas(value: &str) -> String {
    let is_list = value.starts_with('{') && value.ends_with('}') && !value.starts_with("{{");
    if is_list { value.to_owned() } else { value.replace("\\,", ",").replace(',', "\\,") }
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The path up to its first wildcard.
fn fixed_part(glob: &Path) -> PathBuf {
    glob.iter().take_while(|part| !is_glob(&part.to_string_lossy())).collect()
}

/// By name, with the files of a folder before those of its subfolders.
fn matches(glob: &Path) -> Vec<PathBuf> {
    let top = fixed_part(glob);
    let pattern = crate::base::paths::path_text(glob.strip_prefix(&top).unwrap_or(glob));
    let Ok(matcher) = GlobBuilder::new(&pattern).literal_separator(true).build() else { return Vec::new() };
    let matcher = matcher.compile_matcher();
    let walk =
        ignore::WalkBuilder::new(&top).standard_filters(false).build().flatten().map(ignore::DirEntry::into_path);
    let is_match =
        |path: &PathBuf| path.strip_prefix(&top).is_ok_and(|below| matcher.is_match(below)) && path.is_file();
    let mut found: Vec<PathBuf> = walk.filter(is_match).collect();
    found.sort_by(|a, b| (a.parent(), a).cmp(&(b.parent(), b)));
    found
}
