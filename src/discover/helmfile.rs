//! What a GitOps repository gives a new cluster before its controller starts.
//!
//! Most use a helmfile for that, which installs the CRDs and the controller, and creates the
//! namespace of each release.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::index::Index;
use crate::base::pattern::pattern;
use crate::set::graph::Bootstrap;
use crate::set::installations::chart_name;
use crate::system::Files;

/// The row of `installers.tsv` for the groups that come with a distribution, and so with no chart.
const DISTRIBUTION: &str = "distribution";

/// A helmfile is a Go template, so it is read line by line. A release's name counts, since its
/// chart is often computed.
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?m)^[ -]*(chart|name|namespace): *["']?([\w./:@-]+)"#));

pub fn bootstrap(index: &Index, files: &Files) -> Bootstrap {
    let mut bootstrap = Bootstrap::default();
    if !index.gitops.files.is_empty() {
        bootstrap.charts.push(DISTRIBUTION.to_owned());
    }
    let helmfiles = index.files().filter(|path| is_helmfile(path));
    for source in helmfiles.filter_map(|path| files.source(&index.spelling.show(path)).ok()) {
        for (_, [key, value]) in SETTING
            .captures_iter(&source.text)
            .map(|found| found.extract())
        {
            match key {
                "namespace" => _ = bootstrap.namespaces.insert(value.to_owned()),
                _ => bootstrap.charts.push(chart_name(value).to_owned()),
            }
        }
    }
    bootstrap
}

/// The names of the releases that a helmfile lists.
pub fn release_names(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut is_in_releases = false;
    let mut item_indent = None;
    for line in text.lines() {
        if line.starts_with(|first: char| first.is_ascii_alphabetic()) {
            is_in_releases = line.starts_with("releases:");
            item_indent = None;
        } else if is_in_releases
            && let Some(found) = SETTING.captures(line).filter(|found| &found[1] == "name")
            && let (Some(key), Some(name)) = (found.get(1), found.get(2))
            // A `name` that is indented further belongs to one of the release's lists.
            && *item_indent.get_or_insert(key.start()) == key.start()
        {
            names.push(name.as_str());
        }
    }
    names
}

/// `helmfile.yaml`, or a file in `helmfile.d` or `helmfile`.
pub fn is_helmfile(path: &Path) -> bool {
    path.iter()
        .rev()
        .take(2)
        .any(|name| name.as_encoded_bytes().starts_with(b"helmfile"))
        && path.extension().is_some_and(|extension| {
            ["yaml", "yml", "gotmpl"]
                .iter()
                .any(|known| extension == *known)
        })
}
