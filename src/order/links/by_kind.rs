//! The members of a plan, by kind.

use rustc_hash::FxHashMap;

use crate::kube::kind::GroupKind;
use crate::order::plan::{MemberId, Plan};

/// Most rules are about a few kinds. A large set does not fit in the CPU's cache, so going through
/// every object to find those would take longer than the rule itself.
pub(super) struct MembersByKind<'a>(FxHashMap<GroupKind<'a>, Vec<MemberId>>);

impl<'a> MembersByKind<'a> {
    /// Leaves out the tombstones.
    pub fn new(plan: &Plan<'a>) -> Self {
        let mut by_kind = FxHashMap::<_, Vec<_>>::default();
        for (member, object) in plan.created() {
            by_kind.entry(object.group_kind()).or_default().push(member);
        }
        Self(by_kind)
    }

    /// In the order of the plan's members.
    pub fn select(&self, is_wanted: impl Fn(GroupKind) -> bool) -> Vec<MemberId> {
        let wanted = self.0.iter().filter(|(kind, _)| is_wanted(**kind));
        let mut members: Vec<MemberId> = wanted.flat_map(|(_, members)| members).copied().collect();
        members.sort_unstable();
        members
    }
}
