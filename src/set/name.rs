//! How a set is named to a reader.

use serde::Serialize;

use super::Set;
use crate::base::paths::path_text;
use crate::owners::argocd::IN_CLUSTER_NAME;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SetName {
    pub paths: Vec<String>,
    /// Such as "HelmRelease shop/till".
    pub owner: Option<String>,
    pub cluster: Option<String>,
    /// The test values of a chart, such as "ci/ingress-values.yaml".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<String>,
}

impl Set {
    pub fn name(&self) -> SetName {
        let label = self.label();
        let paths = self.shown_paths();
        SetName {
            cluster: label.cluster.map(|name| name.to_string()),
            owner: label.owner,
            paths: paths.iter().map(|it| path_text(it).into_owned()).collect(),
            values: label.values,
        }
    }
}

impl SetName {
    pub fn owner_or_paths(&self) -> String {
        self.owner.clone().unwrap_or_else(|| self.paths.join(" "))
    }

    /// What tells the set from the others of its cluster.
    pub fn short(&self) -> String {
        let name = self.owner_or_paths();
        match &self.values {
            Some(values) => format!("{name} with {values}"),
            None => name,
        }
    }

    /// The set's owner, its paths and its cluster.
    pub fn title(&self) -> String {
        let (paths, rest) = (self.paths.join(" "), self.circumstances());
        match &self.owner {
            Some(owner) => format!("{owner} ({paths}){rest}"),
            None => format!("{paths}{rest}"),
        }
    }

    /// " with ci/tls-values.yaml", or " in cluster north".
    pub fn circumstances(&self) -> String {
        match (&self.values, self.named_cluster()) {
            (Some(values), _) => format!(" with {values}"),
            (None, Some(name)) => format!(" in cluster {name}"),
            (None, None) => String::new(),
        }
    }

    /// The controller's own cluster goes without saying.
    fn named_cluster(&self) -> Option<&str> {
        self.cluster.as_deref().filter(|it| *it != IN_CLUSTER_NAME)
    }
}
