//! The server's verdict on an update of a built-in object: default the old one, merge, default
//! again, and compare.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::change::FieldChange;
use super::kinds::{self, ClusterFacts};
use super::merge::merge;
use super::old::Old;
use super::refusal::{RefusalCause, UpdateRefusal};
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Severity};
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::target::Target;
use crate::order::plan::Merge;
use crate::validate::defaults;
use crate::validate::schema::SchemaShape;
use crate::yaml::Node;

pub struct BuiltIn<'a> {
    pub old: Old<'a>,
    pub new: &'a Object,
    pub how: Merge,
    pub target: Target,
    pub storage_class: Option<&'a Object>,
}

/// An object after an update that the server takes.
pub struct Applied {
    /// What the manifest does not spell out has the empty span.
    pub live: Object,
    /// The edits to the manifest that the live object does not get.
    pub lost_edits: Vec<UpdateRefusal>,
}

/// An object before and after the merge, each with its defaults.
struct MergeSides {
    shape: SchemaShape<'static>,
    stored: Node,
    /// `stored`, with the empty span everywhere.
    live: Node,
    merged: Node,
}

impl BuiltIn<'_> {
    /// `last` is the manifest that was applied before the new one.
    pub fn refusals(&self, last: &Node) -> Vec<UpdateRefusal> {
        let old = self.old.object;
        let new = self.new;
        let version = self.target.version;
        let Some(MergeSides {
            shape,
            stored,
            live,
            merged,
        }) = self.merged(last)
        else {
            return Vec::new();
        };
        let refusals = RefCell::default();
        let root = FieldChange::root(
            [&stored, &merged],
            [old.name_span(), new.name_span()],
            shape,
            &refusals,
        );
        kinds::check(
            new,
            &root,
            &ClusterFacts {
                version,
                storage_class: self.storage_class,
            },
        );
        let mut found = refusals.take();
        if new.is_crd() {
            found.extend(kinds::dropped_stored_version(old, new));
        }
        if found.is_empty() {
            found.extend(self.left_behind(&root, live, merged.clone()));
        }
        found
    }

    pub fn applied(&self) -> Option<Applied> {
        let old = self.old.object;
        let MergeSides {
            shape,
            stored,
            merged,
            ..
        } = self.merged(&old.root)?;
        let wanted = self.admitted(&self.new.root, shape);
        let places = [old.name_span(), self.new.name_span()];
        let missing = RefCell::default();
        FieldChange::root([&merged, &wanted], places, shape, &missing).immutable();
        let missing: FxHashSet<String> = missing.take().into_iter().map(|it| it.field).collect();
        let edits = RefCell::default();
        FieldChange::root([&stored, &wanted], places, shape, &edits).immutable();
        let mut lost_edits = edits.take();
        // What only the server or a default fills in is no edit.
        lost_edits.retain(|edit| {
            let is_written = edit.old.span != Span::default() || edit.new.span != Span::default();
            is_written && missing.contains(&edit.field)
        });
        Some(Applied {
            live: self.new.with_root(merged),
            lost_edits,
        })
    }

    /// None where the fields of the two objects are not known.
    fn merged(&self, last: &Node) -> Option<MergeSides> {
        let (old, new) = (self.old.object, self.new);
        // Another version has other fields, and the conversion between them is not known here.
        if old.version != new.version {
            return None;
        }
        let shape = SchemaShape::of_built_in(new, self.target.version)?;
        let mut stored = self.admitted(&old.root, shape);
        if new.is(kind::JOB) && !self.old.is_dump() {
            defaults::generate_job_selector(&mut stored);
        }
        // The spans of the merged object must all be in the new file.
        let live = stored.moved_to(Span::default());
        let merged = self.admitted(&merge(self.how, &live, last, new, shape), shape);
        Some(MergeSides {
            shape,
            stored,
            live,
            merged,
        })
    }

    fn admitted(&self, written: &Node, shape: SchemaShape) -> Node {
        let mut object = defaults::defaulted(written, shape);
        match self.new.group_kind() {
            kind::POD => defaults::admit_pod(&mut object),
            kind::PERSISTENT_VOLUME_CLAIM => defaults::normalise_data_source(&mut object),
            _ => {}
        }
        object
    }

    /// An update also gets the checks of a new object, and what the merge has left in it may fail
    /// them.
    fn left_behind(
        &self,
        root: &FieldChange,
        live: Node,
        mut merged: Node,
    ) -> Option<UpdateRefusal> {
        if self.how == Merge::Replace {
            return None;
        }
        if self.new.is(kind::SERVICE) {
            kinds::drop_fields_of_old_type(&live["spec"], merged.or_insert_mapping("spec"));
        }
        let after = self.errors_on_create(merged);
        if after.is_empty() {
            return None;
        }
        // Some checks are only for a create, such as that a Job has no selector. The live object
        // fails those too.
        let before = self.errors_on_create(live);
        let error = after
            .into_iter()
            .find(|error| before.iter().all(|known| known.field != error.field))?;
        let field = error.field?;
        let problem = error
            .message
            .strip_prefix(&format!("{}: ", self.new))
            .unwrap_or(&error.message);
        let refusal = way_to(root, &field)
            .iter()
            .rev()
            .find_map(|near| near.first_written_difference(problem.to_owned()))?;
        Some(UpdateRefusal {
            cause: RefusalCause::LeftBehind(field),
            ..refusal
        })
    }

    /// The errors that the checks of a new object find in `root`.
    fn errors_on_create(&self, root: Node) -> Vec<Diagnostic> {
        let mut found = crate::validate::kinds::check(&self.new.with_root(root), self.target);
        found.retain(|found| found.severity == Severity::Error);
        found
    }
}

/// Each field from the root down to the one at a path such as `spec.volumes[0].emptyDir`.
fn way_to<'a>(root: &FieldChange<'a>, path: &str) -> Vec<FieldChange<'a>> {
    let mut way = Vec::new();
    for step in path.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let parent = way.last().unwrap_or(root);
        let child = match step.parse() {
            Ok(index) => parent.index(index),
            Err(_) => parent.key(step),
        };
        way.push(child);
    }
    way
}
