//! File names as a means of ordering: index prefixes and the release payload's run levels.

use crate::kube::formats::is_number;

/// `0000_<level>_<component>_<rest>`, as `pkg/payload/task_graph.go` in
/// openshift/cluster-version-operator parses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PayloadName<'a> {
    pub level: &'a str,
    pub component: &'a str,
    pub rest: &'a str,
}

impl<'a> PayloadName<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (level, after) = name.strip_prefix("0000_")?.split_once('_')?;
        let (component, rest) = after.split_once('_')?;
        if is_number(level) && component.split('-').all(is_word) {
            Some(Self {
                level,
                component,
                rest,
            })
        } else {
            None
        }
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Whether the OpenShift installer writes a file of this name.
pub fn is_installers(name: &str) -> bool {
    name == "cvo-overrides.yaml" || name.starts_with("99_openshift-")
}

/// A name split at its index: `0000_50_shop_`, `04`, `_` and `deployment.yaml`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Indexed<'a> {
    /// The run level and component, or empty.
    pub lead: &'a str,
    pub digits: &'a str,
    pub number: u64,
    /// Empty only where the name is all digits, as a folder's may be.
    pub separator: &'a str,
    pub rest: &'a str,
}

impl<'a> Indexed<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (lead, own) = split_lead(name);
        let (digits, after) = own.split_at(own.bytes().take_while(u8::is_ascii_digit).count());
        if own.starts_with("0000_")
            || !(after.is_empty() || after.starts_with(['-', '_', '.', ' ']))
        {
            return None;
        }
        let (separator, rest) = after.split_at(after.len().min(1));
        Some(Self {
            lead,
            digits,
            number: digits.parse().ok()?,
            separator,
            rest,
        })
    }

    /// This name with `number` as its index, padded with zeros to `width`.
    pub fn renumbered(&self, number: u64, width: usize) -> String {
        format!(
            "{}{number:0width$}{}{}",
            self.lead, self.separator, self.rest
        )
    }

    /// The index with its separator, as written.
    pub fn prefix(&self) -> String {
        format!("{}{}", self.digits, self.separator)
    }
}

/// The run level and component of a payload name, and what follows them.
pub fn split_lead(name: &str) -> (&str, &str) {
    name.split_at(PayloadName::parse(name).map_or(0, |payload| name.len() - payload.rest.len()))
}

/// The name without its run level, component or index.
pub fn stem(name: &str) -> &str {
    Indexed::parse(name)
        .filter(|indexed| indexed.separator != ".")
        .map_or(split_lead(name).1, |indexed| indexed.rest)
}

/// A new name for `name`, in the style of `other`, that sorts after it.
pub fn name_after(name: &str, other: &str) -> Option<String> {
    let stem = stem(name);
    if let Some(indexed) = Indexed::parse(other) {
        let next = Indexed {
            rest: stem,
            separator: separator_of(&indexed),
            ..indexed
        }
        .renumbered(indexed.number.saturating_add(1), indexed.digits.len());
        if next.as_str() > other {
            return Some(next);
        }
    }
    let last = format!("{}zz_{stem}", split_lead(other).0);
    if last.as_str() > other {
        Some(last)
    } else {
        None
    }
}

fn separator_of<'a>(indexed: &Indexed<'a>) -> &'a str {
    if matches!(indexed.separator, "" | ".") {
        "_"
    } else {
        indexed.separator
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn payload_names_parse_as_the_cvo_parses_them() {
        let name = PayloadName::parse("0000_50_my-shop_01_crd.yaml").unwrap();
        assert_eq!(
            (name.level, name.component, name.rest),
            ("50", "my-shop", "01_crd.yaml")
        );
        for malformed in [
            "0000_50-shop_01.yaml",
            "0000_50_shop.yaml",
            "0000_50_a.b_01.yaml",
            "0001_50_shop_01.yaml",
        ] {
            assert_eq!(PayloadName::parse(malformed), None, "{malformed}");
        }
    }

    #[test]
    fn new_names_keep_the_style() {
        assert_eq!(
            name_after("03_stub.yaml", "04-deployment.yaml").unwrap(),
            "05-stub.yaml"
        );
        assert_eq!(
            name_after("stub.yaml", "99_deployment.yaml").unwrap(),
            "zz_stub.yaml"
        );
    }
}
