//! `olm-bundle`: a ClusterServiceVersion that does not fit the rest of its bundle, or itself.
//!
//! Follows `pkg/validation/internal/bundle.go` in operator-framework/api, and
//! `pkg/controller/install/webhook.go` in operator-framework/operator-lifecycle-manager.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind;
use crate::kube::manifest::{ADMISSION, OLM, Object};
use crate::kube::needs::Key;
use crate::order::links::{Model, crd_versions};
use crate::set::Applier;
use crate::yaml::Node;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    if model.set.applier != Applier::Olm {
        return Vec::new();
    }
    let mut diagnostics = Vec::new();
    for (_, csv) in model.of_kind(kind::CLUSTER_SERVICE_VERSION) {
        let owned = csv.spec()["customresourcedefinitions"]["owned"].items();
        diagnostics.extend(
            owned
                .iter()
                .filter_map(|entry| owned_crd(model, csv, entry)),
        );
        diagnostics.extend(
            csv.spec()["webhookdefinitions"]
                .items()
                .iter()
                .filter_map(|it| webhook(csv, it, owned)),
        );
    }
    diagnostics.retain(|found| !model.set.placeholders.is_match(found.location.text()));
    diagnostics
}

fn owned_crd<'a>(model: &Model<'a>, csv: &Object, entry: &'a Node) -> Option<Diagnostic> {
    let name = entry.get("name")?;
    let version = &entry["version"];
    let key = Key::new(kind::CRD, "", name.text());
    let Some(crd) = model
        .members_named(key)
        .next()
        .map(|member| model.object(member))
    else {
        if model.may_be_in_unread_part(name.text()) {
            return None;
        }
        let message = format!("{csv} owns the CRD {}, which the bundle lacks", name.text());
        let help =
            match wording::nearest(name.text(), model.provided(kind::CRD).map(|key| key.name)) {
                Some(meant) => wording::did_you_mean(meant),
                None => "add the CRD, or list it under `required`".to_owned(),
            };
        return Some(csv.error(Rule::OlmBundle, name.span, message).help(help));
    };
    let (at, problem, help) = if crd_versions(crd).all(|served| served != version.text()) {
        let served = wording::list(crd_versions(crd), "or");
        (
            version,
            format!(
                "version {} of {}, which that CRD does not serve",
                version.text(),
                crd.name
            ),
            format!("use {served}"),
        )
    } else if entry["kind"].text() != crd.defined_kind().1 {
        let problem = format!(
            "{} as the kind {}, which is not the kind of that CRD",
            crd.name,
            entry["kind"].text()
        );
        (
            &entry["kind"],
            problem,
            wording::did_you_mean(crd.defined_kind().1),
        )
    } else {
        return None;
    };
    let span = if at.is_null() { name.span } else { at.span };
    Some(
        csv.error(Rule::OlmBundle, span, format!("{csv} owns {problem}"))
            .related(crd.at_name(), "the CRD")
            .help(help),
    )
}

fn webhook(csv: &Object, definition: &Node, owned: &[Node]) -> Option<Diagnostic> {
    let error = |at: &Node, problem: String, help: String| {
        let span = if at.is_null() {
            definition.span
        } else {
            at.span
        };
        Some(
            csv.error(
                Rule::OlmBundle,
                span,
                format!("{csv} has a webhook that {problem}"),
            )
            .help(help),
        )
    };
    let deployments = csv.spec()["install"]["spec"]["deployments"]
        .items()
        .iter()
        .map(|it| it["name"].text());
    let deployment = &definition["deploymentName"];
    if deployments.clone().all(|name| name != deployment.text()) {
        let problem = format!(
            "is served by the Deployment `{}`, which it does not install",
            deployment.text()
        );
        return error(
            deployment,
            problem,
            format!("name {}", wording::list(deployments, "or")),
        );
    }
    for rule in definition["rules"].items() {
        let of_webhooks = [
            "mutatingwebhookconfigurations",
            "validatingwebhookconfigurations",
        ];
        let covers_webhooks = of_webhooks
            .iter()
            .any(|resource| rule["resources"].admits(resource));
        let mut groups = rule["apiGroups"].items().iter();
        let forbidden = groups.find(|group| {
            matches!(group.text(), "*" | OLM) || group.text() == ADMISSION && covers_webhooks
        });
        if let Some(group) = forbidden {
            let problem = format!("intercepts the group `{}`, which OLM forbids", group.text());
            return error(
                group,
                problem,
                "name only the groups that the operator needs".to_owned(),
            );
        }
    }
    let converted = definition["conversionCRDs"].items();
    if let Some(crd) = converted
        .iter()
        .find(|crd| owned.iter().all(|entry| entry["name"] != **crd))
    {
        let problem = format!("converts {}, which it does not own", crd.text());
        return error(
            crd,
            problem,
            "list that CRD under `customresourcedefinitions.owned`".to_owned(),
        );
    }
    let mut supported = csv.spec()["installModes"]
        .items()
        .iter()
        .filter(|mode| mode["supported"].is_true());
    let mode =
        supported.find(|mode| !converted.is_empty() && mode["type"].text() != "AllNamespaces")?;
    let problem =
        "converts a CRD, and OLM then allows no install mode but AllNamespaces".to_owned();
    error(&mode["supported"], problem, "set this to false".to_owned())
}
