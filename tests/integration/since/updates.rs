//! Updates that the server refuses, or that never reach it.

use super::{CHART, claim, deployment, findings, message};
use crate::common::gitops::{application, kustomization, repository, settings};
use crate::common::objects::{cart, crd, namespace, object, released};
use crate::common::{Folder, NONE};

fn under_flux(more: &str, manifest: &str) -> Folder {
    repository(&[
        ("cluster/app.yaml", &kustomization("app", "app", more)),
        ("app/a.yaml", manifest),
    ])
}

#[test]
fn an_object_is_paired_across_files_and_shown_with_its_old_value() {
    let folder = under_flux("", &deployment());
    folder.remove("app/a.yaml");
    folder.write("app/b.yaml", deployment().replace("app: web", "app: shop"));
    assert_eq!(findings(&folder), ["error update-refused app/b.yaml"]);
    assert!(
        message(&folder).contains("from `web` to `shop`"),
        "{}",
        message(&folder)
    );
}

#[test]
fn a_default_that_stays_behind_counts_under_server_side_apply_alone() {
    let recreate = |folder: Folder| {
        folder.replace(
            "app/a.yaml",
            "spec: {selector",
            "spec: {strategy: {type: Recreate}, selector",
        );
        findings(&folder)
    };
    assert_eq!(
        recreate(under_flux("", &deployment())),
        ["error update-refused app/a.yaml"]
    );
    assert_eq!(recreate(repository(&[("app/a.yaml", &deployment())])), NONE);
}

#[test]
fn force_gets_an_update_through_and_costs_a_claim_its_data() {
    let folder = under_flux("force: true", &(deployment() + &claim("")));
    folder.replace("app/a.yaml", "app: web", "app: shop");
    assert_eq!(findings(&folder), NONE);
    folder.replace("app/a.yaml", "fast", "slow");
    assert_eq!(findings(&folder), ["warning data-loss app/a.yaml"]);

    let owner = application(
        "app",
        "app",
        "",
        "syncPolicy: {syncOptions: [Replace=true, Force=true]}",
    );
    let folder = repository(&[("cluster/app.yaml", &owner), ("app/a.yaml", &claim(""))]);
    folder.write("app/a.yaml", claim("labels: {a: b}"));
    assert!(findings(&folder).contains(&"warning data-loss app/a.yaml".to_owned()));
}

fn crd_with(spec: &str) -> String {
    crd("Namespaced").replace(
        "{type: object}",
        &format!(
            "{{type: object, properties: {{spec: {{type: object, properties: {{{spec}}}}}}}}}"
        ),
    )
}

fn cart_with(spec: &str) -> String {
    object(
        "shop.example.com/v1",
        "Cart",
        "name: main, namespace: default",
        &format!("spec: {{{spec}}}"),
    )
}

#[test]
fn a_transition_rule_sees_the_old_value() {
    let rule = "size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}";
    let folder = under_flux("", &(crd_with(rule) + &cart_with("size: 5")));
    folder.replace("app/a.yaml", "size: 5", "size: 6");
    assert_eq!(findings(&folder), NONE);
    folder.replace("app/a.yaml", "size: 6", "size: 4");
    assert_eq!(findings(&folder), ["error update-refused app/a.yaml"]);
}

#[test]
fn server_side_apply_may_empty_a_list() {
    let items = "items: {type: object, required: [name], properties: {name: {type: string}}}";
    let list = format!(
        "goods: {{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], {items}}}"
    );
    let folder = under_flux("", &(crd_with(&list) + &cart_with("goods: [{name: tea}]")));
    folder.replace("app/a.yaml", "[{name: tea}]", "[]");
    assert_eq!(
        folder.findings(&["--since", "HEAD", "--kubernetes-version", "1.34"]),
        NONE
    );
}

#[test]
fn a_crd_that_drops_or_tightens_a_field_is_reported() {
    for changed in [
        "",
        "size: {type: string}",
        "size: {type: integer, maximum: 3}",
    ] {
        let folder = under_flux("", &crd_with("size: {type: integer}"));
        folder.write("app/a.yaml", crd_with(changed));
        assert_eq!(
            findings(&folder),
            ["warning crd-change app/a.yaml"],
            "{changed}"
        );
    }
}

#[test]
fn an_edit_to_what_is_only_created_never_arrives() {
    let folder = under_flux(
        "",
        &settings("a").replace(
            "name: a,",
            "name: a, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent},",
        ),
    );
    folder.replace("app/a.yaml", "name: a,", "name: a, labels: {a: b},");
    assert_eq!(findings(&folder), NONE);
    folder.replace("app/a.yaml", "default}, ", "default}, data: {a: b}");
    assert_eq!(findings(&folder), ["warning left-behind app/a.yaml"]);
}

#[test]
fn a_new_resource_ahead_of_its_new_crd_stops_an_upgrade() {
    let [early, late] = ["m/0000_05_shop_00_cart.yaml", "m/0000_10_shop_00_crd.yaml"];
    let [space, definition, resource] =
        [namespace("shop"), crd("Namespaced"), cart()].map(|it| released(it, ""));
    let folder = repository(&[("m/0000_03_shop_00_namespace.yaml", &space)]);
    folder.write(early, resource);
    folder.write(late, definition);
    assert_eq!(findings(&folder), [format!("error crd-order {early}")]);
    folder.git(&format!("add {late}"));
    folder.git("commit -qm crd");
    assert_eq!(findings(&folder), [format!("warning crd-order {early}")]);
}

#[test]
#[ignore = "needs helm"]
fn a_resource_meets_the_crd_that_an_upgrade_leaves_as_it_was() {
    let folder = repository(&[
        CHART,
        ("chart/crds/cart.yaml", &crd_with("size: {type: integer}")),
        ("chart/templates/cart.yaml", &cart_with("size: 1")),
    ]);
    folder.replace(
        "chart/crds/cart.yaml",
        "size:",
        "colour: {type: string}, size:",
    );
    assert_eq!(
        findings(&folder),
        ["warning left-behind chart/crds/cart.yaml"]
    );
    folder.replace("chart/templates/cart.yaml", "size: 1", "colour: red");
    assert_eq!(
        findings(&folder)[1],
        "error unknown-field chart/templates/cart.yaml"
    );
}

#[test]
#[ignore = "needs helm"]
fn a_refusal_in_a_chart_points_at_the_setting_behind_it() {
    let template = deployment().replace("app: web", "app: 'v{{ .Chart.Version }}'");
    let folder = repository(&[CHART, ("chart/templates/web.yaml", &template)]);
    folder.replace(CHART.0, "1.0.0", "1.1.0");
    let found = &folder.json(&["--since", "HEAD"])["diagnostics"][0];
    assert_eq!(
        (&found["rule"], &found["related"][0]["file"]),
        (&"update-refused".into(), &CHART.0.into())
    );
}

#[test]
fn an_ignore_accepts_a_refusal_and_is_not_called_unused_where_no_change_is_checked() {
    let folder = under_flux("", &deployment());
    let changed = deployment().replace("app: web", "app: shop");
    folder.write(
        "app/a.yaml",
        changed.replace("---\n", "---\n# kubeorder: ignore[update-refused]\n"),
    );
    assert_eq!(findings(&folder), NONE);
    assert!(folder.run(&[]).stdout.starts_with("No problems"));
}

#[test]
#[ignore = "needs helm"]
fn an_update_to_a_template_that_asks_the_cluster_is_a_warning() {
    let template = format!(
        "{{{{ $live := lookup \"v1\" \"Secret\" \"default\" \"a\" }}}}\n{}",
        deployment()
    );
    let folder = repository(&[CHART, ("chart/templates/web.yaml", &template)]);
    folder.replace("chart/templates/web.yaml", "app: web", "app: shop");
    assert_eq!(
        findings(&folder),
        ["warning update-refused chart/templates/web.yaml"]
    );
}
