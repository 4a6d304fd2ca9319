use super::*;
use crate::kube::manifest::object;
use crate::owners::Setting;

const FILES: [(&str, &str); 4] = [
    ("apps/cart/site.yaml", "{env: east, size: {disk: 2000000}}"),
    ("apps/cart/more/site.yaml", "[{env: west}, {env: north}]"),
    ("apps/.old/notes.txt", "just words"),
    ("apps/Big_One/notes.txt", "just words"),
];

/// A repository with `FILES`, and these clusters.
struct Repository(Vec<Arc<RegisteredCluster>>);

impl Checkout for Repository {
    fn may_be_at(&self, url: &str) -> bool {
        url == "here"
    }

    fn folders(&self) -> Vec<&Path> {
        self.files().into_iter().filter_map(Path::parent).collect()
    }

    fn files(&self) -> Vec<&Path> {
        FILES.iter().map(|(path, _)| Path::new(path)).collect()
    }

    fn read(&self, file: &Path) -> Option<Arc<Source>> {
        let (path, text) = FILES.iter().find(|(path, _)| Path::new(path) == file)?;
        Some(Arc::new(Source::new(path, *text)))
    }

    fn clusters(&self) -> Vec<Arc<RegisteredCluster>> {
        self.0.clone()
    }

    fn has_new_globbing(&self) -> bool {
        false
    }
}

const GO: &str = "goTemplate: true";

/// The name is also the path. With a clusters generator, the destination is its server.
fn generate_in(
    repository: &Repository,
    generator: &str,
    name: &str,
    more: &str,
) -> GeneratedApplications {
    let server = match (generator.contains("clusters"), more.contains(GO)) {
        (false, _) => "https://kubernetes.default.svc",
        (true, false) => "{{server}}",
        (true, true) => "{{.server}}",
    };
    let application_set = object(&format!(
        "{{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {{name: all}}, spec: {{\
         generators: [{generator}], template: {{metadata: {{name: '{name}'}}, spec: {{project: default, \
         source: {{repoURL: here, path: '{name}'}}, destination: {{server: '{server}'}}}}}}, {more}}}}}"
    ));
    generate(&application_set, repository)
}

fn generated(generator: &str, name: &str, more: &str) -> GeneratedApplications {
    generate_in(&Repository(Vec::new()), generator, name, more)
}

#[track_caller]
fn names(generator: &str, name: &str, more: &str) -> Vec<String> {
    let generated = generated(generator, name, more);
    assert!(
        generated.faults.is_empty(),
        "{}",
        generated.faults[0].message
    );
    generated
        .owners
        .into_iter()
        .map(|it| it.shown_name)
        .collect()
}

#[test]
fn git_generators_match_in_their_own_dialects() {
    let folders = "{git: {repoURL: here, directories: [{path: 'apps/**'}]}}";
    assert_eq!(
        names(folders, "{{path[0]}}-{{path.basenameNormalized}}", ""),
        ["apps-cart", "apps-big-one"]
    );
    let files = "{git: {repoURL: here, files: [{path: 'apps/*.yaml'}], values: {id: 'a-{{env}}'}}}";
    assert_eq!(
        names(files, "{{values.id}}", ""),
        ["a-east", "a-west", "a-north"]
    );
    assert_eq!(
        names(&files.replace("here", "there"), "{{values.id}}", ""),
        ["a-*"]
    );
}

#[test]
fn a_selector_sees_flat_parameters_as_text() {
    let selecting = |selector: &str| {
        let git = "git: {repoURL: here, files: [{path: '*.yaml'}]}";
        names(&format!("{{{git}, selector: {selector}}}"), "{{.env}}", GO)
    };
    assert_eq!(selecting("{matchLabels: {size.disk: '2e+06'}}"), ["east"]);
    assert_eq!(
        selecting(
            "{matchExpressions: [{key: size.disk, operator: DoesNotExist}, {key: env, operator: NotIn, values: [west]}]}"
        ),
        ["north"]
    );
}

#[test]
fn the_second_generator_of_a_matrix_sees_the_first() {
    let matrix = "{matrix: {generators: [{list: {elements: [{shop: {city: a}, tills: [{id: b}, {id: c}]}]}}, \
                  {list: {elementsYaml: '{{toJson .tills}}'}}]}}";
    assert_eq!(names(matrix, "{{.shop.city}}{{.id}}", GO), ["ab", "ac"]);
}

#[test]
fn a_merge_presumes_the_clusters_that_it_names() {
    let merge = "{merge: {mergeKeys: [name], generators: [{clusters: {values: {tier: base, id: 'c-{{name}}'}}}, \
                 {list: {elements: [{name: lab, values.tier: gold}]}}, {list: {elements: [{name: lab, more: x}]}}]}}";
    let owners = generated(merge, "{{values.id}}-{{values.tier}}", "").owners;
    let summary = |owner: &Owner| {
        let certainty = owner.generation().unwrap().certainty;
        (
            owner.shown_name.clone(),
            owner.destination.clone(),
            certainty,
            owner.is_partial,
        )
    };
    assert_eq!(
        owners.iter().map(summary).collect::<Vec<_>>(),
        [
            (
                "c-lab-gold".into(),
                Destination::Name("lab".into()),
                Certainty::Presumed,
                true
            ),
            (
                "c-*-base".into(),
                Destination::Unknown,
                Certainty::Doubtful,
                true
            ),
        ]
    );
}

#[test]
fn a_registered_cluster_is_known_by_name_and_compared_by_address() {
    let repository = Repository(vec![Arc::new(RegisteredCluster {
        name: Setting::Known("lab".into()),
        server: Setting::Known("https://lab.test".into()),
        ..RegisteredCluster::local()
    })]);
    let merge = "{merge: {mergeKeys: [server], generators: [{clusters: {values: {tier: base}}}, \
                 {list: {elements: [{server: 'https://lab.test', values.tier: gold}]}}]}}";
    let owners = generate_in(&repository, merge, "{{name}}-{{values.tier}}", "").owners;
    let names: Vec<&str> = owners.iter().map(|it| it.shown_name.as_str()).collect();
    assert_eq!(names, ["lab-gold", "in-cluster-base"]);
    assert_eq!(owners[0].destination, Destination::Name("lab".into()));
    assert!(!owners[0].is_partial);
}

#[test]
fn an_own_template_and_a_patch_win_over_the_common_template() {
    let list =
        "{list: {elements: [{id: a}], template: {spec: {project: '', source: {path: own}}}}}";
    let path = |more: &str| {
        generated(list, "{{id}}", more).owners[0].pointers[0]
            .written_path
            .clone()
    };
    assert_eq!(path(""), "own");
    assert_eq!(
        path("templatePatch: 'spec: {source: {path: x/{{id}} }}'"),
        "x/a"
    );
    let moved = generated(list, "{{id}}", "templatePatch: 'spec: {project: other}'");
    assert!(moved.owners[0].application().unwrap().project.is("default"));
}

#[test]
fn each_fault_is_reported_once() {
    let list = "{list: {elements: [{id: a}, {id: b}]}}";
    let strict = "goTemplate: true, goTemplateOptions: [missingkey=error]";
    let pair = |kind: &str, first: &str, second: &str| {
        format!("{{{kind}: {{mergeKeys: [name], generators: [{first}, {second}]}}}}")
    };
    let with_values = "{list: {elements: [{name: lab, values: {a: b}}]}}";
    for (generator, name, more, message) in [
        (list, "{{.di}}", strict, "there is no key `di`"),
        (list, "a{{.di}}", GO, "has `<no value>` in its name"),
        (list, "{{.id}}", "", "has `{{.id}}` in its name"),
        (list, "A-{{id}}", "", "has the name `A-a`"),
        (list, "same", "", "two Applications named same"),
        (
            list,
            "{{id}}",
            "templatePatch: 'spec: {source: {targetRevision: 1.5}}'",
            "where a string belongs",
        ),
        (
            list,
            "{{id}}",
            "templatePatch: 'spec: {destination: {name: a}}'",
            "both a `server` and a `name`",
        ),
        (
            "{list: {elements: [{id: 1}]}}",
            "a{{id}}",
            "",
            "takes only strings",
        ),
        (
            "{clusters: {}}",
            "{{nmae}}",
            "",
            "has `{{nmae}}` in its name",
        ),
        (
            "{clusters: {}}",
            r#"{{hasKey .metadata.labels "a"}}"#,
            GO,
            "a map of strings",
        ),
        (
            "{git: {repoURL: here, files: [{path: '*One*'}]}}",
            "a",
            "",
            "is not a mapping",
        ),
        (
            &pair("matrix", list, "{list: {elements: [{id: c}]}}"),
            "a{{x}}",
            "",
            "different values",
        ),
        (
            &pair("merge", list, with_values),
            "{{id}}",
            "",
            "the same merge keys",
        ),
        (
            &pair("merge", "{clusters: {values: {a: c}}}", with_values),
            "{{.name}}",
            GO,
            "crashes",
        ),
    ] {
        let faults = generated(generator, name, more).faults;
        let count = faults
            .iter()
            .filter(|it| it.message.contains(message))
            .count();
        assert_eq!(
            count,
            1,
            "{message}: {:?}",
            faults.first().map(|it| &it.message)
        );
    }
}

#[test]
fn what_only_a_cluster_or_a_service_knows_is_no_fault() {
    let strict = "goTemplate: true, goTemplateOptions: [missingkey=error]";
    assert_eq!(
        names("{pullRequest: {github: {}}}", "pr-{{.number}}", strict),
        ["pr-*"]
    );
    assert_eq!(
        names("{clusters: {}}", "{{.metadata.labels.tier}}", strict),
        ["*"]
    );
    assert_eq!(
        names("{clusters: {}}", "a-{{metadata.labels.tier}}", ""),
        ["a-*"]
    );
    let two = "{clusters: {selector: {matchLabels: {a: b}}}}, {clusters: {selector: {matchLabels: {a: c}}}}";
    assert_eq!(names(two, "same", ""), ["same"]);
    assert_eq!(names(two, "{{metadata.labels.a}}", ""), ["b", "c"]);
    // The list may well name every cluster.
    let merge = "{merge: {mergeKeys: [name], generators: [{clusters: {}}, {list: {elements: [{name: a, id: b}]}}]}}";
    assert_eq!(names(merge, "{{.id}}", strict), ["b", "*"]);
}

#[test]
fn a_matrix_of_matrices_is_cut_short() {
    let list = format!("{{list: {{elements: [{}]}}}}", "{},".repeat(200));
    let matrix = |inner: &str| format!("{{matrix: {{generators: [{inner}, {inner}]}}}}");
    let generated = generated(&matrix(&matrix(&list)), "a", "");
    assert!(generated.is_cut_short);
    assert_eq!(generated.owners.len(), MAX_APPLICATIONS);
}
