//! Plants a broken object in a random place of a random repository. It must draw a finding, or the
//! account must name that place as not checked.

use std::path::Path;

use fastrand::Rng;

use crate::common::gitops::{application, application_set, kustomization, repository, settings};
use crate::common::objects::{chart, object};
use crate::common::{Folder, seed_count};

const PLANTED: &str = "apiVersion: v1\nkind: Service\nmetadata:\n  name: planted\n  namespace: default\n\
                       spec:\n  ports:\n  - port: 70000\n";

/// Many of these mean something to discovery, to Flux or to Helm.
const FOLDERS: [&str; 20] = [
    "apps",
    "base",
    "charts",
    "config",
    "crds",
    "docs",
    "drafts",
    "e2e",
    "examples",
    "hack",
    ".hidden",
    "more",
    "node_modules",
    "overlays",
    "pkg",
    "samples",
    "templates",
    "test",
    "testdata",
    "vendor",
];
const FILES: [&str; 8] = [
    "till.yaml",
    "till.yaml",
    "till.yml",
    "till.yaml.tpl",
    ".till.yaml",
    "_till.yaml",
    "values.yaml",
    "patch.yaml",
];

/// Writes one way to deploy `folder`, and gives the folders that it made.
fn add_app(files: &Folder, name: &str, folder: &str, random: &mut Rng) -> Vec<String> {
    let mut made = vec![folder.to_owned()];
    let is_chart = match random.usize(..4) {
        0 => {
            files.write(format!("{folder}/Chart.yaml"), chart(name));
            files.write(format!("{folder}/templates/a.yaml"), settings(name));
            made.push(format!("{folder}/templates"));
            true
        }
        1 => {
            files.write(
                format!("{folder}/kustomization.yaml"),
                "resources:\n- base\n# - till.yaml\n",
            );
            files.write(
                format!("{folder}/base/kustomization.yaml"),
                "resources: [a.yaml]\n",
            );
            files.write(format!("{folder}/base/a.yaml"), settings(name));
            made.push(format!("{folder}/base"));
            false
        }
        _ => {
            files.write(format!("{folder}/a.yaml"), settings(name));
            false
        }
    };
    let owner = match random.usize(..4) {
        0 if is_chart => {
            let source = "sourceRef: {kind: GitRepository, name: flux-system}";
            let spec =
                format!("spec: {{interval: 1h, chart: {{spec: {{chart: ./{folder}, {source}}}}}}}");
            object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                &format!("name: {name}, namespace: flux-system"),
                &spec,
            )
        }
        0 => kustomization(name, folder, ""),
        1 => application(name, folder, "", ""),
        2 => application(name, folder, "", "").replace(
            "path:",
            "directory: {recurse: true, exclude: '*.yml'}, path:",
        ),
        _ => return made,
    };
    files.write(format!("cluster/{name}.yaml"), owner);
    made
}

fn random_repository(random: &mut Rng) -> (Folder, Vec<String>) {
    let files = repository(&[("deploy/a.yaml", &settings("first"))]);
    let mut folders = vec![".".to_owned(), "deploy".to_owned(), "cluster".to_owned()];
    for n in 0..random.usize(1..4) {
        let folder = format!(
            "{}/app{n}",
            random
                .choice(["apps", "apps", "charts", "test", "infra"])
                .unwrap()
        );
        folders.extend(add_app(&files, &format!("app{n}"), &folder, random));
    }
    let extras = [
        ("cluster/generated.yaml", application_set("")),
        (".gitignore", "more\n*.yml\n".to_owned()),
        (".sourceignore", "drafts\n".to_owned()),
        (
            ".kubeorder.yaml",
            "version: 1\nexclude: [drafts, '*.yml']\n".to_owned(),
        ),
        (
            ".kubeorder.yaml",
            "version: 1\nsets: [{paths: [deploy]}]\n".to_owned(),
        ),
        ("go.mod", "module example.com/kiln\n".to_owned()),
        (
            "config/embed.go",
            "package config\n\nvar files embed.FS\n".to_owned(),
        ),
    ];
    for (path, text) in extras {
        if random.u8(..5) == 0 {
            files.write(path, text);
        }
    }
    (files, folders)
}

#[test]
#[ignore = "needs kustomize and helm"]
fn a_broken_object_draws_a_finding_or_its_place_is_in_the_account() {
    let seeds = seed_count(60);
    let (mut found, mut accounted) = (0, 0);
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let (files, folders) = random_repository(&mut random);
        let mut place = Path::new(&folders[random.usize(..folders.len())]).to_owned();
        for _ in 0..random.usize(..3) {
            place.push(random.choice(FOLDERS).unwrap());
        }
        place.push(random.choice(FILES).unwrap());
        let place = place.strip_prefix(".").unwrap_or(&place);
        files.write(place, PLANTED);
        files.git("add --all --force");

        let report = files.json(&[]);
        let is_there =
            |path: &serde_json::Value| path == "." || place.starts_with(path.as_str().unwrap());
        if report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .any(|finding| is_there(&finding["file"]))
        {
            found += 1;
            continue;
        }
        let account = report["coverage"].as_array().unwrap();
        let is_named = account
            .iter()
            .any(|item| item["status"] != "checked" && is_there(&item["path"]));
        assert!(
            is_named,
            "seed {seed}: {} passes unseen:\n{report:#}",
            place.display()
        );
        accounted += 1;
    }
    assert!(
        found > seeds / 10 && accounted > seeds / 10,
        "{found} found and {accounted} accounted for"
    );
}
