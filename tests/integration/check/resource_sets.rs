//! The objects that a ResourceSet of the Flux operator makes.

use crate::common::Folder;
use crate::common::gitops::{in_shop, kustomization, repository};
use crate::common::objects::broken_service;

const NONE: [&str; 0] = [];
const INVALID: [&str; 1] = ["error invalid-value apps/teams.yaml"];

const NAMESPACE: &str = "
  resources:
    - apiVersion: v1
      kind: Namespace
      metadata:
        name: << inputs.team >>
";

fn with_spec(spec: &str) -> Folder {
    let head = "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: teams, namespace: default}";
    repository(&[
        (
            ".kubeorder.yaml",
            "version: 1\nexisting: [{kind: CustomResourceDefinition, name: '*.controlplane.io'}]",
        ),
        ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
        ("apps/teams.yaml", &format!("{head}\nspec:\n  {spec}")),
    ])
}

#[test]
fn each_input_makes_its_objects_and_they_provide_for_others() {
    let folder = with_spec(&format!(
        "inputs: [{{team: shop}}, {{team: depot}}]{NAMESPACE}"
    ));
    folder.write("apps/a.yaml", in_shop("a"));
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(folder.json(&[])["summary"]["objects"], 5);

    folder.replace("apps/teams.yaml", "depot", "Red_Team");
    assert_eq!(folder.findings(&[]), INVALID);
    assert_eq!(folder.findings(&["--changed", "apps/teams.yaml"]), INVALID);
    assert_eq!(
        folder.json(&[])["diagnostics"][0]["owners"][0],
        "ResourceSet default/teams"
    );
}

#[test]
fn a_value_takes_its_type_from_what_the_template_gives() {
    for (value, expected) in [
        ("<< inputs.port | quote >>", &[][..]),
        ("'port: << inputs.port >>'", &[]),
        // Its author's quotes are gone by the time that the operator reads it.
        ("'<< inputs.port >>'", &["error schema apps/teams.yaml"]),
    ] {
        let resource =
            "apiVersion: v1\n      kind: ConfigMap\n      metadata: {name: a, namespace: default}";
        let spec = format!(
            "inputs: [{{port: 80}}]\n  resources:\n    - {resource}\n      data:\n        port: {value}\n"
        );
        assert_eq!(with_spec(&spec).findings(&[]), expected, "{value}");
    }
}

#[test]
fn a_missing_input_fails_at_its_template() {
    let report = with_spec(&format!("inputs: [{{taem: shop}}]{NAMESPACE}")).json(&[]);
    let found = &report["diagnostics"][0];
    assert_eq!(
        (&found["rule"], &found["line"]),
        (&"build-failed".into(), &10.into())
    );
}

#[test]
fn the_owners_that_a_template_or_a_step_makes_are_followed() {
    let owner = kustomization("web", "examples/<< $name >>", "").replace("---\n", "");
    let template = format!(
        "resourcesTemplate: \"<< range $name := inputs.apps >>{}<< end >>\"",
        owner.trim()
    );
    for spec in [
        template.clone(),
        format!("steps: [{{name: first, {template}}}]"),
    ] {
        let folder = with_spec(&format!("inputs: [{{apps: [web]}}]\n  {spec}"));
        folder.write("examples/web/a.yaml", broken_service("a"));
        assert_eq!(
            folder.findings(&[]),
            ["error invalid-value examples/web/a.yaml"],
            "{spec}"
        );
    }
}

#[test]
fn the_inputs_of_a_provider_are_unchecked() {
    let provider = "inputsFrom: [{kind: ResourceSetInputProvider, name: pulls}]";
    let folder = with_spec(&format!("{provider}{NAMESPACE}"));
    let run = folder.run(&[]);
    assert!(
        run.status == 0 && run.stdout.contains("(it takes inputs from a provider)"),
        "{}",
        run.stdout
    );

    let folder = with_spec(&format!(
        "{provider}\n  inputs: [{{team: Red_Team}}]{NAMESPACE}"
    ));
    assert_eq!(folder.findings(&[]), INVALID);
}
