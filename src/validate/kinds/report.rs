//! Collects one object's findings. Paths and messages are only built when there is one.

use std::cell::RefCell;
use std::fmt::{self, Display};

use rustc_hash::FxHashSet;

use super::field::FieldCursor;
use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Related, Rule, Severity};
use crate::kube::manifest::Object;
use crate::kube::target::Target;

pub struct FieldReport<'a> {
    pub object: &'a Object,
    pub target: Target,
    /// Every step that any cursor has taken, each linked to its parent. A cursor then only stores
    /// one index.
    steps: RefCell<Vec<PathStep<'a>>>,
    findings: RefCell<Vec<Diagnostic>>,
    /// The paths that have a finding.
    reported_paths: RefCell<FxHashSet<String>>,
}

#[derive(Clone, Copy)]
pub enum FieldStep<'a> {
    Field(&'a str),
    Key(&'a str),
    Index(usize),
}

#[derive(Clone, Copy)]
struct PathStep<'a> {
    parent: u32,
    step: FieldStep<'a>,
    /// The span of the key or list item. `None` if it is not in the file.
    span: Option<Span>,
}

impl<'a> FieldReport<'a> {
    pub const ROOT: u32 = u32::MAX;

    pub fn new(object: &'a Object, target: Target) -> Self {
        let steps = RefCell::new(Vec::with_capacity(128));
        Self {
            object,
            target,
            steps,
            findings: RefCell::default(),
            reported_paths: RefCell::default(),
        }
    }

    pub fn take_findings(&self) -> Vec<Diagnostic> {
        self.findings.take()
    }

    pub fn step(&self, parent: u32, step: FieldStep<'a>, span: Option<Span>) -> u32 {
        let mut steps = self.steps.borrow_mut();
        steps.push(PathStep { parent, step, span });
        steps.len() as u32 - 1
    }

    /// The steps from the root down to `place`.
    fn steps_to(&self, place: u32) -> Vec<PathStep<'a>> {
        let steps = self.steps.borrow();
        let mut path = Vec::new();
        let mut place = place;
        while let Some(&step) = steps.get(place as usize) {
            path.push(step);
            place = step.parent;
        }
        path.reverse();
        path
    }

    /// The deepest key on the path to `place` that is in the file. For a list item, its first line.
    pub fn nearest_key(&self, place: u32) -> Span {
        let span = self
            .steps_to(place)
            .iter()
            .rev()
            .find_map(|place| place.span)
            .unwrap_or(self.object.kind_span());
        let first_line = self
            .object
            .source
            .slice(span)
            .lines()
            .next()
            .unwrap_or_default();
        Span {
            end: span.start + first_line.trim_end().len() as u32,
            ..span
        }
    }

    /// Adds a finding, unless the field already has one. All the fields below a missing field count
    /// as that one field.
    #[cold]
    pub fn add(
        &'a self,
        place: u32,
        severity: Severity,
        span: Option<Span>,
        problem: &dyn Display,
    ) -> FindingHandle<'a> {
        let steps = self.steps_to(place);
        let cause = steps
            .iter()
            .position(|place| place.span.is_none())
            .map_or(&steps[..], |gap| &steps[..=gap]);
        if !self.reported_paths.borrow_mut().insert(path(cause)) {
            return FindingHandle::NONE;
        }
        let object = self.object;
        let field = path(&steps);
        let span = span.unwrap_or_else(|| self.nearest_key(place));
        let diagnostic = if field.is_empty() {
            object.diagnostic(
                Rule::InvalidValue,
                severity,
                span,
                format!("{object} {problem}"),
            )
        } else {
            object
                .diagnostic(
                    Rule::InvalidValue,
                    severity,
                    span,
                    format!("{object}: {field} {problem}"),
                )
                .field(field)
        };
        let mut findings = self.findings.borrow_mut();
        findings.push(diagnostic);
        FindingHandle(Some((self, findings.len() - 1)))
    }
}

fn path(steps: &[PathStep]) -> String {
    let steps = steps
        .iter()
        .enumerate()
        .map(|(depth, place)| match place.step {
            FieldStep::Field(name) if depth == 0 => name.to_owned(),
            FieldStep::Field(name) => format!(".{name}"),
            FieldStep::Key(key) => format!("[{key}]"),
            FieldStep::Index(index) => format!("[{index}]"),
        });
    steps.collect()
}

/// A handle for adding help to the finding that a check made. It does nothing if the check passed.
#[derive(Clone, Copy)]
pub struct FindingHandle<'a>(Option<(&'a FieldReport<'a>, usize)>);

impl FindingHandle<'_> {
    pub const NONE: Self = Self(None);

    pub fn is_made(self) -> bool {
        self.0.is_some()
    }

    fn amend(self, change: impl FnOnce(&mut Diagnostic, &Object)) -> Self {
        if let Some((report, index)) = self.0 {
            change(&mut report.findings.borrow_mut()[index], report.object);
        }
        self
    }

    pub fn help(self, help: impl Display) -> Self {
        self.amend(|diagnostic, _| diagnostic.help = Some(help.to_string()))
    }

    /// Replaces the help with a guess, if there is one.
    pub fn did_you_mean(self, guess: Option<&str>) -> Self {
        guess.map_or(self, |guess| self.help(wording::did_you_mean(guess)))
    }

    pub fn related(self, other: FieldCursor, message: &str) -> Self {
        self.amend(|diagnostic, object| {
            diagnostic
                .related
                .push(Related::new(object.at(other.span()), message));
        })
    }
}

/// A user's text in a message: quoted, on one line, and cut short.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(64) {
            Some((end, _)) => write!(f, "{:?}...", &self.0[..end]),
            None => write!(f, "{:?}", self.0),
        }
    }
}
