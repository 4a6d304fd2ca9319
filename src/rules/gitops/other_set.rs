//! The ordering rules between the sets of a controller: another set has the provider, and nothing
//! puts it first.

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::needs::{Requirement, When};
use crate::order::links::{Link, Model, Outside, Resolution};
use crate::order::plan::UnknownKind;
use crate::owners::Deployed;
use crate::rules::{group_by, merge_consumers, ordering_rule};
use crate::set::graph::{Found, Provision, Relation};

const MAY_BE_LATER: &str = "which may be applied later: this fails, and is retried until then";

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let unordered = model
        .unsettled_links()
        .filter(|link| stops_the_set(model, link));
    let mut diagnostics = Vec::new();
    for links in group_by(unordered, |link| link.need.requirement) {
        let findings = links
            .into_iter()
            .filter_map(|link| Some((link, finding(model, link)?)));
        diagnostics.extend(merge_consumers(model, findings));
    }
    diagnostics.extend(before_installer(model));
    diagnostics
}

/// A chart or an operator that is not rendered orders the kinds that its name promises, as a file with
/// their CRDs would.
fn before_installer(model: &Model) -> Vec<Diagnostic> {
    let Some(own) = &model.set.owner else {
        return Vec::new();
    };
    let undefined = model.unsettled_links().filter(|link| {
        link.need.when == When::Lookup
            && matches!(link.resolution, Resolution::Absent)
            && model.plan.members[link.consumer].unknown_kind != UnknownKind::Expected
    });
    let mut diagnostics = Vec::new();
    for links in group_by(undefined, |link| &model.object(link.consumer).group) {
        let group = &model.object(links[0].consumer).group;
        let Some(owner) = model.set.position.late_installer(group) else {
            continue;
        };
        let findings = links.into_iter().map(|link| {
            let (object, other) = (model.object(link.consumer), &*owner.object);
            let message = format!(
                "{object} needs {} from what {other} installs, {MAY_BE_LATER}",
                link.need.requirement
            );
            let found = object
                .warning(Rule::CrdOrder, link.need.span, message)
                .label("needed here");
            (
                link,
                found
                    .related(other.at_name(), "its operator is installed by this")
                    .citing(own.object.at_name(), "this applies the folder")
                    .help(how_to_order(owner)),
            )
        });
        // A repository that counts on retries has dozens of these for one operator.
        let cause = format!("{} {}", owner.title, owner.tree.folder.display());
        diagnostics.extend(merge_consumers(model, findings).map(|it| it.shared_cause(cause)));
    }
    diagnostics
}

fn how_to_order(first: &Deployed) -> String {
    let first_object = &*first.object;
    if first.kustomization().is_some() {
        format!(
            "add `name: {}` to the `dependsOn` of the Kustomization for this folder",
            first_object.name
        )
    } else {
        format!("give {first_object} an earlier sync wave than the Application for this folder")
    }
}

/// A missing CRD or Namespace fails the dry run, so it always counts. Any other object counts only
/// if its set waits for this one, and this one cannot finish without it: the server refuses the
/// consumer, or the applier waits for Pods that cannot start.
fn stops_the_set(model: &Model, link: &Link) -> bool {
    let Some((relation, ..)) = misordered_provider(link) else {
        return false;
    };
    match link.need.requirement {
        Requirement::Kind { .. } => true,
        Requirement::Object(key) if key.is_namespace() => true,
        Requirement::Object(_) if relation != Relation::Later => false,
        Requirement::Object(_) => match link.need.when {
            When::Request => true,
            When::PodAdmission | When::Start => is_awaited(model, link),
            _ => false,
        },
    }
}

/// Whether the set counts as done only once the consumer is healthy.
fn is_awaited(model: &Model, link: &Link) -> bool {
    model.plan.install().wait_for(link.consumer).is_some()
        || model
            .set
            .owner
            .as_ref()
            .is_some_and(|owner| owner.awaits(model.object(link.consumer)).is_some())
}

/// The provider, if it is in a set that the author could have put first and did not.
fn misordered_provider<'a>(link: &Link<'a>) -> Option<(Relation, &'a Provision, &'a Deployed)> {
    match link.resolution {
        Resolution::Elsewhere(
            relation,
            Outside::Set(Found {
                provision,
                orderable_owner: Some(owner),
                ..
            }),
        ) => (relation != Relation::Earlier).then_some((relation, provision, owner)),
        _ => None,
    }
}

fn finding(model: &Model, link: &Link) -> Option<Diagnostic> {
    let (relation, provision, owner) = misordered_provider(link)?;
    let (object, other, position) = (
        model.object(link.consumer),
        &*owner.object,
        &model.set.position,
    );
    // A chart that is installed earlier may make a Namespace or a CRD that the manifests do not
    // show.
    let (severity, outcome, help) = if relation == Relation::Later && !position.follows_installer()
    {
        let help = format!(
            "move {} into this folder, or reverse the dependency between the two",
            *provision.object
        );
        (
            Severity::Error,
            "which waits for this one: neither is ever applied",
            help,
        )
    } else {
        (Severity::Warning, MAY_BE_LATER, how_to_order(owner))
    };
    let message = format!(
        "{object} needs {} from {other}, {outcome}",
        link.need.requirement
    );
    let diagnostic = (object.diagnostic(
        ordering_rule(link.need.requirement),
        severity,
        link.need.span,
        message,
    ))
    .label("needed here")
    .related(position.location(provision), "created here")
    .related(other.at_name(), "applied by this")
    .help(help);
    Some(
        diagnostic.related_all(
            model
                .set
                .owner
                .iter()
                .map(|own| (own.object.at_name(), "this applies the folder")),
        ),
    )
}
