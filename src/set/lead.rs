//! Where the owners within a set point, and how far kubeorder can follow them.

use std::path::PathBuf;

use crate::kube::manifest::SharedObject;
use crate::owners::remote::ChartReference;

/// One source of one Application, Flux Kustomization or HelmRelease, as the set's build leaves it.
#[derive(Clone, Debug)]
pub struct Lead {
    pub owner: SharedObject,
    /// "HelmRelease shop/till". For an ApplicationSet, it names the Application that is generated.
    pub title: String,
    pub end: End,
    /// The chart that was looked for in the lock, whether it was there or not.
    pub chart: Option<ChartReference>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// Absolute: in the repository, or in the cache.
    Folder(PathBuf),
    /// This repository has no such folder.
    Missing,
    /// The chart that `kubeorder sync` would fetch.
    NotFetched(String),
    /// A chart from outside the repository, which the files do not name in full.
    UnnamedChart,
    /// A clause that says why it cannot be followed.
    OutOfReach(&'static str),
}
