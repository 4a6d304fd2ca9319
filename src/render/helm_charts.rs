//! Inflates the `helmCharts` of a build. kustomize would pull a chart that it lacks, so it is never
//! asked to: Helm renders the charts that are on disk, and their objects take the place of
//! `helmCharts` in the mirror.
//!
//! Follows kustomize's `HelmChartInflationGenerator`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::boundary::{Boundary, leads_out};
use super::helm::{self, ReleaseOptions};
use super::kustomization::{InflatedChart, RESOURCE_LISTS, inflated_charts};
use super::mirror::{Edited, Mirror};
use super::overrides::{list, list_mut, remove};
use super::{Job, RenderFailure, build_failed, not_fetched, unchecked, unrendered};
use crate::base::paths::{absolute, tidy};
use crate::base::source::Source;
use crate::kube::manifest::{File, Object};
use crate::owners::remote::ChartReference;
use crate::set::source_map::{RecipeLayer, Rendering, UnrenderedChart};
use crate::set::values::{UnrenderedValues, WrittenValues};
use crate::system::folder::Folder;
use crate::yaml::Node;

/// Since 5.8, kustomize leaves the namespace of an object with this annotation alone, and then
/// drops the annotation.
const GENERATED: &str = "internal.config.kubernetes.io/helm-generated";

/// The kustomizations of a build, by their canonical folders. Each comes after those that it lists.
pub(super) type Kustomizations = [(PathBuf, RecipeLayer)];

pub(super) struct Inflater<'a, 'm> {
    pub job: &'a Job<'a>,
    pub folder: &'a Folder,
    pub boundary: &'a Boundary,
    pub mirror: &'a mut Mirror<'m>,
    pub edited: &'a mut Edited,
}

/// For each file of inflated objects in the mirror, the template or the kustomization that stands
/// for it.
pub(super) type Origins = FxHashMap<PathBuf, Arc<Source>>;

impl Inflater<'_, '_> {
    pub fn inflate(
        &mut self,
        kustomizations: &Kustomizations,
        rendering: &mut Rendering,
    ) -> Result<Origins, RenderFailure> {
        let mut origins = Origins::default();
        for (index, (base, layer)) in kustomizations.iter().enumerate() {
            let charts = inflated_charts(layer, self.job.files);
            if charts.is_empty() {
                continue;
            }
            let namespace = self.namespace(&kustomizations[index..]);
            let mut resources = Vec::new();
            for chart in &charts {
                match self.render(base, chart, namespace.as_deref(), rendering) {
                    Ok(files) => {
                        for file in files {
                            let name = format!(".inflated-{}.yaml", origins.len());
                            let text: String = file.objects.iter().map(marked).collect();
                            self.mirror.write(&base.join(&name), text);
                            origins.insert(base.join(&name), self.origin(&file, &chart.source));
                            resources.push(name.into());
                        }
                    }
                    Err(RenderFailure::Unrendered {
                        cause,
                        help,
                        hindrance,
                    }) => {
                        let InflatedChart { item, source, .. } = chart;
                        let name = item["name"].text().to_owned();
                        let place = source.at(item.get("name").unwrap_or(item).span);
                        let message = format!("the chart {name} is not checked: {cause}");
                        let finding = unchecked(place, message, help, hindrance);
                        let namespace = item["namespace"].as_str().or(namespace.as_deref());
                        rendering
                            .unrendered_values
                            .extend(self.values(base, chart, namespace));
                        rendering.unrendered_charts.push(UnrenderedChart {
                            name,
                            settings: item.clone(),
                            cause,
                            finding,
                        });
                    }
                    Err(failure) => return Err(failure),
                }
            }
            let kustomization = self
                .edited
                .entry(base.clone())
                .or_insert_with(|| layer.root.to_json());
            list_mut(kustomization, "resources").extend(resources);
            remove(kustomization, &["helmCharts", "helmGlobals"]);
            for listed in charts.iter().filter_map(|chart| chart.listed_as.as_deref()) {
                list_mut(kustomization, "generators").retain(|item| item != listed);
            }
        }
        Ok(origins)
    }

    /// The namespace of the first of `kustomizations`, or else of the nearest one that lists it.
    fn namespace(&self, kustomizations: &Kustomizations) -> Option<String> {
        let mut inner: Option<&Path> = None;
        kustomizations.iter().find_map(|(base, layer)| {
            let own = self
                .edited
                .get(base)
                .cloned()
                .unwrap_or_else(|| layer.root.to_json());
            let items = RESOURCE_LISTS
                .into_iter()
                .flat_map(|key| list(&own[key]))
                .filter_map(Value::as_str);
            let mut listed = items.filter_map(|item| self.job.files.real(&base.join(item)));
            if inner.is_some_and(|inner| !listed.any(|path| path == inner)) {
                return None;
            }
            inner = Some(base);
            own["namespace"].as_str().map(str::to_owned)
        })
    }

    fn render(
        &self,
        base: &Path,
        inflated: &InflatedChart,
        namespace: Option<&str>,
        rendering: &mut Rendering,
    ) -> Result<Vec<File>, RenderFailure> {
        let (chart, source) = (&inflated.item, &inflated.source);
        let name = chart["releaseName"].as_str().unwrap_or("release-name");
        let mut release = ReleaseOptions::new(
            name,
            chart["namespace"]
                .as_str()
                .or(namespace)
                .unwrap_or("default"),
        );
        release.skips_crds = !chart["includeCRDs"].is_true();
        release.api_versions = chart["apiVersions"]
            .items()
            .iter()
            .map(|version| version.text().to_owned())
            .collect();
        for (key, flag) in [("skipTests", "--skip-tests"), ("skipHooks", "--no-hooks")] {
            if chart[key].is_true() {
                release.flags.push(flag.to_owned());
            }
        }
        for (key, flag) in [
            ("kubeVersion", "--kube-version"),
            ("nameTemplate", "--name-template"),
        ] {
            release
                .flags
                .extend(chart[key].as_str().map(|value| format!("{flag}={value}")));
        }
        // The values come first, since a file that is missing fails the build whatever the chart
        // holds.
        let own_file = chart
            .get("valuesFile")
            .map(|name| self.values_file(base, source, name))
            .transpose()?;
        let more = chart["additionalValuesFiles"]
            .items()
            .iter()
            .map(|name| self.values_file(base, source, name));
        let more = more.collect::<Result<Vec<_>, _>>()?;
        let folder = self.locate(base, inflated)?;

        let inline = chart
            .get("valuesInline")
            .map(|values| WrittenValues::new(source, values));
        release.named_in = Some(source.path.clone());
        release.values_home = Some("under `valuesInline`".to_owned());
        match (inline, chart["valuesMerge"].text()) {
            (Some(inline), "replace") => release.add_values(inline),
            (Some(inline), "merge") => {
                release.add_values(inline);
                release
                    .add_values_file(own_file.unwrap_or_else(|| folder.given.join(helm::VALUES)));
            }
            (inline, _) => {
                if let Some(path) = own_file {
                    release.add_values_file(path);
                }
                if let Some(inline) = inline {
                    release.add_values(inline);
                }
            }
        }
        for path in more {
            release.add_values_file(path);
        }
        let outputs = helm::render(self.job, &folder, self.boundary, &release, rendering)?;
        // kustomize reads Helm's output, and stops at a fault in it.
        let fault = outputs
            .iter()
            .find_map(|(file, _)| file.broken_texts().next().and(file.problems.first()));
        if let Some(fault) = fault {
            let message = format!("the build fails on the chart's output: {}", fault.message);
            return Err(build_failed(
                fault.location.clone(),
                message,
                "correct the template, or its values",
            ));
        }
        Ok(outputs
            .into_iter()
            .map(|(file, _)| file)
            .filter(|file| !file.objects.is_empty())
            .collect())
    }

    /// The values of a chart that is not rendered.
    fn values(
        &self,
        base: &Path,
        chart: &InflatedChart,
        namespace: Option<&str>,
    ) -> Vec<UnrenderedValues> {
        let InflatedChart { item, source, .. } = chart;
        let mut all = Vec::new();
        for name in item
            .get("valuesFile")
            .into_iter()
            .chain(item["additionalValuesFiles"].items())
        {
            let path = self.values_file(base, source, name).ok();
            if let Some(file) = path.and_then(|path| self.job.files.source(&path).ok()) {
                all.push(WrittenValues::of_file(&file));
            }
        }
        all.extend(
            item.get("valuesInline")
                .map(|values| Ok(WrittenValues::new(source, values))),
        );
        let title = format!("the chart {}", item["name"].text());
        all.into_iter()
            .map(|values| UnrenderedValues::new(&title, namespace, values))
            .collect()
    }

    fn values_file(
        &self,
        base: &Path,
        source: &Arc<Source>,
        name: &Node,
    ) -> Result<PathBuf, RenderFailure> {
        if name.text().contains("://") {
            return Err(unrendered(
                "the chart's values are not in this repository",
                "keep a copy in the repository",
            ));
        }
        if self.boundary.excludes(&base.join(name.text())) {
            return Err(leads_out(source.at(name.span), name.text()).into());
        }
        self.job
            .files
            .real(&base.join(name.text()))
            .map(|path| self.folder.show(&path))
            .ok_or_else(|| {
                let message = format!("the build fails: there is no values file {}", name.text());
                build_failed(source.at(name.span), message, "correct the path")
            })
    }

    /// Where kustomize looks for the chart, or else where it was synced to.
    fn locate(&self, base: &Path, inflated: &InflatedChart) -> Result<Folder, RenderFailure> {
        let (chart, source) = (&inflated.item, &inflated.source);
        let name = chart["name"].text();
        let files = self.job.files;
        let local = inflated.local_folder(base);
        if let Some(local) = files
            .real(&local)
            .and_then(|path| Folder::new(&self.folder.show(&path), files))
        {
            return Ok(local);
        }
        if chart.get("repo").is_none() {
            let place = self.folder.show(&tidy(local.parent().unwrap_or(&local)));
            let message = format!(
                "the build fails: there is no chart `{name}` in {}",
                place.display()
            );
            return Err(build_failed(
                source.at(chart.span),
                message,
                "correct the name, or give the chart's `repo`",
            ));
        }

        let reference = ChartReference::of_helm_charts_item(chart).ok_or_else(unnamed)?;
        let synced = self.job.synced.chart(&reference, &source.path, files);
        let synced =
            synced.map_err(|why| not_fetched("it is not fetched", format!("{reference} {why}")))?;
        Folder::new(&synced, files).ok_or_else(unnamed)
    }

    /// A finding is to point at a file of the repository, which the template of a synced chart is
    /// not.
    fn origin(&self, file: &File, listing: &Arc<Source>) -> Arc<Source> {
        let path = absolute(&file.source.path);
        let is_ours =
            path.starts_with(self.folder.root()) && self.job.synced.folder_holding(&path).is_none();
        match self.job.files.source(&file.source.path) {
            Ok(template) if is_ours => template,
            _ => Arc::clone(listing),
        }
    }
}

fn unnamed() -> RenderFailure {
    unrendered(
        "its address is not written in full",
        "keep a copy in the repository",
    )
}

fn marked(object: &Object) -> String {
    let mut json = object.root.to_json();
    if object.metadata().is_mapping()
        && (object.annotations().is_mapping() || object.annotations().is_null())
    {
        json["metadata"]["annotations"][GENERATED] = "true".into();
    }
    format!("---\n{json}\n")
}
