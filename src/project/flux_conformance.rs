//! Renders seeded random repositories, and compares the objects with those of
//! `flux build kustomization`.
//!
//! It is not in `tests/`, since no command prints a rendering. `KUBEORDER_SEEDS` sets how many
//! repositories there are.

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::config::Flags;
use crate::diagnostic::Rule;
use crate::kube::manifest::Object;
use crate::project::Project;
use crate::system::Files;
use crate::yaml;

const EXPRESSIONS: &[&str] = &[
    "${HOST}",
    "$HOST",
    "$$HOST",
    "$${HOST}",
    "$$${HOST}",
    "${#HOST}",
    "${HOST^}",
    "${HOST^^}",
    "${TEAM,}",
    "${TEAM,,}",
    "${COUNT}",
    "${FLAG}",
    "${EMPTY}",
    "${EMPTY:=a}",
    "${NONE:=b c}",
    "${NONE:-${TEAM}}",
    "${NONE=x${HOST:0:4}y}",
    "${NONE:+d}",
    "${HOST:?e}",
    "${NONE:=}",
    "${NONE:=$$}",
    "${HOST:5}",
    "${HOST:${COUNT}:4}",
    "${HOST:40}",
    "${HOST:x}",
    "${HOST#*.}",
    "${HOST##*.}",
    "${HOST%.*}",
    "${HOST%%.*}",
    "${HOST#[r-t]?}",
    "${HOST%[r-t]}",
    "${HOST/./-}",
    "${HOST//./\\/}",
    "${HOST//e/}",
    "${HOST/#shop/${TEAM}}",
    "${HOST/%test/z}",
    "${HOST/#shop/}",
    "${LINES}",
    "-",
    " ",
];

/// Each of these fails a build, if it is substituted.
const FAULTS: &[&str] = &[
    "${NONE}",
    "${HOST:=${NONE}}",
    "${list[@]}",
    "${HOST-a}",
    "${}",
    "${a.b}",
];

struct Generator<'a> {
    random: Rng,
    root: &'a Path,
}

impl Generator<'_> {
    fn write(&self, path: &str, contents: &Value) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, serde_yaml::to_string(contents).unwrap()).unwrap();
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        self.random.choice(choices).unwrap()
    }

    /// `base`, with about a third of the fields of `optional`.
    fn some_of(&mut self, mut base: Value, optional: Value) -> Value {
        let Value::Object(fields) = optional else {
            panic!("the optional fields are no mapping")
        };
        for (key, value) in fields {
            if self.random.u8(..3) == 0 {
                base[key] = value;
            }
        }
        base
    }

    fn text(&mut self) -> String {
        let fault = if self.random.u8(..60) == 0 {
            self.pick(FAULTS)
        } else {
            ""
        };
        (0..self.random.usize(1..4))
            .map(|_| self.pick(EXPRESSIONS))
            .collect::<String>()
            + fault
    }

    fn config_map(&mut self, name: &str) -> Value {
        let switch = json!({"kustomize.toolkit.fluxcd.io/substitute": self.pick(&["disabled", "enabled", "enabled"])});
        let optional = json!({"namespace": "written", "labels": switch, "annotations": {"note": "a\n\nb", "team": "own"}});
        let data = json!({"a": format!("x{}x", self.text()), "b": self.pick(&["${COUNT}", "${FLAG}", "${EMPTY}", "yes!"]),
            "script": format!("echo {}\necho {}\n", self.text(), self.text())});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": self.some_of(json!({"name": name}), optional), "data": data})
    }

    fn patch(&mut self, by: &str) -> Value {
        let operations =
            json!([{"op": "add", "path": "/spec/template/spec/hostname", "value": by}]).to_string();
        let merge = format!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec: {{serviceName: {by}}}\n"
        );
        match self.random.u8(..3) {
            0 => json!([{"patch": merge}]),
            _ => {
                json!([{"patch": operations, "target": {"kind": "Deployment", "name": self.pick(&["web", "app-web", ".*"])}}])
            }
        }
    }

    fn kustomization(&mut self, by: &str, required: Value) -> Value {
        let optional = json!({
            "namespace": by, "namePrefix": format!("{by}-"), "nameSuffix": format!("-{by}"), "patches": self.patch(by),
            "labels": [{"pairs": {"team": by}, "includeSelectors": self.random.bool()}], "commonAnnotations": {"by": by},
            "images": [{"name": "web", "newTag": by}], "replicas": [{"name": "web", "count": 3}],
            "configMapGenerator": [{"name": format!("made-{by}"), "literals": ["host=${HOST}"], "files": ["../shared.txt"]}],
        });
        self.some_of(required, optional)
    }

    fn repository(&mut self) {
        std::fs::create_dir(self.root.join(".git")).unwrap();
        self.write("shared.txt", &json!("text"));
        let container = json!({"name": "main", "image": "web:1", "envFrom": [{"configMapRef": {"name": "made-app"}}]});
        let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
            "spec": {"template": {"spec": {"containers": [container]}}}});
        for (path, name) in [
            ("app/settings.yaml", "settings"),
            ("app/more/extra.yml", "extra"),
            ("part/cache.yaml", "cache"),
        ] {
            let object = self.config_map(name);
            self.write(path, &object);
        }
        let component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "resources": ["cache.yaml"]});
        let component = self.kustomization("part", component);
        self.write("part/kustomization.yaml", &component);

        if self.random.u8(..4) == 0 {
            self.write("app/web.yaml", &deployment);
            if self.random.bool() {
                self.write(
                    "app/more/kustomization.yaml",
                    &json!({"resources": ["extra.yml"], "namePrefix": "more-"}),
                );
            }
        } else {
            self.write("base/web.yaml", &deployment);
            let base = self.kustomization("base", json!({"resources": ["web.yaml"]}));
            self.write("base/kustomization.yaml", &base);
            self.write(
                "app/paused.yaml",
                &json!([{"op": "add", "path": "/spec/paused", "value": true}]),
            );
            let pause = json!({"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "pause"},
                "path": "paused.yaml", "target": {"kind": "Deployment"}});
            self.write("app/more/pause.yaml", &pause);
            let own = self.kustomization("app", json!({"resources": ["../base", "settings.yaml"]}));
            let optional = json!({"transformers": ["more/pause.yaml"], "misspelt": true, "commonLabels": {"tier": 2}});
            let own = self.some_of(own, optional);
            self.write("app/kustomization.yaml", &own);
        }

        let variables = json!({"HOST": "shop.example.test", "TEAM": "TeaPot", "COUNT": "2", "FLAG": "true", "EMPTY": "", "LINES": "a\nb\n"});
        let components = ["../part", self.pick(&["../absent", "../missing"])]
            [..self.random.usize(1..3)]
            .to_vec();
        let optional = json!({
            "targetNamespace": "flux", "namePrefix": "flux-", "nameSuffix": "-flux", "patches": self.patch("flux"),
            "components": components,
            "ignoreMissingComponents": true, "images": [{"name": "web", "newName": "example.test/web", "newTag": "flux"}],
            "commonMetadata": {"labels": {"team": "flux"}, "annotations": {"note": "${HOST}", "on": "true"}},
        });
        let mut spec = self.some_of(json!({"path": "./app", "interval": "10m", "prune": true, "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}), optional);
        match self.random.u8(..6) {
            0 => {}
            1 => spec["postBuild"] = json!({"substitute": {}}),
            _ => spec["postBuild"] = json!({"substitute": variables}),
        }
        let metadata = json!({"name": "app", "namespace": "flux-system"});
        let owner = json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec});
        self.write("cluster/app.yaml", &owner);
    }
}

/// In one order, and without the labels by which Flux knows its own.
fn comparable(objects: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut objects: Vec<Value> = objects.collect();
    for metadata in objects.iter_mut().map(|object| &mut object["metadata"]) {
        let mut labels = metadata["labels"].as_object().cloned().unwrap_or_default();
        labels.retain(|key, _| !key.starts_with("kustomize.toolkit.fluxcd.io/name"));
        metadata["labels"] = labels.into();
    }
    objects.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
    objects
}

/// The objects, or why there are none.
fn ours(root: &Path) -> Result<Vec<Value>, String> {
    let flags = Flags {
        paths: vec![root.join("app")],
        ..Flags::default()
    };
    let project = Project::open(root, &flags, Files::default()).unwrap();
    let set = project
        .load()
        .into_iter()
        .find(|(entry, _)| entry.settings.paths == flags.paths)
        .unwrap()
        .1
        .unwrap();
    assert!(set.is_checked(), "kustomize is not on PATH");
    let mut problems = set
        .problems()
        .chain(set.files().flat_map(|file| &file.problems));
    if let Some(problem) = problems.find(|problem| {
        matches!(
            problem.rule,
            Rule::BuildFailed | Rule::UnsetVariable | Rule::YamlSyntax
        )
    }) {
        return Err(problem.message.clone());
    }
    Ok(comparable(
        set.files()
            .flat_map(|file| &file.objects)
            .map(|object: &Object| object.root.to_json()),
    ))
}

fn theirs(root: &Path) -> Result<Vec<Value>, String> {
    let mut flux = Command::new("flux");
    flux.args([
        "build",
        "kustomization",
        "app",
        "--dry-run",
        "--strict-substitute",
        "--path=app",
    ]);
    flux.arg("--kustomization-file=cluster/app.yaml")
        .current_dir(root)
        .env("KUBECONFIG", root.join("no-cluster"));
    let output = flux.output().expect("flux is on PATH");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(comparable(
        yaml::roots(&String::from_utf8_lossy(&output.stdout))
            .filter(yaml::Node::is_mapping)
            .map(|root| root.to_json()),
    ))
}

#[test]
#[ignore = "needs kustomize and flux"]
fn a_rendering_equals_that_of_flux_build() {
    let seeds = std::env::var("KUBEORDER_SEEDS").map_or(25, |seeds| seeds.parse().unwrap());
    let (mut built, mut differences) = (0, Vec::new());
    for seed in 0..seeds {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        Generator {
            random: Rng::with_seed(seed),
            root: &root,
        }
        .repository();
        match (ours(&root), theirs(&root)) {
            (Ok(ours), Ok(theirs)) if ours == theirs => built += 1,
            (Err(_), Err(_)) => {}
            (ours, theirs) => {
                let [ours, theirs] = [ours, theirs].map(|result| {
                    result.map_or_else(|why| why, |objects| json!(objects).to_string())
                });
                differences.push(format!(
                    "seed {seed}, kept in {}\nours: {ours}\nflux: {theirs}",
                    folder.keep().display()
                ));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
    assert!(
        built * 2 > seeds,
        "only {built} of {seeds} repositories build"
    );
}
