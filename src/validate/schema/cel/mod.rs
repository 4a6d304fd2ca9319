//! Runs the rules in `x-kubernetes-validations` on a custom resource, and reports those that it
//! breaks.
//!
//! Follows `validateExpressions` in k8s.io/apiextensions-apiserver's
//! `pkg/apiserver/schema/cel/validation.go`.

mod size;
mod types;
mod value;

use kube_cel::cel::Value;

pub use size::Cardinality;
pub use types::environment;

use super::findings::Findings;
use super::place::SchemaPlace;
use crate::cel::eval::{self, Activation, EvalError, StepBudget, optional};
use crate::cel::parse;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::keys::VALIDATIONS;
use crate::kube::manifest::is_secret_kind;
use crate::yaml::Node;

/// The server allows a cost of one million per rule and ten million per object. A step here is
/// about one unit of cost.
const RULE_STEPS: usize = 2_000_000;
const OBJECT_STEPS: usize = 10_000_000;
const MAX_MESSAGE_BYTES: usize = 5 << 10;

/// Runs the rules of a value, and of every value within it.
pub fn report(place: &SchemaPlace, findings: &mut Findings) {
    let mut steps_left = OBJECT_STEPS;
    place.walk(&mut |place| {
        let rules = place.schema.node[VALIDATIONS].items();
        if rules.is_empty() || place.node.is_null() {
            return;
        }
        let mut activation = Activation::default();
        let new = value::typed(place.node, place.schema, &mut activation);
        let old = place
            .old
            .map(|old| value::typed(old, place.schema, &mut activation));
        activation.bind("self", Ok(new));
        for rule in rules {
            let old_self = match &old {
                Some(old) if !rule["optionalOldSelf"].is_true() => old.clone(),
                _ => optional(old.clone()),
            };
            activation.bind("oldSelf", Ok(old_self));
            let granted = steps_left.min(RULE_STEPS);
            let mut budget = StepBudget(granted);
            run(rule, place, &activation, &mut budget, findings);
            steps_left -= granted - budget.0;
        }
    });
}

fn run(
    rule: &Node,
    place: &SchemaPlace,
    activation: &Activation,
    budget: &mut StepBudget,
    findings: &mut Findings,
) {
    let text = &rule["rule"];
    let outcome = match &*parse(text.text()) {
        Ok(program)
            if program.is_transition
                && place.old.is_none()
                && !rule["optionalOldSelf"].is_true() =>
        {
            return;
        }
        // The stored object has a status that no manifest shows.
        Ok(program)
            if program.is_transition
                && place.old.is_some()
                && place.is_root()
                && text.text().contains(".status") =>
        {
            return;
        }
        Ok(program) if !program.is_transition && findings.is_ratcheted(place) => return,
        Ok(program) => eval::evaluate_condition(program, activation, budget),
        Err(_) => Err(eval::unsupported("its syntax")),
    };
    let why = match outcome {
        Ok(true) => return,
        Ok(false) => {
            return report_violation(
                rule,
                place,
                &message(rule, place, activation, budget, findings),
                None,
                findings,
            );
        }
        Err(EvalError::Runtime(cause)) => {
            return report_violation(rule, place, &fixed_message(rule), Some(cause), findings);
        }
        Err(EvalError::Unsupported(what)) => {
            format!("kubeorder cannot run a rule, because of {what}")
        }
        Err(EvalError::OverBudget) => "a rule is too costly to run".into(),
    };
    findings.unchecked(Rule::CelRule, place, &why, text.span);
}

fn report_violation(
    rule: &Node,
    place: &SchemaPlace,
    message: &str,
    cause: Option<String>,
    findings: &mut Findings,
) {
    let steps = field_path(rule["fieldPath"].text()).unwrap_or_default();
    let found = place.follow(&steps, |at| {
        findings.about(Rule::CelRule, at, format!("breaks a rule: {message}"))
    });
    let help = cause.map(|cause| {
        format!("the rule cannot be evaluated, since {cause}, and that counts as broken")
    });
    let found = findings.citing(Diagnostic { help, ..found }, rule["rule"].span);
    findings.diagnostics.push(found);
}

fn message(
    rule: &Node,
    place: &SchemaPlace,
    activation: &Activation,
    budget: &mut StepBudget,
    findings: &Findings,
) -> String {
    let mut holds_secret = findings.is_secret(place);
    place
        .node
        .walk(&mut |node| holds_secret |= is_secret_kind(node["kind"].text()));
    if !holds_secret
        && let Some(expression) = rule["messageExpression"].as_str()
        && let Ok(program) = &*parse(expression)
        && let Ok(Value::String(text)) = eval::evaluate(program, activation, budget)
        && (1..=MAX_MESSAGE_BYTES).contains(&text.trim().len())
        && !text.trim().contains('\n')
    {
        return text.trim().into();
    }
    fixed_message(rule)
}

fn fixed_message(rule: &Node) -> String {
    let message = rule["message"].text();
    let text = if message.is_empty() {
        rule["rule"].text()
    } else {
        message
    };
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The names in a path such as `.limits['example.com/gpu']`.
pub fn field_path(mut path: &str) -> Option<Vec<String>> {
    let mut names = Vec::new();
    while !path.is_empty() {
        let (name, rest) = if let Some(rest) = path.strip_prefix("['") {
            let (name, rest) = rest.split_once("']")?;
            (name.replace("\\'", "'"), rest)
        } else {
            let rest = path.strip_prefix('.')?;
            let (name, rest) = rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len()));
            (name.into(), rest)
        };
        names.push(name);
        path = rest;
    }
    if names.len() <= crate::base::limits::NESTING {
        Some(names)
    } else {
        None
    }
}
