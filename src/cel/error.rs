//! The error of an expression that parses, but that the API server does not compile.

use std::fmt::{self, Display};

use crate::base::wording;

pub struct CompileError {
    pub problem: String,
    pub help: Option<String>,
}

impl CompileError {
    pub fn new(problem: impl Into<String>) -> Self {
        Self {
            problem: problem.into(),
            help: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn did_you_mean(self, guess: Option<&str>) -> Self {
        Self {
            help: guess.map(wording::did_you_mean).or(self.help),
            ..self
        }
    }
}

impl Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)?;
        if let Some(help) = &self.help {
            write!(f, "; {help}")?;
        }
        Ok(())
    }
}
