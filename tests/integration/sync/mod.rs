//! `kubeorder sync`, with the real Helm, git and curl against servers on loopback.
#![cfg(unix)]

mod agreement;
mod locked;
mod owners;
mod project;
mod safety;
mod servers;

use crate::common::Folder;
use project::{Project, chart, config_map, depending_on};
use servers::{Registry, Web};

/// The server refuses it, so a finding about it shows that it was rendered.
const FAULTY: &str = "Not_A_Name";

fn flux(kind: &str, name: &str, spec: &str) -> String {
    let version = if kind == "HelmRelease" {
        "helm.toolkit.fluxcd.io/v2"
    } else {
        "source.toolkit.fluxcd.io/v1"
    };
    let head = format!(
        "apiVersion: {version}\nkind: {kind}\nmetadata: {{name: {name}, namespace: default}}\n"
    );
    format!("---\n{head}spec: {{interval: 1h, {spec}}}\n")
}

fn application(name: &str, source: &str) -> String {
    let head = format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\n"
    );
    format!(
        "---\n{head}spec: {{project: default, destination: {{name: in-cluster}}, sources: [{{{source}}}]}}\n"
    )
}

#[test]
#[ignore = "needs helm, git, kustomize and docker-registry"]
fn the_charts_of_releases_and_applications_are_fetched_and_pinned() {
    let (web, registry) = (Web::start(), Registry::start());
    let (url, host) = (&web.url, &registry.host);
    for version in ["1.0.0", "1.1.0", "2.0.0"] {
        web.publish("charts", &chart("db", version, ""));
    }
    let digests =
        ["3.0.0", "3.1.0", "3.2.0"].map(|version| registry.publish(&chart("web", version, "")));
    let commit = web.commit(
        "team/charts",
        "main",
        &[(
            "cache/Chart.yaml",
            &chart("cache", "5.0.0", "").read("Chart.yaml"),
        )],
    );
    let by_spec = |name, chart, kind, source| {
        let spec = format!(
            "chart: {{spec: {{chart: {chart}, version: 2.0.0, sourceRef: {{kind: {kind}, name: {source}}}}}}}"
        );
        flux("HelmRelease", name, &spec)
    };
    let objects = [
        flux("HelmRepository", "main", &format!("url: '{url}/charts'")),
        by_spec("db", "db", "HelmRepository", "main"),
        by_spec("lost", "db", "HelmRepository", "absent"),
        flux(
            "GitRepository",
            "team",
            &format!("url: '{url}/git/team/charts', ref: {{branch: main}}"),
        ),
        by_spec("cache", "./cache", "GitRepository", "team"),
        flux(
            "OCIRepository",
            "web",
            &format!(
                "url: 'oci://{host}/charts/web', ref: {{digest: '{}'}}",
                digests[0]
            ),
        ),
        flux(
            "HelmRelease",
            "web",
            "chartRef: {kind: OCIRepository, name: web}",
        ),
        application(
            "by-name",
            &format!("repoURL: '{host}/charts', chart: web, targetRevision: 3.x"),
        ),
        application(
            "by-url",
            &format!("repoURL: 'oci://{host}/charts/web', path: ., targetRevision: 3.1.0"),
        ),
    ];
    let patched = "resources: [all.yaml]\npatches:\n- target: {kind: HelmRelease, name: db}\n  \
                   patch: '- {op: replace, path: /spec/chart/spec/version, value: 1.x}'\n";
    let project = Project::new(
        &web,
        &[
            ("apps/all.yaml", &objects.concat()),
            ("apps/kustomization.yaml", patched),
        ],
    );

    let run = project.succeed("sync");
    assert!(
        run.stderr
            .contains(&format!("fetched chart {url}/charts/db 1.x (1.1.0)")),
        "{}",
        run.stderr
    );
    assert!(
        run.stdout.contains("Skipped HelmRelease default/lost"),
        "{}",
        run.stdout
    );
    assert_eq!(
        project.locked("resolved"),
        ["1.1.0", "3.1.0", "3.2.0", "3.0.0", &commit]
    );
    assert!(project.first_cached().join("Chart.yaml").is_file());

    let (lock, requests) = (project.lock(), web.requests());
    assert!(
        project
            .succeed("sync")
            .stdout
            .contains("0 fetched, 5 already in the cache")
    );
    assert_eq!(web.requests(), requests);

    // A new machine gets what the lock says, though the ranges and the branch have moved on.
    web.publish("charts", &chart("db", "1.2.0", ""));
    registry.publish(&chart("web", "3.3.0", ""));
    let next = web.commit("team/charts", "main", &[("cache/values.yaml", "a: 1")]);
    project.empty_cache();
    assert!(project.succeed("sync").stdout.contains("5 fetched"));
    assert_eq!(project.lock(), lock);
    project.succeed("sync --update");
    assert_eq!(
        project.locked("resolved"),
        ["1.2.0", "3.1.0", "3.3.0", "3.0.0", &next]
    );

    // A set that no longer builds hides its charts, and they are not dropped for that.
    let lock = project.lock();
    project.files.write("apps/all.yaml", "{");
    assert!(
        project
            .succeed("sync")
            .stdout
            .contains("Cannot render apps")
    );
    assert_eq!(project.lock(), lock);
    project.files.write("apps/all.yaml", objects[..2].concat());
    project.succeed("sync");
    assert_eq!(project.locked("resolved"), ["1.2.0"]);
}

#[test]
#[ignore = "needs helm and git"]
fn dependencies_come_from_the_cache_and_never_into_the_chart() {
    let web = Web::start();
    let url = format!("{}/charts", web.url);
    web.publish("charts", &chart("db", "1.0.0", &config_map(FAULTY)));
    web.publish("charts", &chart("db", "1.1.0", &config_map("sound")));
    let project = Project::new(
        &web,
        &[
            (
                "app/Chart.yaml",
                &depending_on(&[("middle", "1.0.0", "file://../middle")]),
            ),
            (
                "middle/Chart.yaml",
                &depending_on(&[("db", "1.x", &url)]).replace("name: app", "name: middle"),
            ),
            (
                "middle/Chart.lock",
                &format!("dependencies: [{{name: db, version: 1.0.0, repository: '{url}'}}]\n"),
            ),
        ],
    );
    project.files.git("add -A");
    project.expect_one(
        "app",
        &[
            "unchecked-set",
            "dependencies are not fetched",
            "run `kubeorder sync`",
        ],
    );

    project.succeed("sync");
    let requests = web.requests();
    project.expect_one(
        "app",
        &[
            "error",
            "app/charts/middle/charts/db/templates/object.yaml",
            FAULTY,
        ],
    );
    let status = project.files.git("ls-files --others");
    assert_eq!(status, ".kubeorder.lock\n");

    project.empty_cache();
    project.expect_one(
        "app",
        &[
            "unchecked-set",
            "db 1.0.0 is not in the cache",
            "run `kubeorder sync`",
        ],
    );
    std::fs::remove_file(project.files.path().join("middle/Chart.lock")).unwrap();
    project.expect_one(
        "app",
        &[
            "unchecked-set",
            "db 1.x is not in .kubeorder.lock",
            "run `kubeorder sync`",
        ],
    );
    assert_eq!(web.requests(), requests);
}

#[test]
#[ignore = "needs helm, git, curl and kustomize"]
fn a_synced_build_needs_no_network_and_finds_what_kustomize_s_own_fetch_does() {
    let web = Web::start();
    let url = &web.url;
    web.root.write("files/extra.yaml", config_map("extra"));
    web.commit(
        "team/inner",
        "main",
        &[
            ("kustomization.yaml", "resources: [a.yaml]"),
            ("a.yaml", &config_map(FAULTY)),
        ],
    );
    let generator = "configMapGenerator: [{name: settings, namespace: default, literals: [a=1]}]";
    let outer = [
        ("web/kustomization.yaml", "resources: [../common]"),
        (
            "common/kustomization.yaml",
            &format!("resources: ['{url}/git/team/inner//?ref=main']\n{generator}"),
        ),
    ];
    web.commit("team/outer", "v1", &outer);
    let own = format!(
        "resources: ['github.com/team/outer/web?ref=v1', '{url}/files/extra.yaml']\n{}",
        generator.replace("literals", "behavior: merge, literals")
    );
    let project = Project::new(&web, &[("app/kustomization.yaml", &own)]);
    project.expect_one("check", &["error", "app/kustomization.yaml", FAULTY]);
    let unsynced = project.run("check").stdout;
    project.succeed("check --write-baseline");

    project.succeed("sync");
    assert_eq!(project.locked("type"), ["git", "git", "file"]);
    let requests = web.requests();
    let without_time = |text: &str| {
        text.lines()
            .filter(|line| !line.contains(" ms"))
            .collect::<String>()
    };
    assert_eq!(
        without_time(&project.run("check --no-baseline").stdout),
        without_time(&unsynced)
    );
    project.succeed("check");
    assert_eq!(project.files.read("app/kustomization.yaml"), own);

    project
        .files
        .write("app/kustomization.yaml", own.replace("/web?", "/absent?"));
    project.expect_one("check", &["build-failed", "has no folder absent"]);
    project
        .files
        .write("app/kustomization.yaml", own.replace("ref=v1", "ref=v2"));
    project.expect_one(
        "check",
        &[
            "unchecked-set",
            "at v2 is not in .kubeorder.lock",
            "run `kubeorder sync`",
        ],
    );
    project.files.write("app/kustomization.yaml", &own);
    project.empty_cache();
    project.expect_one(
        "check",
        &[
            "unchecked-set",
            "is not in the cache",
            "run `kubeorder sync`",
        ],
    );
    assert_eq!(web.requests(), requests);
}

#[test]
#[ignore = "needs helm, git and kustomize"]
fn a_vendored_cache_is_committed_whole_and_is_no_set() {
    let web = Web::start();
    let faulty = chart("db", "1.0.0", &config_map(FAULTY));
    faulty.write(".gitignore", "*.yaml");
    web.publish("charts", &faulty);
    web.publish("charts", &chart("db", "2.0.0", &config_map("sound")));
    let listing = |version| {
        format!(
            "helmCharts: [{{name: db, repo: '{}/charts', version: {version}}}]",
            web.url
        )
    };
    let project = Project::new(
        &web,
        &[
            ("app/kustomization.yaml", &listing("2.0.0")),
            (".gitignore", "templates/"),
        ],
    );
    std::fs::create_dir(project.files.path().join(".kubeorder-cache")).unwrap();
    project.succeed("sync");
    let outdated = project.locked("digest")[0].replace("sha256:", ".kubeorder-cache/");
    assert!(project.files.path().join(&outdated).exists() && !project.cache().exists());
    project
        .files
        .write("app/kustomization.yaml", listing("1.0.0"));
    project.succeed("sync");
    assert!(!project.files.path().join(&outdated).exists());

    project.files.git("add -A");
    project.files.git("commit -q -m vendor");
    let clone = Project {
        files: Folder::empty(),
        home: Folder::empty(),
    };
    clone
        .files
        .git(&format!("clone -q {} .", project.files.path().display()));
    let requests = web.requests();
    clone.expect_one("check", &["error", "app/kustomization.yaml", FAULTY]);
    assert_eq!(web.requests(), requests);
}

fn console_link_crd(fields: &str) -> String {
    let spec = format!("{{type: object, properties: {{{fields}}}}}");
    format!(
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: {{name: consolelinks.console.openshift.io}}\n\
         spec:\n  group: console.openshift.io\n  scope: Cluster\n  names: {{kind: ConsoleLink, plural: consolelinks}}\n  \
         versions:\n  - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: \
         {{type: object, properties: {{spec: {spec}}}}}}}}}\n"
    )
}

#[test]
#[ignore = "needs git"]
fn the_crds_of_an_openshift_release_give_errors() {
    let web = Web::start();
    let crds = [
        (
            "console/v1/zz_generated.crd-manifests/00_consolelinks-Default.crd.yaml",
            "text: {type: string}",
        ),
        (
            "console/v1/zz_generated.crd-manifests/00_consolelinks-TechPreviewNoUpgrade.crd.yaml",
            "icon: {type: string}",
        ),
        (
            "vendor/console/v1/zz_generated.crd-manifests/00_consolelinks.crd.yaml",
            "txet: {type: string}",
        ),
    ];
    let crds = crds.map(|(path, fields)| (path, console_link_crd(fields)));
    let commit = web.commit(
        "openshift/api",
        "release-4.20",
        &crds.each_ref().map(|(path, text)| (*path, text.as_str())),
    );
    let link = |name, field| {
        let head = "apiVersion: console.openshift.io/v1\nkind: ConsoleLink\n";
        format!("---\n{head}metadata: {{name: {name}}}\nspec: {{{field}: a}}\n")
    };
    let links = [link("a", "text"), link("b", "icon"), link("c", "txet")].concat();
    let project = Project::new(&web, &[("app/links.yaml", &links)]);
    assert!(
        project
            .findings("--openshift-version 4.20")
            .iter()
            .all(|found| !found.starts_with("error"))
    );

    project.succeed("sync --openshift-version 4.20");
    project.expect_one("--openshift-version 4.20", &["error unknown-field", "txet"]);
    // Without the flag, a sync keeps the release and restores it.
    project.empty_cache();
    project.succeed("sync");
    assert_eq!(project.locked("resolved"), [commit]);

    project
        .files
        .write(".kubeorder.yaml", "version: 1\nopenshift-version: 4.20\n");
    project.expect_one("check", &["error unknown-field", "txet"]);
    project.files.write(
        "schemas/console.openshift.io/consolelink_v1.json",
        r#"{"type": "object"}"#,
    );
    assert_eq!(project.findings("--schemas schemas"), [""; 0]);

    project.files.write("app/links.yaml", config_map("a"));
    project.files.write("other/map.yaml", config_map("b"));
    project.expect_one(
        "--openshift-version 4.19",
        &[
            "warning stale-lock",
            "`kubeorder sync --openshift-version 4.19`",
        ],
    );
    project.empty_cache();
    project.expect_one(
        "check",
        &[
            "warning stale-lock",
            "openshift/api 4.20 is not in the cache",
        ],
    );
}

#[test]
#[ignore = "needs git"]
fn the_public_catalog_gives_warnings_for_the_kinds_still_unknown() {
    let web = Web::start();
    let schema = r#"{"type": "object", "properties": {"spec": {"properties": {"size": {"type": "integer"}}}}}"#;
    let files =
        ["widget_v1", "gadget_v1", "unused_v1"].map(|name| format!("example.com/{name}.json"));
    let commit = web.commit(
        "datreeio/CRDs-catalog",
        "main",
        &files.each_ref().map(|path| (path.as_str(), schema)),
    );
    let object = |kind| {
        format!(
            "---\napiVersion: example.com/v1\nkind: {kind}\nmetadata: {{name: a}}\nspec: {{size: big}}\n"
        )
    };
    let bundled = flux(
        "HelmRepository",
        "main",
        "url: 'https://charts.example.com'",
    );
    let project = Project::new(
        &web,
        &[(
            "app/all.yaml",
            &[object("Widget"), object("Rare"), bundled].concat(),
        )],
    );
    let of_schemas = || {
        project
            .findings("check")
            .into_iter()
            .filter(|found| found.contains("size"))
            .collect::<Vec<_>>()
    };
    assert_eq!(of_schemas(), [""; 0]);

    project.succeed("sync");
    assert!(
        matches!(&of_schemas()[..], [found] if found.starts_with("warning schema")),
        "{:?}",
        of_schemas()
    );
    assert!(project.lock().contains("rare_v1") && !project.lock().contains("helmrepository"));
    assert_eq!(
        std::fs::read_dir(project.first_cached().join("example.com"))
            .unwrap()
            .count(),
        1
    );

    // A new kind comes from the commit that the lock has.
    web.commit("datreeio/CRDs-catalog", "main", &[(&files[1], "{}")]);
    project.files.write("app/more.yaml", object("Gadget"));
    project.succeed("sync");
    assert_eq!(
        (project.locked("resolved"), of_schemas().len()),
        (vec![commit], 2)
    );
}

#[test]
fn an_openshift_version_sets_the_platform_and_the_kubernetes_version() {
    let folder = Folder::new([("a.yaml", config_map("a"))]);
    let target = |flags: &[&str]| {
        let set = &folder.json(flags)["sets"][0];
        format!(
            "{} {}",
            set["platform"].as_str().unwrap(),
            set["kubernetes_version"].as_str().unwrap()
        )
    };
    assert_eq!(target(&["--openshift-version", "4.16.2"]), "openshift 1.29");
    folder.write(".kubeorder.yaml", "version: 1\nopenshift-version: 4.20\n");
    assert_eq!(target(&[]), "openshift 1.33");
    assert_eq!(target(&["--kubernetes-version", "1.34"]), "openshift 1.34");
    let run = folder.run(&["--openshift-version", "4.2"]);
    assert!(
        run.status == 2 && run.stderr.contains("the known versions are 4.16,"),
        "{}",
        run.stderr
    );
}

#[test]
fn with_nothing_to_fetch_no_lock_is_written() {
    let project = Project {
        files: Folder::new([("a.yaml", config_map("a"))]),
        home: Folder::empty(),
    };
    assert_eq!(project.succeed("sync").stdout, "Found nothing to fetch.\n");
    assert!(!project.files.path().join(".kubeorder.lock").exists());

    project.files.write(".kubeorder.lock", r#"{"version": 2}"#);
    for command in ["sync", "check"] {
        let run = project.run(command);
        assert!(
            run.status == 2 && run.stderr.contains("reads no lock of version 2"),
            "{}",
            run.stderr
        );
    }
    assert_eq!(project.lock(), r#"{"version": 2}"#);
}
