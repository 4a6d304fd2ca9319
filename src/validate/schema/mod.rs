//! Checks an object against the schema of its kind.

mod bundle;
mod cel;
mod crd;
mod custom;
mod decode;
mod document;
mod embedded;
mod external;
mod findings;
mod instance;
mod lower;
mod place;
mod served;
mod unknown;
mod validate;

use std::path::PathBuf;

pub use unknown::was_meant_as;

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::kube::target::{Target, Version};
use crate::yaml;
use external::External;
use findings::Findings;
use place::Place;
use served::ServedCache;

/// Every schema that does not come from a CRD in the set: the bundled ones and the user's.
pub struct Catalog {
    version: Version,
    external: External,
    served: ServedCache,
}

pub struct Request<'a> {
    pub object: &'a Object,
    /// The CRD that defines the object's kind, when the set or `--existing` has one.
    pub crd: Option<&'a Object>,
    /// An error where the applier is strict, a warning where it drops the field.
    pub unknown_fields: Severity,
    /// Whether the CRD is checked too, so that its own faults are reported.
    pub crd_is_linted: bool,
    /// Whether a null in a custom resource is validated, rather than dropped.
    pub keeps_nulls: bool,
}

impl<'a> Request<'a> {
    pub fn new(object: &'a Object, unknown_fields: Severity) -> Self {
        Self { object, crd: None, unknown_fields, crd_is_linted: true, keeps_nulls: false }
    }
}

#[derive(Clone)]
pub struct Verdict {
    pub diagnostics: Vec<Diagnostic>,
    /// False when no schema is known for the kind.
    pub checked: bool,
}

impl Catalog {
    /// `extra` holds the user's schema folders and OpenAPI dumps.
    pub fn load(target: Target, extra: &[PathBuf]) -> Result<Self, String> {
        Ok(Self { version: target.version, external: External::load(extra)?, served: ServedCache::default() })
    }

    /// The schema comes from the bundle, or else from the CRD, or else from the user's catalogs.
    pub fn check(&self, request: &Request) -> Verdict {
        self.check_built_in(request)
            .or_else(|| self.check_custom(request, request.crd?))
            .or_else(|| self.check_external(request))
            .unwrap_or_else(|| self.check_metadata(request))
    }

    fn check_built_in(&self, request: &Request) -> Option<Verdict> {
        let object = request.object;
        // The CVO, which is not strict, reads a ClusterOperator as a stub and never sends it as it stands.
        if object.is_cluster_operator() && request.crd.is_some() && request.unknown_fields == Severity::Error {
            return None;
        }
        let schema = bundle::kind(self.version, &object.api_version, &object.kind)?;
        let mut findings = Findings::new(request, self.version);
        let check = if object.is_crd() { crd::check } else { decode::check_typed };
        check(&Place::root(object, schema), &mut findings);
        Some(Verdict { diagnostics: findings.diagnostics, checked: true })
    }

    fn check_custom(&self, request: &Request, crd: &Object) -> Option<Verdict> {
        let served = self.served.get(crd, &request.object.version)?;
        let schema = served.document.root();
        let mut findings = Findings::new(request, self.version);
        findings.origin = Some(&crd.source);
        custom::check(schema, Some(&served.subresources), &mut findings);
        // A fault in the CRD's schema is reported there, and not again at each resource that trips over it.
        let is_broken = || {
            let faults = self.check_built_in(&Request::new(crd, request.unknown_fields));
            faults.into_iter().flat_map(|verdict| verdict.diagnostics).any(|fault| {
                let is_of_rule = fault.field.as_ref().is_some_and(|field| field.contains(document::VALIDATIONS));
                fault.severity == Severity::Error && schema.node.span.contains(fault.location.span) && !is_of_rule
            })
        };
        let is_cascade =
            request.crd_is_linted && !findings.diagnostics.is_empty() && *served.is_broken.get_or_init(is_broken);
        (!is_cascade).then(|| Verdict { diagnostics: findings.diagnostics, checked: schema.validator().is_ok() })
    }

    fn check_external(&self, request: &Request) -> Option<Verdict> {
        let object = request.object;
        let found = match self.external.find(object)? {
            Ok(found) => found,
            Err(why) => {
                let mut verdict = self.check_metadata(request);
                let message = format!("{object} is not checked: {why}");
                verdict.diagnostics.push(object.warning(Rule::Schema, object.kind_span(), message).field("kind"));
                return Some(verdict);
            }
        };
        let mut findings = Findings::new(request, self.version);
        findings.origin = Some(found.source);
        findings.missing_fields = if found.is_required_exact { Severity::Error } else { Severity::Warning };
        custom::check(found.schema, None, &mut findings);
        Some(Verdict { diagnostics: findings.diagnostics, checked: found.schema.validator().is_ok() })
    }

    fn check_metadata(&self, request: &Request) -> Verdict {
        let mut findings = Findings::new(request, self.version);
        let root = Place::root(request.object, bundle::object_meta(self.version).within(&yaml::ABSENT));
        decode::check_metadata(&root.get("metadata"), &mut findings);
        Verdict { diagnostics: findings.diagnostics, checked: false }
    }
}

#[cfg(test)]
mod tests;
