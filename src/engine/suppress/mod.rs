//! Ignore comments and annotations: applies them, and reports those that are unused or misspelt.

mod annotation;
mod comment;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use comment::edit;

use crate::base::source::{Location, Source, Span};
use crate::diagnostic::{self, Diagnostic, Role, Rule, Severity};
use crate::engine::Outcome;
use crate::set::{Input, Set};

/// One rule, silenced in one part of a file.
struct Ignore {
    rule: Rule,
    /// The rule's name, where it is written.
    written: Location,
    scope: Span,
    /// Whether the ignore also covers findings about the file as a whole.
    covers_file: bool,
    is_used: bool,
}

impl Ignore {
    fn covers(&self, place: &Location) -> bool {
        if place.is_whole_file() {
            self.covers_file
        } else {
            self.scope.range().contains(&(place.span.start as usize))
        }
    }
}

/// The ignores of one file.
#[derive(Default)]
struct Ignores {
    list: Vec<Ignore>,
    invalid: Vec<Diagnostic>,
}

impl Ignores {
    fn of(source: &Arc<Source>) -> Self {
        let mut ignores = Self::default();
        if source.mentions_kubeorder {
            let documents = crate::yaml::read(&source.text);
            comment::collect(source, &documents, &mut ignores);
            annotation::collect(source, &documents, &mut ignores);
        }
        ignores
    }

    fn report_invalid(
        &mut self,
        place: Location,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.invalid.push(
            Diagnostic::new(Rule::InvalidIgnore, Severity::Warning, place, message).help(help),
        );
    }

    /// Adds each of the comma-separated `names`, which are written at `place`.
    fn add(&mut self, names: &str, place: &Location, scope: Span, covers_file: bool) {
        let names: Vec<&str> = names
            .split([',', ' ', '\t', '\n'])
            .filter(|name| !name.is_empty())
            .collect();
        if names.is_empty() {
            self.report_invalid(
                place.clone(),
                "this ignore names no rule",
                Rule::advice_for(""),
            );
        }
        for name in names {
            let start = place
                .text()
                .find(name)
                .map(|at| place.span.start as usize + at);
            let written = place
                .source
                .at(start.map_or(place.span, |start| Span::new(start, start + name.len())));
            match Rule::named(name) {
                Some(rule) => self.list.push(Ignore {
                    rule,
                    written,
                    scope,
                    covers_file,
                    is_used: false,
                }),
                None => {
                    self.report_invalid(
                        written,
                        format!("there is no rule `{name}` to ignore"),
                        Rule::advice_for(name),
                    );
                }
            }
        }
    }

    /// Marks each ignore that covers a finding of `rule` at `place` as used, and tells whether
    /// there was one.
    fn silence(&mut self, rule: Rule, place: &Location) -> bool {
        let mut is_silenced = false;
        for ignore in &mut self.list {
            if ignore.rule == rule && ignore.covers(place) {
                ignore.is_used = true;
                is_silenced = true;
            }
        }
        is_silenced
    }
}

/// The ignores of all files that findings point at. Each file is read when it is first asked about.
#[derive(Default)]
struct IgnoresByFile {
    written: FxHashMap<Box<Path>, Ignores>,
    /// The ignores in a renderer's output, or in a file as it was before the change.
    outputs: FxHashMap<*const Source, Ignores>,
    /// Rendered text does not show which written ignore it came from, so there use is tracked only
    /// by rule.
    used_in_output: FxHashSet<Rule>,
}

impl IgnoresByFile {
    fn silence(&mut self, rule: Rule, place: &Location) -> bool {
        if !place.source.is_rendered && !place.is_previous {
            let ignores = self
                .written
                .entry(place.path().into())
                .or_insert_with(|| Ignores::of(&place.source));
            return ignores.silence(rule, place);
        }
        let ignores = self
            .outputs
            .entry(Arc::as_ptr(&place.source))
            .or_insert_with(|| Ignores::of(&place.source));
        let is_silenced = ignores.silence(rule, place);
        if is_silenced {
            self.used_in_output.insert(rule);
        }
        is_silenced
    }
}

/// Takes the silenced findings out, and puts findings about the ignores themselves in.
pub fn apply(checked: &mut [(&Set, Outcome)]) {
    let mut files = IgnoresByFile::default();
    for (_, outcome) in checked.iter_mut() {
        diagnostic::retain(&mut outcome.diagnostics, |found| {
            let involved = found
                .related
                .iter()
                .filter(|related| matches!(related.role, Role::Involved | Role::Origin));
            // An ignore that the change has deleted no longer counts.
            let involved = involved
                .map(|related| &related.location)
                .filter(|place| !place.is_previous);
            let mut is_silenced = false;
            // Every place is tried, so that every ignore that covers the finding is marked as used.
            for place in std::iter::once(&found.location).chain(involved) {
                is_silenced |= files.silence(found.rule, place);
            }
            !is_silenced
        });
    }
    for (set, outcome) in checked {
        let shows_all = shows_every_finding(set);
        for source in set.written().filter(|source| source.mentions_kubeorder) {
            let ignores = files
                .written
                .entry(source.path.as_path().into())
                .or_insert_with(|| Ignores::of(source));
            let mut found = std::mem::take(&mut ignores.invalid);
            for ignore in &ignores.list {
                let could_apply = set.previous.is_some() || !ignore.rule.is_about_change();
                if shows_all
                    && could_apply
                    && is_unused(ignore)
                    && !files.used_in_output.contains(&ignore.rule)
                {
                    found.push(unused(ignore));
                }
            }
            found.retain(|found| !ignores.silence(found.rule, &found.location));
            ignores.list.clear();
            outcome.diagnostics.extend(found);
        }
    }
}

/// Whether an ignore that silenced nothing is really unused. Its finding may be hidden by a syntax
/// error, a failed build or an `if` in a template.
fn shows_every_finding(set: &Set) -> bool {
    !set.inputs.iter().any(may_hide_findings)
        && set
            .rendering
            .as_ref()
            .is_none_or(|rendering| rendering.problems.is_empty())
}

fn may_hide_findings(input: &Input) -> bool {
    input.has_manifest_extension() && input.file.broken_texts().next().is_some()
        || input.file.source.template().is_some()
}

fn is_unused(ignore: &Ignore) -> bool {
    !ignore.is_used && !matches!(ignore.rule, Rule::UnusedIgnore | Rule::InvalidIgnore)
}

fn unused(ignore: &Ignore) -> Diagnostic {
    let message = format!("there is no `{}` finding here to ignore", ignore.rule);
    let diagnostic = Diagnostic::new(
        Rule::UnusedIgnore,
        Severity::Warning,
        ignore.written.clone(),
        message,
    );
    diagnostic
        .label("unused")
        .help("delete it, or move it to the line that the finding points at")
}
