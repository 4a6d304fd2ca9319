//! Renders a chart with `helm template`.

mod chart;
mod complaints;
mod dependencies;
mod output;
mod reach;
mod release;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use regex::Regex;

pub use output::{is_output, split};
pub(super) use release::ReleaseOptions;

use self::complaints::{avoidable, dropped_hooks, failure};
use self::output::by_template;
use self::release::{Values, arguments};
use super::boundary::Boundary;
use super::mirror::Mirror;
use super::program::{self, Network};
use super::{Job, RenderFailure, RenderedFile, machine_fault, no_scratch, not_fetched};
use crate::base::paths::path_text;
use crate::base::source::Source;
use crate::kube::manifest::File;
use crate::set::installations;
use crate::set::source_map::Rendering;
use crate::system::Error;
use crate::system::folder::Folder;

pub const CHART: &str = "Chart.yaml";
const LACKS_DEPENDENCIES: &str = "the chart's dependencies are not fetched";
/// What messages call the values that are written within an owner or a kustomization.
const INLINE_VALUES: &str = "inline values";

/// The text of the chart's files, by the name that they are shown under.
type ChartFiles = BTreeMap<PathBuf, Arc<Source>>;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Renders a set that is the chart in `folder`.
pub(super) fn template(
    job: &Job,
    folder: &Folder,
    release: &ReleaseOptions,
    rendering: &mut Rendering,
) -> Result<Vec<RenderedFile>, RenderFailure> {
    rendering.has_chart = true;
    let outputs = render(job, folder, &job.boundary(folder), release, rendering)?;
    rendering.namespace = Some(release.namespace.clone());
    rendering.is_by_helm_3 = !job.is_survey()
        && job
            .versions
            .helm()
            .is_some_and(|version| version.starts_with("v3."));
    Ok(outputs)
}

/// Renders the chart in `folder`, into one output for each template.
pub(super) fn render(
    job: &Job,
    folder: &Folder,
    boundary: &Boundary,
    release: &ReleaseOptions,
    rendering: &mut Rendering,
) -> Result<Vec<RenderedFile>, RenderFailure> {
    static PROBE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"APIVersions\.Has\s+"([^"]+)""#));
    job.require_undamaged(&folder.real)?;
    // Looked up first, so that `sync` hears of them whatever else is wrong.
    let lacking = dependencies::locate(&folder.real, job.synced, job.files);
    let paths = chart::files(job.files, &folder.given, boundary)?;
    let files = read_texts(job, folder, &paths, rendering);
    let values = read_values(job, release, rendering)?;
    note_settings(folder, &files, &values, rendering);

    let mut mirror = Mirror::new(job, folder);
    chart::copy(
        &mut mirror,
        &paths,
        &folder.given,
        &folder.real,
        &folder.real,
    )?;
    for (place, dependency) in lacking.map_err(|error| not_fetched(LACKS_DEPENDENCIES, error))? {
        job.require_undamaged(&dependency)?;
        let paths = chart::files(job.files, &dependency, boundary)?;
        chart::copy(
            &mut mirror,
            &paths,
            &dependency,
            &dependency,
            &folder.real.join(place),
        )?;
        rendering.has_staged_dependencies = true;
    }
    let output = run(job, folder, mirror, release, &values, rendering)?;
    if !output.succeeded() {
        rendering.avoidable_failure = avoidable(&output);
        return Err(RenderFailure::Broken(Box::new(failure(
            job, folder, &output, &files, rendering,
        )?)));
    }

    let probes = files
        .values()
        .flat_map(|source| PROBE.captures_iter(&source.text));
    rendering
        .probed_versions
        .extend(probes.map(|found| found[1].to_owned()));

    let outputs = read_outputs(&output.stdout, folder, &files);
    if output.logged("unknown hook") {
        for source in files.values() {
            let is_read_whole = outputs
                .iter()
                .any(|(file, _)| file.source.path == source.path && !file.source.is_rendered);
            if !is_read_whole {
                rendering.problems.extend(dropped_hooks(source, &output));
            }
        }
    }
    Ok(outputs)
}

/// Parses what Helm printed, as one file for each template.
fn read_outputs(stdout: &str, folder: &Folder, files: &ChartFiles) -> Vec<RenderedFile> {
    let mut outputs = Vec::new();
    for (name, text) in by_template(stdout) {
        let below: PathBuf = Path::new(name).iter().skip(1).collect();
        let path = folder.given.join(&below);
        let source = match files.get(&path) {
            // Such a file is its own output, so its lines are the real ones.
            Some(file) if is_static(file, &below) => {
                Source::decode(path, file.encoding.encode(&file.text))
            }
            template => Source::rendered(path, text, template.cloned()),
        };
        outputs.push((File::read(source), below.iter().count()));
    }
    outputs
}

fn is_static(file: &Source, below: &Path) -> bool {
    // Helm takes any file for a template, and the appliers take only a manifest's extension.
    crate::set::has_manifest_extension(below)
        && (below.starts_with("crds") || !file.text.contains("{{"))
}

/// Reads those of a chart's files that a finding may point at.
fn read_texts(
    job: &Job,
    folder: &Folder,
    paths: &[PathBuf],
    rendering: &mut Rendering,
) -> ChartFiles {
    let mut files = ChartFiles::new();
    for path in paths {
        let below = path.strip_prefix(&folder.given).unwrap_or(path);
        if below
            .iter()
            .any(|name| name.as_encoded_bytes().starts_with(b"."))
        {
            continue;
        }
        let is_text = path.extension().is_some_and(|end| {
            ["yaml", "yml", "json", "tpl", "txt"]
                .iter()
                .any(|known| end == *known)
        });
        if is_text
            && !job.is_survey()
            && let Ok(source) = job.files.source(path)
        {
            files.insert(path.clone(), source);
        }
        rendering.files.push(path.clone());
    }
    files
}

fn read_values(
    job: &Job,
    release: &ReleaseOptions,
    rendering: &mut Rendering,
) -> Result<Vec<Arc<Source>>, Error> {
    let mut sources = Vec::new();
    for values in &release.values {
        match values {
            Values::File(path) => {
                sources.push(job.files.source(path)?);
                rendering.files.push(path.clone());
            }
            Values::Text(text) => {
                // The build of an earlier set may have copied a Secret's value into the owner.
                for earlier in job.earlier_secrets() {
                    rendering.secrets.add_those_in(earlier, text);
                }
                sources.push(Arc::new(Source::new(INLINE_VALUES, text)));
            }
        }
    }
    Ok(sources)
}

fn note_settings(
    folder: &Folder,
    files: &ChartFiles,
    values: &[Arc<Source>],
    rendering: &mut Rendering,
) {
    if let Some(chart) = files.get(&folder.given.join(CHART)) {
        rendering
            .dependencies
            .extend(installations::by_chart(chart));
    }
    rendering.chart_settings.extend(
        files
            .values()
            .filter(|source| source.file_name() == CHART)
            .cloned(),
    );
    for source in files
        .values()
        .filter(|source| source.file_name() == "values.yaml")
        .chain(values)
    {
        rendering.secrets.add_values_file(source.text.clone());
        rendering.chart_settings.push(Arc::clone(source));
    }
}

/// Where the mirror has a values file: beside the chart, where Helm does not take it for a part of
/// the chart.
fn values_copy(chart: &Folder, index: usize) -> PathBuf {
    chart.real.with_file_name(format!(".values-{index}.yaml"))
}

/// As [`values_copy`], for the file of a `--set-file`.
fn parameter_copy(chart: &Folder, index: usize) -> PathBuf {
    chart.real.with_file_name(format!(".parameter-{index}"))
}

/// Helm reads only the mirror, so the cache's key is made of the very bytes that the output is.
fn run(
    job: &Job,
    folder: &Folder,
    mut mirror: Mirror,
    release: &ReleaseOptions,
    values: &[Arc<Source>],
    rendering: &mut Rendering,
) -> Result<program::Output, RenderFailure> {
    for (index, source) in values.iter().enumerate() {
        mirror.write(&values_copy(folder, index), source.text.clone());
        mirror.has_buffers |= job.files.buffer(&source.path).is_some();
    }
    for (index, (_, path)) in release.file_parameters.iter().enumerate() {
        mirror
            .copy(path, &parameter_copy(folder, index))
            .map_err(|error| Error::unreadable(path, &error))?;
    }
    let reach = reach::confine(&mut mirror, &release.flags, job.is_for_controller());
    rendering
        .partial_schemas
        .extend(reach.partial_schemas.iter().map(|path| folder.show(path)));
    let mut arguments = arguments(job, release);
    if reach.needs_schemas_skipped {
        arguments.insert(0, "--skip-schema-validation".to_owned());
    }

    if !job.may_run_program() {
        return Ok(program::Output::of_success(String::new()));
    }
    let parameters = release.file_parameters.iter().map(|(name, _)| name);
    let described: Vec<String> = arguments.iter().chain(parameters).cloned().collect();
    job.cache.output(
        &described,
        || job.versions.helm(),
        &mirror,
        || run_uncached(folder, &mirror, release, values, &arguments),
    )
}

/// Writes the mirror to disk, and runs `helm template` there.
fn run_uncached(
    folder: &Folder,
    mirror: &Mirror,
    release: &ReleaseOptions,
    values: &[Arc<Source>],
    arguments: &[String],
) -> Result<program::Output, RenderFailure> {
    let written = mirror.to_disk().map_err(no_scratch)?;
    let mut command = Command::new("helm");
    command.arg("template");
    for index in 0..values.len() {
        command
            .arg("--values")
            .arg(written.path(&values_copy(folder, index)));
    }
    for (index, (name, _)) in release.file_parameters.iter().enumerate() {
        let path = path_text(&written.path(&parameter_copy(folder, index))).replace(',', "\\,");
        command.arg(format!("--set-file={name}={path}"));
    }
    command.args(arguments).arg(written.path(&folder.real));
    let output = program::run(command, Network::Closed)?;
    let mut output = output.ok_or_else(|| machine_fault("helm is not on PATH", "install Helm"))?;
    for (index, source) in values.iter().enumerate() {
        output.rename_in_log(
            &written.path(&values_copy(folder, index)),
            &Path::new(".").join(&source.path).to_string_lossy(),
        );
    }
    output.rename_in_log(written.root(), "");
    Ok(output)
}
