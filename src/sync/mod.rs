//! `kubeorder sync`: fetches charts, remote bases and schemas into the cache, and pins them in the
//! lock.

mod earlier;
mod fetch;
mod run;
mod store;
mod wanted;

pub use run::{Options, Summary, SyncEvent, run};
