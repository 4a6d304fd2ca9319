//! Settings come in layers: the top of the config, then the set's own entry, then the flags.

use std::path::PathBuf;

use crate::kube::target::{Platform, Version};
use crate::repository::load::Settings;
use crate::set::Applier;
use crate::set::elsewhere::Named;

#[derive(Clone, Debug, Default)]
pub struct Layer {
    /// `Some(None)` is `auto`, here and in `platform`.
    pub applier: Option<Option<Applier>>,
    pub platform: Option<Option<Platform>>,
    pub version: Option<Version>,
    pub namespace: Option<String>,
    pub existing: Vec<PathBuf>,
    pub named: Vec<Named>,
    pub schemas: Vec<PathBuf>,
    pub values: Vec<PathBuf>,
}

impl Layer {
    /// A single value replaces the one below it, and a list is added to.
    pub fn over(&self, mut below: Settings) -> Settings {
        below.applier = self.applier.unwrap_or(below.applier);
        below.platform = self.platform.unwrap_or(below.platform);
        below.version = self.version.or(below.version);
        below.namespace = self.namespace.clone().or(below.namespace);
        below.existing.extend_from_slice(&self.existing);
        below.schemas.extend_from_slice(&self.schemas);
        below.values.extend_from_slice(&self.values);
        below
    }
}
