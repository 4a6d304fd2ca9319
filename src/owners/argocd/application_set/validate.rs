//! The generated Applications that Argo CD, or the API server, refuses.
//!
//! Follows `validateGeneratedApplications` in Argo CD's
//! `applicationset/controllers/applicationset_controller.go`.

use rustc_hash::FxHashMap;

use super::Draft;
use super::element::Marker;
use super::expander::Expander;
use crate::base::wording;
use crate::diagnostic::Severity;
use crate::kube::formats::{
    DNS_SUBDOMAIN, LABEL_VALUE, QUALIFIED_ANY_CASE, QUALIFIED_NAME, StringFormat,
};
use crate::owners::argocd::{ApplicationFault, fault};
use crate::owners::{STAND_IN, has_unknown_part};
use crate::yaml::Node;

/// What Go prints for an absent parameter.
const NO_VALUE: &str = "<no value>";

pub fn check(expander: &mut Expander, drafts: &[Draft]) {
    let mut by_name = FxHashMap::<&str, &Draft>::default();
    for draft in drafts.iter().filter(|draft| !draft.may_be_patched) {
        let name = &draft.manifest["metadata"]["name"];
        if let Some((fault, severity)) = first_fault(draft, expander.is_go()) {
            let message = format!(
                "{} generates an Application that {}",
                expander.object, fault.problem
            );
            let mut finding = expander.finding(&fault, message);
            finding.severity = severity;
            expander.report(finding, &[&draft.element]);
        }
        if draft.element.certainty.is_single()
            && !has_unknown_part(name.text())
            && let Some(earlier) = by_name.insert(name.text(), draft)
        {
            report_namesakes(expander, name, [earlier, draft]);
        }
    }
}

fn report_namesakes(expander: &mut Expander, name: &Node, drafts: [&Draft; 2]) {
    let problem = format!("two Applications named {}", name.text());
    let help = "put a parameter that tells them apart into the name";
    let message = format!(
        "{} generates {problem}, so Argo CD makes neither",
        expander.object
    );
    let finding = expander.finding(&ApplicationFault::new(name.span, problem, help), message);
    expander.report(finding, &drafts.map(|draft| &draft.element));
}

fn first_fault(draft: &Draft, is_go: bool) -> Option<(ApplicationFault, Severity)> {
    let (metadata, spec) = (&draft.manifest["metadata"], &draft.manifest["spec"]);
    for (field, value) in fields_without_tags(&draft.manifest) {
        if let Some(fault) = unfilled(field, value, draft, is_go) {
            return Some((fault, Severity::Error));
        }
    }
    if let Some(fault) = of_metadata(metadata).or_else(|| fault::of_spec(spec)) {
        return Some((fault, Severity::Error));
    }
    // Only an object with no namespace of its own needs this one.
    let fault = unfilled("namespace", &spec["destination"]["namespace"], draft, is_go)?;
    Some((fault, Severity::Warning))
}

/// The fields in which a tag cannot be meant for another program.
fn fields_without_tags(manifest: &Node) -> Vec<(&str, &Node)> {
    let spec = &manifest["spec"];
    let mut fields = vec![
        ("name", &manifest["metadata"]["name"]),
        ("project", &spec["project"]),
        ("destination", &spec["destination"]["server"]),
        ("destination", &spec["destination"]["name"]),
    ];
    for label in manifest["metadata"]["labels"].entries() {
        fields.push(("labels", &label.value));
    }
    for source in fault::sources(spec) {
        fields
            .extend(["repoURL", "path", "chart", "targetRevision"].map(|key| (key, &source[key])));
        if !source["helm"]["ignoreMissingValueFiles"].is_true() {
            let names = source["helm"]["valueFiles"].items();
            fields.extend(names.iter().map(|name| ("valueFiles", name)));
        }
    }
    fields
}

fn unfilled(field: &str, value: &Node, draft: &Draft, is_go: bool) -> Option<ApplicationFault> {
    let text = value.text();
    let (left, help) = if text.contains(NO_VALUE) {
        let help = "a parameter is absent: correct its name, or give it a `default`";
        (NO_VALUE.to_owned(), help.to_owned())
    } else {
        let (tag, _) = text.split_once("{{")?.1.split_once("}}")?;
        (
            format!("{{{{{tag}}}}}"),
            help_for_tag(tag.trim(), draft, is_go),
        )
    };
    let problem = format!("has `{left}` in its {field}");
    Some(ApplicationFault::new(value.span, problem, help))
}

fn help_for_tag(tag: &str, draft: &Draft, is_go: bool) -> String {
    let parameters = &draft.element.parameters.entries;
    if is_go {
        "the value of a parameter is not filled in again".to_owned()
    } else if tag.starts_with('.') || tag.contains(' ') {
        "this is Go's syntax, which needs `goTemplate: true`".to_owned()
    } else if parameters.contains_key(tag) {
        "a plain template takes only strings, and fills them in once".to_owned()
    } else if let Some(meant) = wording::nearest(tag, parameters.keys().map(String::as_str)) {
        wording::did_you_mean(meant)
    } else {
        format!("its generator gives no parameter `{tag}`")
    }
}

fn of_metadata(metadata: &Node) -> Option<ApplicationFault> {
    let name = &metadata["name"];
    if name.is_null() || name.as_str() == Some("") {
        let help = "set `metadata.name` in the template";
        return Some(ApplicationFault::new(name.span, "has no name", help));
    }
    let mut texts = Vec::new();
    texts.extend(
        name.as_str()
            .map(|text| ("name", text, name.span, &DNS_SUBDOMAIN)),
    );
    for label in metadata["labels"].entries() {
        texts.push(("label", &label.key, label.key_span, &QUALIFIED_NAME));
        texts.push((
            "label value",
            label.value.text(),
            label.value.span,
            &LABEL_VALUE,
        ));
    }
    for entry in metadata["annotations"].entries() {
        texts.push((
            "annotation",
            &entry.key,
            entry.key_span,
            &QUALIFIED_ANY_CASE,
        ));
    }
    let (what, text, span, format) = texts
        .into_iter()
        .find(|(_, text, _, format)| is_refused(text, format))?;
    let shown = Marker::erased(text).replace(STAND_IN, "*");
    let shortest = shortest_form(text);
    let problem = format!(
        "has the {what} `{shown}`, which {}",
        format.problem(&shortest)
    );
    let help = if shown == text {
        format.help(text)
    } else {
        "change the part that is written here".to_owned()
    };
    Some(ApplicationFault::new(span, problem, help))
}

/// Whether it is refused whatever its unknown parts are.
fn is_refused(text: &str, format: &StringFormat) -> bool {
    !text.contains("${") && !format.accepts(&shortest_form(text))
}

fn shortest_form(text: &str) -> String {
    Marker::erased(text).replace(STAND_IN, "a")
}
