//! Tells you, offline, whether a folder of Kubernetes or OpenShift manifests will apply.
//!
//! The stable interface is the command line and its JSON. [`run`] is that command as a function.

mod base;
mod cel;
mod cli;
mod config;
mod diagnostic;
mod diff;
mod discover;
mod engine;
mod fix;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod kube;
mod lock;
mod lsp;
mod order;
mod output;
mod owners;
mod project;
mod render;
mod rules;
mod secrets;
mod set;
mod snapshot;
mod sync;
mod system;
mod validate;
mod yaml;

pub use cli::run;
