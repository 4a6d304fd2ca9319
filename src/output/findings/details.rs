//! What follows a finding's message in the formats that have no snippets.

use super::checkout::CiCheckout;
use super::{help_lines, origin, printable};
use crate::diagnostic::Diagnostic;

/// How many related places are named.
pub const LISTED: usize = 5;

/// The related places, the owners and the clusters, and then the help. Every line is printable.
pub fn lines(diagnostic: &Diagnostic, checkout: &CiCheckout) -> Vec<String> {
    let mut lines = Vec::new();
    for related in diagnostic.related.iter().take(LISTED) {
        let line = format!("{}: {}", checkout.place(&related.location), related.message);
        lines.push(printable(&line).into_owned());
    }
    if diagnostic.related.len() > LISTED {
        lines.push(format!("and {} more", diagnostic.related.len() - LISTED));
    }
    lines.extend(origin::line(diagnostic));
    lines.extend(help(diagnostic));
    lines
}

pub fn help(diagnostic: &Diagnostic) -> Vec<String> {
    let mut lines = help_lines(diagnostic);
    if let Some(first) = lines.first_mut() {
        first.insert_str(0, "help: ");
    }
    lines
}

/// The place and the message, then the details.
pub fn in_full(diagnostic: &Diagnostic, checkout: &CiCheckout) -> String {
    let heading = format!(
        "{}: {}",
        checkout.place(&diagnostic.location),
        diagnostic.message
    );
    [
        vec![printable(&heading).into_owned()],
        lines(diagnostic, checkout),
    ]
    .concat()
    .join("\n")
}
