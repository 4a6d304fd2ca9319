//! Runs a parsed template.
//!
//! Follows Go's `text/template/exec.go`.

use std::sync::Arc;

use super::budget::admit_text;
use super::functions::{self, Evaluated};
use super::parse::{
    Branches, DOT, Directive, Operand, ParsedTemplate, Pipeline, Statement, TemplateTerm,
    undefined_variable,
};
use super::{Dict, Halt, MissingKey, StepBudget, TemplateDialect, TemplateValue};
use crate::base::wording;

/// Of blocks, and of templates that call each other.
const MAX_DEPTH: usize = 100;

pub fn execute(
    template: &ParsedTemplate,
    data: &TemplateValue,
    dialect: &TemplateDialect,
    budget: &StepBudget,
) -> Result<String, Halt> {
    let mut execution = Execution {
        template,
        dialect,
        budget,
        variables: vec![("$", data.clone()), (DOT, data.clone())],
        output: String::new(),
        depth: 0,
    };
    execution.run(&template.body)?;
    Ok(execution.output)
}

struct Execution<'a> {
    template: &'a ParsedTemplate<'a>,
    dialect: &'a TemplateDialect<'a>,
    budget: &'a StepBudget,
    /// The innermost comes last. Those of a calling template stay below, where the parser lets no
    /// name reach them.
    variables: Vec<(&'a str, TemplateValue)>,
    output: String,
    depth: usize,
}

#[derive(PartialEq, Eq)]
enum ControlFlow {
    Next,
    Break,
    Continue,
}

/// Turns the refusal of a budget into a halt.
fn afford(is_paid: bool) -> Result<(), Halt> {
    if is_paid {
        Ok(())
    } else {
        Err(Halt::UnknownOutput)
    }
}

impl<'a> Execution<'a> {
    fn run(&mut self, statements: &'a [Statement<'a>]) -> Result<ControlFlow, Halt> {
        afford(self.depth < MAX_DEPTH && self.budget.spend(1))?;
        self.depth += 1;
        let scope = self.variables.len();
        let mut flow = ControlFlow::Next;
        for statement in statements {
            match statement {
                Statement::Text(text) => self.write(text)?,
                Statement::Action(directive, action) => {
                    flow = self.obey(directive).map_err(|halt| halt.within(action))?;
                }
            }
            if flow != ControlFlow::Next {
                break;
            }
        }
        self.variables.truncate(scope);
        self.depth -= 1;
        Ok(flow)
    }

    fn write(&mut self, text: &str) -> Result<(), Halt> {
        afford(self.budget.spend_on_text(text))?;
        admit_text(self.output.len() + text.len())?;
        self.output.push_str(text);
        Ok(())
    }

    fn obey(&mut self, directive: &'a Directive<'a>) -> Result<ControlFlow, Halt> {
        let scope = self.variables.len();
        let flow = match directive {
            Directive::Print(pipeline) => {
                let value = self.pipeline(pipeline)?;
                if pipeline.variables.is_empty() {
                    afford(self.budget.spend_on_value(&value))?;
                    match value {
                        TemplateValue::Nil => self.write("<no value>")?,
                        _ => self.write(&value.printed())?,
                    }
                }
                return Ok(ControlFlow::Next);
            }
            Directive::If(branches) | Directive::With(branches) => {
                let value = self.pipeline(&branches.pipeline)?;
                if value.truth()? {
                    if matches!(directive, Directive::With(_)) {
                        self.variables.push((DOT, value));
                    }
                    self.run(&branches.body)?
                } else {
                    self.run(&branches.otherwise)?
                }
            }
            Directive::Range(branches) => self.range(branches)?,
            Directive::Template(name, data) => {
                let Some(body) = self.template.definitions.get(name) else {
                    return Err(Halt::fails(format!("no template `{name}` is defined")));
                };
                let data = match data {
                    Some(pipeline) => self.pipeline(pipeline)?,
                    None => TemplateValue::Nil,
                };
                self.variables.extend([("$", data.clone()), (DOT, data)]);
                self.run(body)?
            }
            Directive::Break => ControlFlow::Break,
            Directive::Continue => ControlFlow::Continue,
        };
        self.variables.truncate(scope);
        Ok(flow)
    }

    fn range(&mut self, branches: &'a Branches<'a>) -> Result<ControlFlow, Halt> {
        let ranged = self.pipeline(&branches.pipeline)?;
        let rounds: Box<dyn Iterator<Item = (TemplateValue, TemplateValue)>> = match &ranged {
            TemplateValue::Nil => Box::new(std::iter::empty()),
            TemplateValue::Int(count) => Box::new((0..*count).map(|at| (at.into(), at.into()))),
            TemplateValue::List(items) => {
                Box::new((0..).map(TemplateValue::Int).zip(items.iter().cloned()))
            }
            TemplateValue::Map(dict) if dict.is_open => return Err(Halt::UnknownOutput),
            TemplateValue::Map(dict) => Box::new(
                dict.entries
                    .iter()
                    .map(|(key, item)| (key.as_str().into(), item.clone())),
            ),
            other => return Err(functions::blame("range", other.is_not("a list or a map"))),
        };
        let mut is_empty = true;
        for (key, item) in rounds {
            is_empty = false;
            afford(self.budget.spend_on_value(&key))?;
            let names = branches.pipeline.variables.iter().rev();
            for (name, value) in names.zip([item.clone(), key]) {
                *self.variable(name)? = value;
            }
            self.variables.push((DOT, item));
            let flow = self.run(&branches.body)?;
            self.variables.pop();
            if flow == ControlFlow::Break {
                break;
            }
        }
        if is_empty {
            self.run(&branches.otherwise)
        } else {
            Ok(ControlFlow::Next)
        }
    }

    fn variable(&mut self, name: &str) -> Result<&mut TemplateValue, Halt> {
        afford(self.budget.spend(1 + self.variables.len() / 16))?;
        let found = self.variables.iter_mut().rfind(|(own, _)| *own == name);
        found
            .map(|(_, value)| value)
            .ok_or_else(|| undefined_variable(name))
    }

    fn pipeline(&mut self, pipeline: &'a Pipeline<'a>) -> Evaluated {
        let mut piped = None;
        for command in &pipeline.commands {
            piped = Some(self.operand(&command[0], &command[1..], piped)?);
        }
        let value = piped.unwrap_or(TemplateValue::Nil);
        for name in &pipeline.variables {
            if pipeline.assigns {
                *self.variable(name)? = value.clone();
            } else {
                self.variables.push((name, value.clone()));
            }
        }
        Ok(value)
    }

    fn operand(
        &mut self,
        operand: &'a Operand<'a>,
        arguments: &'a [Operand<'a>],
        piped: Option<TemplateValue>,
    ) -> Evaluated {
        afford(self.budget.spend(1 + operand.fields.len()))?;
        let has_arguments = !arguments.is_empty() || piped.is_some();
        let base = match &operand.term {
            TemplateTerm::Function(name) if operand.fields.is_empty() => {
                return self.call(name, arguments, piped);
            }
            TemplateTerm::Function(name) => self.call(name, &[], None)?,
            TemplateTerm::Literal(value) => value.clone(),
            TemplateTerm::Variable(name) => self.variable(name)?.clone(),
            TemplateTerm::Group(pipeline) => self.pipeline(pipeline)?,
        };
        let value = self.fields(base, &operand.fields)?;
        // Go does not look at the arguments of a field whose map is absent.
        let may_be_absent = !operand.fields.is_empty()
            && matches!(value, TemplateValue::Nil | TemplateValue::Unknown);
        if has_arguments && !may_be_absent {
            return Err(Halt::fails(
                "this action gives arguments to a value that is no function",
            ));
        }
        Ok(value)
    }

    fn fields(&self, mut value: TemplateValue, fields: &[&str]) -> Evaluated {
        let missing_key = self.dialect.missing_key;
        // Go reads on through a key that is absent, but not through one that holds a null.
        let mut is_null = false;
        for field in fields {
            value = match &value {
                TemplateValue::Unknown => return Ok(value),
                TemplateValue::Nil if !is_null && missing_key != MissingKey::Error => {
                    return Ok(value);
                }
                TemplateValue::Map(dict) => match (dict.get(field), missing_key) {
                    (Some(found), _) => found.clone(),
                    (None, MissingKey::Invalid) => return Ok(TemplateValue::Nil),
                    (None, MissingKey::Zero) => dict.zero(),
                    (None, MissingKey::Error) => return Err(lacks_key(dict, field)),
                },
                other => {
                    let message = format!("`.{field}` needs a map, and gets {}", other.type_name());
                    return Err(Halt::fails(message));
                }
            };
            is_null = true;
        }
        Ok(value)
    }

    fn call(
        &mut self,
        name: &str,
        operands: &'a [Operand<'a>],
        piped: Option<TemplateValue>,
    ) -> Evaluated {
        if let Some((_, value)) = self.dialect.constants.iter().find(|(own, _)| *own == name) {
            return Ok(value.clone());
        }
        let stops_at = match name {
            "and" => Some(false),
            "or" => Some(true),
            _ => None,
        };
        let mut arguments = Vec::new();
        for (position, operand) in operands.iter().enumerate() {
            let value = self.operand(operand, &[], None)?;
            if value == TemplateValue::Nil
                && functions::takes_map_at(name, position)
                && self.is_null_field(operand)?
            {
                let halt = value
                    .is_not("a map")
                    .help("put it in parentheses, to make it an empty map");
                return Err(functions::blame(name, halt));
            }
            let is_last = position + 1 == operands.len() && piped.is_none();
            if stops_at.is_some() && !is_last {
                match value.truth() {
                    Ok(truth) if Some(truth) == stops_at => return Ok(value),
                    Ok(_) => {}
                    Err(_) => return Ok(TemplateValue::Unknown),
                }
            }
            arguments.push(value);
        }
        arguments.extend(piped);
        if let (Some(_), Some(last)) = (stops_at, arguments.last()) {
            return Ok(last.clone());
        }
        afford(arguments.iter().all(|it| self.budget.spend_on_value(it)))?;
        let value = match functions::call(name, &arguments, self.dialect, self.budget) {
            Err(Halt::UnknownValue) => TemplateValue::Unknown,
            other => other?,
        };
        afford(self.budget.spend_on_value(&value))?;
        if functions::changes_first_argument(name)
            && let Some(TemplateValue::Map(changed)) = arguments.first()
        {
            self.replace_everywhere(changed, &value)?;
        }
        Ok(value)
    }

    /// Go takes an absent field as an empty map, but not one that holds a null.
    fn is_null_field(&mut self, operand: &Operand) -> Result<bool, Halt> {
        let (TemplateTerm::Variable(name), [above @ .., last]) =
            (&operand.term, &operand.fields[..])
        else {
            return Ok(false);
        };
        let base = self.variable(name)?.clone();
        let TemplateValue::Map(holder) = self.fields(base, above)? else {
            return Ok(false);
        };
        Ok(holder.get(last).is_some() || self.dialect.missing_key == MissingKey::Zero)
    }

    /// Go's maps are references, so each variable that holds the map sees the change.
    fn replace_everywhere(&mut self, old: &Arc<Dict>, new: &TemplateValue) -> Result<(), Halt> {
        for (_, value) in &mut self.variables {
            if matches!(value, TemplateValue::Map(dict) if Arc::ptr_eq(dict, old)) {
                *value = new.clone();
            } else if !self.budget.spend_on_value(value) || holds(value, old) {
                return Err(Halt::UnknownOutput);
            }
        }
        Ok(())
    }
}

fn holds(value: &TemplateValue, wanted: &Arc<Dict>) -> bool {
    match value {
        TemplateValue::List(items) => items.iter().any(|item| holds(item, wanted)),
        TemplateValue::Map(dict) => {
            Arc::ptr_eq(dict, wanted) || dict.entries.values().any(|item| holds(item, wanted))
        }
        _ => false,
    }
}

fn lacks_key(dict: &Dict, key: &str) -> Halt {
    let help = match wording::nearest(key, dict.entries.keys().map(String::as_str)) {
        Some(meant) => wording::did_you_mean(meant),
        None => "give it a value, or read it with `index`, which allows an absent key".to_owned(),
    };
    Halt::fails(format!("there is no key `{key}`")).help(help)
}
