//! The other components of an OpenShift release. They are sets whose manifests are not available:
//! the tables in `schemas/openshift` tell what each provides, and run levels put them in order.

use super::Relation;
use crate::kube::cluster::openshift::Arrival;
use crate::set::naming::PayloadName;

/// When another component provides something, seen from a file of this name. The CVO compares run
/// levels as text.
pub fn relation_to_component(arrives: Arrival, file_name: &str) -> Relation {
    // `oc adm release new` gives this level to a file that has none.
    let run_level = PayloadName::parse(file_name).map_or("50", |name| name.level);
    match arrives {
        Arrival::Bootstrap => Relation::Earlier,
        Arrival::RunLevel(level) if level < run_level => Relation::Earlier,
        Arrival::RunLevel(level) if level > run_level => Relation::Later,
        Arrival::RunLevel(_) | Arrival::Runtime => Relation::Unordered,
    }
}
