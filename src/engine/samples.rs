//! An operator's samples are alternatives, which a user edits and applies one at a time. So all that
//! counts is whether each is valid by itself.

use crate::diagnostic::{self, Diagnostic, Rule, Severity};
use crate::set::Set;

pub fn allow_for(set: &Set, diagnostics: &mut Vec<Diagnostic>) {
    if !set.is_samples {
        return;
    }
    diagnostic::retain(diagnostics, |found| {
        let is_about_validity = match found.rule {
            Rule::BuildFailed | Rule::UncheckedSet => return true,
            Rule::UnknownKind | Rule::InvalidManifest => found.severity == Severity::Error,
            Rule::CelRule
            | Rule::DuplicateKey
            | Rule::InvalidValue
            | Rule::RemovedApi
            | Rule::Schema
            | Rule::UnknownField
            | Rule::YamlSyntax => true,
            _ => false,
        };
        // No install fails for a sample, and the operator's webhook may fill in what one lacks.
        found.severity = found.severity.min(Severity::Warning);
        is_about_validity
    });
}
