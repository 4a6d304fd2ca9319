//! A GitOps repository is followed from its root owners to the folders that they point at.

use crate::common::gitops::{
    application, application_set, kustomization, ordered_sets, owners, repository, settings,
};
use crate::common::objects::{cart, config_map, object};
use crate::common::{Folder, NONE};

fn help(folder: &Folder) -> String {
    folder.json(&[])["diagnostics"][0]["help"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn a_path_that_the_repository_lacks_is_an_error_with_the_near_miss() {
    for owner in [
        kustomization("shop", "apps/shpo", ""),
        application("shop", "apps/shpo", "", ""),
    ] {
        let owners = owner + &kustomization("web", "apps/web", "");
        let files = [
            ("cluster/all.yaml", &*owners),
            ("apps/shop/a.yaml", &settings("a")),
            ("apps/web/a.yaml", &settings("b")),
        ];
        let folder = repository(&files);
        assert!(
            folder
                .findings(&[])
                .contains(&"error missing-reference cluster/all.yaml".to_owned())
        );
        assert!(folder.run(&[]).stdout.contains("apps/shop`?"));
    }
}

#[test]
fn a_path_in_another_repository_is_not_ours() {
    let owner = application("shop", "deploy", "", "").replace("fleet", "shop");
    let folder = repository(&[("cluster/app.yaml", &owner)]);
    assert!(
        folder
            .findings(&[])
            .iter()
            .all(|found| !found.contains("missing-reference"))
    );
}

#[test]
fn a_source_that_names_nothing_gets_the_near_miss() {
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "name: charts, namespace: flux-system",
        "spec: {url: 'https://example.com/charts', interval: 1h}",
    );
    let owner = kustomization("shop", "deploy", "").replace("name: flux-system}", "name: chartss}");
    let folder = repository(&[
        ("cluster/source.yaml", &source),
        ("cluster/shop.yaml", &owner),
    ]);
    assert_eq!(
        folder.findings(&[]),
        ["warning missing-reference cluster/shop.yaml"]
    );
    assert_eq!(help(&folder), "did you mean `charts`?");
}

#[test]
fn the_clusters_of_one_repository_stay_apart() {
    let apps = |more| kustomization("apps", "apps", more);
    let folder = repository(&[
        (
            "clusters/prod/all.yaml",
            &(kustomization("infra", "infra", "") + &apps("dependsOn: [{name: infra}]")),
        ),
        (
            "clusters/test/all.yaml",
            &apps("dependsOn: [{name: infra}]"),
        ),
        ("infra/a.yaml", &settings("a")),
        ("apps/a.yaml", &settings("b")),
    ]);
    assert_eq!(
        folder.findings(&[]),
        ["error depends-on clusters/test/all.yaml"]
    );
}

#[test]
fn an_application_set_makes_a_set_of_each_folder() {
    let folder = repository(&[
        ("set.yaml", &application_set("")),
        ("apps/a/a.yaml", &settings("a")),
        ("apps/b/b.yaml", &settings("b")),
    ]);
    assert_eq!(owners(&folder), ["Application a", "Application b"]);
}

#[test]
fn a_helmfile_gives_a_new_cluster_its_namespaces() {
    let folder = repository(&[
        ("cluster/shop.yaml", &kustomization("shop", "shop", "")),
        ("shop/a.yaml", &config_map("a")),
    ]);
    assert_eq!(
        folder.findings(&[]),
        ["warning missing-namespace shop/a.yaml"]
    );
    folder.write(
        "bootstrap/helmfile.yaml",
        "releases:\n- name: guard\n  namespace: shop\n  chart: oci://example.com/guard\n",
    );
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
fn a_kind_that_comes_with_a_distribution_needs_no_operator() {
    let account = object(
        "talos.dev/v1alpha1",
        "ServiceAccount",
        "name: backup, namespace: default",
        "",
    );
    let folder = repository(&[
        ("cluster/shop.yaml", &kustomization("shop", "shop", "")),
        ("shop/a.yaml", &account),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
fn an_owner_outside_the_tree_is_not_told_to_wait_for_it() {
    let folder = ordered_sets();
    folder.write("spare/ks.yaml", kustomization("spare", "spare/app", ""));
    folder.write("spare/app/cart.yaml", cart().replace("main", "spare"));
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
#[ignore = "needs kustomize"]
fn an_owner_that_is_commented_out_provides_nothing() {
    let folder = repository(&[
        ("cluster/root.yaml", &kustomization("root", "apps", "")),
        (
            "apps/kustomization.yaml",
            "resources:\n- db/ks.yaml\n- shop/ks.yaml\n",
        ),
        ("apps/db/ks.yaml", &kustomization("db", "apps/db/app", "")),
        ("apps/db/app/a.yaml", &settings("a")),
        (
            "apps/shop/ks.yaml",
            &kustomization("shop", "apps/shop/app", "dependsOn: [{name: db}]"),
        ),
        ("apps/shop/app/a.yaml", &settings("b")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    folder.replace(
        "apps/kustomization.yaml",
        "- db/ks.yaml",
        "# - db/ks.yaml # for now",
    );
    assert_eq!(folder.findings(&[]), ["error depends-on apps/shop/ks.yaml"]);
    // Only the earlier revision tells an owner whose line is gone from a root.
    folder.replace("apps/kustomization.yaml", "# - db/ks.yaml # for now\n", "");
    assert_eq!(
        folder.findings(&["--since", "HEAD"]),
        ["error depends-on apps/shop/ks.yaml"]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_child_is_taken_as_its_parents_build_leaves_it() {
    let patch = r"patches: [{target: {kind: Kustomization}, patch: '- {op: add, path: /spec/targetNamespace, value: absent}'}]";
    let folder = repository(&[
        ("cluster/root.yaml", &kustomization("root", "owners", patch)),
        ("owners/shop.yaml", &kustomization("shop", "shop", "")),
        ("shop/a.yaml", &settings("a")),
    ]);
    let shown = folder.run(&["--format", "short"]).stdout;
    assert!(
        shown.contains("nothing here creates Namespace absent"),
        "{shown}"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn one_bad_line_in_a_shared_component_is_one_finding() {
    let broken = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shared\n  namespace: default\nimmutable: often\n";
    let component =
        "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [a.yaml]}";
    let folder = repository(&[
        ("part/kustomization.yaml", component),
        ("part/a.yaml", broken),
    ]);
    for name in ["a", "b", "c"] {
        folder.write(
            format!("cluster/{name}.yaml"),
            kustomization(name, name, "components: [../part]"),
        );
        folder.write(
            format!("{name}/kustomization.yaml"),
            format!("namePrefix: {name}-\nresources: [own.yaml]"),
        );
        folder.write(format!("{name}/own.yaml"), settings("own"));
    }
    assert_eq!(folder.findings(&[]), ["error schema part/a.yaml"]);
}

#[test]
fn a_tag_counts_before_a_branch_in_either_order() {
    for reference in ["tag: v1, branch: main", "branch: main, tag: v1"] {
        let spec = format!(
            "spec: {{interval: 1h, url: '{}', ref: {{{reference}}}}}",
            crate::common::gitops::URL
        );
        let name = "name: flux-system, namespace: flux-system";
        let source = object("source.toolkit.fluxcd.io/v1", "GitRepository", name, &spec);
        let owners = kustomization("apps", "gone", "") + &kustomization("kept", "kept", "");
        let folder = repository(&[
            ("cluster/apps.yaml", &(source + &owners)),
            ("kept/a.yaml", &settings("a")),
        ]);
        assert_eq!(
            folder.findings(&[]),
            ["warning missing-reference cluster/apps.yaml"]
        );
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_chart_that_is_not_at_hand_is_counted_and_may_bring_the_kinds_beside_it() {
    let build = "resources: [a.yaml]\nhelmCharts: [{name: longhorn, repo: 'https://example.com', version: 1.0.0}]";
    let setting = object(
        "longhorn.io/v1beta2",
        "Setting",
        "name: a, namespace: default",
        "value: b",
    );
    let folder = Folder::new([("app/kustomization.yaml", build), ("app/a.yaml", &setting)]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(folder.json(&[])["summary"]["unrendered_charts"], 1);
}

#[test]
#[ignore = "needs helm"]
fn a_generated_application_gives_its_own_name_to_the_release() {
    let chart = (
        "apps/shop/Chart.yaml",
        "{apiVersion: v2, name: chart, version: 1.0.0}",
    );
    let template = settings("'{{ .Release.Name }}-settings'");
    let folder = repository(&[
        ("set.yaml", &application_set("")),
        chart,
        ("apps/shop/templates/a.yaml", &template),
    ]);
    assert!(
        folder
            .run(&["plan"])
            .stdout
            .contains("ConfigMap default/shop-settings")
    );
}

#[test]
fn a_path_into_a_generated_artifact_is_looked_for_in_the_folder_that_it_copies() {
    for from in ["@repo/fleet/shop/**", "@repo/fleet/shop/"] {
        let spec = format!(
            "spec: {{sources: [{{alias: repo, kind: GitRepository, name: flux-system}}], \
             artifacts: [{{name: shop, copy: [{{from: '{from}', to: '@artifact/app/'}}]}}]}}"
        );
        let generator = object(
            "source.extensions.fluxcd.io/v1beta1",
            "ArtifactGenerator",
            "name: all, namespace: flux-system",
            &spec,
        );
        let owner = kustomization("shop", "app", "").replace(
            "GitRepository, name: flux-system",
            "ExternalArtifact, name: shop",
        );
        let folder = repository(&[
            ("cluster/all.yaml", &(generator + &owner)),
            ("fleet/shop/a.yaml", &settings("a")),
        ]);
        assert_eq!(
            folder.json(&["plan"])["sets"][1]["owner"],
            "Kustomization flux-system/shop"
        );
        folder.replace("cluster/all.yaml", "./app", "./apq");
        assert_eq!(
            folder.findings(&[]),
            ["error missing-reference cluster/all.yaml"],
            "{from}"
        );
    }
}

#[test]
fn a_namespace_that_many_sets_lack_is_one_finding() {
    let folder = Folder::new([("a/a.yaml", config_map("a")), ("b/b.yaml", config_map("b"))]);
    assert_eq!(folder.findings(&[]), ["warning missing-namespace a/a.yaml"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_patch_that_looks_like_an_owner_deploys_nothing() {
    let patch = kustomization("every", "unused", "timeout: 3m").replace("path: ./unused, ", "");
    let listing = "resources: [web.yaml]\npatches: [{path: patches/timeout.yaml, target: {kind: Kustomization}}]";
    let folder = repository(&[
        ("cluster/kustomization.yaml", listing),
        ("cluster/web.yaml", &kustomization("web", "web", "")),
        ("cluster/patches/timeout.yaml", &patch),
        ("web/a.yaml", &settings("a")),
        ("mkdocs.yml", "site_name: Fleet"),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(owners(&folder), ["Kustomization flux-system/web"]);
}

#[test]
fn an_owner_in_an_excluded_file_deploys_nothing() {
    let folder = repository(&[
        ("cluster/web.yaml", &kustomization("web", "web", "")),
        ("attic/trial.yaml", &kustomization("trial", "web", "")),
        ("web/a.yaml", &settings("a")),
    ]);
    assert!(owners(&folder).contains(&"Kustomization flux-system/trial".to_owned()));
    folder.write(super::CONFIG, "version: 1\nexclude: [attic/trial.yaml]");
    assert_eq!(owners(&folder), ["Kustomization flux-system/web"]);
}

#[test]
fn an_excluded_kustomization_may_still_be_waited_for() {
    let folder = repository(&[
        (
            "cluster/web.yaml",
            &kustomization("web", "web", "dependsOn: [{name: vault}]"),
        ),
        ("cluster/vault.yaml", &kustomization("vault", "vault", "")),
        ("web/a.yaml", &settings("a")),
        (super::CONFIG, "version: 1\nexclude: [cluster/vault.yaml]"),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    folder.replace("cluster/vault.yaml", "name: vault", "name: vault-agent");
    assert_eq!(folder.findings(&[]), ["error depends-on cluster/web.yaml"]);
}

#[test]
#[ignore = "needs kustomize"]
fn an_overlay_of_roots_may_list_a_file_outside_its_folder() {
    let folder = repository(&[
        (
            "cluster/kustomization.yaml",
            "resources: [../teams/web.yaml]\n",
        ),
        ("teams/web.yaml", &kustomization("web", "web", "")),
        ("web/a.yaml", &settings("a")),
    ]);
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(owners(&folder), ["Kustomization flux-system/web"]);
}
