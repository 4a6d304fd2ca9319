//! Tells you, offline, whether a folder of Kubernetes or OpenShift manifests will apply.
//!
//! The stable interface is the command line and its JSON. [`run`] is that command as a function.

mod applier;
mod builtin;
mod cel;
mod cli;
mod cluster;
mod contain;
mod diagnostic;
mod engine;
mod fix;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod limits;
mod load;
mod lsp;
mod manifest;
mod memo;
mod model;
mod naming;
mod needs;
mod outline;
mod paths;
mod plan;
mod project;
mod rendering;
mod report;
mod rule;
mod rules;
mod schema;
mod set;
mod source;
mod suppress;
mod target;
mod validity;

mod words;
mod yaml;

pub use cli::run;
