//! What a set has installed that is not among its manifests: charts, OLM packages and remote bases.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::source_map::{Layer, Rendering, is_remote};
use crate::base::source::{Location, Source};
use crate::kube::installers::{self, Package};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::yaml::{self, Node};

/// Sources of one name, in several namespaces or clusters, mostly hold the same chart.
const MOST_CHARTS: usize = 8;

const CLUSTER_EXTENSION: GroupKind = GroupKind::new("olm.operatorframework.io", "ClusterExtension");
const FLUX_CHART: GroupKind = GroupKind::new("source.toolkit.fluxcd.io", "HelmChart");
const K3S_CHART: GroupKind = GroupKind::new("helm.cattle.io", "HelmChart");
const OCI_REPOSITORY: GroupKind = GroupKind::new("source.toolkit.fluxcd.io", "OCIRepository");
const RESOURCE_SET: GroupKind = GroupKind::new("fluxcd.controlplane.io", "ResourceSet");

#[derive(Clone, Debug)]
pub struct Installation {
    name: String,
    /// OLM installs nothing but operators, whatever they are called.
    is_by_olm: bool,
    pub location: Location,
}

impl Installation {
    fn of_chart(written: &str, location: Location) -> Self {
        Self { name: chart_name(written).to_owned(), is_by_olm: false, location }
    }

    pub fn package(&self) -> Package<'_> {
        Package(&self.name)
    }

    pub fn is_operator(&self) -> bool {
        self.is_by_olm || self.package().is_operator()
    }

    /// Whether it brings the group, or is an operator that may well: nothing is known of either.
    pub fn may_bring(&self, group: &str) -> bool {
        let is_unlisted = || !self.package().is_listed() && !installers::is_listed_group(group);
        self.package().brings(group) || self.is_operator() && is_unlisted()
    }
}

/// `written` is a name, or a path or an address that ends in one.
pub fn chart_name(written: &str) -> &str {
    let last = written.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    last.split([':', '@']).next().unwrap_or_default()
}

/// The charts that a HelmRelease's `chartRef` can stand for, by the kind and name of their source.
#[derive(Default)]
pub struct ChartSources<'a>(FxHashMap<(&'a str, &'a str), Vec<&'a str>>);

impl<'a> ChartSources<'a> {
    pub fn new(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut sources = Self::default();
        for object in objects {
            let chart = match object.group_kind() {
                OCI_REPOSITORY => object.spec()["url"].text(),
                FLUX_CHART => object.spec()["chart"].text(),
                _ => continue,
            };
            let charts = sources.0.entry((&object.kind, &object.name)).or_default();
            if charts.len() < MOST_CHARTS && !charts.contains(&chart) {
                charts.push(chart);
            }
        }
        sources
    }

    /// With its source out of sight, the best guess at a chart's name is that of the source or the release.
    fn charts_of<'r>(&'r self, release: &'r Node) -> Vec<&'r str> {
        let reference = &release["spec"]["chartRef"];
        if let Some(chart) = release["spec"]["chart"]["spec"]["chart"].as_str() {
            return vec![chart];
        }
        let sources: &FxHashMap<(&str, &str), Vec<&str>> = &self.0;
        let known = sources.get(&(reference["kind"].text(), reference["name"].text()));
        known.cloned().unwrap_or_else(|| {
            [reference, &release["metadata"]].into_iter().filter_map(|named| named["name"].as_str()).collect()
        })
    }
}

/// What the object asks a controller to install.
pub fn by_object(object: &Object, sources: &ChartSources) -> Vec<Installation> {
    if !object.built_in_versions.is_empty() {
        return Vec::new();
    }
    let spec = object.spec();
    let (names, is_by_olm) = match object.group_kind() {
        kind::HELM_RELEASE => (sources.charts_of(&object.root), false),
        RESOURCE_SET => {
            let is_release = |resource: &&Node| resource["kind"].text() == kind::HELM_RELEASE.kind;
            let releases = spec["resources"].items().iter().filter(is_release);
            (releases.flat_map(|release| sources.charts_of(release)).collect(), false)
        }
        K3S_CHART => (vec![spec["chart"].text()], false),
        kind::APPLICATION => (charts_of_application(spec), false),
        kind::APPLICATION_SET => (charts_of_application(&spec["template"]["spec"]), false),
        kind::SUBSCRIPTION => (vec![spec["name"].text()], true),
        CLUSTER_EXTENSION => (vec![spec["source"]["catalog"]["packageName"].text()], true),
        _ => return Vec::new(),
    };
    names.into_iter().map(|name| Installation { is_by_olm, ..Installation::of_chart(name, object.at_name()) }).collect()
}

fn charts_of_application(spec: &Node) -> Vec<&str> {
    let sources = spec["sources"].items().iter().chain([&spec["source"]]);
    sources.filter_map(chart_of_source).collect()
}

fn chart_of_source(source: &Node) -> Option<&str> {
    source["chart"].as_str().or_else(|| source["repoURL"].as_str().filter(|address| address.starts_with("oci://")))
}

/// What a build takes in from outside the repository. It is known even where the build fails for want of a network.
pub fn by_rendering(rendering: &Rendering) -> impl Iterator<Item = Installation> {
    rendering.recipe.layers.iter().flat_map(by_kustomization).chain(rendering.dependencies.iter().cloned())
}

/// The `dependencies` of a `Chart.yaml`.
pub fn by_chart(source: &Arc<Source>) -> Vec<Installation> {
    let Some(chart) = yaml::roots(&source.text).next() else { return Vec::new() };
    let names = chart["dependencies"].items().iter().map(|dependency| &dependency["name"]);
    names.map(|name| Installation::of_chart(name.text(), source.at(name.span))).collect()
}

fn by_kustomization(layer: &Layer) -> Vec<Installation> {
    let named = |name: &str, node: &Node| Installation::of_chart(name, layer.source.at(node.span));
    let charts = layer.root["helmCharts"].items().iter().map(|chart| named(chart["name"].text(), &chart["name"]));
    let listed = ["resources", "bases", "components"].into_iter().flat_map(|field| layer.root[field].items());
    let bases = listed.filter(|base| is_remote(base.text()));
    charts.chain(bases.flat_map(|base| owner_and_repository(base.text()).map(move |name| named(name, base)))).collect()
}

/// The two parts of an address that follow its host.
fn owner_and_repository(address: &str) -> impl Iterator<Item = &str> {
    let from_host = address.split_once("://").map_or(address, |(_, rest)| rest);
    let parts = from_host.split(['/', ':', '?']).skip(1).filter(|part| part.parse::<u16>().is_err());
    parts.take(2).map(|part| part.trim_end_matches(".git"))
}
