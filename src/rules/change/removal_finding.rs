//! The findings about a removal: where they point, and whom they name.

use super::removal::{Cause, Removed};
use super::setting;
use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, ObjectName, Rule, Severity};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::set::previous::{Created, PreviousState};

const BEFORE: &str = "before the change";
/// How many of a removed owner's objects a finding points at.
const MOST_RELATED: usize = 10;

/// A finding about what a removed owner takes with it, or leaves. `outcome` follows "removing Kustomization shop".
pub fn of_owner(
    model: &Model,
    state: &PreviousState,
    rule: Rule,
    group: &[&Removed],
    outcome: &str,
) -> Option<Diagnostic> {
    let (subject, object, Places { main, old }) = match group[0].cause {
        Cause::Left => return None,
        Cause::Owner(owner) => {
            let verb = if renamed_to(model, state, owner).is_some() { "renaming" } else { "removing" };
            (format!("{verb} {}", *owner.object), owner.object.identity(), places(model, state, owner))
        }
        Cause::NotGenerated(set) => {
            let owner = state.set(set).owner.as_ref()?;
            let places = Places { main: state.in_work_tree(owner.object.at_name()), old: None };
            (
                format!("no longer generating {}", owner.title()),
                ObjectName { name: owner.name.clone(), ..owner.object.identity() },
                places,
            )
        }
    };
    let found = Diagnostic::new(rule, Severity::Warning, main, format!("{subject} {outcome}"));
    let taken = group.iter().take(MOST_RELATED).map(|removed| {
        (
            state.location(removed.created, removed.created.object.name_span()),
            format!("it applied {}", *removed.created.object),
        )
    });
    Some(Diagnostic { object: Some(object), ..found }.related_all(old.map(|old| (old, BEFORE))).related_all(taken))
}

/// A finding about an object that has left the set itself.
pub fn of_object(model: &Model, state: &PreviousState, rule: Rule, created: &Created, message: String) -> Diagnostic {
    let Places { main, old } = places(model, state, created);
    let label = if old.is_some() { "this removes it" } else { "removed" };
    let found = Diagnostic::new(rule, Severity::Warning, main, message).label(label);
    Diagnostic { object: Some(created.object.identity()), ..found }.related_all(old.map(|old| (old, BEFORE)))
}

/// Where a finding about a removal points.
struct Places {
    /// The line that removes it, or else the old manifest.
    main: Location,
    /// The old manifest, where that is not the main place.
    old: Option<Location>,
}

fn places(model: &Model, state: &PreviousState, created: &Created) -> Places {
    let old = state.location(created, created.object.name_span());
    match renamed_to(model, state, created).or_else(|| switched_off_at(model, state, created)) {
        Some(line) => Places { main: line, old: Some(old) },
        None => Places { main: old, old: None },
    }
}

/// The name of the only new object of the same kind in the same file.
fn renamed_to(model: &Model, state: &PreviousState, created: &Created) -> Option<Location> {
    let file = state.path_in_work_tree(&created.object.source.path);
    let of_kind = model.provided(created.object.group_kind()).filter(|key| state.copies(*key).is_empty());
    let objects = of_kind.flat_map(|key| model.members_named(key)).map(|member| model.object(member));
    let mut in_file = objects.filter(|object| object.source.path == file);
    in_file.next().filter(|_| in_file.next().is_none()).map(Object::at_name)
}

fn switched_off_at(model: &Model, state: &PreviousState, created: &Created) -> Option<Location> {
    let (old, new) = (state.set(created.set).rendering.as_deref()?, model.set.rendering.as_deref()?);
    let file = state.path_in_work_tree(&created.object.source.path);
    setting::commenting_out(&file, new).or_else(|| setting::switching_off(created.object.source.template()?, old, new))
}
