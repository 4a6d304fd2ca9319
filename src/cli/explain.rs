//! `kubeorder explain`.

use std::io::{self, Write};

use super::{Error, Status, print};
use crate::diagnostic::Rule;

pub fn run(name: Option<&str>) -> Result<Status, Error> {
    if let Some(name) = name {
        let rule = Rule::named(name).ok_or_else(|| unknown(name))?;
        print(|out| out.write_all(rule.page().as_bytes()))?;
    } else {
        print(list_rules)?;
    }
    Ok(Status::Clean)
}

fn list_rules(out: &mut dyn Write) -> io::Result<()> {
    for rule in Rule::ALL {
        writeln!(out, "{:<25}{}", rule.name(), rule.summary())?;
    }
    Ok(())
}

fn unknown(name: &str) -> Error {
    Error::Other(format!("there is no rule `{name}`; {}", Rule::advice_for(name)))
}
