//! Tells you, offline, whether a folder of Kubernetes or OpenShift manifests will apply.
//!
//! The stable interface is the command line and its JSON. [`run`] is that command as a function.

#![allow(dead_code, unused_imports)]

mod applier;
mod baseline;
mod builtin;
mod cli;
mod cluster;
mod contain;
mod diagnostic;
mod elsewhere;
mod engine;
mod fingerprint;
mod fix;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod hooks;
mod limits;
mod load;
mod lsp;
mod manifest;
mod model;
mod naming;
mod needs;
mod outline;
mod owner;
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
mod stub;
mod suppress;
mod target;
mod validity;
mod verdicts;
mod words;
mod yaml;

pub use cli::run;
