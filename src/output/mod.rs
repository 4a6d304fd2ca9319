//! What the user sees: findings, plans, diffs and objects, in every format.

pub mod diff;
pub mod findings;
pub mod markdown;
pub mod objects;
pub mod plan;
