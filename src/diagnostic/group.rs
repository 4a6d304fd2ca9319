//! Findings with one cause are merged into one. Each keeps its own finding within it, as a peer, so that ignoring one
//! does not hide the rest.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Diagnostic, ObjectName, Precedence, Related, Role};

impl Diagnostic {
    /// Takes in a finding with the same cause, and the peers that it has.
    pub fn absorb(&mut self, other: Diagnostic) {
        for (peer, _) in other.split() {
            let message = match &peer.object {
                Some(ObjectName { kind, namespace: Some(namespace), name, .. }) => {
                    format!("the same for {kind} {namespace}/{name}")
                }
                Some(ObjectName { kind, name, .. }) => format!("the same for {kind} {name}"),
                None => "the same in another set".to_owned(),
            };
            self.related.push(Related { location: peer.location.clone(), message, role: Role::Peer(Box::new(peer)) });
        }
    }

    /// What it says is wrong, apart from which object it says that of. Overlays give one object many names.
    pub fn complaint(&self) -> String {
        let Some(object) = &self.object else { return self.message.clone() };
        let mut complaint = self.message.clone();
        if let Some(namespace) = &object.namespace {
            complaint = complaint.replace(&format!(" {namespace}/"), " ");
        }
        complaint.replace(&format!("{} {}", object.kind, object.name), &object.kind)
    }

    /// Returns the first finding, with each of the others as a related place that is labelled by its note.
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

    /// Itself, then the findings that were merged into it.
    pub fn with_peers(&self) -> impl Iterator<Item = &Diagnostic> {
        let peers = self.related.iter().filter_map(|related| match &related.role {
            Role::Peer(peer) => Some(&**peer),
            Role::Involved | Role::Citation => None,
        });
        std::iter::once(self).chain(peers)
    }

    /// The orderings that fix it and its peers.
    pub fn cures(&self) -> impl Iterator<Item = &Precedence> {
        self.with_peers().flat_map(|found| &found.cure)
    }

    /// Undoes [`Self::merge`].
    fn split(mut self) -> Vec<(Diagnostic, String)> {
        let mut peers = Vec::new();
        for related in std::mem::take(&mut self.related) {
            match related.role {
                Role::Peer(peer) => peers.push((*peer, related.message)),
                Role::Involved | Role::Citation => self.related.push(related),
            }
        }
        let note = self.message.clone();
        peers.insert(0, (self, note));
        peers
    }
}

/// Keeps the findings that `keep` accepts; it may also change them. Each peer is judged by itself, and the most severe
/// one that is left leads its group.
pub fn retain(diagnostics: &mut Vec<Diagnostic>, mut keep: impl FnMut(&mut Diagnostic) -> bool) {
    let sift = |found: Diagnostic| {
        let mut group = found.split();
        group.retain_mut(|(found, _)| keep(found));
        group.sort_by_key(|(found, _)| Reverse(found.severity));
        Diagnostic::merge(group)
    };
    *diagnostics = std::mem::take(diagnostics).into_iter().filter_map(sift).collect();
}

/// Leaves the first finding of each shared cause, with the places of the others as related ones. Ignores and the baseline
/// must have been applied, since they judge each set's finding by itself.
pub fn merge_shared_causes(lists: &mut [&mut Vec<Diagnostic>]) {
    let mut firsts = FxHashMap::default();
    for list in 0..lists.len() {
        for found in std::mem::take(lists[list]) {
            let here = (list, lists[list].len());
            let cause = found.shared_cause.clone().map(|cause| (found.rule, found.severity, cause));
            let first = cause.map_or(here, |cause| *firsts.entry(cause).or_insert(here));
            if first == here {
                lists[list].push(found);
                continue;
            }
            let object =
                found.object.map_or_else(|| "this".into(), |object| format!("{} {}", object.kind, object.name));
            let related = &mut lists[first.0][first.1].related;
            related.push(Related::new(found.location, format!("the same for {object}")));
            related.extend(found.related);
        }
    }
}
