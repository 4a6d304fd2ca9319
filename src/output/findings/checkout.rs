//! Names files as CI services want them: from the root of the repository.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use crate::base::paths::{path_text, tidy};
use crate::base::source::{Location, Position};
use crate::secrets::Masked;
use crate::system::git::repository_root;

pub struct CiCheckout {
    current: PathBuf,
    root: PathBuf,
}

impl CiCheckout {
    /// The repository that holds the current folder, or else that folder.
    pub fn find() -> Self {
        let current = std::env::current_dir().unwrap_or_default();
        let root = repository_root(&current).unwrap_or(&current).to_owned();
        Self { current, root }
    }

    /// Relative to the root, and absolute for a file outside it.
    pub fn path(&self, location: &Location) -> PathBuf {
        let whole = tidy(&self.current.join(location.path()));
        whole.strip_prefix(&self.root).unwrap_or(&whole).to_owned()
    }

    pub fn file(&self, location: &Location) -> String {
        path_text(&self.path(location)).into_owned()
    }

    /// "deploy/app.yaml:5:14"
    pub fn place(&self, location: &Location) -> String {
        let Position { line, column } = location.on_disk().start();
        format!("{}:{line}:{column}", self.file(location))
    }

    /// Pairs each finding with a unique fingerprint. A CI service would merge two findings that
    /// share one.
    pub fn fingerprinted<'a>(
        &self,
        diagnostics: &'a [Masked],
    ) -> impl Iterator<Item = (&'a Masked, String)> {
        let mut seen = FxHashMap::<String, usize>::default();
        diagnostics.iter().map(move |diagnostic| {
            let fingerprint = diagnostic.fingerprint_in(&self.path(&diagnostic.location));
            let times = seen.entry(fingerprint.clone()).or_default();
            *times += 1;
            (diagnostic, format!("{fingerprint}:{times}"))
        })
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    use crate::diagnostic::{Diagnostic, Rule, Severity};
    use crate::secrets::Gate;

    fn checkout() -> CiCheckout {
        CiCheckout {
            current: "/repo/deploy".into(),
            root: "/repo".into(),
        }
    }

    fn location(path: &str) -> Location {
        Location::of_path(path)
    }

    #[test]
    fn files_are_named_from_the_root() {
        for (given, named) in [
            ("./a.yaml", "deploy/a.yaml"),
            ("../crds/a.yaml", "crds/a.yaml"),
            ("/repo/a.yaml", "a.yaml"),
            ("../../repository/a.yaml", "/repository/a.yaml"),
        ] {
            assert_eq!(checkout().file(&location(given)), named);
        }
    }

    #[test]
    fn twins_get_fingerprints_of_their_own() {
        let finding = Diagnostic::new(Rule::Schema, Severity::Error, location("a.yaml"), "bad");
        let twins = [finding.clone(), finding].map(|twin| Gate::default().finding(twin));
        let fingerprints: Vec<_> = checkout()
            .fingerprinted(&twins)
            .map(|(_, fingerprint)| fingerprint)
            .collect();
        assert_ne!(fingerprints[0], fingerprints[1]);
    }
}
