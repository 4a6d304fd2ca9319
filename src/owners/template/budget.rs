//! Bounds the time and the memory that the templates of one object take.

use std::cell::Cell;

use super::{Halt, TemplateValue};
use crate::base::limits;

/// A step is one action, one value, or a few bytes of text.
const MAX_STEPS: usize = 10_000_000;
const BYTES_PER_STEP: usize = 8;
/// The length of any one text. An API server stores no object of this size.
const MAX_TEXT_BYTES: usize = 4 << 20;

pub struct StepBudget {
    left: Cell<usize>,
}

impl Default for StepBudget {
    fn default() -> Self {
        Self {
            left: Cell::new(MAX_STEPS),
        }
    }
}

impl StepBudget {
    /// False once the budget is spent.
    pub fn spend(&self, steps: usize) -> bool {
        self.left.set(self.left.get().saturating_sub(steps));
        !self.is_spent()
    }

    pub fn spend_on_text(&self, text: &str) -> bool {
        self.spend(1 + text.len() / BYTES_PER_STEP)
    }

    pub fn is_spent(&self) -> bool {
        self.left.get() == 0
    }

    /// Pays for each part of a value as often as it turns up, since a list that holds another twice
    /// is cheap to make and twice as dear to print. False also for one that is nested too deeply.
    pub fn spend_on_value(&self, value: &TemplateValue) -> bool {
        self.spend_below(value, 0)
    }

    fn spend_below(&self, value: &TemplateValue, depth: usize) -> bool {
        if depth > limits::NESTING || !self.spend(1) {
            return false;
        }
        match value {
            TemplateValue::Text(text) => self.spend_on_text(text),
            TemplateValue::List(items) => {
                items.iter().all(|item| self.spend_below(item, depth + 1))
            }
            TemplateValue::Map(dict) => dict
                .entries
                .iter()
                .all(|(key, item)| self.spend_on_text(key) && self.spend_below(item, depth + 1)),
            _ => true,
        }
    }
}

/// To be asked before a text is made whose length is a product of the arguments.
pub fn admit_text(bytes: usize) -> Result<(), Halt> {
    if bytes > MAX_TEXT_BYTES {
        Err(Halt::UnknownOutput)
    } else {
        Ok(())
    }
}
