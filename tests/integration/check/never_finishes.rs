//! What applies once, and then hangs or cannot be updated.

use crate::common::gitops::{flux_app, repository, unfetched_release};
use crate::common::objects::*;
use crate::common::{Folder, NONE};

fn over_claim(mode: &str, spec: &str) -> Folder {
    let claim =
        format!("spec: {{accessModes: [{mode}], resources: {{requests: {{storage: 1Gi}}}}}}");
    let volume = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";
    let workload =
        deployment("till", "", volume).replace("selector:", &format!("{spec} selector:"));
    flux_app(
        "",
        &(core("PersistentVolumeClaim", "data", &claim) + &workload),
    )
}

#[test]
fn two_pods_cannot_share_a_claim_for_one() {
    over_claim("ReadWriteOncePod", "").expect_told(&["never-healthy", "type: Recreate"]);
    over_claim("ReadWriteOncePod", "replicas: 2,").expect_told(&["never gets all its replicas"]);
    assert_eq!(over_claim("ReadWriteOnce", "").findings(&[]), NONE);
    for spec in [
        "replicas: 0,",
        "strategy: {type: Recreate},",
        "strategy: {rollingUpdate: {maxUnavailable: 1}},",
        "strategy: {rollingUpdate: {maxSurge: 0}},",
    ] {
        assert_eq!(
            over_claim("ReadWriteOncePod", spec).findings(&[]),
            NONE,
            "{spec}"
        );
    }
}

#[test]
fn a_wait_for_a_suspended_release_never_ends() {
    let release = unfetched_release("disks", "shop", "suspend: true");
    flux_app("wait: true", &release).expect_told(&["never-healthy app/all.yaml", "is suspended"]);
    assert_eq!(flux_app("", &release).findings(&[]), NONE);
}

/// The answers are those of kubectl 1.34.3.
#[test]
fn a_list_item_with_no_name_breaks_each_later_client_side_apply() {
    for item in ["{}", "{name: ''}", "{name: a}, {name: null}"] {
        let manifests =
            namespace("shop") + &deployment("till", "", &format!("imagePullSecrets: [{item}]"));
        let folder = repository(&[("app/all.yaml", &manifests)]);
        assert_eq!(
            folder.findings(&[]),
            ["warning update-refused app/all.yaml"]
        );
        folder.replace("app/all.yaml", "image: app", "image: next");
        assert_eq!(
            folder.findings(&["--since", "HEAD"]),
            ["error update-refused app/all.yaml"]
        );
        assert_eq!(folder.findings(&["--applier", "flux", "app"]), NONE);
    }
    let account = |list: &str| {
        let manifests =
            namespace("shop") + &core("ServiceAccount", "a", &format!("{list}: [{{}}]"));
        Folder::new([("all.yaml", manifests)]).findings(&[])
    };
    assert_eq!(account("secrets"), ["warning update-refused all.yaml"]);
    assert_eq!(account("imagePullSecrets"), NONE);
}

#[test]
fn a_custom_object_needs_a_namespace_if_its_kind_has_one() {
    let required = |manifests: &str| {
        let mut found = flux_app("", manifests).findings(&[]);
        found.retain(|it| it.contains("namespace-required"));
        found
    };
    let store = object("barmancloud.cnpg.io/v1", "ObjectStore", "name: a", "");
    assert_eq!(required(&store), ["error namespace-required app/all.yaml"]);
    let widget = |metadata: &str| object("example.org/v1", "Widget", metadata, "");
    assert_eq!(required(&widget("name: a")), NONE);
    let both = widget("name: a") + &widget("name: b, namespace: shop");
    assert_eq!(required(&both), ["warning namespace-required app/all.yaml"]);
}
