//! Renders a chart with `helm template`, and cuts that output up by template.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::cleanup::Scratch;
use super::mirror::Mirror;
use super::{Failure, Job, Output, lookup, no_scratch, program, unrendered};
use crate::base::source::{Source, Span};
use crate::diagnostic::Diagnostic;
use crate::kube::cluster::{kubernetes, openshift};
use crate::kube::manifest::{File, hooks};
use crate::kube::target::{Platform, Version};
use crate::order::links::crd_versions;
use crate::repository::files::EntryKind;
use crate::repository::folder::Folder;
use crate::repository::sync::dependencies::{self, StagingError};
use crate::repository::{Error, Files};
use crate::set::source_map::{Rendering, SOURCE_COMMENT, unknown_hook};
use crate::set::{Applier, Input, installations};

pub const CHART: &str = "Chart.yaml";
const LACKS_DEPENDENCIES: &str = "the chart's dependencies are not fetched";

/// The text of the chart's files, by the name that they are shown under.
type ChartFiles = BTreeMap<PathBuf, Arc<Source>>;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// All that `helm template` is told, apart from the chart.
pub(super) struct Release {
    pub name: String,
    pub namespace: String,
    pub skips_crds: bool,
    /// What `.Capabilities` lists. If there are none, it lists what the cluster is known to serve.
    pub api_versions: Vec<String>,
    /// Further flags, such as `--set=a=b`.
    pub flags: Vec<String>,
    /// The values files, from the weakest to the strongest.
    values: Vec<PathBuf>,
    /// The folders of those of `values` that last only as long as this does.
    temporary: Vec<Scratch>,
}

impl Release {
    pub fn new(name: &str, namespace: &str) -> Self {
        let (name, namespace) = (name.to_owned(), namespace.to_owned());
        let (api_versions, flags, values, temporary) = Default::default();
        Self { name, namespace, skips_crds: false, api_versions, flags, values, temporary }
    }

    /// Adds a values file, which wins over those added before it.
    pub fn add_values_file(&mut self, path: PathBuf) {
        self.values.push(path);
    }

    /// Adds values that are in no file of their own, as YAML or JSON. They win over those added before them.
    pub fn add_values(&mut self, text: &str) -> Result<(), Failure> {
        let scratch = Scratch::new().map_err(no_scratch)?;
        let file = scratch.path().join("values.yaml");
        std::fs::write(&file, text).map_err(no_scratch)?;
        self.values.push(file);
        self.temporary.push(scratch);
        Ok(())
    }

    fn lasting_values_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.values.iter().filter(|path| !self.temporary.iter().any(|scratch| path.starts_with(scratch.path())))
    }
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

/// Whether the text is what `helm template` prints.
pub fn is_output(piped: &Input) -> bool {
    let start = piped.file.source.text.trim_start().strip_prefix("---");
    start.is_some_and(|start| start.trim_start().starts_with(SOURCE_COMMENT))
}

/// Output that was piped in, as one input for each template. Any other text stays whole.
pub fn split(piped: Input) -> Vec<Input> {
    if !is_output(&piped) {
        return vec![piped];
    }
    let inputs = by_template(&piped.file.source.text).into_iter().map(|(name, text)| Input {
        file: Arc::new(File::read(Source::rendered(name, text, None))),
        argument: piped.argument,
        depth: Path::new(name).iter().count().saturating_sub(1),
    });
    inputs.collect()
}

/// The documents of each template, in the order of each template's first.
fn by_template(output: &str) -> Vec<(&str, String)> {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^---\r?\n# Source: ([^\r\n]+)\r?\n"));
    let mut templates: Vec<(&str, String)> = Vec::new();
    let names = HEADER.captures_iter(output).map(|header| header.extract::<1>().1[0]);
    for (name, text) in names.zip(HEADER.split(output).skip(1)) {
        match templates.iter_mut().find(|(known, _)| *known == name) {
            Some((_, known)) => known.extend(["---\n", text]),
            None => templates.push((name, text.to_owned())),
        }
    }
    templates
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
    mirror.is_open |= release.flags.iter().any(|flag| flag.starts_with("--set-file"))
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

/// All but the values files and the chart.
fn arguments(job: &Job, release: &Release) -> Vec<String> {
    let version = job.settings.version.unwrap_or(Version::NEWEST);
    let api_versions = if release.api_versions.is_empty() { &served(job, version) } else { &release.api_versions };
    let mut arguments = vec![
        format!("--namespace={}", release.namespace),
        format!("--kube-version={version}.0"),
        format!("--api-versions={}", api_versions.join(",")),
    ];
    arguments.extend((!release.skips_crds).then(|| "--include-crds".to_owned()));
    arguments.extend(release.flags.iter().cloned().chain(["--".to_owned(), release.name.clone()]));
    arguments
}

/// What a chart would find in `.Capabilities.APIVersions`. Without a cluster, Helm lists no kind there.
fn served(job: &Job, version: Version) -> Vec<String> {
    let built_in = kubernetes::apis().filter(|api| api.is_served_in(version));
    let mut kinds: Vec<(String, &str)> = built_in.map(|api| (api.api_version().to_string(), api.kind)).collect();
    for kind in openshift::kinds().filter(|_| job.settings.platform == Some(Platform::OpenShift)) {
        kinds.extend(kind.versions().map(|version| (format!("{}/{version}", kind.group), kind.kind)));
    }
    for crd in job.in_cluster.iter().flat_map(|file| &file.objects).filter(|object| object.is_crd()) {
        let (group, kind) = crd.defined_kind();
        kinds.extend(crd_versions(crd).map(|version| (format!("{group}/{version}"), kind)));
    }
    let mut served: Vec<String> =
        kinds.into_iter().flat_map(|(version, kind)| [format!("{version}/{kind}"), version]).collect();
    served.sort_unstable();
    served.dedup();
    served
}

/// Helm's log names the hook of an object that it drops, but not the template.
fn dropped_hooks(template: &Arc<Source>, output: &program::Output) -> Vec<Diagnostic> {
    static HOOK: LazyLock<Regex> = LazyLock::new(|| pattern(r#"helm\.sh/hook["']?: *["']?(\w[\w, -]*)"#));
    let values = HOOK.captures_iter(&template.text).filter_map(|found| found.get(1));
    let report = |value: regex::Match| {
        let name = value.as_str().split(',').map(str::trim).find(|name| hooks::helm_event(name).is_none())?;
        output.logged(name).then(|| unknown_hook(template.at(Span::new(value.start(), value.end())), name))
    };
    values.filter_map(report).collect()
}

/// A fault of the chart is a finding. What this machine cannot render leaves the set unchecked.
fn failure(
    job: &Job,
    folder: &Folder,
    output: &program::Output,
    files: &ChartFiles,
    rendering: &Rendering,
) -> Result<Diagnostic, Failure> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w.-]+/((?:charts|templates)/[^\s:)]+)(?::(\d+))?"));
    let (said, chart) = (output.complaint(), folder.name());
    let (complaint, sources) = (said.unmasked(), || files.values().map(Arc::as_ref));
    if complaint.contains("missing in charts/") {
        let help =
            format!("run `helm dependency build {}`\nhelm says: {}", chart.display(), said.shown(rendering, sources()));
        return Err(unrendered(LACKS_DEPENDENCIES, help));
    }
    if complaint.contains("library charts are not installable") {
        return Err(Error::RendersNothing { path: chart, reason: "it is a library chart" }.into());
    }
    let places = PLACE.captures_iter(complaint).filter_map(|found| {
        let source = files.get(&folder.given.join(&found[1]))?;
        let line = found.get(2).and_then(|line| line.as_str().parse::<usize>().ok()?.checked_sub(1));
        Some(source.at(line.map(|line| source.line_span(line)).unwrap_or_default()))
    });
    let places: Vec<_> = places.collect();
    // Argo CD renders without a cluster too, and a template that does not parse fails in any.
    // The last place is the one at which the rendering stopped.
    let has_run = complaint.contains("executing") || complaint.contains("execution error");
    if has_run
        && job.owner_for(Applier::ArgoCd).is_none()
        && places.last().is_some_and(|line| lookup::decides(line, files.values()))
    {
        let help = format!(
            "have the template allow for a `lookup` that finds nothing\nhelm says: {}",
            said.shown(rendering, sources())
        );
        return Err(unrendered("the chart needs `lookup` to find something in a cluster", help));
    }
    let location =
        places.into_iter().next().unwrap_or_else(|| Arc::new(Source::new(folder.given.join(CHART), "")).whole());
    let help = if complaint.contains("YAML parse error") {
        format!("the line is one of the output: see it with `helm template --debug {}`", chart.display())
    } else {
        "if the chart needs values, pass them with --values".to_owned()
    };
    Ok(said.finding("the chart does not render; helm says: ", location, rendering, sources()).help(help))
}
