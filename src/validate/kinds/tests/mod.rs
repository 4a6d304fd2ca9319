//! Each family has valid objects in a `.yaml` file, and edits of them in a `.cases` file:
//! `# Kind/name`, then lines of `path = value => verdict`. The verdict is `ok`, `refused` for a
//! finding at that path, or `refused at` other paths. For the kinds of Kubernetes itself, whether
//! an edit is refused is what kube-apiserver 1.34 answered.

use serde_json::Value as Json;

use super::{check, too_large_for_client_side_apply};
use crate::base::source::Source;
use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::manifest::{File, Object, object};
use crate::kube::target::{Platform, Target, Version};

const PODS: &str = include_str!("pods.yaml");
const WORKLOADS: &str = include_str!("workloads.yaml");
const NETWORK: &str = include_str!("network.yaml");
const STORAGE: &str = include_str!("storage.yaml");
const SETTINGS: &str = include_str!("settings.yaml");
const EXTENSIONS: &str = include_str!("extensions.yaml");
const DEVICES: &str = include_str!("devices.yaml");
const CLUSTER: &str = include_str!("cluster.yaml");

fn objects(yaml: &str) -> Vec<Object> {
    let file = File::read(Source::new("fixture.yaml", yaml));
    assert!(file.problems.is_empty(), "{:?}", file.problems);
    file.objects
}

fn findings(object: &Object, minor: u8) -> Vec<Diagnostic> {
    check(
        object,
        Target {
            version: Version { minor },
            platform: Platform::Kubernetes,
        },
    )
}

/// The object `Kind/name` of `fixtures`, with the YAML `value` at the dotted `path`.
fn edited(fixtures: &str, id: &str, path: &str, value: &str) -> Object {
    let original = objects(fixtures)
        .into_iter()
        .find(|object| format!("{}/{}", object.kind, object.name) == id);
    let mut json = original.expect(id).root.to_json();
    let place = path
        .split('.')
        .fold(&mut json, |json, step| match step.parse::<usize>() {
            Ok(index) => &mut json[index],
            Err(_) => &mut json[step],
        });
    *place =
        object(&format!("apiVersion: v1\nkind: Value\nvalue: {value}\n")).root["value"].to_json();
    object(&json.to_string())
}

fn run(fixtures: &str, cases: &str) {
    for object in objects(fixtures) {
        let messages: Vec<String> = findings(&object, 34)
            .into_iter()
            .map(|finding| finding.message)
            .collect();
        assert!(messages.is_empty(), "{messages:?}");
    }
    for section in cases.split("\n\n") {
        let (heading, lines) = section.split_once('\n').unwrap();
        for line in lines.lines() {
            let (edit, expected) = line.rsplit_once(" => ").unwrap();
            let (path, value) = edit.split_once(" = ").unwrap();
            let found = findings(&edited(fixtures, &heading[2..], path, value), 34);
            let errors = found
                .into_iter()
                .filter(|finding| finding.severity == Severity::Error);
            let fields = errors
                .map(|error| error.field.unwrap())
                .collect::<Vec<_>>()
                .join(" ");
            let verdict = match fields.replace('[', ".").replace(']', "") {
                dotted if dotted.is_empty() => "ok".to_owned(),
                dotted if dotted == path => "refused".to_owned(),
                _ => format!("refused at {fields}"),
            };
            assert_eq!(verdict, expected, "{heading}: {edit}");
        }
    }
}

#[test]
fn pods() {
    run(PODS, include_str!("pods.cases"));
}

#[test]
fn workloads() {
    run(WORKLOADS, include_str!("workloads.cases"));
}

#[test]
fn network() {
    run(NETWORK, include_str!("network.cases"));
}

#[test]
fn devices() {
    run(DEVICES, include_str!("devices.cases"));
}

#[test]
fn cluster() {
    run(CLUSTER, include_str!("cluster.cases"));
}

#[test]
fn storage() {
    run(STORAGE, include_str!("storage.cases"));
}

#[test]
fn settings() {
    run(SETTINGS, include_str!("settings.cases"));
}

#[test]
fn extensions() {
    run(EXTENSIONS, include_str!("extensions.cases"));
}

#[test]
fn verdicts_follow_the_version() {
    use Severity::{Error, Warning};
    let mount = "spec.template.spec.containers.0.volumeMounts.0.name";
    for (fixtures, id, path, value, changed_in, before, after) in [
        (
            PODS,
            "Pod/containers",
            "spec.containers.0.env.0.name",
            "1st",
            32,
            Some(Error),
            None,
        ),
        (
            PODS,
            "Pod/containers",
            "spec.containers.0.restartPolicy",
            "Always",
            34,
            Some(Error),
            None,
        ),
        (
            PODS,
            "Pod/security",
            "spec.securityContext.supplementalGroupsPolicy",
            "Odd",
            33,
            None,
            Some(Error),
        ),
        (
            PODS,
            "PodTemplate/scheduling",
            "template.spec.dnsConfig.searches",
            "[_a.example]",
            33,
            Some(Error),
            None,
        ),
        (
            WORKLOADS,
            "StatefulSet/stateful",
            mount,
            "other",
            34,
            Some(Warning),
            Some(Error),
        ),
        (
            PODS,
            "Pod/volumes",
            "spec.volumes.0",
            "{name: A, image: {reference: a}}",
            35,
            None,
            Some(Error),
        ),
        (
            DEVICES,
            "ResourceSlice/slice",
            "spec.devices.0.taints",
            "[{key: a}]",
            36,
            None,
            Some(Error),
        ),
        (
            DEVICES,
            "ResourceClaim/flat",
            "spec.devices.requests.1.deviceClassName",
            "a",
            34,
            None,
            Some(Error),
        ),
        (
            DEVICES,
            "DeviceClass/class",
            "spec.extendedResourceName",
            "fpga",
            36,
            None,
            Some(Error),
        ),
        (
            NETWORK,
            "Service/balancer",
            "spec.trafficDistribution",
            "PreferSameNode",
            34,
            Some(Error),
            None,
        ),
    ] {
        let object = edited(fixtures, id, path, value);
        let severities = [changed_in - 1, changed_in].map(|minor| {
            findings(&object, minor)
                .first()
                .map(|finding| finding.severity)
        });
        assert_eq!(severities, [before, after], "{id}: {path}");
    }
}

fn pointers(json: &Json, pointer: &str, all: &mut Vec<String>) {
    let fields = json
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.replace('/', "~1"), value));
    let items = json
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, item)| (index.to_string(), item));
    for (step, child) in fields.chain(items) {
        all.push(format!("{pointer}/{step}"));
        pointers(child, &format!("{pointer}/{step}"), all);
    }
}

/// The schema reports a wrong type, and one cause gives one finding.
#[test]
fn a_wrong_type_draws_no_finding() {
    let mut drawn = Vec::new();
    for original in [
        PODS, WORKLOADS, NETWORK, STORAGE, SETTINGS, EXTENSIONS, DEVICES, CLUSTER,
    ]
    .into_iter()
    .flat_map(objects)
    {
        let json = original.root.to_json();
        let mut all = Vec::new();
        pointers(&json, "", &mut all);
        // The schema gives a driver's parameters no type.
        all.retain(|pointer| !pointer.ends_with("/opaque/parameters"));
        for pointer in all
            .iter()
            .filter(|pointer| !matches!(pointer.as_str(), "/apiVersion" | "/kind"))
        {
            let mut json = json.clone();
            let place = json.pointer_mut(pointer).unwrap();
            *place = if place.is_boolean() {
                "yes".into()
            } else {
                true.into()
            };
            let found = findings(&object(&json.to_string()), 34);
            drawn.extend(
                found
                    .iter()
                    .map(|finding| format!("{pointer}: {}", finding.message)),
            );
        }
    }
    assert!(drawn.is_empty(), "{drawn:#?}");
}

#[test]
fn findings_point_at_the_value_or_the_nearest_key() {
    let pod = object(
        "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n    - name: My_App\n      \
         imagePullPolicy: always\n      livenessProbe:\n        httpGet: {path: /}\n",
    );
    let found = findings(&pod, 34);
    let shown: Vec<_> = found
        .iter()
        .map(|finding| (finding.location.text(), finding.message.as_str()))
        .collect();
    assert_eq!(
        shown,
        [
            (
                "My_App",
                "Pod web: spec.containers[0].name \"My_App\" is not a valid DNS label"
            ),
            (
                "name: My_App",
                "Pod web: spec.containers[0].image is required"
            ),
            (
                "always",
                "Pod web: spec.containers[0].imagePullPolicy must be Always, IfNotPresent or Never, not \"always\""
            ),
            (
                "httpGet",
                "Pod web: spec.containers[0].livenessProbe.httpGet.port is required"
            ),
        ]
    );
    assert!(
        found[0]
            .help
            .as_ref()
            .unwrap()
            .ends_with("`my-app` would do")
    );
    assert_eq!(found[2].help.as_deref(), Some("did you mean `Always`?"));
}

#[test]
fn a_secret_is_never_quoted() {
    let found = findings(
        &edited(
            SETTINGS,
            "Secret/pull",
            "stringData",
            "{.dockerconfigjson: hunter2, a/b: hunter2}",
        ),
        34,
    );
    assert_eq!(found.len(), 2);
    assert!(
        found
            .iter()
            .all(|finding| !format!("{} {:?}", finding.message, finding.help).contains("hunter2"))
    );
}

#[test]
fn an_unusual_node_port_is_a_warning() {
    let found = findings(
        &edited(NETWORK, "Service/balancer", "spec.ports.0.nodePort", "8080"),
        34,
    );
    assert_eq!(
        found
            .iter()
            .map(|finding| finding.severity)
            .collect::<Vec<_>>(),
        [Severity::Warning]
    );
}

#[test]
fn an_error_that_needs_the_defaults_of_a_pod_is_a_warning_in_a_template() {
    for spec in [
        "{hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 80}, {containerPort: 80}]}]}",
        "{resources: {requests: {cpu: 1}}, containers: [{name: a, image: a, resources: {limits: {cpu: 2}}}]}",
    ] {
        let found = findings(
            &edited(PODS, "PodTemplate/scheduling", "template.spec", spec),
            34,
        );
        assert_eq!(
            found
                .iter()
                .map(|finding| finding.severity)
                .collect::<Vec<_>>(),
            [Severity::Warning],
            "{spec}"
        );
    }
}

/// Kubernetes 1.34 refuses these only because it lacks the field, or has its gate off.
#[test]
fn a_later_member_of_a_union_is_allowed() {
    let per_device =
        "{driver: a, pool: {name: a, resourceSliceCount: 1}, perDeviceNodeSelection: true}";
    for (id, path, value) in [
        (
            "ResourceClaim/claim",
            "spec.devices.constraints.0",
            "{distinctAttribute: example.com/card}",
        ),
        (
            "ResourceSlice/slice",
            "spec.devices.0.attributes.model",
            "{strings: [a, b]}",
        ),
        ("ResourceSlice/slice", "spec", per_device),
    ] {
        assert!(
            findings(&edited(DEVICES, id, path, value), 37).is_empty(),
            "{id}: {path}"
        );
    }
}

/// The verdicts are those of the server's source: 1.34 does not serve this version.
#[test]
fn a_device_taint_rule_is_checked() {
    let rule = object(
        "apiVersion: resource.k8s.io/v1\nkind: DeviceTaintRule\nmetadata: {name: drain}\n\
         spec: {deviceSelector: {pool: rack/one, device: Board}, taint: {key: hot, effect: PreferNoSchedule}}\n",
    );
    let fields: Vec<_> = findings(&rule, 37)
        .into_iter()
        .filter_map(|finding| finding.field)
        .collect();
    assert_eq!(fields, ["spec.deviceSelector.device", "spec.taint.effect"]);
}

#[test]
fn sizes_have_limits() {
    let config_map = |path, bytes| edited(SETTINGS, "ConfigMap/settings", path, &"x".repeat(bytes));
    let fields = |object| {
        findings(&object, 34)
            .into_iter()
            .filter_map(|finding| finding.field)
            .collect::<Vec<_>>()
    };
    assert!(fields(config_map("data.large", (1 << 20) - 2)).is_empty());
    assert_eq!(fields(config_map("data.large", (1 << 20) - 1)), ["data"]);
    assert_eq!(
        fields(config_map("metadata.annotations.large", 1 << 18)),
        ["metadata.annotations"]
    );
    assert!(too_large_for_client_side_apply(&config_map("data.large", 261_000)).is_none());
    assert!(too_large_for_client_side_apply(&config_map("data.large", 262_000)).is_some());
}
