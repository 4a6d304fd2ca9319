//! Helpers for walking the syntax tree of an expression.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue};

pub fn operands(expr: &IdedExpr) -> Vec<&IdedExpr> {
    match &expr.expr {
        Expr::Call(call) => call
            .target
            .as_deref()
            .into_iter()
            .chain(&call.args)
            .collect(),
        Expr::Comprehension(each) => vec![&each.iter_range, &each.loop_step],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Map(map) => map
            .entries
            .iter()
            .flat_map(|entry| parts(&entry.expr))
            .collect(),
        Expr::Struct(object) => object
            .entries
            .iter()
            .flat_map(|entry| parts(&entry.expr))
            .collect(),
        _ => Vec::new(),
    }
}

fn parts(entry: &EntryExpr) -> Vec<&IdedExpr> {
    match entry {
        EntryExpr::MapEntry(pair) => vec![&pair.key, &pair.value],
        EntryExpr::StructField(field) => vec![&field.value],
    }
}

/// Calls `look` on `expr` and then on each subexpression, and returns its first result.
pub fn find<'a, T>(expr: &'a IdedExpr, look: &impl Fn(&'a Expr) -> Option<T>) -> Option<T> {
    look(&expr.expr).or_else(|| {
        operands(expr)
            .into_iter()
            .find_map(|operand| find(operand, look))
    })
}

pub fn identifier(expr: &IdedExpr) -> Option<&str> {
    let Expr::Ident(name) = &expr.expr else {
        return None;
    };
    Some(name)
}

pub fn string_literal(expr: &IdedExpr) -> Option<&str> {
    let Expr::Literal(LiteralValue::String(text)) = &expr.expr else {
        return None;
    };
    Some(text.inner())
}

/// The parser does not expand every macro. For one that it left as a call, returns the variables
/// that the macro declares, and the arguments in which they are in scope.
pub fn as_macro(call: &CallExpr) -> Option<(Vec<&str>, &[IdedExpr])> {
    let count = match call.func_name.as_str() {
        "bind" | "optFlatMap" | "optMap" | "sortBy" => 1,
        name if is_two_variable_macro(name) => 2,
        _ => return None,
    };
    let (variables, body) = call
        .args
        .split_at_checked(count)
        .filter(|(_, body)| !body.is_empty())?;
    Some((
        variables.iter().map(identifier).collect::<Option<_>>()?,
        body,
    ))
}

pub fn is_two_variable_macro(name: &str) -> bool {
    matches!(
        name,
        "all"
            | "exists"
            | "existsOne"
            | "exists_one"
            | "transformList"
            | "transformMap"
            | "transformMapEntry"
    )
}
