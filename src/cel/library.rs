//! The functions, types and namespaces that an expression can use without declaring them.
//!
//! A function is listed by its bare name (`abs` for `math.abs`). The list covers every Kubernetes
//! library and cel-go extension, even those that no server enables, so a name that is missing here
//! is sure to be refused.

use kube_cel::cel::common::ast::Expr;

use super::{CelProgram, CompileError, Type, tree};
use crate::base::wording;
use crate::kube::target::Version;

pub const TYPE_NAMES: [&str; 10] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "type",
    "uint",
];

const NAMESPACES: &str = "base64 cel cidr dyn format google hmac ip json jsonpatch jwt kubernetes lists math net \
    optional optional_type proto regex semver sets strings url";

const FUNCTIONS: [(Type, &str); 8] = [
    (
        Type::Bool,
        "all allowed bool contains containsCIDR containsIP endsWith equivalent errored exists existsOne exists_one has \
         hasExt hasValue includes intersects isCIDR isCanonical isFinite isGlobalUnicast isGreaterThan isIP isInf \
         isInteger isLessThan isLinkLocalMulticast isLinkLocalUnicast isLoopback isMask isNaN isQuantity isSemver \
         isSorted isURL isUnspecified matches startsWith",
    ),
    (
        Type::Int,
        "asInteger compareTo family getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours \
         getMilliseconds getMinutes getMonth getSeconds indexOf int lastIndexOf major minor patch prefixLength size",
    ),
    (Type::Double, "asApproximateFloat double"),
    (
        Type::String,
        "charAt error escapeKey find format getEscapedPath getHost getHostname getPort getScheme join lowerAscii quote \
         reason replace string substring trim upperAscii",
    ),
    (
        Type::List,
        "extractAll filter findAll map range split transformList",
    ),
    (Type::Map, "getQuery transformMap transformMapEntry"),
    (Type::Dyn, "dyn"),
    (
        Type::Unknown,
        "abs add bind bitAnd bitNot bitOr bitShiftLeft bitShiftRight bitXor byte bytes ceil check cidr claim compute \
         date datetime decode distinct dns1035Label dns1035LabelPrefix dns1123Label dns1123LabelPrefix \
         dns1123Subdomain dns1123SubdomainPrefix duration encode extract fieldSelector first flatten floor getExt \
         greatest group ip labelSelector labelValue last least masked max min name named namespace none of \
         ofNonZeroValue optFlatMap optMap or orValue parse path presentedBy qualifiedName quantity resource reverse \
         round semver serviceAccount sign slice sort sortBy sqrt sub subresource sum timestamp trunc type uint unwrap \
         unwrapOpt uri url uuid validate value verify",
    ),
];

/// The first minor version that accepts each function in a new expression. That is one release
/// after the function is added, so that a cluster can be rolled back. Follows k8s.io/apiserver's
/// `pkg/cel/environment/base.go`.
const AVAILABLE_SINCE: [(u8, &str); 5] = [
    (30, "equivalent format intersects quote"),
    (31, "cidr ip isCIDR isCanonical isIP"),
    (32, "fieldSelector labelSelector named validate"),
    (34, "isSemver semver"),
    (35, "distinct flatten range reverse slice sort sortBy"),
];
const TWO_VARIABLE_MACROS_SINCE: u8 = 33;

/// Names that people bring from other languages, each with its CEL equivalent.
const FROM_OTHER_LANGUAGES: [(&str, &str); 6] = [
    ("isEmpty len length", "size"),
    ("match", "matches"),
    ("lower toLower toLowerCase", "lowerAscii"),
    ("str toString", "string"),
    ("toUpper toUpperCase upper", "upperAscii"),
    ("any", "exists"),
];

pub fn is_listed(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// Whether `name` is a built-in type, or the namespace of a type or function.
pub fn declares(name: &str) -> bool {
    TYPE_NAMES.contains(&name) || is_listed(NAMESPACES, name)
}

pub fn result_type(function: &str) -> Result<Type, CompileError> {
    if let Some((result, _)) = FUNCTIONS
        .iter()
        .find(|(_, names)| is_listed(names, function))
    {
        return Ok(*result);
    }
    let guess = match FROM_OTHER_LANGUAGES
        .iter()
        .find(|(names, _)| is_listed(names, function))
    {
        Some((_, translation)) => Some(*translation),
        None => wording::nearest(
            function,
            FUNCTIONS.iter().flat_map(|(_, names)| names.split(' ')),
        ),
    };
    Err(CompileError::new(format!("there is no function `{function}`")).did_you_mean(guess))
}

/// Refuses a function or macro that is too new for this version of the server.
pub fn check_availability(program: &CelProgram, version: Version) -> Result<(), CompileError> {
    let too_new = tree::find(&program.root, &|expr| {
        let Expr::Call(call) = expr else { return None };
        let name = call.func_name.as_str();
        let (minor, form) = match tree::as_macro(call) {
            Some((variables, _)) if variables.len() == 2 => {
                (TWO_VARIABLE_MACROS_SINCE, " with two variables")
            }
            _ => (
                AVAILABLE_SINCE
                    .iter()
                    .find(|(_, names)| is_listed(names, name))?
                    .0,
                "",
            ),
        };
        if version >= (Version { minor }) {
            return None;
        }
        Some(CompileError::new(format!(
            "`{name}`{form} needs Kubernetes 1.{minor} or later"
        )))
    });
    too_new.map_or(Ok(()), Err)
}
