//! The parts that a repository is made of. Each adds its files, free of errors, and gives the edits
//! that suit it.

mod argocd;
mod charts;
mod flux;
mod folders;
mod providers;

use super::edits::Edit;
use super::fleet::{Controller, Fleet};

pub struct Part {
    pub name: &'static str,
    pub controllers: &'static [Controller],
    pub add: fn(&mut Fleet) -> Vec<Edit>,
}

const FLUX: &[Controller] = &[Controller::Flux];
const ARGO_CD: &[Controller] = &[Controller::ArgoCd];
const BOTH: &[Controller] = &[Controller::Flux, Controller::ArgoCd];

pub const PARTS: &[Part] = &[
    Part {
        name: "a plain folder",
        controllers: BOTH,
        add: folders::plain,
    },
    Part {
        name: "a folder that gains a file",
        controllers: BOTH,
        add: folders::growing,
    },
    Part {
        name: "a symbolic link",
        controllers: BOTH,
        add: folders::linked,
    },
    Part {
        name: "a shared base",
        controllers: BOTH,
        add: folders::shared_base,
    },
    Part {
        name: "a base that loses a file",
        controllers: BOTH,
        add: folders::shrinking_base,
    },
    Part {
        name: "an overlay's patch",
        controllers: BOTH,
        add: folders::overlay_patch,
    },
    Part {
        name: "a component",
        controllers: BOTH,
        add: folders::component,
    },
    Part {
        name: "a transformer's patch",
        controllers: BOTH,
        add: folders::transformer_patch,
    },
    Part {
        name: "a chart's own values",
        controllers: BOTH,
        add: charts::own_values,
    },
    Part {
        name: "a library chart",
        controllers: BOTH,
        add: charts::library,
    },
    Part {
        name: "a HelmRelease's values",
        controllers: FLUX,
        add: charts::release_values,
    },
    Part {
        name: "a patch to a HelmRelease",
        controllers: FLUX,
        add: charts::patched_release,
    },
    Part {
        name: "valuesFrom",
        controllers: FLUX,
        add: charts::values_from,
    },
    Part {
        name: "valuesFiles",
        controllers: FLUX,
        add: charts::values_files,
    },
    Part {
        name: "substitute",
        controllers: FLUX,
        add: flux::substitute,
    },
    Part {
        name: "substituteFrom",
        controllers: FLUX,
        add: flux::substitute_from,
    },
    Part {
        name: "substituteFrom a generator",
        controllers: FLUX,
        add: flux::substitute_from_generator,
    },
    Part {
        name: "a parent's patch to a Kustomization",
        controllers: FLUX,
        add: flux::patched_by_parent,
    },
    Part {
        name: "dependsOn",
        controllers: FLUX,
        add: flux::depends_on,
    },
    Part {
        name: "a parent's patch to an Application",
        controllers: ARGO_CD,
        add: argocd::patched_by_parent,
    },
    Part {
        name: "an app-of-apps chart",
        controllers: ARGO_CD,
        add: argocd::app_of_apps,
    },
    Part {
        name: "a root chart with environments",
        controllers: ARGO_CD,
        add: argocd::root_chart,
    },
    Part {
        name: "valueFiles",
        controllers: ARGO_CD,
        add: argocd::value_files,
    },
    Part {
        name: "several sources",
        controllers: ARGO_CD,
        add: argocd::several_sources,
    },
    Part {
        name: "a git file generator",
        controllers: ARGO_CD,
        add: argocd::file_generator,
    },
    Part {
        name: "a git directory generator",
        controllers: ARGO_CD,
        add: argocd::directory_generator,
    },
    Part {
        name: "an AppProject",
        controllers: ARGO_CD,
        add: argocd::project,
    },
    Part {
        name: "a CRD of another set",
        controllers: BOTH,
        add: providers::crd,
    },
    Part {
        name: "a Namespace of another set",
        controllers: BOTH,
        add: providers::namespace,
    },
    Part {
        name: "a ConfigMap of another set",
        controllers: BOTH,
        add: providers::config_map,
    },
    Part {
        name: "Pods of another set",
        controllers: BOTH,
        add: providers::pods,
    },
];
