//! Reading a snapshot, and how taking one fails. `tests/conformance/snapshot.py` takes one from a
//! real API server.

use crate::common::Folder;
use serde_json::{Value, json};

/// Users have such files in their repositories. Never change this text: add one for each new
/// version.
const VERSION_1: &str = r#"# Written by `kubeorder snapshot`, for --existing.
kubeorderSnapshot: 1
kubernetesVersion: "1.31"
openshift: false
forbidden:
- resource: roles.rbac.authorization.k8s.io
  exceptIn: shop
---
object:
  apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      pod-security.kubernetes.io/enforce: baseline
    name: shop
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    name: guard
  webhooks:
  - clientConfig:
      service:
        name: guard
        namespace: policy
        port: 443
    failurePolicy: Fail
    name: guard.example.com
    rules:
    - apiGroups:
      - "*"
      apiVersions:
      - "*"
      operations:
      - "*"
      resources:
      - "*"
---
object:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: widgets.example.com
  spec:
    group: example.com
    names:
      kind: Widget
      plural: widgets
    scope: Namespaced
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          properties:
            size:
              type: integer
          type: object
      served: true
      storage: true
  status:
    storedVersions:
    - v1
---
namesOf: ConfigMap
names:
- shop/settings
---
namesOf: Secret
names:
- depot/login
- shop/database
---
namesOf: Service
names:
- policy/guard
---
namesOf: ClusterRole.rbac.authorization.k8s.io
names:
- "shop:reader"
---
namesOf: ClusterIssuer.cert-manager.io
names:
- public
"#;

fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> String {
    (rest["apiVersion"], rest["kind"]) = (json!(api_version), json!(kind));
    rest["metadata"] = json!({"name": name, "namespace": "shop"});
    format!("{rest}\n")
}

fn pod(secret: &str, is_privileged: bool) -> String {
    let env = json!([
        {"name": "A", "valueFrom": {"secretKeyRef": {"name": secret, "key": "password"}}},
        {"name": "B", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "mode"}}},
    ]);
    let container = json!({"name": "a", "image": "a", "env": env, "securityContext": {"privileged": is_privileged}});
    object(
        "v1",
        "Pod",
        "web",
        json!({"spec": {"containers": [container]}}),
    )
}

fn widget(size: impl Into<Value>) -> String {
    object(
        "example.com/v1",
        "Widget",
        "a",
        json!({"size": size.into()}),
    )
}

const CHECK: &[&str] = &["app", "--existing", "cluster.yaml"];

fn folder(snapshot: &str, manifests: &str) -> Folder {
    Folder::new([("cluster.yaml", snapshot), ("app/a.json", manifests)])
}

#[test]
fn a_version_1_snapshot_provides_all_that_it_holds() {
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "shop:reader"});
    let manifests = [
        pod("database", false),
        widget(1),
        object(
            "rbac.authorization.k8s.io/v1",
            "RoleBinding",
            "a",
            json!({"roleRef": role}),
        ),
        // An object in it shows that this Namespace exists.
        object("v1", "ConfigMap", "a", json!({})).replace("shop", "depot"),
    ];
    let folder = folder(VERSION_1, &manifests.concat());
    assert_eq!(folder.findings(CHECK), [""; 0]);
    assert!(folder.findings(&["app"]).len() >= 4);
}

#[test]
fn its_crds_and_namespaces_give_errors() {
    assert_eq!(
        folder(VERSION_1, &widget("big")).findings(CHECK),
        ["error schema app/a.json"]
    );
    assert_eq!(
        folder(VERSION_1, &pod("database", true)).findings(CHECK),
        ["error pod-security app/a.json"]
    );
}

#[test]
fn an_earlier_set_replaces_what_the_snapshot_holds() {
    let folder = folder(VERSION_1, &pod("database", true));
    let labels = json!({"pod-security.kubernetes.io/enforce": "privileged"});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}});
    folder.write("base/a.json", namespace.to_string());
    let sets = "sets:\n- {name: base, paths: [base]}\n- {paths: [app], after: [base]}\n";
    folder.write(
        ".kubeorder.yaml",
        format!("version: 1\nexisting: [{{path: cluster.yaml}}]\n{sets}"),
    );
    assert_eq!(folder.findings(&[]), [""; 0]);
}

#[test]
fn nothing_is_assumed_of_an_object_held_by_name() {
    // Against a manifest with no `type`, this would change an immutable field.
    let secret = object(
        "v1",
        "Secret",
        "database",
        json!({"type": "example.com/login"}),
    );
    assert_eq!(folder(VERSION_1, &secret).findings(CHECK), [""; 0]);
}

#[test]
fn a_near_miss_of_a_name_is_pointed_out() {
    let report = folder(VERSION_1, &pod("databse", false)).json(CHECK);
    let found = &report["diagnostics"][0];
    assert_eq!(found["help"], "did you mean `database`?");
    let line = VERSION_1
        .lines()
        .position(|line| line == "- shop/database")
        .unwrap()
        + 1;
    assert_eq!(
        (&found["related"][0]["file"], &found["related"][0]["line"]),
        (&json!("cluster.yaml"), &json!(line))
    );
}

#[test]
fn its_lines_are_shown_unless_a_secret_was_added() {
    let shown = folder(VERSION_1, &[pod("databse", false), widget("big")].concat())
        .run(CHECK)
        .stdout;
    assert!(
        shown.contains("- shop/database") && shown.contains("type: integer"),
        "{shown}"
    );
    for secret in [
        "apiVersion: v1\nkind: Secret\nstringData: {a: hunter22, a: hunter22}\n",
        "object:\n  kind: Secret\n  stringData: {a: hunter22, a: hunter22}\n",
    ] {
        let run = folder(&format!("{VERSION_1}---\n{secret}"), &widget(1)).run(&["."]);
        assert!(
            run.stdout.contains("stringData") && !run.stdout.contains("hunter22"),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_custom_resource_held_by_name_meets_a_reference() {
    let findings = |issuer: &str| {
        let spec =
            json!({"secretName": "a", "issuerRef": {"kind": "ClusterIssuer", "name": issuer}});
        let certificate = object(
            "cert-manager.io/v1",
            "Certificate",
            "a",
            json!({"spec": spec}),
        );
        folder(VERSION_1, &certificate)
            .findings(CHECK)
            .contains(&"warning missing-reference app/a.json".to_owned())
    };
    assert_eq!((findings("public"), findings("pubilc")), (false, true));
}

#[test]
fn a_webhook_has_lost_its_service_only_if_services_were_listed() {
    let lost = VERSION_1.replace("- policy/guard", "- policy/other");
    assert_eq!(
        folder(&lost, &widget(1)).findings(CHECK),
        ["warning webhook-backend app/a.json"]
    );
    let unseen = lost.replace(
        "resource: roles.rbac.authorization.k8s.io",
        "resource: services",
    );
    assert_eq!(folder(&unseen, &widget(1)).findings(CHECK), [""; 0]);
}

#[test]
fn it_sets_the_default_target() {
    let target = |snapshot: &str, flags: &[&str]| {
        let report = folder(snapshot, &widget(1)).json(&[CHECK, flags].concat());
        ["kubernetes_version", "platform"]
            .map(|key| report["sets"][0][key].as_str().unwrap().to_owned())
    };
    let openshift = VERSION_1.replace("openshift: false", "openshift: true");
    assert_eq!(target(VERSION_1, &[]), ["1.31", "kubernetes"]);
    assert_eq!(target(&openshift, &[]), ["1.31", "openshift"]);
    assert_eq!(
        target(
            &openshift,
            &["--kubernetes-version=1.33", "--platform=kubernetes"]
        ),
        ["1.33", "kubernetes"]
    );
    assert_eq!(
        target(
            &VERSION_1.replace("1.31", "1.99"),
            &["--kubernetes-version=1.33"]
        ),
        ["1.33", "kubernetes"]
    );
}

#[test]
fn it_is_read_from_a_folder_and_with_other_line_ends() {
    let folder = Folder::new([
        ("has/c.yaml", VERSION_1.replace('\n', "\r\n")),
        ("app/a.json", widget("big")),
    ]);
    assert_eq!(
        folder.findings(&["app", "--existing", "has"]),
        ["error schema app/a.json"]
    );
}

#[test]
fn one_that_cannot_be_used_is_refused() {
    let cases = [
        (
            "kubeorderSnapshot: 2\n{{ not YAML".to_owned(),
            "version 2, and this kubeorder reads up to 1; upgrade",
        ),
        (
            VERSION_1.replace("Snapshot: 1", "Snapshot: one"),
            "line 1: `kubeorderSnapshot` is not a known version",
        ),
        (
            VERSION_1.replace("1.31", "1.99"),
            "Kubernetes 1.99 is not bundled",
        ),
        (
            VERSION_1.replace("\"1.31\"", "1.31"),
            "line 2: the header needs",
        ),
        (
            VERSION_1.replace("  kind: Namespace\n", ""),
            "line 9: this object lacks",
        ),
        (
            VERSION_1.replace("namesOf: Secret", "of: Secret"),
            "neither an object nor a list of names",
        ),
        (
            VERSION_1.replace("- depot/login", "<<<<<<< HEAD"),
            "restore the snapshot",
        ),
    ];
    for (snapshot, says) in cases {
        let run = folder(&snapshot, &widget(1)).run(CHECK);
        assert!(
            run.status == 2 && run.stderr.contains("cluster.yaml") && run.stderr.contains(says),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn discovery_passes_it_by() {
    let settings = object("v1", "ConfigMap", "a", json!({})).replace("shop", "default");
    let folder = Folder::new([
        ("clusters/prod.yaml", VERSION_1),
        ("app/cluster.yaml", VERSION_1),
        ("app/a.json", &settings),
    ]);
    let report = folder.json(&[]);
    assert_eq!(report["sets"].as_array().unwrap().len(), 1);
    assert_eq!(
        (&report["summary"]["objects"], &report["diagnostics"]),
        (&json!(1), &json!([]))
    );
}

/// A script stands in for kubectl, and is all that is on PATH.
#[cfg(unix)]
mod taking {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::common::Run;

    /// A cluster whose metrics server is down, and which answers a request for Secrets by running
    /// `secrets`.
    fn take(folder: &Folder, secrets: &str, output: &str) -> Run {
        taking(folder, secrets, output).output().unwrap().into()
    }

    fn taking(folder: &Folder, secrets: &str, output: &str) -> std::process::Command {
        let script = format!(
            r#"case "$1 $2" in
            "get --raw") echo '{{"major": "1", "minor": "33+"}}' ;;
            "api-resources "*) printf '%s\n' namespaces secrets clusterversions.config.openshift.io $MORE_RESOURCES; exit 1 ;;
            "get kustomizations"*) echo 'flux-system   platform   5d   True   Applied' ;;
            "get namespaces") echo '{{"items": []}}' ;;
            "get secrets") {secrets} ;;
            esac"#
        );
        folder.write_script("kubectl", &script);
        let mut command = folder.command(&["snapshot", "-o", output]);
        command.env("PATH", folder.path());
        command
    }

    #[test]
    fn a_kustomization_may_depend_on_one_that_the_cluster_has() {
        let waiting =
            crate::common::gitops::kustomization("kiln", "kiln", "dependsOn: [{name: platform}]");
        let folder = Folder::new([("home/kiln.yaml", waiting)]);
        let lacks_target = |resources| {
            assert!(
                taking(&folder, ":", "c.yaml")
                    .env("MORE_RESOURCES", resources)
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
            folder
                .findings(&["home", "--existing", "c.yaml"])
                .iter()
                .any(|found| found.contains("depends-on"))
        };
        assert_eq!(
            ["", "kustomizations.kustomize.toolkit.fluxcd.io"].map(lacks_target),
            [true, false]
        );
    }

    #[test]
    fn an_old_snapshot_is_replaced_and_keeps_its_mode() {
        let folder = Folder::new([("c.yaml", VERSION_1)]);
        let path = folder.path().join("c.yaml");
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
        let run = take(&folder, "echo 'shop   db   Opaque   1   2d'", "c.yaml");
        assert_eq!(
            run.stderr,
            "Wrote 0 objects and 1 name of Kubernetes 1.33 (OpenShift) to c.yaml.\n"
        );
        let rest =
            "\"1.33\"\nopenshift: true\nforbidden: []\n---\nnamesOf: Secret\nnames:\n- shop/db\n";
        assert!(
            folder.read("c.yaml").ends_with(rest),
            "{}",
            folder.read("c.yaml")
        );
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_failure_leaves_the_old_file_whole() {
        let folder = Folder::new([("c.yaml", VERSION_1)]);
        let run = take(
            &folder,
            "echo 'shop   db'; echo 'error: unexpected EOF' >&2; exit 1",
            "c.yaml",
        );
        assert_eq!(
            run.stderr,
            "kubeorder: cannot list secrets; kubectl says: error: unexpected EOF\n"
        );
        assert_eq!((run.status, folder.read("c.yaml").as_str()), (2, VERSION_1));
    }

    #[test]
    fn only_a_snapshot_is_overwritten() {
        let folder = Folder::new([("app/a.yaml", "mine")]);
        for (output, says) in [
            ("app/a.yaml", "not a snapshot"),
            ("app", "not a regular file"),
            ("no/c.yaml", "no such"),
        ] {
            let run = take(&folder, ":", output);
            assert!(
                run.status == 2 && run.stderr.contains(says),
                "{}",
                run.stderr
            );
        }
        assert_eq!(folder.read("app/a.yaml"), "mine");
    }

    #[test]
    fn it_says_that_it_needs_kubectl() {
        let folder = Folder::empty();
        let run: Run = folder
            .command(&["snapshot"])
            .env("PATH", folder.path())
            .output()
            .unwrap()
            .into();
        assert!(
            run.status == 2 && run.stderr.contains("kubectl, which is not on PATH"),
            "{}",
            run.stderr
        );
    }
}
