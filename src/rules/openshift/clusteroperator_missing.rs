//! `clusteroperator-missing`: an operator ships no ClusterOperator stub, so the CVO never waits for
//! it.

use super::stub;
use crate::diagnostic::{Diagnostic, Rule};
use crate::order::links::Model;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    missing(model).into_iter().collect()
}

fn missing(model: &Model) -> Option<Diagnostic> {
    let operator = stub::operator_without_stub(model)?;
    if model.may_be_in_unread_part("ClusterOperator") {
        return None;
    }
    let object = model.object(operator);
    let message = format!(
        "{object} has no ClusterOperator stub, so installs and upgrades do not wait for it"
    );
    let file = stub::file_name(model.plan, operator);
    let text = stub::text(object);
    let help = format!(
        "add this as {file}, and have the operator report its status to it:\n{}",
        text.trim_end()
    );
    Some(
        object
            .error(Rule::ClusterOperatorMissing, object.name_span(), message)
            .label("nothing waits for this operator")
            .help(help),
    )
}
