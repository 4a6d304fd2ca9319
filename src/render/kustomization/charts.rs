//! The charts that a kustomization inflates: its `helmCharts`, and the generators of kustomize's
//! built-in kind that these are short for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::paths::tidy;
use crate::base::source::Source;
use crate::set::source_map::RecipeLayer;
use crate::system::Files;
use crate::yaml::{self, Node};

const GENERATOR: &str = "HelmChartInflationGenerator";

pub struct InflatedChart {
    /// The item of `helmCharts`, or the generator, which has the same fields.
    pub item: Node,
    /// The file that `item` is written in.
    pub source: Arc<Source>,
    /// From the kustomization's folder, as all of its paths are.
    home: String,
    /// For a generator, the item of `generators` that lists it.
    pub listed_as: Option<String>,
}

impl InflatedChart {
    /// Where kustomize looks for the chart before it pulls one. `folder` is the kustomization's.
    pub fn local_folder(&self, folder: &Path) -> PathBuf {
        let (name, version) = (self.item["name"].text(), self.item["version"].text());
        let mut home = folder.join(&self.home);
        if !version.is_empty() && self.item.get("repo").is_some() {
            home.push(format!("{name}-{version}"));
        }
        home.join(name)
    }
}

pub fn inflated_charts(layer: &RecipeLayer, files: &Files) -> Vec<InflatedChart> {
    let mut charts = Vec::new();
    for item in layer.root["helmCharts"].items() {
        charts.push(InflatedChart {
            item: item.clone(),
            source: Arc::clone(&layer.source),
            home: home(&layer.root["helmGlobals"]),
            listed_as: None,
        });
    }
    for listed in layer.root["generators"].items().iter().map(Node::text) {
        let source = if listed.contains('\n') {
            Ok(Arc::new(Source::rendered(&layer.source.path, listed, None)))
        } else {
            files.source(&tidy(&layer.source.path.with_file_name(listed)))
        };
        let Some(source) = source.ok().filter(|it| it.text.contains(GENERATOR)) else {
            continue;
        };
        let generators: Vec<Node> = yaml::roots(&source.text).filter(Node::is_mapping).collect();
        // A file that has another plugin too is left to kustomize.
        if generators.iter().all(is_generator) {
            charts.extend(generators.into_iter().map(|item| InflatedChart {
                home: home(&item),
                item,
                source: Arc::clone(&source),
                listed_as: Some(listed.to_owned()),
            }));
        }
    }
    charts
}

fn is_generator(root: &Node) -> bool {
    root["apiVersion"].text() == "builtin" && root["kind"].text() == GENERATOR
}

fn home(globals: &Node) -> String {
    globals["chartHome"].as_str().unwrap_or("charts").to_owned()
}
