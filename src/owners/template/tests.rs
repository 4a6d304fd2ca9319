use super::*;
use crate::owners::STAND_IN;

const DATA: &str = "{env: Prod, count: 3, large: 1000000, live: false, none: null, path: a/b/c.yaml, \
    zones: [east, west], site: {tier: web, ports: [80, 443], answer: 'no'}}";

const GO: TemplateDialect = TemplateDialect {
    delimiters: ["{{", "}}"],
    missing_key: MissingKey::Invalid,
    functions: &[("toYaml", |values| Ok(to_yaml(&values[0])?.into()))],
    constants: &[],
    withheld: &["env"],
};

fn data() -> TemplateValue {
    let mut data = Dict::of_node(&from_yaml(DATA).unwrap());
    data.insert("cluster", TemplateValue::Unknown);
    data.insert("labels", Dict::open());
    data.into()
}

fn expand(template: &str) -> Expansion {
    GO.expand(template, &data(), &StepBudget::default())
}

#[track_caller]
fn assert_texts(cases: &[(&str, &str)]) {
    for (template, text) in cases {
        let text = text.replace('?', STAND_IN);
        assert_eq!(expand(template), Expansion::Text(text), "{template}");
    }
}

#[test]
fn blocks_variables_and_trim_markers() {
    assert_texts(&[
        ("a {{- .env -}} \n b {{- /* c */}} d", "aProdb d"),
        ("{{if .live}}a{{else if .env}}b{{else}}c{{end}}", "b"),
        (
            "{{with .none}}a{{else with .site}}{{.tier}}{{$.env}}{{end}}",
            "webProd",
        ),
        (
            "{{range $i, $z := .zones}}{{$i}}{{$z}}{{.}}{{end}}",
            "0easteast1westwest",
        ),
        (
            "{{range $k, $_ := .site}}{{$k}},{{end}}",
            "answer,ports,tier,",
        ),
        ("{{range .none}}a{{else}}b{{end}}", "b"),
        (
            "{{range 5}}{{if eq . 1}}{{continue}}{{else if eq . 3}}{{break}}{{end}}{{.}}{{end}}",
            "02",
        ),
        (
            "{{$a := 1}}{{if true}}{{$a = 2}}{{$a := 3}}{{end}}{{$a}}",
            "2",
        ),
        (
            r#"{{define "t"}}<{{$.tier}}>{{end}}{{template "t" .site}}"#,
            "<web>",
        ),
        (
            r#"{{or .live .env (fail "")}} {{and .live (fail "")}}"#,
            "Prod false",
        ),
        ("{{`{{ .Values }}`}}", "{{ .Values }}"),
    ]);
}

#[test]
fn values_are_printed_as_go_prints_them() {
    assert_texts(&[
        (
            "{{.count}} {{.large}} {{.zones}} {{1.50}}",
            "3 1e+06 [east west] 1.5",
        ),
        (
            "{{.absent}} {{.absent.inner}} {{(.none).inner}}",
            "<no value> <no value> <no value>",
        ),
        (
            r#"{{printf "%s-%03d %q %d" .env 7 "a" .count}}"#,
            r#"Prod-007 "a" %!d(float64=3)"#,
        ),
        (r#"{{print 1 2 "a" 3}}"#, "1 2a3"),
        (
            "{{toJson .site}}",
            r#"{"answer":"no","ports":[80,443],"tier":"web"}"#,
        ),
        (
            "{{toYaml .site}}",
            "answer: \"no\"\nports:\n- 80\n- 443\ntier: web\n",
        ),
    ]);
}

#[test]
fn sprig_functions() {
    assert_texts(&[
        (r#"{{.absent | default "x"}}{{.live | default "y"}}"#, "xy"),
        (
            "{{.env | lower | trunc 2}} {{trunc -2 .env}} {{substr 1 3 .env}}",
            "pr od ro",
        ),
        (
            "{{dir .path}} {{base .path}} {{ext .path}}",
            "a/b c.yaml .yaml",
        ),
        (
            r#"{{splitList "/" .path | rest | join "-"}} {{(split "/" .path)._1}}"#,
            "b-c.yaml b",
        ),
        (
            r#"{{dig "site" "tier" "x" .}}{{dig "site" "size" "x" .}}"#,
            "webx",
        ),
        (r#"{{regexReplaceAll "^(.)/.*" .path "${1}x"}}"#, "ax"),
        (
            r#"{{$d := dict "a" 1}}{{$_ := set $d "b" 2}}{{merge $d (dict "a" 3)}}"#,
            "map[a:1 b:2]",
        ),
        (
            r#"{{add .count 1}} {{has "west" .zones}} {{ternary "a" "b" .live}}"#,
            "4 true b",
        ),
    ]);
}

#[test]
fn what_go_refuses_fails_at_its_action() {
    for (template, action, message) in [
        ("a{{env}}", "{{env}}", "there is no function `env`"),
        (
            "{{if .env}}a{{.env}}",
            "{{if .env}}",
            "this block has no `end`",
        ),
        ("{{.env}}{{end}}", "{{end}}", "belongs to no `if`"),
        ("{{.a-b}} c", "{{.a-b}}", "`.a` cannot be followed by `-`"),
        ("{{.env}", "{{.env}", "cannot be followed by `}`"),
        ("{{if false}}{{$a}}{{end}}", "{{$a}}", "`$a` is not defined"),
        (
            "{{default 'ab' .env}}",
            "{{default 'ab' .env}}",
            "single quotes",
        ),
        (
            "{{.absent | lower}}",
            "{{.absent | lower}}",
            "needs a string, and gets no value",
        ),
        (
            "{{.cluster}}{{eq .count 3}}",
            "{{eq .count 3}}",
            "a float with an integer",
        ),
        (
            "{{with .zones}}{{index . 2}}{{end}}",
            "{{index . 2}}",
            "past the end",
        ),
        ("{{.none.inner}}", "{{.none.inner}}", "`.inner` needs a map"),
        (
            "{{keys .absent}}{{keys .none}}",
            "{{keys .none}}",
            "needs a map",
        ),
        ("{{trunc .env}}", "{{trunc .env}}", "takes 2 arguments"),
    ] {
        let Expansion::Fails(failure) = expand(template) else {
            panic!("{template} does not fail");
        };
        assert_eq!(&template[failure.action], action);
        assert!(failure.message.contains(message), "{}", failure.message);
    }
}

#[test]
fn an_unknown_value_has_a_stand_in_but_an_unknown_shape_has_none() {
    assert_texts(&[
        ("a-{{.cluster}}-{{.labels.stage | lower}}", "a-?-?"),
        (r#"{{printf "%s/%s" .env .cluster | quote}}"#, "\"Prod/?\""),
        ("{{now | date `06`}}", "?"),
        (r#"{{or .cluster (fail "")}}"#, "?"),
    ]);
    for template in [
        r#"{{if .cluster}}{{fail ""}}{{end}}"#,
        r#"{{if eq (print "a" .cluster) "ab"}}{{end}}"#,
        "{{range .labels}}{{end}}",
        "{{toYaml .cluster}}",
        "{{.cluster | nindent 2}}",
        r#"{{$_ := set .site "tier" "db"}}{{.site.tier}}"#,
    ] {
        assert_eq!(expand(template), Expansion::Unknown, "{template}");
    }
}

#[test]
fn a_dialect_has_its_own_delimiters_and_functions() {
    let dialect = TemplateDialect {
        delimiters: ["<<", ">>"],
        missing_key: MissingKey::Error,
        constants: &[("inputs", data())],
        ..GO
    };
    let expand = |text| dialect.expand(text, &TemplateValue::Nil, &StepBudget::default());
    assert_eq!(
        expand("{{ a }}: << inputs.site.tier | quote >>"),
        Expansion::Text("{{ a }}: \"web\"".to_owned())
    );
    let Expansion::Fails(failure) = expand("<< inputs.cuont >>") else {
        panic!("a missing key does not fail");
    };
    assert_eq!(failure.help.unwrap(), "did you mean `count`?");
}

#[test]
fn a_template_cannot_take_all_time_or_memory() {
    for template in [
        "{{range 9000000000}}{{end}}",
        r#"{{define "t"}}{{template "t"}}{{end}}{{template "t"}}"#,
        r#"{{$a := "a"}}{{range 99}}{{$a = print $a $a}}{{end}}"#,
        "{{$a := 1}}{{range 99}}{{$a = list $a $a}}{{end}}",
        "{{$a := 1}}{{range 9999}}{{$a = list $a}}{{end}}",
        r#"{{repeat 9000000000 "a"}}"#,
        r#"{{indent 9000000000 "a"}}"#,
        &format!("{{{{{}1}}}}", "(".repeat(9999)),
        &"{{if 1}}".repeat(9999),
    ] {
        assert_eq!(expand(template), Expansion::Unknown);
    }
}

#[test]
fn no_sequence_of_tokens_panics() {
    let words: Vec<&str> =
        "{{ {{ }} }} {{- -}} /* */ ( ) | := = , $ $a . .env .zones é \" ` ' \\ 1 - \
        if else end range with define template index printf % trunc substr slice dict set"
            .split(' ')
            .chain([" "; 12])
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let inner: String = (0..random.usize(..9))
            .map(|_| words[random.usize(..words.len())])
            .collect();
        let template = format!("{{{{{inner}}}}}");
        if let Expansion::Fails(failure) = expand(&template) {
            assert!(
                template
                    .get(failure.action)
                    .is_some_and(|it| !it.is_empty()),
                "{template}"
            );
        }
    }
}
