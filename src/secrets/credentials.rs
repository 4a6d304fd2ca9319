//! Credentials that are known by their look, in a document of any kind and whether or not it
//! parses: a password in a URL, a private key, and a value that is named like a password.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;

use super::classify::is_secret_name;
use crate::base::pattern::pattern;
use crate::base::source::indent;

/// With no password, a user's name of this length is taken for a token.
const SHORTEST_TOKEN: usize = 20;

/// Where the text holds a credential. The places may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)pass(w|phrase|\b)|pwd|token|secret|credentials|(api|access|private)[_-]?key",
        )
    });
    let mut found = in_urls(text);
    add_private_keys(text, &mut found);
    add_unkeyed_passwords(text, &mut found);
    let mut searched_to = 0;
    for sign in NAME.find_iter(text) {
        if sign.start() >= searched_to {
            let line = line_around(text, sign.start());
            searched_to = add_named_values(text, line, &mut found);
        }
    }
    found.retain(|range| !range.is_empty());
    found
}

/// A message with `***` for the credentials in its URLs.
pub fn without_url_credentials(text: &str) -> Cow<'_, str> {
    let mut found = in_urls(text);
    if found.is_empty() {
        return text.into();
    }
    found.sort_unstable_by_key(|range| range.start);
    let mut shown = String::new();
    let mut done = 0;
    for range in found {
        if range.start >= done {
            shown.extend([&text[done..range.start], "***"]);
        }
        done = done.max(range.end);
    }
    (shown + &text[done..]).into()
}

fn in_urls(text: &str) -> Vec<Range<usize>> {
    // A user's name and a password may hold an `@` that their author did not escape, and a password
    // a `/`.
    static USER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"://([^\s/:'"`]*)(?::([^\s'"`]+))?@"#));
    // In `oci://host:5000/chart@sha256:…`, the `@` is in the path.
    static PORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([0-9]{1,5}|\$[^/]*)[/,]"));
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"[?&;]((?-u:[\w.-])+)=([^\s&;'"`]+)"#));
    let mut found = Vec::new();
    if !text.contains("://") {
        return found;
    }
    for url in USER.captures_iter(text) {
        match (url.get(1), url.get(2)) {
            (_, Some(password)) if !PORT.is_match(password.as_str()) => {
                found.push(password.range());
            }
            (Some(token), None) if token.len() >= SHORTEST_TOKEN => found.push(token.range()),
            _ => {}
        }
    }
    for parameter in PARAMETER.captures_iter(text) {
        let name = parameter[1].to_lowercase();
        let is_credential =
            is_credential_name(&name) || name == "sig" || name.ends_with("signature");
        if is_credential && let Some(value) = parameter.get(2) {
            found.push(value.range());
        }
    }
    found.retain(|range| !is_reference(&text[range.clone()]));
    found
}

/// A password after a flag or a directive, in a header, in an XML element, or in the address of Go's
/// MySQL driver.
fn add_unkeyed_passwords(text: &str, found: &mut Vec<Range<usize>>) {
    static FORMS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
        [
            pattern(r#"(?:--password|requirepass) +["']?([^\s"'-][^\s"']*)"#),
            // The flag and its value as two items of a list, in either style.
            pattern(r#"--[\w-]*(?:password|requirepass|token)["']?\r?\n\s*- +([^\s-][^\r\n]*)"#),
            pattern(
                r#"--[\w-]*(?:password|requirepass|token)["']?,\s*("[^"-][^"]*"|'[^'-][^']*'|[^\s"',\]-][^,\]\n]*)"#,
            ),
            pattern(r"\bBearer +([A-Za-z0-9._~+/=-]{16,})"),
            pattern(r"<[Pp]assword>([^<]+)<"),
            pattern(r#":([^\s:'"]+)@tcp\("#),
        ]
    });
    for form in &*FORMS {
        for password in form.captures_iter(text).filter_map(|found| found.get(1)) {
            if !is_reference(password.as_str()) {
                found.push(password.range());
            }
        }
    }
}

fn add_private_keys(text: &str, found: &mut Vec<Range<usize>>) {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----"));
    // A key whose last line is lost ends at the next key of the document, or at the next document.
    static END: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?m)-----(END|BEGIN) |^---|^[ \t]*(- )?["']?[a-z](?-u:[\w./-])*["']?:(\s|$)"#)
    });
    static ENCODED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{38,}=*"));
    for header in HEADER.find_iter(text) {
        found.push(
            header.end()
                ..END
                    .find_at(text, header.end())
                    .map_or(text.len(), |end| end.start()),
        );
    }
    for encoded in ENCODED.find_iter(text) {
        let start = STANDARD.decode(&encoded.as_str()[..52]).unwrap_or_default();
        if String::from_utf8_lossy(&start).contains("PRIVATE KEY") {
            found.push(encoded.range());
        }
    }
}

/// Adds the values that `line` names like a password, and returns how far that has looked.
fn add_named_values(text: &str, line: Range<usize>, found: &mut Vec<Range<usize>>) -> usize {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?<key>(?-u:[\w.-])+)(?:\\?["'])?(?<sign>:[ \t]+|:\\?"|[ \t]*=[ \t]*|:\r?$)"#)
    });
    let mut searched_to = line.start;
    for setting in SETTING.captures_iter(&text[line.clone()]) {
        let (key, sign) = (&setting["key"], &setting["sign"]);
        let key_start = line.start + setting.get_match().start();
        if key_start < searched_to {
            continue;
        }
        // Compact JSON has no space before the quote.
        let opening_quote = if sign.ends_with('"') {
            sign.len() - 1
        } else {
            0
        };
        let start = line.start + setting.get_match().end() - opening_quote;
        let value = if key == "name" {
            let name = value_at(text, &line, key_start, start);
            let bare = text[name.clone()].trim_matches(['"', '\'', '\\']);
            let is_named = is_secret_name(bare) || names_password(bare);
            if is_named {
                value_beside(text, &line, key_start, name.end)
            } else {
                None
            }
        } else if is_credential_name(key) {
            Some(value_at(text, &line, key_start, start))
        } else {
            None
        };
        if let Some(value) = value {
            if value.start >= start {
                searched_to = value.end;
            }
            if !is_reference(&text[value.clone()]) {
                found.push(value);
            }
        }
    }
    searched_to.max(line.end)
}

/// Outside a chart's values, a `secret` or a `secretKey` names a Secret or one of its keys.
fn is_credential_name(key: &str) -> bool {
    let lower_case = key.to_lowercase();
    let may_be_reference = ["secret", "secrets", "secretkey", "credentials"]
        .iter()
        .any(|end| lower_case.ends_with(end));
    let is_variable = key.contains('_') || !key.contains(char::is_lowercase);
    let is_client_secret = lower_case.replace('-', "").ends_with("clientsecret");
    is_secret_name(key)
        && key != "stringData"
        && (!may_be_reference || is_variable || is_client_secret)
        || names_password(key)
}

/// Whether the name is that of a variable such as `DB_PASS` or `DB_PASSWORD_PROD`, and not one such
/// as `PASSWORD_FILE`.
fn names_password(name: &str) -> bool {
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"_PASS$|^Pwd$|(?i-u:_pwd$|(^|_)(password_|secret_key_base$))"));
    static ABOUT_ONE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "(?i-u)_(file|path|name|key|ref|url|length|min|max|policy|reset|enabled|required|encryption)(_|$)",
        )
    });
    PASSWORD.is_match(name) && !ABOUT_ONE.is_match(&name.to_lowercase().replace("key_base", ""))
}

/// Whether the value is a switch, a collection, or stands for a value that is kept elsewhere.
pub fn is_reference(value: &str) -> bool {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(\$\{[^}]*\}?|\$\(\w+\)|\$[A-Z_][A-Z0-9_]*|\{\{.*|<path:.*|\*+|(?i:true|false|null|~))$",
        )
    });
    value.starts_with(['{', '[']) || REFERENCE.is_match(value.trim_matches(['"', '\'']))
}

/// The value that starts at `start` of `line`, with the lines that continue it.
fn value_at(text: &str, line: &Range<usize>, key_start: usize, start: usize) -> Range<usize> {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^("([^"\\]|\\.)*"|'([^']|'')*'|\\".*?\\")"#));
    static COLLECTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^\s*(#|- |[{\[]|[^\s"']+:(\s|$)|"[^"]*":)"#));
    let rest = &text[start..line.end];
    if let Some(quoted) = QUOTED.find(rest) {
        return start..start + quoted.end();
    }
    let is_first_on_line = text[line.start..key_start]
        .trim_end_matches(['"', '\''])
        .bytes()
        .rev()
        .all(|byte| b" \t-".contains(&byte));
    if !is_first_on_line {
        return start
            ..start
                + rest
                    .find([',', '}', ']', ' ', '"', '\'', '\r'])
                    .unwrap_or(rest.len());
    }
    let end = end_of_block(text, line.end, key_start - line.start);
    let has_own_line = !rest.trim().is_empty() && !rest.starts_with('#');
    if rest.starts_with(['|', '>']) {
        line.end..end
    } else if has_own_line && COLLECTION.is_match(&text[line.end..end]) {
        // The next line is indented too far by mistake, and is no part of the value.
        start..start + rest.trim_end().len()
    } else if has_own_line {
        start..start + text[start..end].trim_end().len()
    } else if COLLECTION.is_match(&text[line.end..end]) {
        start..start
    } else {
        line.end..end
    }
}

/// The `value` that goes with a `name`, as in a container's `env`: later on its line, or in the
/// same item of a list.
fn value_beside(
    text: &str,
    line: &Range<usize>,
    key_start: usize,
    name_end: usize,
) -> Option<Range<usize>> {
    static IN_FLOW: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^\s*,\s*\\?["']?[Vv]alue\w*\\?["']?:[ \t]*"#));
    static OWN_LINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^[ \t]*(- +)?["']?(?<key>[Vv]alue\w*)["']?:[ \t]*"#));
    // A Template's parameter has a few other keys, such as `description`.
    const NEARBY_LINES: usize = 8;
    if let Some(key) = IN_FLOW.find(&text[name_end.min(line.end)..line.end]) {
        return Some(value_at(text, line, name_end, name_end + key.end()));
    }
    let column = key_start - line.start;
    let mut nearby = Vec::new();
    let mut next = line.clone();
    while next.end < text.len() && nearby.len() < NEARBY_LINES {
        next = line_around(text, next.end + 1);
        if starts_item(&text[next.clone()], column) {
            break;
        }
        nearby.push(next.clone());
    }
    let mut previous = line.clone();
    while previous.start > 0
        && !starts_item(&text[previous.clone()], column)
        && nearby.len() < 2 * NEARBY_LINES
    {
        previous = line_around(text, previous.start - 1);
        nearby.push(previous.clone());
    }
    nearby.iter().find_map(|other| {
        let found = OWN_LINE.captures(&text[other.clone()])?;
        Some(value_at(
            text,
            other,
            other.start + found.name("key")?.start(),
            other.start + found.get_match().end(),
        ))
    })
}

/// Whether the line opens or closes an item of a list whose keys stand at `column`.
fn starts_item(line: &str, column: usize) -> bool {
    line.trim_start().starts_with(['-', '{', '}']) && indent(line) < column
}

/// The end of the lines after `from` that are indented beyond `column`.
fn end_of_block(text: &str, from: usize, column: usize) -> usize {
    let mut end = from;
    let mut at = from;
    for line in text[from..].split_inclusive('\n') {
        if !line.trim().is_empty() {
            if indent(line) <= column {
                break;
            }
            end = at + line.trim_end().len();
        }
        at += line.len();
    }
    end
}

/// The line that holds `offset`, without its line feed.
fn line_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    start
        ..text[offset..]
            .find('\n')
            .map_or(text.len(), |at| offset + at)
}
