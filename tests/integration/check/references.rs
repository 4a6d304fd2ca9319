//! References, webhooks, OLM and the other faults that lie between objects.

use crate::common::objects::*;
use crate::common::{Folder, expect};

/// The manifests as one file each, after the Namespace, as `1.yaml` and so on.
#[track_caller]
fn in_order(flags: &str, manifests: &[String], expected: &[&str]) {
    let files = manifests
        .iter()
        .zip(1..)
        .map(|(manifest, number)| (format!("{number}.yaml"), manifest.clone()));
    let folder = Folder::new(files.chain([("0.yaml".to_owned(), namespace("shop"))]));
    let arguments: Vec<&str> = flags.split_whitespace().chain(["."]).collect();
    assert_eq!(
        folder.findings(&arguments),
        expected,
        "{}",
        folder.run(&arguments).stdout
    );
}

fn reads_secret(rest: &str) -> String {
    deployment(
        "api",
        &format!("env: [{{name: A, valueFrom: {{secretKeyRef: {{name: tls, {rest}}}}}}}]"),
        "",
    )
}

#[test]
fn a_late_reference_matters_only_where_it_does_not_heal() {
    let account = core("ServiceAccount", "api", "");
    in_order(
        "",
        &[
            deployment("api", "", "serviceAccountName: api"),
            account.clone(),
        ],
        &[],
    );
    in_order(
        "",
        &[pod("serviceAccountName: api"), account.clone()],
        &["error reference-order 1.yaml"],
    );
    let metadata =
        "name: t, namespace: shop, annotations: {kubernetes.io/service-account.name: api}";
    in_order(
        "",
        &[
            object(
                "v1",
                "Secret",
                metadata,
                "type: kubernetes.io/service-account-token",
            ),
            account,
        ],
        &["warning reference-order 1.yaml"],
    );
}

#[test]
fn keys_and_optional_are_honoured() {
    let secret = core("Secret", "tls", "stringData: {token: a}");
    in_order("", &[secret.clone(), reads_secret("key: token")], &[]);
    in_order(
        "",
        &[secret, reads_secret("key: tokne")],
        &["warning missing-reference 2.yaml"],
    );
    in_order(
        "",
        &[reads_secret("key: token")],
        &["warning missing-reference 1.yaml"],
    );
    in_order("", &[reads_secret("key: token, optional: true")], &[]);
}

#[test]
fn only_a_mounted_volume_holds_up_a_pod() {
    let later = config_map("a").replace(
        "name: a,",
        "name: a, annotations: {argocd.argoproj.io/sync-wave: '1'},",
    );
    let with = |mounts| {
        [
            deployment("api", mounts, "volumes: [{name: v, configMap: {name: a}}]"),
            later.clone(),
        ]
    };
    in_order(
        "",
        &with("volumeMounts: [{name: v, mountPath: /v}]"),
        &["error reference-order 1.yaml"],
    );
    in_order("", &with(""), &["warning reference-order 1.yaml"]);
}

#[test]
fn what_controllers_make_counts_as_created() {
    let metadata = "name: tls, namespace: shop";
    let annotated = service("api").replace(
        "name: api,",
        "name: api, annotations: {service.beta.openshift.io/serving-cert-secret-name: tls},",
    );
    for maker in [
        annotated,
        object(
            "cert-manager.io/v1",
            "Certificate",
            "name: a, namespace: shop",
            "spec: {secretName: tls}",
        ),
        object("external-secrets.io/v1", "ExternalSecret", metadata, ""),
        object("bitnami.com/v1alpha1", "SealedSecret", metadata, ""),
        object(
            "cloudcredential.openshift.io/v1",
            "CredentialsRequest",
            "name: a, namespace: default",
            &format!("spec: {{secretRef: {{{metadata}}}}}"),
        ),
    ] {
        let found = Folder::new([(
            "a.yaml",
            namespace("shop") + &maker + &reads_secret("key: any"),
        )])
        .findings(&["."]);
        assert!(
            !found
                .iter()
                .any(|found| found.contains("missing-reference")),
            "{maker}"
        );
    }
}

#[test]
fn a_near_miss_is_suggested_by_name_or_by_namespace() {
    for (secret, help) in [
        (core("Secret", "tsl", ""), "did you mean `tsl`?"),
        (
            core("Secret", "tls", "").replace("shop", "default"),
            "Secret tls is in namespace default: put both in the same one",
        ),
    ] {
        let report = Folder::new([(
            "a.yaml",
            namespace("shop") + &secret + &reads_secret("key: a"),
        )])
        .json(&["."]);
        assert_eq!(report["diagnostics"][0]["help"], help);
    }
}

#[test]
fn other_kinds_point_at_things_too() {
    let metadata = "name: a, namespace: shop";
    for pointer in [
        object(
            "networking.k8s.io/v1",
            "Ingress",
            metadata,
            "spec: {defaultBackend: {service: {name: api, port: {number: 443}}}}",
        ),
        object(
            "route.openshift.io/v1",
            "Route",
            metadata,
            "spec: {to: {kind: Service, name: api}}",
        ),
        object(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            metadata,
            "spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}",
        ),
    ] {
        in_order(
            "",
            std::slice::from_ref(&pointer),
            &["warning missing-reference 1.yaml"],
        );
        in_order(
            "",
            &[pointer, service("api"), deployment("api", "", "")],
            &[],
        );
    }
    in_order(
        "",
        &[binding("a", "nobodys-role", "default")],
        &["warning missing-reference 1.yaml"],
    );
}

#[test]
fn a_webhook_must_not_block_its_own_backend() {
    let backend = || service("guard") + &deployment("guard", "", "");
    in_order(
        "",
        &[webhook("deployments", ""), backend()],
        &["error webhook-order 2.yaml"],
    );
    in_order(
        "",
        &[webhook("pods", ""), backend()],
        &["error webhook-order 2.yaml"],
    );
    in_order(
        "",
        &[backend(), webhook("pods", "")],
        &["warning webhook-order 2.yaml"],
    );
    in_order(
        "",
        &[webhook("configmaps", ""), config_map("a"), backend()],
        &["error webhook-order 2.yaml"],
    );
    in_order(
        "",
        &[backend(), webhook("configmaps", ""), config_map("a")],
        &["warning webhook-order 3.yaml"],
    );
    in_order(
        "",
        &[backend(), config_map("a"), webhook("configmaps", "")],
        &[],
    );
}

#[test]
fn a_webhook_matches_as_the_server_does() {
    let with = |hook: String, expected| {
        in_order(
            "",
            &[
                hook,
                config_map("a"),
                service("guard") + &deployment("guard", "", ""),
            ],
            expected,
        );
    };
    let hook = |rest| webhook("configmaps", rest);
    with(hook("failurePolicy: Ignore"), &[]);
    with(hook("objectSelector: {matchLabels: {a: b}}"), &[]);
    with(
        hook(
            "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [shop]}]}",
        ),
        &[],
    );
    with(hook("").replace("CREATE", "DELETE"), &[]);
    with(
        hook("").replace("operations", "scope: Cluster, operations"),
        &[],
    );
    with(webhook("configmaps/status", ""), &[]);
    with(
        hook("matchConditions: [{name: a, expression: 'false'}]"),
        &["warning webhook-order 2.yaml"],
    );
    with(
        hook("namespaceSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]}"),
        &["error webhook-order 2.yaml"],
    );
}

#[test]
fn a_webhook_needs_a_service_a_port_and_pods() {
    let hook = || webhook("configmaps", "");
    in_order("", &[hook()], &["warning webhook-backend 1.yaml"]);
    in_order(
        "",
        &[hook(), config_map("a")],
        &["error webhook-backend 1.yaml"],
    );
    in_order(
        "",
        &[
            service("guard").replace("443", "80"),
            hook(),
            config_map("a"),
        ],
        &["error webhook-backend 2.yaml"],
    );
    in_order(
        "",
        &[service("guard"), hook()],
        &["warning webhook-backend 2.yaml"],
    );
    let conversion = "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: guard, namespace: shop}}}}, scope";
    in_order(
        "",
        &[crd("Cluster").replace("scope", conversion)],
        &["warning webhook-backend 1.yaml"],
    );
}

#[test]
fn a_webhook_left_behind_blocks_new_pods() {
    let files = |dump| {
        [
            ("dump.yaml", dump),
            (
                "set/app.yaml",
                namespace("shop") + &deployment("api", "", ""),
            ),
        ]
    };
    expect(
        "--existing dump.yaml set",
        files(webhook("pods", "")),
        &["warning webhook-backend set/app.yaml"],
    );
    expect(
        "--existing dump.yaml set",
        files(webhook("pods", "") + &service("guard")),
        &[],
    );
}

#[test]
fn a_subscription_needs_one_group_and_a_catalog_in_sight() {
    let olm = |kind, name: &str, rest: &str| {
        let version = if kind == "OperatorGroup" {
            "v1"
        } else {
            "v1alpha1"
        };
        object(
            &format!("operators.coreos.com/{version}"),
            kind,
            &format!("name: {name}, namespace: shop"),
            rest,
        )
    };
    let subscription = |source: &str| {
        olm(
            "Subscription",
            "a",
            &format!("spec: {{name: a, source: {source}}}"),
        )
    };
    let global = || subscription("redhat-operators, sourceNamespace: openshift-marketplace");
    let (flags, group) = ("--platform openshift", |name| {
        olm("OperatorGroup", name, "")
    });
    in_order(flags, &[global(), group("a")], &[]);
    in_order(flags, &[global()], &["warning olm-subscription 1.yaml"]);
    in_order(
        flags,
        &[global(), group("a"), group("b")],
        &["error olm-subscription 3.yaml"],
    );
    in_order(
        flags,
        &[subscription("own, sourceNamespace: shop"), group("a")],
        &["warning olm-subscription 1.yaml"],
    );
    let catalog = olm("CatalogSource", "own", "spec: {sourceType: grpc}");
    in_order(
        flags,
        &[
            subscription("own, sourceNamespace: shop"),
            group("a"),
            catalog,
        ],
        &[],
    );
    in_order(
        flags,
        &[subscription("own, sourceNamespace: default"), group("a")],
        &["error olm-subscription 1.yaml"],
    );
}

#[test]
fn the_restricted_level_asks_less_on_openshift() {
    let restricted = || {
        object(
            "v1",
            "Namespace",
            "name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}",
            "",
        )
    };
    let context = "securityContext: {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";
    expect(
        "",
        [("a.yaml", restricted() + &deployment("api", context, ""))],
        &[],
    );
    expect(
        "",
        [("a.yaml", restricted() + &deployment("api", "", ""))],
        &["warning pod-security a.yaml"],
    );
    expect(
        "",
        [("a.yaml", restricted() + &pod(""))],
        &["error pod-security a.yaml"],
    );
    expect(
        "--platform openshift",
        [("a.yaml", restricted() + &pod(""))],
        &[],
    );
}

#[test]
fn a_stale_crd_loses_fields_or_is_refused() {
    let with_field = crd("Cluster").replace(
        "{type: object}",
        "{type: object, properties: {spec: {type: object}}}",
    );
    let stored_v2 = crd("Cluster")
        .replace("name: v1", "name: v2")
        .replace("spec:", "status: {storedVersions: [v2]}, spec:");
    let files = |dump| [("dump.yaml", dump), ("crd.yaml", crd("Cluster"))];
    expect(
        "--existing dump.yaml crd.yaml",
        files(with_field),
        &["warning crd-downgrade crd.yaml"],
    );
    expect(
        "--existing dump.yaml crd.yaml",
        files(stored_v2),
        &["error crd-downgrade crd.yaml"],
    );
}

#[test]
fn duplicates_are_refused_only_where_the_server_would() {
    in_order(
        "",
        &[config_map("a"), config_map("a")],
        &["warning duplicate-object 2.yaml"],
    );
    in_order(
        "",
        &[
            binding("a", "view", "default"),
            binding("a", "edit", "default"),
        ],
        &["error duplicate-object 2.yaml"],
    );
    let node_port = |name| {
        core(
            "Service",
            name,
            "spec: {type: NodePort, ports: [{port: 80, nodePort: 30001}]}",
        )
    };
    in_order(
        "",
        &[node_port("a"), node_port("b")],
        &["error duplicate-object 2.yaml"],
    );
}

#[test]
fn a_later_copy_replaces_an_earlier_one() {
    let level = |level| {
        object(
            "v1",
            "Namespace",
            &format!("name: shop, labels: {{pod-security.kubernetes.io/enforce: {level}}}"),
            "",
        )
    };
    let twice = "warning duplicate-object 2.yaml";
    expect(
        "",
        [
            ("1.yaml", level("restricted")),
            ("2.yaml", level("privileged") + &pod("")),
        ],
        &[twice],
    );
    expect(
        "",
        [
            ("1.yaml", level("privileged")),
            ("2.yaml", level("restricted") + &pod("")),
        ],
        &[twice, "error pod-security 2.yaml"],
    );

    let backend = || service("guard") + &deployment("guard", "", "");
    in_order(
        "",
        &[
            webhook("configmaps", ""),
            webhook("configmaps", "failurePolicy: Ignore"),
            config_map("a"),
            backend(),
        ],
        &[twice],
    );
    let node_port = |name, port| {
        core(
            "Service",
            name,
            &format!("spec: {{type: NodePort, ports: [{{port: 80, nodePort: {port}}}]}}"),
        )
    };
    in_order(
        "",
        &[
            node_port("a", 30001),
            node_port("a", 30002),
            node_port("b", 30001),
        ],
        &[twice],
    );
}

#[test]
fn a_second_copy_is_an_update_to_a_webhook() {
    let with = |operation, second: String, expected: &[&str]| {
        let hook = webhook("configmaps", "").replace("CREATE", operation);
        let expected = [&["warning duplicate-object 3.yaml"], expected].concat();
        in_order(
            "",
            &[
                config_map("a"),
                hook,
                second,
                service("guard") + &deployment("guard", "", ""),
            ],
            &expected,
        );
    };
    with("CREATE", config_map("a").replace("EUR", "CHF"), &[]);
    with("UPDATE", config_map("a"), &[]);
    with(
        "UPDATE",
        config_map("a").replace("EUR", "CHF"),
        &["error webhook-order 3.yaml"],
    );
}

#[test]
fn immutable_fields_are_compared_after_defaults() {
    let (warning, error) = (
        ["warning duplicate-object 2.yaml"],
        ["error duplicate-object 2.yaml"],
    );
    in_order(
        "",
        &[core("Secret", "a", ""), core("Secret", "a", "type: Opaque")],
        &warning,
    );
    in_order(
        "",
        &[
            core("Secret", "a", ""),
            core("Secret", "a", "type: shop/own"),
        ],
        &error,
    );
    in_order(
        "",
        &[
            pod("hostname: a"),
            pod("hostname: a, dnsPolicy: ClusterFirst").replace("app", "app2"),
        ],
        &warning,
    );
    in_order("", &[pod("hostname: a"), pod("hostname: b")], &error);
    in_order(
        "",
        &[pod(""), pod("").replace("image:", "args: [a], image:")],
        &error,
    );
    let spelt_out =
        deployment("a", "", "").replace("{matchLabels", "{matchExpressions: [], matchLabels");
    in_order("", &[deployment("a", "", ""), spelt_out], &warning);
    let class = |name: &str| {
        object(
            "scheduling.k8s.io/v1",
            "PriorityClass",
            &format!("name: {name}"),
            "value: 1, globalDefault: true",
        )
    };
    in_order("", &[class("a"), class("b")], &error);
}
