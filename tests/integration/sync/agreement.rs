//! `sync` fetches what Helm, kustomize and Flux would.

use super::project::{Project, chart, config_map};
use super::servers::{Registry, Web};
use super::{FAULTY, application, flux};
use crate::common::programs::{self, succeed};

#[test]
#[ignore = "needs helm and git"]
fn two_aliases_of_one_dependency_get_their_own_versions() {
    let web = Web::start();
    web.publish("charts", &chart("db", "1.0.0", &config_map("sound")));
    web.publish("charts", &chart("db", "2.0.0", &config_map(FAULTY)));
    let item = |alias, range| {
        format!(
            "- {{name: db, alias: {alias}, version: {range}, repository: '{}/charts'}}\n",
            web.url
        )
    };
    let about = format!(
        "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n{}{}",
        item("old", "1.x"),
        item("new", "2.x")
    );
    let project = Project::new(&web, &[("app/Chart.yaml", &about)]);
    succeed(
        project
            .at_home(programs::command("helm"))
            .args(["dependency", "update"])
            .arg(project.files.path().join("app")),
    );
    project.files.remove("app/charts");

    project.succeed("sync");
    assert_eq!(project.locked("resolved"), ["1.0.0", "2.0.0"]);
    project.expect_one("check", &["error", FAULTY]);
}

#[test]
#[ignore = "needs git and kustomize"]
fn each_form_of_a_remote_base_is_pinned() {
    let web = Web::start();
    let files = [
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &config_map(FAULTY)),
    ];
    let commit = web.commit("team/commons", "v1", &files);
    let starts = "insteadOf = git@git.example.com:\ninsteadOf = git@git.example.com/";
    for address in [
        "git@git.example.com:team/commons//base?ref=v1",
        "git@git.example.com:team/commons//base?ref=v1&depth=1",
        "git@git.example.com/team/commons/base?ref=v1",
    ] {
        let project = Project::new(
            &web,
            &[(
                "app/kustomization.yaml",
                &format!("resources: ['{address}']"),
            )],
        );
        project.home.write(
            ".gitconfig",
            format!("[url \"{}/git/\"]\n{starts}\n", web.url),
        );
        project.succeed("sync");
        assert_eq!(project.locked("resolved"), [commit.as_str()], "{address}");
        let requests = web.requests();
        project.expect_one("check", &["error", FAULTY]);
        assert_eq!(web.requests(), requests, "{address}");
    }
}

#[test]
#[ignore = "needs helm, git, curl and docker-registry"]
fn a_registrys_tags_are_read_as_flux_reads_them() {
    let (web, registry) = (Web::start(), Registry::start());
    registry.publish(&chart("web", "v1.4.0", &config_map(FAULTY)));
    registry.publish(&chart("web", "v2.0.0", &config_map("sound")));
    registry.copy_manifest("web", "v1.4.0", "stable", |manifest| manifest);
    registry.copy_manifest("web", "v1.4.0", "latest", |manifest| manifest);
    for reference in ["tag: v1.4.0", "semver: 1.x", "tag: stable", "tag: latest"] {
        let source = flux(
            "OCIRepository",
            "web",
            &format!(
                "url: 'oci://{}/charts/web', ref: {{{reference}}}",
                registry.host
            ),
        );
        let release = flux(
            "HelmRelease",
            "web",
            "chartRef: {kind: OCIRepository, name: web}",
        );
        let project = Project::new(&web, &[("apps/web.yaml", &(source + &release))]);
        project.succeed("sync");
        let found = project.findings("check");
        assert!(
            found.iter().any(|found| found.contains(FAULTY)),
            "{reference}: {found:#?}"
        );
    }
}

#[test]
#[ignore = "needs helm, git, curl and docker-registry"]
fn an_artifact_that_is_no_chart_fails_neither_sync_nor_check() {
    let (web, registry) = (Web::start(), Registry::start());
    registry.publish(&chart("web", "1.0.0", ""));
    registry.copy_manifest("web", "1.0.0", "2.0.0", |manifest| {
        manifest
            .replace("cncf.helm.config.v1+json", "oci.image.config.v1+json")
            .replace(
                "cncf.helm.chart.content.v1.tar+gzip",
                "oci.image.layer.v1.tar+gzip",
            )
    });
    let source = format!(
        "repoURL: 'oci://{}/charts/web', path: ., targetRevision: 2.0.0",
        registry.host
    );
    let project = Project::new(&web, &[("argo/web.yaml", &application("web", &source))]);
    project.succeed("sync");
    let shown = project.succeed("check").stdout;
    assert!(shown.contains("Not checked: Application web"), "{shown}");
}

#[test]
#[ignore = "needs git, curl and kustomize"]
fn an_answer_that_is_no_manifest_is_not_pinned() {
    let web = Web::start();
    for answer in [
        "<html><body>Please sign in</body></html>",
        "",
        "Rate limit exceeded",
    ] {
        let project = Project::new(
            &web,
            &[(
                "app/kustomization.yaml",
                &format!("resources: ['{}/a.yaml']", web.url),
            )],
        );
        web.root.write("a.yaml", answer);
        assert_eq!(project.run("sync").status, 2, "{answer}");
        web.root.write("a.yaml", config_map(FAULTY));
        project.succeed("sync");
        project.expect_one("check", &["error", FAULTY]);
    }
}
