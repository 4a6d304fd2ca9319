//! `unused-object`: config that nothing in the set reads any more.

use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::{CORE, Object, RBAC};
use crate::order::links::Model;

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let unlinked = model
        .of_kinds(is_config)
        .filter(|(id, object)| !is_used_implicitly(object) && !model.is_used(*id));
    let mut unused: FxHashMap<&str, Vec<&Object>> = FxHashMap::default();
    for (_, object) in unlinked {
        unused.entry(&object.name).or_default().push(object);
    }
    // An optional reference, a flag or a field of a custom kind makes no link, so any mention of
    // the name counts as a use.
    for (_, object) in model.plan.created() {
        if unused.is_empty() {
            break;
        }
        let content = object
            .root
            .entries()
            .iter()
            .filter(|entry| entry.key != "metadata")
            .map(|entry| &entry.value);
        for part in content.chain([object.annotations()]) {
            part.walk(&mut |node| {
                for word in node
                    .text()
                    .split(|c: char| !c.is_alphanumeric() && !"-.:".contains(c))
                {
                    unused.remove(word);
                }
            });
        }
    }
    unused.into_values().flatten().map(report).collect()
}

fn report(object: &Object) -> Diagnostic {
    let diagnostic = object.warning(
        Rule::UnusedObject,
        object.name_span(),
        format!("nothing here uses {object}"),
    );
    diagnostic.help("delete it, unless a program reads it through the API")
}

fn is_config(GroupKind { group, kind }: GroupKind) -> bool {
    matches!(
        (group, kind),
        (
            CORE,
            "ConfigMap" | "PersistentVolumeClaim" | "Secret" | "ServiceAccount"
        ) | (RBAC, "Role")
    )
}

fn is_used_implicitly(object: &Object) -> bool {
    object.is_token_secret() || object.is(kind::SERVICE_ACCOUNT) && object.name == "default"
}
