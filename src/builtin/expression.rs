//! The CEL expressions of webhooks and admission policies, as far as their tokens tell: brackets, quotes, a dangling
//! operator, and names that are not declared. Types are left to the server.

use rustc_hash::FxHashSet;

use super::field::Field;
use crate::words;

const INPUTS: &[&str] = &["object", "oldObject", "request", "namespaceObject", "authorizer", "variables", "params"];

const REQUEST: &[&str] = &[
    "kind",
    "resource",
    "subResource",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "name",
    "namespace",
    "__namespace__",
    "operation",
    "userInfo",
    "dryRun",
    "options",
];
const USER_INFO: &[&str] = &["username", "uid", "groups", "extra"];

/// Literals, types, and the namespaces of the function libraries.
const BUILT_IN: &str = "true false null in bool bytes double dyn int uint list map null_type optional_type string \
    type base64 cel cidr format google ip jsonpatch kubernetes lists math net optional regex semver sets strings url";

/// What an expression can refer to, besides the request.
#[derive(Default)]
pub struct Scope<'a> {
    pub has_params: bool,
    pub variables: Vec<&'a str>,
    /// Whether there may be more variables, whose names are malformed.
    pub is_open: bool,
}

impl<'a> Scope<'a> {
    pub fn declare(&mut self, name: Option<&'a str>) {
        self.is_open |= name.is_none();
        self.variables.extend(name);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Literal,
    /// One of two characters.
    Operator,
    Sign(char),
}

pub fn check(expression: Field, scope: &Scope) {
    let Some(text) = expression.word() else { return };
    match tokens(text).and_then(|tokens| grammar(&tokens).map(|()| tokens)) {
        Ok(tokens) => names(&tokens, expression, scope),
        Err(fault) => _ = expression.fail(format_args!("is not valid CEL: {fault}")),
    }
}

fn tokens(mut text: &str) -> Result<Vec<Token<'_>>, String> {
    let in_name = |next: char| next.is_ascii_alphanumeric() || next == '_';
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let (word, rest) = text.split_at(text.find(|next| !in_name(next)).unwrap_or(text.len()));
        text = if text.starts_with("//") {
            text.split_once('\n').map_or("", |(_, rest)| rest)
        } else if rest.starts_with(['"', '\'', '`'])
            && word.len() <= 2
            && word.chars().all(|mark| "rRbB".contains(mark))
        {
            tokens.push(Token::Literal);
            after_string(rest, word.contains(['r', 'R'])).ok_or("a string is not closed")?
        } else if !word.is_empty() {
            tokens.push(if first.is_ascii_digit() { Token::Literal } else { Token::Name(word) });
            rest
        } else if let Some(rest) = ["==", "!=", "<=", ">=", "&&", "||"].iter().find_map(|pair| text.strip_prefix(pair))
        {
            tokens.push(Token::Operator);
            rest
        } else {
            tokens.extend((!first.is_whitespace()).then_some(Token::Sign(first)));
            &text[first.len_utf8()..]
        };
    }
    Ok(tokens)
}

fn after_string(text: &str, is_raw: bool) -> Option<&str> {
    let quote = if text.starts_with("\"\"\"") || text.starts_with("'''") { &text[..3] } else { &text[..1] };
    let mut rest = text[quote.len()..].chars();
    while !rest.as_str().starts_with(quote) {
        if rest.next()? == '\\' && !is_raw {
            rest.next();
        }
    }
    rest.as_str().strip_prefix(quote)
}

fn grammar(tokens: &[Token]) -> Result<(), String> {
    let mut open = Vec::new();
    for token in tokens {
        match *token {
            Token::Sign('(') => open.push(')'),
            Token::Sign('[') => open.push(']'),
            Token::Sign('{') => open.push('}'),
            Token::Sign(sign @ (')' | ']' | '}')) if open.pop() == Some(sign) => {}
            Token::Sign(sign) if !".,?:+-*/%!<>".contains(sign) => return Err(format!("{sign:?} is out of place")),
            _ => {}
        }
    }
    let is_operand = |token: Token| !matches!(token, Token::Sign(_) | Token::Operator | Token::Name("in"));
    let ends_operand = |token: Token| is_operand(token) || matches!(token, Token::Sign(')' | ']' | '}'));
    if let Some(bracket) = open.pop() {
        Err(format!("a `{bracket}` is missing"))
    } else if !tokens.last().copied().is_some_and(ends_operand) {
        Err("it ends where a value should follow".to_owned())
    } else if tokens.windows(2).any(|pair| ends_operand(pair[0]) && is_operand(pair[1])) {
        Err("an operator is missing between two values".to_owned())
    } else {
        Ok(())
    }
}

fn names(tokens: &[Token], expression: Field, scope: &Scope) {
    use Token::{Name, Sign};
    // A macro such as `all(x, ...)` or `all(key, value, ...)` declares its first arguments.
    let arguments = tokens.windows(3).filter_map(|three| match three {
        [Sign('(' | ','), Name(name), Sign(',')] => Some(*name),
        _ => None,
    });
    let bound: FxHashSet<&str> = arguments.collect();
    let is_selected = |index: usize| matches!(tokens[..index], [.., Sign('.')] | [.., Sign('.'), Sign('?')]);
    for index in (0..tokens.len()).filter(|&index| !is_selected(index)) {
        match tokens[index..] {
            [Name(_), Sign('(' | '{'), ..] => {}
            [Name(name), ..] if bound.contains(name) => {}
            [Name("params"), ..] if !scope.has_params => {
                expression.fail("uses `params`, which needs a paramKind");
            }
            [Name("request"), Sign('.'), Name(name), ref rest @ ..] => match (name, rest) {
                (_, [Sign('('), ..]) | ("userInfo", [Sign('.'), Name(_), Sign('('), ..]) => {}
                ("userInfo", [Sign('.'), Name(inner), ..]) => member(expression, "request.userInfo", inner, USER_INFO),
                _ => member(expression, "request", name, REQUEST),
            },
            [Name("variables"), Sign('.'), Name(name), ..] if !scope.is_open && !scope.variables.contains(&name) => {
                expression
                    .fail(format_args!("uses `variables.{name}`, which is not declared before it"))
                    .did_you_mean(words::nearest(name, scope.variables.iter().copied()));
            }
            [Name(name), ..] if !INPUTS.contains(&name) && BUILT_IN.split(' ').all(|known| known != name) => {
                expression
                    .fail(format_args!("uses `{name}`, which is not declared"))
                    .did_you_mean(words::nearest(name, INPUTS.iter().copied()));
            }
            _ => {}
        }
    }
}

fn member(expression: Field, owner: &str, name: &str, members: &[&str]) {
    if !members.contains(&name) {
        expression
            .fail(format_args!("uses `{name}`, which is not a field of `{owner}`"))
            .did_you_mean(words::nearest(name, members.iter().copied()));
    }
}
