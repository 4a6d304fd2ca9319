//! `kubeorder/ignore: rule, rule`, which covers its object. JSON has no comments, and renderers
//! drop them.

use std::sync::Arc;

use super::Ignores;
use crate::base::source::Source;
use crate::base::wording;
use crate::yaml::Document;

const KEY: &str = "kubeorder/ignore";

pub fn collect(source: &Arc<Source>, documents: &[Document], ignores: &mut Ignores) {
    let roots = documents
        .iter()
        .filter_map(|document| document.root.as_ref().ok());
    for object in roots.flat_map(|root| root["items"].items().iter().chain([root])) {
        for entry in object["metadata"]["annotations"].entries() {
            if entry.key == KEY {
                ignores.add(
                    entry.value.text(),
                    &source.at(entry.value.span),
                    object.span,
                    true,
                );
            } else if entry.key.starts_with("kubeorder/")
                || wording::nearest(&entry.key, [KEY]).is_some()
            {
                let message = format!("there is no annotation `{}`", entry.key);
                ignores.report_invalid(
                    source.at(entry.key_span),
                    message,
                    wording::did_you_mean(KEY),
                );
            }
        }
    }
}
