//! Each expected verdict on a built-in kind, a CRD or a custom resource is that of kube-apiserver
//! 1.34.

mod built_in;
mod catalogs;
mod custom;
mod definitions;
mod rules;

use std::path::PathBuf;

use super::{Catalog, ObjectVerdict, Request};
use crate::base::source::Source;
use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::manifest::{File, Object};
use crate::kube::target::{Platform, Target, Version};

fn object(text: &str) -> Object {
    // Without the comment, text that starts with a brace would be tried as JSON first.
    let mut file = File::read(Source::new("test.yaml", format!("#\n{text}")));
    file.objects
        .pop()
        .unwrap_or_else(|| panic!("{text}: {:?}", file.problems))
}

fn catalog(minor: u8, extra: &[PathBuf]) -> Result<Catalog, String> {
    Catalog::load(
        Target {
            version: Version { minor },
            platform: Platform::Kubernetes,
        },
        extra,
    )
}

fn verdict(catalog: &Catalog, text: &str, crd: Option<&Object>) -> ObjectVerdict {
    catalog.check(&Request {
        crd,
        ..Request::new(&object(text), Severity::Error)
    })
}

fn findings(text: &str, crd: Option<&Object>) -> Vec<Diagnostic> {
    verdict(&catalog(34, &[]).unwrap(), text, crd).diagnostics
}

/// "rule field" for each finding, with the severity before any that is not an error.
fn brief(findings: &[Diagnostic]) -> String {
    findings
        .iter()
        .map(brief_finding)
        .collect::<Vec<_>>()
        .join("; ")
}

fn brief_finding(found: &Diagnostic) -> String {
    let severity = if found.severity == Severity::Error {
        ""
    } else {
        found.severity.name()
    };
    format!(
        "{severity} {} {}",
        found.rule,
        found.field.as_deref().unwrap()
    )
    .trim()
    .to_owned()
}

/// A CRD for Widgets, with `version` as further fields of its only version. `x-` stands for
/// `x-kubernetes-`.
fn crd_text(spec_schema: &str, version: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: widgets.example.com}}
spec:
  group: example.com
  scope: Cluster
  names: {{kind: Widget, plural: widgets}}
  versions:
  - name: v1
    served: true
    storage: true
    {version}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {{type: object, required: [phase], properties: {{phase: {{type: string}}}}}}
          spec: {}
",
        spec_schema.replace("x-", "x-kubernetes-")
    )
}

fn widget(spec: &str) -> String {
    format!("apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: a}}\nspec: {spec}\n")
}

fn check_widget(spec_schema: &str, spec: &str) -> Vec<Diagnostic> {
    findings(&widget(spec), Some(&object(&crd_text(spec_schema, ""))))
}
