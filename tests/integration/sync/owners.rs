//! `sync` fetches, and `check` renders, the chart that an owner names once it is built or
//! generated.

use super::project::{Project, chart, config_map};
use super::servers::Web;
use super::{FAULTY, flux};
use crate::common::NONE;
use crate::common::gitops::kustomization;
use crate::common::objects::{namespace, object};

/// It has the chart `queue`, which is sound at 1.0.0 and faulty at 1.1.0.
fn chart_repository() -> Web {
    let web = Web::start();
    web.publish("charts", &chart("queue", "1.0.0", &config_map("sound")));
    web.publish("charts", &chart("queue", "1.1.0", &config_map(FAULTY)));
    web
}

fn release(web: &Web, version: &str) -> String {
    let spec = format!(
        "chart: queue, version: '{version}', sourceRef: {{kind: HelmRepository, name: main}}"
    );
    flux(
        "HelmRepository",
        "main",
        &format!("url: '{}/charts'", web.url),
    ) + &flux(
        "HelmRelease",
        "queue",
        &format!("chart: {{spec: {{{spec}}}}}"),
    )
}

fn patch_to(version: &str) -> String {
    let patch = format!("- {{op: replace, path: /spec/chart/spec/version, value: {version}}}");
    format!("patches: [{{target: {{kind: HelmRelease}}, patch: '{patch}'}}]")
}

/// A synced project whose Kustomization, with these further fields, holds a release of the version
/// as written.
fn synced(web: &Web, written: &str, more: &str) -> Project {
    let (owner, release) = (kustomization("apps", "apps", more), release(web, written));
    let project = Project::new(
        web,
        &[("cluster/apps.yaml", &owner), ("apps/queue.yaml", &release)],
    );
    project.succeed("sync");
    project
}

#[test]
#[ignore = "needs helm, git and kustomize"]
fn a_chart_is_checked_at_the_version_that_a_patch_sets() {
    let web = chart_repository();
    let project = synced(&web, "1.0.0", &patch_to("1.1.0"));
    assert_eq!(project.locked("resolved"), ["1.1.0"]);
    project.expect_one("check", &["error", FAULTY]);
    assert_eq!(
        synced(&web, "1.1.0", &patch_to("1.0.0")).findings("check"),
        NONE
    );
}

#[test]
#[ignore = "needs helm and git"]
fn a_chart_is_checked_at_the_version_that_a_variable_sets() {
    let web = chart_repository();
    let project = synced(
        &web,
        "1.${MINOR}.0",
        "postBuild: {substitute: {MINOR: '1'}}",
    );
    assert_eq!(project.locked("resolved"), ["1.1.0"]);
    project.expect_one("check", &["error", FAULTY]);
}

#[test]
#[ignore = "needs helm, git and kustomize"]
fn clusters_that_share_a_release_each_get_their_own_version() {
    let web = Web::start();
    for version in ["1.0.0", "1.1.0"] {
        web.publish(
            "charts",
            &chart(
                "queue",
                version,
                &config_map("'queue-{{ .Chart.Version }}'"),
            ),
        );
    }
    let project = Project::new(
        &web,
        &[
            (
                "clusters/early/apps.yaml",
                &kustomization("apps", "apps", &patch_to("1.1.0")),
            ),
            (
                "clusters/late/apps.yaml",
                &kustomization("apps", "apps", ""),
            ),
            ("apps/queue.yaml", &release(&web, "1.0.0")),
        ],
    );
    project.succeed("sync");
    let plan = project.succeed("plan").stdout;
    assert_eq!(
        ["queue-1.0.0", "queue-1.1.0"].map(|name| plan.matches(name).count()),
        [1, 1],
        "{plan}"
    );
}

#[test]
#[ignore = "needs helm and git"]
fn the_chart_of_each_generated_application_is_fetched_and_checked() {
    let web = chart_repository();
    let source = format!(
        "{{repoURL: '{}/charts', chart: queue, targetRevision: '{{{{pin}}}}'}}",
        web.url
    );
    let template = format!(
        "{{metadata: {{name: 'queue-{{{{stage}}}}'}}, \
         spec: {{project: default, source: {source}, destination: {{name: '{{{{stage}}}}', namespace: default}}}}}}"
    );
    let generator = "{list: {elements: [{stage: live, pin: 1.0.0}, {stage: trial, pin: 1.1.0}]}}";
    let spec = format!("spec: {{generators: [{generator}], template: {template}}}");
    let set = object(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "name: queues, namespace: argocd",
        &spec,
    );
    let project = Project::new(
        &web,
        &[("cluster/queues.yaml", &(namespace("argocd") + &set))],
    );
    project.succeed("sync");
    assert_eq!(project.locked("resolved"), ["1.0.0", "1.1.0"]);
    project.expect_one("check", &["error", FAULTY]);
}

#[test]
#[ignore = "needs helm and git"]
fn a_synced_chart_is_shown_by_its_name_and_version() {
    let web = chart_repository();
    let project = synced(&web, "1.1.0", "");
    let shown = project.run("check").stdout;
    assert!(shown.contains("queue@1.1.0/templates/"), "{shown}");
    assert!(!shown.contains(".cache"), "{shown}");
}

#[test]
#[ignore = "needs helm and git"]
fn the_owners_of_a_synced_chart_are_followed() {
    let web = Web::start();
    let owner = kustomization("{{ .Values.folder }}", "{{ .Values.folder }}", "");
    web.publish("charts", &chart("queue", "1.0.0", &owner));
    let release =
        release(&web, "1.0.0").replace("chart: {spec", "values: {folder: shop}, chart: {spec");
    let project = Project::new(
        &web,
        &[
            ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
            ("apps/queue.yaml", &release),
            ("shop/a.yaml", &config_map(FAULTY)),
        ],
    );
    project.succeed("sync");
    let plan = project.succeed("plan").stdout;
    assert!(plan.contains("Kustomization flux-system/shop"), "{plan}");
    let shown = project.run("check").stdout;
    assert!(!shown.contains("Not checked"), "{shown}");
}
