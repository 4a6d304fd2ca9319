//! Collects one object's findings. Paths and messages are only built when there is one.

use std::cell::RefCell;
use std::fmt::{self, Display};

use rustc_hash::FxHashSet;

use super::field::Field;
use crate::base::source::Span;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Related, Rule, Severity};
use crate::kube::manifest::Object;
use crate::kube::target::Target;

pub struct Report<'a> {
    pub object: &'a Object,
    pub target: Target,
    /// Every step that a cursor took, so that a cursor need only remember its last.
    trail: RefCell<Vec<Place<'a>>>,
    findings: RefCell<Vec<Diagnostic>>,
    /// The paths that have a finding.
    blamed: RefCell<FxHashSet<String>>,
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Field(&'a str),
    Key(&'a str),
    Index(usize),
}

#[derive(Clone, Copy)]
struct Place<'a> {
    parent: u32,
    step: Step<'a>,
    /// The key, or the item of a list. `None` when it is not written.
    span: Option<Span>,
}

impl<'a> Report<'a> {
    pub const ROOT: u32 = u32::MAX;

    pub fn new(object: &'a Object, target: Target) -> Self {
        let trail = RefCell::new(Vec::with_capacity(128));
        Self { object, target, trail, findings: RefCell::default(), blamed: RefCell::default() }
    }

    pub fn take_findings(&self) -> Vec<Diagnostic> {
        self.findings.take()
    }

    pub fn step(&self, parent: u32, step: Step<'a>, span: Option<Span>) -> u32 {
        let mut trail = self.trail.borrow_mut();
        trail.push(Place { parent, step, span });
        trail.len() as u32 - 1
    }

    /// From the root down to `place`.
    fn route(&self, place: u32) -> Vec<Place<'a>> {
        let trail = self.trail.borrow();
        let at = |place: u32| trail.get(place as usize).copied();
        let mut route: Vec<Place> = std::iter::successors(at(place), |place| at(place.parent)).collect();
        route.reverse();
        route
    }

    /// The last key on the way to `place` that is written. For an item of a list, its first line.
    pub fn nearest_key(&self, place: u32) -> Span {
        let span = self.route(place).iter().rev().find_map(|place| place.span).unwrap_or(self.object.kind_span());
        let first_line = self.object.source.slice(span).lines().next().unwrap_or_default();
        Span { end: span.start + first_line.trim_end().len() as u32, ..span }
    }

    /// Keeps only the first finding about a field, or about anything below a missing one.
    #[cold]
    pub fn add(&'a self, place: u32, severity: Severity, span: Option<Span>, problem: &dyn Display) -> Finding<'a> {
        let route = self.route(place);
        let cause = route.iter().position(|place| place.span.is_none()).map_or(&route[..], |gap| &route[..=gap]);
        if !self.blamed.borrow_mut().insert(path(cause)) {
            return Finding::NONE;
        }
        let (object, field) = (self.object, path(&route));
        let span = span.unwrap_or_else(|| self.nearest_key(place));
        let diagnostic = if field.is_empty() {
            object.diagnostic(Rule::InvalidValue, severity, span, format!("{object} {problem}"))
        } else {
            object.diagnostic(Rule::InvalidValue, severity, span, format!("{object}: {field} {problem}")).field(field)
        };
        let mut findings = self.findings.borrow_mut();
        findings.push(diagnostic);
        Finding(Some((self, findings.len() - 1)))
    }
}

fn path(route: &[Place]) -> String {
    let steps = route.iter().enumerate().map(|(depth, place)| match place.step {
        Step::Field(name) if depth == 0 => name.to_owned(),
        Step::Field(name) => format!(".{name}"),
        Step::Key(key) => format!("[{key}]"),
        Step::Index(index) => format!("[{index}]"),
    });
    steps.collect()
}

/// The finding that a check made, if it made one, for adding to.
#[derive(Clone, Copy)]
pub struct Finding<'a>(Option<(&'a Report<'a>, usize)>);

impl Finding<'_> {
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

    pub fn related(self, other: Field, message: &str) -> Self {
        self.amend(|diagnostic, object| {
            diagnostic.related.push(Related::new(object.at(other.span()), message));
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
