//! `kubeorder snapshot`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{CommandError, RunStatus, log, print};
use crate::base::wording;
use crate::kube::target::Version;
use crate::snapshot::{self, Snapshot};
use crate::system::Error;
use crate::system::replace_file;

#[derive(Args)]
pub struct SnapshotArgs {
    /// The file to write, or the snapshot to replace [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &SnapshotArgs) -> Result<RunStatus, CommandError> {
    let file = args
        .output
        .as_deref()
        .filter(|path| *path != Path::new("-"));
    if let Some(path) = file {
        snapshot::require_replaceable(path).map_err(|error| Error::unwritable(path, &error))?;
    }
    let snapshot = snapshot::take().map_err(CommandError::Other)?;
    let text = snapshot.text().map_err(CommandError::Other)?;
    match file {
        Some(path) => replace_file(path, &text).map_err(|error| Error::unwritable(path, &error))?,
        None => print(|out| out.write_all(text.as_bytes()))?,
    }
    for line in summary(&snapshot, file) {
        log(&line);
    }
    Ok(RunStatus::Clean)
}

fn summary(snapshot: &Snapshot, file: Option<&Path>) -> Vec<String> {
    let header = &snapshot.header;
    let mut lines = vec![format!(
        "Wrote {} and {} of Kubernetes {}{}{}.",
        wording::count(snapshot.object_count(), "object"),
        wording::count(snapshot.name_count(), "name"),
        header.kubernetes_version,
        if header.is_openshift {
            " (OpenShift)"
        } else {
            ""
        },
        file.map(|path| format!(" to {}", path.display()))
            .unwrap_or_default(),
    )];
    if !header.forbidden.is_empty() {
        lines.push("You are not allowed to list these, so the snapshot lacks them:".to_owned());
    }
    lines.extend(
        header
            .forbidden
            .iter()
            .map(|forbidden| match &forbidden.except_in {
                Some(namespace) => {
                    format!("  {}, except for namespace {namespace}", forbidden.resource)
                }
                None => format!("  {}", forbidden.resource),
            }),
    );
    if let Err(problem) = header.kubernetes_version.parse::<Version>() {
        lines.push(format!(
            "{problem}. To use this snapshot, pass the nearest with --kubernetes-version."
        ));
    }
    lines
}
