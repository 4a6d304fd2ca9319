//! Lists that server-side apply merges by key. A create lets a key repeat, and server-side apply
//! does not.

use super::checks::repeats;
use super::field::FieldCursor;
use super::report::FieldReport;
use crate::diagnostic::Diagnostic;
use crate::kube::kind;
use crate::kube::manifest::Object;
use crate::kube::target::Target;

pub fn unfit_for_server_side_apply(object: &Object, target: Target) -> Vec<Diagnostic> {
    let report = FieldReport::new(object, target);
    let root = FieldCursor::root(&report);
    let finalizers = root.at("metadata").list("finalizers");
    refuse_repeats(
        finalizers.filter_map(|item| Some((item.non_empty_text()?, item))),
        "value",
    );
    if object.is(kind::SERVICE_ACCOUNT) {
        keyed_by(root.at("secrets"), "name");
    }
    if let Some(path) = crate::kube::needs::pod_template_path(object)
        && !object.built_in_versions.is_empty()
    {
        pod_spec(
            path.iter()
                .fold(root, |field, key| field.at(key))
                .at("spec"),
        );
    }
    report.take_findings()
}

fn pod_spec(spec: FieldCursor) {
    keyed_by(spec.at("imagePullSecrets"), "name");
    keyed_by(spec.at("hostAliases"), "ip");
    for container in spec.list("initContainers").chain(spec.list("containers")) {
        keyed_by(container.at("env"), "name");
        let ports = container.list("ports").filter_map(|port| {
            let number = port.at("containerPort");
            Some((
                (
                    number.int()?,
                    port.at("protocol").non_empty_text().unwrap_or("TCP"),
                ),
                number,
            ))
        });
        refuse_repeats(ports, "port and protocol");
    }
}

fn keyed_by<'a>(list: FieldCursor<'a>, key: &'a str) {
    refuse_repeats(
        list.items()
            .map(|item| item.at(key))
            .filter_map(|field| Some((field.non_empty_text()?, field))),
        key,
    );
}

fn refuse_repeats<'a, K: std::hash::Hash + Eq + Copy>(
    keyed: impl Iterator<Item = (K, FieldCursor<'a>)>,
    what: &str,
) {
    for (_, first, again) in repeats(keyed) {
        again
            .fail(format_args!(
                "repeats the {what} of an earlier item, which server-side apply refuses"
            ))
            .related(first, "first used here")
            .help("keep one of the two");
    }
}
