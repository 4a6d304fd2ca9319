//! One set provides what another needs.

use crate::agreement::edits::{Change, Edit, EditKind, label_edits, parent, provider_edits};
use crate::agreement::fleet::{Controller, Fleet};
use crate::agreement::manifests::workload;
use crate::common::gitops::{kustomization, settings};
use crate::common::objects::{self, object};

/// Puts the two in sets of their own, which may be ordered. Gives the provider's file and the
/// consumer's folder.
fn add_pair(fleet: &mut Fleet, provider: String, consumer: String) -> (String, String) {
    let (name, provider_folder, consumer_folder) = (fleet.name(), fleet.folder(), fleet.folder());
    let file = fleet.write(format!("{provider_folder}/provider.yaml"), provider);
    // The folder must outlast the provider.
    fleet.write(format!("{provider_folder}/settings.yaml"), settings(&name));
    let provider_owner = fleet.apply(&provider_folder);

    fleet.write(format!("{consumer_folder}/consumer.yaml"), consumer);
    fleet.maybe_list(&consumer_folder);
    if fleet.controller == Controller::Flux && fleet.random.u8(..3) == 0 {
        fleet.place(kustomization(
            &name,
            &consumer_folder,
            &format!("dependsOn: [{{name: {provider_owner}}}]"),
        ));
    } else {
        fleet.apply(&consumer_folder);
    }
    (file, consumer_folder)
}

pub fn namespace(fleet: &mut Fleet) -> Vec<Edit> {
    let name = fleet.name();
    let consumer = object(
        "v1",
        "ConfigMap",
        &format!("name: settings, namespace: {name}"),
        "",
    );
    let (file, set) = add_pair(fleet, objects::namespace(&name), consumer);
    provider_edits(&file, &name, &set)
}

pub fn crd(fleet: &mut Fleet) -> Vec<Edit> {
    let name = fleet.name();
    let schema = "type: object, properties: {size: {type: integer}}";
    let crd = objects::crd("Namespaced")
        .replace("shop", &name)
        .replace("type: object", schema);
    let cart = object(
        &format!("{name}.example.com/v1"),
        "Cart",
        "name: main, namespace: default",
        "size: 3",
    );
    let (file, set) = add_pair(fleet, crd, cart);
    let mut edits = provider_edits(&file, &name, &set);
    edits.push(Edit::new(
        EditKind::BadValue,
        &file,
        Change::replace("integer", "boolean"),
        &[&set],
    ));
    edits
}

pub fn config_map(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let (file, set) = add_pair(
        fleet,
        settings(&format!("{label}-extras")),
        workload(&name, &label),
    );
    provider_edits(&file, &label, &set)
}

/// Beside the Service are Pods with nearly the label that it selects. Without the other set, that
/// looks like a slip.
pub fn pods(fleet: &mut Fleet) -> Vec<Edit> {
    let (backend, neighbour, near_label) = (fleet.name(), fleet.name(), fleet.name());
    let label = format!("{near_label}s");
    let spec = format!("spec: {{selector: {{app: {label}}}, ports: [{{port: 80}}]}}");
    let service = object(
        "v1",
        "Service",
        &format!("name: {neighbour}, namespace: default"),
        &spec,
    );
    let (file, set) = add_pair(
        fleet,
        workload(&backend, &label),
        service + &workload(&neighbour, &near_label),
    );

    let mut edits = label_edits(&file, &label, &backend, &[parent(&file), &set]);
    let bad_port = Change::replace("port: 80", "port: 80000");
    edits.push(
        Edit::new(
            EditKind::BadValue,
            &format!("{set}/consumer.yaml"),
            bad_port,
            &[&set],
        )
        .reaching(&neighbour),
    );
    edits
}
