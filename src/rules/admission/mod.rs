//! Webhooks and Pod Security, which refuse objects that are valid in themselves.

pub mod matching;
pub mod pod_security;
pub mod webhook;
pub mod webhook_backend;
pub mod webhook_order;
