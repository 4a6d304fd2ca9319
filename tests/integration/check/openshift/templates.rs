//! OpenShift Templates.

use crate::common::{Folder, programs};

const TEMPLATE: &str = r#"apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: shop}
parameters: [{name: NAME, value: shop}, {name: COUNT, value: "2"}, {name: LATER}]
objects:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: "${NAME}-web"}
  spec:
    replicas: ${{COUNT}}
    minReadySeconds: ${{LATER}}
    selector: {matchLabels: {app: "${NAME}"}}
    template:
      metadata: {labels: {app: shop}}
      spec:
        containers: [{name: "${LATER}", image: shop, args: ["echo ${HOME}"]}]
"#;

#[test]
fn objects_are_checked_with_their_parameters_filled_in() {
    assert_eq!(
        Folder::new([("a/t.yaml", TEMPLATE)]).json(&[])["diagnostics"],
        serde_json::json!([])
    );
    for (old, new, expected) in [
        ("${{COUNT}}", "${COUNT}", "warning schema"),
        ("value: shop", "value: cart", "warning invalid-value"),
        (
            "image: shop",
            "image: shop, imagePullPolicy: Often",
            "error schema",
        ),
        (
            "image: shop",
            "image: shop, port: '${LATER}'",
            "warning unknown-field",
        ),
        ("${NAME}-web", "${OTHER}-web", "warning template-parameter"),
        ("${HOME}", "${COUNTT}", "warning template-parameter"),
    ] {
        let found = Folder::new([("a/t.yaml", TEMPLATE.replace(old, new))]).findings(&[]);
        assert_eq!(found, [format!("{expected} a/t.yaml")], "{new}");
    }
}

#[test]
fn a_secrets_value_in_a_template_is_not_printed() {
    let secret = "- apiVersion: v1\n  kind: Secret\n  metadata: {name: a}\n  data: {a: 'hunter2!'}\n  stringData: {b c: hunter2}\n";
    let run = Folder::new([("t.yaml", format!("{TEMPLATE}{secret}"))]).run(&["."]);
    assert!(
        run.stdout.contains("base64") && !run.stdout.contains("hunter2"),
        "{}",
        run.stdout
    );
}

#[test]
#[ignore = "needs oc"]
fn the_verdict_is_that_on_what_oc_makes_of_it() {
    let whole = TEMPLATE
        .replace("${{LATER}}", "1")
        .replace("${LATER}", "main");
    for (value, is_valid) in [
        ("${{COUNT}}", true),
        ("${COUNT}", false),
        ("${{NAME}}", false),
        ("1${{COUNT}}", false),
    ] {
        let folder = Folder::new([("t.yaml", whole.replace("${{COUNT}}", value))]);
        let output = programs::command("oc")
            .args(["process", "--local", "-f", "t.yaml"])
            .current_dir(folder.path())
            .output();
        folder.write("out.json", output.unwrap().stdout);
        assert_eq!(folder.json(&["out.json"])["summary"]["objects"], 1);
        for file in ["t.yaml", "out.json"] {
            assert_eq!(
                folder.findings(&[file]).is_empty(),
                is_valid,
                "{value} in {file}"
            );
        }
    }
}
