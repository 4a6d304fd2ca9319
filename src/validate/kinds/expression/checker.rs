//! Follows the names of an admission expression to their types.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, Expr, operators as op};

use super::Scope;
use super::inputs::{NAMES, REQUEST, Shape};
use crate::base::wording;
use crate::cel::{self, Fault, Program, Type, library, tree};

pub fn type_of(program: &Program, scope: &Scope, has_authorizer: bool) -> Result<Type, Fault> {
    Checker { scope, has_authorizer, locals: Vec::new() }.check(&program.root).map(Shape::kind)
}

struct Checker<'a> {
    scope: &'a Scope<'a>,
    has_authorizer: bool,
    /// The variables of the macros around the expression at hand.
    locals: Vec<(&'a str, Type)>,
}

impl<'a> Checker<'a> {
    fn check(&mut self, expr: &'a IdedExpr) -> Result<Shape, Fault> {
        match &expr.expr {
            Expr::Ident(name) => self.identifier(name),
            Expr::Select(select) => {
                let holder = self.check(&select.operand)?;
                let field = self.field(holder, &select.field)?;
                Ok(if select.test { Shape::Plain(Type::Bool) } else { field })
            }
            Expr::Call(call) => self.call(call).map(Shape::Plain),
            Expr::Comprehension(each) => self.comprehension(each).map(Shape::Plain),
            other => self.with([], tree::operands(expr)).map(|_| Shape::Plain(Type::of_literal(other))),
        }
    }

    fn with(
        &mut self,
        locals: impl IntoIterator<Item = (&'a str, Type)>,
        exprs: impl IntoIterator<Item = &'a IdedExpr>,
    ) -> Result<Vec<Type>, Fault> {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let kinds = exprs.into_iter().map(|expr| self.check(expr).map(Shape::kind)).collect();
        self.locals.truncate(outer);
        kinds
    }

    fn identifier(&self, name: &str) -> Result<Shape, Fault> {
        if let Some((_, kind)) = self.locals.iter().rev().find(|(local, _)| *local == name) {
            return Ok(Shape::Plain(*kind));
        }
        match name {
            "params" if !self.scope.has_params => Err(Fault::new("`params` needs a paramKind")),
            "authorizer" if !self.has_authorizer => Err(Fault::new("a messageExpression cannot use `authorizer`")),
            "object" | "oldObject" | "params" => Ok(Shape::Plain(Type::Dyn)),
            "request" => Ok(REQUEST),
            "variables" => Ok(Shape::Variables),
            _ if NAMES.contains(&name) || library::declares(name) => Ok(Shape::Plain(Type::Unknown)),
            _ => {
                let known = NAMES.into_iter().chain(self.locals.iter().map(|(local, _)| *local));
                Err(Fault::new(format!("`{name}` is not declared")).did_you_mean(wording::nearest(name, known)))
            }
        }
    }

    fn field(&self, holder: Shape, name: &str) -> Result<Shape, Fault> {
        let name = name.trim_matches('`');
        match holder {
            Shape::Plain(Type::Dyn | Type::OptionalDyn) => Ok(holder),
            Shape::Plain(Type::Unknown | Type::Map | Type::Object) => Ok(Shape::Plain(Type::Unknown)),
            Shape::Plain(other) => Err(Fault::new(format!("it asks {} for a field, `{name}`", other.in_words()))),
            Shape::Object(owner, fields) => member(fields, name)
                .map_err(|meant| Fault::new(format!("{owner} has no field `{name}`")).did_you_mean(meant)),
            Shape::Variables => match member(&self.scope.variables, name) {
                Ok(kind) => Ok(Shape::Plain(kind)),
                Err(_) if self.scope.is_open => Ok(Shape::Plain(Type::Unknown)),
                Err(meant) => {
                    Err(Fault::new(format!("`variables.{name}` is not declared before it")).did_you_mean(meant))
                }
            },
        }
    }

    fn comprehension(&mut self, each: &'a ComprehensionExpr) -> Result<Type, Fault> {
        let item = match self.check(&each.iter_range)?.kind() {
            Type::Dyn => Type::Dyn,
            Type::List | Type::Map | Type::Unknown => Type::Unknown,
            other => return Err(Fault::new(format!("it loops over {}", other.in_words()))),
        };
        let so_far = (&*each.accu_var, self.check(&each.accu_init)?.kind());
        Ok(self.with([so_far, (&*each.iter_var, item)], [&each.loop_step, &each.result])?[1])
    }

    fn call(&mut self, call: &'a CallExpr) -> Result<Type, Fault> {
        if let (op::OPT_SELECT, [holder, name]) = (call.func_name.as_str(), call.args.as_slice()) {
            let holder = self.check(holder)?;
            self.field(holder, tree::string_literal(name).unwrap_or_default())?;
            return cel::result_of(call, &[holder.kind(), Type::String]);
        }
        let (variables, rest) = tree::as_macro(call).unwrap_or((Vec::new(), &call.args));
        let mut arguments = self.with([], call.target.as_deref())?;
        arguments.extend(self.with(variables.into_iter().map(|name| (name, Type::Unknown)), rest)?);
        cel::result_of(call, &arguments)
    }
}

/// The member of that name, or else the name that may have been meant.
fn member<'a, T: Copy>(members: &[(&'a str, T)], name: &str) -> Result<T, Option<&'a str>> {
    let found = members.iter().rev().find(|(known, _)| *known == name).map(|(_, member)| *member);
    found.ok_or_else(|| wording::nearest(name, members.iter().map(|(known, _)| *known)))
}
