//! The one place where a set's applier is chosen.

use std::path::Path;

use crate::order::applier::{detect_controller, detect_openshift_applier};
use crate::repository::Entry;
use crate::repository::files::STDIN;
use crate::repository::render::{CHART, helm};
use crate::set::{Applier, Input};

/// The applier and the evidence for it. The strongest evidence comes first. `inputs` are rendered already.
pub fn choose(entry: &Entry, inputs: &[Input]) -> (Applier, String) {
    let renderer = entry.renderers.iter().flatten().next();
    let owned = || {
        let owner = entry.owner.as_ref()?;
        Some((owner.applier, format!("{} in {} points here", *owner.object, owner.object.source.path.display())))
    };
    if let Some(asked) = entry.settings.applier {
        return owned().unwrap_or((asked, "as asked".to_owned()));
    }
    let rendered = || {
        renderer.map(|renderer| match renderer.is_helm() {
            true => (Applier::Helm, format!("found {CHART}")),
            false => (Applier::Kustomize, "found a kustomization".to_owned()),
        })
    };
    let piped_chart = || {
        let is_chart = entry.settings.paths == [Path::new(STDIN)] && inputs.first().is_some_and(helm::is_output);
        is_chart.then(|| (Applier::Helm, "found the comments of `helm template`".to_owned()))
    };
    (renderer.is_none().then(|| detect_openshift_applier(inputs)).flatten())
        .or_else(owned)
        .or_else(|| detect_controller(inputs))
        .or_else(rendered)
        .or_else(piped_chart)
        .unwrap_or((Applier::Sequential, "no sign of another".to_owned()))
}
