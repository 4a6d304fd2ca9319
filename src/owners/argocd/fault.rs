//! What Argo CD refuses in an Application, whatever its project and its sources hold.
//!
//! Follows `GetDestinationServer` and `validateSourcePermissions` in Argo CD's `util/argo/argo.go`.

use crate::base::source::Span;
use crate::owners::STAND_IN;
use crate::yaml::Node;

#[derive(Clone, Debug)]
pub struct ApplicationFault {
    pub span: Span,
    /// Goes on from the Application: "has a destination with no cluster".
    pub problem: String,
    pub help: String,
}

impl ApplicationFault {
    pub(super) fn new(span: Span, problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            span,
            problem: problem.into(),
            help: help.into(),
        }
    }
}

/// Argo CD passes over `source` where there are `sources`.
pub(super) fn sources(spec: &Node) -> &[Node] {
    match spec["sources"].items() {
        [] => std::slice::from_ref(&spec["source"]),
        several => several,
    }
}

/// The first fault, at which Argo CD stops too.
pub(super) fn of_spec(spec: &Node) -> Option<ApplicationFault> {
    // With no project it is a patch, or its schema refuses it.
    spec.get("project")?;
    let is_hydrated = spec.get("sourceHydrator").is_some();
    let may_lend_files = !spec["sources"].items().is_empty();
    for source in sources(spec) {
        if source.is_mapping()
            && !is_hydrated
            && let Some(fault) = of_source(source, may_lend_files)
        {
            return Some(fault);
        }
    }
    of_destination(spec)
}

fn of_source(source: &Node, may_lend_files: bool) -> Option<ApplicationFault> {
    let has = |key: &str| may_be_set(&source[key]);
    let span = source.get("repoURL").unwrap_or(source).span;
    let is_artifact = source["repoURL"].text().starts_with("oci://");
    if !has("repoURL") {
        let help = "give it the address of a repository";
        Some(ApplicationFault::new(
            span,
            "has a source with no `repoURL`",
            help,
        ))
    } else if !(has("path") || has("chart") || may_lend_files && has("ref") || is_artifact) {
        Some(ApplicationFault::new(
            source.entry("path").map_or(span, |entry| entry.key_span),
            "has a source with neither a `path` nor a `chart`",
            "for the top of the repository, set `path: .`",
        ))
    } else if has("chart") && !has("targetRevision") {
        Some(ApplicationFault::new(
            source["chart"].span,
            "has a chart with no `targetRevision`",
            "set it to a version of the chart, or to `'*'` for the newest",
        ))
    } else {
        None
    }
}

fn of_destination(spec: &Node) -> Option<ApplicationFault> {
    let place = spec.entry("destination").or(spec.entry("source"))?;
    let [server, name] = ["server", "name"].map(|key| &spec["destination"][key]);
    if is_surely_set(server) && is_surely_set(name) {
        Some(ApplicationFault::new(
            place.key_span,
            "has a destination with both a `server` and a `name`",
            "remove one of the two",
        ))
    } else if may_be_set(server) || may_be_set(name) {
        None
    } else {
        Some(ApplicationFault::new(
            place.key_span,
            "has a destination with neither a `server` nor a `name`",
            "for the cluster that Argo CD runs in, set `destination.name: in-cluster`",
        ))
    }
}

fn may_be_set(field: &Node) -> bool {
    !field.is_null() && field.as_str() != Some("")
}

/// What is yet to be filled in may turn out empty.
fn is_surely_set(field: &Node) -> bool {
    let text = field.text();
    !text.contains(['{', '$', '<']) && text.split(STAND_IN).any(|part| !part.is_empty())
}
