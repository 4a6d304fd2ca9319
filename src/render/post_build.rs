//! What Flux does to the objects of a build: it fills in variables, and then adds `commonMetadata`.
//!
//! Follows `kustomize/kustomize_varsub.go` in fluxcd/pkg.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::common_metadata::with_metadata;
use super::envsubst::{self, Filled, Malformed, Variable};
use super::{Job, renamed_variables};
use crate::base::source::{Location, Source, Span};
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind;
use crate::kube::manifest::{File, Object};
use crate::owners::Deployed;
use crate::set::source_map::Rendering;
use crate::yaml::Node;

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";
const FILLS_IN: &str = "this Kustomization fills in variables";

/// The variables of one Kustomization.
pub(super) struct Variables<'a> {
    owner: &'a Deployed,
    /// None for a value that is not known.
    values: BTreeMap<String, Option<String>>,
    /// The ConfigMap keys and `substitute` keys that are no names of variables, which fails the
    /// build.
    bad_names: Vec<Location>,
    /// The first of the ConfigMaps that they come from, where it is written.
    config_map: Option<Location>,
    /// False if the cluster may have variables that are not listed here.
    is_complete: bool,
}

impl<'a> Variables<'a> {
    /// None if Flux is not known to substitute anything. `own` are the set's own manifests.
    pub fn of(job: &Job<'a>, own: &[&File]) -> Option<Self> {
        let (owner, kustomization) = job.owner.zip(job.flux_kustomization())?;
        let post_build = kustomization.post_build.as_ref()?;
        let is_complete = !kustomization.may_gain_variables;
        let mut variables = Self {
            owner,
            values: BTreeMap::new(),
            bad_names: Vec::new(),
            config_map: None,
            is_complete,
        };
        let mut needs_unseen_source = false;
        for reference in &post_build.substitute_from {
            if let Some(object) = job.data_object(reference, own) {
                variables.add_object(object);
                if object.is(kind::CONFIG_MAP) && variables.config_map.is_none() {
                    variables.config_map = Some(job.written_name(object));
                }
            } else {
                variables.is_complete = false;
                needs_unseen_source |= !reference.is_optional;
            }
        }
        for (name, value) in &job.settings.variables {
            // The config stands in for what cannot be read, and so yields to what can.
            if !variables.is_complete || variables.values.contains_key(name) {
                let known = variables.values.entry(name.clone()).or_default();
                known.get_or_insert_with(|| value.replace('\n', ""));
            }
        }
        variables.add(&owner.object.source, &post_build.substitute, true);
        // With no variable at all, Flux leaves the text alone, defaults and all.
        if !variables.values.is_empty() || post_build.is_always_on || needs_unseen_source {
            Some(variables)
        } else {
            None
        }
    }

    fn add_object(&mut self, object: &Object) {
        // A Secret's values are taken as unknown, so that no finding can show one, whole or in
        // part.
        let is_readable = object.is(kind::CONFIG_MAP);
        for key in ["data", "stringData"] {
            self.add(&object.source, &object.root[key], is_readable);
        }
    }

    fn add(&mut self, source: &Arc<Source>, map: &Node, is_readable: bool) {
        for entry in map.entries() {
            let value = entry
                .value
                .as_str()
                .filter(|value| is_readable && !value.starts_with("ENC["));
            // A `${` in a built ConfigMap may be a variable that could not be filled in, so the
            // value is unknown.
            let value = value.filter(|value| !value.contains("${") || !source.is_rendered);
            self.values.insert(
                entry.key.to_string(),
                value.map(|value| value.replace('\n', "")),
            );
            let is_name = entry
                .key
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
                && entry.key.starts_with(|first: char| !first.is_ascii_digit());
            if !is_name && !entry.key.contains("${") {
                self.bad_names.push(source.at(entry.key_span));
            }
        }
    }

    fn fill(&self, text: &str) -> Result<Filled, Malformed> {
        envsubst::fill(text, &|name| match self.values.get(name) {
            Some(Some(value)) => Variable::Known(value),
            None if self.is_complete => Variable::Unset,
            _ => Variable::Unknown,
        })
    }

    /// Whether no source that can be read sets the variable.
    fn is_unset(&self, name: &str) -> bool {
        !self.values.contains_key(name)
    }

    /// Whether the text would change, or give a finding.
    pub fn bear_on(&self, text: &str) -> bool {
        !self.bad_names.is_empty()
            || !self
                .fill(text)
                .is_ok_and(|filled| filled.text == text && filled.unset.is_empty())
    }
}

/// Fills in variables and adds `commonMetadata`. Each of `built` is one document, as kustomize
/// prints it.
pub(super) fn apply(job: &Job, mut built: Vec<File>, rendering: &mut Rendering) -> Vec<File> {
    let Some((owner, kustomization)) = job.owner.zip(job.flux_kustomization()) else {
        return built;
    };
    let variables = Variables::of(job, &built.iter().collect::<Vec<_>>());
    if let Some(variables) = &variables {
        let findings = renamed_variables::check(owner, &built, &|name| variables.is_unset(name));
        rendering.problems.extend(findings);
    }
    let mut report = VariableReport {
        job,
        rendering,
        reported: FxHashSet::default(),
    };
    if let Some(variables) = &variables {
        report.bad_names(variables);
    }
    for file in &mut built {
        let mut text = match &variables {
            Some(variables) if !file.objects.iter().any(is_exempt) => report.fill(variables, file),
            _ => file.source.text.clone(),
        };
        text = with_metadata(text, "labels", &kustomization.common_labels);
        text = with_metadata(text, "annotations", &kustomization.common_annotations);
        if text != file.source.text {
            let mut finished = File::read(Source::rendered(&file.source.path, text, None));
            if file.problems.is_empty() {
                finished.problems = finished
                    .problems
                    .into_iter()
                    .map(|problem| blame_variables(problem, owner))
                    .collect();
            }
            *file = finished;
        }
    }
    built
}

pub(super) fn is_exempt(object: &Object) -> bool {
    [object.labels(), object.annotations()]
        .iter()
        .any(|map| map[SWITCH].text() == "disabled")
}

/// The usual advice on a syntax error would mislead here, since the text as written is sound.
fn blame_variables(problem: Diagnostic, owner: &Deployed) -> Diagnostic {
    if problem.rule != Rule::YamlSyntax {
        return problem;
    }
    problem
        .related(owner.object.at_name(), FILLS_IN)
        .help("this is valid YAML until Flux fills in its variables, which it does as plain text: change their values")
}

struct VariableReport<'a> {
    job: &'a Job<'a>,
    rendering: &'a mut Rendering,
    /// The unset variables that have their finding.
    reported: FxHashSet<String>,
}

impl VariableReport<'_> {
    fn fill(&mut self, variables: &Variables, file: &File) -> String {
        let text = &file.source.text;
        match variables.fill(text) {
            Ok(filled) => {
                for (name, range) in &filled.unset {
                    if self.reported.insert(name.clone()) {
                        self.unset(variables, file, name, &filled.text[range.clone()]);
                    }
                }
                filled.text
            }
            Err(Malformed(start)) => {
                let rest = &text[start..];
                let line = rest.lines().next().unwrap_or(rest);
                let location = self.locate(
                    file,
                    start,
                    line.split_inclusive(['}', ' ']).next().unwrap_or(line),
                );
                let message =
                    "the build fails: Flux takes this `${` for a variable, and cannot read it";
                let help = format!(
                    "write `$${{` to keep it as it is, or annotate the object with `{SWITCH}: disabled`"
                );
                self.add(
                    variables,
                    Diagnostic::new(Rule::BuildFailed, Severity::Error, location, message)
                        .help(help),
                );
                text.clone()
            }
        }
    }

    fn unset(&mut self, variables: &Variables, file: &File, name: &str, expression: &str) {
        let location = self.locate(
            file,
            file.source.text.find(expression).unwrap_or_default(),
            expression,
        );
        // In a Secret, what looks like a variable may be a part of a password.
        let is_secret = file.objects.iter().any(|object| object.is(kind::SECRET));
        let variable = if is_secret {
            "a variable in this Secret".to_owned()
        } else {
            format!("the variable `{name}`")
        };
        let message =
            format!("{variable} is not set: Flux fails the build, or before 2.9 leaves it empty");
        let help = match wording::nearest(name, variables.values.keys().map(String::as_str)) {
            Some(meant) => wording::did_you_mean(meant),
            None => "set it in `postBuild`, give it a default with `:=`, or write `$${` to keep it as it is".to_owned(),
        };
        // A patch of the parent's gives the same variable to each of its Kustomizations.
        let owner = variables.owner;
        let is_inherited = owner.parent.is_some() && location.path() == owner.object.source.path;
        let mut finding =
            Diagnostic::new(Rule::UnsetVariable, Severity::Warning, location, message).help(help);
        if let Some(place) = &variables.config_map {
            finding = finding.citing(place.clone(), "its variables come from here");
        }
        if is_inherited && !is_secret {
            finding = finding.shared_cause(name);
        }
        self.add(variables, finding);
    }

    fn bad_names(&mut self, variables: &Variables) {
        for location in &variables.bad_names {
            let message = format!(
                "the build fails: `{}` cannot be the name of a variable",
                location.text()
            );
            let finding = Diagnostic::new(
                Rule::BuildFailed,
                Severity::Error,
                location.clone(),
                message,
            );
            self.add(
                variables,
                finding.help("use only letters, digits and `_`, and start with no digit"),
            );
        }
    }

    fn add(&mut self, variables: &Variables, finding: Diagnostic) {
        let owner = &variables.owner.object;
        self.rendering
            .problems
            .push(finding.related(owner.at_name(), FILLS_IN));
    }

    /// Where the author wrote the expression that is at `start` of a built document.
    fn locate(&self, file: &File, start: usize, expression: &str) -> Location {
        let in_output = file.source.at(Span::new(start, start + 1));
        let value = self.rendering.source_of([file].into_iter(), &in_output);
        if let Some(value) = &value
            && let Some(exact) = find_expression(expression, &value.source, value.span)
        {
            return exact;
        }
        // A generator takes its text from files that the output does not name.
        let mut sources = self
            .rendering
            .files
            .iter()
            .filter_map(|path| self.job.files.source(path).ok());
        let exact = sources.find_map(|source| {
            find_expression(expression, &source, Span::new(0, source.text.len()))
        });
        exact
            .or(value)
            .unwrap_or_else(|| Location::of_path(&file.source.path))
    }
}

/// The first place within `span` at which the expression stands, and is not escaped by a `$`.
fn find_expression(expression: &str, source: &Arc<Source>, span: Span) -> Option<Location> {
    let text = source.slice(span);
    let (at, _) = text
        .match_indices(expression)
        .find(|(at, _)| !text[..*at].ends_with('$'))?;
    let start = span.start as usize + at;
    Some(source.at(Span::new(start, start + expression.len())))
}
