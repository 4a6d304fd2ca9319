//! What a kustomization draws on, without building it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::paths::absolute;
use crate::{load, yaml};

/// The fields that hold paths, at any depth.
const FIELDS: &[&str] = &[
    "resources",
    "bases",
    "components",
    "crds",
    "configurations",
    "generators",
    "transformers",
    "validators",
    "patches",
    "patchesStrategicMerge",
    "path",
    "files",
    "envs",
    "env",
    "valuesFile",
    "additionalValuesFiles",
    "chartHome",
];

#[derive(Default)]
pub struct Kustomization {
    pub is_component: bool,
    /// Absolute, and not all of them exist.
    pub uses: Vec<PathBuf>,
    /// List items that are commented out: the optional parts, as scaffolding tools write them.
    pub offers: Vec<PathBuf>,
}

impl Kustomization {
    pub fn read(folder: &Path) -> Option<Self> {
        let path = load::kustomization_in(folder)?;
        let text = load::source(&path).map(|source| source.text).unwrap_or_default();
        let resolve = |written: &str| absolute(&folder.join(written));
        let mut found = Self::default();
        for root in yaml::roots(&text) {
            found.is_component |= root["kind"].text() == "Component";
            found.uses.extend(root.get("helmCharts").map(|_| resolve("charts")));
            root.walk(&mut |node| {
                let fields = node.entries().iter().filter(|entry| FIELDS.contains(&entry.key.as_str()));
                let values = fields.flat_map(|entry| entry.value.items().iter().chain([&entry.value]));
                let written =
                    values.filter_map(yaml::Node::as_str).filter(|text| !text.is_empty() && !text.contains('\n'));
                // A generator's file may be given as `key=path`.
                found.uses.extend(written.map(|text| resolve(text.split_once('=').map_or(text, |(_, path)| path))));
            });
        }
        let commented = text.lines().filter_map(|line| line.trim().strip_prefix('#')?.trim_start().strip_prefix("- "));
        found.offers = commented.map(|item| resolve(item.trim())).filter(|path| path != folder).collect();
        Some(found)
    }
}

/// Every path that the kustomization in `folder` uses, by way of others too. Empty if there is none.
pub fn used_by(folder: &Path) -> BTreeSet<PathBuf> {
    let (mut used, mut waiting) = (BTreeSet::new(), vec![folder.to_owned()]);
    while let Some(folder) = waiting.pop() {
        let uses = Kustomization::read(&folder).map(|found| found.uses).unwrap_or_default();
        waiting.extend(uses.into_iter().filter(|path| used.insert(path.clone())));
    }
    used
}
