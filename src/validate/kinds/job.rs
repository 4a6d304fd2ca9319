//! Jobs and CronJobs.
//!
//! Follows Kubernetes' `pkg/apis/batch/validation/validation.go`.

use super::checks::DeclaredNames;
use super::field::FieldCursor;
use super::report::Quoted;
use super::selector::{label_selector, selects_template};
use super::{pod, schedule};
use crate::kube::formats::{DNS_LABEL, DOMAIN_PATH, QUALIFIED_NAME};

const MAX_INDEXED: i64 = 100_000;

/// Follows `ValidateJob`.
pub fn job(root: FieldCursor) {
    let spec = root.at("spec");
    let name = root.at("metadata").at("name");
    job_spec(spec);
    if spec.at("manualSelector").is_true() {
        selects_template(spec.at("selector").present(), spec);
    } else if spec.at("manualSelector").is_off() {
        generated_selector(spec, name);
    }
    // The hostname of a pod in an Indexed Job is the Job's name followed by the index.
    if let (Some(text), Some(completions @ 1..)) =
        (name.non_empty_text(), spec.at("completions").int())
    {
        let is_unfit = spec.at("completionMode").is("Indexed")
            && !DNS_LABEL.accepts(&format!("{text}-{}", completions - 1));
        name.fail_if(
            is_unfit,
            "must make a DNS label with an index appended: no dots, and 63 characters in all",
        );
    }
}

/// The server labels the pods with the Job's name and uid, and selects on those.
/// Follows `validateGeneratedSelector`.
fn generated_selector(spec: FieldCursor, name: FieldCursor) {
    const EXPORTED: &str = "remove it, since the server generates it, or set manualSelector: true";
    name.max_bytes(63);
    let selector = spec.at("selector");
    let labels = spec.at("template").at("metadata").at("labels");
    label_selector(selector);
    let is_foreign = selector
        .at("matchLabels")
        .entries()
        .any(|(key, label)| !is_name_label(key) || differs_from_name(label, name));
    if selector
        .fail_if(is_foreign, "is not allowed without manualSelector")
        .help(EXPORTED)
        .is_made()
    {
        return;
    }
    for (key, label) in labels.entries() {
        let is_uid = matches!(key, "controller-uid" | "batch.kubernetes.io/controller-uid");
        label
            .fail_if(is_uid, "cannot be known before the Job exists")
            .help(EXPORTED);
        label
            .fail_if(
                is_name_label(key) && differs_from_name(label, name),
                "must be the name of the Job",
            )
            .help(EXPORTED);
    }
}

fn is_name_label(key: &str) -> bool {
    matches!(key, "job-name" | "batch.kubernetes.io/job-name")
}

fn differs_from_name(label: FieldCursor, name: FieldCursor) -> bool {
    name.non_empty_text().is_some_and(|name| label.is_not(name))
}

/// Follows `ValidateCronJobCreate`.
pub fn cron_job(root: FieldCursor) {
    let spec = root.at("spec");
    // The controller appends 11 characters to name each Job.
    root.at("metadata").at("name").max_bytes(52);
    schedule::cron(spec.at("schedule").required());
    schedule::time_zone(spec.at("timeZone").not_empty());
    spec.at("concurrencyPolicy")
        .one_of(&["Allow", "Forbid", "Replace"]);
    spec.none_negative(&[
        "startingDeadlineSeconds",
        "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit",
    ]);
    let job = spec.at("jobTemplate").at("spec");
    job_spec(job);
    job.at("selector")
        .forbidden("in a CronJob, whose Jobs each get their own");
    job.at("manualSelector").fail_if(
        job.at("manualSelector").is_true(),
        "cannot be true in a CronJob",
    );
    if job.at("completionMode").is("Indexed") {
        job.at("completions").present();
    }
}

/// Follows `validateJobSpec`.
fn job_spec(spec: FieldCursor) {
    spec.none_negative(&[
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ]);
    let pod = spec.at("template").at("spec");
    pod.at("containers").required();
    let restart = pod
        .at("restartPolicy")
        .required_one_of(&["Never", "OnFailure"]);
    pod::template(spec.at("template"));
    spec.at("managedBy")
        .gated(32)
        .not_empty()
        .matches(&DOMAIN_PATH)
        .max_bytes(63);
    let replacement = spec
        .at("podReplacementPolicy")
        .not_empty()
        .one_of(&["Failed", "TerminatingOrFailed"]);
    if let Some(policy) = spec.get("podFailurePolicy") {
        restart.fail_if(
            restart.is("OnFailure"),
            "must be Never when there is a podFailurePolicy",
        );
        replacement.fail_if(
            replacement.is("TerminatingOrFailed"),
            "must be Failed when there is a podFailurePolicy",
        );
        let containers = pod::container_names(pod);
        for rule in policy.at("rules").max_items(20).items() {
            failure_rule(rule, spec, &containers);
        }
    }
    let success = spec.at("successPolicy").gated(31);
    match spec
        .at("completionMode")
        .not_empty()
        .one_of(&["NonIndexed", "Indexed"])
        .text_or("NonIndexed")
    {
        Some("Indexed") => indexed(spec, success),
        Some("NonIndexed") => {
            for field in [
                spec.at("backoffLimitPerIndex"),
                spec.at("maxFailedIndexes"),
                success,
            ] {
                field.forbidden("unless completionMode is Indexed");
            }
        }
        _ => {}
    }
}

fn indexed(spec: FieldCursor, success: FieldCursor) {
    // If neither `completions` nor `parallelism` is set, both default to 1.
    let completions = spec.at("completions");
    completions.fail_if(
        completions.is_absent() && spec.has("parallelism"),
        "is required when completionMode is Indexed",
    );
    spec.at("parallelism").between(0, MAX_INDEXED);
    let failed = spec.at("maxFailedIndexes").between(0, MAX_INDEXED);
    failed
        .only_if(!spec.has("backoffLimitPerIndex"))
        .forbidden("without backoffLimitPerIndex");
    let Some(total) = completions.int_or(1).filter(|total| *total >= 0) else {
        return;
    };
    failed.fail_if(failed.int() > Some(total), "must not be above completions");
    if total > MAX_INDEXED && spec.has("backoffLimitPerIndex") {
        failed.required().between(0, 10_000);
        spec.at("parallelism").between(0, 10_000);
    }
    if success.is_set() {
        for rule in success.at("rules").required().max_items(20).items() {
            success_rule(rule, total);
        }
    }
}

/// Follows `validateSuccessPolicyRule`.
fn success_rule(rule: FieldCursor, completions: i64) {
    let indexes = rule.at("succeededIndexes");
    let count = rule.at("succeededCount").between(0, completions);
    rule.fail_if(
        indexes.is_absent() && count.is_absent(),
        "must set succeededIndexes or succeededCount",
    );
    if !indexes.is_set() {
        return;
    }
    let Some(text) = indexes.text() else { return };
    match count_indexes(text, completions) {
        Some(listed) => count.fail_if(
            count.int() > Some(listed),
            "is more than succeededIndexes lists",
        ),
        None => indexes
            .fail(format_args!(
                "{} is not a rising list of indexes below completions",
                Quoted(text)
            ))
            .help("write it like 0,3-5"),
    };
}

fn count_indexes(text: &str, completions: i64) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    let mut count = 0;
    let mut previous = -1;
    for interval in text.split(',') {
        let bounds = interval.split_once('-');
        let (first, last) = bounds.unwrap_or((interval, interval));
        let (first, last): (i64, i64) = (first.parse().ok()?, last.parse().ok()?);
        if first <= previous || last >= completions || (bounds.is_some() && last <= first) {
            return None;
        }
        count = count + last - first + 1;
        previous = last;
    }
    Some(count)
}

/// Follows `validatePodFailurePolicyRule`.
fn failure_rule(rule: FieldCursor, spec: FieldCursor, containers: &DeclaredNames) {
    let action = rule
        .at("action")
        .required_one_of(&["FailJob", "FailIndex", "Ignore", "Count"]);
    action.fail_if(
        action.is("FailIndex") && !spec.has("backoffLimitPerIndex"),
        "can be FailIndex only with backoffLimitPerIndex",
    );
    let codes = rule.at("onExitCodes");
    let conditions = rule.at("onPodConditions").max_items(20);
    rule.fail_if(
        codes.is_absent() && conditions.is_empty(),
        "must set onExitCodes or onPodConditions",
    );
    for condition in conditions.items() {
        condition.at("type").required().matches(&QUALIFIED_NAME);
        condition.at("status").one_of(&["True", "False", "Unknown"]);
    }
    if codes.is_set() {
        conditions.must_be_empty("together with onExitCodes");
        containers.resolve(codes.at("containerName").not_empty());
        exit_codes(codes);
    }
}

fn exit_codes(codes: FieldCursor) {
    let operator = codes.at("operator").required_one_of(&["In", "NotIn"]);
    let mut previous = None;
    for code in codes.at("values").required().max_items(255).items() {
        let Some(number) = code.int_or(0) else {
            continue;
        };
        code.fail_if(
            number == 0 && operator.is("In"),
            "cannot be 0 when operator is In",
        );
        code.fail_if(previous >= Some(number), "must be above the code before it")
            .help("sort the codes, and list each once");
        previous = Some(number);
    }
}
