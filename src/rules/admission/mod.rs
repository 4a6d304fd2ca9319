//! What refuses objects that are valid in themselves: webhooks, Pod Security, and the `admission`
//! rule's policies, limits and quotas.

mod context;
mod derived;
mod limit_range;
mod matching;
pub mod pod_security;
mod policy;
mod quota;
mod requests;
mod usage;
pub mod webhook;
mod webhook_backend;
mod webhook_order;

use crate::diagnostic::Diagnostic;
use crate::order::links::Model;
use crate::validate::schema::Catalog;
use context::Context;

/// The rules `pod-security` and `admission`. The latter goes in the order of the server's plugins,
/// since only the first refusal of a request is ever seen.
pub fn check(model: &Model, catalog: &Catalog) -> Vec<Diagnostic> {
    let context = Context::new(model);
    let mut refusals = derived::check(&context);
    refusals.extend(limit_range::check(&context));
    refusals.extend(policy::check(&context, catalog));
    refusals.extend(quota::check(&context, &refusals));
    pod_security::check(&context)
        .chain(refusals.into_iter().map(|refusal| refusal.finding))
        .collect()
}
