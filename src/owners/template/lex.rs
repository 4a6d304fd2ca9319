//! Splits a template into text and actions, and each action into tokens.
//!
//! Follows Go's `text/template/parse/lex.go`.

use std::ops::Range;

use super::{Halt, TemplateValue};

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub enum Segment<'t> {
    Text(&'t str),
    Action(Vec<Lexeme<'t>>, Range<usize>),
}

pub struct Lexeme<'t> {
    pub token: TemplateToken<'t>,
    pub follows_space: bool,
}

#[derive(Clone, PartialEq)]
pub enum TemplateToken<'t> {
    /// A keyword, or the name of a function.
    Word(&'t str),
    /// `.name`, without its dot.
    Field(&'t str),
    /// `$name`, or `$`.
    Variable(&'t str),
    Literal(TemplateValue),
    Dot,
    Declare,
    /// One of `=|,()`.
    Sign(char),
}

pub fn segments<'t>(template: &'t str, [left, right]: [&str; 2]) -> Result<Vec<Segment<'t>>, Halt> {
    let mut segments = Vec::new();
    let mut rest = template;
    while let Some((text, inside)) = rest.split_once(left) {
        let start = template.len() - rest.len() + text.len();
        let after_marker = inside
            .strip_prefix('-')
            .and_then(|inside| inside.strip_prefix(SPACE));
        segments.push(Segment::Text(match after_marker {
            Some(_) => text.trim_end_matches(SPACE),
            None => text,
        }));
        let mut lexer = ActionLexer {
            rest: after_marker.unwrap_or(inside),
            right,
        };
        let (lexemes, trims) = lexer.action().map_err(|halt| {
            let line = inside.lines().next().unwrap_or_default();
            let length = line.find(right).map_or(line.len(), |end| end + right.len());
            halt.within(&(start..start + left.len() + length))
        })?;
        rest = lexer.rest;
        if let Some(lexemes) = lexemes {
            segments.push(Segment::Action(lexemes, start..template.len() - rest.len()));
        }
        if trims {
            rest = rest.trim_start_matches(SPACE);
        }
    }
    segments.push(Segment::Text(rest));
    Ok(segments)
}

struct ActionLexer<'t, 'd> {
    rest: &'t str,
    right: &'d str,
}

impl<'t> ActionLexer<'t, '_> {
    /// The tokens, or None for a comment, and whether the action trims the text after it.
    fn action(&mut self) -> Result<(Option<Vec<Lexeme<'t>>>, bool), Halt> {
        if let Some(comment) = self.rest.strip_prefix("/*") {
            if let Some((_, after)) = comment.split_once("*/") {
                self.rest = after;
                if let Some(trims) = self.close() {
                    return Ok((None, trims));
                }
            }
            return Err(self.unclosed("comment", "*/"));
        }
        let mut lexemes = Vec::new();
        let mut follows_space = false;
        loop {
            if let Some(trims) = self.close() {
                return Ok((Some(lexemes), trims));
            }
            if let Some(rest) = self.rest.strip_prefix(SPACE) {
                self.rest = rest;
                follows_space = true;
                continue;
            }
            lexemes.push(Lexeme {
                token: self.token()?,
                follows_space,
            });
            follows_space = false;
        }
    }

    fn unclosed(&self, what: &str, end: &str) -> Halt {
        Halt::fails(format!(
            "this {what} does not end with `{end}{}`",
            self.right
        ))
    }

    /// Takes the right delimiter if it is next, and tells whether it has the trim marker.
    fn close(&mut self) -> Option<bool> {
        let marked = self
            .rest
            .strip_prefix(SPACE)
            .and_then(|rest| rest.strip_prefix('-')?.strip_prefix(self.right));
        self.rest = marked.or_else(|| self.rest.strip_prefix(self.right))?;
        Some(marked.is_some())
    }

    fn take(&mut self, bytes: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn token(&mut self) -> Result<TemplateToken<'t>, Halt> {
        let mut next = self.rest.chars();
        Ok(match (next.next(), next.next()) {
            (None, _) => return Err(self.unclosed("action", "")),
            (Some(':'), Some('=')) => {
                self.take(2);
                TemplateToken::Declare
            }
            (Some(sign @ ('=' | '|' | ',' | '(' | ')')), _) => {
                self.take(1);
                TemplateToken::Sign(sign)
            }
            (Some(quote @ ('"' | '`' | '\'')), _) => TemplateToken::Literal(self.quoted(quote)?),
            (Some('.'), Some('0'..='9')) | (Some('+' | '-' | '0'..='9'), _) => {
                TemplateToken::Literal(self.number()?)
            }
            (Some('.'), _) => match self.name(1)? {
                "." => TemplateToken::Dot,
                field => TemplateToken::Field(&field[1..]),
            },
            (Some('$'), _) => TemplateToken::Variable(self.name(1)?),
            (Some(letter), _) if is_in_name(letter) => match self.name(0)? {
                "true" => TemplateToken::Literal(true.into()),
                "false" => TemplateToken::Literal(false.into()),
                word => TemplateToken::Word(word),
            },
            (Some(other), _) => {
                return Err(Halt::fails(format!("an action cannot have `{other}` here")));
            }
        })
    }

    /// A name, with the `sigil` bytes before it.
    fn name(&mut self, sigil: usize) -> Result<&'t str, Halt> {
        let after = self.rest[sigil..].trim_start_matches(is_in_name);
        let name = self.take(self.rest.len() - after.len());
        match after.chars().next() {
            Some(next) if !" \t\r\n.,|:()".contains(next) && !after.starts_with(self.right) => {
                let halt = Halt::fails(format!("`{name}` cannot be followed by `{next}`"));
                if name.starts_with('.') && matches!(next, '-' | '/' | '[') {
                    return Err(halt.help(
                        "read such a key, or an item of a list, with `index`: `index . \"a-b\"`",
                    ));
                }
                Err(halt)
            }
            _ => Ok(name),
        }
    }

    fn number(&mut self) -> Result<TemplateValue, Halt> {
        let mut previous = 'e';
        let end = self.rest.find(|next: char| {
            let is_sign = matches!(next, '+' | '-') && matches!(previous, 'e' | 'E' | 'p' | 'P');
            previous = next;
            !(is_sign || next == '.' || is_in_name(next))
        });
        let written = self.take(end.unwrap_or(self.rest.len()));
        let digits = written.trim_start_matches(['+', '-']);
        if digits.is_empty() {
            return Err(Halt::fails(format!("`{written}` is not a number"))
                .help("a `-` that trims needs a space between it and the rest of the action"));
        }
        let is_decimal = digits == "0" || !digits.starts_with('0');
        Ok(match (written.parse(), written.parse()) {
            (Ok(number), _) if is_decimal => TemplateValue::Int(number),
            (_, Ok(number)) if written.contains(['.', 'e', 'E']) => TemplateValue::Float(number),
            // Another base, or digits in groups.
            _ => TemplateValue::Unknown,
        })
    }

    fn quoted(&mut self, quote: char) -> Result<TemplateValue, Halt> {
        let is_raw = quote == '`';
        let mut is_escaped = false;
        let end = self.rest[1..].find(|next: char| {
            let ends = next == quote && !is_escaped || next == '\n' && !is_raw;
            is_escaped = !is_raw && !is_escaped && next == '\\';
            ends
        });
        let Some(end) = end.filter(|end| self.rest[end + 1..].starts_with(quote)) else {
            return Err(Halt::fails("this action has a string that is not closed"));
        };
        let inner = &self.take(end + 2)[1..][..end];
        match quote {
            '`' => Ok(inner.replace('\r', "").into()),
            '"' => unescape(inner),
            _ if inner.starts_with('\\') => Ok(TemplateValue::Unknown),
            _ => match inner.parse::<char>() {
                Ok(character) => Ok(i64::from(u32::from(character)).into()),
                Err(_) => Err(
                    Halt::fails("single quotes hold one character, not a string")
                        .help("use double quotes"),
                ),
            },
        }
    }
}

fn is_in_name(character: char) -> bool {
    character == '_' || character.is_alphanumeric()
}

fn unescape(written: &str) -> Result<TemplateValue, Halt> {
    let mut text = String::new();
    let mut characters = written.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }
        text.push(match characters.next() {
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some(itself @ ('\\' | '"')) => itself,
            Some('a' | 'b' | 'f' | 'v' | 'x' | 'u' | 'U' | '0'..='7') => {
                return Ok(TemplateValue::Unknown);
            }
            _ => {
                return Err(
                    Halt::fails("this action has a string with an invalid escape")
                        .help("double the backslash, or put the string in backquotes"),
                );
            }
        });
    }
    Ok(text.into())
}
