//! What a set has installed that is not among its manifests: charts, OLM packages and remote bases.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Set;
use super::source_map::{RecipeLayer, Rendering};
use crate::base::source::{Location, Source};
use crate::kube::installers::{self, Package};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::owners::flux::{FLUX_SOURCES, FluxSource, RESOURCE_SET, SourceKind, chart_pointer};
use crate::owners::{Owner, Pointer};
use crate::yaml::{self, Node};

/// Sources of one name, in several namespaces or clusters, mostly hold the same chart.
const MAX_CHARTS: usize = 8;

const CLUSTER_EXTENSION: GroupKind = GroupKind::new("olm.operatorframework.io", "ClusterExtension");
const K3S_CHART: GroupKind = GroupKind::new("helm.cattle.io", "HelmChart");

#[derive(Clone, Debug)]
pub struct Installation {
    name: String,
    /// OLM installs nothing but operators, whatever they are called.
    is_by_olm: bool,
    pub location: Location,
}

impl Installation {
    fn of_chart(written: &str, location: Location) -> Self {
        Self {
            name: chart_name(written).to_owned(),
            is_by_olm: false,
            location,
        }
    }

    pub fn package(&self) -> Package<'_> {
        Package(&self.name)
    }

    pub fn is_operator(&self) -> bool {
        self.is_by_olm || self.package().is_operator()
    }

    /// True if this package installs the API group. Also true for an unlisted operator and an
    /// unlisted group, since they may belong together.
    pub fn may_bring(&self, group: &str) -> bool {
        self.package().brings(group)
            || self.is_operator()
                && !self.package().is_listed()
                && !installers::is_listed_group(group)
    }
}

/// `written` is a name, or a path or an address that ends in one.
pub fn chart_name(written: &str) -> &str {
    let last = written
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default();
    last.split([':', '@']).next().unwrap_or_default()
}

/// The charts that a HelmRelease's `chartRef` can stand for, by the kind and name of their source.
#[derive(Default)]
pub struct ChartSources<'a>(FxHashMap<(&'a str, &'a str), Vec<String>>);

impl<'a> ChartSources<'a> {
    pub fn new(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut sources = Self::default();
        for object in objects
            .into_iter()
            .filter(|object| object.group == FLUX_SOURCES)
        {
            let source = FluxSource::read(object);
            let chart = match (source.chart, source.url.known()) {
                (Some(pointer), _) => pointer.written_path,
                (None, Some(url)) if source.kind == SourceKind::Oci => url.to_owned(),
                _ => continue,
            };
            let charts = sources.0.entry((&object.kind, &object.name)).or_default();
            if charts.len() < MAX_CHARTS && !charts.contains(&chart) {
                charts.push(chart);
            }
        }
        sources
    }

    /// With its source out of sight, the best guess at a chart's name is that of the source or the
    /// release.
    fn charts_of(&self, release: &Node) -> Vec<String> {
        let pointer = chart_pointer(release);
        let source = match pointer.source_object() {
            Some(source) if pointer.written_path.is_empty() => source,
            _ => return vec![pointer.written_path],
        };
        match self.0.get(&(
            source.kind.as_str(),
            source.name.known().unwrap_or_default(),
        )) {
            Some(charts) => charts.clone(),
            None => source
                .name
                .known()
                .into_iter()
                .chain(release["metadata"]["name"].as_str())
                .map(str::to_owned)
                .collect(),
        }
    }
}

/// What the object asks a controller to install.
pub fn by_object(object: &Object, sources: &ChartSources) -> Vec<Installation> {
    if !object.built_in_versions.is_empty() {
        return Vec::new();
    }
    let spec = object.spec();
    let names = match object.group_kind() {
        kind::HELM_RELEASE => sources.charts_of(&object.root),
        RESOURCE_SET => {
            let releases = spec["resources"]
                .items()
                .iter()
                .filter(|it| it["kind"].text() == kind::HELM_RELEASE.kind);
            releases
                .flat_map(|release| sources.charts_of(release))
                .collect()
        }
        kind::APPLICATION | kind::APPLICATION_SET => Owner::read(object)
            .iter()
            .flat_map(|owner| &owner.pointers)
            .filter_map(chart_at_url)
            .collect(),
        K3S_CHART => vec![spec["chart"].text().to_owned()],
        kind::SUBSCRIPTION => vec![spec["name"].text().to_owned()],
        CLUSTER_EXTENSION => vec![spec["source"]["catalog"]["packageName"].text().to_owned()],
        _ => return Vec::new(),
    };
    let is_by_olm = matches!(object.group_kind(), kind::SUBSCRIPTION | CLUSTER_EXTENSION);
    names
        .iter()
        .map(|name| Installation {
            is_by_olm,
            ..Installation::of_chart(name, object.at_name())
        })
        .collect()
}

fn chart_at_url(pointer: &Pointer) -> Option<String> {
    if pointer.is_chart {
        return Some(pointer.written_path.clone());
    }
    pointer
        .url()
        .filter(|url| url.starts_with("oci://"))
        .map(str::to_owned)
}

/// What a build takes in from outside the repository. It is known even where the build fails for
/// want of a network.
pub fn by_rendering(rendering: &Rendering) -> impl Iterator<Item = Installation> {
    rendering
        .recipe
        .layers
        .iter()
        .flat_map(by_kustomization)
        .chain(rendering.dependencies.iter().cloned())
        .chain(
            rendering
                .unrendered_charts
                .iter()
                .map(|chart| Installation::of_chart(&chart.name, chart.finding.location.clone())),
        )
}

/// As [`by_rendering`], but none for a set whose objects show all the CRDs that it brings.
pub fn unseen_by_rendering(set: &Set) -> Vec<Installation> {
    let all: Vec<_> = set
        .rendering
        .iter()
        .flat_map(|it| by_rendering(it))
        .collect();
    if all.is_empty() || shows_all_crds(set) {
        Vec::new()
    } else {
        all
    }
}

/// Whether a set is rendered in full, and runs nothing that may create further CRDs, as Cilium's
/// operator and some hooks do.
pub fn shows_all_crds(set: &Set) -> bool {
    let is_whole = set
        .rendering
        .as_ref()
        .is_some_and(|it| !it.lacks_values && it.unrendered_charts.is_empty())
        && set
            .owner
            .as_ref()
            .is_none_or(|it| !it.is_partial && it.unseen_pointers == 0);
    is_whole && !set.is_unbuilt() && set.unseen.is_empty() && !set.objects().any(may_create_crds)
}

fn may_create_crds(object: &Object) -> bool {
    let mut rules = object.root["rules"].items().iter();
    matches!(
        object.group_kind(),
        kind::SUBSCRIPTION | CLUSTER_EXTENSION | K3S_CHART
    ) || object.is_role_binding() && object.root["roleRef"]["name"].text() == "cluster-admin"
        || object.is(kind::CLUSTER_ROLE)
            && rules.any(|rule| {
                rule["resources"].admits("customresourcedefinitions")
                    && rule["verbs"].admits("create")
            })
}

/// The `dependencies` of a `Chart.yaml`.
pub fn by_chart(source: &Arc<Source>) -> Vec<Installation> {
    let Some(chart) = yaml::roots(&source.text).next() else {
        return Vec::new();
    };
    let names = chart["dependencies"]
        .items()
        .iter()
        .map(|dependency| &dependency["name"]);
    names
        .map(|name| Installation::of_chart(name.text(), source.at(name.span)))
        .collect()
}

fn by_kustomization(layer: &RecipeLayer) -> Vec<Installation> {
    let mut installations = Vec::new();
    for chart in layer.root["helmCharts"].items() {
        installations.push(Installation::of_chart(
            chart["name"].text(),
            layer.source.at(chart["name"].span),
        ));
    }
    for base in layer.remote_bases() {
        for name in owner_and_repository(base.text()) {
            installations.push(Installation::of_chart(name, layer.source.at(base.span)));
        }
    }
    installations
}

/// The two parts of an address that follow its host.
fn owner_and_repository(address: &str) -> impl Iterator<Item = &str> {
    let from_host = address.split_once("://").map_or(address, |(_, rest)| rest);
    let parts = from_host
        .split(['/', ':', '?'])
        .skip(1)
        .filter(|part| part.parse::<u16>().is_err());
    parts.take(2).map(|part| part.trim_end_matches(".git"))
}
