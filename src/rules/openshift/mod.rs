//! Rules about OpenShift: release payloads, and the operators that OLM installs.

pub mod clusteroperator_order;
pub mod image_references;
pub mod late_operand;
pub mod olm_subscription;
pub mod release_annotation;
pub mod stub;
