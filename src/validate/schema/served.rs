//! A cache of the compiled schemas of CRDs. An entry lasts until its file changes.

use std::sync::{Arc, OnceLock, PoisonError, RwLock, Weak};

use rustc_hash::FxHashMap;

use super::document::{Dialect, SchemaDocument};
use crate::base::source::{Source, Span};
use crate::kube::manifest::Object;
use crate::yaml::Node;

/// One version of a CRD.
pub struct Served {
    pub document: SchemaDocument,
    pub subresources: Node,
    /// Whether the server would refuse the schema itself. It is only worked out when a resource
    /// fails validation.
    pub is_broken: OnceLock<bool>,
    /// The cache's key holds the address of this source. The weak pointer keeps that address from
    /// being reused, and shows when the file has been dropped.
    source: Weak<Source>,
}

#[derive(Default)]
pub struct ServedCache(RwLock<FxHashMap<(usize, Span), Arc<Served>>>);

impl ServedCache {
    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.0.read().unwrap().len()
    }

    pub fn get(&self, crd: &Object, version: &str) -> Option<Arc<Served>> {
        let spec = crd.spec();
        let listed = spec["versions"]
            .items()
            .iter()
            .find(|listed| listed["name"].text() == version);
        let listed = match listed {
            Some(listed) => listed,
            None if spec["version"].text() == version => spec,
            None => return None,
        };
        let key = (Arc::as_ptr(&crd.source).addr(), listed.span);
        if let Some(known) = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&key)
        {
            return Some(Arc::clone(known));
        }
        let served = Arc::new(Served::new(crd, listed)?);
        let mut cache = self.0.write().unwrap_or_else(PoisonError::into_inner);
        cache.retain(|_, served| served.source.strong_count() > 0);
        Some(Arc::clone(cache.entry(key).or_insert(served)))
    }
}

impl Served {
    /// A v1beta1 CRD may give one schema for all versions, and keeps unknown fields unless it says
    /// not to.
    fn new(crd: &Object, version: &Node) -> Option<Self> {
        let spec = crd.spec();
        let schema = &version.get("schema").or(spec.get("validation"))?["openAPIV3Schema"];
        let is_open = spec["preserveUnknownFields"]
            .as_bool()
            .unwrap_or(crd.version == "v1beta1");
        if !schema.is_mapping() {
            return None;
        }
        Some(Self {
            document: SchemaDocument::of(
                schema.clone(),
                if is_open {
                    Dialect::Open
                } else {
                    Dialect::Structural
                },
            ),
            subresources: version
                .get("subresources")
                .unwrap_or(&spec["subresources"])
                .clone(),
            is_broken: OnceLock::new(),
            source: Arc::downgrade(&crd.source),
        })
    }
}
