//! Rules about the objects that tell a GitOps controller what to apply.

pub mod app_project;
mod argocd_settings;
pub mod chart_values;
pub mod depends_on;
mod followed;
pub mod health_checks;
pub mod invalid_application;
pub mod missing_permission;
pub mod never_healthy;
pub mod other_set;
pub mod release_inputs;
pub mod shared_object;
pub mod unfilled_variable;
pub mod unlisted_file;
pub mod unrendered_claims;
