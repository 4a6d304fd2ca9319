//! Which objects of which sets a change reaches, and what cannot be compared.

use super::{SINCE, changes, written};
use crate::common::Folder;
use crate::common::gitops::{
    application, helm_release, kustomization, repository, settings, unfetched_release,
};
use crate::common::objects::object;

const CHART: &str = "apiVersion: v2\nname: till\nversion: 1.0.0\n";

#[test]
fn with_nothing_to_compare_with_the_run_is_refused() {
    let run = repository(&[("app/a.yaml", &settings("a"))]).run(&["diff"]);
    assert!(
        run.status == 2 && run.stderr.contains("--since REV"),
        "{}",
        run.stderr
    );
}

#[test]
fn two_folders_are_compared_with_previous() {
    let folder = Folder::new([("old/a.yaml", settings("a")), ("new/a.yaml", settings("b"))]);
    let text = folder.run(&["diff", "new", "--previous", "old"]).stdout;
    assert!(text.contains("1 to orphan and 1 to create"), "{text}");
}

#[test]
fn an_error_in_a_set_that_the_change_does_not_bear_on_is_left_to_the_check() {
    let broken = object(
        "v1",
        "ConfigMap",
        "name: b, namespace: default",
        "data: {a: 1}",
    );
    let folder = repository(&[("one/a.yaml", &settings("a")), ("two/b.yaml", &broken)]);
    assert_eq!(written(&folder, "pretty"), "No object changes.\n");
    folder.write("one/c.yaml", settings("c"));
    assert_eq!(folder.run(&SINCE).status, 0);
    folder.write("two/d.yaml", settings("d"));
    let run = folder.run(&SINCE);
    assert!(
        run.status == 1 && run.stdout.contains("two/b.yaml"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_folder_that_is_gone_leaves_orphans_and_one_that_moves_leaves_none() {
    let folder = repository(&[
        ("one/a.yaml", &settings("a")),
        ("two/b.yaml", &settings("b")),
    ]);
    folder.remove("two");
    assert_eq!(changes(&folder), ["orphan ConfigMap b"]);
    folder.write(
        "other/b.yaml",
        settings("b").replace("default", "kube-system"),
    );
    assert_eq!(
        changes(&folder),
        ["create ConfigMap b", "orphan ConfigMap b"]
    );
    folder.remove("other");
    folder.write("three/b.yaml", settings("b"));
    assert_eq!(changes(&folder), [""; 0]);
}

#[test]
fn the_last_object_of_an_owner_is_deleted_too() {
    let claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        "name: a, namespace: default",
        claim,
    );
    let by_argo = |more| {
        application(
            "shop",
            "shop",
            "",
            &format!("syncPolicy: {{automated: {{prune: true, {more}}}}}"),
        )
    };
    for (owner, end) in [
        (kustomization("shop", "shop", ""), "on its volume"),
        (by_argo("allowEmpty: true"), "on its volume"),
        (by_argo(""), "or it has an object again"),
    ] {
        let folder = repository(&[
            ("root/shop.yaml", &owner),
            ("shop/a.yaml", &claim),
            ("shop/README.md", ""),
        ]);
        folder.remove("shop/a.yaml");
        assert_eq!(changes(&folder), ["delete PersistentVolumeClaim a"]);
        let found = &folder.json(&["--since", "HEAD"])["diagnostics"];
        let loss = found
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["rule"] == "data-loss");
        assert!(
            loss.unwrap()["message"].as_str().unwrap().ends_with(end),
            "{found}"
        );
    }
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_build_that_comes_to_nothing_removes_what_it_had() {
    let folder = repository(&[
        (
            "cluster/root.yaml",
            &(kustomization("app", "app", "") + &kustomization("releases", "releases", "")),
        ),
        ("app/kustomization.yaml", "resources: [a.yaml]\n"),
        ("app/a.yaml", &settings("a")),
        ("releases/till.yaml", &helm_release("till", "")),
        ("charts/till/Chart.yaml", CHART),
        ("charts/till/templates/b.yaml", &settings("b")),
    ]);
    folder.write("app/kustomization.yaml", "resources: []\n");
    folder.write("charts/till/templates/b.yaml", "# Nothing\n");
    let mut found = changes(&folder);
    found.sort();
    assert_eq!(found, ["delete ConfigMap a", "delete ConfigMap b"]);
}

#[test]
fn a_chart_that_is_not_fetched_is_listed_as_not_compared() {
    let release = |name, more| unfetched_release(name, "default", more);
    let folder = repository(&[
        ("cluster/root.yaml", &kustomization("root", "apps", "")),
        (
            "apps/a.yaml",
            &(release("edited", "values: {a: 1}") + &release("same", "")),
        ),
    ]);
    let after = release("edited", "values: {a: 2}") + &release("same", "") + &release("new", "");
    folder.write("apps/a.yaml", after);
    let gaps = folder.json(&SINCE)["not_compared"].clone();
    let subjects: Vec<_> = gaps
        .as_array()
        .unwrap()
        .iter()
        .map(|gap| &gap["what"])
        .collect();
    assert_eq!(
        subjects,
        [
            "the change to HelmRelease default/edited",
            "the change to HelmRelease default/new"
        ]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_generated_config_map_is_one_object_and_a_broken_build_deletes_nothing() {
    let recipe = "namespace: default\nconfigMapGenerator: [{name: prices, literals: [tea=1]}]\n";
    let folder = repository(&[("app/kustomization.yaml", recipe)]);
    folder.replace("app/kustomization.yaml", "tea=1", "tea=2");
    let found = changes(&folder);
    assert!(
        found.len() == 2 && found[0].ends_with(r#"data.tea: "1" -> "2""#),
        "{found:?}"
    );

    folder.write("app/kustomization.yaml", "resources: [absent.yaml]\n");
    let run = folder.run(&SINCE);
    assert!(
        run.status == 1 && run.stdout.contains("it does not build"),
        "{}",
        run.stdout
    );
    assert_eq!(changes(&folder), [""; 0]);
}

#[test]
#[ignore = "needs helm"]
fn what_a_template_makes_at_random_or_of_the_clock_is_no_change() {
    let data = "data: {file: \"id {{ uuidv4 }}\\ntea {{ .Values.tea }}\\n\", \
                at: '{{ now | unixEpoch }}', {{- \"\" }} pin: '{{ randAlphaNum 20 }}'}";
    let template = object("v1", "ConfigMap", "name: till", data)
        + &object(
            "v1",
            "ConfigMap",
            "name: 'run-{{ randAlpha 12 | lower }}'",
            "",
        );
    for template in [template.replace("now | unixEpoch", "1"), template] {
        let folder = repository(&[
            ("till/Chart.yaml", CHART),
            ("till/values.yaml", "tea: 1\n"),
            ("till/templates/all.yaml", &template),
        ]);
        folder.write("till/values.yaml", "# A comment\ntea: 1\n");
        assert_eq!(changes(&folder), [""; 0]);
        folder.write("till/values.yaml", "tea: 2\n");
        let expected =
            r#"change ConfigMap till: data.file: "id <random>\ntea 1\n" -> "id <random>\ntea 2\n""#;
        assert_eq!(changes(&folder), [expected]);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_chart_version_is_named_and_its_label_is_shown_once() {
    let map = |name| {
        let metadata =
            format!("name: {name}, labels: {{helm.sh/chart: 'till-{{{{ .Chart.Version }}}}'}}");
        object("v1", "ConfigMap", &metadata, "")
    };
    let folder = repository(&[
        ("till/Chart.yaml", CHART),
        (
            "till/templates/all.yaml",
            &["a", "b", "c"].map(map).concat(),
        ),
    ]);
    folder.replace("till/Chart.yaml", "1.0.0", "1.1.0");
    let text = written(&folder, "pretty");
    assert!(
        text.contains("chart till: 1.0.0 → 1.1.0") && text.contains("ConfigMap a, b and c"),
        "{text}"
    );
    assert_eq!(text.matches("till-1.1.0").count(), 1);
}

#[test]
#[ignore = "needs helm"]
fn an_application_that_leaves_a_root_chart_takes_its_objects_along() {
    let finalizer = "finalizers: [resources-finalizer.argocd.argoproj.io]";
    let folder = repository(&[
        ("root/Chart.yaml", CHART),
        (
            "root/templates/one.yaml",
            &application("one", "one", finalizer, ""),
        ),
        (
            "root/templates/two.yaml",
            &application("two", "two", finalizer, ""),
        ),
        ("one/a.yaml", &settings("a")),
        ("two/b.yaml", &settings("b")),
    ]);
    folder.remove("root/templates/two.yaml");
    assert_eq!(
        changes(&folder),
        ["delete Application two", "delete ConfigMap b"]
    );
}

#[test]
fn hooks_are_compared_with_or_without_a_name() {
    let hook = |name: &str, image: &str| {
        let metadata = format!("{name}, annotations: {{argocd.argoproj.io/hook: PreSync}}");
        let spec =
            format!("spec: {{restartPolicy: Never, containers: [{{name: a, image: {image}}}]}}");
        object("v1", "Pod", &metadata, &spec)
    };
    let before = hook("generateName: edited-", "a")
        + &hook("generateName: same-", "a")
        + &hook("generateName: gone-", "a")
        + &hook("name: named", "a");
    let folder = repository(&[
        ("argo/shop.yaml", &application("shop", "shop", "", "")),
        ("shop/a.yaml", &before),
    ]);
    let after = hook("generateName: edited-", "b")
        + &hook("generateName: same-", "a")
        + &hook("generateName: new-", "a");
    folder.write("shop/a.yaml", after);
    let expected = [
        "orphan Pod named",
        r#"change Pod edited-*: spec.containers[name=a].image: "a" -> "b""#,
        "create Pod new-*",
        "orphan Pod gone-*",
    ];
    assert_eq!(changes(&folder), expected);
}

#[test]
fn writing_out_the_namespace_that_the_owner_supplies_is_no_change() {
    let folder = repository(&[
        ("argo/shop.yaml", &application("shop", "shop", "", "")),
        ("shop/a.yaml", &object("v1", "ConfigMap", "name: a", "")),
    ]);
    folder.write("shop/a.yaml", settings("a"));
    assert_eq!(changes(&folder), [""; 0]);
}

#[test]
fn an_edit_to_what_no_set_reads_is_listed_as_not_compared() {
    let folder = repository(&[
        ("app/a.yaml", &settings("a")),
        (
            "helmfile.yaml",
            "releases:\n- {name: a, chart: x/y, version: 1.0.0}\n- {name: b, chart: x/z}\n",
        ),
        ("examples/b.yaml", &settings("b")),
        ("examples/README.md", ""),
    ]);
    folder.write("examples/README.md", "More words.\n");
    assert_eq!(written(&folder, "pretty"), "No object changes.\n");

    folder.replace("helmfile.yaml", "1.0.0", "2.0.0");
    folder.write("examples/b.yaml", settings("c"));
    folder.write("app/a.yaml", settings("a") + "# A comment\n");
    let text = written(&folder, "pretty");
    for part in [
        "the change to helmfile.yaml: helmfile is not run",
        "2 parts",
        "the change to examples: examples",
        "No object that could be compared changes.",
    ] {
        assert!(text.contains(part), "{text}");
    }
}
