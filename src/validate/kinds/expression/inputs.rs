//! What the server hands to an admission expression.

use crate::cel::Type;

pub const NAMES: [&str; 7] = ["object", "oldObject", "request", "namespaceObject", "authorizer", "variables", "params"];

/// A type, with the fields of one that is an object.
#[derive(Clone, Copy)]
pub enum Shape {
    Plain(Type),
    /// With what to call it in a message.
    Object(&'static str, &'static [(&'static str, Shape)]),
    Variables,
}

impl Shape {
    pub fn kind(self) -> Type {
        if let Self::Plain(kind) = self { kind } else { Type::Object }
    }
}

const TEXT: Shape = Shape::Plain(Type::String);
const KIND: Shape = Shape::Object("a request's kind", &[("group", TEXT), ("version", TEXT), ("kind", TEXT)]);
const RESOURCE: Shape =
    Shape::Object("a request's resource", &[("group", TEXT), ("version", TEXT), ("resource", TEXT)]);
const USER_INFO: Shape = Shape::Object(
    "`request.userInfo`",
    &[("username", TEXT), ("uid", TEXT), ("groups", Shape::Plain(Type::List)), ("extra", Shape::Plain(Type::Map))],
);

pub const REQUEST: Shape = Shape::Object(
    "`request`",
    &[
        ("kind", KIND),
        ("resource", RESOURCE),
        ("subResource", TEXT),
        ("requestKind", KIND),
        ("requestResource", RESOURCE),
        ("requestSubResource", TEXT),
        ("name", TEXT),
        ("namespace", TEXT),
        ("__namespace__", TEXT),
        ("operation", TEXT),
        ("userInfo", USER_INFO),
        ("dryRun", Shape::Plain(Type::Bool)),
        ("options", Shape::Plain(Type::Dyn)),
    ],
);
