//! Where the owners within a set point, and how far kubeorder can follow them.

use std::path::PathBuf;

use crate::kube::manifest::SharedObject;

/// One source of one Application, Flux Kustomization or HelmRelease, as the set's build leaves it.
#[derive(Clone, Debug)]
pub struct Lead {
    pub owner: SharedObject,
    /// "HelmRelease shop/till". For an ApplicationSet, it names the Application that is generated.
    pub title: String,
    pub end: End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// Absolute: in the repository, or in the cache.
    Folder(PathBuf),
    /// This repository has no such folder.
    Missing,
    /// The chart that `kubeorder sync` would fetch.
    NotFetched(String),
    /// A clause that says why it cannot be followed.
    OutOfReach(&'static str),
}
