//! Checking a commit.

mod changed;
mod pre_commit;
mod untracked;
