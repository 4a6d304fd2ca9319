//! An error needs proof. Where it is only a guess how a discovered folder is applied, a finding that
//! depends on that guess becomes a note, which says how to settle it.

use crate::base::source::Location;
use crate::diagnostic::{self, Diagnostic, Rule, Severity};
use crate::set::{Applier, AvoidableFailure, Set};

const BY_CONFIG: &str = "under `sets` in .kubeorder.yaml, with `discover: true`";

/// What a finding may be owed to, other than a fault.
#[derive(Clone, Copy)]
enum Doubt {
    Values,
    Fragment,
    Applier,
    Variables,
}

/// Returns a clause that says why the set counts as not checked, if a finding rested on a guess.
pub fn allow_for(set: &Set, diagnostics: &mut Vec<Diagnostic>) -> Option<&'static str> {
    let mut cause = None;
    let lacks_component = set.rendering.as_ref().is_some_and(|it| it.lacks_component);
    diagnostic::retain(diagnostics, |found| {
        if found.rule == Rule::BuildFailed
            && let Some(failure) = set.failure_by_guess()
        {
            let said = std::mem::take(&mut found.message);
            found.message = format!("this set is not checked: {}", failure.cause());
            found.help = Some(format!(
                "{said}\nwith `discover: true` in .kubeorder.yaml, `sets` need name no other folder"
            ));
            found.rule = Rule::UncheckedSet;
            found.severity = Severity::Note;
        } else if found.severity == Severity::Error && found.object.is_some() && lacks_component {
            found.severity = Severity::Warning;
            found.message += ", unless a remote component changes that";
        } else if found.severity > Severity::Note
            && let Some(doubt) = doubt(set, found)
        {
            if found.severity == Severity::Error {
                cause = Some(doubt.cause());
            }
            found.help = Some(format!(
                "{}; if not, say how it is applied {BY_CONFIG}",
                doubt.help()
            ));
            found.severity = Severity::Note;
        }
        true
    });
    cause
}

fn doubt(set: &Set, found: &Diagnostic) -> Option<Doubt> {
    let guess = set.guess;
    // Where controllers apply the other folders, one may well apply this one from elsewhere.
    let may_be_for_controller = guess.is_of_applier && !set.owners.all().is_empty();
    let is_taken_for_kubectl = matches!(set.applier, Applier::Kustomize | Applier::Sequential);
    match found.rule {
        Rule::InvalidValue
        | Rule::Schema
        | Rule::CelRule
        | Rule::InvalidManifest
        | Rule::YamlSyntax => {
            let place = &found.location;
            let is_syntax = found.rule == Rule::YamlSyntax;
            if guess.lacks_values && place.source.is_rendered && (is_syntax || is_omission(place)) {
                Some(Doubt::Values)
            } else if guess.is_fragment && !is_syntax && is_omission(place) {
                Some(Doubt::Fragment)
            } else if may_be_for_controller && !is_syntax && place.text().contains("${") {
                Some(Doubt::Variables)
            } else {
                None
            }
        }
        Rule::InvalidApplication if guess.lacks_values && found.location.source.is_rendered => {
            Some(Doubt::Values)
        }
        // No controller applies the roots that start it.
        Rule::CrdOrder | Rule::NamespaceOrder
            if may_be_for_controller && is_taken_for_kubectl && set.tree().is_none() =>
        {
            Some(Doubt::Applier)
        }
        _ => None,
    }
}

/// Whether a finding is about something that is left out or left empty. It then points at the key
/// above the gap, or at the empty value.
pub fn is_omission(place: &Location) -> bool {
    let text = place.text().trim().trim_matches(['"', '\'']);
    let after = &place.source.text[place.span.end as usize..];
    matches!(text, "" | "null" | "<nil>" | "<no value>")
        || after.starts_with(':')
        || text.contains(": ")
}

impl Doubt {
    fn help(self) -> &'static str {
        match self {
            Self::Values => "the chart may get values from elsewhere that fill this in",
            Self::Fragment => {
                "the kustomization above does not list this, so it may be a patch or a part"
            }
            Self::Applier => "a controller that puts the objects in order may apply this folder",
            Self::Variables => "Flux may apply this folder, and fill the variable in",
        }
    }

    fn cause(self) -> &'static str {
        match self {
            Self::Values => AvoidableFailure::WantsValues.cause(),
            Self::Fragment => {
                "it is not complete, and no kustomization lists it: name it under `sets` if it is applied as it is"
            }
            Self::Applier | Self::Variables => {
                "it is sound only under some appliers: name its `applier` under `sets`"
            }
        }
    }
}
