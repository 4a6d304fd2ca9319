//! What a Flux Kustomization takes from other files: variables, patches and the targets of
//! `dependsOn`.

use crate::agreement::edits::{Change, Edit, EditKind, label_edits, parent};
use crate::agreement::fleet::Fleet;
use crate::agreement::manifests::workload;
use crate::common::gitops::{kustomization, settings};
use crate::common::objects::object;

/// A new folder with a workload whose label is the variable `LABEL`.
fn folder_with_variable(fleet: &mut Fleet, name: &str) -> String {
    let folder = fleet.folder();
    fleet.write(
        format!("{folder}/workload.yaml"),
        workload(name, "${LABEL}"),
    );
    fleet.maybe_list(&folder);
    folder
}

fn substituting_from(name: &str, folder: &str, config_map: &str) -> String {
    kustomization(
        name,
        folder,
        &format!("postBuild: {{substituteFrom: [{{kind: ConfigMap, name: {config_map}}}]}}"),
    )
}

pub fn substitute(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let folder = folder_with_variable(fleet, &name);
    let owner = fleet.place(kustomization(
        &name,
        &folder,
        &format!("postBuild: {{substitute: {{LABEL: {label}}}}}"),
    ));
    label_edits(&owner, &label, &name, &[&folder])
}

pub fn substitute_from(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, variables) = (fleet.name(), fleet.name(), fleet.name());
    let folder = folder_with_variable(fleet, &name);
    let metadata = format!("name: {variables}, namespace: flux-system");
    let file = fleet.place(object(
        "v1",
        "ConfigMap",
        &metadata,
        &format!("data: {{LABEL: {label}}}"),
    ));
    fleet.place_beside(&file, substituting_from(&name, &folder, &variables));
    label_edits(&file, &label, &name, &[&folder])
}

pub fn substitute_from_generator(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, variables) = (fleet.name(), fleet.name(), fleet.name());
    let folder = folder_with_variable(fleet, &name);
    let base = fleet.base(substituting_from(&name, &folder, &variables));
    let generator = format!(
        "configMapGenerator: [{{name: {variables}, namespace: flux-system, envs: [live.env]}}]\n\
         generatorOptions: {{disableNameSuffixHash: true}}"
    );
    let overlay = fleet.overlay(&base, &generator);
    let file = fleet.write(format!("{overlay}/live.env"), format!("LABEL={label}\n"));
    fleet.apply_through_overlays(&overlay);
    label_edits(&file, &label, &name, &[&folder])
}

/// The patch is in the parent's own spec, or in the kustomization that the parent builds.
pub fn patched_by_parent(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, parent_name) = (fleet.name(), fleet.name(), fleet.name());
    let folder = folder_with_variable(fleet, &name);
    let base = fleet.base(kustomization(
        &name,
        &folder,
        "postBuild: {substitute: {LABEL: unpatched}}",
    ));
    let operation =
        format!("{{op: replace, path: /spec/postBuild/substitute/LABEL, value: {label}}}");
    let patches = format!("patches: [{{target: {{kind: Kustomization}}, patch: '- {operation}'}}]");
    let file = if fleet.random.bool() {
        fleet.place(kustomization(&parent_name, &base, &patches))
    } else {
        let overlay = fleet.overlay(&base, &patches);
        fleet.apply_through_overlays(&overlay);
        format!("{overlay}/kustomization.yaml")
    };
    label_edits(&file, &label, &name, &[&folder])
}

/// The target is in a set of its own, so that the edit does not touch the set of the Kustomization
/// that waits.
pub fn depends_on(fleet: &mut Fleet) -> Vec<Edit> {
    let (first, second) = (fleet.name(), fleet.name());
    let (first_folder, second_folder, holder) =
        (fleet.folder(), fleet.folder(), fleet.applied_folder());
    fleet.write(format!("{first_folder}/settings.yaml"), settings(&first));
    fleet.write(format!("{second_folder}/settings.yaml"), settings(&second));
    let target = fleet.write(
        format!("{holder}/owner.yaml"),
        kustomization(&first, &first_folder, ""),
    );
    let waiting = fleet.place(kustomization(
        &second,
        &second_folder,
        &format!("dependsOn: [{{name: {first}}}]"),
    ));
    let change = Change::replace(&first, &format!("renamed-{first}"));
    vec![Edit::new(
        EditKind::RenamedProvider,
        &target,
        change,
        &[parent(&waiting)],
    )]
}
