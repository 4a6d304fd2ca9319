//! Where an object of another set is written.

use super::{GraphPosition, Provision, SetNode};
use crate::base::source::{Location, Span};
use crate::kube::manifest::Object;
use crate::kube::needs::Key;

impl GraphPosition {
    /// Where the author wrote the provider, also if a program rendered its set.
    pub fn location(&self, provision: &Provision) -> Location {
        self.traced(provision, provision.span)
    }

    /// Where the author wrote this span of an object from another set. For an object of this set,
    /// returns the span as it is: the set's own source map translates it later.
    pub fn written_place(&self, object: &Object, span: Span) -> Location {
        // The caller holds the object, so its set is loaded, and there is nothing to look up.
        let mut copies = self
            .graph
            .copies(Key::new(object.group_kind(), "", &object.name));
        let own =
            copies.find(|it| it.node != self.set && std::ptr::eq(&raw const *it.object, object));
        own.map_or_else(|| object.at(span), |provision| self.traced(provision, span))
    }

    /// Where the text under a key of a ConfigMap from another set is written.
    pub fn data_place(&self, holder: &Object, key: &str) -> Location {
        let mut copies = self
            .graph
            .copies(Key::new(holder.group_kind(), "", &holder.name));
        if let Some(own) = copies.find(|it| std::ptr::eq(&raw const *it.object, holder))
            && let Some(SetNode {
                rendering: Some(rendering),
                ..
            }) = self.graph.sets.get(own.node)
        {
            return rendering.data_place(own.object.file(), holder, key);
        }
        holder.at_data(key)
    }

    fn traced(&self, provision: &Provision, span: Span) -> Location {
        let place = provision.object.at(span);
        let rendering = self
            .graph
            .sets
            .get(provision.node)
            .and_then(|node| node.rendering.as_ref());
        let traced = rendering.and_then(|rendering| {
            rendering.source_of([provision.object.file()].into_iter(), &place)
        });
        traced.unwrap_or(place)
    }
}
