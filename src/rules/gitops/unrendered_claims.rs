//! `data-loss`, for a release whose chart is not rendered: the change uninstalls it, and its values
//! ask for storage.

use std::sync::Arc;

use crate::base::source::Location;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::keys::HELM_RESOURCE_POLICY;
use crate::kube::kind::{CONFIG_MAP, HELM_RELEASE};
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::owners::Owner;
use crate::rules::change::removal::Removed;
use crate::rules::change::removal_finding::Reporter;
use crate::set::Set;
use crate::set::previous::{Created, Fate, PreviousState};
use crate::set::reinstall::Reinstall;
use crate::set::values::{WrittenValues, first_document};
use crate::yaml::{Entry, Node};

/// What charts call the section about a claim of their own.
const SECTIONS: [&str; 4] = [
    "persistence",
    "persistentVolume",
    "persistentVolumeClaim",
    "persistentStorage",
];
const CLAIM_FIELDS: [&str; 5] = [
    "size",
    "storageClass",
    "storageClassName",
    "accessMode",
    "accessModes",
];

const HELP: &str = "run `kubeorder sync --since REV` to see what it deletes; or first have the chart keep its claims, as `helm.sh/resource-policy: keep` does";
const ASKS: &str = "its values ask for storage";

pub fn check(model: &Model, removed: &[Removed]) -> Vec<Diagnostic> {
    let Some(previous) = &model.set.previous else {
        return Vec::new();
    };
    let state = &*previous.state;
    let mut findings = Vec::new();
    for Removed {
        created,
        fate,
        moved_to,
        ..
    } in removed
    {
        if matches!(fate, Fate::Deleted(_))
            && moved_to.is_none()
            && Owner::read(&created.object).is_some_and(|owner| owner.uninstalls_its_chart())
            && let Some(claim) = asked_claim(state, created)
        {
            let message = format!(
                "removing {} uninstalls it, which may delete the data of its claims",
                *created.object
            );
            let found = Reporter::new(model, state, Rule::DataLoss).of_object(created, message);
            findings.push(found.related(claim, ASKS).help(HELP));
        }
    }
    for (member, new) in model.of_kind(HELM_RELEASE) {
        if let Some(old) = previous.own_copies(model.key(member)).next()
            && let Some(Reinstall { changed, place }) =
                Reinstall::of_owner((state.set(old.set), &old.object), (model.set, new))
            && let Some(claim) = asked_claim(state, old)
        {
            let message = format!(
                "a new {changed} reinstalls {new}, which may delete the data of its claims"
            );
            let found = new.diagnostic(Rule::DataLoss, Severity::Warning, place.span, message);
            findings.push(
                found
                    .label(Reinstall::LABEL)
                    .related(claim, ASKS)
                    .help(HELP),
            );
        }
    }
    findings
}

/// Where the values of a previous owner asked its chart for a claim, if that chart was not rendered.
fn asked_claim(state: &PreviousState, owner: &Created) -> Option<Location> {
    let title = owner.object.to_string();
    let set = state.set(owner.set);
    let of_owner = set.unrendered_values.iter().filter(|it| it.title == title);
    let in_config_maps = values_from(set, &owner.object);
    for values in of_owner
        .filter_map(|it| it.values.as_ref().ok())
        .chain(&in_config_maps)
    {
        let mut span = None;
        values.root.walk(&mut |node| {
            let mut sections = node
                .entries()
                .iter()
                .filter(|it| SECTIONS.contains(&it.key.as_str()));
            span = span.or_else(|| sections.find_map(claim_in).map(|it| it.key_span));
        });
        match span {
            Some(span) if Arc::ptr_eq(&values.source, &owner.object.source) => {
                return Some(state.location(owner, span));
            }
            Some(span) => return Some(values.source.at(span).into_previous()),
            None => {}
        }
    }
    None
}

/// The values that a release whose chart is not rendered takes from the ConfigMaps of its set.
fn values_from(set: &Set, object: &Object) -> Vec<WrittenValues> {
    let mut all = Vec::new();
    let Some(owner) = Owner::read(object).filter(|owner| set.leaves_unrendered(&owner.title))
    else {
        return all;
    };
    for reference in owner
        .helm_release()
        .into_iter()
        .flat_map(|it| &it.values_from)
    {
        if reference.target_path.is_none()
            && let Some(holder) = set.objects().find(|it| {
                it.is(CONFIG_MAP)
                    && reference.object.name.is(&it.name)
                    && it.namespace == object.namespace
            })
            && let Some(text) = reference.text_in(holder)
        {
            let place = set.data_place(holder, &reference.values_key);
            let place = place.unwrap_or_else(|| holder.at_data(&reference.values_key));
            all.extend(WrittenValues::read(first_document(&text), &place).ok());
        }
    }
    all
}

/// A section is about one claim, or has several by name.
fn claim_in(section: &Entry) -> Option<&Entry> {
    if asks_for_claim(&section.value) {
        return Some(section);
    }
    if section.value["enabled"].as_bool() == Some(false) {
        return None;
    }
    section
        .value
        .entries()
        .iter()
        .find(|it| asks_for_claim(&it.value))
}

fn asks_for_claim(settings: &Node) -> bool {
    let has_fields = CLAIM_FIELDS
        .iter()
        .any(|field| settings.get(field).is_some());
    let is_other_volume = !matches!(
        settings["type"].text(),
        "" | "pvc" | "persistentVolumeClaim"
    );
    let is_kept = settings["retain"].is_true()
        || settings["resourcePolicy"].text() == "keep"
        || settings["annotations"][HELM_RESOURCE_POLICY].text() == "keep";
    settings["enabled"].as_bool().unwrap_or(has_fields)
        && settings["existingClaim"].text().is_empty()
        && !is_other_volume
        && !is_kept
}
