//! What `check` does where there is a lock: it says what it lacks, compares two locks, and sends no
//! request.

use super::project::{Project, chart, config_map};
use super::servers::Web;
use super::{FAULTY, flux};
use crate::common::Folder;
use crate::common::gitops::kustomization;
use crate::common::objects::deployment;

const EMPTY_LOCK: &str = r#"{"version": 1, "sources": []}"#;

fn release(web: &Web, version: &str) -> String {
    let source = "sourceRef: {kind: HelmRepository, name: main}";
    flux(
        "HelmRepository",
        "main",
        &format!("url: '{}/charts'", web.url),
    ) + &flux(
        "HelmRelease",
        "web",
        &format!("chart: {{spec: {{chart: web, version: '{version}', {source}}}}}"),
    )
}

/// A synced and committed project that installs the chart `web`.
fn installing(web: &Web, version: &str) -> Project {
    let files = [
        ("cluster/apps.yaml", kustomization("apps", "apps", "")),
        ("apps/web.yaml", release(web, version)),
    ];
    let project = Project::new(
        web,
        &files.each_ref().map(|(path, text)| (*path, text.as_str())),
    );
    project.succeed("sync");
    project.files.git("add -A");
    project.files.git("commit -qm first");
    project
}

/// Publishes a version whose Deployment selects `app: LABEL`.
fn publish(web: &Web, version: &str, label: &str) {
    let template = deployment("web", "", "")
        .replace("shop", "default")
        .replace("app: web", &format!("app: {label}"));
    web.publish("charts", &chart("web", version, &template));
}

#[test]
#[ignore = "needs helm and git"]
fn a_chart_that_the_lock_or_the_cache_lacks_is_an_unchecked_set() {
    let web = Web::start();
    publish(&web, "1.0.0", "web");
    let project = installing(&web, "1.0.0");
    project.succeed("check");

    project.files.write("apps/web.yaml", release(&web, "1.1.0"));
    project.expect_one(
        "check",
        &[
            "unchecked-set",
            "1.1.0 is not in .kubeorder.lock",
            "kubeorder sync",
        ],
    );
    project.files.write("apps/web.yaml", release(&web, "1.0.0"));
    std::fs::write(project.first_cached().join("templates/object.yaml"), "").unwrap();
    project.expect_one("check", &["unchecked-set", "kubeorder sync"]);
    project.empty_cache();
    project.expect_one(
        "check",
        &["unchecked-set", "is not in the cache", "kubeorder sync"],
    );
    assert_eq!(project.run("check").status, 2);
}

#[test]
#[ignore = "needs helm and git"]
fn a_releases_chart_is_checked_from_a_vendored_cache() {
    let web = Web::start();
    web.publish("charts", &chart("web", "1.0.0", &config_map(FAULTY)));
    let project = installing(&web, "1.0.0");
    project.empty_cache();
    std::fs::create_dir(project.files.path().join(".kubeorder-cache")).unwrap();
    project.succeed("sync");
    project.expect_one("check", &["error invalid-value", FAULTY]);
}

#[test]
#[ignore = "needs helm and git"]
fn a_bump_is_compared_on_a_new_machine_or_is_said_not_to_be() {
    let web = Web::start();
    publish(&web, "1.0.0", "web");
    publish(&web, "1.1.0", "site");
    let project = installing(&web, "1.0.0");
    project.files.write("apps/web.yaml", release(&web, "1.1.0"));
    project.empty_cache();

    project.succeed("sync");
    project.expect_one(
        "--since HEAD",
        &[
            "warning unchecked-change",
            "HelmRelease default/web",
            "sync --since",
        ],
    );
    let lock = project.lock();
    project.succeed("sync --since HEAD");
    project.expect_one("--since HEAD", &["error update-refused"]);
    assert_eq!(
        project.lock(),
        lock,
        "the earlier chart stays out of the lock"
    );

    project.empty_cache();
    project
        .files
        .write(".kubeorder.yaml", "version: 1\nsince: HEAD\n");
    project.succeed("sync");
    project.expect_one("check", &["error update-refused"]);
}

#[test]
#[ignore = "needs helm and git"]
fn a_change_to_the_lock_alone_is_compared() {
    let web = Web::start();
    publish(&web, "1.0.0", "web");
    let project = installing(&web, "1.x");
    publish(&web, "1.1.0", "site");
    project.succeed("sync --update");
    project.expect_one("--since HEAD", &["error update-refused"]);
}

#[test]
#[ignore = "needs helm, git and kustomize"]
fn with_a_lock_no_request_is_sent() {
    let web = Web::start();
    let url = &web.url;
    let transformer = format!(
        "{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: t}}, path: '{url}/p.yaml'}}"
    );
    let listings = [
        format!("resources: ['{url}/${{VERSION}}/all.yaml']"),
        format!("configMapGenerator: [{{name: a, files: ['{url}/board.json']}}]"),
        format!("resources: [a.yaml]\npatches: [{{path: '{url}/p.yaml'}}]"),
        "resources: [a.yaml]\ntransformers: [t.yaml]".to_owned(),
    ];
    for listing in listings {
        let listing = format!("{listing}\n# Not all list a.yaml and t.yaml.");
        let files = [
            (".kubeorder.lock", EMPTY_LOCK),
            ("app/kustomization.yaml", &listing),
            ("app/a.yaml", &config_map("a")),
            ("app/t.yaml", &transformer),
        ];
        Project::new(&web, &files).expect_one("check", &["unchecked-set"]);
        assert_eq!(web.requests(), 0, "{listing}");
    }
}

#[test]
#[ignore = "needs helm and git"]
fn a_values_schema_is_checked_without_its_remote_parts() {
    let web = Web::start();
    let schema = format!(
        r#"{{"properties": {{"probe": {{"$ref": "{}/probe.json"}}, "replicas": {{"type": "integer"}}}}}}"#,
        web.url
    );
    let project = Project {
        files: chart("web", "1.0.0", &config_map("a")),
        home: Folder::empty(),
    };
    project.files.write("values.schema.json", schema);
    project
        .files
        .write("values.yaml", "probe: {}\nreplicas: 1\n");
    let shown = project.succeed("check").stdout;
    assert!(shown.contains("Not checked: values.schema.json"), "{shown}");

    project
        .files
        .write("values.yaml", "probe: {}\nreplicas: two\n");
    project.expect_one("check", &["error build-failed", "replicas"]);
    assert_eq!(web.requests(), 0);
}
