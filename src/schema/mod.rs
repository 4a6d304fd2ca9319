//! Checks an object against the schema of its kind.

mod bundle;
mod decode;
mod document;
mod findings;
mod format;
mod instance;
mod lower;
mod memo;
mod pattern;
mod place;
mod unknown;
mod url;
mod validate;

use std::path::PathBuf;

use crate::diagnostic::{Diagnostic, Severity};
use crate::manifest::Object;
use crate::target::{Target, Version};
use document::NOTHING;
use findings::Findings;
use place::Place;

/// Every schema that does not come from a CRD in the set: the bundled ones and the user's.
pub struct Catalog {
    version: Version,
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
        Ok(Self { version: target.version })
    }

    pub fn check(&self, request: &Request) -> Verdict {
        let object = request.object;
        let mut findings = Findings::new(request, self.version);
        let schema = bundle::kind(self.version, &object.api_version, &object.kind);
        let root = Place::root(
            &object.root,
            schema.unwrap_or_else(|| bundle::object_meta(self.version).within(&NOTHING)),
            object.kind_span(),
        );
        match schema {
            Some(_) => decode::check_typed(&root, &mut findings),
            None => decode::check_metadata(&root.get("metadata"), &mut findings),
        }
        Verdict { diagnostics: findings.diagnostics, checked: schema.is_some() }
    }
}
