//! Checks an object against the schema of its kind.

use std::path::PathBuf;

use crate::diagnostic::{Diagnostic, Severity};
use crate::manifest::Object;
use crate::target::Target;

/// Every schema that does not come from a CRD in the set: the bundled ones and the user's.
pub struct Catalog {
    _target: Target,
}

pub struct Request<'a> {
    pub object: &'a Object,
    /// The CRD that defines the object's kind, when the set or `--existing` has one.
    pub crd: Option<&'a Object>,
    /// An error where the applier is strict, a warning where it drops the field.
    pub unknown_fields: Severity,
}

pub struct Verdict {
    pub diagnostics: Vec<Diagnostic>,
    /// False when no schema is known for the kind.
    pub checked: bool,
}

impl Catalog {
    /// `extra` holds the user's schema folders and OpenAPI dumps.
    pub fn load(target: Target, _extra: &[PathBuf]) -> Result<Self, String> {
        Ok(Self { _target: target })
    }

    pub fn check(&self, _request: &Request) -> Verdict {
        Verdict { diagnostics: Vec::new(), checked: false }
    }
}
