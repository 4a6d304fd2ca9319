//! Tells which creation rule of a `.sops.yaml` covers a path, and so with which keys SOPS would
//! encrypt the file.
//!
//! Follows `parseCreationRuleForFile` in SOPS' `config/config.go`.

use std::path::{Path, PathBuf};

use regex::Regex;
use rustc_hash::FxHashMap;

use crate::base::paths::path_text;
use crate::system::Files;
use crate::yaml;

#[derive(Default)]
pub struct CreationRules {
    /// The `path_regex` of each rule, by the folder of the config. None where it does not compile.
    patterns: FxHashMap<PathBuf, Vec<Option<Regex>>>,
}

impl CreationRules {
    /// The index of the first rule that matches, in each config above the absolute `path` that has
    /// one.
    ///
    /// SOPS takes the config nearest to the folder that it is run in, so any of them may be the one
    /// in use.
    pub fn covering(&mut self, path: &Path) -> Vec<usize> {
        path.ancestors()
            .skip(1)
            .filter_map(|folder| self.first_match(folder, path))
            .collect()
    }

    /// The index of the first rule that matches `path` in the config of `folder`.
    fn first_match(&mut self, folder: &Path, path: &Path) -> Option<usize> {
        let name = path_text(path.strip_prefix(folder).ok()?);
        let patterns = self
            .patterns
            .entry(folder.to_owned())
            .or_insert_with(|| read_patterns(folder));
        patterns.iter().position(|pattern| {
            pattern
                .as_ref()
                .is_some_and(|pattern| pattern.is_match(&name))
        })
    }
}

fn read_patterns(folder: &Path) -> Vec<Option<Regex>> {
    let Ok(source) = Files::default().source(&folder.join(".sops.yaml")) else {
        return Vec::new();
    };
    let Some(config) = yaml::roots(&source.text).next() else {
        return Vec::new();
    };
    config["creation_rules"]
        .items()
        .iter()
        .map(|rule| Regex::new(rule["path_regex"].text()).ok())
        .collect()
}
