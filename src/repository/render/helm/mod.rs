//! Renders a chart with `helm template`.

mod complaints;
mod output;
mod release;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use regex::Regex;

pub use output::{is_output, split};
pub(super) use release::Release;

use self::complaints::{dropped_hooks, failure};
use self::output::by_template;
use self::release::arguments;
use super::cleanup::Scratch;
use super::mirror::Mirror;
use super::{Failure, Job, Output, no_scratch, program, unrendered};
use crate::base::source::Source;
use crate::kube::manifest::File;
use crate::repository::Files;
use crate::repository::files::EntryKind;
use crate::repository::folder::Folder;
use crate::repository::sync::dependencies::{self, StagingError};
use crate::set::installations;
use crate::set::source_map::Rendering;

pub const CHART: &str = "Chart.yaml";
const LACKS_DEPENDENCIES: &str = "the chart's dependencies are not fetched";

/// The text of the chart's files, by the name that they are shown under.
type ChartFiles = BTreeMap<PathBuf, Arc<Source>>;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Renders a set that is the chart in `folder`.
pub(super) fn template(
    job: &Job,
    folder: &Folder,
    release: &Release,
    rendering: &mut Rendering,
) -> Result<Vec<Output>, Failure> {
    rendering.has_chart = true;
    let outputs = render(job, folder, release, rendering)?;
    rendering.namespace = Some(release.namespace.clone());
    rendering.is_by_helm_3 = job.versions.helm().is_some_and(|version| version.starts_with("v3."));
    Ok(outputs)
}

/// Renders the chart in `folder`, into one output for each template.
pub(super) fn render(
    job: &Job,
    folder: &Folder,
    release: &Release,
    rendering: &mut Rendering,
) -> Result<Vec<Output>, Failure> {
    let mut files = ChartFiles::new();
    read_chart(job.files, &folder.given, &mut files, rendering);
    rendering.dependencies.extend(files.get(&folder.given.join(CHART)).into_iter().flat_map(installations::by_chart));
    rendering.chart_settings.extend(files.values().filter(|source| source.file_name() == CHART).cloned());
    let defaults = files.values().filter(|source| source.file_name() == "values.yaml").cloned();
    for source in defaults.map(Ok).chain(release.values.iter().map(|path| job.files.source(path))) {
        let source = source?;
        rendering.secrets.add_values_file(source.text.clone());
        rendering.chart_settings.push(source);
    }
    rendering.files.extend(release.lasting_values_files().cloned());

    let staged = dependencies::stage(&folder.real, job.synced, job.files).map_err(|error| match error {
        StagingError::Unsynced(..) => unrendered(LACKS_DEPENDENCIES, format!("run `kubeorder sync`: {error}")),
        StagingError::Io(error) => no_scratch(error),
    })?;
    rendering.has_staged_dependencies |= staged.is_some();
    let chart = staged.as_ref().map_or(folder.real.as_path(), Scratch::path);
    let output = run(job, folder, chart, release, &files, rendering)?;
    if !output.succeeded {
        return Err(Failure::Broken(Box::new(failure(job, folder, &output, &files, rendering)?)));
    }
    static PROBE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"APIVersions\.Has\s+"([^"]+)""#));
    let probes = files.values().flat_map(|source| PROBE.captures_iter(&source.text));
    rendering.probed_versions.extend(probes.map(|found| found[1].to_owned()));

    let outputs: Vec<Output> = (by_template(&output.stdout).into_iter())
        .map(|(name, text)| {
            let below: PathBuf = Path::new(name).iter().skip(1).collect();
            let (path, depth) = (folder.given.join(&below), below.iter().count());
            let source = match files.get(&path) {
                // Such a file is its own output, so its lines are the real ones.
                Some(file) if is_static(file, &below) => Source::decode(path, file.encoding.encode(&file.text)),
                template => Source::rendered(path, text, template.cloned()),
            };
            (File::read(source), depth)
        })
        .collect();
    let is_read_whole =
        |source: &Source| outputs.iter().any(|(file, _)| file.source.path == source.path && !file.source.is_rendered);
    let unseen = files.values().filter(|source| output.logged("unknown hook") && !is_read_whole(source));
    rendering.problems.extend(unseen.flat_map(|source| dropped_hooks(source, &output)));
    Ok(outputs)
}

fn is_static(file: &Source, below: &Path) -> bool {
    // Helm takes any file for a template, and the appliers take only a manifest's extension.
    crate::set::has_manifest_extension(below) && (below.starts_with("crds") || !file.text.contains("{{"))
}

/// Gathers the files in and below `folder`, through links as Helm does. What cannot be read is for Helm to report.
fn read_chart(files: &Files, folder: &Path, found: &mut ChartFiles, rendering: &mut Rendering) {
    let leads_back = |link: &Path| {
        link.canonicalize().is_ok_and(|real| {
            folder.ancestors().any(|above| Path::new(".").join(above).canonicalize().is_ok_and(|above| above == real))
        })
    };
    for (path, kind) in files.list(folder).unwrap_or_default() {
        if crate::base::source::file_name(&path).starts_with('.') {
            continue;
        } else if kind == EntryKind::Folder || path.is_dir() && !leads_back(&path) {
            read_chart(files, &path, found, rendering);
            continue;
        }
        let is_text =
            path.extension().is_some_and(|end| ["yaml", "yml", "json", "tpl", "txt"].iter().any(|known| end == *known));
        found.extend(is_text.then(|| files.source(&path).ok()).flatten().map(|source| (path.clone(), source)));
        rendering.files.push(path);
    }
}

/// `chart` is the folder, or a copy of it with its dependencies.
fn run(
    job: &Job,
    folder: &Folder,
    chart: &Path,
    release: &Release,
    files: &ChartFiles,
    rendering: &Rendering,
) -> Result<program::Output, Failure> {
    /// What a template makes of these differs from run to run.
    static RANDOM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\{\{[^}]*(?-u:\b(rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|now|shuffle|htpasswd|bcrypt|encryptAES)\b)")
    });
    let staged = Folder::new(chart).filter(|_| chart != folder.real);
    let mut mirror = Mirror::new(job.files, staged.as_ref().unwrap_or(folder));
    mirror.copy_tree(chart);
    for source in files.values().filter(|source| job.files.buffer(&source.path).is_some()) {
        mirror.write(&chart.join(source.path.strip_prefix(&folder.given).unwrap_or(&source.path)), source.text.clone());
        mirror.has_buffers = true;
    }
    // The values are beside the chart, where Helm does not take them for a part of it.
    let copy_of = |index: usize| chart.with_file_name(format!(".values-{index}.yaml"));
    for (index, path) in release.values.iter().enumerate() {
        mirror.write(&copy_of(index), job.files.source(path)?.text.clone());
        mirror.has_buffers |= job.files.buffer(path).is_some();
    }
    mirror.has_outside_inputs |= release.flags.iter().any(|flag| flag.starts_with("--set-file"))
        || files.values().any(|source| RANDOM.is_match(&source.text));

    let arguments = arguments(job, release);
    let helm = |chart: &Path, values: Vec<PathBuf>| {
        let mut command = Command::new("helm");
        command
            .arg("template")
            .args(values.iter().flat_map(|path| [Path::new("--values"), path]))
            .args(&arguments)
            .arg(chart);
        program::run(command)?.ok_or_else(|| unrendered("helm is not on PATH", "install Helm"))
    };
    let described = || Some([std::slice::from_ref(job.versions.helm()?), &arguments].concat());
    job.cache.output(described, &mirror, &rendering.secrets, || {
        if !mirror.has_buffers {
            return helm(chart, release.values.iter().map(|path| Path::new(".").join(path)).collect());
        }
        let written = mirror.to_disk().map_err(no_scratch)?;
        helm(&written.path(chart), (0..release.values.len()).map(|index| written.path(&copy_of(index))).collect())
    })
}
