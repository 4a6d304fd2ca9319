//! Which sets install the operator of an API group.

use rustc_hash::FxHashMap;

use super::{Contents, SetId, SetNode, SetOrder};
use super::{GraphPosition, Lookup};
use crate::kube::installers::is_listed_group;
use crate::kube::installers::{Package, Sign, signs_of};
use crate::kube::kind::{APPLICATION, HELM_RELEASE};
use crate::owners::Deployed;
use crate::set::installations::{self, ChartSources};

/// A number beyond the last set stands for the cluster's bootstrap.
#[derive(Debug, Default)]
pub struct Installers(FxHashMap<Sign, Vec<SetId>>);

impl Installers {
    pub fn add(&mut self, set: SetId, package: Package) {
        for sign in package.signs() {
            let sets = self.0.entry(sign).or_default();
            if sets.last() != Some(&set) {
                sets.push(set);
            }
        }
    }

    pub fn of(&self, group: &str) -> impl Iterator<Item = SetId> {
        signs_of(group)
            .filter_map(|sign| self.0.get(&sign))
            .flatten()
            .copied()
    }
}

/// Indexes what each set has installed unseen, and marks the sets that come after it. Returns the
/// graph's `installers` and its `rendered_installers`.
pub fn index(
    order: &SetOrder,
    sets: &[(SetId, &Contents)],
    nodes: &mut [SetNode],
) -> (Installers, Installers) {
    let sources = ChartSources::new(sets.iter().flat_map(|(_, contents)| contents.objects()));
    // The sets of each owner, and whether each shows all its CRDs.
    let mut owned = FxHashMap::<_, Vec<(SetId, bool)>>::default();
    for &(id, Contents { set, .. }) in sets {
        if let Some(owner) = &set.owner
            && matches!(owner.object.group_kind(), APPLICATION | HELM_RELEASE)
        {
            let object = &owner.object;
            let sets = owned.entry((
                owner.parent,
                &object.kind,
                &object.name,
                &object.source.path,
            ));
            sets.or_default()
                .push((id, installations::shows_all_crds(set)));
        }
    }
    let (mut installers, mut spent) = (Installers::default(), Installers::default());
    let mut installing = Vec::new();
    let mut with_unlisted = Vec::new();
    for &(id, contents) in sets {
        let mut unseen = installations::unseen_by_rendering(contents.set);
        let holder = contents.set.owner.as_ref().map(|owner| owner.id);
        for object in contents.objects() {
            let found = installations::by_object(object, &sources);
            if found.is_empty() {
                continue;
            }
            match owned.get(&(holder, &object.kind, &object.name, &object.source.path)) {
                Some(own) if own.iter().all(|(_, shows_all)| *shows_all) => {
                    for installation in found {
                        spent.add(own[0].0, installation.package());
                    }
                }
                _ => unseen.extend(found),
            }
        }
        for installation in unseen {
            installers.add(id, installation.package());
            installing.push(id);
            if !installation.package().is_listed() {
                with_unlisted.push(id);
            }
        }
    }
    installing.dedup();
    with_unlisted.dedup();
    for id in order.after(installing) {
        nodes[id].follows_installer = true;
    }
    for id in order.after(with_unlisted) {
        nodes[id].follows_unlisted_package = true;
    }
    (installers, spent)
}

impl GraphPosition {
    /// Whether an earlier set installs a chart or an operator, which may bring CRDs and Namespaces
    /// that no manifest shows.
    pub fn follows_installer(&self) -> bool {
        self.graph
            .sets
            .get(self.set)
            .is_some_and(|own| own.follows_installer)
    }

    /// Whether another set installs the operator of this API group, in whatever order. If the
    /// installers table does not list the group, any unlisted package in an earlier set counts too,
    /// since it may be that operator.
    pub fn may_be_installed(&self, group: &str) -> bool {
        let graph = self.beyond_earlier(|| Lookup::Installer {
            group: group.into(),
        });
        let counts =
            |node| graph.is_existing(node) || node != self.set && self.shares_cluster(node);
        if graph.installers.of(group).any(counts) {
            return true;
        }
        let own = graph.sets.get(self.set);
        own.is_some_and(|own| own.follows_unlisted_package) && !is_listed_group(group)
    }

    /// The owner of a set that installs the operator of this API group, if the author could have put
    /// each such set first, and has put none.
    pub fn late_installer(&self, group: &str) -> Option<&Deployed> {
        let graph = self.beyond_earlier(|| Lookup::Installer {
            group: group.into(),
        });
        if graph.sets.get(self.set)?.follows_unlisted_package && !is_listed_group(group) {
            return None;
        }
        let mut late = None;
        for node in graph.installers.of(group) {
            if graph.is_existing(node) || node == self.set {
                return None;
            } else if self.shares_cluster(node) {
                late = Some(self.late_owner(node)?);
            }
        }
        late
    }

    /// The owner of a rendered chart whose name suggests that it brings this API group.
    pub fn rendered_installer(&self, group: &str) -> Option<&Deployed> {
        let graph = self.beyond_earlier(|| Lookup::Installer {
            group: group.into(),
        });
        let mut sets = graph.rendered_installers.of(group);
        graph.sets[sets.find(|&set| self.shares_cluster(set))?]
            .owner
            .as_deref()
    }
}
