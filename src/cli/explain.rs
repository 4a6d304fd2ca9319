//! `kubeorder explain`.

use super::{Error, Status, print};
use crate::diagnostic::Rule;

pub fn run(name: Option<&str>) -> Result<Status, Error> {
    let text = match name {
        None => Rule::ALL.iter().map(|rule| format!("{:<25}{}\n", rule.name(), rule.summary())).collect(),
        Some(name) => Rule::named(name).ok_or_else(|| unknown(name))?.page().to_owned(),
    };
    print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Clean)
}

fn unknown(name: &str) -> Error {
    Error::Other(format!("there is no rule `{name}`; {}", Rule::advice_for(name)))
}
