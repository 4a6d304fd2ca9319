//! `unread-value`.

use super::{RELEASE, assert_one, pointed, released, template};
use crate::common::gitops::{application, repository};
use crate::common::objects::{chart, object};
use crate::common::{Folder, NONE};

const DEFAULTS: &str = "replicas: 1\nserver: {port: 80, tls: {issuer: a}}\nlabels: {team: a}\nhosts: []\nextra: {enabled: false, notes: {}}\n";
const READS: &str = r#"  replicas: "{{ .Values.replicas }}"
{{- with .Values.server }}
  port: "{{ .port }}{{ .undocumented }}"
  issuer: {{ .tls.issuer }}
{{- end }}
{{- range $host := .Values.hosts }}
  {{ $host.name }}: a
{{- end }}
{{- if .Values.extra.enabled }}
  notes: {{ toJson .Values.extra.notes | quote }}
{{- end }}
  random: {{ randAlpha 12 }}
  computed: "{{ index .Values (printf "%s%s" "re" "gion") }}"
  {{- toYaml .Values.labels | nindent 2 }}"#;

fn shop(more: &str, files: &[(&str, &str)]) -> Folder {
    let reads = template(READS);
    let own = [
        ("charts/shop/values.yaml", DEFAULTS),
        ("charts/shop/templates/a.yaml", &reads),
    ];
    released(more, &[&own, files].concat())
}

#[test]
#[ignore = "needs helm"]
fn a_value_that_the_chart_never_reads_is_reported_with_the_one_that_was_meant() {
    for (values, expected) in [
        ("server: {prot: 1}", "`prot`: did you mean `port`?"),
        (
            "server: {undocumentd: a}",
            "`undocumentd`: did you mean `undocumented`?",
        ),
        (
            "hosts: [{name: b, nmae: c}]",
            "`nmae`: did you mean `name`?",
        ),
        (
            "server: {issuer: b}",
            "`issuer`: the chart has `server.tls.issuer`",
        ),
        (
            "server: {replicas: 2}",
            "`replicas`: the chart has `replicas`",
        ),
        (
            "replicaCount: 5",
            "`replicaCount`: if the chart has renamed it, it may be `replicas`",
        ),
        ("region: north, legacy: true", "`legacy`: remove it"),
    ] {
        let found = pointed(&shop(&format!("values: {{{values}}}"), &[]), &[]);
        assert_one(
            &found,
            &format!("warning unread-value {RELEASE} {expected}"),
        );
    }
}

#[test]
#[ignore = "needs helm"]
fn a_value_that_has_or_may_have_a_use_is_not() {
    for values in [
        "labels: {teams: b}",
        "server: {undocumented: a}",
        "region: north",
        "extra: {notes: {any: a}}",
        "global: {domain: a}",
        "base: &name b, server: {tls: {issuer: *name}}",
        "legacy: null, old: {}",
    ] {
        assert_eq!(
            shop(&format!("values: {{{values}}}"), &[]).findings(&[]),
            NONE,
            "{values}"
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn it_is_reported_where_it_is_written() {
    let from = "valuesFrom: [{kind: ConfigMap, name: values}]";
    let holder = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values, namespace: default}\ndata:\n  values.yaml: |\n    server:\n      prot: 1\n";
    assert_one(
        &pointed(&shop(from, &[("apps/values.yaml", holder)]), &[]),
        "warning unread-value apps/values.yaml `prot`",
    );

    let generator = "{resources: [release.yaml], configMapGenerator: [{name: values, namespace: default, files: [values.yaml=own.yaml], options: {disableNameSuffixHash: true}}]}";
    let folder = shop(
        from,
        &[
            ("apps/kustomization.yaml", generator),
            ("apps/own.yaml", "server:\n  prot: 1\n"),
        ],
    );
    assert_one(
        &pointed(&folder, &[]),
        "warning unread-value apps/own.yaml `prot`",
    );
    assert_eq!(
        folder.findings(&["--changed", "apps/own.yaml"]),
        folder.findings(&[])
    );
    folder.write(
        "apps/own.yaml",
        "server:\n  prot: 1 # kubeorder: ignore[unread-value]\n",
    );
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
#[ignore = "needs helm"]
fn nothing_of_a_secret_is_named() {
    let secret = object(
        "v1",
        "Secret",
        "name: values, namespace: default",
        "stringData: {values.yaml: 'zebra9Xq: a'}",
    );
    let folder = shop(
        "valuesFrom: [{kind: Secret, name: values}]",
        &[("apps/secret.yaml", &secret)],
    );
    assert_eq!(folder.findings(&[]), NONE);
}

#[test]
#[ignore = "needs helm"]
fn a_file_for_many_charts_draws_only_near_misses() {
    let helm = "path: charts/shop, helm: {valueFiles: [/env/all.yaml], parameters: [{name: server.prot, value: '1'}]}";
    let folder = repository(&[
        (
            "cluster/shop.yaml",
            &application("shop", "charts/shop", "", "").replace("path: charts/shop", helm),
        ),
        ("charts/shop/Chart.yaml", &chart("shop")),
        ("charts/shop/values.yaml", DEFAULTS),
        ("charts/shop/templates/a.yaml", &template(READS)),
        ("env/all.yaml", "domain: a\nreplica: 2\n"),
    ]);
    let mut found = pointed(&folder, &[]);
    found.retain(|it| it.contains("unread-value"));
    assert_eq!(
        found,
        [
            "warning unread-value cluster/shop.yaml `server.prot`: did you mean `port`?",
            "warning unread-value env/all.yaml `replica`: did you mean `replicas`?",
        ]
    );
    folder.git("mv env/all.yaml env/shop.yaml");
    folder.replace("cluster/shop.yaml", "all.yaml", "shop.yaml");
    folder.replace("cluster/shop.yaml", "name: shop", "name: live");
    let found = pointed(&folder, &[]);
    assert!(
        found.iter().any(|it| it.contains("env/shop.yaml `domain`")),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs helm"]
fn what_a_chart_sets_for_its_subchart_is_checked() {
    let folder = repository(&[
        (
            "top/Chart.yaml",
            &(chart("top")
                + "dependencies: [{name: shop, version: 1.0.0, alias: store, condition: store.enabled}]"),
        ),
        (
            "top/values.yaml",
            "own: a\nstore:\n  enabled: true\n  replcias: 2\nglobal:\n  zone: a\n  zoen: b\n",
        ),
        ("top/charts/shop/Chart.yaml", &chart("shop")),
        ("top/charts/shop/values.yaml", DEFAULTS),
        (
            "top/charts/shop/templates/a.yaml",
            &template(&format!("{READS}\n  zone: {{{{ .Values.global.zone }}}}")),
        ),
    ]);
    assert_one(
        &pointed(&folder, &[]),
        "warning unread-value top/values.yaml `replcias`: did you mean `replicas`?",
    );
    folder.write("live.yaml", "global:\n  zonee: b\n");
    let found = pointed(&folder, &["top", "--values", "live.yaml"]);
    assert!(
        found.contains(&"warning unread-value live.yaml `zonee`: did you mean `zone`?".to_owned()),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs helm"]
fn a_key_that_only_helpers_read_is_known_from_the_charts_comments() {
    let helper = r#"{{ define "one" }}{{ .item.workingDir }}{{ end }}"#;
    let reads = r#"{{- range $name, $item := deepCopy .Values.items }}
  {{ $name }}: "{{ include "one" (dict "item" $item) }}"
{{- end }}"#;
    let folder = released(
        "values: {items: {a: {workingDir: a}, b: {workingDri: b}}}",
        &[
            (
                "charts/shop/values.yaml",
                "items: {}\n#  main:\n#    workingDir: /\n",
            ),
            ("charts/shop/templates/_helpers.tpl", helper),
            ("charts/shop/templates/a.yaml", &template(reads)),
        ],
    );
    assert_one(
        &pointed(&folder, &[]),
        &format!("warning unread-value {RELEASE} `workingDri`: did you mean `workingDir`?"),
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_patch_that_names_the_release_gives_it_values_of_its_own() {
    let patch = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "name: shop",
        "spec: {values: {legacy: true}}",
    );
    for (target, is_own) in [("name: shop", true), ("kind: HelmRelease", false)] {
        let build = format!(
            "resources: [release.yaml]\npatches: [{{path: patch.yaml, target: {{{target}}}}}]"
        );
        let folder = shop(
            "",
            &[
                ("apps/kustomization.yaml", &build),
                ("apps/patch.yaml", &patch),
            ],
        );
        for arguments in [&[][..], &["--changed", "apps/patch.yaml"]] {
            let found = pointed(&folder, arguments);
            if is_own {
                assert_one(&found, "warning unread-value apps/patch.yaml `legacy`");
            } else {
                assert_eq!(found, NONE);
            }
        }
    }
}

#[test]
#[ignore = "needs helm"]
fn a_mapping_that_a_helper_prints_may_have_any_key() {
    let helpers = r#"{{ define "all" }}{{ toYaml . }}{{ end }}{{ define "one" }}{{ toYaml .value }}{{ end }}
{{ define "each" }}{{ range . }}{{ . }}{{ end }}{{ end }}{{ define "some" }}{{ .port }}{{ end }}"#;
    for (call, is_printed) in [
        (r#"include "all" .Values.probe"#, true),
        (r#"include "each" .Values.probe"#, true),
        (r#"include "one" (dict "value" .Values.probe)"#, true),
        (r#"index .Values "probe" | toYaml"#, true),
        (r#"include "some" .Values.probe"#, false),
    ] {
        let reads = template(&format!(
            "{{{{ if .Values.probe.enabled }}}}{{{{ .Values.probe.port }}}}{{{{ {call} }}}}{{{{ end }}}}"
        ));
        let files = [
            (
                "charts/shop/values.yaml",
                "probe: {enabled: false, port: 1}",
            ),
            ("charts/shop/templates/_helpers.tpl", helpers),
            ("charts/shop/templates/a.yaml", &reads),
        ];
        let found = released("values: {probe: {interval: 3s}}", &files).findings(&[]);
        assert_eq!(found.is_empty(), is_printed, "{call}: {found:?}");
    }
}
