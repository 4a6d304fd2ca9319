//! What an Application takes from other files, and the Applications that charts and ApplicationSets
//! generate.

use crate::agreement::edits::{Change, Edit, EditKind, label_edits, parent};
use crate::agreement::fleet::Fleet;
use crate::agreement::manifests::{
    application, application_spec, argo_object, source, to_top, workload,
};
use crate::common::gitops::{URL, settings};
use crate::common::objects::{broken_service, chart};

/// The fields of a source that gives a chart its label as a parameter.
fn chart_with_label(chart: &str, label: &str) -> String {
    format!("path: '{chart}', helm: {{parameters: [{{name: label, value: '{label}'}}]}}")
}

/// An ApplicationSet with one git generator. `fields` are those of the source in its template.
fn application_set(name: &str, generator: &str, application_name: &str, fields: &str) -> String {
    let generators =
        format!("generators: [{{git: {{repoURL: '{URL}', revision: HEAD, {generator}}}}}]");
    let spec = application_spec("default", &format!("source: {}", source(fields)));
    let template = format!("template: {{metadata: {{name: '{application_name}'}}, {spec}}}");
    argo_object(
        "ApplicationSet",
        name,
        &format!("spec: {{{generators}, {template}}}"),
    )
}

pub fn patched_by_parent(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let chart = fleet.chart(&name, "unset");
    let base = fleet.base(application(&name, &chart_with_label(&chart, "unpatched")));
    let overlay = fleet.overlay(
        &base,
        "patches: [{target: {kind: Application}, path: patch.yaml}]",
    );
    let operation =
        format!("- {{op: replace, path: /spec/source/helm/parameters/0/value, value: {label}}}\n");
    let patch = fleet.write(format!("{overlay}/patch.yaml"), operation);
    fleet.apply_through_overlays(&overlay);
    label_edits(&patch, &label, &name, &[&chart])
}

/// The label passes through one or two charts of Applications.
pub fn app_of_apps(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label) = (fleet.name(), fleet.name());
    let innermost = fleet.chart(&name, "unset");
    let mut outermost = innermost.clone();
    for _ in 0..fleet.random.usize(1..3) {
        let (child, folder) = (fleet.name(), fleet.folder());
        let template = application(&child, &chart_with_label(&outermost, "{{ .Values.label }}"));
        fleet.write(format!("{folder}/Chart.yaml"), chart(&child));
        fleet.write(format!("{folder}/templates/application.yaml"), template);
        outermost = folder;
    }
    let values = fleet.write(
        format!("{outermost}/values.yaml"),
        format!("label: {label}\n"),
    );
    fleet.install(&outermost);
    label_edits(&values, &label, &name, &[&innermost])
}

/// A chart of Applications that nothing points at, with a values file for each of two clusters.
pub fn root_chart(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, folder) = (fleet.name(), fleet.name(), fleet.folder());
    let inner = fleet.chart(&name, "unset");
    let template = application(&name, &chart_with_label(&inner, "{{ .Values.label }}"));
    fleet.write(format!("{folder}/Chart.yaml"), chart(&name));
    let template = ["{{ if .Values.label }}\n", &template, "{{ end }}\n"].concat();
    fleet.write(format!("{folder}/templates/application.yaml"), template);
    fleet.write(format!("{folder}/values-trial.yaml"), "{}".to_owned());
    let values = fleet.write(
        format!("{folder}/values-live.yaml"),
        format!("label: {label}\n"),
    );
    label_edits(&values, &label, &name, &[&inner])
}

pub fn value_files(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, folder) = (fleet.name(), fleet.name(), fleet.folder());
    let chart = fleet.chart(&name, "unset");
    let file = fleet.write(format!("{folder}/live.yaml"), format!("label: {label}\n"));
    let top = if fleet.random.bool() {
        "/".to_owned()
    } else {
        to_top(&chart)
    };
    fleet.place(application(
        &name,
        &format!("path: {chart}, helm: {{valueFiles: [{top}{file}]}}"),
    ));
    label_edits(&file, &label, &name, &[&chart])
}

/// A chart, a source of its values, and a plain folder.
pub fn several_sources(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, values, plain) = (fleet.name(), fleet.name(), fleet.folder(), fleet.folder());
    let chart = fleet.chart(&name, "unset");
    let file = fleet.write(format!("{values}/live.yaml"), format!("label: {label}\n"));
    fleet.write(format!("{plain}/settings.yaml"), settings(&name));
    let mut sources = [
        source(&format!(
            "path: {chart}, helm: {{valueFiles: [$values/{file}]}}"
        )),
        source("ref: values"),
        source(&format!("path: {plain}")),
    ];
    fleet.random.shuffle(&mut sources);
    let spec = application_spec("default", &format!("sources: [{}]", sources.join(", ")));
    fleet.place(argo_object("Application", &name, &spec));
    label_edits(&file, &label, &name, &[&chart])
}

/// Each file names a chart of its own, and gives it its label.
pub fn file_generator(fleet: &mut Fleet) -> Vec<Edit> {
    let (set_name, folder) = (fleet.name(), fleet.folder());
    let generator = format!("files: [{{path: '{folder}/*.json'}}]");
    fleet.place(application_set(
        &set_name,
        &generator,
        "{{app}}",
        &chart_with_label("{{chart}}", "{{label}}"),
    ));
    let mut edits = Vec::new();
    for _ in 0..fleet.random.usize(1..3) {
        let (name, label) = (fleet.name(), fleet.name());
        let chart = fleet.chart(&name, "unset");
        let parameters = serde_json::json!({"app": name, "chart": chart, "label": label});
        let file = fleet.write(format!("{folder}/{name}.json"), parameters.to_string());
        edits.extend(label_edits(&file, &label, &name, &[&chart]));
    }
    edits
}

pub fn directory_generator(fleet: &mut Fleet) -> Vec<Edit> {
    let (set_name, folder) = (fleet.name(), fleet.folder());
    let generator = format!("directories: [{{path: '{folder}/*'}}]");
    fleet.place(application_set(
        &set_name,
        &generator,
        "{{path.basename}}",
        "path: '{{path}}'",
    ));

    let new_set = format!("{folder}/{}", fleet.name());
    let change = Change::Add(broken_service(&set_name));
    let mut edits = vec![Edit::new(
        EditKind::AddedFile,
        &format!("{new_set}/service.yaml"),
        change,
        &[&new_set],
    )];
    for _ in 0..fleet.random.usize(1..3) {
        let (name, label) = (fleet.name(), fleet.name());
        let file = fleet.write(
            format!("{folder}/{name}/workload.yaml"),
            workload(&name, &label),
        );
        edits.extend(label_edits(&file, &label, &name, &[parent(&file)]));
    }
    edits
}

/// The project is in a set of its own, so that the edit touches neither the Application's set nor
/// its folder.
pub fn project(fleet: &mut Fleet) -> Vec<Edit> {
    let (name, label, project) = (fleet.name(), fleet.name(), fleet.name());
    let (folder, holder) = (fleet.folder(), fleet.applied_folder());
    fleet.write(format!("{folder}/workload.yaml"), workload(&name, &label));
    let spec = application_spec(
        &project,
        &format!("source: {}", source(&format!("path: {folder}"))),
    );
    // Not the root folder: one with no owner is checked on its own when it is named as a PATH.
    let owner = format!("{}/application.yaml", fleet.applied_folder());
    let owner = fleet.write(owner, argo_object("Application", &name, &spec));
    let spec = "spec: {sourceRepos: ['*'], destinations: [{name: in-cluster, namespace: default}]}";
    let file = fleet.write(
        format!("{holder}/project.yaml"),
        argo_object("AppProject", &project, spec),
    );

    let narrowed = Change::replace("namespace: default", "namespace: elsewhere");
    let renamed = Change::replace(&project, &format!("{project}s"));
    vec![
        Edit::new(EditKind::RenamedProvider, &file, renamed, &[parent(&owner)]),
        Edit::new(
            EditKind::BadValue,
            &file,
            narrowed,
            &[parent(&owner), &folder],
        ),
    ]
}
