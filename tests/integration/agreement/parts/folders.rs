//! Plain folders and kustomizations.

use crate::agreement::edits::{Change, Edit, EditKind, label_edits};
use crate::agreement::fleet::Fleet;
use crate::agreement::manifests::{to_top, workload};
use crate::common::gitops::settings;
use crate::common::objects::broken_service;

pub fn plain(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, folder) = (fleet.name(), fleet.name(), fleet.applied_folder());
    for _ in 0..fleet.random.usize(..3) {
        let other = fleet.name();
        fleet.write(format!("{folder}/{other}.yaml"), settings(&other));
    }
    let file = fleet.write(format!("{folder}/workload.yaml"), workload(&name, &label));
    label_edits(&file, &label, &name, &[&folder])
}

pub fn growing(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, folder) = (fleet.name(), fleet.name(), fleet.applied_folder());
    fleet.write(format!("{folder}/workload.yaml"), workload(&name, &label));
    let change = Change::Add(broken_service(&name));
    vec![
        Edit::new(
            EditKind::AddedFile,
            &format!("{folder}/service.yaml"),
            change,
            &[&folder],
        )
        .reaching(&name),
    ]
}

/// The target lies in a hidden folder, which is no set of its own.
pub fn linked(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, folder) = (fleet.name(), fleet.name(), fleet.applied_folder());
    let target = fleet.write(format!(".shared/{name}.yaml"), workload(&name, &label));
    fleet.link(
        format!("{folder}/workload.yaml"),
        format!("{}{target}", to_top(&folder)),
    );
    label_edits(&target, &label, &name, &[&folder])
}

/// The base holds a workload, and the overlays give it different names.
pub fn shared_base(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let base = fleet.base(workload(&name, &label));
    let mut overlays = Vec::new();
    for number in 0..fleet.random.usize(2..4) {
        let overlay = fleet.overlay(&base, &format!("nameSuffix: -copy{number}"));
        fleet.apply(&overlay);
        overlays.push(overlay);
    }
    let sets: Vec<&str> = overlays.iter().map(String::as_str).collect();
    label_edits(&format!("{base}/object.yaml"), &label, &name, &sets)
}

pub fn shrinking_base(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let base = fleet.base(workload(&name, &label));
    let set = fleet.apply_through_overlays(&base);
    vec![Edit::new(
        EditKind::DeletedFile,
        &format!("{base}/object.yaml"),
        Change::Delete,
        &[&set],
    )]
}

pub fn overlay_patch(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let base = fleet.base(workload(&name, "unpatched"));
    let overlay = fleet.overlay(&base, "patches: [{path: patch.yaml}]");
    let patch = fleet.write(format!("{overlay}/patch.yaml"), workload(&name, &label));
    label_edits(
        &patch,
        &label,
        &name,
        &[&fleet.apply_through_overlays(&overlay)],
    )
}

pub fn component(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, component, overlay) =
        (fleet.name(), fleet.name(), fleet.folder(), fleet.folder());
    let text = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: patch.yaml}]\n";
    fleet.write(format!("{component}/kustomization.yaml"), text.to_owned());
    let patch = fleet.write(format!("{component}/patch.yaml"), workload(&name, &label));
    fleet.write(
        format!("{overlay}/workload.yaml"),
        workload(&name, "unpatched"),
    );
    let text = format!(
        "resources: [workload.yaml]\ncomponents: [{}{component}]\n",
        to_top(&overlay)
    );
    fleet.write(format!("{overlay}/kustomization.yaml"), text);
    label_edits(
        &patch,
        &label,
        &name,
        &[&fleet.apply_through_overlays(&overlay)],
    )
}

/// No kustomization names the patch: only the transformer's config does.
pub fn transformer_patch(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let base = fleet.base(workload(&name, "unpatched"));
    let overlay = fleet.overlay(&base, "transformers: [transformer.yaml]");
    let transformer = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: relabel}\npath: patch.yaml\n";
    fleet.write(
        format!("{overlay}/transformer.yaml"),
        transformer.to_owned(),
    );
    let patch = fleet.write(format!("{overlay}/patch.yaml"), workload(&name, &label));
    label_edits(
        &patch,
        &label,
        &name,
        &[&fleet.apply_through_overlays(&overlay)],
    )
}
