//! The objects that tell a controller what to apply.

pub mod remote;
