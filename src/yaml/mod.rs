//! Reads YAML and JSON as kubectl does, into trees whose keys and values keep their spans.
//!
//! Follows `NewYAMLOrJSONDecoder` in k8s.io/apimachinery's `pkg/util/yaml/decoder.go`.

mod build;
mod children;
mod dialect;
mod edit;
mod emit;
mod json;
mod parse;
mod plain;
mod scalar;
mod spans;
mod split;
mod tree;

pub use children::Children;
pub use emit::{block, write_block};
pub use json::syntax_error as json_syntax_error;
pub use scalar::string;
pub use spans::read_embedded;
pub use tree::{ABSENT, Entry, Node, Value};

use crate::base::source::Span;
use build::FileBudget;

/// One document of a file: the text between two `---` separators.
#[derive(Debug)]
pub struct Document {
    /// Includes its comments, but not the separators.
    pub span: Span,
    /// Null if the document holds only comments.
    pub root: Result<Node, YamlError>,
    pub duplicates: Vec<DuplicateKey>,
    /// The start of any text after the document's end, which kubectl silently ignores.
    pub dropped: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct YamlError {
    pub problem: String,
    pub span: Span,
    /// What was being read, and where that began.
    pub context: Option<(String, Span)>,
    /// Whether no reader of YAML takes the text. Otherwise it is only kubectl's that does not, or the
    /// text is past a limit.
    pub is_of_grammar: bool,
}

#[derive(Debug)]
pub struct DuplicateKey {
    pub key: String,
    pub first: Span,
    pub second: Span,
    pub at_top_level: bool,
    pub same_value: bool,
}

impl Document {
    fn error_or_start(&self, text: &str) -> Span {
        self.root.as_ref().map_or_else(
            |error| error.span,
            |_| character_at(text, self.span.start as usize),
        )
    }

    fn broken(span: Span, error: YamlError) -> Self {
        Self {
            span,
            root: Err(error),
            duplicates: Vec::new(),
            dropped: None,
        }
    }
}

impl YamlError {
    fn new(problem: impl Into<String>, span: Span) -> Self {
        Self {
            problem: problem.into(),
            span,
            context: None,
            is_of_grammar: false,
        }
    }
}

/// Whether kubectl reads the text as a stream of JSON objects. The content decides, not the name.
pub fn looks_like_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

/// Every document of a file. A broken one does not hide those after it, but a file past a limit is
/// refused as a whole.
pub fn read(text: &str) -> Vec<Document> {
    read_within(text, &mut FileBudget::default())
        .unwrap_or_else(|error| vec![Document::broken(Span::new(0, text.len()), error)])
}

/// The trees of the documents that parse. For callers that do not report syntax errors.
pub fn roots(text: &str) -> impl Iterator<Item = Node> + use<> {
    read(text)
        .into_iter()
        .filter_map(|document| document.root.ok())
}

fn read_within(text: &str, budget: &mut FileBudget) -> Result<Vec<Document>, YamlError> {
    if !looks_like_json(text) {
        return read_yaml(text, 0, budget);
    }
    let json::Stream {
        mut documents,
        failure,
    } = json::read(text, budget)?;
    let Some((rest, error)) = failure else {
        return Ok(documents);
    };
    // kubectl falls back to YAML, unless two JSON objects have shown this to be a JSON stream.
    if documents.len() < 2 {
        let more = read_yaml(text, rest, budget)?;
        if more.first().is_none_or(|first| first.root.is_ok()) {
            documents.extend(more);
            return Ok(documents);
        }
    }
    documents.push(Document::broken(Span::new(rest, text.len()), error));
    Ok(documents)
}

fn read_yaml(text: &str, from: usize, budget: &mut FileBudget) -> Result<Vec<Document>, YamlError> {
    let mut documents = Vec::new();
    for piece in split::pieces(text, from) {
        let document = match piece {
            Ok(span) => {
                match plain::read(text, span).filter(|(_, nodes)| budget.admit_nodes(*nodes)) {
                    Some((root, _)) => Document {
                        span,
                        root: Ok(root),
                        duplicates: Vec::new(),
                        dropped: None,
                    },
                    None => parse::document(text, span, budget),
                }
            }
            Err(error) => Document::broken(error.span, error),
        };
        budget.admit_document(document.error_or_start(text))?;
        documents.push(document);
    }
    Ok(documents)
}

/// Panics if the fast path in `plain.rs` and libyaml read a document differently. Returns how many
/// the fast path read.
#[cfg(any(test, fuzzing))]
pub fn assert_readers_agree(text: &str) -> usize {
    let mut compared = 0;
    for span in split::pieces(text, 0).flatten() {
        let Some((root, _)) = plain::read(text, span) else {
            continue;
        };
        let short = Document {
            span,
            root: Ok(root),
            duplicates: Vec::new(),
            dropped: None,
        };
        assert_eq!(
            format!("{short:?}"),
            format!(
                "{:?}",
                parse::document(text, span, &mut FileBudget::default())
            ),
            "{text}"
        );
        compared += 1;
    }
    compared
}

/// The character at `offset`, as a span that is safe to slice with.
fn character_at(text: &str, offset: usize) -> Span {
    let start = text.floor_char_boundary(offset);
    let width = text[start..]
        .chars()
        .next()
        .filter(|c| !matches!(c, '\r' | '\n'))
        .map_or(0, char::len_utf8);
    Span::new(start, start + width)
}

#[cfg(test)]
mod tests;
