//! Builds the tree of a template, and refuses what Go refuses before it runs one.
//!
//! Follows Go's `text/template/parse/parse.go`.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lex::{Lexeme, Segment, TemplateToken as Token};
use super::{Halt, TemplateDialect, TemplateValue, functions};

/// Of blocks and parentheses together.
const MAX_NESTING: usize = 64;
/// The most variables in scope at one time. Each use of one searches them.
const MAX_VARIABLES: usize = 1_000;

pub struct ParsedTemplate<'t> {
    pub body: Vec<Statement<'t>>,
    pub definitions: FxHashMap<String, Vec<Statement<'t>>>,
}

pub enum Statement<'t> {
    Text(&'t str),
    Action(Directive<'t>, Range<usize>),
}

pub enum Directive<'t> {
    Print(Pipeline<'t>),
    If(Branches<'t>),
    With(Branches<'t>),
    Range(Branches<'t>),
    Template(String, Option<Pipeline<'t>>),
    Break,
    Continue,
}

pub struct Branches<'t> {
    pub pipeline: Pipeline<'t>,
    pub body: Vec<Statement<'t>>,
    pub otherwise: Vec<Statement<'t>>,
}

pub struct Pipeline<'t> {
    pub variables: Vec<&'t str>,
    /// `=` rather than `:=`.
    pub assigns: bool,
    /// Each has at least one operand.
    pub commands: Vec<Vec<Operand<'t>>>,
}

/// A term, and the fields that are read from it: `$cluster.metadata.labels`.
pub struct Operand<'t> {
    pub term: TemplateTerm<'t>,
    pub fields: Vec<&'t str>,
}

pub enum TemplateTerm<'t> {
    Literal(TemplateValue),
    /// The dot is the variable `.`.
    Variable(&'t str),
    Function(&'t str),
    Group(Pipeline<'t>),
}

pub const DOT: &str = ".";

/// What ends a list of statements.
enum Closer {
    End,
    Else,
    EndOfText,
}

pub fn parse<'t>(
    segments: Vec<Segment<'t>>,
    dialect: &TemplateDialect,
) -> Result<ParsedTemplate<'t>, Halt> {
    let mut parser = TemplateParser {
        dialect,
        segments: segments.into_iter(),
        lexemes: Vec::new().into_iter(),
        action: 0..0,
        variables: vec!["$"],
        definitions: FxHashMap::default(),
        depth: 0,
        is_in_range: false,
    };
    let halt = match parser.statements() {
        Ok((body, Closer::EndOfText)) => {
            let definitions = parser.definitions;
            return Ok(ParsedTemplate { body, definitions });
        }
        Ok(_) => Halt::fails("this action belongs to no `if`, `range` or `with`"),
        Err(halt) => halt,
    };
    Err(halt.within(&parser.action))
}

struct TemplateParser<'t, 'd> {
    dialect: &'d TemplateDialect<'d>,
    segments: std::vec::IntoIter<Segment<'t>>,
    /// What is left of the action that is being read, and its place.
    lexemes: std::vec::IntoIter<Lexeme<'t>>,
    action: Range<usize>,
    variables: Vec<&'t str>,
    definitions: FxHashMap<String, Vec<Statement<'t>>>,
    depth: usize,
    is_in_range: bool,
}

impl<'t> TemplateParser<'t, '_> {
    fn peek(&self, ahead: usize) -> Option<&Token<'t>> {
        Some(&self.lexemes.as_slice().get(ahead)?.token)
    }

    fn accept(&mut self, token: &Token) -> bool {
        let is_next = self.peek(0) == Some(token);
        if is_next {
            self.lexemes.next();
        }
        is_next
    }

    /// The next token, unless a space comes before it.
    fn adjacent(&self) -> Option<&Token<'t>> {
        let next = self.lexemes.as_slice().first()?;
        if next.follows_space {
            None
        } else {
            Some(&next.token)
        }
    }

    fn end_action(&self) -> Result<(), Halt> {
        match self.peek(0) {
            None => Ok(()),
            Some(_) => Err(Halt::fails("this action goes on where it should end")),
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, Halt>) -> Result<T, Halt> {
        if self.depth == MAX_NESTING {
            return Err(Halt::UnknownOutput);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn statements(&mut self) -> Result<(Vec<Statement<'t>>, Closer), Halt> {
        let mut statements = Vec::new();
        while let Some(segment) = self.segments.next() {
            let (lexemes, action) = match segment {
                Segment::Text(text) => {
                    statements.push(Statement::Text(text));
                    continue;
                }
                Segment::Action(lexemes, action) => (lexemes, action),
            };
            self.lexemes = lexemes.into_iter();
            self.action = action.clone();
            if self.accept(&Token::Word("end")) {
                self.end_action()?;
                return Ok((statements, Closer::End));
            } else if self.accept(&Token::Word("else")) {
                return Ok((statements, Closer::Else));
            } else if self.depth == 0 && self.accept(&Token::Word("define")) {
                let name = self.template_name()?;
                self.define(name)?;
            } else {
                statements.push(Statement::Action(self.directive()?, action));
            }
        }
        Ok((statements, Closer::EndOfText))
    }

    /// The statements up to the `end` of the block that `opening` starts.
    fn statements_to_end(&mut self, opening: &Range<usize>) -> Result<Vec<Statement<'t>>, Halt> {
        self.end_action()?;
        match self.nested(Self::statements)? {
            (statements, Closer::End) => Ok(statements),
            (_, Closer::Else) => Err(Halt::fails("an `end` must come before this `else`")),
            (_, Closer::EndOfText) => Err(lacks_end(opening)),
        }
    }

    fn directive(&mut self) -> Result<Directive<'t>, Halt> {
        let Some(&Token::Word(
            keyword @ ("if" | "with" | "range" | "template" | "block" | "break" | "continue"),
        )) = self.peek(0)
        else {
            return Ok(Directive::Print(self.whole_pipeline(1)?));
        };
        self.lexemes.next();
        Ok(match keyword {
            "if" => Directive::If(self.branches(keyword)?),
            "with" => Directive::With(self.branches(keyword)?),
            "range" => Directive::Range(self.branches(keyword)?),
            "template" | "block" => {
                let name = self.template_name()?;
                let data = match self.peek(0) {
                    Some(_) => Some(self.whole_pipeline(1)?),
                    None => None,
                };
                if keyword == "block" {
                    self.define(name.clone())?;
                }
                Directive::Template(name, data)
            }
            _ if !self.is_in_range => {
                return Err(Halt::fails(format!("`{keyword}` is outside any `range`")));
            }
            "break" => Directive::Break,
            _ => Directive::Continue,
        })
    }

    fn template_name(&mut self) -> Result<String, Halt> {
        match self.lexemes.next().map(|lexeme| lexeme.token) {
            Some(Token::Literal(TemplateValue::Text(name))) => Ok(name.to_string()),
            Some(Token::Literal(TemplateValue::Unknown)) => Err(Halt::UnknownOutput),
            _ => Err(Halt::fails("the name of a template must be in quotes")),
        }
    }

    fn define(&mut self, name: String) -> Result<(), Halt> {
        let outer_variables = std::mem::replace(&mut self.variables, vec!["$"]);
        let was_in_range = std::mem::take(&mut self.is_in_range);
        let body = self.statements_to_end(&self.action.clone())?;
        self.variables = outer_variables;
        self.is_in_range = was_in_range;
        match self.definitions.insert(name, body) {
            None => Ok(()),
            // Go allows that only if one of the two is empty.
            Some(_) => Err(Halt::UnknownOutput),
        }
    }

    fn branches(&mut self, keyword: &'t str) -> Result<Branches<'t>, Halt> {
        let (opening, scope) = (self.action.clone(), self.variables.len());
        let is_range = keyword == "range";
        let pipeline = self.whole_pipeline(if is_range { 2 } else { 1 })?;
        let was_in_range = self.is_in_range;
        self.is_in_range |= is_range;
        let (body, closer) = self.nested(Self::statements)?;
        self.is_in_range = was_in_range;
        let otherwise = match closer {
            Closer::End => Vec::new(),
            Closer::EndOfText => return Err(lacks_end(&opening)),
            // `else if` and `else with` share the `end` of the first block.
            Closer::Else if !is_range && self.peek(0) == Some(&Token::Word(keyword)) => {
                let action = self.action.clone();
                vec![Statement::Action(self.nested(Self::directive)?, action)]
            }
            // Go took `else if` after `with` until 1.23.
            Closer::Else if self.peek(0) == Some(&Token::Word("if")) => {
                return Err(Halt::UnknownOutput);
            }
            Closer::Else => self.statements_to_end(&opening)?,
        };
        self.variables.truncate(scope);
        Ok(Branches {
            pipeline,
            body,
            otherwise,
        })
    }

    fn whole_pipeline(&mut self, max_variables: usize) -> Result<Pipeline<'t>, Halt> {
        let pipeline = self.pipeline(max_variables)?;
        self.end_action()?;
        Ok(pipeline)
    }

    fn pipeline(&mut self, max_variables: usize) -> Result<Pipeline<'t>, Halt> {
        let mut pipeline = Pipeline {
            variables: Vec::new(),
            assigns: false,
            commands: Vec::new(),
        };
        while let (
            Some(&Token::Variable(name)),
            Some(sign @ (Token::Declare | Token::Sign('=' | ','))),
        ) = (self.peek(0), self.peek(1).cloned())
        {
            self.lexemes.nth(1);
            pipeline.variables.push(name);
            self.variables.push(name);
            pipeline.assigns = sign == Token::Sign('=');
            if sign != Token::Sign(',') {
                break;
            }
        }
        if pipeline.variables.len() > max_variables {
            return Err(Halt::fails("this action declares too many variables"));
        }
        if self.variables.len() > MAX_VARIABLES {
            return Err(Halt::UnknownOutput);
        }
        while !matches!(self.peek(0), None | Some(Token::Sign(')'))) {
            pipeline.commands.push(self.command()?);
            self.accept(&Token::Sign('|'));
        }
        if pipeline.commands.is_empty() {
            return Err(lacks_value());
        }
        Ok(pipeline)
    }

    fn command(&mut self) -> Result<Vec<Operand<'t>>, Halt> {
        let mut operands = vec![self.operand()?];
        while !matches!(self.peek(0), None | Some(Token::Sign(')' | '|'))) {
            if self.adjacent().is_some() {
                return Err(Halt::fails("this action lacks a space between two values"));
            }
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    fn operand(&mut self) -> Result<Operand<'t>, Halt> {
        let mut fields = Vec::new();
        let term = match self.lexemes.next().map(|lexeme| lexeme.token) {
            Some(Token::Literal(value)) => TemplateTerm::Literal(value),
            Some(Token::Word("nil")) => TemplateTerm::Literal(TemplateValue::Nil),
            Some(Token::Word(name)) => {
                functions::require_defined(name, self.dialect)?;
                TemplateTerm::Function(name)
            }
            Some(Token::Dot) => TemplateTerm::Variable(DOT),
            Some(Token::Field(name)) => {
                fields.push(name);
                TemplateTerm::Variable(DOT)
            }
            Some(Token::Variable(name)) if self.variables.contains(&name) => {
                TemplateTerm::Variable(name)
            }
            Some(Token::Variable(name)) => return Err(undefined_variable(name)),
            Some(Token::Sign('(')) => {
                let pipeline = self.nested(|parser| parser.pipeline(1))?;
                if !self.accept(&Token::Sign(')')) {
                    return Err(Halt::fails("this action has a `(` that is not closed"));
                }
                TemplateTerm::Group(pipeline)
            }
            Some(Token::Declare | Token::Sign(_)) | None => return Err(lacks_value()),
        };
        while let Some(&Token::Field(name)) = self.adjacent() {
            fields.push(name);
            self.lexemes.next();
        }
        Ok(Operand { term, fields })
    }
}

fn lacks_end(opening: &Range<usize>) -> Halt {
    Halt::fails("this block has no `end`").within(opening)
}

fn lacks_value() -> Halt {
    Halt::fails("this action lacks a value")
}

pub fn undefined_variable(name: &str) -> Halt {
    Halt::fails(format!("the variable `{name}` is not defined"))
}
