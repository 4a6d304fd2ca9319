//! A cursor into an object. It remembers its path, so that a check can report a finding at that
//! field.
//!
//! A field is in one of three states: written, absent (which includes null), or unknown. It is
//! unknown if it or a parent has the wrong type. The schema check reports that, so every check here
//! passes on an unknown field.

use std::fmt::Display;

use super::report::{FieldReport, FieldStep, FindingHandle};
use crate::base::source::Span;
use crate::diagnostic::Severity;
use crate::kube::target::Version;
use crate::yaml::{Node, Value};

#[derive(Clone, Copy)]
pub struct FieldCursor<'a> {
    report: &'a FieldReport<'a>,
    state: FieldState<'a>,
    /// The index of the last step of its path in the report.
    place: u32,
    /// Whether the server accepts the object despite an error here, and only refuses the Pods made
    /// from it.
    is_deferred: bool,
}

#[derive(Clone, Copy)]
enum FieldState<'a> {
    Written(&'a Node),
    Absent,
    Unknown,
}

impl<'a> FieldCursor<'a> {
    pub fn root(report: &'a FieldReport<'a>) -> Self {
        Self {
            report,
            state: FieldState::Written(&report.object.root),
            place: FieldReport::ROOT,
            is_deferred: false,
        }
    }

    fn child(self, step: FieldStep<'a>, written: Option<(Span, &'a Node)>) -> Self {
        let state = match (written, self.state) {
            (Some((_, node)), _) if !node.is_null() => FieldState::Written(node),
            (None, FieldState::Written(parent)) if !parent.is_mapping() => FieldState::Unknown,
            (None, FieldState::Unknown) => FieldState::Unknown,
            _ => FieldState::Absent,
        };
        Self {
            state,
            place: self
                .report
                .step(self.place, step, written.map(|(span, _)| span)),
            ..self
        }
    }

    fn lookup(self, key: &str) -> Option<(Span, &'a Node)> {
        self.node()?
            .entry(key)
            .map(|entry| (entry.key_span, &entry.value))
    }

    /// A field of a struct: `.key`.
    pub fn at(self, key: &'a str) -> Self {
        self.child(FieldStep::Field(key), self.lookup(key))
    }

    /// An entry of a map: `[key]`.
    pub fn key(self, key: &'a str) -> Self {
        self.child(FieldStep::Key(key), self.lookup(key))
    }

    pub fn get(self, key: &'a str) -> Option<Self> {
        let written = self.lookup(key).filter(|(_, node)| !node.is_null())?;
        Some(self.child(FieldStep::Field(key), Some(written)))
    }

    /// Checks the field `key`, if it is written.
    pub fn with(self, key: &'a str, check: impl FnOnce(Self)) {
        if let Some(field) = self.get(key) {
            check(field);
        }
    }

    pub fn items(self) -> impl Iterator<Item = Self> + Clone {
        let items = self.node().map_or(&[][..], Node::items).iter().enumerate();
        items.map(move |(index, item)| self.child(FieldStep::Index(index), Some((item.span, item))))
    }

    /// The items of the list under `key`.
    pub fn list(self, key: &'a str) -> impl Iterator<Item = Self> + Clone {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// The first item of a list that has `text` under `key`.
    pub fn find(self, key: &str, text: &str) -> Option<Self> {
        let (index, item) = self
            .node()?
            .items()
            .iter()
            .enumerate()
            .find(|(_, item)| item[key].as_str() == Some(text))?;
        Some(self.child(FieldStep::Index(index), Some((item.span, item))))
    }

    /// The entries of a map.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.node()
            .map_or(&[][..], Node::entries)
            .iter()
            .map(move |entry| {
                (
                    entry.key.as_str(),
                    self.child(
                        FieldStep::Key(&entry.key),
                        Some((entry.key_span, &entry.value)),
                    ),
                )
            })
    }

    /// The fields among `keys` that are written, in the order of the file.
    pub fn among(self, keys: &[&str]) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.node().map_or(&[][..], Node::entries).iter();
        entries
            .filter(|entry| !entry.value.is_null() && keys.contains(&entry.key.as_str()))
            .map(move |entry| {
                (
                    entry.key.as_str(),
                    self.child(
                        FieldStep::Field(&entry.key),
                        Some((entry.key_span, &entry.value)),
                    ),
                )
            })
    }

    /// Makes the field unknown if `condition` is false, which skips the rest of a chain of checks.
    pub fn only_if(self, condition: bool) -> Self {
        if condition {
            self
        } else {
            Self {
                state: FieldState::Unknown,
                ..self
            }
        }
    }

    /// Marks a part of a pod template that the server only checks when a Pod is made from it. Its
    /// errors become warnings.
    pub fn deferred_if(self, is_deferred: bool) -> Self {
        Self {
            is_deferred,
            ..self
        }
    }

    /// The Kubernetes version that the object is checked against.
    pub fn version(self) -> Version {
        self.report.target.version
    }

    /// Whether the target is Kubernetes 1.`minor` or later.
    pub fn since(self, minor: u8) -> bool {
        self.version().minor >= minor
    }

    /// A field whose feature gate is on by default from 1.`minor`. Before that the server drops it
    /// unchecked.
    pub fn gated(self, minor: u8) -> Self {
        self.only_if(self.since(minor))
    }

    pub fn node(self) -> Option<&'a Node> {
        match self.state {
            FieldState::Written(node) => Some(node),
            _ => None,
        }
    }

    pub fn is_set(self) -> bool {
        self.node().is_some()
    }

    pub fn is_absent(self) -> bool {
        matches!(self.state, FieldState::Absent)
    }

    pub fn has(self, key: &str) -> bool {
        self.node().is_some_and(|node| node.get(key).is_some())
    }

    /// Whether a map has this key, even with a null value.
    pub fn has_key(self, key: &str) -> bool {
        self.lookup(key).is_some()
    }

    /// Absent, or an empty string, list or mapping.
    pub fn is_empty(self) -> bool {
        match self.node().map(|node| &node.value) {
            Some(Value::String(text)) => text.is_empty(),
            Some(Value::Sequence(items)) => items.is_empty(),
            Some(Value::Mapping(entries)) => entries.is_empty(),
            _ => self.is_absent(),
        }
    }

    pub fn is_filled(self) -> bool {
        self.is_set() && !self.is_empty()
    }

    /// Whether the field is a mapping, or is absent and so reads as an empty one.
    pub fn is_map(self) -> bool {
        self.is_absent() || self.node().is_some_and(Node::is_mapping)
    }

    /// Whether the field is a list, or is absent and so reads as an empty one.
    pub fn is_list(self) -> bool {
        self.is_absent() || self.node().is_some_and(Node::is_sequence)
    }

    /// The number of items of a list.
    pub fn count(self) -> usize {
        self.node().map_or(0, |node| node.items().len())
    }

    /// Whether a list of strings holds `text`.
    pub fn contains(self, text: &str) -> bool {
        self.node()
            .is_some_and(|node| node.items().iter().any(|item| item.as_str() == Some(text)))
    }

    /// The string, which is empty when absent. `None` when unknown.
    pub fn text(self) -> Option<&'a str> {
        if self.is_absent() {
            Some("")
        } else {
            self.node()?.as_str()
        }
    }

    /// The string, if there is one that is not empty.
    pub fn non_empty_text(self) -> Option<&'a str> {
        self.text().filter(|text| !text.is_empty())
    }

    /// The string after the server's defaulting. `None` when unknown.
    pub fn text_or(self, default: &'a str) -> Option<&'a str> {
        self.text()
            .map(|text| if text.is_empty() { default } else { text })
    }

    pub fn is(self, text: &str) -> bool {
        self.text() == Some(text)
    }

    /// Known to be something other than `text`.
    pub fn is_not(self, text: &str) -> bool {
        self.text().is_some_and(|own| own != text)
    }

    pub fn int(self) -> Option<i64> {
        self.node()?.as_int()
    }

    /// The integer after the server's defaulting. `None` when unknown.
    pub fn int_or(self, default: i64) -> Option<i64> {
        if self.is_absent() {
            Some(default)
        } else {
            self.int()
        }
    }

    pub fn is_true(self) -> bool {
        self.node().is_some_and(Node::is_true)
    }

    pub fn is_false(self) -> bool {
        self.node().and_then(Node::as_bool) == Some(false)
    }

    /// Absent or false.
    pub fn is_off(self) -> bool {
        self.is_absent() || self.is_false()
    }

    fn add(
        self,
        severity: Severity,
        span: Option<Span>,
        problem: &dyn Display,
    ) -> FindingHandle<'a> {
        match self.state {
            FieldState::Unknown => FindingHandle::NONE,
            _ if self.is_deferred => self.report.add(
                self.place,
                Severity::Warning,
                span,
                &format_args!("{problem}, so its pods will be refused"),
            ),
            _ => self.report.add(self.place, severity, span, problem),
        }
    }

    /// A finding points at a scalar's value. For a mapping or a list it points at the key, to keep
    /// the snippet short.
    fn scalar_span(self) -> Option<Span> {
        self.node()
            .filter(|node| !node.is_mapping() && !node.is_sequence())
            .map(|node| node.span)
    }

    /// Reports an error. `problem` continues a sentence that starts with the field's path.
    pub fn fail(self, problem: impl Display) -> FindingHandle<'a> {
        self.add(Severity::Error, self.scalar_span(), &problem)
    }

    /// Reports an error in the key, rather than in its value.
    pub fn fail_key(self, problem: impl Display) -> FindingHandle<'a> {
        self.add(Severity::Error, None, &problem)
    }

    pub fn fail_if(self, is_wrong: bool, problem: impl Display) -> FindingHandle<'a> {
        if is_wrong {
            self.fail(problem)
        } else {
            FindingHandle::NONE
        }
    }

    /// Reports a warning, for something that only some clusters refuse.
    pub fn warn(self, problem: impl Display) -> FindingHandle<'a> {
        self.add(Severity::Warning, self.scalar_span(), &problem)
    }

    pub fn span(self) -> Span {
        self.scalar_span()
            .unwrap_or_else(|| self.report.nearest_key(self.place))
    }
}
