//! The tests that run the binary as a user would, with a module for each thing that a user does.
//! `project` checks the source and the docs instead, and `common` holds the helpers.
//!
//! They are one program, so that an edit costs one link. To run a part:
//! `cargo test --test integration since::`.

mod action;
mod agreement;
mod charts;
mod check;
mod common;
mod diff;
mod editor;
mod fix;
mod hook;
mod output;
mod plan;
mod project;
mod render;
mod secrets;
mod since;
mod snapshot;
mod stored_files;
mod sync;
