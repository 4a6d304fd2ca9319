//! The config's `clusters`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ConfigReader, SettingsLayer, format, with_nodes};
use crate::base::paths::absolute;
use crate::owners::Setting;
use crate::owners::argocd::RegisteredCluster;
use crate::system::Error;
use crate::yaml::Node;

pub struct ConfiguredCluster {
    pub name: Arc<str>,
    /// Files, folders and charts. Empty where the cluster is inferred, and only gets settings here.
    pub roots: Vec<PathBuf>,
    /// For each root that is a chart.
    pub values: Vec<PathBuf>,
    /// What the cluster generator of an ApplicationSet sees.
    labels: Option<BTreeMap<String, String>>,
    /// For every set of the cluster.
    pub layer: SettingsLayer,
}

impl ConfiguredCluster {
    pub(super) fn registered(&self) -> Option<Arc<RegisteredCluster>> {
        let mut cluster = RegisteredCluster::unknown();
        cluster.name = Setting::Known(self.name.to_string());
        for (key, value) in self.labels.as_ref()? {
            cluster.labels.insert(key, value.clone());
        }
        cluster.labels.is_open = false;
        Some(Arc::new(cluster))
    }

    /// Whether an absolute path is one of its roots, or lies in one.
    pub fn has_in_roots(&self, path: &Path) -> bool {
        self.roots
            .iter()
            .any(|root| path.starts_with(absolute(root)))
    }
}

impl ConfigReader<'_> {
    pub(super) fn clusters(
        &self,
        items: &[format::ClusterSection],
        list: &Node,
    ) -> Result<Vec<ConfiguredCluster>, Error> {
        let mut clusters: Vec<ConfiguredCluster> = Vec::new();
        for (item, node) in with_nodes(items, list) {
            let name = item.name.as_str();
            if name.is_empty() {
                return Err(self.invalid(node["name"].span, "a cluster needs a name", None));
            }
            if clusters.iter().any(|other| *other.name == *name) {
                let message = format!("two clusters are named `{name}`");
                return Err(self.invalid(node["name"].span, message, None));
            }
            clusters.push(self.cluster(item, node)?);
        }
        Ok(clusters)
    }

    fn cluster(
        &self,
        item: &format::ClusterSection,
        node: &Node,
    ) -> Result<ConfiguredCluster, Error> {
        let roots = self.matches(&item.roots, &node["roots"])?;
        let values = self.paths(&item.values, &node["values"])?;
        let has_chart = roots
            .iter()
            .any(|root| self.files.is_file(&root.join("Chart.yaml")));
        if !values.is_empty() && !has_chart {
            return Err(self.invalid(
                node["values"].span,
                "values are for a chart, and no root of this cluster is one",
                Some("name the chart's folder under `roots`".to_owned()),
            ));
        }
        let as_of_set = format::SetSection {
            applier: item.applier,
            platform: item.platform,
            kubernetes_version: item.kubernetes_version,
            openshift_version: item.openshift_version,
            existing: item.existing.clone(),
            ..format::SetSection::default()
        };
        Ok(ConfiguredCluster {
            name: item.name.as_str().into(),
            roots,
            values,
            labels: item.labels.clone(),
            layer: SettingsLayer {
                variables: item.variables.clone(),
                ..self.layer(&as_of_set, node)?
            },
        })
    }
}
