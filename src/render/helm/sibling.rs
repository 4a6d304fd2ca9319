//! Finds a dependency among the other charts of its repository. A chart repository publishes its
//! charts under an address, and they name each other by that.

use std::path::{Path, PathBuf};

use semver::{Version, VersionReq};

use super::CHART;
use super::dependencies::read;
use crate::owners::remote::{ChartReference, RemoteSource, is_exact};
use crate::owners::version_text;
use crate::system::files::EntryKind;
use crate::system::{Files, git};

/// The real path of the chart with the dependency's name and version: beside `chart`, or in a folder
/// beside the one that holds it, as `library/common` is for `stable/shop`.
pub fn find(chart: &Path, dependency: &ChartReference, files: &Files) -> Option<PathBuf> {
    let RemoteSource::Chart {
        repository,
        name,
        version,
    } = &dependency.source
    else {
        return None;
    };
    if name.contains(['/', '\\']) {
        return None;
    }
    let root = files.repository_root(chart)?;
    let beside = chart.parent().filter(|it| it.starts_with(root))?;
    let above = beside.parent().filter(|it| it.starts_with(root));
    let groups = above
        .and_then(|above| files.list(above).ok())
        .unwrap_or_default();
    let groups = groups
        .iter()
        .filter(|(_, kind)| *kind == EntryKind::Folder)
        .map(|(path, _)| path.as_path());
    for folder in [beside].into_iter().chain(groups).map(|it| it.join(name)) {
        let metadata = read(&folder.join(CHART), files);
        // A chart that wraps another often has its name, and its version.
        let is_wrapper = metadata["dependencies"]
            .items()
            .iter()
            .any(|it| it["name"].text() == name);
        if metadata["name"].text() == name
            && !is_wrapper
            && fits(&version_text(&metadata["version"]), version)
            // A range fits another's chart of the same name too easily, such as one called `common`.
            && (is_exact(version) || is_of_same_owner(&repository.to_string(), root))
        {
            return files.real(&folder);
        }
    }
    None
}

/// `wanted` is a version or one of Helm's ranges.
fn fits(version: &str, wanted: &str) -> bool {
    let version = version.trim_start_matches('v');
    if wanted.is_empty() || is_exact(wanted) {
        return wanted.is_empty() || version == wanted.trim_start_matches('v');
    }
    let Ok(version) = Version::parse(version) else {
        return false;
    };
    wanted.split("||").any(|range| {
        VersionReq::parse(&in_cargo_dialect(range)).is_ok_and(|range| range.matches(&version))
    })
}

/// Helm parts the bounds of a range with spaces too, and takes a bare `1.2` for `1.2.x`.
fn in_cargo_dialect(range: &str) -> String {
    let mut bounds = Vec::new();
    let mut operator = "";
    for word in range.split([' ', ',']).filter(|word| !word.is_empty()) {
        let (own_operator, version) =
            word.split_at(word.find(|it| !"<>=~^".contains(it)).unwrap_or(word.len()));
        if !own_operator.is_empty() {
            operator = own_operator;
        }
        if !version.is_empty() {
            let operator = if operator.is_empty() {
                "="
            } else {
                std::mem::take(&mut operator)
            };
            bounds.push(format!("{operator}{}", version.trim_start_matches('v')));
        }
    }
    bounds.join(", ")
}

/// Whether the address names the owner of the git repository, as `https://acme.github.io/charts` does.
fn is_of_same_owner(address: &str, root: &Path) -> bool {
    let address = address.to_lowercase();
    git::remotes(root).iter().any(|remote| {
        let owner = git::last_parts(remote, 2).pop().unwrap_or_default();
        address.split(['/', '.']).any(|part| part == owner)
    })
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn ranges_are_read_as_helm_reads_them() {
        for range in [
            "1.2.3",
            "v1.2.3",
            "1.2",
            "1.*",
            "1.x.x",
            "~1.2.0",
            "^1.0",
            ">= 1.0.0 < 2",
            "0.1.x || 1.2.x",
            "",
        ] {
            assert!(fits("1.2.3", range), "{range}");
        }
        for range in ["1.2.0", "1.1", "2.*", "~1.1", ">=1.0.0, <1.2.0", "one"] {
            assert!(!fits("1.2.3", range), "{range}");
        }
    }
}
