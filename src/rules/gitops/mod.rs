//! Rules about the objects that tell a GitOps controller what to apply.

pub mod depends_on;
pub mod other_set;
