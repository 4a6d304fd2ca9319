//! Parses a CEL expression, whatever it holds.

use std::sync::Arc;
use std::thread;

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{EntryExpr, Expr};
use kube_cel::cel::parser::Parser;

use super::normalise::normalise;
use crate::contain::contained;
use crate::schema::memo::Memo;

const MAX_BYTES: usize = 8 << 10;
const MAX_NESTING: u16 = 32;
const MAX_DEPTH: usize = 100;
/// The parser recurses once for each operator in a chain, with large frames.
const PARSER_STACK: usize = 256 << 20;

pub struct Program {
    pub root: IdedExpr,
    /// Whether it compares with the value before an update.
    pub is_transition: bool,
}

pub enum Unparsed {
    /// The server refuses it too.
    Syntax(String),
    Unsupported,
}

pub fn parse(text: &str) -> Arc<Result<Program, Unparsed>> {
    static PARSED: Memo<Result<Program, Unparsed>> = Memo::new(8192);
    PARSED.get(text, |text| {
        let parsed = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(PARSER_STACK);
            parser.spawn_scoped(scope, || contained(|| parse_here(text))).ok()?.join().ok()?
        });
        parsed.unwrap_or(Err(Unparsed::Unsupported))
    })
}

fn parse_here(text: &str) -> Result<Program, Unparsed> {
    if text.len() > MAX_BYTES {
        return Err(Unparsed::Unsupported);
    }
    let parser = Parser::new().enable_optional_syntax(true).max_recursion_depth(MAX_NESTING);
    let root = parser.parse(&normalise(text)).map_err(|failure| {
        let is_too_deep = failure.errors.iter().any(|error| error.to_string().contains("Recursion limit"));
        match failure
            .errors
            .iter()
            .find(|error| error.msg.starts_with("Syntax error") || error.msg.contains("argument"))
        {
            Some(error) if !is_too_deep => {
                let fault = error.msg.trim_start_matches("Syntax error: ");
                Unparsed::Syntax(fault.split(" expecting ").next().unwrap_or(fault).into())
            }
            _ => Unparsed::Unsupported,
        }
    })?;
    if depth(&root) > MAX_DEPTH {
        return Err(Unparsed::Unsupported);
    }
    Ok(Program { is_transition: root.references().has_variable("oldSelf"), root })
}

fn depth(expr: &IdedExpr) -> usize {
    1 + operands(expr).into_iter().map(depth).max().unwrap_or_default()
}

pub fn operands(expr: &IdedExpr) -> Vec<&IdedExpr> {
    match &expr.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(each) => vec![&each.iter_range, &each.loop_step],
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Map(map) => {
            let pairs = map.entries.iter().filter_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(pair) => Some([&pair.key, &pair.value]),
                EntryExpr::StructField(_) => None,
            });
            pairs.flatten().collect()
        }
        _ => Vec::new(),
    }
}
