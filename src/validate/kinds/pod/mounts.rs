//! How a container uses the pod's volumes.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/validation.go`.

use rustc_hash::FxHashSet;

use super::Pod;
use crate::kube::formats::{NO_BACKSTEPS, RELATIVE_PATH};
use crate::validate::kinds::checks::unique;
use crate::validate::kinds::field::FieldCursor;

pub fn container(container: FieldCursor, pod: &Pod) {
    let mounts = container.at("volumeMounts");
    let devices = container.at("volumeDevices");
    for item in mounts.items() {
        mount(item, container, pod);
    }
    if devices.distinct_by("name").is_filled() {
        let mounted: FxHashSet<&str> = mounts
            .items()
            .filter_map(|mount| mount.at("name").non_empty_text())
            .collect();
        for item in devices.items() {
            device(item, &mounted, pod);
        }
    }
    if mounts.count() + devices.count() > 1 {
        let mount_paths = mounts.items().map(|mount| mount.at("mountPath"));
        unique(mount_paths.chain(devices.items().map(|device| device.at("devicePath"))));
    }
}

/// Follows `ValidateVolumeMounts`.
fn mount(mount: FieldCursor, container: FieldCursor, pod: &Pod) {
    pod.volumes.resolve(mount.at("name").required());
    mount.at("mountPath").required();
    let path = mount.at("subPath");
    let expression = mount.at("subPathExpr");
    if path.matches(&RELATIVE_PATH).is_filled() {
        expression.must_be_empty("together with subPath");
    }
    expression.matches(&RELATIVE_PATH);

    let propagation = mount.at("mountPropagation").not_empty().one_of(&[
        "None",
        "HostToContainer",
        "Bidirectional",
    ]);
    if propagation.is("Bidirectional") && container.at("securityContext").at("privileged").is_off()
    {
        propagation.fail("can be Bidirectional only in a privileged container");
    }
    let recursive = mount
        .at("recursiveReadOnly")
        .gated(31)
        .not_empty()
        .one_of(&["Disabled", "IfPossible", "Enabled"]);
    if recursive.is("IfPossible") || recursive.is("Enabled") {
        recursive.fail_if(mount.at("readOnly").is_off(), "needs readOnly: true");
        recursive.fail_if(
            propagation.is_filled() && propagation.is_not("None"),
            "needs mountPropagation to be None",
        );
    }
}

/// Follows `ValidateVolumeDevices`.
fn device(device: FieldCursor, mounted: &FxHashSet<&str>, pod: &Pod) {
    let name = device.at("name").required();
    pod.volumes.resolve(name);
    device.at("devicePath").required().matches(&NO_BACKSTEPS);
    let Some(text) = name.non_empty_text() else {
        return;
    };
    name.fail_if(
        mounted.contains(text),
        "is a volume that the container also mounts",
    );
    if let Some(volume) = pod.spec.at("volumes").find("name", text) {
        let is_claim = volume.has("persistentVolumeClaim") || volume.has("ephemeral");
        name.fail_if(
            !is_claim,
            "must name a persistentVolumeClaim or ephemeral volume",
        )
        .related(volume, "the volume");
    }
}
