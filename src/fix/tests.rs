//! Any folder that has a valid order is fixed, however it is shuffled. `KUBEORDER_SEEDS` sets how
//! often.

use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;

use super::memory::{MemoryFiles, changed, set_of};
use super::*;
use crate::diagnostic::Severity;
use crate::engine;
use crate::set::Applier;

/// An operator and what it needs, each object under a comment of its own.
fn application(n: usize, applier: Applier) -> Vec<String> {
    let pod = format!(
        "{{serviceAccountName: app, containers: [{{name: c, image: i, envFrom: [{{configMapRef: {{name: cm{n}}}}}]}}]}}"
    );
    let version =
        "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    let crd = format!(
        "spec: {{group: g{n}.io, scope: Namespaced, names: {{kind: W, plural: ws}}, versions: [{version}]}}"
    );
    let template = format!("{{metadata: {{labels: {{a: b}}}}, spec: {pod}}}");
    let deployment = format!("spec: {{selector: {{matchLabels: {{a: b}}}}, template: {template}}}");
    let binding = format!(
        "roleRef: {{kind: Role, name: app}}\nsubjects: [{{kind: ServiceAccount, name: app, namespace: ns{n}}}]"
    );
    let inside = |name: &str| format!("{name}\n  namespace: ns{n}");
    let mut objects = vec![
        ("v1", "Namespace", format!("ns{n}"), String::new()),
        (
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            format!("ws.g{n}.io"),
            crd,
        ),
        ("v1", "ServiceAccount", inside("app"), String::new()),
        ("v1", "ConfigMap", inside(&format!("cm{n}")), String::new()),
        (
            "rbac.authorization.k8s.io/v1",
            "Role",
            inside("app"),
            String::new(),
        ),
        (
            "rbac.authorization.k8s.io/v1",
            "RoleBinding",
            inside("app"),
            binding,
        ),
        (
            "apps/v1",
            "Deployment",
            inside(&format!("app{n}-operator")),
            deployment,
        ),
    ];
    let group = format!("g{n}.io/v1");
    objects.push((&group, "W", inside("w"), String::new()));
    objects.push(match applier {
        Applier::Cvo => {
            let status =
                "spec: {}\nstatus: {versions: [{name: operator, version: 0.0.1-snapshot}]}";
            (
                "config.openshift.io/v1",
                "ClusterOperator",
                format!("app{n}"),
                status.to_owned(),
            )
        }
        _ => ("v1", "Pod", inside("pod"), format!("spec: {pod}")),
    });
    let profile =
        "annotations: {include.release.openshift.io/self-managed-high-availability: \"true\"}";
    let mut texts = Vec::new();
    for (api, kind, name, rest) in objects {
        texts.push(format!(
            "# {kind} {n}\napiVersion: {api}\nkind: {kind}\nmetadata:\n  name: {name}\n  {profile}\n{rest}\n"
        ));
    }
    texts
}

fn shuffled(rng: &mut Rng, applications: usize, applier: Applier) -> MemoryFiles {
    let mut objects: Vec<String> = (0..applications)
        .flat_map(|n| application(n, applier))
        .collect();
    rng.shuffle(&mut objects);
    let style = rng.usize(..6);
    let max_documents = rng.usize(1..5);
    let has_folders = applier != Applier::Cvo && rng.bool();
    let lead = if applier == Applier::Cvo && rng.bool() {
        "0000_50_shop_"
    } else {
        ""
    };
    let mut files = MemoryFiles::new();
    while !objects.is_empty() {
        let n = files.len();
        let word = String::from_iter([rng.lowercase(), rng.lowercase()]);
        let name = match style {
            0 => format!("{n:02}_{word}"),
            1 => format!("{:03}-{word}", n * 10),
            2 => format!("{}_{word}", n * 3),
            3 => format!("{:02}_{word}{n}", n / 3),
            4 => format!("{n:02}"),
            _ => format!("{word}{n}"),
        };
        let folder = if has_folders {
            ["", "a/", "b/", "b/c/", "1_d/"][rng.usize(..5)]
        } else {
            ""
        };
        let documents =
            objects.split_off(objects.len().saturating_sub(rng.usize(1..=max_documents)));
        files.insert(
            format!("{folder}{lead}{name}.yaml").into(),
            documents.join("---\n"),
        );
    }
    files
}

fn documents(files: &MemoryFiles) -> Vec<&str> {
    let mut documents: Vec<&str> = files
        .values()
        .flat_map(|text| text.split("---\n"))
        .collect();
    documents.sort_unstable();
    documents
}

/// Returns how many renames the helps of the set's findings name.
fn advised_renames_are_made(set: &Set, catalog: &Catalog, changes: &[Change]) -> u64 {
    static RENAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:rename |\n  )(\S+) (?:to|→) ([^\s,]+)").unwrap());
    let mut findings = engine::check(set, catalog).diagnostics;
    FixAdvice::work_out(set, catalog, &InMemory, &findings).apply(&mut findings);
    let mut advised = 0;
    for help in findings.iter().filter_map(|found| found.help.as_deref()) {
        for rename in RENAME.captures_iter(help) {
            assert!(
                changes
                    .iter()
                    .any(|change| is_rename(change, &rename[1], &rename[2])),
                "{}",
                &rename[0]
            );
            advised += 1;
        }
    }
    advised
}

fn is_rename(change: &Change, old: &str, new: &str) -> bool {
    matches!(&change.action, Action::Rename { from, to, .. } if from.ends_with(old) && to.ends_with(new))
}

/// The message and the help of each error and warning that is on by default.
fn faults(outcome: &Outcome) -> Vec<(String, Option<String>)> {
    outcome
        .diagnostics
        .iter()
        .filter(|found| found.severity > Severity::Note && found.rule.is_on_by_default())
        .map(|found| (found.message.clone(), found.help.clone()))
        .collect()
}

fn fixes_every_shuffle(applier: Applier) {
    let catalog = Catalog::load(set_of(&MemoryFiles::new(), applier).target, &[]).unwrap();
    let seeds = std::env::var("KUBEORDER_SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    let mut repaired = 0;
    let mut advised = 0;
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let applications = rng.usize(1..4);
        let before = shuffled(rng, applications, applier);
        let repair = plan(&set_of(&before, applier), &catalog, &InMemory, |_| true);
        let after = changed(before.clone(), &repair.changes);
        let set = set_of(&after, applier);
        assert_eq!(
            faults(&repair.outcome),
            [],
            "seed {seed}: {:?}",
            after.keys()
        );
        assert_eq!(faults(&engine::check(&set, &catalog)), [], "seed {seed}");
        assert_eq!(documents(&before), documents(&after), "seed {seed}");
        advised += advised_renames_are_made(&set_of(&before, applier), &catalog, &repair.changes);
        assert!(
            plan(&set, &catalog, &InMemory, |_| true).changes.is_empty(),
            "seed {seed}"
        );
        repaired += u64::from(before != after);
    }
    assert!(
        repaired > seeds * 3 / 4 && advised > seeds,
        "{repaired} repaired, {advised} renames advised"
    );
}

#[test]
fn any_shuffle_is_fixed_for_a_script() {
    fixes_every_shuffle(Applier::Sequential);
}

#[test]
fn any_shuffle_is_fixed_for_the_cvo() {
    fixes_every_shuffle(Applier::Cvo);
}

#[test]
fn one_finding_is_fixed_alone() {
    let [first, second] = [0, 1].map(|n| application(n, Applier::Sequential));
    let texts = [&first[2], &first[0], &second[2], &second[0]];
    let files: MemoryFiles = (1..)
        .zip(texts)
        .map(|(n, text)| (format!("{n}0_x.yaml").into(), text.clone()))
        .collect();
    let set = set_of(&files, Applier::Sequential);
    let catalog = Catalog::load(set.target, &[]).unwrap();
    let mut findings = engine::check(&set, &catalog).diagnostics;
    findings.retain(may_fix);
    let after = changed(files, &plan_one(&set, &catalog, &InMemory, &findings[1]));
    assert!(
        after
            .keys()
            .eq(["10_x.yaml", "20_x.yaml", "25_x.yaml", "30_x.yaml"].map(Path::new)),
        "{after:?}"
    );
}
