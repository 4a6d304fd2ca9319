//! The variables that the API server declares for an admission expression.
//!
//! Follows `compile.go` and `composition.go` in k8s.io/apiserver's `pkg/admission/plugin/cel/`.

use crate::base::wording;
use crate::cel::{CompileError, DeclaredType, Environment, Type};
use crate::kube::target::Version;

/// What an expression can refer to, besides the request.
#[derive(Default)]
pub struct ExpressionScope<'a> {
    pub has_params: bool,
    pub variables: Vec<(&'a str, Type)>,
    /// Set when a variable's name is missing or malformed. Any reference may be meant for that one,
    /// so none is refused.
    pub has_unnamed_variables: bool,
}

impl<'a> ExpressionScope<'a> {
    /// Adds one of a policy's `variables`, for the expressions after it.
    pub fn declare(&mut self, name: Option<&'a str>, cel_type: Type) {
        self.has_unnamed_variables |= name.is_none();
        // Objects and optionals become `dyn`, as in `convertCelTypeToDeclType` in `composition.go`.
        let cel_type = if matches!(cel_type, Type::Object | Type::OptionalDyn) {
            Type::Dyn
        } else {
            cel_type
        };
        if let Some(name) = name {
            self.variables.push((name, cel_type));
        }
    }

    /// Follows `createEnvForOpts`.
    pub fn environment(
        &self,
        has_authorizer: bool,
        version: Version,
    ) -> Environment<'static, AdmissionType<'_>> {
        let mut variables = vec![
            ("object", DYN),
            ("oldObject", DYN),
            ("request", REQUEST),
            ("namespaceObject", UNKNOWN),
            ("variables", AdmissionType::Variables(self)),
        ];
        let mut unavailable = Vec::new();
        if self.has_params {
            variables.push(("params", DYN));
        } else {
            unavailable.push(("params", "`params` needs a paramKind"));
        }
        if has_authorizer {
            variables.push(("authorizer", UNKNOWN));
        } else {
            unavailable.push(("authorizer", "a messageExpression cannot use `authorizer`"));
        }
        Environment {
            version,
            variables,
            unavailable,
            undeclared_help: None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum AdmissionType<'a> {
    Plain(Type),
    /// What to call the object in a message, and its fields.
    Object(
        &'static str,
        &'static [(&'static str, AdmissionType<'static>)],
    ),
    /// The object `variables`, which has a field for each variable that the policy has declared so
    /// far.
    Variables(&'a ExpressionScope<'a>),
}

impl DeclaredType for AdmissionType<'_> {
    fn cel_type(self) -> Type {
        match self {
            Self::Plain(cel_type) => cel_type,
            Self::Object(..) | Self::Variables(_) => Type::Object,
        }
    }

    fn field(self, name: &str) -> Result<Self, CompileError> {
        match self {
            Self::Plain(_) => Ok(UNKNOWN),
            Self::Object(owner, fields) => lookup(fields, name).map_err(|guess| {
                CompileError::new(format!("{owner} has no field `{name}`")).did_you_mean(guess)
            }),
            Self::Variables(scope) => match lookup(&scope.variables, name) {
                Ok(cel_type) => Ok(Self::Plain(cel_type)),
                Err(_) if scope.has_unnamed_variables => Ok(UNKNOWN),
                Err(guess) => Err(CompileError::new(format!(
                    "`variables.{name}` is not declared before it"
                ))
                .did_you_mean(guess)),
            },
        }
    }
}

/// The field of that name. The error holds a similar name, if there is one.
fn lookup<'a, T: Copy>(fields: &[(&'a str, T)], name: &str) -> Result<T, Option<&'a str>> {
    let found = fields
        .iter()
        .rev()
        .find(|(known, _)| *known == name)
        .map(|(_, field)| *field);
    found.ok_or_else(|| wording::nearest(name, fields.iter().map(|(known, _)| *known)))
}

const DYN: AdmissionType = AdmissionType::Plain(Type::Dyn);
const UNKNOWN: AdmissionType = AdmissionType::Plain(Type::Unknown);
const STRING: AdmissionType = AdmissionType::Plain(Type::String);
const KIND: AdmissionType = AdmissionType::Object(
    "a request's kind",
    &[("group", STRING), ("version", STRING), ("kind", STRING)],
);
const RESOURCE: AdmissionType = AdmissionType::Object(
    "a request's resource",
    &[("group", STRING), ("version", STRING), ("resource", STRING)],
);
const USER_INFO: AdmissionType = AdmissionType::Object(
    "`request.userInfo`",
    &[
        ("username", STRING),
        ("uid", STRING),
        ("groups", AdmissionType::Plain(Type::List)),
        ("extra", AdmissionType::Plain(Type::Map)),
    ],
);

/// Follows `BuildRequestType`.
const REQUEST: AdmissionType = AdmissionType::Object(
    "`request`",
    &[
        ("kind", KIND),
        ("resource", RESOURCE),
        ("subResource", STRING),
        ("requestKind", KIND),
        ("requestResource", RESOURCE),
        ("requestSubResource", STRING),
        ("name", STRING),
        ("namespace", STRING),
        ("__namespace__", STRING),
        ("operation", STRING),
        ("userInfo", USER_INFO),
        ("dryRun", AdmissionType::Plain(Type::Bool)),
        ("options", DYN),
    ],
);
