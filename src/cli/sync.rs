//! `kubeorder sync`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::{CommandError, RunStatus, log, print};
use crate::base::wording;
use crate::config::{Flags, SettingsLayer};
use crate::kube::target::OpenShiftVersion;
use crate::output::findings::{log_line, printable_path};
use crate::sync::{self, Options, Summary, SyncEvent};

#[derive(Args)]
pub struct SyncArgs {
    /// One set, whose sources are added to the lock [default: all the sets of the repository]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Resolve every version range, branch and tag again, and accept digests that differ from the
    /// lock
    #[arg(long)]
    update: bool,
    /// Also fetch what the lock pinned at the merge base of this git revision and HEAD [default:
    /// the config's `since`]
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Also fetch the CRDs of this OpenShift release, such as 4.20
    #[arg(long, value_name = "VERSION")]
    openshift_version: Option<OpenShiftVersion>,
    /// The config file [default: the nearest .kubeorder.yaml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: &SyncArgs) -> Result<RunStatus, CommandError> {
    if let Some(absent) = args.paths.iter().find(|path| !path.exists()) {
        return Err(CommandError::Other(format!(
            "there is no file or folder {}",
            absent.display()
        )));
    }
    let layer = SettingsLayer {
        openshift_version: args.openshift_version,
        ..SettingsLayer::default()
    };
    let flags = Flags {
        paths: args.paths.clone(),
        config: args.config.clone(),
        since: args.since.clone(),
        no_baseline: true,
        layer,
        ..Flags::default()
    };
    let summary = sync::run(
        &Options {
            flags,
            update: args.update,
        },
        &|event| show_progress(&event),
    )?;
    print(|out| write_summary(&summary, out))?;
    if summary.failures.is_empty() {
        Ok(RunStatus::Clean)
    } else {
        Err(CommandError::Several(summary.failures))
    }
}

/// Whole lines, which suit a CI log as well as a terminal.
fn show_progress(event: &SyncEvent) {
    let line = match *event {
        SyncEvent::Reading => "Reading the repository".to_owned(),
        SyncEvent::Fetching { count } => format!("Fetching {}", wording::count(count, "source")),
        SyncEvent::Ended {
            done,
            count,
            source,
            resolved,
        } => match resolved {
            None => format!("  [{done}/{count}] failed  {source}"),
            Some(resolved) if source.ends_with(resolved) => {
                format!("  [{done}/{count}] fetched {source}")
            }
            Some(resolved) => format!("  [{done}/{count}] fetched {source} ({resolved})"),
        },
    };
    log(&line);
}

fn write_summary(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let Summary {
        fetched,
        cached,
        failures,
        earlier_failures,
        unresolved,
        unbuilt,
        written,
    } = summary;
    for failure in earlier_failures {
        writeln!(
            out,
            "Some of the change cannot be checked: {}.",
            log_line(failure)
        )?;
    }
    for release in unresolved {
        let release = log_line(release);
        writeln!(
            out,
            "Skipped {release}: the repository does not name its chart in full."
        )?;
    }
    // If a fetch failed, that is most likely why these sets do not render, so they are not listed.
    if failures.is_empty() {
        for set in unbuilt {
            writeln!(
                out,
                "Cannot render {}, so it may name more; `kubeorder` says why.",
                printable_path(set)
            )?;
        }
    }
    let total = fetched + cached + failures.len();
    if total == 0 {
        writeln!(out, "Found nothing to fetch.")?;
    } else {
        let failed = if failures.is_empty() {
            String::new()
        } else {
            format!(", {} failed", failures.len())
        };
        writeln!(
            out,
            "{}: {fetched} fetched, {cached} already in the cache{failed}.",
            wording::count(total, "source")
        )?;
    }
    if let Some(path) = written {
        writeln!(out, "Wrote {}.", printable_path(path))?;
    }
    Ok(())
}
