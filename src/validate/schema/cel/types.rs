//! Finds what is sure to keep a rule from compiling, and the least that the server will estimate it to cost.
//!
//! Whatever is not modelled has the type `Unknown` and costs nothing, so it never leads to a fault.

use kube_cel::cel::IdedExpr;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, Expr, SelectExpr, operators as op};

use super::cost;
use crate::base::wording;
use crate::cel::{self, Fault, Program, Type, library, tree};
use crate::kube::formats::pattern;
use crate::kube::manifest::is_envelope;
use crate::kube::target::Version;
use crate::validate::schema::document::{EMBEDDED, INT_OR_STRING, Schema};

/// The server has no estimate of the length of what `string()` gives, and so takes it to be endless.
const ENDLESS: u64 = u64::MAX;
/// Before this release the server counts nothing for reading a quantity.
const PARSING_COSTS_SINCE: Version = Version { minor: 30 };

pub struct Compiled {
    pub kind: Type,
    pub least_cost: u64,
    /// Whether the cost is from text whose length no bound in the schema limits.
    pub scans_endless_text: bool,
}

#[derive(Clone, Copy)]
struct Checked<'a> {
    kind: Type,
    least_cost: u64,
    schema: Option<Schema<'a>>,
    /// The most bytes or items that it can have, or zero if that is not known.
    size: u64,
    /// Whether it has `apiVersion`, `kind` and `metadata` without declaring them.
    is_resource: bool,
    /// Whether it is the object itself or its `metadata`, of which a rule sees only the name.
    is_root: bool,
}

impl<'a> Checked<'a> {
    fn of(kind: Type) -> Self {
        Self { kind, least_cost: 0, schema: None, size: 0, is_resource: false, is_root: false }
    }

    fn declared(schema: Schema<'a>) -> Self {
        let kind = match (schema.type_name(), schema.node["format"].text()) {
            _ if schema.node[INT_OR_STRING].is_true() => Type::Dyn,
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
        let size = if kind.is_open() { 0 } else { cost::largest(schema) };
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

pub fn check(
    program: &Program,
    schema: Schema,
    is_root: bool,
    old_is_optional: bool,
    version: Version,
) -> Result<Compiled, Fault> {
    library::check_release(program, |minor| version >= Version { minor })?;
    let mut this = Checked::declared(schema);
    this.is_resource |= is_root;
    this.is_root = is_root;
    let old = if old_is_optional { Checked::of(Type::Unknown) } else { this };
    let mut checker = Checker { variables: vec![("self", this), ("oldSelf", old)], version, has_endless_text: false };
    let Checked { kind, least_cost, .. } = checker.check(&program.root)?;
    Ok(Compiled { kind, least_cost, scans_endless_text: checker.has_endless_text && least_cost >= ENDLESS / 10 })
}

struct Checker<'a> {
    variables: Vec<(&'a str, Checked<'a>)>,
    version: Version,
    has_endless_text: bool,
}

impl<'a> Checker<'a> {
    fn check(&mut self, expr: &'a IdedExpr) -> Result<Checked<'a>, Fault> {
        match &expr.expr {
            Expr::Ident(name) => self.identifier(name),
            Expr::Select(select) => self.select(select),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(each) => self.comprehension(each),
            other => {
                let size = tree::string_literal(expr).map_or(0, |text| text.chars().count() as u64);
                let parts = self.with([], tree::operands(expr))?;
                Ok(Checked { size, ..Checked::of(Type::of_literal(other)) }.costing(total(&parts)))
            }
        }
    }

    fn with(
        &mut self,
        variables: impl IntoIterator<Item = (&'a str, Checked<'a>)>,
        exprs: impl IntoIterator<Item = &'a IdedExpr>,
    ) -> Result<Vec<Checked<'a>>, Fault> {
        let outer = self.variables.len();
        self.variables.extend(variables);
        let checked = exprs.into_iter().map(|expr| self.check(expr)).collect();
        self.variables.truncate(outer);
        checked
    }

    fn identifier(&self, name: &str) -> Result<Checked<'a>, Fault> {
        match self.variables.iter().rev().find(|(known, _)| *known == name) {
            Some((_, variable)) => Ok(variable.costing(1)),
            None if library::declares(name) => Ok(Checked::of(Type::Unknown)),
            None => Err(Fault::new(format!("`{name}` is not declared")).help("the value is called `self`")),
        }
    }

    fn select(&mut self, select: &'a SelectExpr) -> Result<Checked<'a>, Fault> {
        let (holder, name) = (self.check(&select.operand)?, cel::escape::property_name(select.field.trim_matches('`')));
        let field = match (holder.kind, holder.schema) {
            (Type::Object, _) if holder.is_resource && is_envelope(&name) => {
                Checked { is_root: holder.is_root && name == "metadata", ..Checked::of(Type::Unknown) }
            }
            (Type::Unknown, None) if holder.is_root && !matches!(&*name, "name" | "generateName") => {
                return Err(Fault::new(format!(
                    "of metadata, a rule sees `name` and `generateName`, and not `{name}`"
                )));
            }
            (Type::Object, Some(schema)) => Checked::declared(schema.property(&name).ok_or_else(|| {
                Fault::new(format!("the schema has no field `{name}` there"))
                    .did_you_mean(wording::nearest(&name, schema.property_names()))
            })?),
            (Type::Map | Type::Object | Type::Unknown | Type::Dyn | Type::OptionalDyn, _) => holder.member(),
            (other, _) => return Err(Fault::new(format!("it asks {} for a field, `{name}`", other.in_words()))),
        };
        Ok(if select.test {
            Checked::of(Type::Bool).costing(holder.least_cost)
        } else {
            field.costing(holder.least_cost)
        })
    }

    fn comprehension(&mut self, each: &'a ComprehensionExpr) -> Result<Checked<'a>, Fault> {
        let range = self.check(&each.iter_range)?;
        let item = match range.kind {
            Type::List => range.member(),
            Type::Map | Type::Unknown | Type::Dyn => Checked::of(Type::Unknown),
            other => return Err(Fault::new(format!("it loops over {}", other.in_words()))),
        };
        let so_far = Checked::of(self.check(&each.accu_init)?.kind);
        let variables = [(&*each.accu_var, so_far), (&*each.iter_var, item)];
        let each_time = total(&self.with(variables, [&each.loop_cond, &each.loop_step])?);
        let result = self.with(variables, [&each.result])?[0];
        Ok(result.costing(range.least_cost.saturating_add(range.size.saturating_mul(each_time))))
    }

    fn call(&mut self, call: &'a CallExpr) -> Result<Checked<'a>, Fault> {
        let name = call.func_name.as_str();
        let (variables, rest) = tree::as_macro(call).unwrap_or((Vec::new(), &call.args));
        let mut arguments = self.with([], call.target.as_deref())?;
        arguments.extend(self.with(variables.iter().map(|name| (*name, Checked::of(Type::Unknown))), rest)?);
        if let ("matches" | "find" | "findAll", Some(text)) = (name, call.args.last().and_then(tree::string_literal))
            && let Err(fault @ pattern::Fault::Invalid(_)) = pattern::translate(text)
        {
            return Err(Fault::new(format!("its pattern {fault}")));
        }
        let kind = cel::result_of(call, &arguments.iter().map(|argument| argument.kind).collect::<Vec<_>>())?;
        let result = match (name, arguments.as_slice()) {
            // The body of a macro may never run.
            _ if !variables.is_empty() => return Ok(Checked::of(kind)),
            (op::INDEX, [holder, _]) => holder.member(),
            ("string", [from]) if from.kind.is_scalar() => Checked { size: ENDLESS, ..Checked::of(kind) },
            (op::ADD, [left, right]) if kind == Type::String => {
                Checked { size: left.size.saturating_add(right.size), ..Checked::of(kind) }
            }
            _ => Checked::of(kind),
        };
        self.has_endless_text |= result.size == ENDLESS;
        Ok(result.costing(self.least_cost(call, &arguments, result)))
    }

    fn least_cost(&self, call: &CallExpr, arguments: &[Checked], result: Checked) -> u64 {
        let scan = |text: &Checked| text.size / 10;
        let own = match (call.func_name.as_str(), arguments) {
            (op::CONDITIONAL, [condition, yes, no]) => {
                return condition.least_cost.saturating_add(yes.least_cost.max(no.least_cost));
            }
            // Most releases count nothing for `matches(text, pattern)`.
            ("matches" | "find" | "findAll", [text, pattern, ..]) if call.target.is_some() => {
                scan(text).saturating_mul(pattern.size.div_ceil(4))
            }
            ("contains", [text, part]) => scan(text).saturating_mul(part.size.div_ceil(10)),
            ("startsWith" | "endsWith", [_, part]) => scan(part),
            ("lowerAscii" | "upperAscii" | "trim" | "substring" | "split" | "replace" | "url", [text, ..]) => {
                scan(text)
            }
            ("cidr" | "ip" | "isCIDR" | "isIP" | "isQuantity" | "isSemver" | "quantity" | "semver", [text, ..])
            | ("isCanonical" | "validate", [_, text])
                if self.version >= PARSING_COSTS_SINCE =>
            {
                scan(text)
            }
            (op::ADD, _) => scan(&result),
            (op::IN, [_, list]) if list.kind == Type::List => list.size,
            (op::EQUALS | op::NOT_EQUALS, [left, right]) if left.kind == Type::String => scan(left).min(scan(right)),
            (op::NOT_STRICTLY_FALSE, _) => 1,
            _ => 0,
        };
        total(arguments).saturating_add(own)
    }
}

fn total(parts: &[Checked]) -> u64 {
    parts.iter().fold(0, |sum, part| sum.saturating_add(part.least_cost))
}
