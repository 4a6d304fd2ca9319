//! What is secret outside a Secret is not printed, and masking takes no more than that.

use crate::common::Folder;
use crate::common::gitops::{application, kustomization, repository};
use crate::common::objects::{deployment, object};

const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";

/// All that a run prints, in the formats that show source and those that do not.
fn printed(folder: &Folder, arguments: &[&str]) -> String {
    let mut all = String::new();
    for format in ["pretty", "json", "sarif", "markdown"] {
        let run = folder.run(&[arguments, &["--format", format]].concat());
        all.extend([run.stdout, run.stderr]);
    }
    all
}

#[test]
fn a_credential_beside_a_slip_is_not_shown() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}\ndata:\n";
    for data in [
        "  key: |\n    -----BEGIN PRIVATE KEY-----\n   hunter2x\n    -----END PRIVATE KEY-----\n",
        "  url: postgres://app:hunter2x@db/app\n  port: 5432\n",
        "  url: https://example.com/hook?token=hunter2x\n  port: 5432\n",
        "  password: hunter2x\n  port: 5432\n",
        "  url: smtp://alerts@example.com:hunter2x@mail:587\n  port: 587\n",
        "  url: postgres://app:a/hunter2x@db/app\n  port: 5432\n",
        "  url: app:hunter2x@tcp(db:3306)/app\n  port: 5432\n",
        "  url: Server=db;Pwd=hunter2x;\n  port: 5432\n",
        "  DB_PASS: hunter2x\n  port: 5432\n  DB_PASSWORD_PROD: hunter2x\n",
        "  SECRET_KEY_BASE: hunter2x\n  port: 5432\n  run: mysql --password hunter2x\n",
        "  app.xml: <password>hunter2x</password>\n  port: 5432\n",
        "  app.ini: |\n    db_password = hunter2x\n  port: 5432\n",
        "  app.json: '{\"apiKey\":\"hunter2x\"}'\n  port: 5432\n",
    ] {
        let shown = printed(&Folder::new([("a.yaml", format!("{head}{data}"))]), &["."]);
        assert!(
            shown.contains("error") && !shown.contains("hunter2x"),
            "{shown}"
        );
    }
}

#[test]
fn a_value_whose_name_stands_beside_it_is_not_shown() {
    let template = "apiVersion: template.openshift.io/v1\nkind: Template\nmetadata: {name: t}\nparameters:\n\
                    - name: DB_PASSWORD\n  value: hunter2x\n  required: 'yes'\nobjects: []\n";
    let workload = deployment(
        "web",
        "env: [{name: DB_PASSWORD, value: hunter2x}, {name: PORT, value: 80}]",
        "",
    );
    for text in [
        template,
        &workload,
        &workload.replace("value: hunter2x", "Value: hunter2x"),
    ] {
        let shown = printed(&Folder::new([("a.yaml", text)]), &["."]);
        assert!(
            shown.contains("alue: ********") && !shown.contains("hunter2x"),
            "{shown}"
        );
    }
}

#[test]
fn the_name_of_a_secret_is_shown() {
    let workload = deployment(
        "web",
        "port: 80",
        "volumes: [{name: a, secret: {secretName: database-login}}]",
    );
    assert!(
        Folder::new([("a.yaml", workload)])
            .run(&["."])
            .stdout
            .contains("secretName: database-login")
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_password_in_the_address_of_a_base_is_not_shown() {
    // Nothing listens on port 1.
    let listing = "resources: ['http://bot:hunter2x@127.0.0.1:1/team/base.git//app?ref=v1']\n";
    let shown = printed(&Folder::new([("app/kustomization.yaml", listing)]), &[]);
    assert!(
        shown.contains("127.0.0.1:1/team/base") && !shown.contains("hunter2x"),
        "{shown}"
    );
}

#[test]
#[ignore = "needs helm and git"]
fn a_value_that_comes_from_a_secret_is_secret_whatever_its_name() {
    let source = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}";
    let spec = format!(
        "spec: {{interval: 1h, chart: {{spec: {{chart: ./web, {source}}}}}, valuesFrom: [{{kind: Secret, name: s}}]}}"
    );
    let pod =
        "{restartPolicy: Never, containers: [{name: a, image: a, args: [{{ .Values.colour }}]}]}";
    let named = |name| format!("name: {name}, namespace: default");
    let folder = repository(&[
        ("cluster/apps.yaml", &kustomization("apps", "apps", "")),
        (
            "apps/web.yaml",
            &object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                &named("web"),
                &spec,
            ),
        ),
        (
            "apps/s.yaml",
            &object(
                "v1",
                "Secret",
                &named("s"),
                "stringData: {values.yaml: 'colour: hunter2x'}",
            ),
        ),
        ("web/Chart.yaml", CHART),
        (
            "web/templates/job.yaml",
            &object(
                "batch/v1",
                "Job",
                "name: a",
                &format!("spec: {{template: {{spec: {pod}}}}}"),
            ),
        ),
    ]);
    folder.replace("apps/s.yaml", "hunter2x", "hunter3y");
    let of_change = printed(&folder, &["--since", "HEAD"]);
    assert!(of_change.contains("update-refused"), "{of_change}");

    folder.write(
        "web/values.schema.json",
        r#"{"properties": {"colour": {"pattern": "^red"}}}"#,
    );
    let of_helm = printed(&folder, &[]);
    assert!(of_helm.contains("build-failed"), "{of_helm}");
    let all = of_change + &of_helm + &folder.cached_text();
    assert!(!all.contains("hunter"), "{all}");
}

#[test]
#[ignore = "needs helm and git"]
fn a_value_under_a_name_like_secrets_stars_out_no_advice() {
    let template = deployment("web", "", "")
        .replace("shop", "default")
        .replace("app: web", "app: {{ .Values.app }} ");
    let folder = repository(&[
        ("argo/web.yaml", &application("web", "web", "", "")),
        ("web/Chart.yaml", CHART),
        (
            "web/values.yaml",
            "app: web\nexternalSecrets: {deletionPolicy: Delete, a: object, b: first}\n",
        ),
        ("web/templates/web.yaml", &template),
    ]);
    folder.replace("web/values.yaml", "app: web", "app: site");
    let report = folder.json(&["--since", "HEAD"]);
    let found = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .find(|found| found["rule"] == "update-refused");
    let help = found.unwrap()["help"].as_str().unwrap();
    assert!(
        help.to_lowercase().contains("delete") && !help.contains("***"),
        "{help}"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn the_name_of_a_generators_missing_file_is_shown() {
    let listing = "secretGenerator: [{name: a, files: [tls.key=absent-key.pem]}]\n";
    let report = Folder::new([("kustomization.yaml", listing)]).json(&[]);
    assert!(
        report["diagnostics"][0]["message"]
            .as_str()
            .unwrap()
            .contains("absent-key.pem"),
        "{report}"
    );
}

#[test]
fn what_only_looks_like_a_credential_is_shown() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}\ndata:\n  port: 80\n";
    for line in [
        "chart: oci://registry:5000/web@sha256:6b86",
        "PASSWORD_FILE: /run/password",
        "proxy_pass: http://web",
    ] {
        let shown = Folder::new([("a.yaml", format!("{head}  {line}\n"))])
            .run(&["."])
            .stdout;
        assert!(shown.contains(line), "{shown}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_secrets_plain_words_star_out_no_words_of_a_finding() {
    let generator =
        "secretGenerator: [{name: db, literals: [ssl=require, user=postgres, secure=true]}]";
    let workload = deployment(
        "web",
        "envFrom: [{configMapRef: {name: postgres-settings}}], tty: true",
        "",
    );
    let service = object(
        "v1",
        "Service",
        "name: web, namespace: default",
        "spec: {type: ClusterIP}",
    );
    let folder = Folder::new([
        (
            "kustomization.yaml",
            format!("resources: [all.yaml]\n{generator}\n"),
        ),
        (
            "all.yaml",
            crate::common::objects::namespace("shop") + &workload + &service,
        ),
    ]);
    let shown = folder.run(&["--format", "json"]).stdout;
    for words in ["is required", "shop/postgres-settings", "`optional: true`"] {
        assert!(shown.contains(words), "{words} is not in {shown}");
    }
}
