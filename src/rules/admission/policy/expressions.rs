//! Runs a policy's match conditions, variables and validations on one request.
//!
//! Follows `validator.go` in k8s.io/apiserver's `pkg/admission/plugin/policy/validating`.

use std::sync::Arc;

use kube_cel::cel::Value;

use super::variables::Variables;
use crate::base::source::Span;
use crate::cel::eval::{self, Activation, Budget, EvalError, EvalResult};
use crate::cel::{ParseError, Program, parse};
use crate::validate::defaults::admitted::SET_ON_THE_WAY;
use crate::yaml::Node;

/// The server allows a cost of ten million for each binding and request. A step here is about one unit of cost.
const STEPS: usize = 10_000_000;
const LONGEST_MESSAGE: usize = 5 << 10;

pub enum Verdict {
    Denied { span: Span, message: String },
    Unknown { span: Span, cause: String },
    Admitted,
}

impl Verdict {
    /// Of several, the lowest decides.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Denied { .. } => 0,
            Self::Unknown { .. } => 1,
            Self::Admitted => 2,
        }
    }
}

struct Expression<'a> {
    /// The item that holds it, with its name or its message.
    item: &'a Node,
    program: Arc<Result<Program, ParseError>>,
    /// The names in the expression that a server, a controller or an applier may set, so that the manifest need not
    /// show their values.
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
        let is_mentioned = |word: &&str| {
            let is_part = |letter: char| letter.is_alphanumeric();
            text.match_indices(word)
                .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part))
        };
        Self { item, program: parse(text), unseen: SET_ON_THE_WAY.iter().copied().filter(is_mentioned).collect() }
    }

    fn text(&self) -> &Node {
        &self.item["expression"]
    }

    fn run(&self, variables: &Variables, activation: &Activation, budget: &mut Budget) -> EvalResult {
        let unseen = self.unseen.iter().copied().find(|key| !variables.has_key(key));
        let constrained = || {
            (variables.is_constrained && self.text().text().contains("securityContext")).then_some("securityContext")
        };
        match (&*self.program, unseen.or_else(constrained)) {
            (Err(_), _) => Err(eval::unsupported("its syntax")),
            (_, Some(key)) => Err(eval::unsupported(key)),
            (Ok(program), None) => eval::evaluate(program, activation, budget),
        }
    }

    fn message(&self, activation: &Activation, budget: &mut Budget, hides_values: bool) -> String {
        if let Some(expression) = self.item["messageExpression"].as_str().filter(|_| !hides_values)
            && let Ok(program) = &*parse(expression)
            && let Ok(Value::String(text)) = eval::evaluate(program, activation, budget)
            && (1..=LONGEST_MESSAGE).contains(&text.trim().len())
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

impl<'a> Expressions<'a> {
    pub fn new(policy: &'a Node) -> Self {
        let [conditions, variables, validations] = ["matchConditions", "variables", "validations"]
            .map(|list| policy[list].items().iter().map(Expression::new).collect());
        Self { conditions, variables, validations }
    }

    pub fn may_read_namespace(&self) -> bool {
        let mut all = self.conditions.iter().chain(&self.variables).chain(&self.validations);
        all.any(|expression| expression.text().text().contains("namespace"))
    }

    /// With `hides_values`, nothing that the expressions compute reaches a message.
    pub fn run(&self, variables: &Variables, params: Value, fails_closed: bool, hides_values: bool) -> Verdict {
        let (mut activation, mut budget) = (variables.activation(params), Budget(STEPS));
        for variable in &self.variables {
            let value = variable.run(variables, &activation, &mut budget);
            activation.bind(format!("variables.{}", variable.item["name"].text()), value);
        }
        let failure = |expression: &Expression, error: Result<Value, EvalError>| {
            let span = expression.text().span;
            match error {
                Err(EvalError::Unsupported(what)) => Verdict::Unknown { span, cause: format!("it depends on {what}") },
                Err(EvalError::OverBudget) => Verdict::Unknown { span, cause: "it is too costly to run".to_owned() },
                _ if !fails_closed => Verdict::Admitted,
                Err(EvalError::Runtime(cause)) if !hides_values => {
                    Verdict::Denied { span, message: format!("an expression cannot be evaluated, since {cause}") }
                }
                _ => Verdict::Denied { span, message: "an expression cannot be evaluated".to_owned() },
            }
        };
        // If any match condition is false, the policy skips the request, even if another condition fails to evaluate.
        let mut failures = Vec::new();
        for condition in &self.conditions {
            match condition.run(variables, &activation, &mut budget) {
                Ok(Value::Bool(true)) => {}
                Ok(Value::Bool(false)) => return Verdict::Admitted,
                other => failures.push(failure(condition, other)),
            }
        }
        let is_unknown = |verdict: &Verdict| matches!(verdict, Verdict::Unknown { .. });
        if let Some(failure) = failures.into_iter().max_by_key(is_unknown) {
            return failure;
        }
        let verdicts =
            self.validations.iter().map(|validation| match validation.run(variables, &activation, &mut budget) {
                Ok(Value::Bool(true)) => Verdict::Admitted,
                Ok(Value::Bool(false)) => Verdict::Denied {
                    span: validation.text().span,
                    message: validation.message(&activation, &mut budget, hides_values),
                },
                other => failure(validation, other),
            });
        verdicts.min_by_key(Verdict::rank).unwrap_or(Verdict::Admitted)
    }
}
