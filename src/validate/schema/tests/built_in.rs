use super::*;

fn pod(container: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers:\n  - {{image: b, {container}}}\n"
    )
}

fn help(text: &str) -> String {
    let found = findings(text, None);
    assert_eq!(found.len(), 1, "{}", brief(&found));
    found[0].help.clone().unwrap()
}

#[test]
fn values_are_read_as_the_server_reads_them() {
    let cases = [
        (
            "name: a, ports: null, args: [null], imagePullPolicy: ''",
            "",
        ),
        (
            "name: a, resources: {limits: {cpu: 0.5, memory: '1e3 '}}",
            "",
        ),
        (
            "name: a, readinessProbe: {httpGet: {port: web, httpHeaders: [{name: a}]}}",
            "",
        ),
        ("name: null", "name"),
        ("name: a, ports: [null]", "ports[0].containerPort"),
        (
            "name: a, ports: [{containerPort: 2147483648}]",
            "ports[0].containerPort",
        ),
        (
            "name: a, ports: [{containerPort: 1.5}]",
            "ports[0].containerPort",
        ),
        ("name: a, imagePullPolicy: always", "imagePullPolicy"),
        ("name: a, imagePullPolicy: 1", "imagePullPolicy"),
        (
            "name: a, resources: {limits: {example.com/a: 1GB}}",
            "resources.limits[example.com/a]",
        ),
        (
            "name: a, readinessProbe: {httpGet: {port: true}}",
            "readinessProbe.httpGet.port",
        ),
    ];
    for (container, field) in cases {
        let expected = if field.is_empty() {
            String::new()
        } else {
            format!("schema spec.containers[0].{field}")
        };
        assert_eq!(
            brief(&findings(&pod(container), None)),
            expected,
            "{container}"
        );
    }
}

#[test]
fn status_is_decoded_but_not_validated() {
    let with = |status: &str| {
        brief(&findings(
            &format!("{}status: {status}", pod("name: a")),
            None,
        ))
    };
    assert_eq!(with("{phase: Odd, conditions: [{}]}"), "");
    assert_eq!(
        with("{startTime: today, odd: 1}"),
        "unknown-field status.odd; schema status.startTime"
    );
}

#[test]
fn an_unknown_field_gets_a_guess_and_no_second_finding() {
    assert_eq!(help(&pod("Name: a")), "did you mean `name`?");
    assert_eq!(
        help(&pod("name: a, dnsPolicy: None")),
        "dnsPolicy is valid one level up, in spec"
    );
    assert_eq!(
        help(&pod("name: a, ports: [{name: b}], containerPort: 80")),
        "containerPort is valid one level down, in spec.containers[0].ports[0]"
    );
    assert_eq!(
        help(&pod("name: a, lifecycle: {zone: b}")),
        "the fields here are postStart, preStop and stopSignal"
    );
}

#[test]
fn a_field_of_another_release_is_named_so() {
    let found = verdict(
        &catalog(29, &[]).unwrap(),
        &pod("name: a, lifecycle: {stopSignal: SIGINT}"),
        None,
    )
    .diagnostics;
    assert_eq!(
        found[0].help.as_deref(),
        Some("stopSignal arrives in Kubernetes 1.33, and the target is 1.29")
    );
}

#[test]
fn a_dropped_field_is_an_error_only_if_it_was_required() {
    fn lenient(container: &str) -> String {
        let pod = object(&pod(container));
        let request = Request::new(&pod, Severity::Warning);
        brief(&catalog(34, &[]).unwrap().check(&request).diagnostics)
    }
    assert_eq!(
        lenient("name: a, arg: [b]"),
        "warning unknown-field spec.containers[0].arg"
    );
    assert_eq!(lenient("nmae: a"), "unknown-field spec.containers[0].nmae");
}

#[test]
fn a_plain_scalar_is_quoted_as_it_was_written() {
    let found = findings(
        "apiVersion: v1\nkind: ConfigMap\ndata: {a: on, b: 1_000}",
        None,
    );
    let edits: Vec<_> = found
        .iter()
        .map(|found| found.edit.as_ref().map(|edit| edit.text.as_str()))
        .collect();
    assert_eq!(edits, [Some("\"on\""), Some("\"1_000\"")]);
    assert_eq!(
        found[1].help.as_deref(),
        Some("1_000 is read as the number 1000: quote it, as \"1_000\"")
    );
}

#[test]
fn a_secret_s_values_are_not_repeated() {
    let found = findings(
        "apiVersion: v1\nkind: Secret\ndata: {a: 4711!, b: \"YQ\\n==\"}\nstringData: {c: 4711}",
        None,
    );
    assert_eq!(brief(&found), "schema stringData[c]; schema data[a]");
    for found in found {
        assert!(!format!("{} {:?} {:?}", found.message, found.label, found.help).contains("4711"));
    }
}

#[test]
fn metadata_is_checked_without_a_schema() {
    let text = "apiVersion: example.com/v1\nkind: Odd\nmetadata: {name: a, label: {}, annotations: {a: 1}}\nb: 1";
    let verdict = verdict(&catalog(34, &[]).unwrap(), text, None);
    assert_eq!(
        brief(&verdict.diagnostics),
        "unknown-field metadata.label; schema metadata.annotations[a]"
    );
    assert!(!verdict.checked);
}

#[test]
fn a_cluster_operator_has_a_schema() {
    let text = "apiVersion: config.openshift.io/v1\nkind: ClusterOperator\nstatus: {versions: [{name: a, version: 4.1}]}";
    assert_eq!(
        brief(&findings(text, None)),
        "schema status.versions[0].version"
    );
}

#[test]
fn a_misspelt_field_accounts_for_the_one_it_leaves_out() {
    let unknown = findings(&pod("name: a, comand: [b]"), None).remove(0);
    let about =
        |field| crate::validate::schema::was_meant_as(&unknown, &unknown.clone().field(field));
    assert!(about("spec.containers[0].command"));
    assert!(!about("spec.containers[1].command") && !about("spec.containers[0].args"));
}

#[test]
fn a_stateful_set_s_volume_may_give_way_to_a_claim_template() {
    let text = "apiVersion: apps/v1\nkind: StatefulSet\nspec:\n  selector: {}\n  template: {spec: \
        {containers: [{name: a}], volumes: [{name: b, persistentVolumeClaim: {}}]}}";
    assert_eq!(brief(&findings(text, None)), "");
}

/// No server after 1.34 was asked: the later verdicts are those of `validateDeviceToleration`.
#[test]
fn a_device_toleration_takes_the_effects_of_its_release() {
    for (minor, effect, is_refused) in [
        (34, "None", true),
        (35, "None", false),
        (37, "None", false),
        (37, "Odd", true),
    ] {
        let claim = format!(
            "apiVersion: resource.k8s.io/v1\nkind: ResourceClaim\nmetadata: {{name: a}}\nspec:\n  devices:\n    \
             requests:\n    - name: a\n      firstAvailable:\n      \
             - {{name: b, deviceClassName: c, tolerations: [{{key: d, effect: {effect}}}]}}\n"
        );
        let found = verdict(&catalog(minor, &[]).unwrap(), &claim, None).diagnostics;
        assert_eq!(!found.is_empty(), is_refused, "1.{minor}, {effect}");
    }
}
