//! What the API server checks in an object beyond its schema.

use crate::diagnostic::Diagnostic;
use crate::manifest::Object;
use crate::target::Target;

pub fn check(_object: &Object, _target: Target) -> Vec<Diagnostic> {
    Vec::new()
}
