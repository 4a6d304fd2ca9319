//! Words the change that puts one object before another.

use crate::base::source::file_name;
use crate::kube::manifest::Object;
use crate::kube::manifest::hooks::{self, ARGO_HOOK, HELM_HOOK, HELM_WEIGHT, WAVE};
use crate::order::links::Model;
use crate::order::plan::{MemberId, Reorder};
use crate::set::naming::{self, Indexed, PayloadName};

/// Which of the two the author should move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Move {
    First,
    Second,
}

/// How to get `first` applied before `second`.
pub fn reorder(model: &Model, first: MemberId, second: MemberId, which: Move) -> String {
    let (early, late) = (model.object(first), model.object(second));
    match model.plan.behaviour.reorder {
        Reorder::Never => format!("apply {early} beforehand"),
        Reorder::ByFileName => by_file_name(model, first, second, which),
        Reorder::ByListing | Reorder::ByKind if early.is_crd() => {
            "no order cures this: give the CRDs a kustomization of their own, and apply that in an earlier run".into()
        }
        Reorder::ByListing => by_listing(model, first, second),
        Reorder::ByKind => format!(
            "kustomize sorts by kind: set `sortOptions: {{order: fifo}}` in the kustomization, and list {early} before {late}"
        ),
        Reorder::ByHook => by_hook(model, first, second),
        Reorder::ByWave => by_wave(early, late),
        Reorder::ByDependency => {
            format!("move {late} to a Kustomization of its own, whose `dependsOn` names the one with {early}")
        }
    }
}

/// How to hold back a custom resource until an operator in the same set has brought its CRD.
pub fn after_operator(model: &Model) -> &'static str {
    match model.plan.behaviour.reorder {
        Reorder::ByWave => {
            "put this in a later wave, with `argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true`"
        }
        Reorder::ByDependency => "move this to a Kustomization of its own, whose `dependsOn` names the operator's",
        _ => "apply this separately, once the operator is installed",
    }
}

fn by_listing(model: &Model, first: MemberId, second: MemberId) -> String {
    let (early, late) = (&model.plan.members[first], &model.plan.members[second]);
    if early.input.path() == late.input.path() {
        return format!("move {} above {} in {}", early.object, late.object, early.input.name());
    }
    format!("list {} before {} under `resources`, or drop `order: fifo`", early.input.name(), late.input.name())
}

fn by_hook(model: &Model, first: MemberId, second: MemberId) -> String {
    let (early, late) = (model.object(first), model.object(second));
    if early.is_crd() {
        return format!("move {early} to the chart's crds/ folder, which Helm installs first");
    }
    let Some(event) = hooks::helm_events(late).next() else {
        return format!("Helm sorts by kind: annotate {late} with `{HELM_HOOK}: post-install`, so that it comes after");
    };
    let weight = hooks::weight(late).saturating_sub(1);
    format!("annotate {early} with `{HELM_HOOK}: {event}` and `{HELM_WEIGHT}: \"{weight}\"`, or run {late} later")
}

fn by_wave(early: &Object, late: &Object) -> String {
    let wave = format!("`{WAVE}: \"{}\"`", hooks::wave(late).saturating_sub(1));
    match hooks::phase(late) {
        Some(phase) if hooks::phase(early) != Some(phase) && phase != "Sync" => {
            format!("annotate {early} with `{ARGO_HOOK}: {phase}` and {wave}, or run {late} in a later phase")
        }
        phase if hooks::phase(early) != phase => format!("drop the hook from {early}, and annotate it with {wave}"),
        _ => format!("annotate {early} with {wave}, or move {late} to a later wave"),
    }
}

fn by_file_name(model: &Model, first: MemberId, second: MemberId, which: Move) -> String {
    let (early, late) = (&model.plan.members[first], &model.plan.members[second]);
    if std::ptr::eq(early.input, late.input) {
        return format!("move {} above {} in {}", early.object, late.object, early.input.name());
    }
    if early.input.argument != late.input.argument && !model.plan.behaviour.is_platform_component {
        let [early, late] = [early, late].map(|member| model.set.paths[member.input.argument].display());
        return format!("give {early} before {late}");
    }
    // The names that decide are those just below the folder that both files are in.
    let mut parts = early.input.path().iter().zip(late.input.path()).skip_while(|(a, b)| a == b);
    let (early, late) = parts.next().map_or(("", ""), |(a, b)| (file_name(a.as_ref()), file_name(b.as_ref())));
    if let Some(advice) = pad(early, late) {
        return advice;
    }
    let (moved, renamed, side, other) = match which {
        Move::First => (early, naming::name_before(early, late), "before", late),
        Move::Second => (late, naming::name_after(late, early), "after", early),
    };
    // A name with no run level lands at level 50, wherever it sorts in the folder.
    let is_same_scheme = !model.plan.behaviour.is_platform_component
        || PayloadName::parse(other).is_some()
        || PayloadName::parse(moved).is_none();
    match renamed.filter(|_| is_same_scheme) {
        Some(renamed) => format!("rename {moved} to {renamed}, so that it sorts {side} {other}"),
        None => format!("rename {moved} so that it is applied {side} {other}"),
    }
}

/// Where the numbers are in the right order already, and only their widths are not.
fn pad(early: &str, late: &str) -> Option<String> {
    let (a, b) = (Indexed::parse(early)?, Indexed::parse(late)?);
    if a.lead != b.lead || a.number >= b.number {
        return None;
    }
    let width = a.digits.len().max(b.digits.len());
    let (name, narrow) = if a.digits.len() < width { (early, a) } else { (late, b) };
    let renamed = narrow.renumbered(narrow.number, width);
    Some(format!("names sort as text, so {} precedes {}: rename {name} to {renamed}", b.prefix(), a.prefix()))
}
