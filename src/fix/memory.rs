//! A folder held in memory, for tests and the fuzzer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Action, Change};
use crate::base::source::Source;
use crate::kube::target::{Platform, Target, Version};
use crate::set::{Applier, Input, Set};
use crate::system::parse;

pub type MemoryFiles = BTreeMap<PathBuf, String>;

pub fn set_of(files: &MemoryFiles, applier: Applier) -> Set {
    let mut inputs = Vec::new();
    for (path, text) in files {
        let file = Arc::new(parse(Source::new(path, text), Some(applier)));
        inputs.push(Input {
            file,
            argument: 0,
            depth: path.components().count(),
        });
    }
    let platform = if applier == Applier::Cvo {
        Platform::OpenShift
    } else {
        Platform::Kubernetes
    };
    let target = Target {
        version: Version::NEWEST,
        platform,
    };
    Set {
        inputs: inputs.into(),
        ..Set::new(vec![".".into()], applier, target)
    }
}

/// Makes the changes in turn, as the disk would.
pub fn changed(mut files: MemoryFiles, changes: &[Change]) -> MemoryFiles {
    for change in changes {
        match &change.action {
            Action::Create { new, .. } => {
                assert_eq!(files.insert(new.path.clone(), new.text.clone()), None);
            }
            Action::Edit { old, new } => {
                assert_eq!(
                    files.insert(new.path.clone(), new.text.clone()),
                    Some(old.text.clone())
                );
            }
            Action::Rename { from, to, .. } => {
                assert!(
                    files.keys().any(|path| path.starts_with(from))
                        && !files.keys().any(|path| path.starts_with(to))
                );
                files = files
                    .into_iter()
                    .map(|(path, text)| (renamed(path, from, to), text))
                    .collect();
            }
        }
    }
    files
}

/// What `path` becomes when the file or folder `from` is renamed to `to`.
fn renamed(path: PathBuf, from: &Path, to: &Path) -> PathBuf {
    match path.strip_prefix(from) {
        Ok(rest) => to.iter().chain(rest).collect(),
        Err(_) => path,
    }
}
