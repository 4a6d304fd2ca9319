//! Evaluates the Jsonnet files in the folder of an Argo CD Application, with the `jsonnet` program.
//!
//! Follows `findManifests` and `makeJsonnetVM` in Argo CD's `reposerver/repository/repository.go`.

mod imports;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::FxHashSet;
use serde_json::Value;

use self::imports::imports;
use super::argocd::ApplicationSource;
use super::boundary::leads_out;
use super::mirror::Mirror;
use super::overrides::list;
use super::program::{self, Network, Output};
use super::{
    Job, RenderFailure, RenderedFile, build_failed, machine_fault, no_scratch, unrendered,
};
use crate::base::paths::{path_text, relative, tidy};
use crate::base::pattern::pattern;
use crate::base::source::{Location, Source};
use crate::diagnostic::{Hindrance, Severity};
use crate::kube::manifest::File;
use crate::owners::{Part, argocd};
use crate::set::source_map::Rendering;
use crate::set::{Input, is_jsonnet};
use crate::system::Error;
use crate::system::files::EntryKind;
use crate::system::folder::Folder;

/// The objects of the Jsonnet files in a folder that Argo CD hands to no renderer. They join those
/// of its plain files.
pub fn evaluate_folder(
    job: &Job,
    folder: &Folder,
    rendering: &mut Option<Rendering>,
) -> Result<Vec<Input>, Error> {
    let Some((owner, part)) = job.owner.zip(job.part()) else {
        return Ok(Vec::new());
    };
    let mut mains = Vec::new();
    add_mains(job, part, folder, &folder.real, &mut mains);
    if mains.is_empty() || argocd::uses_plugin(&part.pointer) {
        return Ok(Vec::new());
    }
    let rendering = rendering.get_or_insert_default();
    let outcome = ApplicationSource::read(job, owner, part, folder).and_then(|source| {
        let evaluation = Evaluation::new(job, folder, part, &source);
        let each = mains
            .iter()
            .map(|main| evaluation.evaluate(main, rendering));
        each.collect()
    });
    let inputs = job.finish(folder, outcome, rendering)?;
    // The folder is still one of plain files, for Argo CD to pick from.
    rendering.arguments.pop();
    // Most machines lack the program, and the folder's other files are checked without it.
    for problem in &mut rendering.problems {
        if problem.hindrance == Some(Hindrance::Machine) {
            problem.severity = Severity::Warning;
        }
    }
    Ok(inputs)
}

/// Adds the real paths of the files that Argo CD evaluates, in and below `within`.
fn add_mains(job: &Job, part: &Part, folder: &Folder, within: &Path, mains: &mut Vec<PathBuf>) {
    for (path, kind) in job.files.list(within).unwrap_or_default() {
        let below = path.strip_prefix(&folder.real).unwrap_or(&path);
        if job.settings.leaves_out(&path) {
            continue;
        }
        if kind == EntryKind::Folder && argocd::recurses(&part.pointer) {
            add_mains(job, part, folder, &path, mains);
        } else if is_jsonnet(&path) && argocd::includes(&part.pointer, below) {
            mains.push(path);
        }
    }
}

struct Evaluation<'a> {
    job: &'a Job<'a>,
    folder: &'a Folder,
    /// Absolute: where an import is looked for after the importing file's own folder.
    libraries: Vec<PathBuf>,
    /// The top-level arguments and external variables, as the program takes them.
    variables: Vec<String>,
}

impl<'a> Evaluation<'a> {
    fn new(job: &'a Job<'a>, folder: &'a Folder, part: &Part, source: &ApplicationSource) -> Self {
        let options = &source.options["directory"]["jsonnet"];
        let mut libraries = vec![folder.real.clone()];
        for library in list(&options["libs"]).iter().filter_map(Value::as_str) {
            libraries.push(tidy(
                &part.source_root.join(library.trim_start_matches('/')),
            ));
        }
        let mut variables = Vec::new();
        for (key, flag) in [("tlas", "--tla"), ("extVars", "--ext")] {
            for variable in list(&options[key]) {
                let form = if variable["code"] == true {
                    "code"
                } else {
                    "str"
                };
                let name = variable["name"].as_str().unwrap_or_default();
                let value = source.expand(variable["value"].as_str().unwrap_or_default());
                variables.extend([format!("{flag}-{form}"), format!("{name}={value}")]);
            }
        }
        Self {
            job,
            folder,
            libraries,
            variables,
        }
    }

    fn evaluate(
        &self,
        main: &Path,
        rendering: &mut Rendering,
    ) -> Result<RenderedFile, RenderFailure> {
        let mut mirror = Mirror::new(self.job, self.folder);
        let sources = self.copy_with_imports(main, &mut mirror, rendering)?;
        let shown = self.folder.show(main);
        let depth = relative(main, &self.folder.real).iter().count();
        let mut text = String::new();
        if self.job.may_run_program() {
            let output = self.run(main, &mirror)?;
            if !output.succeeded() {
                return Err(failure(&output, &shown, &sources, rendering));
            }
            text = documents(&output.stdout);
        }
        Ok((File::read(Source::rendered(shown, text, None)), depth))
    }

    /// Copies a file and all that it may import, and returns those that are code. The program sees
    /// nothing else, so it reads nothing outside the repository.
    fn copy_with_imports(
        &self,
        main: &Path,
        mirror: &mut Mirror,
        rendering: &mut Rendering,
    ) -> Result<Vec<Arc<Source>>, RenderFailure> {
        let files = self.job.files;
        let boundary = self.job.boundary(self.folder);
        let mut code = self
            .variables
            .chunks(2)
            .filter(|pair| pair[0].ends_with("-code"));
        if code.any(|pair| !imports(&pair[1]).is_empty()) {
            return Err(unrendered(
                "a Jsonnet variable imports a file",
                "import it in the Jsonnet file itself",
            ));
        }
        let mut sources = Vec::new();
        let mut seen = FxHashSet::default();
        let mut waiting = vec![(main.to_owned(), true)];
        while let Some((path, is_code)) = waiting.pop() {
            let shown = self.folder.show(&path);
            if !files.is_file(&path) || !seen.insert((path.clone(), is_code)) {
                continue;
            }
            if boundary.excludes(&path) {
                return Err(leads_out(
                    Location::of_path(self.folder.show(main)),
                    &path_text(&shown),
                )
                .into());
            }
            mirror
                .copy(&path, &path)
                .map_err(|error| Error::unreadable(&shown, &error))?;
            rendering.files.push(shown.clone());
            if !is_code {
                continue;
            }
            let source = files.source(&shown)?;
            for import in imports(&source.text) {
                for candidate in self.candidates(&path, import.path, &source)? {
                    waiting.push((candidate, import.is_code));
                }
            }
            sources.push(source);
        }
        Ok(sources)
    }

    /// Every place at which the program may look for an import of the file at `path`.
    fn candidates(
        &self,
        path: &Path,
        import: Option<&str>,
        source: &Arc<Source>,
    ) -> Result<Vec<PathBuf>, RenderFailure> {
        let Some(import) = import else {
            return Err(unrendered(
                "a Jsonnet import is not written as a plain string",
                format!(
                    "write the paths in {} without escapes",
                    source.path.display()
                ),
            ));
        };
        let mut candidates = Vec::new();
        for folder in path
            .parent()
            .into_iter()
            .chain(self.libraries.iter().map(PathBuf::as_path))
        {
            // From the copy, such a path would lead to this machine's own files.
            let climb = Path::new(import)
                .iter()
                .filter(|part| *part == "..")
                .count();
            if Path::new(import).has_root() || climb + 1 >= folder.iter().count() {
                return Err(leads_out(Location::of_path(&source.path), import).into());
            }
            candidates.push(tidy(&folder.join(import)));
        }
        Ok(candidates)
    }

    fn run(&self, main: &Path, mirror: &Mirror) -> Result<Output, RenderFailure> {
        let paths = self.libraries.iter().map(PathBuf::as_path).chain([main]);
        let mut described = vec!["jsonnet".to_owned()];
        described
            .extend(paths.map(|path| path_text(&relative(path, &self.folder.real)).into_owned()));
        described.extend_from_slice(&self.variables);
        let version = || self.job.versions.jsonnet();
        self.job.cache.output(&described, version, mirror, || {
            let written = mirror.to_disk().map_err(no_scratch)?;
            let mut command = Command::new("jsonnet");
            command.env_remove("JSONNET_PATH");
            for library in &self.libraries {
                command.arg("-J").arg(written.path(library));
            }
            command.args(&self.variables).arg(written.path(main));
            let mut output = program::run(command, Network::Closed)?
                .ok_or_else(|| machine_fault("jsonnet is not on PATH", "install Jsonnet"))?;
            output.rename_in_log(written.root(), "");
            Ok(output)
        })
    }
}

/// Argo CD takes one object, or a list of them.
fn documents(output: &str) -> String {
    match serde_json::from_str(output) {
        Ok(Value::Array(objects)) => {
            let each: Vec<String> = objects
                .iter()
                .map(|object| format!("{object:#}\n"))
                .collect();
            each.join("---\n")
        }
        _ => output.to_owned(),
    }
}

fn failure(
    output: &Output,
    main: &Path,
    sources: &[Arc<Source>],
    rendering: &Rendering,
) -> RenderFailure {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\w.-]+sonnet):\(?(\d+)"));
    let said = output.complaint();
    let absent = said.unmasked().split_once("ield does not exist: ");
    if let Some(name) = absent.and_then(|(_, rest)| rest.split(' ').next())
        && sources
            .iter()
            .any(|it| it.text.contains(&format!("std.{name}(")))
    {
        let cause = format!("this jsonnet has no function std.{name}");
        return machine_fault(cause, "install a newer Jsonnet, or correct the name");
    }
    let help = format!("fix that, until `jsonnet {}` succeeds", main.display());
    // What is secret in Jsonnet cannot be told, so neither a line nor the message is shown.
    if sources.iter().any(|source| source.text.contains("Secret")) {
        return build_failed(
            Location::of_path(main),
            "Jsonnet fails to evaluate this file",
            help,
        );
    }
    let place = PLACE.captures_iter(said.unmasked()).find_map(|found| {
        let source = sources
            .iter()
            .find(|source| source.file_name() == &found[1])?;
        let line = found[2].parse::<usize>().ok()?.checked_sub(1)?;
        Some(source.at(source.line_span(line)))
    });
    let place = place.unwrap_or_else(|| Location::of_path(main));
    let finding = said.finding(
        "the build fails; jsonnet says: ",
        place,
        &rendering.input([]),
    );
    finding.help(help).into()
}
