//! The narrow ways of checking agree with a whole run: the hook, a run on one PATH, `--since` and
//! the editor.
//!
//! Each seed gives a random Flux or Argo CD repository, and one edit to it. A narrow run must give
//! every finding that the edit adds to a whole run with an empty cache, and none that the whole run
//! lacks. `--since` must also find a selector that changed, whichever file it came from.
//!
//! `KUBEORDER_SEEDS=300` tries more seeds. `KUBEORDER_SEED=17` tries only that one, and keeps its
//! repository.
#![cfg(unix)]

mod comparison;
mod edits;
mod findings;
mod fleet;
mod generator;
mod manifests;
mod parts;

use std::path::Path;

use rayon::prelude::*;

use crate::common::programs::{self, succeed};
use crate::common::seed_count;
use comparison::{Verdict, compare};
use edits::EditKind;
use generator::{Case, generate};
use parts::PARTS;

/// One for each part.
const DEFAULT_SEEDS: u64 = PARTS.len() as u64;

#[test]
#[ignore = "needs kustomize and helm"]
fn narrow_runs_report_what_a_whole_run_does() {
    let seeds: Vec<u64> = match std::env::var("KUBEORDER_SEED") {
        Ok(seed) => {
            let seed = seed.parse().unwrap();
            keep_repository(seed);
            vec![seed]
        }
        Err(_) => (0..seed_count(DEFAULT_SEEDS)).collect(),
    };
    let verdicts: Vec<Verdict> = seeds
        .par_iter()
        .with_max_len(1)
        .map(|&seed| try_seed(seed))
        .collect();

    let (mut failures, mut idle_seeds) = (Vec::new(), Vec::new());
    for (&seed, verdict) in seeds.iter().zip(&verdicts) {
        if !verdict.disagreements.is_empty() {
            failures.push(format!(
                "{}\n{}",
                describe(seed, &generate(seed)),
                verdict.disagreements.concat()
            ));
        }
        if verdict.is_idle {
            idle_seeds.push(seed);
        }
    }
    assert!(
        idle_seeds.len() <= seeds.len() / 20,
        "these seeds' edits add no finding, so prove little: {idle_seeds:?}"
    );
    assert!(
        failures.is_empty(),
        "{} of {} seeds disagree with the whole run.\n\n{}\nTo try one seed and keep its repository:\n  \
         KUBEORDER_SEED=<seed> cargo test --test integration agreement::narrow -- --ignored --nocapture",
        failures.len(),
        seeds.len(),
        failures.join("\n"),
    );
}

#[test]
fn the_default_seeds_cover_every_part_and_every_kind_of_edit() {
    let cases: Vec<Case> = (0..DEFAULT_SEEDS).map(generate).collect();
    for part in PARTS {
        assert!(
            cases.iter().any(|case| case.part == part.name),
            "{}",
            part.name
        );
    }
    for kind in EditKind::ALL {
        assert!(cases.iter().any(|case| case.edit.kind == kind), "{kind:?}");
    }
    for is_unsaved in [false, true] {
        for is_cache_warm in [false, true] {
            assert!(
                cases.iter().any(
                    |case| (case.is_unsaved, case.is_cache_warm) == (is_unsaved, is_cache_warm)
                )
            );
        }
    }
}

/// A panic, as for a run that prints no report, fails its own seed and lets the others go on.
fn try_seed(seed: u64) -> Verdict {
    std::panic::catch_unwind(|| compare(&generate(seed))).unwrap_or_else(|panic| {
        let reason = panic
            .downcast_ref::<String>()
            .map_or("see the panic above", String::as_str);
        Verdict {
            is_idle: false,
            disagreements: vec![format!("  could not be compared: {reason}\n")],
        }
    })
}

fn describe(seed: u64, case: &Case) -> String {
    format!(
        "seed {seed}: {}, under {:?}\n  {}\n  altered sets: {}; {} cache; the editor {}",
        case.part,
        case.fleet.controller,
        case.edit,
        case.edit.sets.join(" "),
        if case.is_cache_warm {
            "a warm"
        } else {
            "an empty"
        },
        if case.is_unsaved {
            "has an unsaved buffer"
        } else {
            "hears of a change on disk"
        },
    )
}

fn keep_repository(seed: u64) {
    let case = generate(seed);
    let repository = case.fleet.commit();
    case.edit.stage(&repository);
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("agreement-{seed}"));
    if kept.exists() {
        std::fs::remove_dir_all(&kept).unwrap();
    }
    succeed(
        programs::command("cp")
            .arg("-a")
            .arg(repository.path())
            .arg(&kept),
    );
    println!(
        "{}\nThe repository is in {}, with the edit staged.",
        describe(seed, &case),
        kept.display()
    );
}
