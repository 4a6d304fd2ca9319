//! Reads an assignment such as `a.b[0]=c`, which `--set` takes and Flux makes of a `targetPath`.
//!
//! Follows `pkg/strvals/parser.go` in helm/helm.

use std::iter::Peekable;
use std::str::Chars;

use super::ValueStep;
use crate::yaml::{Node, Value};

/// Helm's own limits.
const MAX_INDEX: usize = 65_536;
const MAX_DEPTH: usize = 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// `true`, `false`, `null` and whole numbers get their types.
    Inferred,
    Strings,
}

/// Sets each value that the text assigns. The error is a clause that quotes nothing of the text.
pub fn assign(root: &mut Node, text: &str, typing: Typing) -> Result<(), &'static str> {
    let mut rest = text.chars().peekable();
    while rest.peek().is_some() {
        let path = read_path(&mut rest)?;
        *slot(root, &path) = read_value(&mut rest, typing)?;
    }
    Ok(())
}

/// Sets the value at a `targetPath` of a HelmRelease, as `ReplacePathValue` and
/// `ReplacePathLiteralValue` in fluxcd/pkg's `chartutil/values.go` do.
pub fn assign_at_target(
    root: &mut Node,
    path: &str,
    text: &str,
    is_literal: bool,
) -> Result<(), &'static str> {
    const QUOTES: [char; 2] = ['"', '\''];
    if is_literal {
        set_at(root, path, Node::unwritten(text))
    } else if QUOTES
        .iter()
        .any(|&quote| text.starts_with(quote) && text.ends_with(quote))
    {
        assign(
            root,
            &format!("{path}={}", text.trim_matches(QUOTES)),
            Typing::Strings,
        )
    } else {
        assign(root, &format!("{path}={text}"), Typing::Inferred)
    }
}

/// `path` is the left side of an assignment.
pub fn set_at(root: &mut Node, path: &str, value: Node) -> Result<(), &'static str> {
    let steps = read_path(&mut format!("{path}=").chars().peekable())?;
    *slot(root, &steps) = value;
    Ok(())
}

/// Reads up to one of `stops`, and returns that too. A backslash makes the next character plain.
fn read_until(rest: &mut Peekable<Chars>, stops: &str) -> (String, Option<char>) {
    let mut text = String::new();
    while let Some(next) = rest.next() {
        match next {
            '\\' => text.extend(rest.next()),
            stop if stops.contains(stop) => return (text, Some(stop)),
            plain => text.push(plain),
        }
    }
    (text, None)
}

fn read_path(rest: &mut Peekable<Chars>) -> Result<Vec<ValueStep>, &'static str> {
    let mut path = Vec::new();
    loop {
        let (key, stop) = read_until(rest, "=[,.");
        if !key.is_empty() {
            path.push(ValueStep::Key(key));
        }
        match stop {
            _ if path.is_empty() => return Err("a key is empty"),
            _ if path.len() > MAX_DEPTH => return Err("the path is too deep"),
            Some('=') => return Ok(path),
            Some('.') => {}
            Some('[') => match read_until(rest, "]").0.parse() {
                Ok(index) if index <= MAX_INDEX => path.push(ValueStep::Index(index)),
                _ => return Err("an index is no number within Helm's limit"),
            },
            _ => return Err("a comma ends the value, and what follows it is no `key=value`"),
        }
    }
}

fn read_value(rest: &mut Peekable<Chars>, typing: Typing) -> Result<Node, &'static str> {
    if rest.next_if_eq(&'{').is_none() {
        return Ok(typed(&read_until(rest, ",").0, typing));
    }
    let mut items = Vec::new();
    loop {
        let (item, stop) = read_until(rest, ",}");
        items.push(typed(&item, typing));
        match stop {
            Some(',') => {}
            Some(_) => break,
            None => return Err("a `{` starts a list, which has no end"),
        }
    }
    rest.next_if_eq(&',');
    Ok(Node::unwritten(items))
}

fn typed(text: &str, typing: Typing) -> Node {
    if typing == Typing::Strings {
        return Node::unwritten(text);
    }
    Node::unwritten(match (text.to_lowercase().as_str(), text.parse()) {
        ("true", _) => Value::Bool(true),
        ("false", _) => Value::Bool(false),
        ("null", _) => Value::Null,
        (_, Ok(number)) if text == "0" || !text.starts_with('0') => Value::Int(number),
        _ => text.into(),
    })
}

/// The node at the path, which is made if it is absent.
fn slot<'a>(root: &'a mut Node, path: &[ValueStep]) -> &'a mut Node {
    let mut node = root;
    for step in path {
        node = match step {
            ValueStep::Key(key) => node.or_insert(key, Value::Null),
            ValueStep::Index(index) => {
                if node.items().len() <= *index {
                    let mut items = node.items().to_vec();
                    items.resize(index + 1, Node::unwritten(Value::Null));
                    node.value = items.into();
                }
                &mut node.items_mut()[*index]
            }
        };
    }
    node
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::set::values::no_values;

    fn assigned(text: &str, typing: Typing) -> Result<serde_json::Value, &'static str> {
        let mut root = no_values();
        assign(&mut root, text, typing).map(|()| root.to_json())
    }

    /// Each answer is that of `helm template --set`.
    #[test]
    fn an_assignment_is_read_as_helm_reads_it() {
        let cases = [
            ("a.b=1", json!({"a": {"b": 1}})),
            (
                "a=007,b=TRUE,c=1.5",
                json!({"a": "007", "b": true, "c": "1.5"}),
            ),
            (r"a\.b=x\,y", json!({"a.b": "x,y"})),
            ("a={x,2},b=", json!({"a": ["x", 2], "b": ""})),
            ("a[1].b=x=y", json!({"a": [null, {"b": "x=y"}]})),
        ];
        for (text, expected) in cases {
            assert_eq!(assigned(text, Typing::Inferred), Ok(expected), "{text}");
        }
        assert_eq!(assigned("a=1", Typing::Strings), Ok(json!({"a": "1"})));
        for refused in ["a=x,y", "a={x", "a[x]=1", "a[70000]=1"] {
            assert!(assigned(refused, Typing::Inferred).is_err(), "{refused}");
        }
    }
}
