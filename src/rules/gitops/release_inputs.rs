//! What a HelmRelease needs before Flux gets to its chart: values that it can read, and its
//! namespaces.
//!
//! Follows `ChartValuesFromReferences` in fluxcd/pkg's `chartutil/values.go`.

use crate::base::source::Location;
use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::kube::needs::{Key, Need, Requirement, When};
use crate::order::links::{Model, Resolution};
use crate::order::plan::MemberId;
use crate::owners::flux::{DataReference, HelmRelease};
use crate::owners::{Destination, Owner, has_unknown_part};
use crate::rules::references::missing_key::{keys, lacks_key};
use crate::set::values::{
    UnrenderedValues, WrittenValues, assign_at_target, first_document, no_values,
};

/// A HelmRelease of the set.
struct ReleaseMember<'a> {
    id: MemberId,
    object: &'a Object,
    owner: &'a Owner,
    release: &'a HelmRelease,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    each_release(model, |member| {
        findings.extend(member.missing_namespaces(model));
        for reference in &member.release.values_from {
            findings.extend(member.unusable_reference(model, reference));
        }
    });
    findings
}

/// The values that ConfigMaps hold for the releases whose chart is not rendered.
pub fn unrendered_values(model: &Model) -> Vec<UnrenderedValues> {
    let mut all = Vec::new();
    each_release(model, |member| {
        for reference in member
            .release
            .values_from
            .iter()
            .filter(|it| it.target_path.is_none())
        {
            if let [holder] = member.holders(model, reference)[..]
                && holder.is(kind::CONFIG_MAP)
                && let Some(text) = reference.text_in(holder)
                && member.is_unrendered(model)
                && let Ok(values) = WrittenValues::read(
                    first_document(&text),
                    &data_place(model, holder, reference),
                )
            {
                all.push(UnrenderedValues::new(
                    &member.owner.title,
                    member.owner.known_namespace(),
                    Ok(values),
                ));
            }
        }
    });
    all
}

fn each_release(model: &Model, mut visit: impl FnMut(&ReleaseMember)) {
    for (id, object) in model.of_kind(kind::HELM_RELEASE) {
        if let Some(owner) = &Owner::read(object)
            && let Some(release) = owner.helm_release()
        {
            visit(&ReleaseMember {
                id,
                object,
                owner,
                release,
            });
        }
    }
}

fn data_place(model: &Model, holder: &Object, reference: &DataReference) -> Location {
    let key = &reference.values_key;
    let in_own_set = model.set.data_place(holder, key);
    in_own_set.unwrap_or_else(|| model.set.position.data_place(holder, key))
}

impl ReleaseMember<'_> {
    fn is_unrendered(&self, model: &Model) -> bool {
        model.set.leaves_unrendered(&self.owner.title)
    }

    /// The manifests of the ConfigMap or the Secret. Any of them may be the one that the cluster gets.
    fn holders<'a>(&self, model: &Model<'a>, reference: &'a DataReference) -> Vec<&'a Object> {
        let Some(name) = reference.object.name.known() else {
            return Vec::new();
        };
        let key = Key::new(
            GroupKind::new("", &reference.object.kind),
            model.namespace(self.id),
            name,
        );
        model
            .manifests(key)
            .into_iter()
            .map(|it| it.object)
            .collect()
    }

    fn unusable_reference(&self, model: &Model, reference: &DataReference) -> Option<Diagnostic> {
        let holders = self.holders(model, reference);
        let mut findings = holders
            .iter()
            .map(|holder| self.fault_in(model, reference, holder));
        let first = findings.next()??;
        if findings.all(|other| other.is_some()) {
            Some(first)
        } else {
            None
        }
    }

    fn fault_in(
        &self,
        model: &Model,
        reference: &DataReference,
        holder: &Object,
    ) -> Option<Diagnostic> {
        let (object, key) = (self.object, &reference.values_key);
        let at_holder = || model.set.position.written_place(holder, holder.name_span());
        if lacks_key(holder, key)
            && !reference.is_optional
            && !has_unknown_part(key)
            && !model.is_unknown(object, reference.key_span)
        {
            let help = match wording::nearest(key, keys(holder)) {
                Some(meant) => {
                    format!("it has `{meant}`: rename that, or set `valuesKey: {meant}`")
                }
                None => "name one of its keys in `valuesKey`".to_owned(),
            };
            let message = format!("{object} is never installed: {holder} has no key `{key}`");
            let found = object.error(Rule::MissingReference, reference.key_span, message);
            return Some(found.related(at_holder(), "defined here").help(help));
        }
        let text = reference
            .text_in(holder)
            .filter(|text| !model.set.placeholders.is_match(text))?;
        // What a variable is filled in with may fix the text.
        let severity = if text.contains("${") {
            Severity::Warning
        } else {
            Severity::Error
        };
        if let Some(path) = &reference.target_path {
            let why =
                assign_at_target(&mut no_values(), path, &text, reference.is_literal).err()?;
            let message = format!(
                "{object} is never installed: Flux reads the text for this path as `--set` does, where {why}"
            );
            let found =
                object.diagnostic(Rule::InvalidValue, severity, reference.target_span, message);
            let help =
                "set `literal: true`, or put a backslash before each comma and brace of the text";
            return Some(found.related(at_holder(), "it holds the text").help(help));
        }
        let text = first_document(&text);
        if holder.is(kind::SECRET) {
            WrittenValues::read(text, &object.at(reference.key_span)).err()?;
            let message =
                format!("{object} is never installed: the values in {holder} are no YAML mapping");
            let found = object.diagnostic(Rule::YamlSyntax, severity, reference.key_span, message);
            return Some(
                found
                    .related(at_holder(), "it holds the values")
                    .help("correct the text under that key"),
            );
        }
        let fault = WrittenValues::read(text, &data_place(model, holder, reference)).err()?;
        let message = format!(
            "{object} is never installed, since its values cannot be read: {}",
            fault.message
        );
        Some(
            Diagnostic {
                severity,
                message,
                ..*fault
            }
            .related(object.at(reference.key_span), "this takes the values"),
        )
    }

    /// The set of a rendered chart reports its target namespace itself, since the chart may create it.
    fn missing_namespaces(&self, model: &Model) -> Vec<Diagnostic> {
        let storage = self
            .release
            .storage_namespace
            .as_ref()
            .and_then(|it| it.known());
        let target = self
            .owner
            .known_namespace()
            .filter(|_| self.is_unrendered(model));
        let mut findings = Vec::new();
        let namespaces = [
            (storage, self.release.storage_span, "is stored in"),
            (
                target.filter(|_| target != storage),
                self.release.target_span,
                "installs into",
            ),
        ];
        for (name, span, verb) in namespaces {
            let Some(name) = name else { continue };
            let is_there =
                name == model.namespace(self.id) || self.owner.created_namespace() == Some(name);
            let need = Need {
                requirement: Requirement::Object(Key::of_namespace(name)),
                when: When::Eventually,
                span,
            };
            if !is_there
                && self.owner.destination == Destination::Own
                && matches!(model.resolve(self.id, need).resolution, Resolution::Absent)
            {
                let message = format!(
                    "nothing here creates Namespace {name}, which {} {verb}",
                    self.object
                );
                let help = "add the Namespace; or, for a target namespace, set `install.createNamespace: true`";
                findings.push(
                    self.object
                        .warning(Rule::MissingNamespace, span, message)
                        .help(help)
                        .shared_cause(name),
                );
            }
        }
        findings
    }
}
