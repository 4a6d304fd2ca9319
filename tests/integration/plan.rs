//! `kubeorder plan`, of one set and of the order between sets.

use serde_json::Value;

use crate::common::Folder;
use crate::common::gitops::ordered_sets;
use crate::common::objects::{
    cart, config_map, crd, deployment, namespace, released, service, stub, webhook,
};

#[test]
fn plans_in_every_format() {
    let manifests = [
        namespace("shop"),
        crd("Namespaced"),
        cart(),
        service("guard") + &deployment("guard", "envFrom: [{configMapRef: {name: a}}]", ""),
        webhook("secrets", ""),
        stub(),
        config_map("a"),
    ];
    let names = [
        "10_shop_ns",
        "10_shop_schema",
        "50_audit_cart",
        "50_shop_1",
        "50_shop_2",
        "50_shop_3",
        "50_shop_4",
    ];
    let folder = Folder::new(
        names
            .iter()
            .zip(manifests)
            .map(|(name, manifest)| (format!("0000_{name}.yaml"), released(manifest, ""))),
    );
    for (name, flags) in [
        ("install", "--format=text"),
        ("upgrade", "--upgrade"),
        ("delete", "--delete"),
        ("mermaid", "--format=mermaid"),
        ("dot", "--format=dot"),
    ] {
        crate::common::snapshot(
            &format!("plan-{name}"),
            &folder.run(&["plan", flags, "."]).stdout,
        );
    }
    let plan = folder.json(&["plan", "."]);
    let needs = &plan["sets"][0]["phases"][0]["lanes"][2]["steps"][1]["objects"][0]["needs"];
    assert_eq!(
        needs[1],
        serde_json::json!({"what": "ConfigMap shop/a", "status": "late", "provider": 7, "step": 8})
    );
}

#[test]
fn the_plan_shows_the_order_of_the_sets_in_every_format() {
    let folder = ordered_sets();
    let text = folder.run(&["plan"]).stdout;
    crate::common::snapshot(
        "plan_of_sets",
        text.split("\n\nThe install plan").next().unwrap(),
    );

    let plan = folder.json(&["plan"]);
    let shop = plan["sets"]
        .as_array()
        .unwrap()
        .iter()
        .find(|set| set["paths"][0] == "shop")
        .unwrap();
    let earlier = |edge: &Value| {
        format!(
            "{} {}",
            plan["sets"][edge["set"].as_u64().unwrap() as usize]["paths"][0],
            edge["reason"]
        )
    };
    assert_eq!(
        shop["after"]
            .as_array()
            .unwrap()
            .iter()
            .map(earlier)
            .collect::<Vec<_>>(),
        [r#""crds" "awaited""#, r#""owners" "parent""#]
    );
    assert_eq!(shop["stage"], 4);
    assert!(
        folder
            .run(&["plan", "--format", "mermaid"])
            .stdout
            .contains("set1 --> set3")
    );
    assert!(
        folder
            .run(&["plan", "--format", "dot"])
            .stdout
            .contains("set2 -> set3 [label=\"creates\"]")
    );
}
