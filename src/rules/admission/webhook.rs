//! `webhook-backend` and `webhook-order`: admission and conversion webhooks, and what serves them.

use rayon::prelude::*;

use super::matching::Requests;
use super::webhook_backend::{self, Backend};
use super::webhook_order;
use crate::diagnostic::Diagnostic;
use crate::kube::kind;
use crate::kube::manifest::{ADMISSION, Object};
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::groups;
use crate::yaml::Node;

/// A broad webhook matches most of a set, and a few objects make the point.
pub const MOST_LISTED: usize = 20;

/// A webhook that is called through a Service.
pub struct Hook<'a> {
    /// The configuration, or the CRD.
    pub object: &'a Object,
    /// None for one from `--existing`.
    pub member: Option<MemberId>,
    /// The entry of `webhooks`. None for a CRD's conversion webhook.
    pub admission: Option<&'a Node>,
    pub service: &'a Node,
}

impl<'a> Hook<'a> {
    pub fn of(object: &'a Object, member: Option<MemberId>) -> Vec<Self> {
        let hook =
            |admission, client: &'a Node| Some(Self { object, member, admission, service: client.get("service")? });
        if object.group == ADMISSION {
            return object.root["webhooks"]
                .items()
                .iter()
                .filter_map(|entry| hook(Some(entry), &entry["clientConfig"]))
                .collect();
        }
        let conversion = (object.is_crd() && member.is_some()).then(|| &object.spec()["conversion"]);
        let Some(conversion) = conversion.filter(|conversion| conversion["strategy"].text() == "Webhook") else {
            return Vec::new();
        };
        hook(None, conversion.get("webhookClientConfig").unwrap_or(&conversion["webhook"]["clientConfig"]))
            .into_iter()
            .collect()
    }

    pub fn service_key(&self) -> Key<'a> {
        Key::new(kind::SERVICE, self.service["namespace"].text(), self.service["name"].text())
    }

    pub fn port(&self) -> i64 {
        self.service["port"].as_int().unwrap_or(443)
    }

    pub fn fails_closed(&self) -> bool {
        // The default was Ignore until v1.
        let default = if self.object.version == "v1" { "Fail" } else { "Ignore" };
        self.admission.is_none_or(|entry| entry["failurePolicy"].as_str().unwrap_or(default) == "Fail")
    }

    /// The help for a webhook that the cluster has already.
    pub fn removal(&self) -> String {
        format!("if a teardown left it behind: kubectl delete {} {}", self.object.kind.to_lowercase(), self.object.name)
    }

    pub fn title(&self) -> String {
        match self.admission {
            Some(entry) => format!("webhook {}", entry["name"].text()),
            None => format!("the conversion webhook of {}", self.object.name),
        }
    }
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let existing = model.set.existing_objects().map(|object| (None, object));
    let objects = existing.chain(model.plan.created().map(|(id, object)| (Some(id), object)));
    let is_known =
        |hook: &Hook| !hook.service_key().name.is_empty() && !model.is_unknown(hook.object, hook.service.span);
    let hooks: Vec<Hook> = objects.flat_map(|(member, object)| Hook::of(object, member)).filter(is_known).collect();
    if hooks.is_empty() {
        return Vec::new();
    }
    let requests = Requests::new(model);
    // A backend that is missing or late is one cause, however many webhooks call it.
    let by_backend = groups(&hooks, |hook| (hook.service_key(), hook.port(), hook.member.is_some()));
    let judge = |hooks: &Vec<&Hook>| match webhook_backend::find(model, &requests, hooks[0]) {
        Backend::Elsewhere => None,
        Backend::Broken(fault) => webhook_backend::report(model, &requests, hooks, &fault),
        Backend::InSet(parts) => webhook_order::check(model, &requests, hooks, &parts),
    };
    by_backend.par_iter().filter_map(judge).collect()
}
