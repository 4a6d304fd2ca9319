//! One module for each applier. Each turns a set into a [`Plan`].

mod bootstrap;
mod cvo;
mod detect;
mod kubectl;
mod skipped;

pub use cvo::render_template as render_cvo_template;
pub use detect::{detect_applier, detect_platform};

use crate::plan::Plan;
use crate::set::{Applier, Set};

pub fn plan(set: &Set) -> Plan<'_> {
    match set.applier {
        Applier::Sequential => kubectl::file_by_file(set),
        Applier::Kubectl => kubectl::at_once(set),
        Applier::Cvo => cvo::plan(set),
        Applier::Bootstrap => bootstrap::plan(set),
    }
}
