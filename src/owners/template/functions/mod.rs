//! The functions of a template: Go's own, and those of Sprig 3.3 that people use.
//!
//! Each file answers for some names, and gives None for the others. The value of a function that
//! exists and is in none of them is unknown.

mod builtin;
mod dictionaries;
mod lists;
mod numbers;
mod patterns;
mod strings;
mod values;

pub use dictionaries::{changes_first_argument, takes_map_at};
pub use strings::slug;

use super::{Halt, StepBudget, TemplateDialect, TemplateValue};
use crate::base::wording;

pub type Evaluated = Result<TemplateValue, Halt>;
/// A failure's message goes on from the function's name: "needs a string, and gets a list".
pub type TemplateFunction = fn(&[TemplateValue]) -> Evaluated;
/// None if the function is in another file.
type Answer = Result<Option<TemplateValue>, Halt>;

/// Every function of Go and of Sprig. Sprig has a `must` form of many, which only reports its
/// failure in another way.
const DEFINED: &str = "\
    and call eq ge gt html index js le len lt ne not or print printf println slice urlquery \
    abbrev abbrevboth add add1 add1f addf adler32sum ago all any append atoi b32dec b32enc b64dec \
    b64enc base bcrypt biggest buildCustomCert camelcase cat ceil chunk clean coalesce compact \
    concat contains date dateInZone dateModify date_in_zone date_modify decryptAES deepCopy \
    deepEqual default derivePassword dict dig dir div divf duration durationRound empty encryptAES \
    env expandenv ext fail first float64 floor fromJson genCA genCAWithKey genPrivateKey \
    genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey get \
    getHostByName has hasKey hasPrefix hasSuffix hello htmlDate htmlDateInZone htpasswd indent \
    initial initials int int64 isAbs join kebabcase keys kindIs kindOf last list lower max maxf \
    merge mergeOverwrite min minf mod mul mulf nindent nospace now omit osBase osClean osDir osExt \
    osIsAbs pick pluck plural prepend push quote randAlpha randAlphaNum randAscii randBytes \
    randInt randNumeric regexFind regexFindAll regexMatch regexQuoteMeta regexReplaceAll \
    regexReplaceAllLiteral regexSplit repeat replace rest reverse round semver semverCompare seq \
    set sha1sum sha256sum sha512sum shuffle snakecase sortAlpha split splitList splitn squote sub \
    subf substr swapcase ternary title toDate toDecimal toJson toPrettyJson toRawJson toString \
    toStrings trim trimAll trimPrefix trimSuffix trimall trunc tuple typeIs typeIsLike typeOf uniq \
    unixEpoch unset until untilStep untitle upper urlJoin urlParse uuidv4 values without wrap \
    wrapWith \
    mustAppend mustChunk mustCompact mustDateModify mustDeepCopy mustFirst mustFromJson mustHas \
    mustInitial mustLast mustMerge mustMergeOverwrite mustPrepend mustPush mustRegexFind \
    mustRegexFindAll mustRegexMatch mustRegexReplaceAll mustRegexReplaceAllLiteral mustRegexSplit \
    mustRest mustReverse mustSlice mustToDate mustToJson mustToPrettyJson mustToRawJson mustUniq \
    mustWithout must_date_modify";

pub(super) fn require_defined(name: &str, dialect: &TemplateDialect) -> Result<(), Halt> {
    let defined = (dialect.functions.iter().map(|(own, _)| *own))
        .chain(dialect.constants.iter().map(|(own, _)| *own))
        .chain(
            DEFINED
                .split(' ')
                .filter(|it| !dialect.withheld.contains(it)),
        );
    if defined.clone().any(|own| own == name) {
        return Ok(());
    }
    let help = match wording::nearest(name, defined) {
        Some(meant) => format!("did you mean `{meant}`, or the field `.{name}`?"),
        None => format!("a field starts with a dot: `.{name}`"),
    };
    Err(Halt::fails(format!("there is no function `{name}`")).help(help))
}

pub(super) fn call(
    name: &str,
    arguments: &[TemplateValue],
    dialect: &TemplateDialect,
    budget: &StepBudget,
) -> Evaluated {
    let value = match dialect.functions.iter().find(|(own, _)| *own == name) {
        Some((_, function)) => function(arguments),
        None => call_library(&without_must(name), arguments, budget),
    };
    value.map_err(|halt| blame(name, halt))
}

fn call_library(name: &str, arguments: &[TemplateValue], budget: &StepBudget) -> Evaluated {
    for file in [
        builtin::call,
        strings::call,
        values::call,
        dictionaries::call,
        numbers::call,
    ] {
        if let Some(value) = file(name, arguments)? {
            return Ok(value);
        }
    }
    // These take more time than the size of their arguments tells.
    for file in [lists::call, patterns::call] {
        if let Some(value) = file(name, arguments, budget)? {
            return Ok(value);
        }
    }
    Err(Halt::UnknownValue)
}

/// `mustToJson` is `toJson`.
fn without_must(name: &str) -> String {
    match name
        .strip_prefix("must")
        .and_then(|it| it.split_at_checked(1))
    {
        Some((initial, rest)) => initial.to_lowercase() + rest,
        None => name.to_owned(),
    }
}

/// Starts the message of a failure with the function that has it.
pub(super) fn blame(name: &str, mut halt: Halt) -> Halt {
    if let Halt::Fails(failure) = &mut halt {
        failure.message = format!("`{name}` {}", failure.message);
    }
    halt
}

/// The arguments of a function that takes `N`.
pub fn exactly<const N: usize>(arguments: &[TemplateValue]) -> Result<&[TemplateValue; N], Halt> {
    arguments.try_into().map_err(|_| {
        let wanted = wording::count(N, "argument");
        Halt::fails(format!("takes {wanted}, and gets {}", arguments.len()))
    })
}

/// The first argument, and the others.
fn at_least_one(arguments: &[TemplateValue]) -> Result<(&TemplateValue, &[TemplateValue]), Halt> {
    arguments.split_first().ok_or_else(too_few_arguments)
}

fn too_few_arguments() -> Halt {
    Halt::fails("gets too few arguments")
}

/// The arguments of a function that takes `N` strings.
fn texts<const N: usize>(arguments: &[TemplateValue]) -> Result<[&str; N], Halt> {
    let mut texts = [""; N];
    for (text, argument) in texts.iter_mut().zip(exactly::<N>(arguments)?) {
        *text = argument.text()?;
    }
    Ok(texts)
}
