//! The type checker. It finds what is sure to keep an expression from compiling on the API server,
//! and a lower bound of the cost that the server estimates for it.
//!
//! Whatever is not modelled has the type [`Type::Unknown`] and costs nothing, so it never leads to
//! an error.

mod cost;
mod environment;
mod overloads;

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, Expr, operators as op};

pub use environment::{DeclaredType, Environment};

use super::{CelProgram, CompileError, Type, library, tree};
use crate::base::wording;

pub struct CheckedExpression {
    pub result_type: Type,
    /// The server's estimate of the cost is at least this.
    pub min_cost: u64,
    /// Whether the cost comes from the result of `string()`, whose length no limit in a schema can
    /// bound.
    pub scans_unbounded_string: bool,
}

pub fn check<D: DeclaredType>(
    program: &CelProgram,
    environment: &Environment<D>,
) -> Result<CheckedExpression, CompileError> {
    library::check_availability(program, environment.version)?;
    let variables = environment
        .variables
        .iter()
        .map(|&(name, declared)| (name, Typed::declared(declared)))
        .collect();
    let mut checker = Checker {
        environment,
        variables,
        has_unbounded_string: false,
    };
    let Typed {
        cel_type, min_cost, ..
    } = checker.check(&program.root)?;
    let scans_unbounded_string =
        checker.has_unbounded_string && min_cost >= cost::of_scan(cost::UNBOUNDED);
    Ok(CheckedExpression {
        result_type: cel_type,
        min_cost,
        scans_unbounded_string,
    })
}

/// What is known about one subexpression.
#[derive(Clone, Copy)]
struct Typed<D> {
    cel_type: Type,
    /// Set for a variable of the environment, and for the fields and elements of one.
    declaration: Option<D>,
    /// See [`DeclaredType::max_size`].
    max_size: u64,
    min_cost: u64,
}

impl<D: DeclaredType> Typed<D> {
    fn of(cel_type: Type) -> Self {
        Self {
            cel_type,
            declaration: None,
            max_size: 0,
            min_cost: 0,
        }
    }

    fn declared(declaration: D) -> Self {
        Self {
            declaration: Some(declaration),
            max_size: declaration.max_size(),
            ..Self::of(declaration.cel_type())
        }
    }

    fn with_cost(self, min_cost: u64) -> Self {
        Self { min_cost, ..self }
    }

    /// An item of this list, or a value of this map.
    fn element(self) -> Self {
        if self.cel_type == Type::Dyn {
            return Self::of(Type::Dyn);
        }
        self.declaration
            .and_then(D::element)
            .map_or(Self::of(Type::Unknown), Self::declared)
    }

    fn field(self, name: &str) -> Result<Self, CompileError> {
        let name = name.trim_matches('`');
        match (self.cel_type, self.declaration) {
            (Type::Object, Some(declaration)) => declaration.field(name).map(Self::declared),
            (Type::OptionalDyn, _) => Ok(Self::of(Type::OptionalDyn)),
            (Type::Map | Type::Object | Type::Unknown | Type::Dyn, _) => Ok(self.element()),
            (other, _) => Err(CompileError::new(format!(
                "it asks {} for a field, `{name}`",
                other.in_words()
            ))),
        }
    }
}

struct Checker<'a, D> {
    environment: &'a Environment<'a, D>,
    /// The environment's variables, then those of the enclosing macros. A later one shadows an
    /// earlier one.
    variables: Vec<(&'a str, Typed<D>)>,
    has_unbounded_string: bool,
}

impl<'a, D: DeclaredType> Checker<'a, D> {
    fn check(&mut self, expr: &'a IdedExpr) -> Result<Typed<D>, CompileError> {
        match &expr.expr {
            Expr::Ident(name) => self.identifier(name),
            Expr::Select(select) => {
                let operand = self.check(&select.operand)?;
                let field = operand.field(&select.field)?;
                // The parser turns `has(a.b)` into a selection that is marked as a test.
                let result = if select.test {
                    Typed::of(Type::Bool)
                } else {
                    field
                };
                Ok(result.with_cost(operand.min_cost))
            }
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            literal => {
                let max_size =
                    tree::string_literal(expr).map_or(0, |text| text.chars().count() as u64);
                let parts = self.check_with([], tree::operands(expr))?;
                Ok(Typed {
                    max_size,
                    ..Typed::of(Type::of_literal(literal))
                }
                .with_cost(cost::total(&parts)))
            }
        }
    }

    /// Checks `exprs` with `locals` in scope.
    fn check_with(
        &mut self,
        locals: impl IntoIterator<Item = (&'a str, Typed<D>)>,
        exprs: impl IntoIterator<Item = &'a IdedExpr>,
    ) -> Result<Vec<Typed<D>>, CompileError> {
        let outer = self.variables.len();
        self.variables.extend(locals);
        let checked = exprs.into_iter().map(|expr| self.check(expr)).collect();
        self.variables.truncate(outer);
        checked
    }

    fn identifier(&self, name: &str) -> Result<Typed<D>, CompileError> {
        if let Some((_, variable)) = self
            .variables
            .iter()
            .rev()
            .find(|(known, _)| *known == name)
        {
            return Ok(variable.with_cost(1));
        }
        if library::declares(name) {
            return Ok(Typed::of(Type::Unknown));
        }
        if let Some((_, reason)) = self
            .environment
            .unavailable
            .iter()
            .find(|(known, _)| *known == name)
        {
            return Err(CompileError::new(*reason));
        }
        let help = self.environment.undeclared_help.map(str::to_owned);
        let guess = wording::nearest(name, self.variables.iter().map(|(known, _)| *known));
        Err(CompileError {
            problem: format!("`{name}` is not declared"),
            help,
        }
        .did_you_mean(guess))
    }

    /// The parser expands `all`, `exists`, `map` and `filter` into a loop with an accumulator.
    fn comprehension(&mut self, each: &'a ComprehensionExpr) -> Result<Typed<D>, CompileError> {
        let range = self.check(&each.iter_range)?;
        let item = match range.cel_type {
            Type::List | Type::Dyn => range.element(),
            Type::Map | Type::Unknown => Typed::of(Type::Unknown),
            other => {
                return Err(CompileError::new(format!(
                    "it loops over {}",
                    other.in_words()
                )));
            }
        };
        let accumulator = Typed::of(self.check(&each.accu_init)?.cel_type);
        let locals = [(&*each.accu_var, accumulator), (&*each.iter_var, item)];
        let cost_per_item =
            cost::total(&self.check_with(locals, [&each.loop_cond, &each.loop_step])?);
        let result = self.check_with(locals, [&each.result])?[0];
        Ok(result.with_cost(
            range
                .min_cost
                .saturating_add(range.max_size.saturating_mul(cost_per_item)),
        ))
    }

    /// Operators are calls too.
    fn call(&mut self, call: &'a CallExpr) -> Result<Typed<D>, CompileError> {
        let (locals, rest) = tree::as_macro(call).unwrap_or((Vec::new(), &call.args));
        let mut arguments = self.check_with([], call.target.as_deref())?;
        arguments.extend(self.check_with(
            locals.iter().map(|name| (*name, Typed::of(Type::Unknown))),
            rest,
        )?);
        let argument_types: Vec<Type> =
            arguments.iter().map(|argument| argument.cel_type).collect();
        let plain = Typed::of(overloads::result_type(call, &argument_types)?);
        let result = match (call.func_name.as_str(), arguments.as_slice()) {
            // The body of a macro may never run, so it adds nothing to the lower bound of the cost.
            _ if !locals.is_empty() => return Ok(plain),
            (op::INDEX, [container, _]) => container.element(),
            // `a.?b` allows the value to be absent, but the field must still be declared.
            (op::OPT_SELECT, [operand, _])
                if let Some(name) = call.args.last().and_then(tree::string_literal) =>
            {
                operand.field(name)?;
                plain
            }
            ("string", [from]) if from.cel_type.is_scalar() => Typed {
                max_size: cost::UNBOUNDED,
                ..plain
            },
            (op::ADD, [left, right]) if plain.cel_type == Type::String => Typed {
                max_size: left.max_size.saturating_add(right.max_size),
                ..plain
            },
            _ => plain,
        };
        self.has_unbounded_string |= result.max_size == cost::UNBOUNDED;
        Ok(result.with_cost(cost::of_call(
            call,
            &arguments,
            &result,
            self.environment.version,
        )))
    }
}
