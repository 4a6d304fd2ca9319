//! Why the server refuses an update, as data. The rules put it into words.

use crate::base::source::{Location, Span};
use crate::yaml::{Node, Value};

const MAX_SHOWN_BYTES: usize = 100;

#[derive(Clone)]
pub struct UpdateRefusal {
    /// The path of the value that changes, as the server writes it.
    pub field: String,
    pub old: Side,
    pub new: Side,
    /// A clause: "spec.selector is immutable".
    pub reason: String,
    pub cause: RefusalCause,
    /// A clause that, if it holds, lets the update through. The files do not show whether it does.
    pub doubt: Option<&'static str>,
    /// Whether the old manifest says anything of the field that must not change.
    pub is_old_written: bool,
}

#[derive(Clone)]
pub enum RefusalCause {
    /// The field cannot change in this way.
    Transition,
    /// The new manifest is valid, but not together with this field, which the merge leaves in the
    /// live object.
    LeftBehind(String),
    /// Server-side apply has turned a mapping that it emptied into a null.
    Emptied,
    /// A rule of the CRD, which is written here.
    Rule(Option<Location>),
    /// A CRD drops a version in which objects may be stored.
    StoredVersion,
}

/// A value before or after the update.
#[derive(Clone)]
pub struct Side {
    /// Where it is written, or else the nearest key above it that is.
    pub place: Span,
    /// The whole value. Empty for one that the server filled in.
    pub span: Span,
    pub is_set: bool,
    /// None for what is too large for a message.
    pub text: Option<String>,
}

impl UpdateRefusal {
    pub fn new(field: String, old: Side, new: Side, reason: String) -> Self {
        Self {
            field,
            old,
            new,
            reason,
            cause: RefusalCause::Transition,
            doubt: None,
            is_old_written: true,
        }
    }
}

impl Side {
    pub fn new(node: &Node, place: Span) -> Self {
        let text = match &node.value {
            Value::String(text) => Some(text.to_string()),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Some(node.to_json().to_string()),
            Value::Null | Value::Mapping(_) | Value::Sequence(_) => None,
        };
        // A long value is left out and not cut, since a secret that is cut would no longer be found
        // and masked.
        let text = text.filter(|text| text.len() <= MAX_SHOWN_BYTES && !text.contains(['\n', '`']));
        Self {
            place,
            span: node.span,
            is_set: !node.is_null(),
            text,
        }
    }
}
