use super::*;

/// The length in bytes, in characters and in UTF-16.
fn sizes(text: &str) -> (usize, usize, usize) {
    (
        text.len(),
        text.chars().count(),
        text.encode_utf16().count(),
    )
}

#[test]
fn a_secrets_values_are_hidden_wherever_they_are() {
    for text in [
        "kind: Secret\nmetadata: {name: db}\ndata:\n  key: hunter2\n  key: x # was hunter2\n",
        "kind: Secret\nmetadata:\n  name: db\n  data:\n    key: hunter2\n",
        "kind: Secret\nmetadata: {name: db}\nstringdata:\n  key: |\n    hunter2é𝄞\n",
        "kind: Secret\nmetadata: {name: db}\ndata: {key: hunter2}\nkind: ConfigMap\nmetadata: {name: db}\n",
        "{\"kind\": \"Secret\", \"metadata\": {\"name\": \"db\"}, \"data\": {\"name\": \"hunter2\"}}",
        "kind: List\nitems:\n- {kind: ConfigMap, metadata: {name: db}, data: {a: &x hunter2}}\n- {kind: Secret, data: {b: *x}}\n",
        "kind: List\nitems:\n- kind: Secret\n  data: {db: hunter2}\n  kind: ConfigMap\n",
        "kind: List\nitems:\n- kind: Secret\n  metadata: {name: db}\n  data:\nkey: hunter2\n",
        "kind: Secret\nmetadata:\n  name: db\n  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: hunter2\n",
        "kind: Secret\nmetadata:\n  name: db\n  labels:\n    key: hunter2\n",
        "kind: Secret\nmetadata:\n  name: db\n  namespace: shop\n    hunter2\n",
        "kind: Secret\ndb:\n\tkey: hunter2\n  hunter2\n",
        "kind: Secret\ndata:\n  db: |\n    hunter: x\n\tkey: x\n",
        "kind: Secret\ndata:\n  db: {\"hunter\": 2}\n",
        "kind: Secret\ndata:\n  db: |\nhunter2:\n",
        "db:\napiVersion: v1 kind: Secret data: key: hunter2\n",
        "kind: &k !!str Secret\nmetadata: {name: db}\ndata: {key: hunter2}\n",
        "kind: Secert\nmetadata: {name: db}\ndata: {key: hunter2}\n",
        "kind: Sec\nmetadata: {name: db}\ndata: {key: hunter2}\n",
        "apiVersion: v1\nmetadata: {name: db}\ndata: {key: hunter2}\n",
        "apiVersion: v1\nkey: hunter2\n---\nkind: Secret\nmetadata: {name: db}\n",
        "kind: Secret\n---\ndata: {key: hunter2}\nkind: ConfigMap\nmetadata: {name: db}\n",
        "kind: Pod\nmetadata: {name: db}\n...\nkind: Secret\ndata: {key: hunter2}\n",
        "kind: Pod\nmetadata: {name: db}\n# kind: Secret\n# data: {key: hunter2}\n",
        "kind: Secret\nmetadata: {name: db}\nstringData: {key: abc,hunter2}\n",
        "secretGenerator:\n- name: db\n  literals: [key=hunter2]\n",
        "secretGenerator:\n- name: db\n  envs: [key=hunter2]\nresources: [key=hunter2]\n",
        "patches:\n- target: {kind: Secret, name: db}\n  patch: |\n    - {op: add, path: /data/a, value: hunter2}\n",
        "- {op: add, path: /data/db, value: hunter2}\n",
        "db:\n  password: *hunter2\n",
        "kind: Secret\nmetadata: {name: db}\n...\n  KEY=hunter2\n",
        "kind: Application\nspec:\n  helm:\n    parameters:\n    - name: db.password\n      value: hunter2\n",
    ] {
        let masked = masked_text(text).unwrap_or_else(|| panic!("nothing is masked in {text}"));
        assert!(
            masked.contains("db") && !masked.contains("hunter"),
            "{masked}"
        );
        assert_eq!(sizes(&masked), sizes(text));
    }
}

#[test]
fn other_documents_are_left_alone() {
    for plain in [
        "kind: Pod # keep\nspec: {ref: {kind: Secret, name: db}}\n",
        "kind: Gateway\nspec:\n  refs:\n  - kind: Secret\n\tname: db\n",
        "kind: ConfigMap\ndata:\n  password: [shown\n",
        "kind: Kustomization\nconfigMapGenerator: [{name: a, literals: [a=b]}]\npatches: [{patch: 'kind: Pod'}]\n",
    ] {
        assert_eq!(masked_text(plain), None);
        let secret = "kind: Secret\ndata: {a: b}\n";
        assert!(
            masked_text(&format!("{plain}---\n{secret}"))
                .unwrap()
                .starts_with(plain)
        );
        assert!(
            masked_text(&format!("{secret}---\n{plain}"))
                .unwrap()
                .ends_with(plain)
        );
    }
}

#[test]
fn structure_keys_and_names_stay_visible() {
    let head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: Db_1\n  labels: {app: web, a.io/b: 1}\ntype: Opaque\n";
    assert_eq!(
        masked_text(&format!("{head}data: {{a: bc}}\n")).unwrap(),
        format!("{head}data: {{a: **}}\n")
    );
    let head = "kind: Secret\nmetadata:\n  name: db\ndata:\n  a: {{ .Values.a | b64enc }}\n";
    assert!(masked_text("  USER=hunter2\n").is_some());
    assert_eq!(
        masked_text(&format!("{head}\tb: cd\n")).unwrap(),
        format!("{head}\tb: **\n")
    );
}

fn shown(stderr: &str, values: &str) -> String {
    let mut secrets = Secrets::default();
    secrets.add_values_file(values.to_owned());
    let input = RendererInput {
        secrets: &secrets,
        manifests: vec![],
        values: vec![],
        paths: &[],
        has_unread: false,
    };
    Complaint::new(stderr).shown(&input)
}

#[test]
fn a_renderers_message_keeps_only_known_words() {
    for (said, expected) in [
        (
            "yaml: line 3: unknown anchor 'hunter' referenced",
            "yaml: line 3: unknown anchor '***' referenced",
        ),
        (
            "line [112 61 97] has invalid utf8 bytes : p\0=\0a\0",
            "line [***] has invalid utf8 bytes : ***",
        ),
        (
            "templates/a.yaml:6:2 at <.Values.shop>: got 1234",
            "templates/a.yaml:6:2 at <.Values.shop>: got ***",
        ),
        (
            "Error: MalformedYAMLError: aHVudGVy",
            "MalformedYAMLError: ***",
        ),
    ] {
        assert_eq!(shown(said, "shop:\n  password: *hunter\n"), expected);
    }
    assert_eq!(
        shown("unknown anchor 'hunter'", "shop: *hunter\n"),
        "unknown anchor 'hunter'"
    );
}

#[test]
fn a_long_message_is_cut_to_its_cause() {
    let [outer, inner] = ["a", "b"].map(|path| {
        format!(
            "accumulating resources: accumulation err='accumulating resources from '{path}': '/{path}' must resolve \
             to a file': recursed accumulation of path '/{path}': "
        )
    });
    let innermost = "accumulating resources: accumulation err='accumulating resources from 'c.yaml': missing Resource \
                     metadata': must build at directory: '/b/c.yaml': file is not directory";
    assert_eq!(
        shown(&format!("Error: {outer}{inner}{innermost}"), ""),
        "in '/b': accumulating resources from 'c.yaml': missing Resource metadata"
    );
    let cut = shown(
        &format!("a.yaml: {}the cause", "error calling include: ".repeat(100)),
        "",
    );
    assert!(
        cut.len() < 500 && cut.starts_with("a.yaml: ") && cut.ends_with("the cause"),
        "{cut}"
    );
}

#[test]
fn a_chart_value_is_masked_however_a_template_spells_it() {
    let mut secrets = Secrets::default();
    secrets
        .add_values_file("password: 98765432\ntoken: 'hun\"ter&2'\napiKey: {hunter3}\n".to_owned());
    // The last is `user:` and the token in base64.
    for spelling in [
        "9.8765432e+07",
        r#"hun\"ter&2"#,
        "hun%22ter%262",
        "HUN\"TER&2",
        "hunter3",
        "dXNlcjpodW4idGVyJjI=",
    ] {
        assert!(secrets.scrub(spelling).contains("*******"), "{spelling}");
    }
}
