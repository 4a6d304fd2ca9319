//! The verdicts of a set's last check, so that the next need judge only what has changed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::base::mutex::lock;
use crate::base::source::{Location, Span};
use crate::diagnostic::Severity;
use crate::kube::manifest::Object;
use crate::order::plan::Sending;
use crate::validate::schema::{CrdOrigin, ObjectVerdict};

/// The address of an object's source, and its place there.
type ObjectAddress = (usize, Span);

/// A cache of verdicts. It holds for one catalog, and so for one target.
#[derive(Default)]
pub struct Verdicts {
    known: FxHashMap<ObjectAddress, Known>,
    fresh: Mutex<Vec<Known>>,
}

/// What a verdict depends on, apart from the object, its CRDs and the catalog.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Terms {
    pub unknown_fields: Severity,
    pub sending: Sending,
    pub crds: CrdOrigin,
}

/// A cached verdict. Its locations keep their sources alive, so that no address comes to mean
/// another file.
struct Known {
    object: Location,
    crds: Vec<Location>,
    terms: Terms,
    verdict: ObjectVerdict,
    is_used: AtomicBool,
}

impl Verdicts {
    pub fn get(
        &self,
        object: &Object,
        crds: &[&Object],
        terms: Terms,
        judge: impl FnOnce() -> ObjectVerdict,
    ) -> ObjectVerdict {
        if let Some(known) = self.known.get(&identity(object))
            && known.terms == terms
            && known
                .crds
                .iter()
                .map(identity_at)
                .eq(crds.iter().copied().map(identity))
        {
            known.is_used.store(true, Ordering::Relaxed);
            return known.verdict.clone();
        }
        let verdict = judge();
        let known = Known {
            object: whole(object),
            crds: crds.iter().copied().map(whole).collect(),
            terms,
            verdict: verdict.clone(),
            is_used: AtomicBool::new(false),
        };
        lock(&self.fresh).push(known);
        verdict
    }

    /// Ends a check: keeps what it asked for, and nothing else.
    pub fn settle(&mut self) {
        self.known
            .retain(|_, known| std::mem::take(known.is_used.get_mut()));
        let fresh = std::mem::take(self.fresh.get_mut().unwrap_or_else(PoisonError::into_inner));
        self.known.extend(
            fresh
                .into_iter()
                .map(|known| (identity_at(&known.object), known)),
        );
    }
}

fn whole(object: &Object) -> Location {
    object.at(object.root.span)
}

fn identity(object: &Object) -> ObjectAddress {
    (Arc::as_ptr(&object.source).addr(), object.root.span)
}

fn identity_at(place: &Location) -> ObjectAddress {
    (Arc::as_ptr(&place.source).addr(), place.span)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_is_judged_again_only_when_its_grounds_change() {
        let [cart, crd, edited] =
            [(); 3].map(|()| crate::kube::manifest::object("{apiVersion: v1, kind: A}"));
        let strict = Terms {
            unknown_fields: Severity::Error,
            sending: Sending::Plain,
            crds: CrdOrigin::Set,
        };
        let lenient = Terms {
            unknown_fields: Severity::Warning,
            ..strict
        };
        let mut verdicts = Verdicts::default();
        let mut is_judged = |object, crd, terms| {
            let mut is_judged = false;
            verdicts.get(object, &[crd], terms, || {
                is_judged = true;
                ObjectVerdict {
                    diagnostics: Vec::new(),
                    checked: true,
                }
            });
            verdicts.settle();
            assert_eq!(verdicts.known.len(), 1);
            is_judged
        };
        assert!(is_judged(&cart, &crd, strict));
        assert!(!is_judged(&cart, &crd, strict) && !is_judged(&cart, &crd, strict));
        assert!(is_judged(&cart, &edited, strict));
        assert!(is_judged(&cart, &edited, lenient));
        assert!(is_judged(&crd, &edited, lenient));
    }
}
