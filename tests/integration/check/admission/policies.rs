//! ValidatingAdmissionPolicies.

use super::{applied, folder};
use crate::common::objects::*;
use crate::common::{Folder, NONE};

const API: &str = "admissionregistration.k8s.io/v1";

/// A policy with one validation, and its binding.
fn policy(resource: &str, expression: &str, in_policy: &str, in_binding: &str) -> String {
    let rule = format!(
        "{{apiGroups: ['*'], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: [{resource}]}}"
    );
    let spec = format!(
        "spec: {{matchConstraints: {{resourceRules: [{rule}]}}, validations: [{{expression: \"{expression}\"}}], {in_policy}}}"
    );
    let binding = format!("spec: {{policyName: rules, validationActions: [Deny], {in_binding}}}");
    object(API, "ValidatingAdmissionPolicy", "name: rules", &spec)
        + &object(
            API,
            "ValidatingAdmissionPolicyBinding",
            "name: rules",
            &binding,
        )
}

fn web() -> String {
    deployment("web", "resources: {limits: {cpu: 2}}", "")
}

#[test]
fn an_expression_sees_the_object_as_the_server_does() {
    for holds in [
        "object.spec.replicas == 1 && object.metadata.namespace == request.namespace",
        "object.spec.template.spec.containers[0].resources.limits.cpu == '2'",
        "oldObject == null && request.operation == 'CREATE' && request.kind.kind == 'Deployment'",
        "namespaceObject.metadata.labels['kubernetes.io/metadata.name'] == 'shop'",
        "!('a' in object.metadata.annotations)",
    ] {
        assert_eq!(
            applied(&[&policy("deployments", holds, "", ""), &web()]),
            NONE,
            "{holds}"
        );
        assert_eq!(
            applied(&[
                &policy("deployments", &format!("!({holds})"), "", ""),
                &web()
            ]),
            ["error admission 2"],
            "{holds}"
        );
    }
}

#[test]
fn it_holds_only_once_it_is_bound_and_for_what_it_matches() {
    let denial = |in_policy, in_binding| policy("deployments", "false", in_policy, in_binding);
    assert_eq!(applied(&[&web(), &denial("", "")]), NONE);
    for (in_policy, in_binding) in [
        (
            "matchConditions: [{name: a, expression: 'object.nope == 1'}, {name: b, expression: 'false'}]",
            "",
        ),
        (
            "matchConditions: [{name: a, expression: 'object.nope == 1'}], failurePolicy: Ignore",
            "",
        ),
        (
            "",
            "matchResources: {objectSelector: {matchLabels: {a: b}}}",
        ),
        (
            "",
            "matchResources: {namespaceSelector: {matchLabels: {a: b}}}",
        ),
        (
            "",
            "matchResources: {excludeResourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: ['*'], resources: ['*'], resourceNames: [web]}]}",
        ),
    ] {
        assert_eq!(
            applied(&[&denial(in_policy, in_binding), &web()]),
            NONE,
            "{in_policy}{in_binding}"
        );
    }
    assert_eq!(
        applied(&[&denial("", "").replace("Deny", "Warn"), &web()]),
        ["warning admission 2"]
    );
    assert_eq!(
        applied(&[&denial("", "").replace("Deny", "Audit"), &web()]),
        NONE
    );
    let folder = Folder::new([
        ("cluster.yaml", denial("", "") + &namespace("shop")),
        ("web.yaml", web()),
    ]);
    assert_eq!(
        folder.findings(&["web.yaml", "--existing", "cluster.yaml"]),
        ["error admission web.yaml"]
    );
}

#[test]
fn it_is_asked_of_a_workloads_pods_with_what_admission_adds() {
    let on_pods = |expression| applied(&[&policy("pods", expression, "", ""), &web()]);
    assert_eq!(
        on_pods(
            "object.spec.volumes.all(v, has(v.projected)) && object.spec.containers[0].resources.requests.cpu == '2'"
        ),
        NONE
    );
    assert_eq!(
        on_pods("'team' in object.metadata.labels"),
        ["warning admission 2"]
    );
}

#[test]
fn the_finding_has_the_policys_message_and_points_at_its_expression() {
    let rules = policy(
        "deployments",
        "variables.count > 1",
        "variables: [{name: count, expression: object.spec.replicas}]",
        "",
    );
    let rules = rules.replace(
        "> 1\"",
        "> 1\", messageExpression: \"'only ' + string(variables.count)\"",
    );
    let found = &folder(&[&rules, &web()]).json(&["."])["diagnostics"][0];
    assert_eq!(
        found["message"],
        "Deployment shop/web is refused by the policy rules: only 1"
    );
    assert_eq!(found["related"][0]["file"], "1.yaml");
}

#[test]
fn a_secrets_value_reaches_no_message() {
    let rules = policy("secrets", "false", "", "")
        .replace("\"false\"", "\"false\", messageExpression: object.data.a");
    let run = folder(&[&rules, &core("Secret", "a", "stringData: {a: hunter2}")])
        .run(&["--format", "json", "."]);
    assert!(
        run.stdout.contains("is refused") && !run.stdout.contains("aHVudGVyMg"),
        "{}",
        run.stdout
    );
}

#[test]
fn what_is_not_known_here_is_a_note() {
    for expression in [
        "request.userInfo.username == 'a'",
        "authorizer.path('/').check('get').allowed()",
        "has(object.metadata.uid)",
    ] {
        let report = folder(&[
            &policy("deployments", expression, "", ""),
            &web(),
            &deployment("api", "", ""),
        ])
        .json(&["."]);
        let found = report["diagnostics"].as_array().unwrap();
        assert_eq!(
            (found.len(), &found[0]["severity"]),
            (1, &"note".into()),
            "{expression}"
        );
    }
}

#[test]
fn a_mutating_webhook_may_cure_it() {
    let hook = webhook("deployments", "failurePolicy: Ignore").replace("Validating", "Mutating");
    let found = applied(&[&policy("deployments", "false", "", ""), &hook, &web()]);
    assert!(found.contains(&"warning admission 3".into()), "{found:?}");
}

#[test]
fn parameters_must_be_there_in_time() {
    let rules = |action: &str| {
        let reference = format!("paramRef: {{name: most, parameterNotFoundAction: {action}}}");
        policy(
            "deployments",
            "object.spec.replicas <= int(params.data.n)",
            "paramKind: {apiVersion: v1, kind: ConfigMap}",
            &reference,
        )
    };
    let most = |number: u8| {
        core("ConfigMap", "most", &format!("data: {{n: '{number}'}}")).replace("{n:", "{'n':")
    };
    assert_eq!(applied(&[&most(1), &rules("Deny"), &web()]), NONE);
    assert_eq!(
        applied(&[&most(0), &rules("Deny"), &web()]),
        ["error admission 3"]
    );
    assert_eq!(
        applied(&[&rules("Deny"), &web(), &deployment("api", "", ""), &most(1)]),
        ["error admission 2"]
    );
    assert_eq!(applied(&[&rules("Allow"), &web(), &most(0)]), NONE);
}

#[test]
fn parameters_are_read_from_what_the_cluster_has() {
    let rules = policy(
        "deployments",
        "object.spec.replicas <= int(params.metadata.labels.most)",
        "paramKind: {apiVersion: shop.example.com/v1, kind: Cart}",
        "paramRef: {name: main, parameterNotFoundAction: Deny}",
    );
    let findings = |parameters: &str| {
        let cluster = [&namespace("shop"), &crd("Cluster"), &rules, parameters].concat();
        let folder = Folder::new([("cluster.yaml", cluster), ("web.yaml", web())]);
        folder.findings(&["web.yaml", "--existing", "cluster.yaml"])
    };
    let most = |number: u8| {
        object(
            "shop.example.com/v1",
            "Cart",
            &format!("name: main, labels: {{most: '{number}'}}"),
            "",
        )
    };
    assert_eq!(findings(&most(1)), NONE);
    assert_eq!(findings(&most(0)), ["error admission web.yaml"]);
    assert_eq!(
        findings(""),
        NONE,
        "a snapshot holds the binding, and not its parameters"
    );
}

#[test]
fn an_unknown_namespace_leaves_doubt_only_where_the_policy_reads_it() {
    let anywhere = web().replace(", namespace: shop", "");
    let judged = |expression| applied(&[&policy("deployments", expression, "", ""), &anywhere]);
    assert_eq!(judged("object.spec.replicas > 1"), ["error admission 2"]);
    assert!(!judged("request.namespace == 'shop'").contains(&"error admission 2".to_owned()));
}

#[test]
fn a_change_has_an_old_object_and_meets_the_policies_that_were_there() {
    let rules = policy(
        "configmaps",
        "oldObject == null || object.data == oldObject.data",
        "",
        "",
    );
    let folder = folder(&[&config_map("a"), &rules]);
    folder.commit_as_first();
    assert_eq!(folder.findings(&["--since", "HEAD"]), NONE);
    folder.replace("1.yaml", "EUR", "USD");
    assert_eq!(folder.findings(&[]), NONE);
    assert_eq!(
        folder.findings(&["--since", "HEAD"]),
        ["error admission 1.yaml"]
    );
}
