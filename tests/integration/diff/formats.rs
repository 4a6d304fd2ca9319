//! What a reviewer sees.

use super::{SINCE, written};
use crate::common::gitops::{application, repository, settings};
use crate::common::objects::{binding, object};
use crate::common::{Folder, snapshot};

fn deployment(name: &str, tag: &str) -> String {
    let spec = format!(
        "spec: {{selector: {{matchLabels: {{app: {name}}}}}, template: {{metadata: {{labels: {{app: {name}}}}}, \
         spec: {{containers: [{{name: {name}, image: 'shop/till:{tag}'}}]}}}}}}"
    );
    object("apps/v1", "Deployment", &format!("name: {name}"), &spec)
}

/// Two clusters get one folder. The change has one of each thing that a diff tells.
fn fleet() -> Folder {
    let owner = |cluster: &str| {
        application(
            &format!("shop-{cluster}"),
            "shop",
            "",
            "syncPolicy: {automated: {prune: true}}",
        )
        .replace("in-cluster", cluster)
    };
    let claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let workloads = |tag| deployment("till", tag) + &deployment("stock", tag);
    let support = |role| binding("support", role, "default").replace("shop", "default");
    let folder = repository(&[
        ("argo/all.yaml", &(owner("north") + &owner("south"))),
        (
            "shop/claim.yaml",
            &object("v1", "PersistentVolumeClaim", "name: orders", claim),
        ),
        ("shop/support.yaml", &support("view")),
        ("shop/workloads.yaml", &workloads("1.0")),
        ("shop/settings.yaml", &settings("old")),
    ]);
    folder.remove("shop/claim.yaml");
    folder.write("shop/support.yaml", support("edit"));
    folder.write("shop/workloads.yaml", workloads("2.0"));
    folder.write("shop/settings.yaml", settings("new"));
    folder
}

#[test]
fn what_matters_comes_first_and_each_hunk_comes_once() {
    let folder = fleet();
    snapshot("diff_pretty", &written(&folder, "pretty"));
    snapshot("diff_markdown", &written(&folder, "markdown"));
    let coloured = folder.run(&[&SINCE[..], &["--color", "always"]].concat());
    assert!(
        coloured
            .stdout
            .contains("\x1b[32m+ image: shop/till:2.0\x1b[0m")
    );
}

#[test]
fn json_has_each_change_of_each_cluster() {
    let report = fleet().json(&[&SINCE[..], &["--cluster", "south"]].concat());
    let changes = report["changes"].as_array().unwrap();
    assert!(changes.len() == 6 && changes.iter().all(|it| it["cluster"] == "south"));
    let till = changes.iter().find(|it| it["object"]["name"] == "till");
    snapshot("diff_json", &serde_json::to_string_pretty(&till).unwrap());
}

#[test]
fn the_summary_of_a_check_names_what_the_change_reaches_and_deletes() {
    let text = fleet()
        .run(&["--since", "HEAD", "--format", "markdown"])
        .stdout;
    let change = text.split("### ").find(|it| it.starts_with("The change"));
    snapshot("markdown_change", change.unwrap());
}

#[test]
fn a_huge_change_fits_in_a_comment_and_keeps_what_matters() {
    let folder = fleet();
    let many: String = (0..3000)
        .map(|number| settings(&format!("map-{number}")))
        .collect();
    folder.write("shop/many.yaml", many);
    let text = written(&folder, "markdown");
    assert!(text.len() < 62_000, "{}", text.len());
    assert!(text.contains("data-loss") && text.contains("- name: view"));
    assert!(text.contains("</details>") && text.contains("left out for want of room"));
}

#[test]
fn a_users_text_stays_text() {
    let map = |data| object("v1", "ConfigMap", "name: a, namespace: default", data);
    let folder = repository(&[("a|b/a.yaml", &map(r#"data: {f: "```\n::error::x\nold\n"}"#))]);
    folder.write(
        "a|b/a.yaml",
        map(r#"data: {f: "```\n::error::x\n\e[31m##[error]\n"}"#),
    );
    let pretty = written(&folder, "pretty");
    assert!(
        !pretty.contains('\x1b') && !pretty.contains("##["),
        "{pretty}"
    );
    assert!(
        pretty
            .lines()
            .all(|line| !line.trim_start().starts_with("::"))
    );
    assert!(written(&folder, "markdown").contains("\n````diff\n@@ data.f @@\n  ```\n"));
}

#[test]
fn the_manual_shows_what_a_diff_prints() {
    let folder = repository(&[
        ("argo/shop.yaml", &application("shop", "shop", "", "")),
        ("shop/till.yaml", &deployment("till", "1.0")),
        ("shop/stock.yaml", &deployment("stock", "1.0")),
    ]);
    folder.replace("shop/stock.yaml", "till:1.0", "till:2.0");
    folder.replace("shop/till.yaml", "app: till", "app: cashier");
    let text = written(&folder, "pretty");
    assert!(
        include_str!("../../../docs/diff.md").contains(&text),
        "{text}"
    );
}

#[test]
fn a_new_object_has_its_findings_first_and_brings_no_image_that_was_there() {
    let folder = repository(&[("shop/till.yaml", &deployment("till", "1.0"))]);
    folder.write(
        "shop/stock.yaml",
        deployment("stock", "1.0").replace("name: stock}", "name: Stock}"),
    );
    let text = written(&folder, "pretty");
    let start = "Look at this first\n  create Deployment Stock (shop)\n    error[invalid-value]";
    assert!(
        text.starts_with(start) && text.contains("+ kind: Deployment"),
        "{text}"
    );
    assert!(!text.contains("Images and charts"), "{text}");
}
