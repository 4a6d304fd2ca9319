//! Charts in the repository, and the ways in which a HelmRelease gives them values.

use crate::agreement::edits::{Edit, label_edits};
use crate::agreement::fleet::Fleet;
use crate::agreement::manifests::{helm_release, to_top, workload};
use crate::common::objects::{chart, object};

pub fn own_values(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let chart = fleet.chart(&name, &label);
    fleet.install(&chart);
    label_edits(&format!("{chart}/values.yaml"), &label, &name, &[&chart])
}

pub fn library(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, library, folder) =
        (fleet.name(), fleet.name(), fleet.folder(), fleet.folder());
    fleet.write(
        format!("{library}/Chart.yaml"),
        chart("naming") + "type: library\n",
    );
    let definition = r#"{{- define "naming.label" -}}LABEL{{- end -}}"#.replace("LABEL", &label);
    let helpers = fleet.write(format!("{library}/templates/_helpers.tpl"), definition);

    let dependency = format!(
        "{{name: naming, version: 1.0.0, repository: 'file://{}{library}'}}",
        to_top(&folder)
    );
    fleet.write(
        format!("{folder}/Chart.yaml"),
        format!("{}dependencies: [{dependency}]\n", chart(&name)),
    );
    fleet.write(
        format!("{folder}/templates/workload.yaml"),
        workload(&name, r#"{{ include "naming.label" . }}"#),
    );
    fleet.install(&folder);
    label_edits(&helpers, &label, &name, &[&folder])
}

pub fn release_values(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let chart = fleet.chart(&name, "unset");
    let release = fleet.place(helm_release(
        &name,
        &chart,
        "",
        &format!("values: {{label: {label}}}"),
    ));
    label_edits(&release, &label, &name, &[&chart])
}

pub fn patched_release(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let chart = fleet.chart(&name, "unset");
    let base = fleet.base(helm_release(&name, &chart, "", ""));
    let overlay = fleet.overlay(&base, "patches: [{path: patch.yaml}]");
    let (metadata, spec) = (
        format!("name: {name}, namespace: default"),
        format!("spec: {{values: {{label: {label}}}}}"),
    );
    let patch = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &metadata, &spec);
    let patch = fleet.write(format!("{overlay}/patch.yaml"), patch);
    fleet.apply_through_overlays(&overlay);
    label_edits(&patch, &label, &name, &[&chart])
}

pub fn values_from(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, values) = (fleet.name(), fleet.name(), fleet.name());
    let chart = fleet.chart(&name, "unset");
    let data = format!("data: {{values.yaml: 'label: {label}'}}");
    let file = fleet.place(object(
        "v1",
        "ConfigMap",
        &format!("name: {values}, namespace: default"),
        &data,
    ));
    fleet.place_beside(
        &file,
        helm_release(
            &name,
            &chart,
            "",
            &format!("valuesFrom: [{{kind: ConfigMap, name: {values}}}]"),
        ),
    );
    label_edits(&file, &label, &name, &[&chart])
}

pub fn values_files(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, folder) = (fleet.name(), fleet.name(), fleet.folder());
    let chart = fleet.chart(&name, "unset");
    let file = fleet.write(format!("{folder}/live.yaml"), format!("label: {label}\n"));
    fleet.place(helm_release(
        &name,
        &chart,
        &format!("valuesFiles: [{chart}/values.yaml, {file}]"),
        "",
    ));
    label_edits(&file, &label, &name, &[&chart])
}
