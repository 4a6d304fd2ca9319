//! Collects the findings about one object, one for each cause.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Request;
use super::place::SchemaPlace;
use crate::base::source::{Source, Span};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::{Object, is_secret_kind};
use crate::kube::target::Version;
use crate::yaml::{Node, Value};

const MAX_SHOWN_BYTES: usize = 60;

/// The release that turns on `CRDValidationRatcheting`.
const RATCHETS_SINCE: u8 = 30;

pub struct Findings<'a> {
    pub object: &'a Object,
    pub version: Version,
    pub unknown_fields: Severity,
    pub keeps_nulls: bool,
    /// In an update, the stored object.
    pub old: Option<&'a Node>,
    /// The file that the schema was read from, if it is the user's.
    pub origin: Option<&'a Arc<Source>>,
    /// The severity of a missing required field. An OpenAPI dump marks many fields as required that
    /// the server does not need.
    pub missing_fields: Severity,
    /// Whether the cluster's schema likely has fields and enum members that this one lacks.
    pub schema_is_behind: bool,
    pub diagnostics: Vec<Diagnostic>,
    reported: FxHashSet<String>,
    /// Maps the path that a misspelt field was meant to have to the index of the finding about it.
    intended: FxHashMap<String, usize>,
    /// The paths of the mappings from which an unknown field was pruned.
    pruned: FxHashSet<String>,
}

impl<'a> Findings<'a> {
    pub fn new(request: &Request<'a>, version: Version) -> Self {
        Self {
            object: request.object,
            version,
            unknown_fields: request.unknown_fields,
            keeps_nulls: request.keeps_nulls,
            old: request.old,
            origin: None,
            missing_fields: Severity::Error,
            schema_is_behind: false,
            diagnostics: Vec::new(),
            reported: FxHashSet::default(),
            intended: FxHashMap::default(),
            pruned: FxHashSet::default(),
        }
    }

    /// An empty collection about the same object, in which an unknown field is an error.
    pub fn empty_and_strict(&self) -> Self {
        Self::new(&Request::new(self.object, Severity::Error), self.version)
    }

    /// An error whose message is the path and then `problem`: "must be a string".
    pub fn about(&self, rule: Rule, place: &SchemaPlace, problem: impl AsRef<str>) -> Diagnostic {
        let object = self.object;
        let path = place.to_string();
        let problem = problem.as_ref();
        let message = if place.is_root() {
            format!("{object} {problem}")
        } else {
            format!("{object}: {path} {problem}")
        };
        object.error(rule, place.span(), message).field(path)
    }

    /// Points `diagnostic` at the part of the schema that it breaks.
    pub fn citing(&self, diagnostic: Diagnostic, constraint: Span) -> Diagnostic {
        match self.origin {
            Some(origin) => diagnostic.citing(origin.at(constraint), "declared here"),
            None => diagnostic,
        }
    }

    /// Adds a finding, unless its field has an error already.
    pub fn add(&mut self, diagnostic: Diagnostic) {
        let field = diagnostic.field.clone().unwrap_or_default();
        if diagnostic.severity != Severity::Error || self.reported.insert(field) {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn invalid(&mut self, place: &SchemaPlace, problem: impl AsRef<str>) {
        if !self.is_explained(place) {
            self.add(self.about(Rule::InvalidValue, place, problem));
        }
    }

    pub fn unchecked(&mut self, rule: Rule, place: &SchemaPlace, why: &str, constraint: Span) {
        let note = self.about(rule, place, format!("is not fully checked: {why}"));
        let note = self.citing(
            Diagnostic {
                severity: Severity::Note,
                ..note
            },
            constraint,
        );
        if !self
            .diagnostics
            .iter()
            .rev()
            .any(|other| is_note_on(other, constraint))
        {
            self.add(note);
        }
    }

    /// The note for a field or a value that the schema lacks, and that does not look like a slip
    /// for one that it has.
    pub fn maybe_newer(&self, rule: Rule, place: &SchemaPlace) -> Diagnostic {
        let what = if rule == Rule::UnknownField {
            "it"
        } else {
            "its value"
        };
        let note = self.about(
            rule,
            place,
            format!("is not checked: {what} may be newer than the schema"),
        );
        let cause = format!(
            "{} {} {}",
            self.object.api_version,
            self.object.kind,
            place.name()
        );
        Diagnostic {
            severity: Severity::Note,
            ..note
        }
        .shared_cause(cause)
    }

    pub fn add_unknown(
        &mut self,
        parent: &SchemaPlace,
        intended: Option<String>,
        diagnostic: Diagnostic,
    ) {
        self.pruned.insert(parent.to_string());
        if let Some(path) = intended {
            self.intended.insert(path, self.diagnostics.len());
        }
        self.diagnostics.push(diagnostic);
    }

    /// Whether this field is only missing because it was misspelt. If so, the finding about the
    /// misspelling takes on the severity of a missing field, since the server refuses the object
    /// even if the applier ignores unknown fields.
    pub fn is_explained(&mut self, missing: &SchemaPlace) -> bool {
        if !missing.node.is_null() {
            return false;
        }
        let Some(&index) = self.intended.get(&missing.to_string()) else {
            return false;
        };
        let unknown = &mut self.diagnostics[index];
        if unknown.severity < self.missing_fields {
            unknown.severity = self.missing_fields;
            unknown.label = Some(format!(
                "dropped, which leaves the required {} missing",
                missing.name()
            ));
        }
        true
    }

    /// Whether this mapping had an unknown field that was reported as an error.
    pub fn is_pruned(&self, place: &SchemaPlace) -> bool {
        self.unknown_fields == Severity::Error && self.pruned.contains(&place.to_string())
    }

    /// Whether the mapping at `place`, or one below it, has an unknown field.
    pub fn has_unknown_within(&self, place: &SchemaPlace) -> bool {
        let path = place.to_string();
        self.pruned.iter().any(|pruned| pruned.starts_with(&path))
    }

    /// Whether the server overlooks a fault here, since the update leaves the value as it is
    /// stored.
    ///
    /// Follows k8s.io/apiextensions-apiserver's `pkg/apiserver/validation/ratcheting.go`.
    pub fn is_ratcheted(&self, place: &SchemaPlace) -> bool {
        self.old.is_some() && self.version.minor >= RATCHETS_SINCE && place.is_unchanged()
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics
            .iter()
            .any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Whether the value must not be shown. The group is ignored on purpose: a Secret with a
    /// mistyped `apiVersion` still holds secrets.
    pub fn is_secret(&self, place: &SchemaPlace) -> bool {
        let is_embedded = place
            .ancestors()
            .any(|above| is_secret_kind(above.node["kind"].text()));
        is_embedded || is_secret_kind(&self.object.kind)
    }

    /// `, not "value"`, or nothing if the value is large or secret.
    pub fn not_this(&self, place: &SchemaPlace) -> String {
        match &place.node.value {
            Value::Mapping(_) | Value::Sequence(_) => String::new(),
            _ if self.is_secret(place) || place.node.text().len() > MAX_SHOWN_BYTES => {
                String::new()
            }
            _ => format!(", not {}", place.node.to_json()),
        }
    }
}

/// Whether `found` is a note that cites this part of the schema.
fn is_note_on(found: &Diagnostic, constraint: Span) -> bool {
    found.severity == Severity::Note
        && found
            .related
            .first()
            .is_some_and(|at| at.location.span == constraint)
}
