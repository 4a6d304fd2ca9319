//! A change reaches a set through all that its rendering reads, and not only through its own
//! folder.

use super::{claim, deployment, findings};
use crate::common::NONE;
use crate::common::gitops::{
    application, application_of_sources, helm_release, kustomization, repository, settings,
};
use crate::common::objects::{chart, namespace};

#[test]
#[ignore = "needs kustomize"]
fn a_generated_variable_reaches_the_sets_that_substitute_it() {
    let generator = "generatorOptions: {disableNameSuffixHash: true}\n\
                     configMapGenerator: [{name: names, namespace: flux-system, files: [ROLE=role.txt]}]";
    let more =
        "dependsOn: [{name: names}], postBuild: {substituteFrom: [{kind: ConfigMap, name: names}]}";
    let folder = repository(&[
        (
            "cluster/all.yaml",
            &(kustomization("names", "names", "") + &kustomization("app", "app", more)),
        ),
        ("names/kustomization.yaml", generator),
        ("names/role.txt", "front"),
        (
            "app/web.yaml",
            &deployment().replace("app: web", "app: 'web-${ROLE}'"),
        ),
    ]);
    assert_eq!(findings(&folder), NONE);
    folder.write("names/role.txt", "back");
    assert_eq!(findings(&folder), ["error update-refused app/web.yaml"]);
}

#[test]
#[ignore = "needs helm"]
fn a_local_dependency_reaches_the_release_of_the_chart_that_has_it() {
    let dependency =
        "dependencies: [{name: labels, version: 1.0.0, repository: 'file://../../parts/labels'}]";
    let folder = repository(&[
        ("cluster/app.yaml", &kustomization("app", "app", "")),
        ("app/site.yaml", &helm_release("site", "")),
        ("charts/site/Chart.yaml", &(chart("site") + dependency)),
        (
            "charts/site/templates/web.yaml",
            &deployment().replace("app: web", "app: '{{ .Values.labels.role }}'"),
        ),
        ("parts/labels/Chart.yaml", &chart("labels")),
        ("parts/labels/values.yaml", "role: front"),
    ]);
    assert_eq!(findings(&folder), NONE);
    folder.write("parts/labels/values.yaml", "role: back");
    assert_eq!(
        findings(&folder),
        ["error update-refused charts/site/templates/web.yaml"]
    );
}

#[test]
fn a_sourceignore_above_the_folder_has_flux_prune_what_it_names() {
    let folder = repository(&[
        ("cluster/app.yaml", &kustomization("app", "teams/app", "")),
        (".sourceignore", "docs/\n"),
        ("teams/app/a.yaml", &settings("a")),
        ("teams/app/storage/claim.yaml", &claim("")),
    ]);
    folder.write(".sourceignore", "docs/\nscripts/\n");
    assert_eq!(findings(&folder), NONE);
    folder.write(".sourceignore", "docs/\nstorage/\n");
    assert_eq!(
        findings(&folder),
        ["warning data-loss teams/app/storage/claim.yaml"]
    );
}

#[test]
fn a_source_that_an_application_drops_is_pruned() {
    let folder = repository(&[
        (
            "cluster/root.yaml",
            &(namespace("argocd") + &application("root", "owners", "", "")),
        ),
        (
            "owners/app.yaml",
            &application_of_sources("app", &["storage", "web", "settings"]),
        ),
        ("storage/claim.yaml", &claim("")),
        ("web/web.yaml", &deployment()),
        ("settings/a.yaml", &settings("a")),
    ]);
    folder.write(
        "owners/app.yaml",
        application_of_sources("app", &["settings", "storage", "web"]),
    );
    assert_eq!(findings(&folder), NONE);
    folder.write(
        "owners/app.yaml",
        application_of_sources("app", &["web", "settings"]),
    );
    assert_eq!(findings(&folder), ["warning data-loss storage/claim.yaml"]);
}
