//! Plumbing that knows nothing of Kubernetes.

pub mod encoding;
pub mod limits;
pub mod memo;
pub mod mutex;
pub mod names;
pub mod panics;
pub mod paths;
pub mod pattern;
pub mod source;
pub mod wording;
