//! An Application's source as Argo CD's repository server reads it, and what it tells Helm.
//!
//! Follows `GetAppSourceType` and `helmTemplate` in Argo CD's
//! `reposerver/repository/repository.go`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use super::boundary::{Boundary, leads_out};
use super::glob::{files_matching, is_glob};
use super::helm::{GivenValues, ReleaseOptions};
use super::overrides::list;
use super::{Job, RenderFailure, build_failed, unrendered};
use crate::base::paths::tidy;
use crate::base::pattern::pattern;
use crate::base::source::Location;
use crate::base::wording;
use crate::owners::argocd::{SourceRepository, SourceType};
use crate::owners::{Deployed, Part, Pointer, Setting, has_unknown_part};
use crate::set::AvoidableFailure;
use crate::set::source_map::{RecipeLayer, Rendering};
use crate::set::values::{Typing, WrittenValues, assign, no_values, unreadable_to_helm};
use crate::system::folder::Folder;
use crate::system::{Files, git};
use crate::yaml;

/// Stands for the commit that is deployed, in `$ARGOCD_APP_REVISION`.
const REVISION: &str = "abcdef0123456789abcdef0123456789abcdef01";

pub(super) struct ApplicationSource<'a> {
    owner: &'a Deployed,
    pointer: &'a Pointer,
    /// The Application's source, with the `.argocd-source` files of its folder merged in.
    pub options: Value,
    /// Where `options` are written, from the weakest to the strongest.
    pub layers: Vec<RecipeLayer>,
    boundary: Boundary,
    files: &'a Files,
}

impl<'a> ApplicationSource<'a> {
    pub fn read(
        job: &Job<'a>,
        owner: &'a Deployed,
        part: &'a Part,
        folder: &Folder,
    ) -> Result<Self, RenderFailure> {
        let pointer = &part.pointer;
        let files = job.files;
        let own = RecipeLayer {
            source: Arc::clone(&owner.object.source),
            root: Arc::new(pointer.options.clone()),
        };
        let mut application = Self {
            owner,
            pointer,
            options: pointer.options.to_json(),
            layers: vec![own],
            boundary: job.boundary(folder),
            files,
        };
        for path in source_files(owner, &folder.given) {
            if application.boundary.excludes(&path) {
                return Err(leads_out(owner.object.at_name(), &path.to_string_lossy()).into());
            }
            let Ok(source) = files.source(&path) else {
                continue;
            };
            let Some(document) = yaml::read(&source.text).into_iter().next() else {
                continue;
            };
            let root = document.root.map_err(|error| {
                let message = format!("Argo CD cannot read this file: {}", error.problem);
                build_failed(source.at(error.span), message, "correct the YAML")
            })?;
            if root.is_mapping() {
                json_patch::merge(&mut application.options, &root.to_json());
                application.layers.push(RecipeLayer {
                    source,
                    root: Arc::new(root),
                });
            }
        }
        Ok(application)
    }

    /// The type of source that the options ask for. None leaves that to the files in the folder.
    pub fn source_type(&self) -> Result<Option<SourceType>, RenderFailure> {
        match SourceType::asked_by(&self.options).as_slice() {
            asked @ [_, second, ..] => {
                let keys =
                    wording::list(asked.iter().map(|kind| format!("`{}`", kind.key())), "and");
                let message = format!("Argo CD refuses a source that has {keys}");
                Err(build_failed(
                    self.at_section(*second),
                    message,
                    "keep one of them",
                ))
            }
            asked => Ok(asked.first().copied()),
        }
    }

    /// The key that asks for this type of source.
    pub fn at_section(&self, kind: SourceType) -> Location {
        for layer in self.layers.iter().rev() {
            if let Some(entry) = layer.root.entry(kind.key()) {
                return layer.source.at(entry.key_span);
            }
        }
        self.owner.object.at_name()
    }

    fn at_text(&self, text: &str) -> Location {
        let mut found = None;
        for part in &self.layers {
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
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\$(?:\{([^}]*)\}|([*#$@!?0-9-]|[A-Za-z_][A-Za-z0-9_]*))"));
        let expanded = VARIABLE.replace_all(text, |found: &Captures| {
            self.variable(
                found
                    .get(1)
                    .or(found.get(2))
                    .map_or("", |name| name.as_str()),
            )
        });
        expanded.into_owned()
    }

    fn variable(&self, name: &str) -> &str {
        let project = self
            .owner
            .application()
            .and_then(|application| application.project.known());
        match name {
            "$" => "$",
            "ARGOCD_APP_NAME" => self.owner.name.known().unwrap_or("release"),
            "ARGOCD_APP_NAMESPACE" => self.owner.known_namespace().unwrap_or("default"),
            "ARGOCD_APP_PROJECT_NAME" => project.unwrap_or("default"),
            "ARGOCD_APP_REVISION" => REVISION,
            "ARGOCD_APP_REVISION_SHORT" => &REVISION[..7],
            "ARGOCD_APP_REVISION_SHORT_8" => &REVISION[..8],
            "ARGOCD_APP_SOURCE_REPO_URL" => self.pointer.url().unwrap_or_default(),
            "ARGOCD_APP_SOURCE_PATH" if !self.pointer.is_chart => &self.pointer.written_path,
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => self.pointer.version.known().unwrap_or("HEAD"),
            _ => "",
        }
    }

    /// Tells `release` what the source says about the chart in `folder`.
    pub fn configure(
        &self,
        release: &mut ReleaseOptions,
        folder: &Folder,
        rendering: &mut Rendering,
    ) -> Result<(), RenderFailure> {
        let helm = &self.options["helm"];
        if let Some(name) = known(&helm["releaseName"]).or(self.owner.name.known()) {
            name.clone_into(&mut release.name);
        }
        if let Some(namespace) = known(&helm["namespace"]) {
            namespace.clone_into(&mut release.namespace);
        }
        release
            .flags
            .extend(known(&helm["kubeVersion"]).map(|version| format!("--kube-version={version}")));
        release.api_versions = texts(&helm["apiVersions"]).map(str::to_owned).collect();
        release.skips_crds = helm["skipCrds"] == true;
        for (key, flag) in [
            ("skipSchemaValidation", "--skip-schema-validation"),
            ("skipTests", "--skip-tests"),
        ] {
            if helm[key] == true {
                release.flags.push(flag.to_owned());
            }
        }

        // A chart that makes the Application often makes the file's name of one of its own values.
        let values_files = self.values_files(&folder.real).inspect_err(|failure| {
            if matches!(failure, RenderFailure::Broken(_)) {
                rendering.avoidable_failure = Some(AvoidableFailure::WantsValues);
            }
        })?;
        for path in values_files {
            release.add_values_file(folder.show(&path));
        }
        release.values_home = Some(format!(
            "under `helm.valuesObject` of {}",
            *self.owner.object
        ));
        self.add_inline_values(release, rendering)?;
        for layer in &self.layers {
            rendering
                .secrets
                .add_values(&layer.root["helm"]["parameters"]);
        }
        for parameter in list(&helm["parameters"]) {
            let (flag, typing) = if parameter["forceString"] == true {
                ("--set-string", Typing::Strings)
            } else {
                ("--set", Typing::Inferred)
            };
            let value = escape_commas(&self.expand(text(&parameter["value"])));
            let name = text(&parameter["name"]);
            let assignment = format!("{name}={value}");
            // Helm says what is wrong with one that cannot be read.
            let mut root = no_values();
            let _ = assign(&mut root, &assignment, typing);
            let place = self.at_text(name);
            release.add(GivenValues::Flag {
                flag: format!("{flag}={assignment}"),
                written: WrittenValues::new(&place.source, &root.moved_to(place.span)),
            });
        }
        for parameter in list(&helm["fileParameters"]) {
            let written = text(&parameter["path"]);
            let path = self.resolve(written, &folder.real)?;
            if !self.files.is_file(&path) {
                return Err(self.missing(written, "correct the path"));
            }
            self.require_within_boundary(written, &path)?;
            rendering.files.push(folder.show(&path));
            release
                .file_parameters
                .push((text(&parameter["name"]).to_owned(), path));
        }
        Ok(())
    }

    /// `valuesObject` takes the place of `values`.
    fn add_inline_values(
        &self,
        release: &mut ReleaseOptions,
        rendering: &mut Rendering,
    ) -> Result<(), RenderFailure> {
        let helm = &self.options["helm"];
        let key = if helm["valuesObject"].is_null() {
            "values"
        } else {
            "valuesObject"
        };
        let Some(last) = self
            .layers
            .iter()
            .rfind(|it| it.root["helm"].get(key).is_some())
        else {
            return Ok(());
        };
        let node = &last.root["helm"][key];
        let (text, written) = match &helm[key] {
            Value::Null => return Ok(()),
            Value::String(text) => (
                text.clone(),
                WrittenValues::read(text, &last.source.at(node.span)),
            ),
            object => (
                object.to_string(),
                Ok(WrittenValues::new(&last.source, node)),
            ),
        };
        let written = written.map_err(|fault| {
            rendering.secrets.add_values_file(text.clone());
            unreadable_to_helm(&fault)
        })?;
        release.add(GivenValues::Text {
            text,
            written,
            is_secret: false,
        });
        Ok(())
    }

    /// The values files, lowest precedence first. A file that `valueFiles` lists by name keeps that
    /// position, even if a glob matches it too.
    fn values_files(&self, chart: &Path) -> Result<Vec<PathBuf>, RenderFailure> {
        let helm = &self.options["helm"];
        let mut named = Vec::new();
        for written in texts(&helm["valueFiles"]) {
            named.push((written, self.resolve(written, chart)?));
        }
        let mut paths: Vec<PathBuf> = Vec::new();
        for (written, path) in &named {
            let mut found = if is_glob(written) {
                files_matching(path, self.files)
            } else {
                vec![path.clone()]
            };
            found.retain(|file| self.files.is_file(file));
            if found.is_empty() && helm["ignoreMissingValueFiles"] != true {
                return Err(self.missing(
                    written,
                    "correct the path, or set `ignoreMissingValueFiles: true`",
                ));
            }
            for file in found {
                self.require_within_boundary(written, &file)?;
                let is_named_elsewhere =
                    file != *path && named.iter().any(|(_, other)| *other == file);
                if !is_named_elsewhere && !paths.contains(&file) {
                    paths.push(file);
                }
            }
        }
        Ok(paths)
    }

    /// The absolute path of a file that the source names. `chart` is absolute.
    fn resolve(&self, written: &str, chart: &Path) -> Result<PathBuf, RenderFailure> {
        if written.contains("://") || written.contains("{{") {
            return Err(self.elsewhere(written));
        }
        let file = self.files.absolute(&self.owner.object.source.path);
        // A chart that was synced lies outside the repository.
        let root = self
            .files
            .repository_root(&file)
            .or(self.files.repository_root(chart))
            .unwrap_or(chart);
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let path = match first
            .strip_prefix('$')
            .and_then(|name| self.repository_named(name))
        {
            Some(other) if !self.is_this_repository(&other.url, root) => {
                return Err(self.elsewhere(written));
            }
            Some(_) => format!("/{}", self.expand(rest)),
            None => self.expand(written),
        };
        Ok(tidy(&path.strip_prefix('/').map_or_else(
            || chart.join(&path),
            |from_root| root.join(from_root),
        )))
    }

    fn require_within_boundary(&self, written: &str, path: &Path) -> Result<(), RenderFailure> {
        if self.boundary.excludes(path) {
            return Err(leads_out(self.at_text(written), written).into());
        }
        Ok(())
    }

    fn repository_named(&self, name: &str) -> Option<&SourceRepository> {
        self.owner
            .application()?
            .repositories
            .iter()
            .find(|other| other.reference.as_deref() == Some(name))
    }

    /// An address that is not known is taken for that of the source itself, where that is not known
    /// either.
    fn is_this_repository(&self, url: &Setting<String>, root: &Path) -> bool {
        let name = url.known().map(|url| git::last_parts(url, 1));
        !self.pointer.is_chart && self.pointer.url().map(|own| git::last_parts(own, 1)) == name
            || git::remotes(root)
                .iter()
                .any(|remote| Some(git::last_parts(remote, 1)) == name)
    }

    fn elsewhere(&self, written: &str) -> RenderFailure {
        let help = "get a copy, and check the chart with --applier helm and --values";
        let cause = format!(
            "{} names the file {written}, which is not in this repository",
            *self.owner.object
        );
        unrendered(cause, help)
    }

    fn missing(&self, written: &str, help: &str) -> RenderFailure {
        build_failed(
            self.at_text(written),
            format!("the chart does not render: there is no file {written}"),
            help,
        )
    }
}

/// The files that may add to the source of the Application of `folder`, the stronger one last.
fn source_files(owner: &Deployed, folder: &Path) -> Vec<PathBuf> {
    let own = owner
        .name
        .known()
        .map(|name| format!(".argocd-source-{name}.yaml"));
    [".argocd-source.yaml"]
        .into_iter()
        .chain(own.as_deref())
        .map(|name| folder.join(name))
        .collect()
}

fn known(option: &Value) -> Option<&str> {
    option
        .as_str()
        .filter(|text| !text.is_empty() && !has_unknown_part(text))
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
    if is_list {
        value.to_owned()
    } else {
        value.replace("\\,", ",").replace(',', "\\,")
    }
}
