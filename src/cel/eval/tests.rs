//! The evaluator with variables of the caller's own. The tests of CRD rules cover the language
//! itself.

use super::*;
use crate::cel::parse;
use crate::yaml;

fn run(expression: &str, activation: &Activation) -> EvalResult {
    let parsed = parse(expression);
    let Ok(program) = &*parsed else {
        panic!("{expression} does not parse")
    };
    evaluate(program, activation, &mut StepBudget(1000))
}

fn admission() -> Activation {
    let value = |text| Ok(untyped_value(&yaml::roots(text).next().unwrap()));
    let mut activation = Activation::default();
    activation.bind("object", value("spec: {replicas: 3, ports: [{a-b: x}]}"));
    activation.bind("params", value("most: 2"));
    activation.bind(
        "variables.excess",
        run("object.spec.replicas - params.most", &activation),
    );
    activation.bind("variables.paused", run("object.spec.paused", &activation));
    activation
}

#[test]
fn an_expression_reads_the_variables_that_are_bound() {
    let activation = admission();
    for expression in [
        "variables.excess == 1",
        "object.spec.ports[0]['a-b'] == 'x'",
        "[{'excess': 7}].all(variables, variables.excess == 7)",
    ] {
        assert_eq!(
            run(expression, &activation),
            Ok(true.into()),
            "{expression}"
        );
    }
}

#[test]
fn a_variable_that_failed_only_fails_its_readers() {
    let activation = admission();
    assert_eq!(
        run("variables.paused", &activation),
        Err(EvalError::Runtime("paused is not set".into()))
    );
    assert_eq!(
        run("variables.paused || variables.excess > 0", &activation),
        Ok(true.into())
    );
}

#[test]
fn a_variable_that_is_not_bound_leaves_the_outcome_open() {
    assert_eq!(
        run("request.name == 'a'", &admission()),
        Err(unsupported("request"))
    );
}
