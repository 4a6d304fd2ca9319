//! The GitOps objects of a repository, as they are written: owners, and the sources that they name.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::base::pattern::pattern;
use crate::base::source::Source;
use crate::kube::kind;
use crate::kube::manifest::{File, Object, SharedObject};
use crate::owners::Reference;
use crate::owners::argocd::{BuildOptions, GLOBAL_PROJECTS, RegisteredCluster, SECRET_TYPE};
use crate::owners::flux::FLUX_SOURCES;
use crate::render::kustomization::FILE_NAMES;
use crate::system::files::{EntryKind, Files};

#[derive(Default)]
pub struct GitOps {
    /// The files that speak of such an object, or may patch one. Some are templates, and have no
    /// objects.
    pub files: Vec<Arc<File>>,
    /// Flux's sources, by kind and name.
    sources: FxHashMap<(String, String), Vec<SharedObject>>,
    /// Whether `argocd-cm` gives Applications a health check, so that a parent's wave waits for its
    /// children.
    pub parents_await_applications: bool,
    /// The files that may hold a Secret which registers a cluster with Argo CD.
    pub cluster_files: Vec<PathBuf>,
    /// What those register, once an owner has asked.
    pub cluster_secrets: OnceLock<Vec<ClusterSecret>>,
    /// The kustomizations that may generate `globalProjects` into `argocd-cm`.
    pub global_project_generators: Vec<PathBuf>,
    /// A file that tells Argo CD to match the files of a git generator with doublestar.
    pub new_globbing: Option<PathBuf>,
    /// Present if the repository has `argocd-cm`, and so shows how Argo CD runs kustomize.
    pub build_options: Option<BuildOptions>,
}

pub struct ClusterSecret {
    /// Empty if a build or the applier sets it.
    pub namespace: String,
    pub cluster: Arc<RegisteredCluster>,
}

impl GitOps {
    /// `paths` are all the YAML files. Only those that show a sign are parsed.
    pub(super) fn find(paths: &[PathBuf], files: &Files) -> Self {
        static SIGN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"((kustomize|helm|source)\.toolkit|source\.extensions)\.fluxcd\.io/v|fluxcd\.controlplane\.io/v|argoproj\.io/v1alpha1|spec[./](targetNamespace|postBuild)",
            )
        });
        // The key may be in the ConfigMap itself, in a patch, or in the values of Argo CD's chart.
        static HEALTH_CHECK: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?m)^[^#\n]*(health\.argoproj\.io_Application["']?:|argoproj\.io/Application:\s+health\.lua)"#,
            )
        });
        // The key of `argocd-cmd-params-cm`, or the controller's variable.
        static NEW_GLOBBING: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r#"(?m)^[^#\n]*(new\.git\.file\.globbing["']?[:=]|NEW_GIT_FILE_GLOBBING["']?\s+value:)\s*["']?true"#,
            )
        });
        let sources: Vec<_> = paths
            .par_iter()
            .filter_map(|path| files.source(path).ok())
            .collect();
        let signed = sources
            .par_iter()
            .filter(|source| SIGN.is_match(&source.text));
        let mut found = Self {
            files: signed
                .filter_map(|source| files.manifest(&source.path, EntryKind::File, None).ok())
                .collect(),
            parents_await_applications: sources.par_iter().any(|source| {
                source.text.contains("health.") && HEALTH_CHECK.is_match(&source.text)
            }),
            cluster_files: sources
                .par_iter()
                .filter(|source| source.text.contains(SECRET_TYPE))
                .map(|source| source.path.clone())
                .collect(),
            global_project_generators: sources
                .par_iter()
                .filter(|source| {
                    FILE_NAMES.contains(&source.file_name())
                        && source.text.contains(GLOBAL_PROJECTS)
                })
                .map(|source| source.path.clone())
                .collect(),
            new_globbing: sources
                .par_iter()
                .find_first(|source| {
                    (source.text.contains(".globbing") || source.text.contains("_GLOBBING"))
                        && NEW_GLOBBING.is_match(&source.text)
                })
                .map(|source| source.path.clone()),
            build_options: build_options(&sources, files),
            ..Self::default()
        };
        for source in found
            .files
            .iter()
            .flat_map(SharedObject::all)
            .filter(|object| object.group == FLUX_SOURCES)
        {
            found
                .sources
                .entry((source.kind.to_string(), source.name.to_string()))
                .or_default()
                .push(source);
        }
        found
    }

    pub fn objects(&self) -> impl Iterator<Item = SharedObject> {
        self.files.iter().flat_map(SharedObject::all)
    }

    /// The source that `from` names. A build may yet set its namespace, so one in another namespace
    /// will do if there is no better. Of several, it is the one nearest to `from` in the tree.
    pub fn source(&self, from: &Object, wanted: &Reference) -> Option<&SharedObject> {
        let candidates = self
            .sources
            .get(&(wanted.kind.clone(), wanted.name.known()?.to_owned()))?;
        candidates.iter().min_by_key(|source| {
            let shared = from
                .source
                .path
                .iter()
                .zip(&source.source.path)
                .take_while(|(a, b)| a == b)
                .count();
            (!wanted.may_name(source), Reverse(shared))
        })
    }
}

/// A flag counts wherever it is written, since it may get into the ConfigMap by a patch or by the
/// values of a chart.
fn build_options(sources: &[Arc<Source>], files: &Files) -> Option<BuildOptions> {
    let mut settings = None;
    for source in sources.iter().filter(|it| it.text.contains("argocd-cm")) {
        // A generator may take the flags from any file.
        if FILE_NAMES.contains(&source.file_name()) && source.text.contains("configMapGenerator") {
            return None;
        }
        let file = files.manifest(&source.path, EntryKind::File, None).ok()?;
        let mut objects = file.objects.iter();
        if let Some(own) = objects.find(|it| it.is(kind::CONFIG_MAP) && it.name == "argocd-cm") {
            settings.get_or_insert(own.at_name());
        }
    }
    let settings = settings?;
    let has = |flag: &str| sources.par_iter().any(|source| source.text.contains(flag));
    Some(BuildOptions {
        settings,
        lifts_load_restriction: has("LoadRestrictionsNone") || has("load_restrictor"),
        enables_helm: has("enable-helm"),
    })
}
