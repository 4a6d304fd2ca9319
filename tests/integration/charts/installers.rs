//! What a chart's name says of the CRDs that it brings.

use super::{RELEASE, released, remote_release, template};
use crate::common::gitops::kustomization;
use crate::common::objects::{crd, object};
use crate::common::{Folder, NONE};

const CARTS: &str = "carts/cart.yaml";

/// The chart `shop` has these templates, and the Kustomization of a Cart has these further fields.
fn with_cart(templates: &str, more: &str) -> Folder {
    let cart = object(
        "shop.example.com/v1",
        "Cart",
        "name: a, namespace: default",
        "",
    );
    released(
        "",
        &[
            ("charts/shop/templates/a.yaml", templates),
            ("cluster/carts.yaml", &kustomization("carts", "carts", more)),
            (CARTS, &cart),
        ],
    )
}

const WAITS: &str = "dependsOn: [{name: apps}]";

#[test]
#[ignore = "needs helm"]
fn a_rendered_chart_brings_only_the_crds_that_it_has_or_may_create() {
    let without = with_cart(&template(""), WAITS);
    for arguments in [&[][..], &["carts"]] {
        assert_eq!(
            without.findings(arguments),
            [format!("warning unknown-kind {CARTS}")]
        );
    }
    assert!(
        without
            .run(&[])
            .stdout
            .contains("switch the CRDs on in the values of HelmRelease default/shop")
    );

    let rule = "rules: [{apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [create]}]";
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        "name: a",
        rule,
    );
    for templates in [role, crd("Namespaced")] {
        assert_eq!(with_cart(&templates, WAITS).findings(&[]), NONE);
        assert_eq!(
            with_cart(&templates, "").findings(&[]),
            [format!("warning crd-order {CARTS}")]
        );
    }
}

#[test]
#[ignore = "needs git"]
fn a_chart_that_is_not_fetched_orders_its_kinds() {
    for (more, expected) in [
        (WAITS, vec![]),
        ("", vec![format!("warning crd-order {CARTS}")]),
    ] {
        let folder = with_cart("", more);
        folder.remove("charts/shop/Chart.yaml");
        folder.remove("charts/shop/templates/a.yaml");
        folder.write(RELEASE, remote_release("shop", ""));
        assert_eq!(folder.findings(&[]), expected);
        assert_eq!(folder.findings(&["carts"]), expected);
    }
}
