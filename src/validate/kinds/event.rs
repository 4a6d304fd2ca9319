//! Events, in the core group and in `events.k8s.io`. The latter has other names for the same
//! fields, and is stricter.
//!
//! Follows Kubernetes' `pkg/apis/core/validation/events.go`.

use super::field::FieldCursor;
use super::report::Quoted;
use crate::kube::formats::QUALIFIED_NAME;

/// Follows `legacyValidateEvent`.
pub fn core(root: FieldCursor) {
    let time = root.at("eventTime");
    let subject = root.at("involvedObject");
    if time.non_empty_text().is_some() {
        timed(root, subject, "reportingComponent", "message");
    } else if time.is_absent() {
        let own = root.at("metadata").at("namespace");
        let theirs = subject.at("namespace");
        if let Some(own) = own.non_empty_text() {
            let differs = theirs
                .text_or("default")
                .is_some_and(|theirs| theirs != own);
            theirs.fail_if(
                differs,
                format_args!("must be the Event's own namespace, {}", Quoted(own)),
            );
        }
    }
}

/// Follows `ValidateEventCreate`.
pub fn event(root: FieldCursor) {
    root.at("eventTime").required();
    root.at("type").required_one_of(&["Normal", "Warning"]);
    timed(root, root.at("regarding"), "reportingController", "note");
    root.with("series", |series| {
        series.at("count").required().at_least(2);
        series.at("lastObservedTime").required();
    });
    let count = root.at("deprecatedCount").unless_zero();
    let source = root.at("deprecatedSource");
    count
        .only_if(count.int().is_some())
        .forbidden("in a new Event");
    let times = root.among(&["deprecatedFirstTimestamp", "deprecatedLastTimestamp"]);
    for (_, field) in times.chain(source.among(&["component", "host"])) {
        field.must_be_empty("in a new Event");
    }
}

/// What an Event with an `eventTime` must hold.
fn timed<'a>(
    root: FieldCursor<'a>,
    subject: FieldCursor<'a>,
    controller_key: &'a str,
    note_key: &'a str,
) {
    root.at(controller_key).required().matches(&QUALIFIED_NAME);
    for key in ["reportingInstance", "action", "reason"] {
        root.at(key).required().max_bytes(128);
    }
    root.at(note_key).max_bytes(1024);
    let own = root.at("metadata").at("namespace");
    let theirs = subject.at("namespace");
    let needs_namespace = own
        .non_empty_text()
        .is_some_and(|own| !matches!(own, "default" | "kube-system"));
    theirs.fail_if(
        needs_namespace && theirs.is_empty(),
        "is required, unless the Event is in default or kube-system",
    );
}
