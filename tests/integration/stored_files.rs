//! What users have stored with a release opens, whole, in every later one.
//!
//! `released/accepted.json` was written by the build of commit 7e8e366. Never write it anew.

use std::process::Command;

use crate::common::Run;

fn check(arguments: &[&str]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubeorder"));
    command
        .args(["--format", "short"])
        .args(arguments)
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released"));
    command.output().unwrap().into()
}

#[test]
fn every_finding_that_the_first_release_accepted_is_still_accepted() {
    let (all, left) = (check(&["--no-baseline"]), check(&[]));
    assert!(all.status == 1 && all.stdout.lines().count() > 20, "{}{}", all.stdout, all.stderr);
    assert!(left.status == 0 && left.stdout.starts_with("No problems"), "{}{}", left.stdout, left.stderr);
}
