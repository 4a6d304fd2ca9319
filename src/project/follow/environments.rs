//! The values files that a chart has, one for each environment that it is installed in.

use std::path::{Path, PathBuf};

use crate::base::source::file_name;
use crate::discover::index::Index;
use crate::set::has_yaml_extension;

/// The folders of a chart in which each file, or each folder's `values.yaml`, is an environment.
const FOLDERS: [&str; 5] = ["values", "env", "envs", "environments", "clusters"];

/// The names of files that go with every environment, ahead of its own.
const SHARED: [&str; 5] = ["common", "global", "shared", "default", "defaults"];

/// A file with one of these words in its name is no environment.
const OTHER_WORDS: [&str; 9] = [
    "secret", "secrets", "enc", "sops", "example", "sample", "template", "schema", "ci",
];

const SEPARATORS: [char; 3] = ['-', '.', '_'];

pub struct Environment {
    pub name: String,
    /// Absolute, from the weakest to the strongest.
    pub values: Vec<PathBuf>,
}

/// `chart` is absolute.
pub fn environments(chart: &Path, index: &Index) -> Vec<Environment> {
    let mut shared = Vec::new();
    let mut found = Vec::new();
    for file in index.below(chart).flat_map(|(_, listing)| &listing.files) {
        let Some(name) = file.strip_prefix(chart).ok().and_then(environment_of) else {
            continue;
        };
        if SHARED.contains(&name) {
            shared.push(file.clone());
        } else if !name
            .split(SEPARATORS)
            .any(|word| OTHER_WORDS.contains(&word))
        {
            found.push((name, file));
        }
    }
    let mut environments = Vec::new();
    for (name, file) in found {
        let mut values = shared.clone();
        values.push(file.clone());
        environments.push(Environment {
            name: name.to_owned(),
            values,
        });
    }
    environments
}

/// `file` is a path from the chart's folder.
fn environment_of(file: &Path) -> Option<&str> {
    if !has_yaml_extension(file) {
        return None;
    }
    let parts: Vec<&str> = file.iter().filter_map(|part| part.to_str()).collect();
    let stem = file.file_stem()?.to_str()?;
    match parts[..] {
        [_] => without_values(stem),
        [folder, _] if FOLDERS.contains(&folder) && stem != "values" => {
            Some(without_values(stem).unwrap_or(stem))
        }
        [folder, name, _] if FOLDERS.contains(&folder) && stem == "values" => Some(name),
        _ => None,
    }
}

/// What to call the cluster that a chart is installed in with this values file.
pub fn name_after(values: &Path) -> &str {
    let stem = values.file_stem().and_then(|stem| stem.to_str());
    match stem.unwrap_or_default() {
        "values" => values.parent().map(file_name).unwrap_or_default(),
        stem => without_values(stem).unwrap_or(stem),
    }
}

/// `prod` for `values-prod`, `values.prod` and `prod-values`.
fn without_values(stem: &str) -> Option<&str> {
    let name = match stem.strip_prefix("values") {
        Some(rest) => rest.strip_prefix(SEPARATORS),
        None => stem.strip_suffix("values")?.strip_suffix(SEPARATORS),
    };
    name.filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_values_file_is_named_for_its_environment() {
        for (file, name) in [
            ("values-prod.yaml", Some("prod")),
            ("values.eu-1.yml", Some("eu-1")),
            ("prod-values.yaml", Some("prod")),
            ("envs/prod.yaml", Some("prod")),
            ("envs/prod/values.yaml", Some("prod")),
            ("values.yaml", None),
            ("values.schema.json", None),
            ("ci/prod-values.yaml", None),
            ("templates/values-prod.yaml", None),
            ("envs/prod/notes.yaml", None),
        ] {
            assert_eq!(environment_of(Path::new(file)), name, "{file}");
        }
    }
}
