//! The findings about a removal: where they point, and whom they name.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::removal::{RemovalCause, Removed};
use super::setting;
use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, ObjectName, Rule, Severity};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::set::previous::{Created, PreviousState};
use crate::set::reinstall::Reinstall;

const BEFORE: &str = "before the change";
/// How many of a removed owner's objects a finding points at.
const MAX_RELATED: usize = 10;

pub struct Reporter<'m, 'a> {
    pub model: &'m Model<'a>,
    state: &'a PreviousState,
    rule: Rule,
    /// The objects that the change adds, by file and kind.
    added: FxHashMap<(&'a Path, GroupKind<'a>), Vec<&'a Object>>,
    /// For each previous file that was asked about, the line that switches it off.
    switches: FxHashMap<PathBuf, Option<Location>>,
}

impl<'m, 'a> Reporter<'m, 'a> {
    pub fn new(model: &'m Model<'a>, state: &'a PreviousState, rule: Rule) -> Self {
        let mut added = FxHashMap::<_, Vec<_>>::default();
        for (_, object) in model
            .plan
            .created()
            .filter(|(member, _)| state.copies(model.key(*member)).is_empty())
        {
            added
                .entry((object.source.path.as_path(), object.group_kind()))
                .or_default()
                .push(object);
        }
        Self {
            model,
            state,
            rule,
            added,
            switches: FxHashMap::default(),
        }
    }

    /// A finding about what a removed owner takes with it, or leaves. `outcome` follows "removing
    /// Kustomization shop".
    pub fn of_owner(&mut self, group: &[&Removed], outcome: &str) -> Option<Diagnostic> {
        let state = self.state;
        let found = match group[0].cause {
            RemovalCause::Left => return None,
            RemovalCause::Owner(owner) => {
                let verb = if self.renamed_to(owner).is_some() {
                    "renaming"
                } else {
                    "removing"
                };
                self.of_object(owner, format!("{verb} {} {outcome}", *owner.object))
            }
            RemovalCause::Reinstall => {
                let Reinstall { changed, place } = Reinstall::of_set(self.model.set)?;
                let owner = &self.model.set.owner.as_ref()?.object;
                let message = format!("a new {changed} reinstalls {}, which {outcome}", **owner);
                let found = Diagnostic::new(self.rule, Severity::Warning, place, message);
                Diagnostic {
                    object: Some(owner.identity()),
                    ..found.label(Reinstall::LABEL)
                }
            }
            RemovalCause::NotGenerated(set) => {
                let owner = state.set(set).owner.as_ref()?;
                let message = format!("no longer generating {} {outcome}", owner.title);
                let found = Diagnostic::new(
                    self.rule,
                    Severity::Warning,
                    state.shown(set, owner.object.at_name()),
                    message,
                );
                Diagnostic {
                    object: Some(ObjectName {
                        name: owner.shown_name.clone(),
                        ..owner.object.identity()
                    }),
                    ..found
                }
            }
        };
        let taken = group
            .iter()
            .take(MAX_RELATED)
            .map(|Removed { created, .. }| {
                (
                    state.location(created, created.object.name_span()),
                    format!("it applied {}", *created.object),
                )
            });
        Some(found.related_all(taken))
    }

    /// A finding that points at the line that removes the object, or else at its old manifest.
    pub fn of_object(&mut self, created: &Created, message: String) -> Diagnostic {
        let old = self.state.location(created, created.object.name_span());
        let line = self
            .renamed_to(created)
            .or_else(|| self.switched_off_at(created));
        let found = match line {
            Some(line) => Diagnostic::new(self.rule, Severity::Warning, line, message)
                .label("this removes it")
                .related(old, BEFORE),
            None => Diagnostic::new(self.rule, Severity::Warning, old, message).label("removed"),
        };
        Diagnostic {
            object: Some(created.object.identity()),
            ..found
        }
    }

    /// The name of the only new object of the same kind in the same file.
    fn renamed_to(&self, created: &Created) -> Option<Location> {
        let file = &created.object.source.path;
        let added: &FxHashMap<(&Path, GroupKind), Vec<&Object>> = &self.added;
        match added
            .get(&(file.as_path(), created.object.group_kind()))?
            .as_slice()
        {
            [only] => Some(only.at_name()),
            _ => None,
        }
    }

    fn switched_off_at(&mut self, created: &Created) -> Option<Location> {
        let old = self.state.set(created.set).rendering.as_deref()?;
        let new = self.model.set.rendering.as_deref()?;
        let file = created.object.source.path.clone();
        let switch = self.switches.entry(file).or_insert_with_key(|file| {
            setting::commenting_out(file, new)
                .or_else(|| setting::switching_off(created.object.source.template()?, old, new))
        });
        switch.clone()
    }
}
