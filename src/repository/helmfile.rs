//! The charts that a helmfile installs. GitOps repositories use one to give a new cluster its CRDs and its controller.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Files;
use super::folder::Spelling;
use super::index::Index;
use crate::set::installations::chart_name;

/// A helmfile is a Go template, so it is read line by line. A release's name counts, since its chart is often computed.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^[ -]*(?:chart|name): *["']?([\w./:@-]+)"#).expect("it is valid"));

pub fn charts(index: &Index, spelling: &Spelling, files: &Files) -> Vec<String> {
    let sources =
        index.files().filter(|path| is_helmfile(path)).filter_map(|path| files.source(&spelling.show(path)).ok());
    let names = |text: &str| NAME.captures_iter(text).map(|found| chart_name(&found[1]).to_owned()).collect::<Vec<_>>();
    sources.flat_map(|source| names(&source.text)).collect()
}

/// `helmfile.yaml`, or a file in `helmfile.d` or `helmfile`.
fn is_helmfile(path: &Path) -> bool {
    path.iter().rev().take(2).any(|name| name.as_encoded_bytes().starts_with(b"helmfile"))
        && path.extension().is_some_and(|extension| ["yaml", "yml", "gotmpl"].iter().any(|known| extension == *known))
}
