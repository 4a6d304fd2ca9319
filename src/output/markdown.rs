//! The parts of Markdown in which a user's text stays text.
//!
//! Whatever a user may have written goes in a code span or a fence. Backslashes would not do: GitHub
//! finds mentions, addresses and emoji in the text after it has removed them.

use std::fmt::Write;

use super::findings::printable;

/// A longer code span is cut. Its delimiter then stays below 80 backticks, the most that GitHub
/// reads.
pub const MAX_SPAN_BYTES: usize = 2_000;
/// A longer table counts its other rows.
const MAX_ROWS: usize = 40;

pub fn code(text: &str) -> String {
    let whole = printable(text);
    let text = &whole[..whole.floor_char_boundary(MAX_SPAN_BYTES)];
    let ellipsis = if text.len() < whole.len() { "…" } else { "" };
    // A span ends at a run of backticks as long as its delimiter, so pick a length that the text
    // lacks.
    let runs: Vec<usize> = backtick_runs(text).collect();
    let mut delimiter = "`".to_owned();
    while runs.contains(&delimiter.len()) {
        delimiter.push('`');
    }
    let padding = if text.starts_with(['`', ' ']) || text.ends_with('`') {
        " "
    } else {
        ""
    };
    format!("{delimiter}{padding}{text}{ellipsis}{padding}{delimiter}")
}

/// A code span for a cell of a table. A bar would end the cell, and whether a backslash before it
/// prevents that depends on the backslashes before that one.
pub fn cell(text: &str) -> String {
    code(&text.replace('|', r"\u{7c}"))
}

/// Printable lines, as a block of code.
pub fn fence(language: &str, lines: &[String]) -> String {
    let longest = lines.iter().flat_map(|line| backtick_runs(line)).max();
    let delimiter = "`".repeat(longest.unwrap_or_default().max(2) + 1);
    format!("{delimiter}{language}\n{}\n{delimiter}\n", lines.join("\n"))
}

/// A table of cells that are Markdown already. A column with no text is left out.
pub fn table<const N: usize>(headings: [&str; N], rows: &[[String; N]]) -> String {
    let used: Vec<usize> = (0..N)
        .filter(|&column| rows.iter().any(|row| !row[column].is_empty()))
        .collect();
    let mut text = String::new();
    let mut add_row = |cells: [&str; N]| {
        let cells: Vec<&str> = used.iter().map(|&column| cells[column]).collect();
        _ = writeln!(text, "| {} |", cells.join(" | "));
    };
    add_row(headings);
    add_row(["---"; N]);
    for row in rows.iter().take(MAX_ROWS) {
        add_row(row.each_ref().map(String::as_str));
    }
    if rows.len() > MAX_ROWS {
        _ = writeln!(text, "\nAnd {} more.", rows.len() - MAX_ROWS);
    }
    text
}

fn backtick_runs(text: &str) -> impl Iterator<Item = usize> {
    text.split(|character| character != '`').map(str::len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_run_of_backticks_ends_a_span_or_a_fence() {
        assert_eq!(code("`a``b"), "``` `a``b ```");
        let every_run: String = (1..100).map(|length| "`".repeat(length) + "a").collect();
        assert!(code(&every_run).find(' ').unwrap() < 80);
        assert_eq!(fence("diff", &["  ```".into()]), "````diff\n  ```\n````\n");
    }

    #[test]
    fn no_text_ends_a_cell() {
        let row = [cell(r"a\|b"), String::new()];
        assert_eq!(
            table(["A", "B"], &[row]),
            "| A |\n| --- |\n| `a\\\\u{7c}b` |\n"
        );
    }
}
