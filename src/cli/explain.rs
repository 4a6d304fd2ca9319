//! `kubeorder explain`.

use super::{Error, Status, print};
use crate::rule::Rule;
use crate::words;

pub fn run(name: Option<&str>) -> Result<Status, Error> {
    let text = match name {
        None => Rule::ALL.iter().map(|rule| format!("{:<25}{}\n", rule.name(), rule.summary())).collect(),
        Some(name) => Rule::named(name).ok_or_else(|| unknown(name))?.page().to_owned(),
    };
    print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Clean)
}

fn unknown(name: &str) -> Error {
    let advice = match words::nearest(name, Rule::ALL.iter().map(|rule| rule.name())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`kubeorder explain` lists them".to_owned(),
    };
    Error::Other(format!("there is no rule `{name}`; {advice}"))
}
