//! How a CRD converts between its versions.
//!
//! Follows `validateCustomResourceConversion` in k8s.io/apiextensions-apiserver's
//! `pkg/apis/apiextensions/validation/validation.go`.

use super::{distinct, forbid, is_set, label, one_of, require};
use crate::kube::formats::WEBHOOK_PATH;
use crate::kube::formats::url::WEBHOOK_URL;
use crate::validate::schema::findings::Findings;
use crate::validate::schema::place::SchemaPlace;

pub fn check(conversion: &SchemaPlace, findings: &mut Findings) {
    let strategy = conversion.get("strategy");
    let webhook = conversion.get("webhook");
    if !is_set(conversion) || !require(&strategy, findings) {
        return;
    }
    let client = webhook.get("clientConfig");
    let reviews = webhook.get("conversionReviewVersions");
    match strategy.node.text() {
        "None" if is_set(&client) || is_set(&reviews) => {
            forbid(&webhook, "needs strategy: Webhook", findings);
        }
        "Webhook" if require(&webhook, findings) => {
            check_client(&client, findings);
            check_reviews(&reviews, findings);
        }
        _ => one_of(&strategy, &["None", "Webhook"], findings),
    }
}

/// Follows `validateConversionReviewVersions`.
fn check_reviews(reviews: &SchemaPlace, findings: &mut Findings) {
    distinct(reviews, &[], findings);
    for version in reviews.items() {
        label(&version, findings);
    }
    if require(reviews, findings)
        && !reviews
            .items()
            .any(|version| matches!(version.node.text(), "v1" | "v1beta1"))
    {
        findings.invalid(reviews, "must include v1 or v1beta1");
    }
}

fn check_client(client: &SchemaPlace, findings: &mut Findings) {
    let url = client.get("url");
    let service = client.get("service");
    match (url.node.as_str(), is_set(&service)) {
        (Some(text), false) => {
            if !WEBHOOK_URL.accepts(text) {
                findings.invalid(&url, "must be an https URL with no user, query or fragment");
            }
        }
        (None, true) => check_service(&service, findings),
        _ if findings.is_explained(&url) || findings.is_explained(&service) => {}
        _ => findings.invalid(client, "must have exactly one of url and service"),
    }
}

fn check_service(service: &SchemaPlace, findings: &mut Findings) {
    let name = service.get("name");
    let namespace = service.get("namespace");
    let port = service.get("port");
    let path = service.get("path");
    require(&name, findings);
    require(&namespace, findings);
    if port
        .node
        .as_int()
        .is_some_and(|port| !(1..=65535).contains(&port))
    {
        findings.invalid(&port, "must be from 1 to 65535");
    }
    if !path.node.text().is_empty() && !WEBHOOK_PATH.accepts(path.node.text()) {
        findings.invalid(
            &path,
            "must start with a slash, and have only lowercase DNS names as its segments",
        );
    }
}
