//! `app-project`: the AppProject of an Argo CD Application does not permit its source, its destination or one of its
//! objects.
//!
//! Follows `ValidatePermissions` in `util/argo/argo.go` and `validateSyncPermissions` in `controller/sync.go` of
//! argoproj/argo-cd.

mod permissions;

use super::argocd_settings::{ARGOCD_CM, manifests_named};
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::{Scope, kubernetes};
use crate::kube::kind::{self, APPLICATION, APPLICATION_SET, GroupKind};
use crate::kube::manifest::{Object, hooks};
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::rules::group_by;
use crate::set::Applier;
use crate::yaml::Node;
use permissions::{Cluster, List, Refusal, refuses_destination, refuses_kind, refuses_repository};

const APP_PROJECT: GroupKind = GroupKind::new("argoproj.io", "AppProject");

/// An Application, with its project.
struct Application<'m, 'a> {
    model: &'m Model<'a>,
    /// It may be an ApplicationSet.
    object: &'a Object,
    spec: &'a Node,
    /// A repository may hold a copy for each cluster. Only what all of them refuse is reported.
    projects: Vec<&'a Object>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (object, spec) in written_applications(model) {
        diagnostics.extend(Application::new(model, object, spec).iter().flat_map(Application::own_faults));
    }
    if let Some(owner) = owner(model).and_then(|(object, spec)| Application::new(model, object, spec)) {
        let faults = owner.own_faults();
        // An Application that manages itself has been reported above.
        let is_new = |fault: &&Diagnostic| diagnostics.iter().all(|known| known.message != fault.message);
        diagnostics.extend(faults.iter().filter(is_new).cloned().collect::<Vec<_>>());
        diagnostics.extend(owner.refused_objects());
    }
    diagnostics
}

/// What the rule would look for in other sets.
pub fn projects_and_settings<'a>(model: &Model<'a>) -> Vec<Key<'a>> {
    let mut keys = Vec::new();
    for (_, spec) in written_applications(model).chain(owner(model)) {
        let Some(name) = spec["project"].as_str() else { continue };
        keys.push(Key::new(APP_PROJECT, "", name));
        // Hardly anyone restricts `default`, so no more sets are built for its sake.
        if name != "default" {
            keys.extend([ARGOCD_CM, Key::of_namespace(spec["destination"]["namespace"].text())]);
        }
    }
    keys
}

fn owner<'a>(model: &Model<'a>) -> Option<(&'a Object, &'a Node)> {
    let owner = model.set.owner.as_deref().filter(|owner| owner.applier == Applier::ArgoCd)?;
    Some((&*owner.object, &owner.spec))
}

fn written_applications<'a>(model: &Model<'a>) -> impl Iterator<Item = (&'a Object, &'a Node)> {
    let applications = model.of_kinds(|kind| matches!(kind, APPLICATION | APPLICATION_SET));
    applications.filter_map(|(_, object)| Some((object, written_spec(object)?)))
}

fn written_spec(object: &Object) -> Option<&Node> {
    match object.group_kind() {
        APPLICATION => Some(object.spec()),
        // A patch, or a generator's own template, may change any field.
        APPLICATION_SET if may_change_template(object.spec()) => None,
        APPLICATION_SET => Some(&object.spec()["template"]["spec"]),
        _ => None,
    }
}

fn may_change_template(spec: &Node) -> bool {
    let mut has_own_template = false;
    spec["generators"].walk(&mut |node| has_own_template |= node.get("template").is_some());
    has_own_template || spec.get("templatePatch").is_some()
}

/// Whether a program is yet to fill in the text.
fn is_open(model: &Model, text: &str) -> bool {
    text.contains("{{") || text.contains("${") || model.set.placeholders.is_match(text)
}

impl<'m, 'a> Application<'m, 'a> {
    fn new(model: &'m Model<'a>, object: &'a Object, spec: &'a Node) -> Option<Self> {
        let projects = manifests_named(model, Key::new(APP_PROJECT, "", spec["project"].as_str()?));
        let mut has_open_value = false;
        for project in &projects {
            // A snapshot holds only the name.
            has_open_value |= !project.spec().is_mapping();
            project.spec().walk(&mut |node| has_open_value |= is_open(model, node.text()));
        }
        (!projects.is_empty() && !has_open_value).then_some(Self { model, object, spec, projects })
    }

    fn known(&self, node: &'a Node) -> Option<&'a str> {
        node.as_str().filter(|text| !text.is_empty() && !is_open(self.model, text))
    }

    fn refusal(&self, judge: impl Fn(&Node) -> Refusal) -> Refusal {
        self.projects.iter().map(|project| judge(project.spec())).reduce(|first, other| other.and(first))?
    }

    fn cluster(&self) -> Cluster<'a> {
        let destination = &self.spec["destination"];
        Cluster { server: self.known(&destination["server"]), name: self.known(&destination["name"]) }
    }

    /// The faults of the Application itself, whatever its source holds.
    fn own_faults(&self) -> Vec<Diagnostic> {
        // Leave the namespace out: a build may add one, and the message must be the same in every set that reports this
        // Application.
        let subject = format!("{} {}", self.object.kind, self.object.name);
        let mut faults = Vec::new();
        let sources = match self.spec["sources"].items() {
            [] => std::slice::from_ref(&self.spec["source"]),
            several => several,
        };
        for url in sources.iter().filter_map(|source| self.known(&source["repoURL"])) {
            let Some(field) = self.refusal(|project| refuses_repository(project, url)) else { continue };
            // A URL may hold a password, so the message leaves it out.
            faults.push(self.report(self.object, self.span_of(url), &format!("this repository of {subject}"), field));
        }
        let namespace = self.spec["destination"]["namespace"].text();
        if is_open(self.model, namespace) {
            return faults;
        }
        if let Some(field) = self.refusal(|project| refuses_destination(project, self.cluster(), namespace)) {
            let span = self.written().entry("destination").map_or(self.object.name_span(), |entry| entry.key_span);
            faults.push(self.report(self.object, span, &format!("the destination of {subject}"), field));
        }
        let refuses_namespace = |project: &Node| refuses_kind(project, kind::NAMESPACE, namespace, Scope::Cluster);
        if let Some(field) = self.sends_namespace(namespace).then(|| self.refusal(refuses_namespace)).flatten() {
            let what = format!("the Namespace that {subject} creates");
            faults.push(self.report(self.object, self.span_of("CreateNamespace=true"), &what, field));
        }
        faults
    }

    /// `CreateNamespace=true` sends a Namespace only if there is none yet, or if Argo CD is to set its metadata.
    fn sends_namespace(&self, name: &'a str) -> bool {
        let (policy, key, model) = (&self.spec["syncPolicy"], Key::of_namespace(name), self.model);
        let is_another =
            |provider: &Object| !provider.is(self.object.group_kind()) || provider.name != self.object.name;
        let may_exist = || {
            kubernetes::has_object(key)
                || model.set.existing_names.has(key)
                || model.providers(key).any(|provider| is_another(provider.object))
                || model.set.position.other_copies(key).any(|provision| is_another(&provision.object))
                || model.set.position.is_bootstrapped(name)
                || self.projects.iter().any(|project| project.namespace == name)
        };
        !name.is_empty()
            && policy["syncOptions"].items().iter().any(|option| option.text() == "CreateNamespace=true")
            && (policy.get("managedNamespaceMetadata").is_some() || !may_exist())
    }

    /// One finding for each kind, and for each namespace, that is refused.
    fn refused_objects(&self) -> Vec<Diagnostic> {
        let model = self.model;
        let sent = model.plan.created().filter(|(_, object)| hooks::is_part_of_sync(object));
        let refused = sent.filter_map(|(member, object)| Some((member, object, self.refuses(member)?)));
        let groups = group_by(refused, |&(member, object, field)| match field {
            List::Destinations => (field, model.namespace(member)),
            _ => (field, &*object.kind),
        });
        let finding = |(_, object, field): (MemberId, &Object, List)| {
            let (span, what) = match field {
                List::Destinations => (object.namespace_span(), format!("the namespace of {object}")),
                _ => (object.kind_span(), format!("the kind of {object}")),
            };
            let found = self.report(object, span, &what, field).related(self.object.at_name(), "synced by this");
            (found, format!("nor {object}"))
        };
        groups.into_iter().filter_map(|group| Diagnostic::merge(group.into_iter().map(finding))).collect()
    }

    /// An object whose scope is not known is refused only if it would be in either.
    fn refuses(&self, member: MemberId) -> Refusal {
        let (object, namespace) = (self.model.object(member), self.model.namespace(member));
        // The Application's own destination is reported once, at the Application.
        let is_elsewhere = !namespace.is_empty()
            && namespace != self.spec["destination"]["namespace"].text()
            && !is_open(self.model, namespace);
        let in_scope = |scope| {
            self.refusal(|project| {
                let by_namespace = || refuses_destination(project, self.cluster(), namespace);
                refuses_kind(project, object.group_kind(), &object.name, scope)
                    .or_else(|| (scope == Scope::Namespaced && is_elsewhere).then(by_namespace).flatten())
            })
        };
        match self.model.scope(member) {
            Some(scope) => in_scope(scope),
            None => in_scope(Scope::Namespaced).filter(|_| in_scope(Scope::Cluster).is_some()),
        }
    }

    fn written(&self) -> &'a Node {
        written_spec(self.object).unwrap_or(self.object.spec())
    }

    /// The span of this text in the Application. Falls back to the Application's name, since a build may have added the
    /// text.
    fn span_of(&self, text: &str) -> Span {
        let mut span = None;
        self.written().walk(&mut |node| span = span.or((node.text() == text).then_some(node.span)));
        span.unwrap_or(self.object.name_span())
    }

    fn report(&self, object: &Object, span: Span, what: &str, list: List) -> Diagnostic {
        let (project, field) = (self.projects[0], list.field());
        let is_denied = matches!(list, List::DeniedKinds(_));
        let severity = if !is_denied && self.may_be_widened(list) { Severity::Warning } else { Severity::Error };
        let message = format!("AppProject {} does not permit {what}, so Argo CD syncs nothing", project.name);
        let place = project.spec().entry(field).map_or(project.name_span(), |entry| entry.key_span);
        let (note, change) = if is_denied { ("denied", "take it out of") } else { ("not allowed", "allow it in") };
        (object.diagnostic(Rule::AppProject, severity, span, message))
            .related(self.model.set.position.written_place(project, place), format!("{note} here"))
            .help(format!("{change} the project's `{field}`, or use another project"))
    }

    /// Whether Argo CD may add to a list of the project: from a global project, which `argocd-cm` picks by label, or from
    /// a repository or a cluster that is registered for this project alone.
    fn may_be_widened(&self, list: List) -> bool {
        let (model, project) = (self.model, self.projects[0]);
        let settings = manifests_named(model, ARGOCD_CM);
        let may_be_selected =
            project.labels().entries().iter().any(|label| !label.key.starts_with("app.kubernetes.io/"));
        let may_inherit = settings.iter().any(|settings| settings.root["data"].get("globalProjects").is_some())
            || settings.is_empty() && may_be_selected;
        let registers = |secret: &Object| {
            secret.labels().get("argocd.argoproj.io/secret-type").is_some()
                && ["data", "stringData"].iter().any(|data| secret.root[*data].get("project").is_some())
        };
        let may_be_registered = || {
            project.spec()[list.field()].items().is_empty()
                || model.provided(kind::SECRET).filter_map(|key| model.manifest(key)).any(registers)
        };
        may_inherit || matches!(list, List::SourceRepos | List::Destinations) && may_be_registered()
    }
}
