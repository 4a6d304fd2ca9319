//! The files that a Jsonnet text imports. The language allows only a literal there, so they are all
//! known before it runs.

use crate::base::pattern::pattern;
use std::sync::LazyLock;

use regex::Regex;

/// One token that matters here: a comment, a text block, a string, or a word. Taking each whole keeps
/// the word `import` within any of them from counting.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?xs)
          (?<comment> (?://|\#)[^\n]* | /\*.*?\*/ )
        | (?<block> \|\|\|-?[\ \t\r]*\n )
        | @"(?:[^"]|"")*" | @'(?:[^']|'')*'
        | "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*'
        | \w+
        | \S"#,
    )
});

#[derive(Debug, PartialEq, Eq)]
pub struct Import<'a> {
    /// None where it is written with an escape, or in some other way than as a plain string.
    pub path: Option<&'a str>,
    /// False for `importstr` and `importbin`, whose file imports nothing in turn.
    pub is_code: bool,
}

pub fn imports(text: &str) -> Vec<Import<'_>> {
    let mut imports = Vec::new();
    let mut keyword = None;
    let mut at = 0;
    while let Some(found) = TOKEN.captures_at(text, at) {
        let token = found.get_match();
        at = token.end();
        if found.name("comment").is_some() {
            continue;
        }
        if found.name("block").is_some() {
            at += block_length(&text[at..]);
        }
        let token = token.as_str();
        if let Some(keyword) = keyword.take() {
            imports.push(Import {
                path: plain_string(token),
                is_code: keyword == "import",
            });
        }
        if matches!(token, "import" | "importstr" | "importbin") {
            keyword = Some(token);
        }
    }
    imports
}

/// A text block goes on while its lines are indented as its first is. Then comes `|||`.
fn block_length(rest: &str) -> usize {
    let mut indent = None;
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        let content = line.trim_start_matches([' ', '\t']);
        if line != "\n"
            && !line.starts_with(*indent.get_or_insert(&line[..line.len() - content.len()]))
        {
            return length + line.find("|||").map_or(0, |at| at + 3);
        }
        length += line.len();
    }
    length
}

fn plain_string(token: &str) -> Option<&str> {
    let quoted = token.strip_prefix('@').unwrap_or(token);
    let path = quoted
        .strip_prefix(['"', '\''])?
        .strip_suffix(['"', '\''])?;
    if path.contains(['\\', '"', '\'']) {
        None
    } else {
        Some(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_imports_count() {
        let text = "local a = import 'a.libsonnet'; // import 'b'\n\
                    { c: \"import 'c'\", d: importstr /* 'x' */ \"d.txt\", e: |||\n  it's import 'e'\n  |||\n|||,\n\
                    reimport: 1, f: import 'f\\u002e' }";
        let found: Vec<_> = imports(text)
            .iter()
            .map(|it| (it.path, it.is_code))
            .collect();
        assert_eq!(
            found,
            [
                (Some("a.libsonnet"), true),
                (Some("d.txt"), false),
                (None, true)
            ]
        );
    }
}
