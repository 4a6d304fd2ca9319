//! `kubeorder explain`.

use std::io::{self, Write};

use super::{CommandError, RunStatus, print};
use crate::diagnostic::Rule;

pub fn run(name: Option<&str>) -> Result<RunStatus, CommandError> {
    if let Some(name) = name {
        let rule = Rule::named(name).ok_or_else(|| unknown(name))?;
        print(|out| out.write_all(rule.page().as_bytes()))?;
    } else {
        print(list_rules)?;
    }
    Ok(RunStatus::Clean)
}

fn list_rules(out: &mut dyn Write) -> io::Result<()> {
    for rule in Rule::ALL {
        writeln!(out, "{:<25}{}", rule.name(), rule.summary())?;
    }
    Ok(())
}

fn unknown(name: &str) -> CommandError {
    CommandError::Other(format!(
        "there is no rule `{name}`; {}",
        Rule::advice_for(name)
    ))
}
