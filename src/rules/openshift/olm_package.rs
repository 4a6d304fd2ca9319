//! `olm-subscription`, for a package or a channel that the catalog lacks. Only the catalog's
//! PackageManifests tell, as `oc get packagemanifests -o yaml` prints them.
//!
//! Follows `getSubscriptionVariable` in operator-framework/operator-lifecycle-manager's
//! `pkg/controller/registry/resolver/resolver.go`.

use crate::base::wording;
use crate::diagnostic::{Diagnostic, Rule};
use crate::kube::kind::GroupKind;
use crate::kube::manifest::Object;
use crate::order::links::Model;
use crate::yaml::Node;

const PACKAGE_MANIFEST: GroupKind =
    GroupKind::new("packages.operators.coreos.com", "PackageManifest");

/// The packages that are known of the catalog which the Subscription names.
pub fn in_catalog<'a>(model: &Model<'a>, subscription: &Object) -> Vec<&'a Object> {
    let catalog = &subscription.spec()["source"];
    let all = model.anywhere(PACKAGE_MANIFEST).map(|it| it.object);
    all.filter(|package| package.root["status"]["catalogSource"] == *catalog)
        .collect()
}

pub fn check(model: &Model, subscription: &Object) -> Option<Diagnostic> {
    let name = subscription.spec().get("name")?;
    let packages = in_catalog(model, subscription);
    if packages.is_empty() || model.is_unknown(subscription, name.span) {
        return None;
    }
    match packages.iter().find(|it| it.name == name.text()) {
        Some(package) => absent_channel(model, subscription, package),
        None => Some(absent_package(subscription, name, &packages)),
    }
}

/// Only a warning, since the packages that were read may be some of the catalog's.
fn absent_package(subscription: &Object, name: &Node, packages: &[&Object]) -> Diagnostic {
    let spec = subscription.spec();
    let message = format!(
        "{subscription} installs nothing: `{}` is not among the known packages of catalog {}",
        name.text(),
        spec["source"].text()
    );
    let names = packages.iter().map(|it| it.name.as_str());
    let help = if names.clone().any(|it| it == spec["channel"].text()) {
        "`name` and `channel` seem to be swapped".to_owned()
    } else if let Some(meant) = wording::nearest(name.text(), names) {
        wording::did_you_mean(meant)
    } else {
        "correct the name; or, if the catalog has it, list its PackageManifest as existing"
            .to_owned()
    };
    subscription
        .warning(Rule::OlmSubscription, name.span, message)
        .help(help)
}

fn absent_channel(model: &Model, subscription: &Object, package: &Object) -> Option<Diagnostic> {
    let wanted = subscription.spec().get("channel")?;
    let channels = package.root["status"]["channels"].items();
    let names: Vec<&str> = channels.iter().map(|it| it["name"].text()).collect();
    if wanted.text().is_empty()
        || names.is_empty()
        || names.contains(&wanted.text())
        || model.is_unknown(subscription, wanted.span)
    {
        return None;
    }
    let message = format!(
        "{subscription} installs nothing: package {} has no channel `{}`",
        package.name,
        wanted.text()
    );
    let place = model.set.position.written_place(package, channels[0].span);
    Some(
        subscription
            .error(Rule::OlmSubscription, wanted.span, message)
            .citing(place, "the package's channels")
            .help(format!("use {}", wording::list(names, "or"))),
    )
}
