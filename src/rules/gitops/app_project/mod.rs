//! `app-project`: the AppProject of an Argo CD Application does not permit its source, its
//! destination or one of its objects.
//!
//! Follows `ValidatePermissions` in `util/argo/argo.go` and `validateSyncPermissions` in
//! `controller/sync.go` of argoproj/argo-cd.

mod global;
mod permissions;

use rustc_hash::FxHashSet;

use super::argocd_settings::manifests_named;
use super::followed::deployed_from;
use crate::base::source::Span;
use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::cluster::{Scope, kubernetes};
use crate::kube::kind::{self, APPLICATION, APPLICATION_SET, GroupKind};
use crate::kube::manifest::{Object, hooks};
use crate::kube::needs::Key;
use crate::order::links::Model;
use crate::order::plan::MemberId;
use crate::owners::argocd::{Application, CREATE_NAMESPACE, Certainty, NoCheckout, SECRET_TYPE};
use crate::owners::{Destination, Owner, Setting, has_unknown_part};
use crate::rules::group_by;
use crate::yaml::Node;
use global::VirtualProject;
use permissions::{
    ClusterNames, List, Refusal, refuses_destination, refuses_kind, refuses_repository,
};

const APP_PROJECT: GroupKind = GroupKind::new("argoproj.io", "AppProject");

/// An Application, with its project.
struct Governed<'a> {
    model: &'a Model<'a>,
    /// It may be an ApplicationSet.
    object: &'a Object,
    owner: &'a Owner,
    application: &'a Application,
    /// A repository may hold a copy for each cluster. Only what all of them refuse is reported.
    projects: Vec<VirtualProject<'a>>,
}

pub fn check(model: &Model) -> Vec<Diagnostic> {
    let mut faults = Vec::new();
    for (_, object) in model.of_kinds(|kind| matches!(kind, APPLICATION | APPLICATION_SET)) {
        faults.extend(faults_of_member(model, object));
    }
    let mut refused_objects = Vec::new();
    if let Some(owner) = &model.set.owner {
        faults.extend(own_faults(model, &owner.object, owner));
        if let Some(governed) = Governed::new(model, &owner.object, owner) {
            refused_objects = governed.refused_objects();
        }
    }
    // The Applications of one template share their faults, and one may manage itself.
    let mut messages = FxHashSet::default();
    faults.retain(|fault| messages.insert(fault.message.clone()));
    faults.extend(refused_objects);
    faults
}

/// The faults of an Application of the set, or of those that an ApplicationSet of it generates.
fn faults_of_member<'a>(model: &'a Model<'a>, object: &'a Object) -> Vec<Diagnostic> {
    let deployed = deployed_from(model, object);
    let mut unfollowed = Vec::new();
    if deployed.is_empty() {
        unfollowed = Owner::read_all(object, &NoCheckout);
    }
    // What is wrong with a template is wrong whatever it turns out to generate.
    if deployed.iter().all(|owner| is_doubtful(owner)) && unfollowed.iter().all(is_doubtful) {
        unfollowed.extend(Owner::read(object));
    }
    let mut faults = Vec::new();
    for owner in deployed {
        faults.extend(own_faults(model, &owner.object, owner));
    }
    for owner in &unfollowed {
        faults.extend(own_faults(model, object, owner));
    }
    faults
}

fn is_doubtful(owner: &Owner) -> bool {
    owner
        .generation()
        .is_some_and(|it| it.certainty == Certainty::Doubtful)
}

fn own_faults<'a>(model: &'a Model<'a>, object: &'a Object, owner: &'a Owner) -> Vec<Diagnostic> {
    if is_doubtful(owner) {
        return Vec::new();
    }
    let Some(governed) = Governed::new(model, object, owner) else {
        return Vec::new();
    };
    let mut faults = governed.own_faults();
    if owner.generation().is_some() && owner.name.known().is_some() {
        for fault in &mut faults {
            fault.label = Some(format!("in {}", owner.title));
        }
    }
    faults
}

/// False also for a project from a snapshot, which holds only the name.
fn is_shown_in_full(model: &Model, project: &Object) -> bool {
    let mut has_open_value = false;
    project
        .spec()
        .walk(&mut |node| has_open_value |= is_open(model, node.text()));
    project.spec().is_mapping() && !has_open_value
}

/// Whether a program is yet to fill in the text.
fn is_open(model: &Model, text: &str) -> bool {
    has_unknown_part(text) || model.set.placeholders.is_match(text)
}

impl<'a> Governed<'a> {
    /// None unless the files show both the Application and its project in full.
    fn new(model: &'a Model<'a>, object: &'a Object, owner: &'a Owner) -> Option<Self> {
        let application = owner.application()?;
        if application
            .generation
            .is_some_and(|generation| generation.may_change_template)
        {
            return None;
        }
        let copies = manifests_named(
            model,
            Key::new(APP_PROJECT, "", application.project.known()?),
        );
        if copies.is_empty() || !copies.iter().all(|copy| is_shown_in_full(model, copy)) {
            return None;
        }
        let projects = copies
            .into_iter()
            .flat_map(|copy| {
                VirtualProject::forms_of(model, copy, &application.written_global_projects)
            })
            .collect();
        Some(Self {
            model,
            object,
            owner,
            application,
            projects,
        })
    }

    fn known<'s>(&self, setting: &'s Setting<String>) -> Option<&'s str> {
        setting.known().filter(|text| !is_open(self.model, text))
    }

    fn refusal(&self, judge: impl Fn(&Node) -> Refusal) -> Refusal {
        self.projects
            .iter()
            .map(|project| judge(&project.spec))
            .reduce(|first, other| other.and(first))?
    }

    fn cluster(&self) -> ClusterNames<'_> {
        match (&self.application.cluster, &self.owner.destination) {
            (Some(cluster), _) => ClusterNames::of_registered(cluster),
            (None, Destination::Name(text) | Destination::Server(text))
                if is_open(self.model, text) =>
            {
                ClusterNames::default()
            }
            (None, destination) => ClusterNames::of(destination),
        }
    }

    /// The faults of the Application itself, whatever its source holds.
    fn own_faults(&self) -> Vec<Diagnostic> {
        // Leave the namespace out: a build may add one, and the message must be the same in every
        // set that reports this Application.
        let subject = format!("{} {}", self.object.kind, self.object.name);
        let mut faults = Vec::new();
        for repository in &self.application.repositories {
            if let Some(url) = self.known(&repository.url)
                && let Some(list) = self.refusal(|project| refuses_repository(project, url))
            {
                // A URL may hold a password, so the message leaves it out.
                faults.push(self.report(
                    self.object,
                    repository.span,
                    &format!("this repository of {subject}"),
                    list,
                ));
            }
        }
        let Some(namespace) = self
            .owner
            .namespace
            .as_ref()
            .map_or(Some(""), |namespace| self.known(namespace))
        else {
            return faults;
        };
        if let Some(list) =
            self.refusal(|project| refuses_destination(project, self.cluster(), namespace))
        {
            let span = self
                .application
                .destination_span
                .unwrap_or(self.object.name_span());
            faults.push(self.report(
                self.object,
                span,
                &format!("the destination of {subject}"),
                list,
            ));
        }
        if let Some(span) = self.application.sync_option(CREATE_NAMESPACE)
            && !namespace.is_empty()
            && let Some(list) = self.refusal(|project| refuses_kind(project, kind::NAMESPACE, namespace, Scope::Cluster))
            // Argo CD sends a Namespace only if there is none yet, or if it is to set its metadata.
            && (self.application.manages_namespace_metadata || !self.may_exist(namespace))
        {
            faults.push(self.report(
                self.object,
                span,
                &format!("the Namespace that {subject} creates"),
                list,
            ));
        }
        faults
    }

    /// Whether anything but the Application itself may create the Namespace.
    fn may_exist(&self, namespace: &str) -> bool {
        let (key, model) = (Key::of_namespace(namespace), self.model);
        kubernetes::has_object(key)
            || model.set.existing_names.has(key)
            || model
                .providers(key)
                .any(|provider| !self.is_itself(provider.object))
            || model
                .set
                .position
                .other_copies(key)
                .any(|provision| !self.is_itself(&provision.object))
            || model.set.position.is_bootstrapped(namespace)
            || self
                .projects
                .iter()
                .any(|project| project.own.namespace == namespace)
    }

    fn is_itself(&self, object: &Object) -> bool {
        object.is(self.object.group_kind()) && object.name == self.object.name
    }

    /// One finding for each kind, and for each namespace, that is refused.
    fn refused_objects(&self) -> Vec<Diagnostic> {
        let model = self.model;
        let sent = model
            .plan
            .created()
            .filter(|(_, object)| hooks::is_part_of_sync(object));
        let refused =
            sent.filter_map(|(member, object)| Some((member, object, self.refuses(member)?)));
        let groups = group_by(refused, |&(member, object, field)| match field {
            List::Destinations => (field, model.namespace(member)),
            _ => (field, &*object.kind),
        });
        let mut diagnostics = Vec::new();
        for group in groups {
            let findings = group
                .into_iter()
                .map(|(_, object, list)| (self.refused(object, list), format!("nor {object}")));
            diagnostics.extend(Diagnostic::merge(findings));
        }
        diagnostics
    }

    fn refused(&self, object: &Object, list: List) -> Diagnostic {
        let (span, what) = match list {
            List::Destinations => (
                object.namespace_span(),
                format!("the namespace of {object}"),
            ),
            _ => (object.kind_span(), format!("the kind of {object}")),
        };
        self.report(object, span, &what, list)
            .related(self.object.at_name(), "synced by this")
    }

    /// An object whose scope is not known is refused only if it would be in either.
    fn refuses(&self, member: MemberId) -> Refusal {
        match self.model.scope(member) {
            Some(scope) => self.refuses_in(scope, member),
            None => self
                .refuses_in(Scope::Cluster, member)
                .and(self.refuses_in(Scope::Namespaced, member)),
        }
    }

    fn refuses_in(&self, scope: Scope, member: MemberId) -> Refusal {
        let (object, namespace) = (self.model.object(member), self.model.namespace(member));
        // The Application's own destination is reported once, at the Application.
        let is_elsewhere = scope == Scope::Namespaced
            && !namespace.is_empty()
            && Some(namespace) != self.owner.known_namespace()
            && !is_open(self.model, namespace);
        self.refusal(|project| {
            match refuses_kind(project, object.group_kind(), &object.name, scope) {
                None if is_elsewhere => refuses_destination(project, self.cluster(), namespace),
                by_kind => by_kind,
            }
        })
    }

    fn report(&self, object: &Object, span: Span, what: &str, list: List) -> Diagnostic {
        let (project, field) = (self.projects[0].own, list.field());
        let is_denied = matches!(list, List::DeniedKinds(_));
        let severity = if !is_denied && self.may_be_widened(list) {
            Severity::Warning
        } else {
            Severity::Error
        };
        let message = format!(
            "AppProject {} does not permit {what}, so Argo CD syncs nothing",
            project.name
        );
        // The list may be that of a global project.
        let (holder, place) = std::iter::once(&project)
            .chain(&self.projects[0].globals)
            .find_map(|holder| Some((*holder, holder.spec().entry(field)?.key_span)))
            .unwrap_or((project, project.name_span()));
        let (note, change) = if is_denied {
            ("denied", "take it out of")
        } else {
            ("not allowed", "allow it in")
        };
        (object.diagnostic(Rule::AppProject, severity, span, message))
            .related(
                self.model.set.position.written_place(holder, place),
                format!("{note} here"),
            )
            .help(format!(
                "{change} the project's `{field}`, or use another project"
            ))
    }

    /// Whether Argo CD may add to a list of the project: from a global project that is out of sight,
    /// or from a repository or a cluster that is registered for this project alone.
    fn may_be_widened(&self, list: List) -> bool {
        let (model, project) = (self.model, &self.projects[0]);
        if self.projects.iter().any(|form| form.may_inherit_more) {
            return true;
        }
        matches!(list, List::SourceRepos | List::Destinations)
            && (project.spec[list.field()].items().is_empty()
                || model
                    .provided(kind::SECRET)
                    .filter_map(|key| model.manifest(key))
                    .any(registers_for_a_project))
    }
}

fn registers_for_a_project(secret: &Object) -> bool {
    secret.labels().get(SECRET_TYPE).is_some()
        && ["data", "stringData"]
            .iter()
            .any(|data| secret.root[*data].get("project").is_some())
}
