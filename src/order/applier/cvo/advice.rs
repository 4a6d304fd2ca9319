//! Findings of order in the CVO's terms: components, run levels, installs and upgrades.

use crate::kube::manifest::Object;
use crate::kube::needs::When;
use crate::order::applier::rename_advice;
use crate::order::plan::{Advice, Lateness, Order, Reordering};

pub struct CvoAdvice;

impl Advice for CvoAdvice {
    fn reorder(&self, change: &Reordering) -> String {
        if std::ptr::eq(change.first.input, change.second.input) {
            return rename_advice::within_file(change);
        }
        rename_advice::between_files(change)
    }

    fn break_cycle(&self, provider: &Object) -> String {
        format!("move {provider} to the front of its component")
    }

    fn tombstone(&self, object: &Object) -> Option<String> {
        Some(super::tombstone::text(object))
    }

    fn consequence(&self, lateness: &Lateness) -> &'static str {
        match (lateness.timing.install, lateness.timing.upgrade) {
            (Order::Fails, _) if lateness.is_behind_wait => ": the install hangs",
            (Order::Fails, _) if lateness.is_in_same_lane => {
                ": the component stops there on every try"
            }
            (Order::Fails, _) => ": a Job lies between, so an install stops there on every try",
            (_, Some(Order::Fails)) => {
                ": an install gets past this, but an upgrade that first brings it stops there for good"
            }
            (_, Some(Order::Races)) if lateness.when == When::PodAdmission => {
                ": an install heals, but an upgrade that first brings it may stop there"
            }
            (_, Some(Order::Heals)) => {
                ", which is in another component of the same run level: install and upgrade heal after a retry"
            }
            _ => "",
        }
    }
}
