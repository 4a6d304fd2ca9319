//! What an applier makes of a set: which objects it sends, in what order, and where it waits.
//!
//! Rules put their questions to a [`Plan`], and never ask which applier made it.

mod absence;
mod advice;
mod condition;
mod schedule;
mod update;

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

pub use absence::{Absence, FindAbsence};
pub use advice::{Advice, Lateness, Reordering, WhichToMove};
pub use condition::{AnnotationFault, ClusterObstacle, ClusterVariant, Condition, FEATURE_SETS};
pub use schedule::{Lane, Order, Phase, Place, Schedule, Step, Timing};
pub use update::{Merge, Updating, Withheld};

use crate::diagnostic::{Diagnostic, Rule, Severity};
use crate::kube::manifest::Object;
use crate::kube::needs::Key;
use crate::set::{Input, Set};

/// An index into [`Plan::members`].
pub type MemberId = usize;

pub struct Plan<'a> {
    pub behaviour: Behaviour<'a>,
    /// The files that the applier reads.
    pub inputs: Vec<&'a Input>,
    /// The objects that it sends.
    pub members: Vec<Member<'a>>,
    install: Schedule,
    upgrade: Option<Schedule>,
    tombstones_by_name: FxHashMap<&'a str, Vec<MemberId>>,
    /// Objects that it leaves out. If that is a mistake, `diagnostics` says so.
    pub dropped: Vec<&'a Object>,
    /// Namespaces that exist without a manifest, because the applier creates them or runs in them.
    pub own_namespaces: Vec<&'a str>,
    /// The API groups of the applier's own kinds, which a cluster that runs it must have.
    pub own_groups: &'static [&'static str],
    /// The components of the platform that the set is, by the names of their ClusterOperators.
    pub components: Vec<&'a str>,
    /// Whether the set is all of the platform, so that nothing else can make a Namespace or serve a
    /// kind.
    pub is_whole_platform: bool,
    /// Whether each manifest is patched before it is sent, so that a field which it lacks may yet
    /// be set.
    pub is_patched_later: bool,
    /// Whether the set is kept for clusters of older releases too, which may still serve what the
    /// target does not.
    pub is_for_older_clusters: bool,
    /// Whether the applier points each CRD's conversion webhook at a Service of its own making.
    pub replaces_conversion_services: bool,
    /// Set for an applier that deletes some of what it creates.
    pub find_absence: Option<FindAbsence>,
    /// The mistakes in the annotations that decide which clusters get an object. How much one
    /// matters depends on what needs the object, so a rule reports them.
    pub annotation_faults: Vec<AnnotationFault<'a>>,
    /// The problems that it runs into as it loads the files.
    pub diagnostics: Vec<Diagnostic>,
}

/// An object that the applier sends.
pub struct Member<'a> {
    pub object: &'a Object,
    pub input: &'a Input,
    /// The clusters that get it, or None if all do.
    pub condition: Option<Box<Condition<'a>>>,
    /// A tombstone is deleted rather than created: it provides nothing, and needs only its kind.
    pub is_tombstone: bool,
    /// True if the cluster has the object before the install's first step.
    pub is_preinstalled: bool,
    /// A hook is recreated each time it runs, so it may share its name with another object.
    pub is_hook: bool,
    pub unknown_kind: UnknownKind,
    /// Set where the object asks to be sent in another way than the applier's default.
    pub sending: Option<Sending>,
    /// Whether the applier takes out the fields that it does not know, before the server could
    /// refuse them.
    pub loses_unknown_fields: bool,
}

/// What happens to a member whose kind has no CRD in the set, and is not yet served.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnknownKind {
    /// It fails at its step.
    FailsInTurn,
    /// A check of the whole set fails, before anything is sent.
    FailsAtOnce,
    /// The author has arranged for something else to bring the kind.
    Expected,
}

/// How an applier behaves, apart from order.
#[derive(Clone, Copy)]
pub struct Behaviour<'a> {
    /// Its name, as the subject of a sentence: "kubectl", "the CVO".
    pub actor: &'static str,
    /// True if the applier tries again what failed.
    pub retries: bool,
    pub default_namespace: DefaultNamespace<'a>,
    pub unknown_fields: Severity,
    pub duplicates: Duplicates,
    pub advice: &'static dyn Advice,
    pub accepts_generate_name: bool,
    pub sending: Sending,
    /// Whether the set is one of the components that make up the platform. What a new cluster has
    /// may then be the set's own objects, and other components, which are not in sight, are
    /// installed beside it.
    pub is_platform_component: bool,
    /// Whether the names of the files decide the order in which their objects are sent.
    pub orders_by_file_name: bool,
    /// Whether the applier stops at a CRD that the server stores and never establishes.
    pub awaits_crds: bool,
    /// The text that starts a placeholder, which the applier replaces with a value.
    pub placeholder: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultNamespace<'a> {
    /// Taken from the command line or the kubeconfig, so not known here.
    Unknown,
    Named(&'a str),
    None,
}

/// The kind of request that creates an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sending {
    /// A create, of the object as it is written.
    Plain,
    /// kubectl's: it drops nulls, and stores a copy of the object in an annotation.
    ClientSideApply,
    /// The server merges lists by key, and keeps nulls.
    ServerSideApply,
}

/// What happens to two objects with the same identity.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duplicates {
    /// The later is sent as an update.
    Update,
    /// Only the later is sent.
    LastWins,
    /// Both are sent on every pass, each undoing the other.
    Overwrite,
    /// The applier gives up.
    Refuse,
    /// They are alternatives, of which each cluster is given one.
    Alternatives,
}

impl<'a> Member<'a> {
    pub fn new(object: &'a Object, input: &'a Input) -> Self {
        Self {
            object,
            input,
            condition: None,
            is_tombstone: false,
            is_preinstalled: false,
            is_hook: false,
            unknown_kind: UnknownKind::FailsInTurn,
            sending: None,
            loses_unknown_fields: false,
        }
    }
}

impl<'a> Plan<'a> {
    pub fn new(behaviour: Behaviour<'a>) -> Self {
        Self {
            behaviour,
            inputs: Vec::new(),
            members: Vec::new(),
            install: Schedule::default(),
            upgrade: None,
            tombstones_by_name: FxHashMap::default(),
            dropped: Vec::new(),
            own_namespaces: Vec::new(),
            own_groups: &[],
            components: Vec::new(),
            is_whole_platform: false,
            is_patched_later: false,
            is_for_older_clusters: false,
            replaces_conversion_services: false,
            find_absence: None,
            annotation_faults: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    /// Makes room for all of these files at once. What a growing list leaves behind adds to a large
    /// run's peak memory.
    pub fn reserve_for(&mut self, inputs: &[Input]) {
        self.inputs.reserve_exact(inputs.len());
        self.members
            .reserve_exact(inputs.iter().map(|input| input.file.objects.len()).sum());
    }

    pub fn add(&mut self, member: Member<'a>) -> MemberId {
        let id = self.members.len();
        if member.is_tombstone {
            let named = self.tombstones_by_name.entry(&member.object.name);
            named.or_default().push(id);
        }
        self.members.push(member);
        id
    }

    /// Takes a file as kubectl would, and returns its objects.
    pub fn add_file(&mut self, input: &'a Input) -> Vec<MemberId> {
        self.read(input);
        input
            .file
            .objects
            .iter()
            .map(|object| self.add(Member::new(object, input)))
            .collect()
    }

    /// Records that the applier parses the file, and so runs into any problems that it has.
    pub fn read(&mut self, input: &'a Input) {
        self.inputs.push(input);
        self.diagnostics.extend_from_slice(&input.file.problems);
    }

    /// Sets the order of an install. The phases must hold every member.
    pub fn schedule_install(&mut self, phases: Vec<Phase>) {
        self.install = Schedule::new(phases, self.members.len(), self.behaviour.retries);
    }

    /// Sets the order of an upgrade. The phases must hold every member.
    pub fn schedule_upgrade(&mut self, phases: Vec<Phase>) {
        self.upgrade = Some(Schedule::new(
            phases,
            self.members.len(),
            self.behaviour.retries,
        ));
    }

    /// Sets the order of an install for an applier that does one thing at a time.
    pub fn schedule_in_line(&mut self, steps: Vec<Step>) {
        self.schedule_install(vec![Phase {
            title: String::new(),
            lanes: vec![Lane {
                title: String::new(),
                steps,
            }],
        }]);
    }

    /// The files of the set that hold objects, and that the applier does not read.
    pub fn skipped_files(&self, set: &Set) -> Vec<PathBuf> {
        if self.inputs.len() == set.inputs.len() {
            return Vec::new();
        }
        let read: FxHashSet<&Path> = self.inputs.iter().map(|input| input.path()).collect();
        let with_objects = set
            .inputs
            .iter()
            .filter(|input| input.file.has_manifest() && !input.is_image_references());
        with_objects
            .map(Input::path)
            .filter(|path| !read.contains(path))
            .map(Path::to_owned)
            .collect()
    }

    /// The number of files. A renderer's output may hold several inputs that come from one file.
    pub fn file_count(&self) -> usize {
        let rendered: Vec<_> = self
            .inputs
            .iter()
            .filter(|input| input.file.source.is_rendered)
            .collect();
        self.inputs.len() - rendered.len()
            + rendered
                .iter()
                .map(|input| input.path())
                .collect::<FxHashSet<_>>()
                .len()
    }

    /// Whether the applier carries on, and tries again, while the kind of `member` is not served.
    pub fn retries_unknown_kind(&self, member: MemberId) -> bool {
        let step = self.install().step(self.install().place(member));
        self.behaviour.retries
            && self.members[member].unknown_kind != UnknownKind::FailsAtOnce
            && step.kinds_resolved_at.is_none()
            && !step.dry_run
    }

    /// The severity of an unknown field in `member`: an error where it is refused, and a warning
    /// where it is dropped.
    pub fn unknown_fields(&self, member: MemberId) -> Severity {
        let member = &self.members[member];
        if member.loses_unknown_fields {
            return Severity::Warning;
        }
        match member.sending.unwrap_or(self.behaviour.sending) {
            Sending::ServerSideApply => Severity::Error,
            Sending::Plain | Sending::ClientSideApply => self.behaviour.unknown_fields,
        }
    }

    /// Whether some cluster gets both members. Two variants of an object for different clusters do
    /// not coexist.
    pub fn coexist(&self, one: MemberId, other: MemberId) -> bool {
        let [one, other] = [one, other].map(|id| self.members[id].condition.as_ref());
        one.zip(other)
            .is_none_or(|(one, other)| one.overlaps(other))
    }

    pub fn install(&self) -> &Schedule {
        &self.install
    }

    /// None where the applier upgrades in the same order as it installs.
    pub fn upgrade(&self) -> Option<&Schedule> {
        self.upgrade.as_ref()
    }

    pub fn schedules(&self) -> impl Iterator<Item = &Schedule> {
        std::iter::once(self.install()).chain(self.upgrade())
    }

    pub fn object(&self, member: MemberId) -> &'a Object {
        self.members[member].object
    }

    pub fn step_title(&self, step: &Step) -> String {
        if let Some(title) = &step.title {
            return title.to_string();
        }
        let Some(&first) = step.members.first() else {
            return String::new();
        };
        self.members[first].input.path().display().to_string()
    }

    /// The tombstones of an object that some cluster gets together with `member`.
    pub fn tombstones_of(&self, key: Key, member: MemberId) -> impl Iterator<Item = MemberId> {
        let named = self.tombstones_by_name.get(key.name).into_iter().flatten();
        named.copied().filter(move |&id| {
            let object = self.object(id);
            object.is(key.group_kind())
                && (key.namespace.is_empty() || object.namespace == key.namespace)
                && self.coexist(id, member)
        })
    }

    pub fn tombstones(&self) -> impl Iterator<Item = &'a Object> {
        self.members
            .iter()
            .filter(|member| member.is_tombstone)
            .map(|member| member.object)
    }

    /// What keeps some of the set's objects from being known. A plan or a rendering without them
    /// would mislead.
    pub fn reading_fault(&self, set: &'a Set) -> Option<&'a Diagnostic> {
        let of_files = self.inputs.iter().flat_map(|input| &input.file.problems);
        set.own_problems().chain(of_files).find(|found| {
            let is_of_reading = matches!(
                found.rule,
                Rule::YamlSyntax | Rule::InvalidManifest | Rule::BuildFailed | Rule::UncheckedSet
            );
            is_of_reading && found.severity == Severity::Error
        })
    }

    /// The members that are created, as opposed to deleted.
    pub fn created(&self) -> impl Iterator<Item = (MemberId, &'a Object)> + Clone {
        self.members
            .iter()
            .enumerate()
            .filter(|(_, member)| !member.is_tombstone)
            .map(|(id, member)| (id, member.object))
    }
}
