//! The two sides of one object.

use super::Action;
use crate::kube::manifest::Object;
use crate::order::plan::MemberId;
use crate::set::Set;
use crate::set::previous::{Created, PreviousState};

pub struct Pair<'a> {
    pub action: Action,
    pub old: Option<OldSide<'a>>,
    pub new: Option<MemberId>,
}

#[derive(Clone, Copy)]
pub struct OldSide<'a> {
    pub set: &'a Set,
    pub object: &'a Object,
    /// Where it ended up. Empty if it is cluster-scoped, or that is not known.
    pub namespace: &'a str,
    pub is_hook: bool,
}

impl<'a> OldSide<'a> {
    pub fn of(state: &'a PreviousState, created: &'a Created) -> Self {
        Self {
            set: state.set(created.set),
            object: &created.object,
            namespace: &created.namespace,
            is_hook: created.is_hook,
        }
    }
}
