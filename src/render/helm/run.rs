//! Runs `helm template` on a mirror of the chart, as often as there are values to try.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use super::release::arguments;
use super::values::{self, LayerForm, ValuesLayer};
use super::{ReleaseOptions, VALUES, reach};
use crate::base::paths::path_text;
use crate::base::source::Source;
use crate::config::Programs;
use crate::render::mirror::Mirror;
use crate::render::program::{self, Network, Output};
use crate::render::{Job, RenderFailure, machine_fault, no_scratch};
use crate::set::source_map::Rendering;
use crate::set::steady::Variation;
use crate::set::values::{ValuePath, WrittenValues, no_values};
use crate::system::Error;
use crate::system::folder::Folder;

/// How often a chart is rendered again, to learn what its values do.
const MAX_TRIALS: usize = 24;

/// Helm reads only the mirror, so the cache's key is made of the very bytes that the output is.
pub(super) struct HelmRunner<'a> {
    pub job: &'a Job<'a>,
    pub folder: &'a Folder,
    pub release: &'a ReleaseOptions,
    pub layers: &'a [ValuesLayer],
    mirror: Mirror<'a>,
    arguments: Vec<String>,
    trials: usize,
}

impl<'a> HelmRunner<'a> {
    /// `mirror` has the chart and its dependencies.
    pub fn new(
        job: &'a Job<'a>,
        folder: &'a Folder,
        release: &'a ReleaseOptions,
        layers: &'a [ValuesLayer],
        mut mirror: Mirror<'a>,
        rendering: &mut Rendering,
    ) -> Result<Self, RenderFailure> {
        for (index, (_, path)) in release.file_parameters.iter().enumerate() {
            mirror
                .copy(path, &parameter_copy(folder, index))
                .map_err(|error| Error::unreadable(path, &error))?;
        }
        let reach = reach::confine(&mut mirror, job.is_for_controller());
        let partial_schemas = reach.partial_schemas.iter().map(|path| folder.show(path));
        rendering.partial_schemas.extend(partial_schemas);
        let mut arguments = arguments(job, release);
        if reach.needs_schemas_skipped {
            arguments.insert(0, "--skip-schema-validation".to_owned());
        }
        let mut texts: Vec<&str> = Vec::new();
        for layer in layers {
            match &layer.form {
                LayerForm::Flag(flag) => texts.push(flag),
                LayerForm::Defaults(source) | LayerForm::File(source) => {
                    mirror.has_buffers |= job.files.buffer(&source.path).is_some();
                    texts.push(&source.text);
                }
            }
        }
        texts.extend(arguments.iter().map(String::as_str));
        let of_values = texts.iter().map(|text| reach::variation(text.as_bytes()));
        let variation = of_values.fold(reach.variation, Ord::max);
        mirror.has_outside_inputs |= variation == Variation::WithClock;
        rendering.variation = rendering.variation.max(variation);
        Ok(Self {
            job,
            folder,
            release,
            layers,
            mirror,
            arguments,
            trials: 0,
        })
    }

    pub fn mirror(&self) -> &Mirror<'a> {
        &self.mirror
    }

    pub fn run(&mut self) -> Result<Output, RenderFailure> {
        if !self.job.may_run_program() {
            return Ok(Output::of_success(String::new()));
        }
        self.run_with(self.layers)
    }

    /// Renders again without these values. None once there have been too many trials, or if Helm
    /// cannot be run.
    pub fn try_without(&mut self, paths: &[&ValuePath]) -> Option<Output> {
        self.trial(&values::edited(self.layers, paths, |path, root| {
            path.remove_from(root);
        }))
    }

    /// As [`Self::try_without`], with another name for a value's key.
    pub fn try_renaming(&mut self, path: &ValuePath, name: &str) -> Option<Output> {
        self.trial(&values::edited(self.layers, &[path], |path, root| {
            path.rename_in(root, name);
        }))
    }

    fn trial(&mut self, layers: &[ValuesLayer]) -> Option<Output> {
        self.trials += 1;
        if self.trials > MAX_TRIALS {
            return None;
        }
        self.run_with(layers).ok()
    }

    fn run_with(&mut self, layers: &[ValuesLayer]) -> Result<Output, RenderFailure> {
        let (mut defaults, mut files, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for layer in layers {
            match &layer.form {
                LayerForm::Defaults(source) => defaults.push(source),
                LayerForm::File(source) => files.push(source),
                LayerForm::Flag(flag) => arguments.push(flag.clone()),
            }
        }
        arguments.extend_from_slice(&self.arguments);
        if let Some(text) = as_one_file(&defaults) {
            self.mirror.write(&self.folder.real.join(VALUES), text);
        }
        for (index, source) in files.iter().enumerate() {
            self.mirror
                .write(&values_copy(self.folder, index), source.text.clone());
        }

        let parameters = self.release.file_parameters.iter().map(|(name, _)| name);
        let mut described: Vec<String> = arguments.iter().chain(parameters).cloned().collect();
        if self.job.programs == Programs::Repeat {
            described.push("a second time".to_owned());
        }
        self.job.cache.output(
            &described,
            || self.job.versions.helm(),
            &self.mirror,
            || self.run_uncached(&files, &arguments),
        )
    }

    /// Writes the mirror to disk, and runs `helm template` there.
    fn run_uncached(
        &self,
        files: &[&Arc<Source>],
        arguments: &[String],
    ) -> Result<Output, RenderFailure> {
        let folder = self.folder;
        let written = self.mirror.to_disk().map_err(no_scratch)?;
        let mut command = Command::new("helm");
        command.arg("template");
        for index in 0..files.len() {
            command
                .arg("--values")
                .arg(written.path(&values_copy(folder, index)));
        }
        for (index, (name, _)) in self.release.file_parameters.iter().enumerate() {
            let path = path_text(&written.path(&parameter_copy(folder, index))).replace(',', "\\,");
            command.arg(format!("--set-file={name}={path}"));
        }
        command.args(arguments).arg(written.path(&folder.real));
        let output = program::run(command, Network::Closed)?;
        let mut output =
            output.ok_or_else(|| machine_fault("helm is not on PATH", "install Helm"))?;
        for (index, source) in files.iter().enumerate() {
            output.rename_in_log(
                &written.path(&values_copy(folder, index)),
                &Path::new(".").join(&source.path).to_string_lossy(),
            );
        }
        output.rename_in_log(written.root(), "");
        Ok(output)
    }
}

/// The text of the chart's `values.yaml`. A file that cannot be read is passed on as it is, for Helm
/// to refuse.
fn as_one_file(defaults: &[&Arc<Source>]) -> Option<String> {
    if let [] | [_] = defaults {
        return defaults.first().map(|only| only.text.clone());
    }
    let mut merged = no_values();
    for source in defaults {
        match WrittenValues::of_file(source) {
            Ok(values) => merged.merge(&values.root),
            Err(_) => return Some(source.text.clone()),
        }
    }
    Some(merged.to_json().to_string())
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
