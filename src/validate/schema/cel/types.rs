//! The types that a CRD's schema gives to `self` and `oldSelf`.
//!
//! Follows `SchemaDeclType` in k8s.io/apiserver's `pkg/cel/common/schemas.go`.

use super::size;
use crate::base::wording;
use crate::cel::escape::property_name;
use crate::cel::{CompileError, DeclaredType, Environment, Type};
use crate::kube::keys::{EMBEDDED, INT_OR_STRING};
use crate::kube::manifest::is_envelope;
use crate::kube::target::Version;
use crate::validate::schema::document::Schema;

#[derive(Clone, Copy)]
pub enum SchemaType<'a> {
    /// The custom resource as a whole.
    Root(Schema<'a>),
    /// Its `metadata`, of which a rule sees only the name.
    RootMetadata,
    /// Any other value that the schema declares.
    Nested(Schema<'a>),
    Unknown,
}

/// The variables of a rule that is written in `schema`.
///
/// Follows `prepareEnvSet` in k8s.io/apiextensions-apiserver's
/// `pkg/apiserver/schema/cel/compilation.go`.
pub fn environment(
    schema: Schema<'_>,
    is_root: bool,
    old_is_optional: bool,
    version: Version,
) -> Environment<'static, SchemaType<'_>> {
    let this = if is_root {
        SchemaType::Root(schema)
    } else {
        SchemaType::Nested(schema)
    };
    let old = if old_is_optional {
        SchemaType::Unknown
    } else {
        this
    };
    Environment {
        version,
        variables: vec![("self", this), ("oldSelf", old)],
        unavailable: Vec::new(),
        undeclared_help: Some("the value is called `self`"),
    }
}

impl<'a> SchemaType<'a> {
    fn schema(self) -> Option<Schema<'a>> {
        match self {
            Self::Root(schema) | Self::Nested(schema) => Some(schema),
            Self::RootMetadata | Self::Unknown => None,
        }
    }
}

impl DeclaredType for SchemaType<'_> {
    fn cel_type(self) -> Type {
        let schema = match self {
            Self::Root(schema) | Self::Nested(schema) => schema,
            Self::RootMetadata => return Type::Object,
            Self::Unknown => return Type::Unknown,
        };
        match (schema.type_name(), schema.node["format"].text()) {
            _ if schema.node[INT_OR_STRING].is_true() => Type::Dyn,
            // These become bytes, timestamps and durations, which the checker does not model.
            ("string", "byte" | "date" | "date-time" | "duration") => Type::Unknown,
            ("string", _) => Type::String,
            ("boolean", _) => Type::Bool,
            ("integer", _) => Type::Int,
            ("number", _) => Type::Double,
            ("array", _) => Type::List,
            ("object", _) if schema.values().is_some() => Type::Map,
            ("object", _) => Type::Object,
            _ => Type::Unknown,
        }
    }

    fn field(self, name: &str) -> Result<Self, CompileError> {
        let name = &*property_name(name);
        match self {
            // A resource has `apiVersion`, `kind` and `metadata` even if its schema does not
            // declare them.
            Self::Root(_) if name == "metadata" => Ok(Self::RootMetadata),
            Self::Root(_) if is_envelope(name) => Ok(Self::Unknown),
            Self::Nested(schema) if schema.node[EMBEDDED].is_true() && is_envelope(name) => {
                Ok(Self::Unknown)
            }
            Self::Root(schema) | Self::Nested(schema) => {
                schema.property(name).map(Self::Nested).ok_or_else(|| {
                    CompileError::new(format!("the schema has no field `{name}` there"))
                        .did_you_mean(wording::nearest(name, schema.property_names()))
                })
            }
            Self::RootMetadata if !matches!(name, "name" | "generateName") => {
                Err(CompileError::new(format!(
                    "of metadata, a rule sees `name` and `generateName`, and not `{name}`"
                )))
            }
            Self::RootMetadata | Self::Unknown => Ok(Self::Unknown),
        }
    }

    fn element(self) -> Option<Self> {
        let schema = self.schema()?;
        let element = if self.cel_type() == Type::List {
            Some(schema.items())
        } else {
            schema.values()
        };
        element.map(Self::Nested)
    }

    fn max_size(self) -> u64 {
        match self.schema() {
            Some(schema) if !self.cel_type().is_open() => size::max_size(schema),
            _ => 0,
        }
    }
}
