//! Go's templates as an ApplicationSet has them.
//!
//! Follows `utils.go` and `template_functions.go` in Argo CD's `applicationset/utils`.

use crate::owners::template::{
    Dict, Evaluated, Halt, MissingKey, TemplateDialect, TemplateValue, exactly, from_yaml, slug,
    to_yaml,
};
use crate::yaml::Node;

pub const MAX_NAME_LENGTH: usize = 253;
const DEFAULT_SLUG_LENGTH: i64 = 50;

pub fn dialect(missing_key: MissingKey) -> TemplateDialect<'static> {
    TemplateDialect {
        delimiters: ["{{", "}}"],
        missing_key,
        functions: &[
            ("normalize", |arguments| {
                let [name] = exactly(arguments)?;
                Ok(normalize(name.text()?).into())
            }),
            ("slugify", slugify),
            ("toYaml", |arguments| {
                let [value] = exactly(arguments)?;
                Ok(to_yaml(value)?.trim_end_matches('\n').into())
            }),
            ("fromYaml", |arguments| {
                Ok(Dict::of_node(&parse(arguments, Node::is_mapping, "a mapping")?).into())
            }),
            ("fromYamlArray", |arguments| {
                let list = parse(arguments, Node::is_sequence, "a list")?;
                Ok(list.items().iter().map(TemplateValue::of_node).collect())
            }),
        ],
        constants: &[],
        withheld: &["env", "expandenv", "getHostByName"],
    }
}

/// A text made fit for an object's name.
pub fn normalize(text: &str) -> String {
    let mut name = text.to_lowercase().replace(
        |letter: char| !letter.is_ascii_alphanumeric() && letter != '.',
        "-",
    );
    name.truncate(MAX_NAME_LENGTH);
    name.trim_matches(['-', '.']).to_owned()
}

fn slugify(arguments: &[TemplateValue]) -> Evaluated {
    let (max_length, keeps_words, name) = match arguments {
        [name] => (DEFAULT_SLUG_LENGTH, true, name),
        [length, name] => (length.int()?, true, name),
        [length, keeps_words, name] => (length.int()?, keeps_words.flag()?, name),
        _ => return Err(Halt::UnknownValue),
    };
    let max_length = usize::try_from(max_length).map_err(|_| Halt::UnknownValue)?;
    slug(&normalize(name.text()?), max_length, keeps_words)
}

fn parse(arguments: &[TemplateValue], fits: fn(&Node) -> bool, shape: &str) -> Result<Node, Halt> {
    let [text] = exactly(arguments)?;
    match from_yaml(text.text()?) {
        Ok(root) if root.is_null() || fits(&root) => Ok(root),
        _ => Err(Halt::fails(format!("needs {shape} in YAML"))),
    }
}
