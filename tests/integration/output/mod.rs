//! What a run prints, for people and for CI services.

mod formats;
mod progress;
