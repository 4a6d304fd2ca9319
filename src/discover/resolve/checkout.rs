//! The repository as the generators of an ApplicationSet see it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Resolver;
use super::evidence::Likeness;
use crate::base::paths::tidy;
use crate::base::source::{Source, file_name};
use crate::discover::by_name;
use crate::discover::index::ClusterSecret;
use crate::kube::manifest::Object;
use crate::owners::argocd::{
    self, Checkout, GLOBAL_PROJECTS, GeneratedApplications, RegisteredCluster,
};
use crate::render::boundary::Boundary;
use crate::render::kustomization::FILE_NAMES;
use crate::secrets::masked_text;
use crate::system::files::EntryKind;
use crate::yaml::Node;

/// The fields by which a kustomization may give a Secret more labels or annotations.
const ADDS_METADATA: [&str; 8] = [
    "labels",
    "commonLabels",
    "commonAnnotations",
    "patches",
    "patchesStrategicMerge",
    "replacements",
    "components",
    "transformers",
];

impl Resolver<'_> {
    /// As [`Resolver::owners`] for an ApplicationSet, with its faults.
    pub fn generate(&self, application_set: &Object) -> GeneratedApplications {
        let checkout = IndexedCheckout::around(application_set, self);
        argocd::generate(application_set, &checkout)
    }
}

pub struct IndexedCheckout<'a> {
    resolver: &'a Resolver<'a>,
    /// Absolute: the file of the ApplicationSet.
    file: PathBuf,
    namespace: String,
}

impl<'a> IndexedCheckout<'a> {
    pub fn around(object: &Object, resolver: &'a Resolver<'a>) -> Self {
        Self {
            resolver,
            file: resolver.files.absolute(&object.source.path),
            namespace: object.namespace.to_string(),
        }
    }

    /// What one item of the `configMapGenerator` in a kustomization gives a key.
    fn generated_value(
        &self,
        kustomization: &Path,
        generator: &Node,
        key: &str,
    ) -> Option<Arc<str>> {
        for item in generator["literals"].items() {
            if let Some((own, value)) = item.text().split_once('=')
                && own == key
            {
                return Some(value.into());
            }
        }
        let file = generator["files"].items().iter().find_map(|item| {
            let written = item.text();
            let (own, file) =
                (written.split_once('=')).unwrap_or((file_name(Path::new(written)), written));
            Some(file).filter(|_| own == key)
        })?;
        let path = tidy(
            &self
                .resolver
                .files
                .absolute(kustomization)
                .with_file_name(file),
        );
        let source = self.read(path.strip_prefix(self.root()).ok()?)?;
        Some(source.text.as_str().into())
    }

    fn root(&self) -> &Path {
        self.resolver
            .files
            .repository_root(&self.file)
            .unwrap_or(&self.resolver.index.root)
    }
}

impl Checkout for IndexedCheckout<'_> {
    fn may_be_at(&self, url: &str) -> bool {
        self.resolver.evidence.compare(self.root(), url) != Likeness::Other
    }

    fn folders(&self) -> Vec<&Path> {
        let root = self.root();
        self.resolver
            .index
            .below(root)
            .filter_map(|(folder, _)| folder.strip_prefix(root).ok())
            .collect()
    }

    fn files(&self) -> Vec<&Path> {
        let root = self.root();
        let files = self
            .resolver
            .index
            .below(root)
            .flat_map(|(_, listing)| &listing.files);
        files
            .filter_map(|file| file.strip_prefix(root).ok())
            .collect()
    }

    fn read(&self, file: &Path) -> Option<Arc<Source>> {
        let Resolver { index, files, .. } = self.resolver;
        let root = self.root();
        let path = root.join(file);
        if Boundary::of_repository(root, files).excludes(&path) {
            return None;
        }
        files.source(&index.spelling.show(&path)).ok()
    }

    fn clusters(&self) -> Vec<Arc<RegisteredCluster>> {
        let Resolver { index, files, .. } = self.resolver;
        for path in &index.gitops.cluster_files {
            files.record_file(path);
        }
        let secrets = (index.gitops.cluster_secrets).get_or_init(|| cluster_secrets(self.resolver));
        let mut clusters = Vec::new();
        for ClusterSecret { namespace, cluster } in secrets {
            if namespace.is_empty() || self.namespace.is_empty() || *namespace == self.namespace {
                clusters.push(Arc::clone(cluster));
            }
        }
        for configured in self.resolver.configured_clusters {
            match clusters.iter_mut().find(|it| it.name == configured.name) {
                Some(known) => Arc::make_mut(known)
                    .labels
                    .overwrite_with(&configured.labels),
                None => clusters.push(Arc::clone(configured)),
            }
        }
        clusters
    }

    fn has_new_globbing(&self) -> bool {
        let Resolver { index, files, .. } = self.resolver;
        let setting = index.gitops.new_globbing.as_ref();
        setting.inspect(|path| files.record_file(path)).is_some()
    }

    fn global_projects(&self) -> Vec<Arc<str>> {
        let Resolver { index, files, .. } = self.resolver;
        let mut settings = Vec::new();
        for path in &index.gitops.global_project_generators {
            let Ok((_, root)) = files.mapping(path) else {
                continue;
            };
            for generator in root["configMapGenerator"].items() {
                if generator["name"].text() == "argocd-cm" {
                    settings.extend(self.generated_value(path, generator, GLOBAL_PROJECTS));
                }
            }
        }
        settings
    }
}

/// The cluster Secrets as they are written, but for those that nothing applies in that form.
fn cluster_secrets(resolver: &Resolver) -> Vec<ClusterSecret> {
    let Resolver { index, files, .. } = resolver;
    let commented_out = index.commented_out();
    let mut secrets = Vec::new();
    for shown in &index.gitops.cluster_files {
        let path = files.absolute(shown);
        let mut above = path.ancestors().take_while(|above| *above != index.root);
        if above.any(|it| commented_out.contains(it) || it != path && by_name(it, index).is_some())
            || index.chart_with_template(&path).is_some()
            || index.is_only_build_input(&path)
        {
            continue;
        }
        let Ok(file) = files.manifest(shown, EntryKind::File, None) else {
            continue;
        };
        let masked = masked_text(&file.source.text);
        let shown_text = masked.as_deref().unwrap_or(&file.source.text);
        let may_be_shown = |value: &Node| {
            shown_text.get(value.span.range()) == Some(file.source.slice(value.span))
        };
        for object in &file.objects {
            if let Some(mut cluster) = RegisteredCluster::of_secret(object, &may_be_shown) {
                let may_have_more = may_gain_metadata(resolver, &path);
                cluster.labels.is_open = may_have_more;
                cluster.annotations.is_open = may_have_more;
                secrets.push(ClusterSecret {
                    namespace: object.namespace.to_string(),
                    cluster: Arc::new(cluster),
                });
            }
        }
    }
    secrets
}

fn may_gain_metadata(Resolver { index, files, .. }: &Resolver, file: &Path) -> bool {
    for folder in index.listing(file, None) {
        for name in FILE_NAMES {
            if let Ok((_, root)) = files.mapping(&index.spelling.show(&folder.join(name)))
                && ADDS_METADATA.iter().any(|field| root.get(field).is_some())
            {
                return true;
            }
        }
    }
    false
}
