//! An applier may delete an object that it has created, or create it only on some later occasion.

use super::Member;
use crate::base::source::Span;
use crate::diagnostic::Severity;
use crate::kube::manifest::Object;

/// Given every copy of an object in the set, tells whether all are gone at some time when the
/// consumer needs one.
pub type FindAbsence =
    for<'a> fn(copies: &[&Member<'a>], consumer: &Member<'a>) -> Option<Absence<'a>>;

pub struct Absence<'a> {
    /// The copy to change, and the value in it that is the cause.
    pub object: &'a Object,
    pub span: Span,
    /// Worded to follow "needs the object, which".
    pub reason: String,
    pub help: String,
    /// For a consumer that needs the object at once.
    pub severity: Severity,
}
