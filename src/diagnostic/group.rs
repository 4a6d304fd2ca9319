//! Findings with one cause are merged into one. Each keeps its own finding within it, as a peer, so
//! that ignoring one does not hide the rest.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Diagnostic, Hindrance, ObjectName, Precedence, Related, Role};

impl Diagnostic {
    /// Takes in a finding with the same cause, and the peers that it has.
    pub fn absorb(&mut self, other: Diagnostic) {
        for (peer, _) in other.split() {
            let message = match &peer.object {
                Some(ObjectName {
                    kind,
                    namespace: Some(namespace),
                    name,
                    ..
                }) => {
                    format!("the same for {kind} {namespace}/{name}")
                }
                Some(ObjectName { kind, name, .. }) => format!("the same for {kind} {name}"),
                None => "the same in another set".to_owned(),
            };
            self.related.push(Related {
                location: peer.location.clone(),
                message,
                role: Role::Peer(Box::new(peer)),
            });
        }
    }

    /// The message without the object's name and namespace, since overlays give one object many
    /// names.
    pub fn complaint(&self) -> String {
        let Some(object) = &self.object else {
            return self.message.clone();
        };
        let mut complaint = self.message.clone();
        if let Some(namespace) = &object.namespace {
            complaint = complaint.replace(&format!(" {namespace}/"), " ");
        }
        complaint.replace(&format!("{} {}", object.kind, object.name), &object.kind)
    }

    /// Returns the first finding, with each of the others as a related place that is labelled by
    /// its note.
    pub fn merge(group: impl IntoIterator<Item = (Diagnostic, String)>) -> Option<Self> {
        let mut group = group.into_iter();
        let (mut first, _) = group.next()?;
        first.related.extend(group.map(|(peer, message)| Related {
            location: peer.location.clone(),
            message,
            role: Role::Peer(Box::new(peer)),
        }));
        Some(first)
    }

    /// This finding, then the findings that were merged into it.
    pub fn with_peers(&self) -> impl Iterator<Item = &Diagnostic> {
        let peers = self
            .related
            .iter()
            .filter_map(|related| match &related.role {
                Role::Peer(peer) => Some(&**peer),
                Role::Involved | Role::Origin | Role::Citation => None,
            });
        std::iter::once(self).chain(peers)
    }

    /// The finding as its object would get it by itself.
    pub fn without_peers(&self) -> Self {
        let mut alone = self.clone();
        alone.related.retain(|it| !matches!(it.role, Role::Peer(_)));
        alone
    }

    /// The orderings that fix it and its peers.
    pub fn all_precedences(&self) -> impl Iterator<Item = &Precedence> {
        self.with_peers().flat_map(|found| &found.precedences)
    }

    /// Undoes [`Self::merge`].
    fn split(mut self) -> Vec<(Diagnostic, String)> {
        let mut peers = Vec::new();
        for related in std::mem::take(&mut self.related) {
            match related.role {
                Role::Peer(peer) => peers.push((*peer, related.message)),
                Role::Involved | Role::Origin | Role::Citation => self.related.push(related),
            }
        }
        let note = self.message.clone();
        peers.insert(0, (self, note));
        peers
    }
}

/// Keeps the findings that `keep` accepts; it may also change them. Each peer is judged by itself,
/// and the most severe one that is left leads its group.
pub fn retain(diagnostics: &mut Vec<Diagnostic>, mut keep: impl FnMut(&mut Diagnostic) -> bool) {
    *diagnostics = std::mem::take(diagnostics)
        .into_iter()
        .filter_map(|found| retain_peers(found, &mut keep))
        .collect();
}

/// What is left of one finding and its peers.
fn retain_peers(
    found: Diagnostic,
    keep: &mut impl FnMut(&mut Diagnostic) -> bool,
) -> Option<Diagnostic> {
    let mut group = found.split();
    group.retain_mut(|(found, _)| keep(found));
    group.sort_by_key(|(found, _)| Reverse(found.severity));
    Diagnostic::merge(group)
}

/// Leaves the first finding of each shared cause, with the places of the others as related ones.
/// Ignores and the baseline must have been applied, since they judge each set's finding by itself.
pub fn merge_shared_causes(lists: &mut [&mut Vec<Diagnostic>]) {
    let mut firsts = FxHashMap::default();
    for list in 0..lists.len() {
        for found in std::mem::take(lists[list]) {
            let here = (list, lists[list].len());
            let cause = found
                .shared_cause
                .clone()
                .map(|cause| (found.rule, found.severity, cause));
            let first = cause.map_or(here, |cause| *firsts.entry(cause).or_insert(here));
            if first == here {
                lists[list].push(found);
                continue;
            }
            lists[first.0][first.1].sets.extend(found.sets);
            let object = found.object.map_or_else(
                || "this".into(),
                |object| format!("{} {}", object.kind, object.name),
            );
            let related = &mut lists[first.0][first.1].related;
            related.push(Related::new(
                found.location,
                format!("the same for {object}"),
            ));
            related.extend(found.related);
        }
    }
}

/// Leaves one finding for all the sets that wait for `sync`, and one for all those that lack the
/// same program.
pub fn merge_hindered(lists: &mut [&mut Vec<Diagnostic>]) {
    let mut groups = IndexMap::<_, (usize, Vec<Diagnostic>)>::new();
    for (index, list) in lists.iter_mut().enumerate() {
        for found in list.extract_if(.., |found| found.hindrance.is_some()) {
            let fault_of_machine = if found.hindrance == Some(Hindrance::Machine) {
                Some(found.help.clone())
            } else {
                None
            };
            let (_, group) = groups
                .entry((found.severity, fault_of_machine))
                .or_insert((index, Vec::new()));
            group.extend(found.split().into_iter().map(|(found, _)| found));
        }
    }
    for (index, group) in groups.into_values() {
        lists[index].extend(one_for_all(group));
    }
}

fn one_for_all(group: Vec<Diagnostic>) -> Option<Diagnostic> {
    let count = group.len();
    let mut merged = Diagnostic::merge(group.into_iter().map(|found| {
        let note = match &found.hindrance {
            Some(Hindrance::NotFetched(missing)) => missing.clone(),
            _ => "not checked either".to_owned(),
        };
        (found, note)
    }))?;
    if count > 1 {
        if let Some(Hindrance::NotFetched(missing)) = &merged.hindrance {
            merged.message =
                format!("{count} sets are not checked: they wait for `kubeorder sync`");
            merged.help = Some(
                "run `kubeorder sync`, and commit .kubeorder.lock if that changes it".to_owned(),
            );
            merged.label = Some(missing.clone());
        } else {
            merged.message = format!("{} (nor are {} more)", merged.message, count - 1);
        }
    }
    Some(merged)
}
