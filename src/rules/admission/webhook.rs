//! Finds the admission and conversion webhooks of a set. One whose backend is broken goes to
//! `webhook-backend`, and any other to `webhook-order`.

use rayon::prelude::*;

use super::requests::Requests;
use super::webhook_backend::{self, Backend};
use super::webhook_order;
use crate::diagnostic::Diagnostic;
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{ADMISSION, Object};
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::group_by;
use crate::yaml::Node;

/// A broad webhook matches most of a set, so a finding lists only this many objects.
pub const MAX_LISTED: usize = 20;

/// A webhook that is called through a Service.
pub struct Webhook<'a> {
    /// The configuration, or the CRD.
    pub object: &'a Object,
    /// None for one that the cluster has already.
    pub member: Option<MemberId>,
    /// The entry of `webhooks`. None for a CRD's conversion webhook.
    pub admission: Option<&'a Node>,
    pub service: &'a Node,
}

impl<'a> Webhook<'a> {
    pub fn of(object: &'a Object, member: Option<MemberId>) -> Vec<Self> {
        let mut webhooks = Vec::new();
        if object.group == ADMISSION {
            for entry in object.root["webhooks"].items() {
                if let Some(service) = entry["clientConfig"].get("service") {
                    webhooks.push(Self {
                        object,
                        member,
                        admission: Some(entry),
                        service,
                    });
                }
            }
        } else if object.is_crd() && member.is_some() {
            let conversion = &object.spec()["conversion"];
            let client = conversion
                .get("webhookClientConfig")
                .unwrap_or(&conversion["webhook"]["clientConfig"]);
            if conversion["strategy"].text() == "Webhook"
                && let Some(service) = client.get("service")
            {
                webhooks.push(Self {
                    object,
                    member,
                    admission: None,
                    service,
                });
            }
        }
        webhooks
    }

    /// Whether the manifest shows which Service is called in the end.
    fn has_known_service(&self, model: &Model) -> bool {
        let is_replaced = self.admission.is_none() && model.plan.replaces_conversion_services;
        !self.service_key().name.is_empty()
            && !model.is_unknown(self.object, self.service.span)
            && !is_replaced
    }

    pub fn service_key(&self) -> Key<'a> {
        Key::new(
            kind::SERVICE,
            self.service["namespace"].text(),
            self.service["name"].text(),
        )
    }

    pub fn port(&self) -> i64 {
        self.service["port"].as_int().unwrap_or(443)
    }

    pub fn fails_closed(&self) -> bool {
        // The default was Ignore until v1.
        let default = if self.object.version == "v1" {
            "Fail"
        } else {
            "Ignore"
        };
        self.admission
            .is_none_or(|entry| entry["failurePolicy"].as_str().unwrap_or(default) == "Fail")
    }

    /// The help for a webhook that the cluster has already.
    pub fn removal_help(&self) -> String {
        format!(
            "if a teardown left it behind: kubectl delete {} {}",
            self.object.kind.to_lowercase(),
            self.object.name
        )
    }

    pub fn title(&self) -> String {
        match self.admission {
            Some(entry) => format!("webhook {}", entry["name"].text()),
            None => format!("the conversion webhook of {}", self.object.name),
        }
    }
}

/// The webhooks of the set, and those that the cluster has by then.
fn all<'a>(model: &Model<'a>) -> Vec<Webhook<'a>> {
    let kinds = [
        "MutatingWebhookConfiguration",
        "ValidatingWebhookConfiguration",
    ];
    let existing = kinds
        .into_iter()
        .flat_map(|kind| model.earlier(GroupKind::new(ADMISSION, kind)));
    let own = model.of_kinds(|kind| kind.group == ADMISSION || kind == kind::CRD);
    let objects = existing
        .map(|object| (None, object))
        .chain(own.map(|(id, object)| (Some(id), object)));
    let webhooks = objects.flat_map(|(member, object)| Webhook::of(object, member));
    webhooks
        .filter(|webhook| webhook.has_known_service(model))
        .collect()
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let webhooks = all(model);
    if webhooks.is_empty() {
        return Vec::new();
    }
    let requests = Requests::new(model);
    // A backend that is missing or late is one cause, however many webhooks call it.
    let by_backend = group_by(&webhooks, |webhook| {
        (
            webhook.service_key(),
            webhook.port(),
            webhook.member.is_some(),
        )
    });
    by_backend
        .par_iter()
        .filter_map(|webhooks| check_backend(model, &requests, webhooks))
        .collect()
}

/// Checks webhooks that all call one port of one Service.
fn check_backend<'a>(
    model: &Model<'a>,
    requests: &Requests<'a>,
    webhooks: &[&Webhook<'a>],
) -> Option<Diagnostic> {
    match webhook_backend::find(model, requests, webhooks[0]) {
        Backend::Elsewhere => None,
        Backend::Broken(problem) => webhook_backend::report(model, requests, webhooks, &problem),
        Backend::InSet(parts) => webhook_order::check(model, requests, webhooks, &parts),
    }
}
