//! What Argo CD, Flux and Helm wait for, permit, delete and leave out, through the command.

use crate::common::objects::annotated;
use crate::common::{Folder, NONE};

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n";
const ACCOUNT: &str = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: api\n";
const ROLE: &str =
    "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: reader\n";
const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers: [{name: main, image: example.com/api:1}]
";
const JOB: &str = "apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.com/api:1}]
";

fn with_pod_field(workload: &str, field: &str) -> String {
    format!("{workload}      {field}\n")
}

/// A repository with these files in `app/`, as `a.yaml`, `b.yaml` and so on, and `owner` beside
/// that folder.
fn repository(owner: &str, manifests: &[&str]) -> Folder {
    let folder = Folder::new(
        ('a'..)
            .zip(manifests)
            .map(|(name, text)| (format!("app/{name}.yaml"), text)),
    );
    folder.write("cluster/app.yaml", owner);
    folder.write(".git/HEAD", "");
    folder
}

mod argocd {
    use super::*;

    const APPLICATION: &str = "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: default}
spec:
  project: default
  source: {repoURL: 'https://example.com/team/fleet.git', path: app}
  destination: {server: 'https://kubernetes.default.svc', namespace: shop}
  syncPolicy: {syncOptions: [CreateNamespace=true]}
";
    const AUTOSCALER: &str =
        "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata:\n  name: api
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}\n";
    const CLAIM: &str = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data
spec: {storageClassName: lazy, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n";
    const CLASS: &str = "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata:\n  name: lazy
provisioner: disk.example.com\nvolumeBindingMode: WaitForFirstConsumer\n";
    const STALLS: [&str; 1] = ["error never-healthy app/a.yaml"];

    fn later(manifest: &str) -> String {
        annotated(manifest, "argocd.argoproj.io/sync-wave: '1'")
    }

    fn findings(manifests: &[&str]) -> Vec<String> {
        repository(APPLICATION, manifests).findings(&["app"])
    }

    /// The findings of one rule on the whole repository, whose other folders are then sets too.
    fn everywhere(files: &Folder, rule: &str) -> Vec<String> {
        files
            .findings(&[])
            .into_iter()
            .filter(|found| found.contains(rule))
            .collect()
    }

    #[test]
    fn an_autoscaler_fails_the_sync_before_its_target_unless_a_retry_skips_it() {
        assert_eq!(findings(&[AUTOSCALER, &later(DEPLOYMENT)]), STALLS);
        assert_eq!(findings(&[AUTOSCALER, DEPLOYMENT, &later(SETTINGS)]), NONE);
        let skipping = APPLICATION.replace(
            "{syncOptions: [",
            "{automated: {}, syncOptions: [ApplyOutOfSyncOnly=true, ",
        );
        let files = repository(&skipping, &[AUTOSCALER, &later(DEPLOYMENT)]);
        assert_eq!(
            files.findings(&["app"]),
            ["warning never-healthy app/a.yaml"]
        );
    }

    #[test]
    fn a_claim_waits_for_its_class_and_its_first_consumer() {
        let user = with_pod_field(
            DEPLOYMENT,
            "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]",
        );
        let eager = CLASS.replace("WaitForFirstConsumer", "Immediate");
        assert_eq!(findings(&[CLAIM, CLASS, &later(&user)]), STALLS);
        assert_eq!(findings(&[CLAIM, &later(&eager)]), STALLS);
        assert_eq!(
            findings(&[CLAIM, CLASS, &later(SETTINGS)]),
            ["warning never-healthy app/a.yaml"]
        );
        assert_eq!(findings(&[CLAIM, CLASS, &user, &later(SETTINGS)]), NONE);
        assert_eq!(findings(&[CLAIM, &eager, &later(&user)]), NONE);

        let default = annotated(CLASS, "storageclass.kubernetes.io/is-default-class: 'true'");
        assert_eq!(
            findings(&[
                &CLAIM.replace("storageClassName: lazy, ", ""),
                &default,
                &later(&user)
            ]),
            STALLS
        );
        let files = repository(APPLICATION, &[CLAIM, &later(&user)]);
        files.write("storage/class.yaml", CLASS);
        assert_eq!(everywhere(&files, "never-healthy"), STALLS);
    }

    #[test]
    fn a_health_check_of_the_users_own_is_not_second_guessed() {
        let files = repository(APPLICATION, &[AUTOSCALER, &later(DEPLOYMENT)]);
        assert_eq!(everywhere(&files, "never-healthy"), STALLS);
        let data = "data: {resource.customizations.health.autoscaling_HorizontalPodAutoscaler: 'return {}'}\n";
        files.write(
            "argocd/cm.yaml",
            SETTINGS.replace("settings", "argocd-cm") + data,
        );
        assert_eq!(everywhere(&files, "never-healthy"), NONE);
    }

    #[test]
    fn an_api_service_waits_for_the_pods_behind_its_service() {
        let api = "apiVersion: apiregistration.k8s.io/v1\nkind: APIService\nmetadata:\n  name: v1.shop.example.com
spec: {group: shop.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true,
  service: {namespace: shop, name: api}}\n";
        let service = "apiVersion: v1\nkind: Service\nmetadata:\n  name: api\nspec: {selector: {app: api}, ports: [{port: 443}]}\n";
        assert_eq!(findings(&[api, &later(service), DEPLOYMENT]), STALLS);
        assert_eq!(findings(&[api, service, &later(DEPLOYMENT)]), STALLS);
        assert_eq!(
            findings(&[api, service, DEPLOYMENT, &later(SETTINGS)]),
            NONE
        );
    }

    #[test]
    fn a_certificate_waits_for_its_issuer() {
        let certificate =
            "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata:\n  name: web
spec: {secretName: web, dnsNames: [shop.example.com], issuerRef: {name: own}}\n";
        let issuer = "apiVersion: cert-manager.io/v1\nkind: Issuer\nmetadata:\n  name: own\nspec: {selfSigned: {}}\n";
        let stalls =
            |issuer: &str| findings(&[certificate, issuer]).contains(&STALLS[0].to_owned());
        assert!(stalls(&later(issuer)) && !stalls(issuer));
    }

    #[test]
    fn what_is_suspended_hangs_only_a_sync_that_waits_for_it() {
        let job = JOB.replacen("spec:\n", "spec:\n  suspend: true\n", 1);
        assert_eq!(findings(&[&job, &later(SETTINGS)]), STALLS);
        assert_eq!(
            findings(&[
                &DEPLOYMENT.replacen("spec:\n", "spec:\n  paused: true\n", 1),
                &later(SETTINGS)
            ]),
            STALLS
        );
        assert_eq!(
            findings(&[&annotated(&job, "argocd.argoproj.io/hook: Sync")]),
            STALLS
        );
        assert_eq!(findings(&[&later(&job), SETTINGS]), NONE);
        assert_eq!(
            findings(&[
                &job,
                &annotated(SETTINGS, "argocd.argoproj.io/hook: SyncFail")
            ]),
            NONE
        );
    }

    #[test]
    fn a_hook_that_is_deleted_leaves_a_workload_without_it() {
        let policy = "argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/hook-delete-policy: HookSucceeded";
        let [account, field] = [
            annotated(ACCOUNT, policy),
            "serviceAccountName: api".to_owned(),
        ];
        assert_eq!(
            findings(&[&account, &with_pod_field(DEPLOYMENT, &field)]),
            ["warning reference-order app/b.yaml"]
        );
        assert_eq!(
            findings(&[&account, &annotated(&with_pod_field(JOB, &field), policy)]),
            NONE
        );
    }

    #[test]
    fn with_no_destination_namespace_each_object_needs_its_own() {
        let files = repository(
            &APPLICATION.replace(", namespace: shop", ""),
            &[SETTINGS, ROLE],
        );
        assert_eq!(
            files.findings(&["app"]),
            ["error namespace-required app/a.yaml"]
        );
    }

    #[test]
    fn a_project_limits_kinds_and_namespaces() {
        let refused = |lists: &str, manifests: &[&str]| {
            let files = repository(
                &APPLICATION.replace("project: default", "project: retail"),
                manifests,
            );
            let project =
                "apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: retail, namespace: default}
spec:\n  sourceRepos: ['https://example.com/team/*']\n  destinations: [{server: '*', namespace: shop}]\n  ";
            files.write("projects/retail.yaml", format!("{project}{lists}\n"));
            let mut found = everywhere(&files, "app-project");
            found.dedup();
            found
        };
        let namespaces = "clusterResourceWhitelist: [{group: '', kind: Namespace}]";
        let at_object = ["error app-project app/a.yaml"];
        assert_eq!(refused(namespaces, &[SETTINGS]), NONE);
        assert_eq!(
            refused("", &[SETTINGS]),
            ["error app-project cluster/app.yaml"]
        );
        assert_eq!(refused(namespaces, &[ROLE]), at_object);
        assert_eq!(
            refused(namespaces, &[&format!("{SETTINGS}  namespace: default\n")]),
            at_object
        );
        let denied =
            format!("{namespaces}\n  namespaceResourceBlacklist: [{{group: '*', kind: Config*}}]");
        assert_eq!(refused(&denied, &[SETTINGS, ACCOUNT]), at_object);
    }
}

mod flux {
    use super::*;

    const KUSTOMIZATION: &str = "apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app, namespace: flux-system}
spec:
  path: ./app
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
";

    fn findings(manifests: &[&str]) -> Vec<String> {
        repository(KUSTOMIZATION, manifests).findings(&["app"])
    }

    #[test]
    fn an_object_that_is_never_sent_needs_no_namespace() {
        assert_eq!(
            findings(&[SETTINGS, ROLE]),
            ["error namespace-required app/a.yaml"]
        );
        for mark in [
            "kustomize.toolkit.fluxcd.io/ssa: ignore",
            "kustomize.toolkit.fluxcd.io/reconcile: disabled",
        ] {
            assert_eq!(findings(&[&annotated(SETTINGS, mark), ROLE]), NONE);
        }
    }

    #[test]
    fn an_unknown_field_is_dropped_from_most_built_in_kinds() {
        assert_eq!(
            findings(&[&format!("{SETTINGS}  namespace: default\ndat: {{}}\n")]),
            ["warning unknown-field app/a.yaml"]
        );
        assert_eq!(
            findings(&[&format!("{ROLE}rule: []\n")]),
            ["error unknown-field app/a.yaml"]
        );
    }

    #[test]
    fn an_encrypted_secret_needs_decryption() {
        let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: default}
data: {word: 'ENC[AES256_GCM,data:AA==]'}\nsops: {mac: 'ENC[AES256_GCM,data:AA==]'}\n";
        assert_eq!(findings(&[secret]), ["error invalid-manifest app/a.yaml"]);
        let decrypting = format!("{KUSTOMIZATION}  decryption: {{provider: sops}}\n");
        assert_eq!(repository(&decrypting, &[secret]).findings(&["app"]), NONE);
    }
}

mod helm {
    use super::*;

    fn hook(manifest: &str, events: &str, policy: &str) -> String {
        annotated(
            manifest,
            &format!("helm.sh/hook: '{events}', helm.sh/hook-delete-policy: '{policy}'"),
        )
    }

    fn findings(manifests: &[&str]) -> Vec<String> {
        repository("", manifests).findings(&["--applier", "helm", "app"])
    }

    #[test]
    fn a_hook_that_is_deleted_serves_only_its_own_events() {
        let [deployment, job] =
            [DEPLOYMENT, JOB].map(|workload| with_pod_field(workload, "serviceAccountName: api"));
        let deleted = hook(ACCOUNT, "pre-install", "hook-succeeded");
        let fails = ["error reference-order app/a.yaml"];
        assert_eq!(findings(&[&deployment, &deleted]), fails);
        assert_eq!(
            findings(&[&deployment, &hook(ACCOUNT, "pre-upgrade", "")]),
            fails
        );
        assert_eq!(
            findings(&[&hook(&job, "post-install", ""), &deleted]),
            fails
        );
        assert_eq!(findings(&[&deployment, &deleted, ACCOUNT]), NONE);
        assert_eq!(
            findings(&[
                &deployment,
                &hook(ACCOUNT, "pre-install", "before-hook-creation")
            ]),
            NONE
        );
        let both = "pre-install,post-install";
        assert_eq!(
            findings(&[
                &hook(&job, both, ""),
                &hook(ACCOUNT, both, "hook-succeeded")
            ]),
            NONE
        );
    }

    #[test]
    fn a_post_delete_hook_has_only_what_is_kept() {
        let job = with_pod_field(JOB, "serviceAccountName: api");
        assert_eq!(
            findings(&[&hook(&job, "post-delete", ""), ACCOUNT]),
            ["warning reference-order app/a.yaml"]
        );
        assert_eq!(findings(&[&hook(&job, "pre-delete", ""), ACCOUNT]), NONE);
        let kept = annotated(ACCOUNT, "helm.sh/resource-policy: keep");
        assert_eq!(findings(&[&hook(&job, "post-delete", ""), &kept]), NONE);
    }

    #[test]
    fn an_object_needs_a_name_even_as_a_hook() {
        let nameless = SETTINGS.replace("name: settings", "generateName: note-");
        for manifest in [hook(&nameless, "pre-install", ""), nameless] {
            assert_eq!(
                findings(&[&manifest]),
                ["error invalid-manifest app/a.yaml"]
            );
        }
    }

    #[test]
    fn what_every_cluster_has_is_not_the_releases() {
        let account = ACCOUNT.replace("name: api", "name: default");
        assert_eq!(
            findings(&[&ROLE.replace("reader", "view")]),
            ["error duplicate-object app/a.yaml"]
        );
        assert_eq!(
            findings(&[&account]),
            ["warning duplicate-object app/a.yaml"]
        );
        assert_eq!(findings(&[&hook(&account, "post-install", "")]), NONE);
    }

    const CHART: (&str, &str) = (
        "chart/Chart.yaml",
        "{apiVersion: v2, name: shop, version: 1.0.0}",
    );

    #[test]
    #[ignore = "needs helm"]
    fn an_object_of_another_release_is_refused() {
        let owned = annotated(
            ROLE,
            "meta.helm.sh/release-name: first, meta.helm.sh/release-namespace: default",
        );
        let files = Folder::new([
            CHART,
            ("chart/templates/role.yaml", ROLE),
            ("dump.yaml", &owned),
        ]);
        let findings = |flags: &[&str]| {
            files.findings(&[&["--existing", "dump.yaml", "chart"], flags].concat())
        };
        let refused = ["error duplicate-object chart/templates/role.yaml"];
        assert_eq!(findings(&["--release-name", "second"]), refused);
        assert_eq!(findings(&["--namespace", "shop"]), refused);
        assert_eq!(findings(&["--release-name", "first"]), NONE);
        assert_eq!(findings(&[]), NONE);
    }

    #[test]
    #[ignore = "needs helm"]
    fn a_file_of_crds_needs_an_object() {
        for text in ["", "# moved\n"] {
            let files = Folder::new([
                CHART,
                ("chart/templates/role.yaml", ROLE),
                ("chart/crds/old.yaml", text),
            ]);
            assert_eq!(
                files.findings(&["chart"]),
                ["error invalid-manifest chart/crds/old.yaml"]
            );
        }
    }
}

#[test]
fn a_value_with_a_placeholder_is_unknown() {
    let deployment = DEPLOYMENT.replacen(
        "spec:\n",
        "  namespace: 'SET_NAMESPACE'\nspec:\n  replicas: SET_COUNT\n",
        1,
    );
    let files = Folder::new([("app/a.yaml", deployment)]);
    assert!(
        files
            .findings(&["app"])
            .contains(&"error schema app/a.yaml".to_owned())
    );
    files.write(
        ".kubeorder.yaml",
        "version: 1\nplaceholders: ['^SET_[A-Z]+$']\n",
    );
    assert_eq!(files.findings(&["app"]), NONE);
    for (pattern, words) in [
        ("(", "no regular expression"),
        ("X*", "matches the empty text"),
    ] {
        files.write(
            ".kubeorder.yaml",
            format!("version: 1\nplaceholders: ['{pattern}']\n"),
        );
        let run = files.run(&["app"]);
        assert!(
            run.status == 2 && (run.stdout + &run.stderr).contains(words),
            "{pattern}"
        );
    }
}
