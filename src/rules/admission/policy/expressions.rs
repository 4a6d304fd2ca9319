//! Runs a policy's match conditions, variables and validations on one request.
//!
//! Follows `validator.go` in k8s.io/apiserver's `pkg/admission/plugin/policy/validating`.

use std::sync::Arc;

use kube_cel::cel::Value;

use super::variables::RequestVariables;
use crate::base::source::Span;
use crate::cel::eval::{self, Activation, EvalError, EvalResult, StepBudget};
use crate::cel::{CelParseError, CelProgram, parse};
use crate::validate::defaults::admitted::SET_ON_THE_WAY;
use crate::yaml::Node;

/// The server allows a cost of ten million for each binding and request. A step here is about one
/// unit of cost.
const STEPS: usize = 10_000_000;
const MAX_MESSAGE_LEN: usize = 5 << 10;

pub enum PolicyVerdict {
    Denied { span: Span, message: String },
    Unknown { span: Span, cause: String },
    Admitted,
}

impl PolicyVerdict {
    /// Of several verdicts, the one with the lowest rank decides.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Denied { .. } => 0,
            Self::Unknown { .. } => 1,
            Self::Admitted => 2,
        }
    }
}

struct Expression<'a> {
    /// The item that holds the expression, with its name or its message.
    item: &'a Node,
    program: Arc<Result<CelProgram, CelParseError>>,
    /// The names in the expression that a server, a controller or an applier may set, so that the
    /// manifest need not show their values.
    unseen: Vec<&'static str>,
}

pub struct Expressions<'a> {
    conditions: Vec<Expression<'a>>,
    variables: Vec<Expression<'a>>,
    validations: Vec<Expression<'a>>,
}

impl<'a> Expression<'a> {
    fn new(item: &'a Node) -> Self {
        let text = item["expression"].text();
        let unseen = SET_ON_THE_WAY
            .iter()
            .copied()
            .filter(|word| has_word(text, word))
            .collect();
        Self {
            item,
            program: parse(text),
            unseen,
        }
    }

    fn text(&self) -> &Node {
        &self.item["expression"]
    }

    fn run(
        &self,
        variables: &RequestVariables,
        activation: &Activation,
        budget: &mut StepBudget,
    ) -> EvalResult {
        let Ok(program) = &*self.program else {
            return Err(eval::unsupported("its syntax"));
        };
        if let Some(key) = self
            .unseen
            .iter()
            .copied()
            .find(|key| !variables.has_key(key))
        {
            return Err(eval::unsupported(key));
        }
        if variables.is_constrained && self.text().text().contains("securityContext") {
            return Err(eval::unsupported("securityContext"));
        }
        eval::evaluate(program, activation, budget)
    }

    /// The verdict for a `result` that is neither true nor false.
    fn failure(&self, result: EvalResult, fails_closed: bool, hides_values: bool) -> PolicyVerdict {
        let span = self.text().span;
        match result {
            Err(EvalError::Unsupported(what)) => PolicyVerdict::Unknown {
                span,
                cause: format!("it depends on {what}"),
            },
            Err(EvalError::OverBudget) => PolicyVerdict::Unknown {
                span,
                cause: "it is too costly to run".to_owned(),
            },
            _ if !fails_closed => PolicyVerdict::Admitted,
            Err(EvalError::Runtime(cause)) if !hides_values => PolicyVerdict::Denied {
                span,
                message: format!("an expression cannot be evaluated, since {cause}"),
            },
            _ => PolicyVerdict::Denied {
                span,
                message: "an expression cannot be evaluated".to_owned(),
            },
        }
    }

    fn message(
        &self,
        activation: &Activation,
        budget: &mut StepBudget,
        hides_values: bool,
    ) -> String {
        if !hides_values
            && let Some(expression) = self.item["messageExpression"].as_str()
            && let Ok(program) = &*parse(expression)
            && let Ok(Value::String(text)) = eval::evaluate(program, activation, budget)
            && (1..=MAX_MESSAGE_LEN).contains(&text.trim().len())
            && !text.trim().contains('\n')
        {
            return text.trim().into();
        }
        let text = match self.item["message"].text() {
            "" => format!("failed expression: {}", self.text().text()),
            message => message.to_owned(),
        };
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

/// Whether `word` is in the text with no letter or digit on either side.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    })
}

impl<'a> Expressions<'a> {
    pub fn new(policy: &'a Node) -> Self {
        let [conditions, variables, validations] = ["matchConditions", "variables", "validations"]
            .map(|list| policy[list].items().iter().map(Expression::new).collect());
        Self {
            conditions,
            variables,
            validations,
        }
    }

    pub fn may_read_namespace(&self) -> bool {
        let mut all = self
            .conditions
            .iter()
            .chain(&self.variables)
            .chain(&self.validations);
        all.any(|expression| expression.text().text().contains("namespace"))
    }

    /// With `hides_values`, nothing that the expressions compute reaches a message.
    pub fn run(
        &self,
        variables: &RequestVariables,
        params: Value,
        fails_closed: bool,
        hides_values: bool,
    ) -> PolicyVerdict {
        let mut activation = variables.activation(params);
        let mut budget = StepBudget(STEPS);
        for variable in &self.variables {
            let value = variable.run(variables, &activation, &mut budget);
            activation.bind(format!("variables.{}", variable.item["name"].text()), value);
        }
        // If any match condition is false, the policy skips the request, even if another condition
        // fails to evaluate.
        let mut failures = Vec::new();
        for condition in &self.conditions {
            match condition.run(variables, &activation, &mut budget) {
                Ok(Value::Bool(true)) => {}
                Ok(Value::Bool(false)) => return PolicyVerdict::Admitted,
                other => failures.push(condition.failure(other, fails_closed, hides_values)),
            }
        }
        if let Some(failure) = failures
            .into_iter()
            .max_by_key(|verdict| matches!(verdict, PolicyVerdict::Unknown { .. }))
        {
            return failure;
        }
        let verdicts = self.validations.iter().map(|validation| {
            match validation.run(variables, &activation, &mut budget) {
                Ok(Value::Bool(true)) => PolicyVerdict::Admitted,
                Ok(Value::Bool(false)) => PolicyVerdict::Denied {
                    span: validation.text().span,
                    message: validation.message(&activation, &mut budget, hides_values),
                },
                other => validation.failure(other, fails_closed, hides_values),
            }
        });
        verdicts
            .min_by_key(PolicyVerdict::rank)
            .unwrap_or(PolicyVerdict::Admitted)
    }
}
