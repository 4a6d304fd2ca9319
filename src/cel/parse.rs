//! Parses a CEL expression. No input can make it panic or overflow the stack.

use std::sync::Arc;
use std::thread;

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::Expr;
use kube_cel::cel::parser::{ParseErrors, Parser};

use super::library::is_listed;
use super::normalise::normalise;
use super::tree;
use crate::base::memo::Memo;
use crate::base::panics::catch_panic;

const MAX_BYTES: usize = 8 << 10;
const MAX_DEPTH: usize = 100;
/// The parser recurses once for each operator in a chain, with large frames.
const PARSER_STACK: usize = 256 << 20;

const RESERVED: &str = "true false null in as break const continue else for function if import let loop package \
    namespace return var void while";

pub struct CelProgram {
    pub root: IdedExpr,
    /// Whether the expression reads `oldSelf`, which makes a CRD's rule a transition rule.
    pub is_transition: bool,
}

pub enum CelParseError {
    /// The server refuses it too.
    Syntax(String),
    /// The expression may be valid, but it is too large or too deep, or the parser cannot read it.
    Unsupported,
}

pub fn parse(text: &str) -> Arc<Result<CelProgram, CelParseError>> {
    static PARSED: Memo<Result<CelProgram, CelParseError>> = Memo::new(8192);
    PARSED.get(text, |text| {
        let parsed = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(PARSER_STACK);
            parser
                .spawn_scoped(scope, || catch_panic(|| parse_here(text)))
                .ok()?
                .join()
                .ok()?
        });
        parsed.unwrap_or(Err(CelParseError::Unsupported))
    })
}

fn parse_here(text: &str) -> Result<CelProgram, CelParseError> {
    if text.len() > MAX_BYTES {
        return Err(CelParseError::Unsupported);
    }
    // The parser's own limit would pass for a syntax error. `normalise` bounds the nesting instead.
    let parser = Parser::new()
        .enable_optional_syntax(true)
        .max_recursion_depth(u16::MAX);
    let root = parser
        .parse(&normalise(text)?)
        .map_err(|failure| explain(&failure))?;
    if depth(&root) > MAX_DEPTH {
        return Err(CelParseError::Unsupported);
    }
    if let Some(word) = tree::find(&root, &reserved_variable) {
        return Err(CelParseError::Syntax(format!(
            "`{word}` is a reserved word, and cannot name a variable"
        )));
    }
    Ok(CelProgram {
        is_transition: root.references().has_variable("oldSelf"),
        root,
    })
}

fn explain(failure: &ParseErrors) -> CelParseError {
    let problem =
        failure
            .errors
            .iter()
            .find_map(|error| match error.msg.strip_prefix("Syntax error: ") {
                Some(problem) => problem.split(" expecting {").next(),
                None if error.msg.contains("has()") => {
                    Some("has() takes a field, as in has(a.b); for a key, write 'b' in a")
                }
                None if error.msg.contains("argument") => Some(&error.msg),
                None => None,
            });
    problem.map_or(CelParseError::Unsupported, |problem| {
        CelParseError::Syntax(problem.into())
    })
}

fn depth(expr: &IdedExpr) -> usize {
    1 + tree::operands(expr)
        .into_iter()
        .map(depth)
        .max()
        .unwrap_or_default()
}

pub fn is_reserved(word: &str) -> bool {
    is_listed(RESERVED, word)
}

fn reserved_variable(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Comprehension(each) if is_reserved(&each.iter_var) => Some(&each.iter_var),
        _ => None,
    }
}
