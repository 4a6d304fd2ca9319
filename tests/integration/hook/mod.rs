//! Checking a commit.

mod pre_commit;
