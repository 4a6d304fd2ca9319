//! `comment: true`, against a stand-in for GitHub's API.

use serde_json::{Value, json};

use super::{bash, released, runner};
use crate::common::Folder;
use crate::common::objects::{binding, object};

const INPUTS: [(&str, &str); 2] = [("comment", "true"), ("summary", "false")];

fn prices(tea: &str) -> String {
    let data = format!("data: {{tea: '{tea}'}}");
    object("v1", "ConfigMap", "name: prices, namespace: default", &data)
}

fn support(role: &str) -> String {
    binding("support", role, "default").replace("shop", "default")
}

/// A machine whose workspace is a clone of a repository with a ConfigMap and a RoleBinding.
fn pull_request(may_write: bool) -> Folder {
    let machine = released();
    machine.write("origin/prices.yaml", prices("1"));
    machine.write("origin/support.yaml", support("view"));
    machine.write("base-ref", "main");
    let history = "cd origin; git init -qb main; git add .
        git -c user.name=t -c user.email=t@example.com commit -qm base
        cd ..; rm -rf workspace; git clone -q \"file://$PWD/origin\" workspace";
    assert_eq!(bash(&machine, history).status, 0);
    set_comments(&machine, may_write, &[]);
    machine
}

fn set_comments(machine: &Folder, may_write: bool, comments: &[Value]) {
    let state = json!({"may_write": may_write, "comments": comments});
    machine.write("github.json", state.to_string());
}

fn comments(machine: &Folder) -> Vec<Value> {
    let state: Value = serde_json::from_str(&machine.read("github.json")).unwrap();
    state["comments"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs act, jq and python3"]
fn one_comment_follows_the_pull_request() {
    let machine = pull_request(true);
    runner::run(&machine, &INPUTS);
    assert_eq!(comments(&machine).len(), 0, "no object changes yet");

    machine.write("workspace/prices.yaml", prices("2"));
    let job = runner::run(&machine, &INPUTS);
    let [own] = &comments(&machine)[..] else {
        panic!("{}", job.log)
    };
    assert!(own["body"].as_str().unwrap().contains("+ tea: \"2\""));
    assert!(job.has_passed && job.summary.is_empty(), "{}", job.log);

    // It is on the second page now, after a hundred copies by someone else.
    let copy = |id| json!({"id": id, "body": own["body"], "user": {"login": "a", "type": "User"}});
    let mut thread: Vec<Value> = (100..200).map(copy).collect();
    thread.push(own.clone());
    set_comments(&machine, true, &thread);
    machine.write("workspace/support.yaml", support("edit"));
    let job = runner::run(&machine, &INPUTS);
    let after = comments(&machine);
    assert_eq!((after.len(), &after[..100]), (101, &thread[..100]));
    let body = after[100]["body"].as_str().unwrap();
    assert!(
        body.contains("The check fails.") && body.contains("error: update-refused"),
        "{body}"
    );
    assert!(!job.has_passed && job.exit_code == "1", "{}", job.log);

    assert_eq!(bash(&machine, "git -C workspace checkout -q .").status, 0);
    runner::run(&machine, &INPUTS);
    let body = comments(&machine)[100]["body"].to_string();
    assert!(body.contains("No object changes."), "{body}");
}

#[test]
#[ignore = "needs act, jq and python3"]
fn from_a_fork_the_diff_goes_to_the_job_summary() {
    let machine = pull_request(false);
    machine.write("workspace/prices.yaml", prices("2"));
    let job = runner::run(&machine, &INPUTS);
    assert!(
        job.has_passed && job.log.contains("may not write"),
        "{}",
        job.log
    );
    assert!(job.summary.contains("+ tea: \"2\""), "{}", job.summary);
    assert_eq!(comments(&machine).len(), 0);
}
