//! The API server's verdict on an update: on the object that the applier makes of the live one and
//! the new manifest.

mod built_in;
mod change;
mod custom;
mod cvo;
mod kinds;
mod merge;
mod old;
mod refusal;

use std::sync::OnceLock;

pub use built_in::Applied;
pub use cvo::is_typed as is_typed_by_cvo;
pub use kinds::dropped_stored_version;
pub use old::{Old, OldOrigin};
pub use refusal::{RefusalCause, Side, UpdateRefusal};

use super::schema::{Catalog, CrdOrigin, ObjectVerdict};
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{self, STORAGE_CLASS};
use crate::kube::manifest::{Object, is_envelope};
use crate::kube::needs::Key;
use crate::kube::target::Target;
use crate::order::links::{Model, crd_versions};
use crate::order::plan::{MemberId, Merge, Updating};
use crate::yaml::Node;
use built_in::BuiltIn;
use custom::Custom;

/// The last release in which server-side apply was seen to leave a null for what it empties.
const EMPTIES_TO_NULL_UNTIL: u8 = 34;

/// Judges the updates of one set.
pub struct Updates<'m, 'a> {
    model: &'m Model<'a>,
    /// Keeps the compiled schemas of CRDs. A set with no changed object never needs it.
    catalog: OnceLock<Catalog>,
}

/// An update that the server refuses.
pub struct Refused<'a> {
    pub old: Old<'a>,
    /// Whether the applier then deletes the object and recreates it, among other things.
    pub updating: Updating,
    /// Never empty. The refusals that are certain come first.
    pub refusals: Vec<UpdateRefusal>,
}

impl<'m, 'a> Updates<'m, 'a> {
    pub fn new(model: &'m Model<'a>) -> Self {
        Self {
            model,
            catalog: OnceLock::new(),
        }
    }

    /// None if the server accepts the member's manifest over `old`, if the applier sends no update,
    /// or if that cannot be told.
    pub fn refused(&self, member: MemberId, old: Old<'a>) -> Option<Refused<'a>> {
        let model = self.model;
        let new = self.model.object(member);
        if old.object.root == new.root && !matches!(old.origin, OldOrigin::Itself) {
            return None;
        }
        let updating = model.updating(member, old.object)?;
        // Where it is not known what was last applied, the update must be refused whatever it was.
        let mut verdicts = old
            .last_applied()
            .into_iter()
            .map(|last| self.refusals(member, old, updating, &last));
        let mut refusals = verdicts.next()?;
        if refusals.is_empty()
            || verdicts.any(|other| other.is_empty())
            || !self.are_valid(member, old)
        {
            return None;
        }
        for refusal in &mut refusals {
            refusal.doubt = refusal.doubt.or(updating.doubt);
        }
        refusals.sort_by_key(|refusal| refusal.doubt.is_some());
        Some(Refused {
            old,
            updating,
            refusals,
        })
    }

    /// What the live object is once the member is applied over `old`. None for a custom resource,
    /// and where the applier sends no update.
    pub fn applied_over(&self, member: MemberId, old: Old<'a>) -> Option<Applied> {
        let updating = self.model.updating(member, old.object)?;
        let new = self.model.object(member);
        self.built_in(old, new, updating.merge).applied()
    }

    /// What `crd` finds wrong with the member, beyond what the set's own CRD does. None if it lacks
    /// the member's version.
    pub fn under_crd(&self, member: MemberId, crd: &Object) -> Option<Vec<Diagnostic>> {
        let model = self.model;
        let object = self.model.object(member);
        crd_versions(crd).find(|version| *version == object.version)?;
        let terms = super::terms(model, member, CrdOrigin::Cluster);
        let mut verdict =
            super::judge_as_sent(object, &[crd], terms, model.set.target, self.catalog());
        super::drop_unfounded(model, member, object, &mut verdict);
        let known = super::verdict(model, self.catalog(), None, member).diagnostics;
        verdict
            .diagnostics
            .retain(|found| known.iter().all(|known| known.field != found.field));
        Some(verdict.diagnostics)
    }

    fn refusals(
        &self,
        member: MemberId,
        old: Old<'a>,
        updating: Updating,
        last: &Node,
    ) -> Vec<UpdateRefusal> {
        let model = self.model;
        let new = self.model.object(member);
        let mut refusals = if new.built_in_versions.is_empty() {
            self.custom_refusals(member, old, updating, last)
        } else {
            self.built_in(old, new, updating.merge).refusals(last)
        };
        refusals.retain(|found| {
            !model.is_unknown(old.object, found.old.span) && !model.is_unknown(new, found.new.span)
        });
        if old.may_be_partial() {
            // What such a manifest leaves out proves nothing, though a field with a default most
            // likely has that.
            let is_stub = old
                .object
                .root
                .entries()
                .iter()
                .all(|entry| is_envelope(&entry.key));
            refusals.retain(|found| found.is_old_written || found.old.is_set && !is_stub);
            for refusal in refusals.iter_mut().filter(|found| !found.is_old_written) {
                refusal.doubt = Some("the cluster's copy has more than its manifest shows");
            }
        }
        refusals
    }

    fn built_in(&self, old: Old<'a>, new: &'a Object, how: Merge) -> BuiltIn<'a> {
        let class = Key::new(STORAGE_CLASS, "", new.spec()["storageClassName"].text());
        let class = if new.is(kind::PERSISTENT_VOLUME_CLAIM) {
            self.model.manifest(class)
        } else {
            None
        };
        BuiltIn {
            old,
            new,
            how,
            target: self.model.set.target,
            storage_class: class.filter(|class| class.root.get("provisioner").is_some()),
        }
    }

    fn custom_refusals(
        &self,
        member: MemberId,
        old: Old<'a>,
        updating: Updating,
        last: &Node,
    ) -> Vec<UpdateRefusal> {
        let (crds, origin) = super::crds(self.model, member);
        // Of a CRD's variants, the update is held to the one that it fits best.
        let by_crd = crds.into_iter().map(|crd| {
            custom(self.model, member, old, updating, crd, self.catalog()).refusals(last)
        });
        let mut refusals = by_crd.min_by_key(Vec::len).unwrap_or_default();
        for refusal in &mut refusals {
            if origin == CrdOrigin::Vendored {
                refusal.doubt = Some("the cluster has another release of the CRD");
            } else if matches!(refusal.cause, RefusalCause::Emptied)
                && self.model.set.target.version.minor > EMPTIES_TO_NULL_UNTIL
            {
                refusal.doubt = Some("that has changed since Kubernetes 1.34");
            }
        }
        refusals
    }

    /// An old manifest that the server refused was never stored, so the new one is a create. A new
    /// one that it refuses has its findings already.
    fn are_valid(&self, member: MemberId, old: Old) -> bool {
        is_live(self.model, member, old, self.catalog())
            && !has_error(&super::verdict(self.model, self.catalog(), None, member).diagnostics)
    }

    fn catalog(&self) -> &Catalog {
        self.catalog
            .get_or_init(|| Catalog::bundled(self.model.set.target))
    }
}

/// What the server refuses when a built-in object that is no member of a set replaces `old`.
pub fn refusals_of_replacing(old: &Object, new: &Object, target: Target) -> Vec<UpdateRefusal> {
    let update = BuiltIn {
        old: Old::duplicate(old),
        new,
        how: Merge::Replace,
        target,
        storage_class: None,
    };
    update.refusals(&old.root)
}

/// Turns into warnings the errors of a custom resource that the server overlooks in an update,
/// since the stored object has them too. That is called ratcheting.
pub(super) fn ratchet(
    model: &Model,
    member: MemberId,
    catalog: &Catalog,
    verdict: &mut ObjectVerdict,
) {
    if !model.object(member).built_in_versions.is_empty() || !has_error(&verdict.diagnostics) {
        return;
    }
    let Some(old) = Old::all(model, member).find(|old| is_live(model, member, *old, catalog))
    else {
        return;
    };
    let Some(updating) = model.updating(member, old.object) else {
        return;
    };
    let (crds, _) = super::crds(model, member);
    let outcomes = crds.into_iter().filter_map(|crd| {
        custom(model, member, old, updating, crd, catalog).judge(&old.object.root)
    });
    let Some(outcome) = outcomes.min_by_key(|outcome| outcome.errors.len()) else {
        return;
    };
    for found in &mut verdict.diagnostics {
        let is_overlooked = found.severity == Severity::Error
            && matches!(found.rule, Rule::Schema | Rule::CelRule)
            && outcome
                .errors
                .iter()
                .all(|error| error.field != found.field);
        if is_overlooked {
            found.severity = Severity::Warning;
            found.message.push_str(
                "; the server lets that pass in this update, but would not create the object",
            );
        }
    }
}

/// Whether the cluster holds the old object: the user says that it does, or the server accepted its
/// manifest.
fn is_live(model: &Model, member: MemberId, old: Old, catalog: &Catalog) -> bool {
    matches!(old.origin, OldOrigin::Existing) || was_accepted(model, member, old, catalog)
}

fn custom<'c>(
    model: &Model<'c>,
    member: MemberId,
    old: Old<'c>,
    updating: Updating,
    crd: &'c Object,
    catalog: &'c Catalog,
) -> Custom<'c> {
    let crds = [previous_crd(model, crd), crd];
    Custom {
        old: old.object,
        new: model.object(member),
        crds,
        how: updating.merge,
        catalog,
    }
}

/// The CRD as it was before the change.
fn previous_crd<'a>(model: &Model<'a>, crd: &'a Object) -> &'a Object {
    let key = Key::new(kind::CRD, "", &crd.name);
    let before = model.set.previous.as_ref().and_then(|previous| {
        previous
            .own_copies(key)
            .next_back()
            .or(previous.state.copies(key).last())
            .map(|created| &*created.object)
    });
    before.unwrap_or(crd)
}

/// Whether the server accepted the old manifest as a new object.
fn was_accepted(model: &Model, member: MemberId, old: Old, catalog: &Catalog) -> bool {
    let (crds, origin) = super::crds(model, member);
    let crds: Vec<&Object> = crds
        .into_iter()
        .map(|crd| previous_crd(model, crd))
        .collect();
    let terms = super::terms(model, member, origin);
    let mut verdict = super::judge_as_sent(old.object, &crds, terms, model.set.target, catalog);
    super::drop_unfounded(model, member, old.object, &mut verdict);
    !has_error(&verdict.diagnostics)
}

fn has_error(found: &[Diagnostic]) -> bool {
    found.iter().any(|found| found.severity == Severity::Error)
}
