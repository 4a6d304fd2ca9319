//! Checks an object against the schema of its kind.

mod bundle;
mod catalog;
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
mod shape;
mod unknown;
mod validate;

use std::path::PathBuf;

use rustc_hash::FxHashSet;

pub use shape::SchemaShape;
pub use unknown::was_meant_as;

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::openshift;
use crate::kube::keys::VALIDATIONS;
use crate::kube::manifest::Object;
use crate::kube::target::{Target, Version};
use crate::yaml::{self, Node};
use external::External;
use findings::Findings;
use place::SchemaPlace;
use served::ServedCache;

/// Every schema that does not come from a CRD in the set: the bundled ones and the user's.
pub struct Catalog {
    version: Version,
    external: External,
    /// What `kubeorder sync` has fetched of a public catalog.
    public: External,
    served: ServedCache,
}

pub struct Request<'a> {
    pub object: &'a Object,
    /// The CRD that defines the object's kind, if one is known.
    pub crd: Option<&'a Object>,
    pub crd_origin: CrdOrigin,
    /// An error where the applier is strict, a warning where it drops the field.
    pub unknown_fields: Severity,
    /// Whether a null in a custom resource is validated, rather than dropped.
    pub keeps_nulls: bool,
    /// For an update of a custom resource, what the server has stored.
    pub old: Option<&'a Node>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CrdOrigin {
    /// The CRD is checked too, so its own faults are reported.
    Set,
    Cluster,
    /// From openshift/api, at the release that the cluster runs.
    Release,
    /// Elsewhere in the repository. The cluster may have another release of it.
    Vendored,
}

impl<'a> Request<'a> {
    pub fn new(object: &'a Object, unknown_fields: Severity) -> Self {
        Self {
            object,
            crd: None,
            crd_origin: CrdOrigin::Set,
            unknown_fields,
            keeps_nulls: false,
            old: None,
        }
    }
}

#[derive(Clone)]
pub struct ObjectVerdict {
    pub diagnostics: Vec<Diagnostic>,
    /// False when no schema is known for the kind.
    pub checked: bool,
}

impl Catalog {
    /// `extra` holds the user's schema folders and OpenAPI dumps.
    pub fn load(target: Target, extra: &[PathBuf]) -> Result<Self, String> {
        Ok(Self {
            external: External::load(extra)?,
            ..Self::bundled(target)
        })
    }

    /// A folder holds no schema if the public catalog had none of the kinds that it was asked for.
    /// That is no fault.
    pub fn with_public(self, folders: &[PathBuf]) -> Self {
        Self {
            public: External::load(folders).unwrap_or_default(),
            ..self
        }
    }

    /// Whether `--schemas` describes the object's kind, in its version.
    pub fn user_describes(&self, object: &Object) -> bool {
        self.external.find(object).is_some()
    }

    /// A catalog with none of the user's schemas.
    pub fn bundled(target: Target) -> Self {
        Self {
            version: target.version,
            external: External::default(),
            public: External::default(),
            served: ServedCache::default(),
        }
    }

    /// A custom resource as the server stores it under `crd`. None if that has no schema for its
    /// version.
    pub fn as_stored(&self, object: &Object, crd: &Object) -> Option<Node> {
        let served = self.served.get(crd, &object.version)?;
        let mut findings = Findings::new(&Request::new(object, Severity::Warning), self.version);
        Some(custom::decode(
            served.document.root(),
            Some(&served.subresources),
            &mut findings,
        ))
    }

    /// Calls `read` with the shape that `crd` gives a custom resource.
    pub fn with_shape<T>(
        &self,
        object: &Object,
        crd: &Object,
        read: impl FnOnce(SchemaShape) -> T,
    ) -> Option<T> {
        Some(read(SchemaShape(
            self.served.get(crd, &object.version)?.document.root(),
        )))
    }

    /// The first source that has the kind gives the verdict. `docs/validation.md` lists them.
    pub fn check(&self, request: &Request) -> ObjectVerdict {
        let mut verdict = self
            .check_exact(request)
            .or_else(|| self.check_approximate(request))
            .unwrap_or_else(|| self.check_metadata(request));
        verdict
            .diagnostics
            .retain(|found| !is_filled_in_by_admission(request.object, found));
        verdict
    }

    /// The sources that say what the cluster has, and so can give errors.
    fn check_exact(&self, request: &Request) -> Option<ObjectVerdict> {
        self.check_built_in(request)
            .or_else(|| self.check_by_crd_from(request, &[CrdOrigin::Set, CrdOrigin::Cluster]))
            .or_else(|| self.check_external(request, &self.external))
            .or_else(|| self.check_by_crd_from(request, &[CrdOrigin::Release]))
    }

    /// Checks against the request's CRD, if that comes from one of `origins`.
    fn check_by_crd_from(&self, request: &Request, origins: &[CrdOrigin]) -> Option<ObjectVerdict> {
        if !origins.contains(&request.crd_origin) {
            return None;
        }
        self.check_custom(request, request.crd?)
    }

    /// The sources that may be of another release than the cluster runs, and so give warnings.
    fn check_approximate(&self, request: &Request) -> Option<ObjectVerdict> {
        let approximate = match request.crd {
            Some(crd) if request.crd_origin == CrdOrigin::Vendored => {
                self.check_custom(request, crd)
            }
            // The cluster's own CRD has no usable schema, and no other can stand for it.
            Some(_) => return None,
            None => None,
        };
        let approximate = approximate.or_else(|| self.check_external(request, &self.public));
        let approximate = approximate.or_else(|| catalog::check(request, self.version))?;

        // Metadata is the same in every release, so its faults stay errors.
        let mut diagnostics = self.check_metadata(request).diagnostics;
        let of_metadata: FxHashSet<_> = diagnostics
            .iter()
            .map(|found| found.field.clone())
            .collect();
        let rest = approximate
            .diagnostics
            .into_iter()
            .filter(|found| !of_metadata.contains(&found.field));
        diagnostics.extend(rest.map(|found| Diagnostic {
            severity: found.severity.min(Severity::Warning),
            ..found
        }));
        Some(ObjectVerdict {
            diagnostics,
            ..approximate
        })
    }

    fn check_built_in(&self, request: &Request) -> Option<ObjectVerdict> {
        let object = request.object;
        // The CVO, which is not strict, reads a ClusterOperator as a stub and never sends it as it
        // stands.
        if object.is_cluster_operator()
            && request.crd.is_some()
            && request.unknown_fields == Severity::Error
        {
            return None;
        }
        let schema = bundle::kind(self.version, &object.api_version, &object.kind)?;
        let mut findings = Findings::new(request, self.version);
        let check = if object.is_crd() {
            crd::check
        } else {
            decode::check_typed
        };
        check(&SchemaPlace::root(object, schema), &mut findings);
        Some(ObjectVerdict {
            diagnostics: findings.diagnostics,
            checked: true,
        })
    }

    fn check_custom(&self, request: &Request, crd: &Object) -> Option<ObjectVerdict> {
        let served = self.served.get(crd, &request.object.version)?;
        let schema = served.document.root();
        let mut findings = Findings::new(request, self.version);
        findings.origin = Some(&crd.source);
        custom::check(schema, Some(&served.subresources), &mut findings);
        // A fault in the CRD's schema is reported there, and not again at each resource that trips
        // over it.
        let is_cascade = request.crd_origin == CrdOrigin::Set
            && !findings.diagnostics.is_empty()
            && *served
                .is_broken
                .get_or_init(|| self.has_schema_error(crd, schema.node, request.unknown_fields));
        if is_cascade {
            return None;
        }
        Some(ObjectVerdict {
            diagnostics: findings.diagnostics,
            checked: schema.validator().is_ok(),
        })
    }

    /// Whether the server refuses `schema`, which is a part of `crd`, for anything but its CEL
    /// rules.
    fn has_schema_error(&self, crd: &Object, schema: &Node, unknown_fields: Severity) -> bool {
        let Some(verdict) = self.check_built_in(&Request::new(crd, unknown_fields)) else {
            return false;
        };
        verdict.diagnostics.iter().any(|fault| {
            let is_of_rule = fault
                .field
                .as_ref()
                .is_some_and(|field| field.contains(VALIDATIONS));
            fault.severity == Severity::Error
                && schema.span.contains(fault.location.span)
                && !is_of_rule
        })
    }

    fn check_external(&self, request: &Request, schemas: &External) -> Option<ObjectVerdict> {
        let object = request.object;
        let found = match schemas.find(object)? {
            Ok(found) => found,
            Err(why) => {
                let mut verdict = self.check_metadata(request);
                let message = format!("{object} is not checked: {why}");
                verdict.diagnostics.push(
                    object
                        .warning(Rule::Schema, object.kind_span(), message)
                        .field("kind"),
                );
                return Some(verdict);
            }
        };
        let mut findings = Findings::new(request, self.version);
        findings.origin = Some(found.source);
        findings.missing_fields = if found.is_required_exact {
            Severity::Error
        } else {
            Severity::Warning
        };
        custom::check(found.schema, None, &mut findings);
        Some(ObjectVerdict {
            diagnostics: findings.diagnostics,
            checked: found.schema.validator().is_ok(),
        })
    }

    fn check_metadata(&self, request: &Request) -> ObjectVerdict {
        let mut findings = Findings::new(request, self.version);
        let root = SchemaPlace::root(
            request.object,
            bundle::object_meta(self.version).within(&yaml::ABSENT),
        );
        decode::check_metadata(&root.get("metadata"), &mut findings);
        ObjectVerdict {
            diagnostics: findings.diagnostics,
            checked: false,
        }
    }
}

/// Whether the finding is that a required field is missing, though OpenShift will have set it by
/// then.
fn is_filled_in_by_admission(object: &Object, found: &Diagnostic) -> bool {
    found.rule == Rule::Schema
        && openshift::defaulted_fields(object.group_kind())
            .any(|field| found.field.as_deref() == Some(field) && object.root[field].is_null())
}

#[cfg(test)]
mod tests;
