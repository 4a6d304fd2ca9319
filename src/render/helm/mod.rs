//! Renders a chart with `helm template`.

mod archive;
mod blame;
mod chart;
mod complaints;
mod dependencies;
mod output;
mod reach;
mod release;
mod run;
mod sibling;
mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

pub use output::{is_output, split};
pub(super) use release::ReleaseOptions;
pub(super) use values::GivenValues;

use self::complaints::{avoidable, dropped_hooks, failure};
use self::output::by_template;
use self::run::HelmRunner;
use self::values::known::KnownValue;
use self::values::{LayerAuthor, LayerForm, ValuesLayer, suspects, unread};
use super::boundary::Boundary;
use super::mirror::Mirror;
use super::{Job, RenderFailure, RenderedFile, not_fetched};
use crate::base::pattern::pattern;
use crate::base::source::Source;
use crate::config::Programs;
use crate::kube::manifest::File;
use crate::set::installations;
use crate::set::source_map::Rendering;
use crate::set::values::UnrenderedValues;
use crate::system::folder::Folder;

pub const CHART: &str = "Chart.yaml";
pub(super) const VALUES: &str = "values.yaml";
const VALUES_SCHEMA: &str = "values.schema.json";
const LACKS_DEPENDENCIES: &str = "the chart's dependencies are not fetched";

/// The text of the chart's files, by the name that they are shown under.
type ChartFiles = BTreeMap<PathBuf, Arc<Source>>;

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
    let metadata = job.files.mapping(&folder.given.join(CHART)).ok();
    rendering.chart_name = metadata.map(|(source, root)| source.at(root["name"].span));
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
    let layers = values::read(job, folder, release, rendering);
    // Looked up first, so that `sync` hears of them whatever else is wrong.
    let known_values = values::merged(layers.iter().flatten());
    let lacking = dependencies::locate(job, &folder.real, &known_values);
    let paths = chart::files(job.files, &folder.given, boundary)?;
    let files = read_texts(job, folder, &paths, rendering);
    let layers = layers?;
    note_settings(folder, &files, &layers, rendering);

    let mut mirror = Mirror::new(job, folder);
    chart::copy(
        &mut mirror,
        &paths,
        &folder.given,
        &folder.real,
        &folder.real,
    )?;
    let lacking = lacking.map_err(|error| {
        note_unrendered_values(job, folder, release, &layers, rendering);
        not_fetched(LACKS_DEPENDENCIES, error)
    })?;
    rendering.has_staged_dependencies |= !lacking.folders.is_empty();
    lacking.add_to(&mut mirror, job, boundary)?;
    let mut runner = HelmRunner::new(job, folder, release, &layers, mirror, rendering)?;
    let output = runner.run()?;
    if !output.succeeded() {
        rendering.avoidable_failure = avoidable(&output);
        let failure = failure(&runner, &output, &files, rendering)?;
        let complaint = output.complaint();
        let mut findings = blame::on_values(
            failure,
            complaint.unmasked(),
            &mut runner,
            &files,
            rendering,
        );
        let first = findings.remove(0);
        rendering.problems.extend(findings);
        return Err(first.into());
    }
    if job.programs == Programs::Run {
        report_unread_values(&mut runner, &output.stdout, rendering);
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

fn note_unrendered_values(
    job: &Job,
    folder: &Folder,
    release: &ReleaseOptions,
    layers: &[ValuesLayer],
    rendering: &mut Rendering,
) {
    let title = match job.owner {
        Some(owner) => owner.title.clone(),
        None => format!("the chart {}", folder.name().display()),
    };
    let namespace = job.owner.map(|_| release.namespace.as_str());
    for layer in layers {
        if matches!(layer.author, LayerAuthor::User | LayerAuthor::OwnChart) {
            let values = layer
                .fault
                .clone()
                .map_or_else(|| Ok(layer.written.clone()), Err);
            rendering
                .unrendered_values
                .push(UnrenderedValues::new(&title, namespace, values));
        }
    }
}

fn report_unread_values(runner: &mut HelmRunner, output: &str, rendering: &mut Rendering) {
    let has_subcharts = runner
        .mirror()
        .entries()
        .any(|(path, _)| path.starts_with("charts"));
    let has_values_to_check = runner.layers.iter().any(|layer| match layer.author {
        LayerAuthor::User => true,
        LayerAuthor::OwnChart => has_subcharts,
        LayerAuthor::Secret | LayerAuthor::SyncedChart => false,
    });
    if !has_values_to_check {
        return;
    }
    let known = KnownValue::of_chart(runner.mirror(), runner.layers);
    let suspects = suspects::find(&known, runner.layers);
    for mut finding in unread::check(runner, output, &suspects) {
        // A build may have copied a part of a Secret into a key.
        rendering.secrets.scrub_finding(&mut finding, &[]);
        rendering.problems.push(finding);
    }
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

fn note_settings(
    folder: &Folder,
    files: &ChartFiles,
    layers: &[ValuesLayer],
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
    let of_chart = files.values().filter(|source| source.file_name() == VALUES);
    // Helm's message may show the keys of these. Those of a Secret are as secret as its values.
    let given = layers.iter().filter(|layer| match layer.author {
        LayerAuthor::User => true,
        LayerAuthor::Secret => false,
        LayerAuthor::OwnChart | LayerAuthor::SyncedChart => {
            matches!(layer.form, LayerForm::File(_))
        }
    });
    for source in of_chart.chain(given.filter_map(ValuesLayer::text)) {
        rendering.secrets.add_values_file(source.text.clone());
        rendering.chart_settings.push(Arc::clone(source));
    }
    let of_user = layers.iter().filter(|it| it.author == LayerAuthor::User);
    rendering
        .values
        .extend(of_user.map(|layer| layer.written.clone()));
}
