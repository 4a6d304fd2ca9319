//! What follows a finding's message in the formats that have no snippets.

use super::checkout::Checkout;
use super::{help_lines, printable};
use crate::diagnostic::Diagnostic;

/// How many related places are named.
pub const LISTED: usize = 5;

/// The related places, then the help. Every line is printable.
pub fn lines(diagnostic: &Diagnostic, checkout: &Checkout) -> Vec<String> {
    let related = diagnostic.related.iter().take(LISTED);
    let related = related.map(|related| format!("{}: {}", checkout.place(&related.location), related.message));
    let more = diagnostic.related.get(LISTED..).filter(|rest| !rest.is_empty());
    let lines = related.chain(more.map(|rest| format!("and {} more", rest.len())));
    lines.map(|line| printable(&line).into_owned()).chain(help(diagnostic)).collect()
}

pub fn help(diagnostic: &Diagnostic) -> Vec<String> {
    let mut lines = help_lines(diagnostic);
    if let Some(first) = lines.first_mut() {
        first.insert_str(0, "help: ");
    }
    lines
}

/// The place and the message, then the details.
pub fn in_full(diagnostic: &Diagnostic, checkout: &Checkout) -> String {
    let heading = format!("{}: {}", checkout.place(&diagnostic.location), diagnostic.message);
    [vec![printable(&heading).into_owned()], lines(diagnostic, checkout)].concat().join("\n")
}
