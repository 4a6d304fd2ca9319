//! The action, run by `act` against a release in a scratch folder.
#![cfg(target_os = "linux")]

mod comment;
mod runner;

use crate::common::{Folder, Run, programs};
use serde_json::{Value, json};

const RELEASE: &str = "server/owner/kubeorder/releases/download/v1.2.3";
const ARCHIVE: &str = "kubeorder-x86_64-unknown-linux-gnu.tar.gz";

fn bash(machine: &Folder, script: &str) -> Run {
    let mut bash = programs::command("bash");
    bash.args(["-ec", script])
        .current_dir(machine.path())
        .env("PROJECT", env!("CARGO_MANIFEST_DIR"));
    bash.output().unwrap().into()
}

/// The action's scripts beside a crate that builds in a moment, and the examples as the workspace.
fn machine() -> Folder {
    let machine = Folder::new([
        (
            "source/Cargo.toml",
            "[package]\nname = \"kubeorder\"\nversion = \"1.2.3\"\nrust-version = \"1.56\"\n",
        ),
        (
            "source/Cargo.lock",
            "version = 3\n\n[[package]]\nname = \"kubeorder\"\nversion = \"1.2.3\"\n",
        ),
        (
            "source/src/main.rs",
            r#"fn main() { println!("built from source"); }"#,
        ),
        ("source/schemas/table", ""),
        ("source/docs/rules/page.md", ""),
        ("workspace/.git/HEAD", ""),
        (
            "workspace/.cargo/config.toml",
            "the build must not read this",
        ),
    ]);
    assert_eq!(
        bash(
            &machine,
            r#"cp -R "$PROJECT/action" source; cp -R "$PROJECT"/examples/shop* workspace"#
        )
        .status,
        0
    );
    machine
}

/// A machine whose server has a release in which `kubeorder` is this script.
fn releasing(script: &str) -> Folder {
    let machine = machine();
    machine.write("kubeorder", format!("#!/bin/sh\n{script}\n"));
    let pack =
        format!("chmod +x kubeorder; mkdir -p {RELEASE}; tar -czf {RELEASE}/{ARCHIVE} kubeorder");
    assert_eq!(
        bash(
            &machine,
            &format!("{pack}; source/action/seal.sh v1.2.3 {RELEASE}")
        )
        .status,
        0
    );
    machine
}

fn released() -> Folder {
    releasing(&format!(
        "exec '{}' \"$@\"",
        env!("CARGO_BIN_EXE_kubeorder")
    ))
}

#[test]
fn no_script_holds_an_expression() {
    for step in runner::action()["runs"]["steps"].as_array().unwrap() {
        assert!(!step["run"].to_string().contains("${{"), "{step}");
    }
}

#[test]
#[ignore = "needs act"]
fn errors_give_annotations_a_summary_and_sarif() {
    let machine = released();
    let job = runner::run(
        &machine,
        &[
            ("working-directory", "shop"),
            ("sarif-file", "out/a b.sarif"),
        ],
    );
    assert_eq!(
        (job.has_passed, job.exit_code.as_str()),
        (false, "1"),
        "{}",
        job.log
    );
    assert!(
        job.log
            .contains("\n::error title=kubeorder (namespace-order),file=shop/110_settings.yaml,"),
        "{}",
        job.log
    );
    assert!(
        job.summary
            .contains("**namespace-order** at `shop/110_settings.yaml:"),
        "{}",
        job.summary
    );
    let sarif: Value = serde_json::from_str(&machine.read("after/out/a b.sarif")).unwrap();
    assert_eq!(
        sarif["runs"][0]["results"].as_array().unwrap().len(),
        job.summary.matches("\n- **").count()
    );
}

#[test]
#[ignore = "needs act"]
fn inputs_reach_the_check() {
    let machine = released();
    let ordered = "shop/99_namespace.yaml\r\n\n  shop-fixed/110_settings.yaml\n";
    let job = runner::run(
        &machine,
        &[
            ("paths", ordered),
            ("applier", "kubectl"),
            ("summary", "false"),
        ],
    );
    assert!(
        job.exit_code == "0" && job.log.contains("Applier: kubectl") && job.summary.is_empty(),
        "{}",
        job.log
    );
}

#[test]
#[ignore = "needs act"]
fn a_warning_fails_the_step_only_on_request() {
    let machine = released();
    let warned = ("paths", "shop-fixed/110_settings.yaml");
    let strict = ("fail-on", "warning");
    assert_eq!(runner::run(&machine, &[warned]).exit_code, "0");
    assert_eq!(runner::run(&machine, &[warned, strict]).exit_code, "1");
    assert_eq!(
        runner::run(
            &machine,
            &[warned, strict, ("existing", "shop/99_namespace.yaml")]
        )
        .exit_code,
        "0"
    );
    assert_eq!(
        runner::run(
            &machine,
            &[
                warned,
                strict,
                ("args", "--existing\nshop/99_namespace.yaml")
            ]
        )
        .exit_code,
        "0"
    );
}

#[test]
#[ignore = "needs act"]
fn a_pull_request_is_compared_with_its_base_which_a_shallow_checkout_lacks() {
    let machine = released();
    machine.write(
        "origin/binding.yaml",
        crate::common::objects::binding("support", "view", "default").replace("shop", "default"),
    );
    machine.write("base-ref", "main");
    let history = "cd origin; git() { command git -c user.name=t -c user.email=t@example.com \"$@\"; }
        git init -qb main; git add .; git commit -qm base; git switch -qc topic
        sed -i.old s/view/edit/ binding.yaml; rm *.old; git commit -qam edit
        for n in 1 2 3; do git commit -qm more --allow-empty; done
        cd ..; rm -rf workspace; git clone -q --depth 1 --branch topic \"file://$PWD/origin\" workspace";
    assert_eq!(bash(&machine, history).status, 0);
    assert_eq!(runner::run(&machine, &[("since", "none")]).exit_code, "0");

    let job = runner::run(&machine, &[]);
    assert!(
        job.exit_code == "1" && job.log.contains("(update-refused),file=binding.yaml"),
        "{}",
        job.log
    );
    assert!(
        job.summary.contains("**Objects: 0 to create, 1 to change,"),
        "{}",
        job.summary
    );

    machine.write("base-ref", "absent");
    let job = runner::run(&machine, &[]);
    assert!(
        job.exit_code == "2"
            && job
                .log
                .contains("::error title=kubeorder::The change cannot be"),
        "{}",
        job.log
    );

    // A merge queue names no branch, only the commit that the queue stands on.
    machine.remove("base-ref");
    assert_eq!(runner::run(&machine, &[]).exit_code, "0");
    bash(
        &machine,
        "git -C origin rev-parse main | tr -d '\\n' >queue-base",
    );
    let job = runner::run(&machine, &[]);
    assert!(
        job.exit_code == "1" && job.log.contains("(update-refused),file=binding.yaml"),
        "{}",
        job.log
    );
}

#[test]
#[ignore = "needs act and kustomize"]
fn a_bump_is_compared_with_what_the_base_s_lock_pins() {
    let machine = released();
    machine.write("base/kustomization.yaml", "resources: [binding.yaml]\n");
    machine.write(
        "base/binding.yaml",
        crate::common::objects::binding("support", "view", "default").replace("shop", "default"),
    );
    machine.write("base-ref", "main");
    let history = format!(
        "git() {{ command git -c user.name=t -c user.email=t@example.com \"$@\"; }}; top=$PWD
        cd base; git init -qb main; git add .; git commit -qm one; git tag v1
        sed -i s/view/edit/ binding.yaml; git commit -qam two; git tag v2
        mkdir ../origin; cd ../origin; git init -qb main
        use() {{ echo \"resources: ['file://$top/base?ref=$1']\" >kustomization.yaml
          XDG_CACHE_HOME=$top/elsewhere '{}' sync; git add .; git commit -qm $1; }}
        use v1; git switch -qc topic; use v2
        clone() {{ rm -rf $top/workspace; git clone -q --depth 1 --branch $1 file://$top/origin $top/workspace; }}",
        env!("CARGO_BIN_EXE_kubeorder")
    );
    assert_eq!(bash(&machine, &format!("{history}; clone topic")).status, 0);
    let is_refused = || runner::run(&machine, &[]).log.contains("(update-refused)");
    assert!(is_refused());

    // The cache that another lock has left will do.
    bash(
        &machine,
        "mv caches/kubeorder-synced-* caches/kubeorder-synced-other; rm -rf base",
    );
    assert!(is_refused());
}

#[test]
#[ignore = "needs act"]
fn a_bad_input_is_named_and_never_run() {
    let machine = released();
    let hostile = "--$(touch ran); `touch ran` * ##[error]\n::warning::x";
    for input in [
        "paths",
        "working-directory",
        "applier",
        "platform",
        "kubernetes-version",
        "args",
        "summary",
    ] {
        let job = runner::run(&machine, &[(input, hostile)]);
        let said: Vec<&str> = job.log.lines().skip(1).collect();
        assert!(
            job.exit_code == "2" && said.len() == 1,
            "{input}: {}",
            job.log
        );
        assert!(
            said[0].starts_with("::error title=kubeorder::") && said[0].contains("$(touch ran)"),
            "{}",
            job.log
        );
        assert!(!machine.path().join("after/ran").exists());
    }
}

#[test]
#[ignore = "needs act"]
fn an_archive_that_cannot_be_verified_is_refused() {
    for (damage, said) in [
        (format!("echo >>{ARCHIVE}"), "but the release lists"),
        (": >SHA256SUMS".into(), "lists none"),
        ("rm SHA256SUMS".into(), "cannot be verified"),
    ] {
        let machine = releasing("touch \"$GITHUB_WORKSPACE/ran\"");
        bash(&machine, &format!("cd {RELEASE}; {damage}"));
        let job = runner::run(&machine, &[]);
        assert!(!job.has_passed && job.log.contains(said), "{}", job.log);
        assert!(!machine.path().join("after/ran").exists());
    }
}

#[test]
#[ignore = "needs act"]
fn with_no_release_it_builds_once_for_each_source() {
    let machine = machine();
    let builds = || {
        let job = runner::run(&machine, &[]);
        assert!(
            job.has_passed && job.log.contains("built from source"),
            "{}",
            job.log
        );
        !job.log.contains("Using the cached build")
    };
    assert!(builds() && !builds());
    machine.write("source/docs/rules/page.md", "changed");
    assert!(builds());
}

#[test]
#[ignore = "needs act"]
fn a_release_that_does_not_fit_is_passed_over() {
    let later_commit = released();
    later_commit.write("source/schemas/table", "changed");
    for (machine, said) in [
        (later_commit, "other source"),
        (releasing("exit 127"), "does not run"),
    ] {
        let job = runner::run(&machine, &[]);
        assert!(
            job.log.contains(said) && job.log.contains("built from source"),
            "{}",
            job.log
        );
    }
}

#[test]
#[ignore = "needs act and kustomize"]
fn with_a_lock_it_syncs_once_and_then_has_the_cache() {
    let machine = released();
    machine.write("base/kustomization.yaml", "resources: [namespace.yaml]\n");
    machine.write(
        "base/namespace.yaml",
        crate::common::objects::namespace("Shop"),
    );
    let setup = format!(
        "cd base; git init -qb main; git add .; git -c user.name=t -c user.email=t@example.com commit -qm base; cd ..
        rm -rf workspace/shop*; echo \"resources: ['file://$PWD/base?ref=main']\" >workspace/kustomization.yaml
        rm -rf workspace/.git; cd workspace; git init -q; XDG_CACHE_HOME=$PWD/../elsewhere '{}' sync",
        env!("CARGO_BIN_EXE_kubeorder")
    );
    assert_eq!(bash(&machine, &setup).status, 0);
    let sees_the_base = |inputs| {
        runner::run(&machine, inputs)
            .log
            .contains("(invalid-value)")
    };
    assert!(!sees_the_base(&[("sync", "false")]));
    assert!(sees_the_base(&[]));
    machine.remove("base");
    assert!(sees_the_base(&[]));
}

#[test]
#[ignore = "needs act"]
fn a_missing_renderer_is_asked_for_and_the_other_sets_are_reported() {
    let machine = releasing(&format!(
        "PATH=/absent exec '{}' \"$@\"",
        env!("CARGO_BIN_EXE_kubeorder")
    ));
    machine.write(
        "workspace/chart/Chart.yaml",
        "{apiVersion: v2, name: a, version: 1.0.0}",
    );
    let job = runner::run(&machine, &[]);
    assert_eq!(job.exit_code, "2");
    assert!(
        job.log.contains("azure/setup-helm") && job.summary.contains("namespace-order"),
        "{}",
        job.log
    );
}

#[test]
#[ignore = "needs bash"]
fn a_tag_must_name_the_version() {
    let run = bash(&machine(), "source/action/seal.sh v9.9.9 .");
    assert!(run.status == 2 && run.stdout.contains("version 1.2.3"));
}

/// actionlint reads the steps of workflows alone, so the action's are put in one.
#[test]
#[ignore = "needs actionlint"]
fn the_steps_pass_actionlint() {
    let action = runner::action();
    let inputs = action["inputs"]
        .as_object()
        .unwrap()
        .keys()
        .map(|name| (name.clone(), json!({"type": "string"})));
    let job = json!({"runs-on": "ubuntu-24.04", "steps": action["runs"]["steps"]});
    let workflow = json!({"on": {"workflow_call": {"inputs": inputs.collect::<Value>()}}, "jobs": {"action": job}});
    let run = bash(
        &Folder::new([("steps.yml", workflow.to_string())]),
        "actionlint steps.yml",
    );
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}
