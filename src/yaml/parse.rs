//! Builds the tree of one YAML document from libyaml's events.

use libyaml_safer::{Encoding, Event, EventData, Mark, Parser, ScalarStyle};
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::{FileBudget, MappingBuilder};
use super::dialect::{self, PatchedInput};
use super::{Document, DuplicateKey, Entry, Node, Value, YamlError, character_at, scalar};
use crate::base::names::Name;
use crate::base::panics::catch_panic;
use crate::base::source::Span;

pub fn document(text: &str, mut span: Span, budget: &mut FileBudget) -> Document {
    // Files joined with `cat` have a byte-order mark at the start of a later document.
    if text[span.range()].starts_with('\u{feff}') {
        span.start += 3;
    }
    if let Some(error) = dialect::forbidden_character(text, span) {
        return Document::broken(span, error);
    }
    let mut input = PatchedInput::new(text, span);
    loop {
        let mut attempt = budget.clone();
        let document = catch_panic(|| Builder::new(text, span, &input, &mut attempt).document())
            .unwrap_or_else(|| Document::broken(span, dialect::unreadable(text, span)));
        if !document
            .root
            .as_ref()
            .is_err_and(|error| input.work_around(error))
        {
            *budget = attempt;
            return document;
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    span: Span,
    input: &'a PatchedInput<'a>,
    parser: Parser<&'a [u8]>,
    budget: &'a mut FileBudget,
    anchors: FxHashMap<String, Node>,
    duplicates: Vec<DuplicateKey>,
    flow_level: usize,
}

impl<'a> Builder<'a> {
    fn new(
        text: &'a str,
        span: Span,
        input: &'a PatchedInput<'a>,
        budget: &'a mut FileBudget,
    ) -> Self {
        let mut parser = Parser::new();
        parser.set_encoding(Encoding::Utf8);
        parser.set_input(input.bytes());
        Self {
            text,
            span,
            input,
            parser,
            budget,
            anchors: FxHashMap::default(),
            duplicates: Vec::new(),
            flow_level: 0,
        }
    }

    fn document(mut self) -> Document {
        let root = self.root();
        let dropped = match &root {
            Ok(root) if !root.is_null() => self.dropped(),
            _ => None,
        };
        Document {
            span: self.span,
            root,
            duplicates: self.duplicates,
            dropped,
        }
    }

    fn root(&mut self) -> Result<Node, YamlError> {
        loop {
            let event = self.next()?;
            match event.data {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
                EventData::StreamEnd => {
                    return Ok(Node {
                        span: self.span,
                        value: Value::Null,
                    });
                }
                _ => return self.node(event, 0),
            }
        }
    }

    /// kubectl stops reading at the end of the first document, whatever follows.
    fn dropped(&mut self) -> Option<Span> {
        let mut start = self
            .parser
            .parse()
            .ok()
            .map(|end| self.offset(end.end_mark))?;
        for line in self.text[start..self.span.end as usize].split_inclusive('\n') {
            let content = line.trim();
            if !content.is_empty() && !content.starts_with('#') && content != "..." {
                start += line.len() - line.trim_start().len();
                return Some(Span::new(start, start + content.len()));
            }
            start += line.len();
        }
        None
    }

    fn next(&mut self) -> Result<Event, YamlError> {
        self.parser.parse().map_err(|error| {
            let context = error
                .context()
                .zip(error.context_mark())
                .map(|(what, mark)| (what.to_owned(), self.character_at(mark)));
            YamlError {
                problem: error.problem().to_owned(),
                span: self.character_at(error.problem_mark().unwrap_or_default()),
                context,
                is_of_grammar: true,
            }
        })
    }

    fn character_at(&self, mark: Mark) -> Span {
        character_at(self.text, self.offset(mark))
    }

    fn offset(&self, mark: Mark) -> usize {
        (self.span.start as usize + mark.index as usize).min(self.span.end as usize)
    }

    fn span_of(&self, event: &Event) -> Span {
        Span::new(self.offset(event.start_mark), self.offset(event.end_mark))
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node, YamlError> {
        let span = self.span_of(&event);
        self.budget.admit_node(depth, span)?;
        let (anchor, node) = match event.data {
            EventData::Scalar {
                anchor,
                tag,
                value,
                style,
                ..
            } => (anchor, self.scalar(value, tag.as_deref(), style, span)?),
            EventData::SequenceStart { anchor, .. } => {
                (anchor, self.collection(span, depth, Self::sequence)?)
            }
            EventData::MappingStart { anchor, .. } => {
                (anchor, self.collection(span, depth, Self::mapping)?)
            }
            EventData::Alias { anchor } => return self.alias(&anchor, span, depth),
            _ => return Err(YamlError::new("did not find expected node content", span)),
        };
        if let Some(anchor) = anchor {
            self.budget.admit_copy(&node, depth, span)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn scalar(
        &self,
        text: String,
        tag: Option<&str>,
        style: ScalarStyle,
        span: Span,
    ) -> Result<Node, YamlError> {
        let text = self.input.restore(text, style, self.flow_level > 0, span)?;
        let value = scalar::resolve(&text, tag, style == ScalarStyle::Plain)
            .map_err(|problem| YamlError::new(problem, span))?;
        // A block scalar's event runs on over the blank lines after it.
        let end = span.start
            + self.text[span.range()]
                .trim_end_matches([' ', '\r', '\n'])
                .len() as u32;
        Ok(Node {
            span: Span { end, ..span },
            value,
        })
    }

    fn alias(&mut self, anchor: &str, span: Span, depth: usize) -> Result<Node, YamlError> {
        let target = self
            .anchors
            .get(anchor)
            .ok_or_else(|| YamlError::new("unknown anchor", span))?;
        self.budget.admit_copy(target, depth, span)?;
        Ok(Node {
            span,
            value: target.value.clone(),
        })
    }

    /// `read` returns the value, and the offset at which the last thing in it ends.
    fn collection(
        &mut self,
        opening: Span,
        depth: usize,
        read: impl Fn(&mut Self, usize) -> Result<(Value, u32), YamlError>,
    ) -> Result<Node, YamlError> {
        let flow = usize::from(self.text[opening.range()].ends_with(['[', '{']));
        self.flow_level += flow;
        let (value, end) = read(self, depth)?;
        self.flow_level -= flow;
        Ok(Node {
            span: Span {
                start: opening.start,
                end: end.max(opening.end),
            },
            value,
        })
    }

    /// The next child of a collection, or none at its end. `end` follows the last thing read.
    fn child(&mut self, depth: usize, end: &mut u32) -> Result<Option<Node>, YamlError> {
        let event = self.next()?;
        if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
            // A block ends with an empty event at the next token; a flow collection, with a
            // bracket.
            let closing = self.span_of(&event);
            if closing.start < closing.end {
                *end = closing.end;
            }
            return Ok(None);
        }
        let node = self.node(event, depth + 1)?;
        *end = node.span.end;
        Ok(Some(node))
    }

    fn sequence(&mut self, depth: usize) -> Result<(Value, u32), YamlError> {
        let mut items = Vec::new();
        let mut end = 0;
        while let Some(item) = self.child(depth, &mut end)? {
            items.push(item);
        }
        Ok((Value::Sequence(items.into()), end))
    }

    fn mapping(&mut self, depth: usize) -> Result<(Value, u32), YamlError> {
        let mut mapping = MappingBuilder::default();
        let mut end = 0;
        let mut merged_keys = FxHashSet::default();
        while let Some(key) = self.child(depth, &mut end)? {
            let Some(value) = self.child(depth, &mut end)? else {
                break;
            };
            if is_merge_key(&key, &self.text[key.span.range()]) {
                // Unlike the YAML specification, a merge overrides the keys above it.
                for entry in merged_entries(&value)? {
                    merged_keys.insert(entry.key_span);
                    mapping.set(entry.clone());
                }
                continue;
            }
            let entry = Entry {
                key_span: key.span,
                key: key_text(key)?,
                value,
            };
            if let Some((first, second)) = mapping.set(entry)
                && !merged_keys.contains(&first.key_span)
            {
                self.duplicates
                    .push(DuplicateKey::new(&first, second, depth));
            }
        }
        Ok((mapping.finish(), end))
    }
}

/// A bare `<<`, or one that is tagged as a merge, as yq writes it. In quotes or with another tag,
/// it is an ordinary key.
fn is_merge_key(key: &Node, written: &str) -> bool {
    const TAGS: [&str; 2] = ["!!merge", "!<tag:yaml.org,2002:merge>"];
    key.text() == "<<"
        && (written == "<<" || written.split_whitespace().any(|word| TAGS.contains(&word)))
}

fn merge_sources(value: &Node) -> &[Node] {
    if value.is_sequence() {
        value.items()
    } else {
        std::slice::from_ref(value)
    }
}

/// The entries that a `<<` key merges in, ordered so that the first of several sources is set last,
/// and wins.
fn merged_entries(value: &Node) -> Result<impl Iterator<Item = &Entry>, YamlError> {
    if !merge_sources(value).iter().all(Node::is_mapping) {
        return Err(YamlError::new(
            "`<<` merges a mapping or a list of mappings",
            value.span,
        ));
    }
    Ok(merge_sources(value).iter().rev().flat_map(Node::entries))
}

fn key_text(key: Node) -> Result<Name, YamlError> {
    match key.value {
        Value::String(text) => Ok(text),
        Value::Bool(flag) => Ok(flag.to_string().into()),
        Value::Int(number) => Ok(number.to_string().into()),
        Value::Float(number) => Ok((number as f32).to_string().into()),
        _ => Err(YamlError::new(
            format!("{} cannot be a key", key.type_name()),
            key.span,
        )),
    }
}
