//! Tells you, offline, whether a folder of Kubernetes or OpenShift manifests will apply.
//!
//! The stable interface is the command line and its JSON. [`run`] is that command as a function.

mod base;
mod cel;
mod cli;
mod diagnostic;
mod engine;
mod fix;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod kube;
mod lsp;
mod order;
mod output;
mod repository;
mod rules;
mod set;
mod validate;
mod yaml;

pub use cli::run;
