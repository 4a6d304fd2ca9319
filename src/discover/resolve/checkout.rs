//! The repository as the git generator of an ApplicationSet sees it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Resolver;
use super::evidence::Likeness;
use crate::base::source::Source;
use crate::kube::manifest::Object;
use crate::owners::argocd::Checkout;
use crate::render::boundary::Boundary;

pub struct IndexedCheckout<'a> {
    resolver: &'a Resolver<'a>,
    /// Absolute: the file of the ApplicationSet.
    file: PathBuf,
}

impl<'a> IndexedCheckout<'a> {
    pub fn around(object: &Object, resolver: &'a Resolver<'a>) -> Self {
        Self {
            resolver,
            file: resolver.files.absolute(&object.source.path),
        }
    }

    fn root(&self) -> &Path {
        self.resolver
            .files
            .repository_root(&self.file)
            .unwrap_or(&self.resolver.index.root)
    }
}

impl Checkout for IndexedCheckout<'_> {
    fn may_be_at(&self, url: &str) -> bool {
        self.resolver.evidence.compare(self.root(), url) != Likeness::Other
    }

    fn folders(&self) -> Vec<&Path> {
        let root = self.root();
        self.resolver
            .index
            .below(root)
            .filter_map(|(folder, _)| folder.strip_prefix(root).ok())
            .collect()
    }

    fn files(&self) -> Vec<&Path> {
        let root = self.root();
        let files = self
            .resolver
            .index
            .below(root)
            .flat_map(|(_, listing)| &listing.files);
        files
            .filter_map(|file| file.strip_prefix(root).ok())
            .collect()
    }

    fn read(&self, file: &Path) -> Option<Arc<Source>> {
        let Resolver { index, files, .. } = self.resolver;
        let root = self.root();
        let path = root.join(file);
        if Boundary::of_repository(root, files).excludes(&path) {
            return None;
        }
        files.source(&index.spelling.show(&path)).ok()
    }
}
