//! Calls a library function. Most come from `kube-cel`; those in which it differs from the API
//! server are written here.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr};
use kube_cel::cel::objects::Opaque;
use kube_cel::cel::{Context, ExecutionError, IdedExpr, Value};

use super::convert::{self, not_convertible};
use super::formats::{NamedFormat, is_kept_exactly, is_strict_cidr};
use super::lists::sum;
use super::optional::{as_optional, optional};
use super::strings;
use super::{EvalError, EvalResult, StepBudget, unsupported};
use crate::base::panics::catch_panic;
use crate::cel::library::is_listed;
use crate::kube::formats::pattern::{self, PatternError};
use crate::kube::formats::quantity::is_quantity;
use crate::kube::formats::url::Url;

/// A pattern that is not a literal may have to be compiled again at every call.
const COMPILE_STEPS: usize = 20_000;

/// Functions that need a string. An int-or-string field passes the type checker, and fails here if
/// it holds an integer.
const TAKE_TEXT: &str = "charAt cidr contains endsWith find findAll ip isCIDR isIP isQuantity isSemver isURL lowerAscii \
    matches quantity replace semver size split startsWith substring trim upperAscii url";

pub struct Call<'a> {
    pub name: &'a str,
    /// For a method, the first is its receiver.
    pub arguments: Vec<Value>,
    pub is_method: bool,
    pub has_literal_argument: bool,
}

#[derive(Debug, PartialEq, Eq)]
struct WrittenUrl {
    parts: Url,
    /// The text after the scheme. It includes the user and the fragment, which count when two URLs
    /// are compared.
    after_scheme: String,
}

impl Opaque for WrittenUrl {
    fn runtime_type_name(&self) -> &'static str {
        "kubernetes.URL"
    }
}

pub fn call(call: &Call, budget: &mut StepBudget) -> EvalResult {
    let name = call.name;
    match (name, call.arguments.as_slice()) {
        ("size", [Value::List(items)]) => return Ok(Value::Int(items.len() as i64)),
        ("size", [Value::Map(map)]) => return Ok(Value::Int(map.map.len() as i64)),
        ("hasValue" | "value", [value]) => {
            let inner = as_optional(value).ok_or_else(|| unsupported(name))?;
            if name == "hasValue" {
                return Ok(inner.is_some().into());
            }
            return inner.cloned().ok_or_else(|| {
                EvalError::Runtime("it takes the value of something that is not set".into())
            });
        }
        _ => pay(call, budget)?,
    }
    match (name, call.arguments.as_slice()) {
        (_, [Value::Int(_), ..]) | ("contains" | "startsWith" | "endsWith", [_, Value::Int(_)])
            if is_listed(TAKE_TEXT, name) =>
        {
            Err(EvalError::Runtime(format!("{name}() is given a number")))
        }
        (_, [Value::String(text), rest @ ..])
            if let Some(outcome) = strings::method(name, text, rest) =>
        {
            outcome
        }
        (_, [value]) if let Some(outcome) = convert::to(name, value) => outcome,
        (
            "matches" | "find" | "findAll",
            [Value::String(text), Value::String(pattern), limit @ ..],
        ) => {
            budget.spend(if call.has_literal_argument {
                0
            } else {
                COMPILE_STEPS
            })?;
            search(name, text, pattern, strings::limit(limit), budget)
        }
        ("sum", [Value::List(items)]) => sum(items),
        ("min" | "max", [Value::List(items)]) if items.is_empty() => Err(EvalError::Runtime(
            format!("it takes the {name} of an empty list"),
        )),
        ("isQuantity", [Value::String(text)]) => Ok(is_quantity(text).into()),
        ("quantity", [Value::String(text)]) if !is_quantity(text) => Err(not_convertible(name)),
        ("quantity", [Value::String(text)]) if !is_kept_exactly(text) => {
            Err(unsupported("so large or fine a quantity"))
        }
        // The crate would order versions by what follows the `+`.
        ("semver", [Value::String(text)]) if let Some((version, _)) = text.split_once('+') => {
            from_library(call).and_then(|_| {
                from_library(&Call {
                    arguments: vec![version.into()],
                    ..*call
                })
            })
        }
        ("isCIDR", [Value::String(text)]) => Ok(is_strict_cidr(text).into()),
        ("cidr", [Value::String(text)]) if !is_strict_cidr(text) => Err(not_convertible(name)),
        ("format.named", [Value::String(name)]) => Ok(optional(NamedFormat::named(name))),
        (_, []) if let Some(format) = name.strip_prefix("format.").and_then(NamedFormat::named) => {
            Ok(format)
        }
        ("validate", [Value::Opaque(opaque), Value::String(text)]) => opaque
            .downcast_ref::<NamedFormat>()
            .map(|format| format.validate(text))
            .ok_or_else(|| unsupported(name)),
        ("dyn", [value]) => Ok(value.clone()),
        ("optional.of", [value]) => Ok(optional(Some(value.clone()))),
        ("type", [value]) => type_of(value),
        ("isURL", [Value::String(text)]) => Ok(Url::parse(text).is_some().into()),
        ("url", [Value::String(text)]) => match Url::parse(text) {
            Some(parts) => Ok(Value::Opaque(Arc::new(WrittenUrl {
                after_scheme: text[parts.scheme.len()..].into(),
                parts,
            }))),
            None => Err(not_convertible(name)),
        },
        (_, [Value::Opaque(opaque)]) if let Some(url) = opaque.downcast_ref::<WrittenUrl>() => {
            url_part(name, &url.parts)
        }
        // The crates would ignore the last argument, which is a time zone or the flag that
        // normalises a version.
        ("semver" | "isSemver", [_, _]) | (_, [Value::Timestamp(_), _]) => Err(unsupported(name)),
        (_, [Value::Timestamp(time)]) if name.starts_with("get") => from_library(&Call {
            arguments: vec![Value::Timestamp(time.to_utc().fixed_offset())],
            ..*call
        }),
        // The server's answer depends on how it happens to store the quantity: `1.5Gi` is not an
        // integer there.
        ("isInteger" | "asInteger" | "asApproximateFloat", [_]) => Err(unsupported(name)),
        _ => from_library(call),
    }
}

/// Spends in advance for the most that the call can read or build.
fn pay(call: &Call, budget: &mut StepBudget) -> Result<(), EvalError> {
    let sizes = call
        .arguments
        .iter()
        .map(|argument| budget.read(argument))
        .collect::<Result<Vec<_>, _>>()?;
    let first = sizes.first().copied().unwrap_or_default();
    let last = sizes.last().copied().unwrap_or_default();
    budget.spend(match (call.name, call.arguments.as_slice()) {
        ("lists.range", [Value::Int(count)]) => usize::try_from(*count).unwrap_or_default(),
        ("replace", [_, _, _, ..]) => first.saturating_mul(sizes[2] * 16),
        ("split" | "findAll", _) => first * 16,
        ("join" | "distinct" | "indexOf" | "lastIndexOf", _) => first.saturating_mul(last),
        (name, _) if name.starts_with("sets.") => first.saturating_mul(last),
        _ => 0,
    })
}

fn search(
    name: &str,
    text: &str,
    pattern: &str,
    limit: usize,
    budget: &mut StepBudget,
) -> EvalResult {
    let compiled = pattern::compile(pattern);
    let pattern = pattern::runnable(&compiled, text).map_err(|problem| match problem {
        PatternError::Invalid(_) => EvalError::Runtime(format!("its pattern {problem}")),
        PatternError::Unsupported => unsupported("its pattern"),
        PatternError::TooCostly => EvalError::OverBudget,
    })?;
    let price = pattern.cost / 256;
    budget.spend(price)?;
    let mut found = pattern.regex.find_iter(text).map(|found| found.as_str());
    match name {
        "matches" => Ok(found.next().is_some().into()),
        "find" => Ok(found.next().unwrap_or_default().into()),
        _ => {
            let paid = found
                .take(limit)
                .map(|text| budget.spend(price).map(|()| text));
            Ok(paid.collect::<Result<Vec<_>, _>>()?.into())
        }
    }
}

pub fn type_named(name: &str) -> Value {
    Value::Function(Arc::new(name.into()), None)
}

fn type_of(value: &Value) -> EvalResult {
    Ok(type_named(match value {
        Value::Bool(_) => "bool",
        Value::Bytes(_) => "bytes",
        Value::Float(_) => "double",
        Value::Function(..) => "type",
        Value::Int(_) => "int",
        Value::List(_) => "list",
        Value::Null => "null_type",
        Value::String(_) => "string",
        Value::UInt(_) => "uint",
        _ => return Err(unsupported("type() of this value")),
    }))
}

fn url_part(name: &str, url: &Url) -> EvalResult {
    Ok(match name {
        "getScheme" => url.scheme.as_str().into(),
        "getHost" => url.host.as_str().into(),
        "getHostname" => url.hostname_and_port().0.into(),
        "getPort" => url.hostname_and_port().1.into(),
        "getEscapedPath" => url.escaped_path().into(),
        "getQuery" => {
            let mut query: HashMap<String, Vec<String>> = HashMap::new();
            for (key, value) in url.query_pairs() {
                query.entry(key).or_default().push(value);
            }
            query.into()
        }
        _ => return Err(unsupported(name)),
    })
}

fn from_library(call: &Call) -> EvalResult {
    static LIBRARY: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());
    let result = catch_panic(|| {
        let mut scope = LIBRARY.new_inner_scope();
        let mut args = Vec::new();
        for (number, argument) in call.arguments.iter().enumerate() {
            scope.add_variable_from_value(number.to_string(), argument.clone());
            args.push(IdedExpr {
                id: 0,
                expr: Expr::Ident(number.to_string()),
            });
        }
        let target = if call.is_method {
            Some(Box::new(args.remove(0)))
        } else {
            None
        };
        let expr = Expr::Call(CallExpr {
            func_name: call.name.into(),
            target,
            args,
        });
        scope.resolve(&IdedExpr { id: 0, expr })
    });
    match (result, call.name, call.arguments.as_slice()) {
        (Some(Ok(value)), ..) => Ok(value),
        (
            Some(Err(ExecutionError::FunctionError { .. })),
            "int" | "double" | "ip" | "semver",
            [Value::String(_)],
        ) => Err(not_convertible(call.name)),
        (
            Some(Err(ExecutionError::FunctionError { .. })),
            "substring" | "charAt",
            [Value::String(_), ..],
        ) => Err(EvalError::Runtime(format!(
            "{}() reaches past the end of the text",
            call.name
        ))),
        _ => Err(EvalError::Unsupported(format!(
            "this use of {}()",
            call.name
        ))),
    }
}
