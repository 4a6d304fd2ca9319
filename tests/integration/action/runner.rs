//! Runs the documented workflow with `act`, on this machine and with no network. Other people's
//! actions have stand-ins.

use serde_json::{Value, json};

use crate::common::{Folder, programs};

/// The server's cache is the folder `caches` of the machine.
const RESTORE: &str = r#"
    if [ -d "$CACHES/$KEY" ]; then cp -R "$CACHES/$KEY" "$FOLDER"; echo cache-hit=true >>"$GITHUB_OUTPUT"
    elif [ -n "$PREFIX" ]; then for other in "$CACHES/$PREFIX"*; do [ ! -d "$other" ] || cp -RT "$other" "$FOLDER"; done
    fi"#;
const SAVE: &str = r#"mkdir -p "$CACHES"; cp -R "$FOLDER" "$CACHES/$KEY""#;
const CHECKOUT: &str = r#"cp -R "$MACHINE/workspace/." ."#;
/// Keeps what a test looks at, since `act` removes the workspace.
const LAST_STEP: &str =
    r#"echo "$CODE" >"$MACHINE/exit-code"; rm -rf "$MACHINE/after"; cp -R . "$MACHINE/after""#;

const GITHUB_API: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/integration/action/github_api.py"
);

pub fn action() -> Value {
    serde_yaml::from_str(include_str!("../../../action.yml")).unwrap()
}

pub struct Job {
    pub has_passed: bool,
    pub log: String,
    pub summary: String,
    pub exit_code: String,
}

fn stand_in(script: &str) -> String {
    let env = json!({"KEY": "${{ inputs.key }}", "PREFIX": "${{ inputs.restore-keys }}", "FOLDER": "${{ inputs.path }}"});
    let outputs = json!({"cache-hit": {"value": "${{ steps.own.outputs.cache-hit }}"}});
    let runs = json!({"using": "composite", "steps": [{"id": "own", "shell": "bash", "run": script, "env": env}]});
    json!({"name": "stand-in", "inputs": {"key": {}, "restore-keys": {}, "path": {}}, "outputs": outputs, "runs": runs})
        .to_string()
}

fn workflow(inputs: &[(&str, &str)]) -> Value {
    let page = include_str!("../../../docs/github-action.md");
    let text = page
        .split("```yaml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    // `act` does a checkout of its own for that very name.
    let text = text
        .replace("OWNER", "owner")
        .replace("actions/checkout", "stand-in/checkout");
    let mut workflow: Value = serde_yaml::from_str(&text).unwrap();
    let steps = workflow["jobs"]["kubeorder"]["steps"]
        .as_array_mut()
        .unwrap();
    steps[1]["id"] = "kubeorder".into();
    steps[1]["with"] = inputs.iter().map(|(name, value)| (*name, *value)).collect();
    steps
        .push(json!({"if": "always()", "run": LAST_STEP, "env": {"CODE": "${{ steps.kubeorder.outputs.exit-code }}"}}));
    workflow
}

/// Runs a job on a machine that has the folders `source` (the action), `server` and `workspace`.
/// The pull request's base is in the file `base-ref`, or a merge queue's in `queue-base`. The
/// workspace as the job leaves it is in `after`. With a file `github.json`, GitHub's API has a
/// stand-in, which keeps its state there.
pub fn run(machine: &Folder, inputs: &[(&str, &str)]) -> Job {
    let at = |path: &str| machine.path().join(path).display().to_string();
    let (workflow, read) = (workflow(inputs), |name| {
        std::fs::read_to_string(at(name)).unwrap_or_default()
    });
    machine.write("source/action.yml", include_str!("../../../action.yml"));
    machine.write("act/workflow.yml", workflow.to_string());
    let (event, payload) = match read("queue-base") {
        base if base.is_empty() => (
            "pull_request",
            json!({"number": 7, "base": {"ref": read("base-ref")}}),
        ),
        base => ("merge_group", json!({"base_sha": base})),
    };
    machine.write("act/event.json", json!({event: payload}).to_string());
    for (folder, script) in [
        ("cache/restore", RESTORE),
        ("cache/save", SAVE),
        ("checkout", CHECKOUT),
    ] {
        machine.write(format!("stand-ins/{folder}/action.yml"), stand_in(script));
    }
    let action = action();
    let cache = action["runs"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|step| step["uses"].as_str())
        .unwrap();
    let checkout = workflow["jobs"]["kubeorder"]["steps"][0]["uses"]
        .as_str()
        .unwrap();
    let repositories = [
        ("owner/kubeorder@main".to_owned(), at("source")),
        (cache.replace("/restore", ""), at("stand-ins/cache")),
        (checkout.to_owned(), at("stand-ins/checkout")),
    ];
    let server = format!("file://{}", at("server"));
    let variables = [
        ("MACHINE", at("")),
        ("CACHES", at("caches")),
        ("GITHUB_SERVER_URL", server.clone()),
        ("GITHUB_API_URL", "http://127.0.0.1:8080".to_owned()),
        ("GITHUB_REPOSITORY", "team/fleet".to_owned()),
        ("no_proxy", "127.0.0.1".to_owned()),
    ];

    let mut act = programs::command("unshare");
    act.args(["--map-root-user", "--net"]);
    if !read("github.json").is_empty() {
        act.args(["python3", GITHUB_API, &at("github.json")]);
    }
    act.args(["act", event, "--json", "--no-cache-server"]);
    act.arg("--secret=GITHUB_TOKEN=workflow-token");
    act.args([
        "--workflows=workflow.yml",
        "--eventpath=event.json",
        "--platform=ubuntu-latest=-self-hosted",
    ]);
    act.args(
        repositories.map(|(name, folder)| format!("--local-repository={server}/{name}={folder}")),
    );
    act.args(variables.map(|(name, value)| format!("--env={name}={value}")));
    act.current_dir(at("act"))
        .env("XDG_CACHE_HOME", machine.cache())
        .env("XDG_CONFIG_HOME", machine.cache());
    let output = act.env("ACT_DISABLE_VERSION_CHECK", "1").output().unwrap();

    let (mut log, mut summary) = (String::new(), String::new());
    let stdout = String::from_utf8(output.stdout).unwrap();
    for event in stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        match event["command"].as_str() {
            // A step of a composite action has its summary logged twice.
            Some("summary") => event["content"].as_str().unwrap().clone_into(&mut summary),
            Some("error" | "warning" | "notice") => log += event["raw"].as_str().unwrap(),
            _ if event["raw_output"] == true => log += event["msg"].as_str().unwrap(),
            _ => {}
        }
    }
    assert!(
        !log.is_empty(),
        "no step ran: {stdout}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Job {
        has_passed: output.status.success(),
        log,
        summary,
        exit_code: read("exit-code").trim().to_owned(),
    }
}
