//! The server's verdict on an update of a custom resource: the rules on `oldSelf`, and ratcheting.
//!
//! Follows `ValidateUpdate` in k8s.io/apiextensions-apiserver's
//! `pkg/registry/customresource/strategy.go`.

use super::merge::merge;
use super::refusal::{RefusalCause, Side, UpdateRefusal};
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::order::plan::Merge;
use crate::validate::schema::{Catalog, CrdOrigin, Request};
use crate::yaml::{self, Node};

pub struct Custom<'a> {
    pub old: &'a Object,
    pub new: &'a Object,
    /// The CRD when the old object was written, and when the new one arrives.
    pub crds: [&'a Object; 2],
    pub how: Merge,
    pub catalog: &'a Catalog,
}

/// What the server would judge, and its errors.
pub struct CustomOutcome {
    stored: Node,
    merged: Object,
    pub errors: Vec<Diagnostic>,
}

impl Custom<'_> {
    /// None where the server's verdict cannot be told.
    pub fn judge(&self, last: &Node) -> Option<CustomOutcome> {
        let [old_crd, crd] = self.crds;
        if self.old.version != self.new.version
            && crd.spec()["conversion"]["strategy"].text() == "Webhook"
        {
            return None;
        }
        // The object is pruned and defaulted when it is written, and again each time that it is
        // read.
        let written = self.catalog.as_stored(self.old, old_crd)?;
        let stored = self.catalog.as_stored(
            &self.old.in_version(&self.new.version).with_root(written),
            crd,
        )?;
        let live = stored.moved_to(Span::default());
        let merged = self.catalog.with_shape(self.new, crd, |shape| {
            merge(self.how, &live, last, self.new, shape)
        })?;
        let merged = self.new.with_root(merged);
        let verdict = self.catalog.check(&Request {
            crd: Some(crd),
            crd_origin: CrdOrigin::Cluster,
            keeps_nulls: self.how == Merge::ServerSide,
            old: Some(&stored),
            ..Request::new(&merged, Severity::Warning)
        });
        let errors = verdict
            .diagnostics
            .into_iter()
            .filter(|found| found.severity == Severity::Error)
            .collect();
        Some(CustomOutcome {
            stored,
            merged,
            errors,
        })
    }

    pub fn refusals(&self, last: &Node) -> Vec<UpdateRefusal> {
        let Some(CustomOutcome {
            stored,
            merged,
            errors,
        }) = self.judge(last)
        else {
            return Vec::new();
        };
        errors
            .iter()
            .map(|error| self.refusal(error, &stored, &merged))
            .collect()
    }

    /// Restates an error in the merged object as a refusal of the change from the stored one.
    fn refusal(&self, error: &Diagnostic, stored: &Node, merged: &Object) -> UpdateRefusal {
        let field = error.field.clone().unwrap_or_default();
        let old = side(stored, &field, self.old);
        let new = side(&merged.root, &field, self.new);
        let is_emptied = error.rule == Rule::Schema && !new.is_set && new.span != Span::default();
        let rule = error
            .related
            .first()
            .map(|citation| citation.location.clone());
        let cause = if is_emptied {
            RefusalCause::Emptied
        } else {
            RefusalCause::Rule(rule)
        };
        let subject = if field.is_empty() {
            format!("{} ", self.new)
        } else {
            format!("{}: {field} ", self.new)
        };
        let reason = format!(
            "it {}",
            error
                .message
                .strip_prefix(&subject)
                .unwrap_or(&error.message)
        );
        let is_old_written = old.span != Span::default();
        UpdateRefusal {
            cause,
            is_old_written,
            ..UpdateRefusal::new(field, old, new, reason)
        }
    }
}

/// The value at a path such as `spec.rules[0].name`. A key with a dot in it is not found, and its
/// mapping stands for it.
fn side(root: &Node, path: &str, object: &Object) -> Side {
    let mut node = root;
    let mut place = object.name_span();
    for step in path.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let entry = node.entry(step);
        let item = step
            .parse()
            .ok()
            .and_then(|index: usize| node.items().get(index));
        node = entry
            .map(|entry| &entry.value)
            .or(item)
            .unwrap_or(&yaml::ABSENT);
        let is_scalar = !node.is_mapping() && !node.is_sequence();
        let own = match entry {
            Some(entry) if !is_scalar => entry.key_span,
            _ => node.span,
        };
        if !own.range().is_empty() {
            place = own;
        }
    }
    Side::new(node, place)
}
