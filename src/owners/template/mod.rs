//! Evaluates Go templates with Sprig's functions, on data that may be known only in part.
//!
//! Follows Go's `text/template`. The result is text, a failure that Go would have too, or unknown.
//! An unknown value that is only printed becomes [`STAND_IN`](super::STAND_IN).

mod budget;
mod execute;
mod functions;
mod lex;
mod parse;
mod print;
mod serialize;
mod value;

use std::ops::Range;

pub use budget::StepBudget;
pub use functions::{Evaluated, TemplateFunction, exactly, slug};
pub use serialize::{from_yaml, to_yaml};
pub use value::{Dict, TemplateValue};

/// How a controller sets Go's engine up.
#[derive(Clone, Copy)]
pub struct TemplateDialect<'a> {
    pub delimiters: [&'a str; 2],
    pub missing_key: MissingKey,
    /// The controller's own functions. They come before Sprig's.
    pub functions: &'a [(&'a str, TemplateFunction)],
    /// Functions that take no argument, with the value of each.
    pub constants: &'a [(&'a str, TemplateValue)],
    /// The functions of Sprig that it lacks.
    pub withheld: &'a [&'a str],
}

/// What `.key` gives where a map has no such key: Go's option `missingkey`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissingKey {
    Invalid,
    Zero,
    Error,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Expansion {
    Text(String),
    Fails(TemplateFailure),
    /// The output takes a shape that depends on an unknown value, or the budget is spent.
    Unknown,
}

#[derive(Debug, PartialEq, Eq)]
pub struct TemplateFailure {
    /// It quotes no value of the data, only names from the template.
    pub message: String,
    pub help: Option<String>,
    /// The bytes of the action at fault, within the template.
    pub action: Range<usize>,
}

/// Why an evaluation gives no value.
#[derive(Debug)]
pub enum Halt {
    Fails(TemplateFailure),
    /// The value of this call is unknown. The template goes on.
    UnknownValue,
    UnknownOutput,
}

impl Halt {
    pub fn fails(message: impl Into<String>) -> Self {
        Self::Fails(TemplateFailure {
            message: message.into(),
            help: None,
            action: 0..0,
        })
    }

    fn help(mut self, help: impl Into<String>) -> Self {
        if let Self::Fails(failure) = &mut self {
            failure.help = Some(help.into());
        }
        self
    }

    /// Gives a failure its place, unless an inner action has done so.
    fn within(mut self, action: &Range<usize>) -> Self {
        if let Self::Fails(failure) = &mut self
            && failure.action.is_empty()
        {
            failure.action = action.clone();
        }
        self
    }
}

impl TemplateDialect<'_> {
    /// Give all the templates of one object the same `budget`, so that it bounds their sum.
    pub fn expand(&self, template: &str, data: &TemplateValue, budget: &StepBudget) -> Expansion {
        if !template.contains(self.delimiters[0]) {
            return Expansion::Text(template.to_owned());
        }
        if !budget.spend(template.len()) {
            return Expansion::Unknown;
        }
        let output = lex::segments(template, self.delimiters)
            .and_then(|segments| parse::parse(segments, self))
            .and_then(|parsed| execute::execute(&parsed, data, self, budget));
        match output {
            Ok(text) => Expansion::Text(text),
            Err(Halt::Fails(failure)) => Expansion::Fails(failure),
            Err(Halt::UnknownValue | Halt::UnknownOutput) => Expansion::Unknown,
        }
    }
}

#[cfg(test)]
mod tests;
