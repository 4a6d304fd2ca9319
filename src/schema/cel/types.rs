//! Finds what is sure to keep a rule from compiling, and the least that the server will estimate it to cost.
//!
//! Whatever is not modelled has the type `Unknown` and costs nothing, so it never leads to a fault.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, Expr, LiteralValue, SelectExpr, operators as op};

use super::eval::{TYPE_NAMES, is_two_variable_macro};
use super::parse::{Program, operands};
use super::{cost, value};
use crate::schema::document::{EMBEDDED, INT_OR_STRING, Schema};
use crate::schema::pattern::{self, Fault};
use crate::words;

const LIBRARIES: &str = "base64 cel format google ip kubernetes lists math net optional optional_type sets strings";
/// Functions whose result is known, by its type. A name that is a slip for one of these is no function at all.
const FUNCTIONS: [(Type, &str); 4] = [
    (Type::Bool, "contains endsWith hasValue isCIDR isIP isQuantity isSemver isSorted isURL matches startsWith"),
    (Type::Int, "indexOf int lastIndexOf size"),
    (Type::String, "charAt join lowerAscii replace string substring trim upperAscii"),
    (Type::Unknown, "all exists exists_one filter has orValue split"),
];
/// Functions of other languages, which CEL lacks.
const FOREIGN: &str = "isEmpty len length match toLowerCase toString toUpperCase";
/// Real functions that are spelt much like one above.
const NEAR_NAMES: &str = "cidr containsIP existsOne ip isInf isMask quantity semver sign sort uint url value";
const STRING_METHODS: &str =
    "charAt contains endsWith lowerAscii matches replace size split startsWith substring trim upperAscii";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unknown,
    Null,
    Bool,
    Int,
    Double,
    String,
    List,
    Map,
    Object,
}

#[derive(Clone, Copy)]
pub struct Checked<'a> {
    pub kind: Type,
    pub least_cost: u64,
    schema: Option<Schema<'a>>,
    /// The most bytes or items that it can have, or zero if that is not known.
    size: u64,
    /// Whether it has `apiVersion`, `kind` and `metadata` without declaring them.
    is_resource: bool,
    /// Whether it is the object itself or its `metadata`, of which a rule sees only the name.
    is_root: bool,
}

impl Type {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Unknown => "a value",
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Int => "an integer",
            Self::Double => "a double",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "a map",
            Self::Object => "an object",
        }
    }
}

impl<'a> Checked<'a> {
    fn of(kind: Type) -> Self {
        Self { kind, least_cost: 0, schema: None, size: 0, is_resource: false, is_root: false }
    }

    fn declared(schema: Schema<'a>) -> Self {
        let kind = match (schema.type_name(), schema.node["format"].text()) {
            _ if schema.node[INT_OR_STRING].is_true() => Type::Unknown,
            ("string", "byte" | "date" | "date-time" | "duration") => Type::Unknown,
            ("string", _) => Type::String,
            ("boolean", _) => Type::Bool,
            ("integer", _) => Type::Int,
            ("number", _) => Type::Double,
            ("array", _) => Type::List,
            ("object", _) if schema.values().is_some() => Type::Map,
            ("object", _) => Type::Object,
            _ => Type::Unknown,
        };
        let size = if kind == Type::Unknown { 0 } else { cost::largest(schema) };
        Self { schema: Some(schema), size, is_resource: schema.node[EMBEDDED].is_true(), ..Self::of(kind) }
    }

    fn member(self) -> Self {
        let schema =
            self.schema.and_then(|schema| if self.kind == Type::List { Some(schema.items()) } else { schema.values() });
        schema.map_or(Self::of(Type::Unknown), Self::declared)
    }

    fn costing(self, least_cost: u64) -> Self {
        Self { least_cost, ..self }
    }
}

pub fn check<'a>(
    program: &'a Program,
    schema: Schema<'a>,
    is_root: bool,
    old_is_optional: bool,
) -> Result<Checked<'a>, String> {
    let mut this = Checked::declared(schema);
    this.is_resource |= is_root;
    this.is_root = is_root;
    let old = if old_is_optional { Checked::of(Type::Unknown) } else { this };
    Checker { variables: vec![("self", this), ("oldSelf", old)] }.check(&program.root)
}

struct Checker<'a> {
    variables: Vec<(&'a str, Checked<'a>)>,
}

impl<'a> Checker<'a> {
    fn check(&mut self, expr: &'a IdedExpr) -> Result<Checked<'a>, String> {
        let kind = match &expr.expr {
            Expr::Ident(name) => return self.identifier(name),
            Expr::Select(select) => return self.select(select),
            Expr::Call(call) => return self.call(call),
            Expr::Comprehension(each) => return self.comprehension(each),
            Expr::Literal(LiteralValue::String(text)) => {
                return Ok(Checked { size: text.inner().chars().count() as u64, ..Checked::of(Type::String) });
            }
            Expr::Literal(LiteralValue::Boolean(_)) => Type::Bool,
            Expr::Literal(LiteralValue::Int(_)) => Type::Int,
            Expr::Literal(LiteralValue::Double(_)) => Type::Double,
            Expr::Literal(LiteralValue::Null) => Type::Null,
            Expr::List(_) => Type::List,
            Expr::Map(_) => Type::Map,
            _ => Type::Unknown,
        };
        let parts = operands(expr).into_iter().map(|part| self.check(part)).collect::<Result<Vec<_>, _>>()?;
        Ok(Checked::of(kind).costing(total(&parts)))
    }

    fn identifier(&self, name: &str) -> Result<Checked<'a>, String> {
        match self.variables.iter().rev().find(|(known, _)| *known == name) {
            Some((_, variable)) => Ok(variable.costing(1)),
            None if TYPE_NAMES.contains(&name) || lists(LIBRARIES, name) || name.starts_with('.') => {
                Ok(Checked::of(Type::Unknown))
            }
            None => Err(format!("{name} is not declared; the value is called self")),
        }
    }

    fn select(&mut self, select: &'a SelectExpr) -> Result<Checked<'a>, String> {
        let (holder, name) = (self.check(&select.operand)?, value::property_name(&select.field));
        let field = match (holder.kind, holder.schema) {
            (Type::Object, _) if holder.is_resource && matches!(&*name, "apiVersion" | "kind" | "metadata") => {
                Checked { is_root: holder.is_root && name == "metadata", ..Checked::of(Type::Unknown) }
            }
            (Type::Unknown, None) if holder.is_root && !matches!(&*name, "name" | "generateName") => {
                return Err(format!("of metadata, a rule sees name and generateName, and not {name}"));
            }
            (Type::Object, Some(schema)) => Checked::declared(schema.property(&name).ok_or_else(|| {
                let meant = words::nearest(&name, schema.property_names());
                let hint = meant.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default();
                format!("the schema has no field {name} there{hint}")
            })?),
            (Type::Map | Type::Object | Type::Unknown, _) => holder.member(),
            (other, _) => return Err(format!("it asks {} for a field, {name}", other.in_words())),
        };
        Ok(if select.test {
            Checked::of(Type::Bool).costing(holder.least_cost)
        } else {
            field.costing(holder.least_cost)
        })
    }

    fn comprehension(&mut self, each: &'a ComprehensionExpr) -> Result<Checked<'a>, String> {
        let range = self.check(&each.iter_range)?;
        let item = match range.kind {
            Type::List => range.member(),
            Type::Map | Type::Unknown => Checked::of(Type::Unknown),
            other => return Err(format!("it loops over {}", other.in_words())),
        };
        let so_far = Checked::of(self.check(&each.accu_init)?.kind);
        let outer = self.variables.len();
        self.variables.extend([(&*each.accu_var, so_far), (&*each.iter_var, item)]);
        let each_time = total(&[self.check(&each.loop_cond)?, self.check(&each.loop_step)?]);
        let result = self.check(&each.result)?;
        self.variables.truncate(outer);
        Ok(result.costing(range.least_cost.saturating_add(range.size.saturating_mul(each_time))))
    }

    fn call(&mut self, call: &'a CallExpr) -> Result<Checked<'a>, String> {
        let name = call.func_name.as_str();
        let target = call.target.as_deref().map(|target| self.check(target)).transpose()?;
        // A macro that the parser does not expand takes its variables as arguments.
        let binds = is_two_variable_macro(name) || lists("bind optFlatMap optMap sortBy transformMapEntry", name);
        if binds && target.is_some() {
            return Ok(Checked::of(Type::Unknown));
        }
        let arguments = call.args.iter().map(|argument| self.check(argument));
        let arguments = target.map(Ok).into_iter().chain(arguments).collect::<Result<Vec<_>, _>>()?;
        if let ("matches" | "find" | "findAll", Some(Expr::Literal(LiteralValue::String(text)))) =
            (name, call.args.last().map(|last| &last.expr))
            && let Err(fault @ Fault::Invalid(_)) = pattern::translate(text.inner())
        {
            return Err(format!("its pattern {fault}"));
        }
        if let Some(target) = target.filter(|target| matches!(target.kind, Type::Bool | Type::Int | Type::Double))
            && lists(STRING_METHODS, name)
        {
            return Err(format!("it calls {name} on {}", target.kind.in_words()));
        }
        let result = if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            Checked::of(function(name)?)
        } else {
            operator(name, &arguments)?
        };
        Ok(result.costing(least_cost(name, &arguments)))
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

fn total(parts: &[Checked]) -> u64 {
    parts.iter().fold(0, |sum, part| sum.saturating_add(part.least_cost))
}

fn function(name: &str) -> Result<Type, String> {
    if let Some((kind, _)) = FUNCTIONS.iter().find(|(_, names)| lists(names, name)) {
        return Ok(*kind);
    }
    match words::nearest(name, FUNCTIONS.iter().flat_map(|(_, names)| names.split(' '))) {
        Some(meant) if !lists(NEAR_NAMES, name) => Err(format!("there is no function {name}; did you mean {meant}?")),
        _ if lists(FOREIGN, name) => Err(format!("there is no function {name}")),
        _ => Ok(Type::Unknown),
    }
}

fn operator<'a>(name: &str, operands: &[Checked<'a>]) -> Result<Checked<'a>, String> {
    let is_number = |kind| matches!(kind, Type::Int | Type::Double);
    let conditions = match name {
        op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT => operands,
        op::CONDITIONAL => &operands[..1],
        _ => &[],
    };
    if let Some(odd) = conditions.iter().find(|operand| !matches!(operand.kind, Type::Bool | Type::Unknown)) {
        return Err(format!("it uses {} as a condition", odd.kind.in_words()));
    }
    let same = |left: Type, right: Type, verb: &str| match (left, right) {
        (Type::Unknown, _) | (_, Type::Unknown) | (Type::Object, Type::Null) | (Type::Null, Type::Object) => {
            Ok(Type::Unknown)
        }
        _ if left == right => Ok(left),
        _ => Err(format!("it {verb} {} with {}", left.in_words(), right.in_words())),
    };
    Ok(Checked::of(match (name, operands) {
        (op::CONDITIONAL, [_, yes, no]) if yes.kind != Type::Null && no.kind != Type::Null => {
            same(yes.kind, no.kind, "alternates")?
        }
        (op::INDEX, [holder, _]) => return Ok(holder.member()),
        (op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS, [left, right])
            if is_number(left.kind) && is_number(right.kind) =>
        {
            Type::Bool
        }
        (
            op::EQUALS | op::NOT_EQUALS | op::LESS | op::LESS_EQUALS | op::GREATER | op::GREATER_EQUALS,
            [left, right],
        ) => same(left.kind, right.kind, "compares").and(Ok(Type::Bool))?,
        (op::ADD | op::SUBSTRACT | op::MULTIPLY | op::DIVIDE | op::MODULO, [left, right]) => {
            same(left.kind, right.kind, "combines")?
        }
        (op::LOGICAL_AND | op::LOGICAL_OR | op::LOGICAL_NOT | op::IN, _) => Type::Bool,
        _ => Type::Unknown,
    }))
}

fn least_cost(name: &str, arguments: &[Checked]) -> u64 {
    let scan = |text: &Checked| text.size / 10;
    let own = match (name, arguments) {
        (op::CONDITIONAL, [condition, yes, no]) => {
            return condition.least_cost.saturating_add(yes.least_cost.max(no.least_cost));
        }
        ("matches" | "find" | "findAll", [text, pattern, ..]) => scan(text).saturating_mul(pattern.size.div_ceil(4)),
        ("contains", [text, part]) => scan(text).saturating_mul(part.size.div_ceil(10)),
        ("startsWith" | "endsWith", [_, part]) => scan(part),
        ("lowerAscii" | "upperAscii" | "trim" | "substring" | "split" | "replace", [text, ..]) => scan(text),
        (op::IN, [_, list]) if list.kind == Type::List => list.size,
        (op::EQUALS | op::NOT_EQUALS, [left, right]) if left.kind == Type::String => scan(left).min(scan(right)),
        (op::NOT_STRICTLY_FALSE, _) => 1,
        _ => 0,
    };
    total(arguments).saturating_add(own)
}
