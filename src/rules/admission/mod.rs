//! Webhooks and Pod Security, which refuse objects that are valid in themselves.

mod matching;
pub mod pod_security;
pub mod webhook;
mod webhook_backend;
mod webhook_order;
