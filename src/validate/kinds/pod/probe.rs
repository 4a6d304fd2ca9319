//! Probes and lifecycle hooks.
//!
//! Follows `validateProbe` and `validateLifecycle` in Kubernetes'
//! `pkg/apis/core/validation/validation.go`.

use super::Pod;
use crate::kube::formats::{StringFormat, is_made_of};
use crate::validate::kinds::field::FieldCursor;

const HEADER_NAME: StringFormat = StringFormat::new(
    "a valid header name",
    |text| is_made_of(text, b"-"),
    "use letters, digits and `-`",
);

pub fn container(container: FieldCursor, pod: &Pod) {
    for (name, probe) in container.among(&["livenessProbe", "readinessProbe", "startupProbe"]) {
        probe.exactly_one_of(&["exec", "httpGet", "tcpSocket", "grpc"]);
        action(probe);
        probe.none_negative(&[
            "initialDelaySeconds",
            "timeoutSeconds",
            "periodSeconds",
            "successThreshold",
            "failureThreshold",
        ]);
        let grace = probe.at("terminationGracePeriodSeconds");
        let successes = probe.at("successThreshold");
        if name == "readinessProbe" {
            grace.forbidden("in a readiness probe");
        } else {
            grace.at_least(1);
            successes.fail_if(
                successes.int() > Some(1),
                "must be 1, except in a readiness probe",
            );
        }
    }
    for (_, hook) in container.at("lifecycle").among(&["postStart", "preStop"]) {
        let sleep = hook.at("sleep").gated(30);
        let actions = ["exec", "httpGet", "tcpSocket", "sleep"];
        hook.exactly_one_of(if hook.since(30) {
            &actions
        } else {
            &actions[..3]
        });
        action(hook);
        if sleep.is_set() {
            sleep_seconds(sleep.at("seconds"), pod);
        }
    }
}

/// Follows `validateHandler`.
fn action(handler: FieldCursor) {
    handler.with("exec", |exec| exec.requires(&["command"]));
    handler.with("httpGet", |get| {
        get.at("port").required().port_or_name();
        get.at("scheme").one_of(&["HTTP", "HTTPS"]);
        for header in get.list("httpHeaders") {
            header.at("name").required().matches(&HEADER_NAME);
        }
    });
    if let Some(socket) = handler.get("tcpSocket") {
        socket.at("port").required().port_or_name();
    }
    if let Some(grpc) = handler.get("grpc") {
        grpc.at("port").required().port();
    }
}

fn sleep_seconds(seconds: FieldCursor, pod: &Pod) {
    if seconds.since(33) {
        seconds.at_least(0);
    } else {
        seconds.required().at_least(1);
    }
    if let Some(grace) = pod
        .spec
        .at("terminationGracePeriodSeconds")
        .int_or(30)
        .map(|grace| if grace < 0 { 1 } else { grace })
    {
        seconds
            .fail_if(
                seconds.int() > Some(grace),
                format_args!("is longer than the pod's grace period of {grace} s"),
            )
            .help("raise terminationGracePeriodSeconds");
    }
}
