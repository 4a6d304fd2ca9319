//! What a kustomization draws on, without building it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::paths::absolute;
use crate::repository::load;
use crate::yaml;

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
            found.uses.extend(load::paths_in_kustomization(&root).into_iter().map(resolve));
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
