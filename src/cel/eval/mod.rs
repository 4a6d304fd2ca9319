//! Evaluates an expression within a budget.
//!
//! The `cel` crate's own interpreter has no budget, and it differs from the API server on optional
//! fields and on errors inside macros. So the language itself is evaluated here, and only library
//! functions are left to the crates.

mod activation;
mod convert;
mod formats;
mod functions;
mod lists;
mod optional;
mod strings;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use kube_cel::cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, MapExpr, SelectExpr, operators as op,
};
use kube_cel::cel::objects::{Key, KeyRef, Map};
use kube_cel::cel::{ExecutionError, IdedExpr, Value};

pub use activation::{Activation, untyped_value};
pub use optional::optional;

use crate::cel::CelProgram;
use crate::cel::escape::{escaped_keyword, property_name};
use crate::cel::library::TYPE_NAMES;
use crate::cel::tree::{self, is_two_variable_macro};
use lists::Lists;
use optional::as_optional;

/// Why an expression has no value. If both sides of `&&` or `||` fail, the later variant wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EvalError {
    /// The evaluation fails on the server too.
    Runtime(String),
    /// The server may well succeed, but this evaluator lacks the feature that is named.
    Unsupported(String),
    OverBudget,
}

pub type EvalResult = Result<Value, EvalError>;

pub struct StepBudget(pub usize);

impl StepBudget {
    pub fn spend(&mut self, steps: usize) -> Result<(), EvalError> {
        let left = self.0.checked_sub(steps);
        self.0 = left.unwrap_or_default();
        left.map(drop).ok_or(EvalError::OverBudget)
    }

    /// Spends the steps that it takes to read the whole of a value, and returns their number.
    pub fn read(&mut self, value: &Value) -> Result<usize, EvalError> {
        let before = self.0;
        self.spend(1)?;
        match value {
            Value::String(text) => self.spend(text.len() / 16)?,
            Value::Bytes(bytes) => self.spend(bytes.len() / 16)?,
            Value::List(items) => {
                for item in items.iter() {
                    self.read(item)?;
                }
            }
            Value::Map(map) => {
                for member in map.map.values() {
                    self.read(member)?;
                }
            }
            other => {
                if let Some(Some(inner)) = as_optional(other) {
                    self.read(inner)?;
                }
            }
        }
        Ok(before - self.0)
    }
}

pub fn evaluate(
    program: &CelProgram,
    activation: &Activation,
    budget: &mut StepBudget,
) -> EvalResult {
    let lists = Lists::new(&activation.unordered);
    Evaluator {
        activation,
        locals: Vec::new(),
        lists,
        has_empty_sum: false,
        budget,
    }
    .eval(&program.root)
}

/// Evaluates an expression that must give a boolean.
pub fn evaluate_condition(
    program: &CelProgram,
    activation: &Activation,
    budget: &mut StepBudget,
) -> Result<bool, EvalError> {
    as_bool(evaluate(program, activation, budget))
}

struct Evaluator<'a> {
    activation: &'a Activation,
    /// The variables of the enclosing macros. An accumulator may hold an error, which a later item
    /// can overrule.
    locals: Vec<(&'a str, EvalResult)>,
    lists: Lists<'a>,
    /// Set once `sum()` was called on an empty list. The zero that it gave may have the wrong type,
    /// so the functions that would reveal the type are unsupported from then on.
    has_empty_sum: bool,
    budget: &'a mut StepBudget,
}

impl<'a> Evaluator<'a> {
    fn eval(&mut self, expr: &'a IdedExpr) -> EvalResult {
        self.budget.spend(1)?;
        match &expr.expr {
            Expr::Literal(literal) => {
                Value::try_from(literal.to_val().as_ref()).map_err(|_| unsupported("a literal"))
            }
            Expr::Ident(name) => match self.variable(name) {
                Some(value) => value.clone(),
                None if TYPE_NAMES.contains(&name.as_str()) => Ok(functions::type_named(name)),
                None => Err(unsupported(name)),
            },
            Expr::Select(select) if let Some(value) = self.qualified_variable(select) => value
                .clone()
                .map(|value| if select.test { true.into() } else { value }),
            Expr::Select(select) => {
                let operand = self.eval(&select.operand)?;
                let found = field(
                    as_optional(&operand).unwrap_or(Some(&operand)),
                    &select.field,
                )?;
                if select.test {
                    Ok(found.is_some().into())
                } else if as_optional(&operand).is_some() {
                    Ok(optional(found))
                } else {
                    found.ok_or_else(|| {
                        EvalError::Runtime(format!("{} is not set", property_name(&select.field)))
                    })
                }
            }
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
            Expr::Comprehension(each) => self.comprehension(each),
            Expr::Call(call) => self.call(call),
            Expr::Struct(_) | Expr::Unspecified => Err(unsupported("an object literal")),
        }
    }

    fn variable(&self, name: &str) -> Option<&EvalResult> {
        let local = self.locals.iter().rev().find(|(known, _)| *known == name);
        local
            .map(|(_, value)| value)
            .or_else(|| self.activation.get(name))
    }

    /// The variable called `a.b`, if `a` is not a variable itself.
    fn qualified_variable(&self, select: &SelectExpr) -> Option<&EvalResult> {
        let prefix =
            tree::identifier(&select.operand).filter(|prefix| self.variable(prefix).is_none())?;
        self.activation.get(&format!("{prefix}.{}", select.field))
    }

    fn with(
        &mut self,
        bindings: impl IntoIterator<Item = (&'a str, EvalResult)>,
        expr: &'a IdedExpr,
    ) -> EvalResult {
        let outer = self.locals.len();
        self.locals.extend(bindings);
        let result = self.eval(expr);
        self.locals.truncate(outer);
        result
    }

    /// An element marked `?` is left out when it is an empty optional.
    fn element(
        &mut self,
        expr: &'a IdedExpr,
        is_optional: bool,
    ) -> Result<Option<Value>, EvalError> {
        let value = self.eval(expr)?;
        Ok(if is_optional {
            as_optional(&value).flatten().cloned()
        } else {
            Some(value)
        })
    }

    fn list(&mut self, list: &'a ListExpr) -> EvalResult {
        let mut items = Vec::new();
        for (index, element) in list.elements.iter().enumerate() {
            items.extend(self.element(element, list.optional_indices.contains(&index))?);
        }
        Ok(items.into())
    }

    fn map(&mut self, map: &'a MapExpr) -> EvalResult {
        let mut members = HashMap::new();
        for entry in &map.entries {
            let EntryExpr::MapEntry(pair) = &entry.expr else {
                return Err(unsupported("an object literal"));
            };
            let key = as_key(self.eval(&pair.key)?)?;
            if let Some(value) = self.element(&pair.value, pair.optional)? {
                members.insert(key, value);
            }
        }
        Ok(Value::Map(Map {
            map: Arc::new(members),
        }))
    }

    /// The indexes and items of a list, or the keys and values of a map.
    fn pairs(&mut self, range: &Value) -> Result<Vec<(Value, Value)>, EvalError> {
        let pairs: Vec<_> = match range {
            Value::List(items) => (0..).map(Value::Int).zip(items.iter().cloned()).collect(),
            Value::Map(map) => {
                let mut members: Vec<_> = map.map.iter().collect();
                members.sort_unstable_by_key(|(key, _)| *key);
                members
                    .into_iter()
                    .map(|(key, value)| (key.into(), value.clone()))
                    .collect()
            }
            _ => return Err(unsupported("a macro on this type")),
        };
        self.budget.spend(pairs.len())?;
        Ok(pairs)
    }

    fn comprehension(&mut self, each: &'a ComprehensionExpr) -> EvalResult {
        let range = self.eval(&each.iter_range)?;
        let mut so_far = self.eval(&each.accu_init);
        for (key, value) in self.pairs(&range)? {
            if self.with([(&*each.accu_var, so_far.clone())], &each.loop_cond)?
                == Value::Bool(false)
            {
                break;
            }
            let item = if matches!(range, Value::Map(_)) {
                key
            } else {
                value
            };
            so_far = self.with(
                [(&*each.accu_var, so_far), (&*each.iter_var, Ok(item))],
                &each.loop_step,
            );
        }
        self.with([(&*each.accu_var, so_far)], &each.result)
    }

    fn call(&mut self, call: &'a CallExpr) -> EvalResult {
        let name = call.func_name.as_str();
        match (name, call.target.as_deref(), call.args.as_slice()) {
            (op::LOGICAL_AND | op::LOGICAL_OR, None, [left, right]) => {
                let left = self.eval(left);
                either(name == op::LOGICAL_OR, left, || self.eval(right))
            }
            (op::CONDITIONAL, None, [condition, yes, no]) => {
                let is_met = as_bool(self.eval(condition))?;
                self.eval(if is_met { yes } else { no })
            }
            (op::LOGICAL_NOT, None, [operand]) => Ok((!as_bool(self.eval(operand))?).into()),
            (op::NOT_STRICTLY_FALSE, None, [operand]) => {
                Ok(as_bool(self.eval(operand)).unwrap_or(true).into())
            }
            (op::NEGATE, None, [operand]) => match self.eval(operand)? {
                Value::Float(number) => Ok(Value::Float(-number)),
                other => (Value::Int(0) - other).map_err(|error| arithmetic_failure(&error)),
            },
            (_, None, [left, right]) if name.starts_with(['_', '@']) => {
                let operands = (self.eval(left)?, self.eval(right)?);
                binary(name, operands, &mut self.lists, self.budget)
            }
            ("or" | "orValue", Some(target), [fallback]) => {
                let target = self.eval(target)?;
                match as_optional(&target).ok_or_else(|| unsupported(name))? {
                    Some(inner) => Ok(if name == "or" {
                        target.clone()
                    } else {
                        inner.clone()
                    }),
                    None => self.eval(fallback),
                }
            }
            ("optMap" | "optFlatMap", Some(target), [variable, body]) => {
                let target = self.eval(target)?;
                let Some(inner) = as_optional(&target).ok_or_else(|| unsupported(name))? else {
                    return Ok(target);
                };
                let mapped = self.with([(identifier(variable)?, Ok(inner.clone()))], body)?;
                Ok(if name == "optMap" {
                    optional(Some(mapped))
                } else {
                    mapped
                })
            }
            (_, Some(target), [first, second, body @ ..])
                if is_two_variable_macro(name) && !body.is_empty() =>
            {
                let range = self.eval(target)?;
                self.two_variable_macro(
                    name,
                    &range,
                    [identifier(first)?, identifier(second)?],
                    body,
                )
            }
            _ => self.function(call),
        }
    }

    fn two_variable_macro(
        &mut self,
        name: &str,
        range: &Value,
        names: [&'a str; 2],
        body: &'a [IdedExpr],
    ) -> EvalResult {
        let mut results = Vec::new();
        for (key, value) in self.pairs(range)? {
            let bindings = || names.into_iter().zip([Ok(key.clone()), Ok(value.clone())]);
            if body.len() == 1 || as_bool(self.with(bindings(), &body[0]))? {
                results.push((key.clone(), self.with(bindings(), &body[body.len() - 1])));
            }
        }
        if name == "transformMap" {
            let members = results
                .into_iter()
                .map(|(key, value)| Ok((as_key(key)?, value?)));
            return Ok(Value::Map(Map {
                map: Arc::new(members.collect::<Result<_, EvalError>>()?),
            }));
        }
        let mut results = results.into_iter().map(|(_, result)| result);
        match name {
            "transformMapEntry" => Err(unsupported(name)),
            "transformList" => Ok(results.collect::<Result<Vec<_>, _>>()?.into()),
            "existsOne" | "exists_one" => {
                let count = results
                    .try_fold(0, |count, result| Ok(count + usize::from(as_bool(result)?)))?;
                Ok((count == 1).into())
            }
            _ => {
                let mut so_far = Ok((name == "all").into());
                for result in results {
                    so_far = either(name == "exists", so_far, || result);
                }
                so_far
            }
        }
    }

    fn function(&mut self, call: &'a CallExpr) -> EvalResult {
        let (name, target) = match call.target.as_deref() {
            Some(IdedExpr {
                expr: Expr::Ident(library),
                ..
            }) if self.variable(library).is_none() => {
                (format!("{library}.{}", call.func_name), None)
            }
            target => (call.func_name.clone(), target),
        };
        let arguments = target
            .into_iter()
            .chain(&call.args)
            .map(|argument| self.eval(argument));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        match (name.as_str(), arguments.as_slice()) {
            ("sum", [Value::List(items)]) => self.has_empty_sum |= items.is_empty(),
            ("format" | "string" | "type", _) if self.has_empty_sum => {
                return Err(unsupported("the sum of an empty list"));
            }
            _ => {}
        }
        let has_literal_argument = call
            .args
            .iter()
            .any(|argument| matches!(argument.expr, Expr::Literal(_)));
        functions::call(
            &functions::Call {
                name: &name,
                arguments,
                is_method: target.is_some(),
                has_literal_argument,
            },
            self.budget,
        )
    }
}

pub fn unsupported(what: &str) -> EvalError {
    EvalError::Unsupported(what.into())
}

fn identifier(expr: &IdedExpr) -> Result<&str, EvalError> {
    tree::identifier(expr).ok_or_else(|| unsupported("a malformed macro"))
}

fn as_key(value: Value) -> Result<Key, EvalError> {
    value
        .try_into()
        .map_err(|_| unsupported("a key of this type"))
}

fn as_bool(outcome: EvalResult) -> Result<bool, EvalError> {
    let Value::Bool(flag) = outcome? else {
        return Err(unsupported("a condition that is not a boolean"));
    };
    Ok(flag)
}

/// `&&` or `||`. A side that equals `decisive` settles the result, even if the other side is an
/// error.
fn either(decisive: bool, left: EvalResult, right: impl FnOnce() -> EvalResult) -> EvalResult {
    let left = as_bool(left);
    if left == Ok(decisive) {
        return Ok(decisive.into());
    }
    match (left, as_bool(right())) {
        (_, Ok(right)) if right == decisive => Ok(decisive.into()),
        (Err(left), Err(right)) => Err(left.max(right)),
        (Err(stop), _) | (_, Err(stop)) => Err(stop),
        _ => Ok((!decisive).into()),
    }
}

fn field(holder: Option<&Value>, name: &str) -> Result<Option<Value>, EvalError> {
    match holder {
        Some(_) if name.starts_with('`') => Err(unsupported("a name in backticks")),
        Some(Value::Map(map)) => {
            let member = map
                .get(&KeyRef::String(name))
                .or_else(|| map.get(&KeyRef::String(escaped_keyword(name)?)));
            Ok(member.cloned())
        }
        Some(_) => Err(unsupported("a field of this type")),
        None => Ok(None),
    }
}

fn index(holder: Option<&Value>, key: &Value) -> Result<Option<Value>, EvalError> {
    match (holder, key) {
        (Some(Value::List(items)), Value::Int(at)) => Ok(usize::try_from(*at)
            .ok()
            .and_then(|at| items.get(at))
            .cloned()),
        (Some(Value::Map(map)), _) => Ok(map.get(&as_key(key.clone())?).cloned()),
        (Some(_), _) => Err(unsupported("an index on this type")),
        (None, _) => Ok(None),
    }
}

fn binary(
    operator: &str,
    (left, right): (Value, Value),
    lists: &mut Lists,
    budget: &mut StepBudget,
) -> EvalResult {
    let holder = as_optional(&left).unwrap_or(Some(&left));
    match (operator, &right) {
        (op::OPT_SELECT, Value::String(name)) => return field(holder, name).map(optional),
        (op::INDEX, key) if as_optional(&left).is_none() => {
            return index(holder, key)?
                .ok_or_else(|| EvalError::Runtime("it asks for an item that is not there".into()));
        }
        (op::INDEX | op::OPT_INDEX, key) => return index(holder, key).map(optional),
        (op::IN, Value::Map(_)) => return Ok(index(Some(&right), &left)?.is_some().into()),
        _ => budget.read(&right)?,
    };
    match &left {
        // `map` and `filter` append one item at a time.
        Value::List(items) if operator == op::ADD => budget.spend(items.len() / 16)?,
        _ => {
            budget.read(&left)?;
        }
    }
    let left = lists::retype_zero(left, &right);
    let right = lists::retype_zero(right, &left);
    match (operator, &right) {
        (op::IN, Value::List(items)) => Ok(lists.contains(items, &left, budget)?.into()),
        (op::EQUALS, _) => Ok(lists.equal(&left, &right, budget)?.into()),
        (op::NOT_EQUALS, _) => Ok((!lists.equal(&left, &right, budget)?).into()),
        (op::LESS, _) => Ok(order(&left, &right)?.is_lt().into()),
        (op::LESS_EQUALS, _) => Ok(order(&left, &right)?.is_le().into()),
        (op::GREATER, _) => Ok(order(&left, &right)?.is_gt().into()),
        (op::GREATER_EQUALS, _) => Ok(order(&left, &right)?.is_ge().into()),
        (op::ADD, Value::List(more))
            if let Value::List(set) = &left
                && lists.is_unordered(set) =>
        {
            lists.union(set, more, budget)
        }
        _ => arithmetic(operator, left, right),
    }
}

fn order(left: &Value, right: &Value) -> Result<Ordering, EvalError> {
    left.partial_cmp(right).ok_or_else(|| match (left, right) {
        (Value::String(_), Value::Int(_)) | (Value::Int(_), Value::String(_)) => {
            EvalError::Runtime("it compares text with a number".into())
        }
        _ => unsupported("a comparison of these types"),
    })
}

fn arithmetic(operator: &str, left: Value, right: Value) -> EvalResult {
    let result = match operator {
        op::ADD => left + right,
        op::SUBSTRACT => left - right,
        op::MULTIPLY => left * right,
        op::DIVIDE => left / right,
        op::MODULO => left % right,
        _ => return Err(unsupported(operator)),
    };
    result.map_err(|error| arithmetic_failure(&error))
}

pub fn arithmetic_failure(error: &ExecutionError) -> EvalError {
    match error {
        ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => {
            EvalError::Runtime("it divides by zero".into())
        }
        ExecutionError::Overflow(..) => EvalError::Runtime("a number overflows".into()),
        _ => unsupported("arithmetic on these types"),
    }
}
