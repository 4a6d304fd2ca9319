//! What the user sees: findings and plans, in every format.

pub mod findings;
pub mod plan;
