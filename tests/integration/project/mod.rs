//! Checks of this project's own source and docs.

mod architecture;
mod rule_pages;
mod start_pages;
