//! ResourceQuotas. A namespace may hold more than the files show, so the usage counted here is a
//! lower bound: if it exceeds a quota, so does the real usage.
//!
//! Follows `CheckRequest` in k8s.io/apiserver's `pkg/admission/plugin/resourcequota/controller.go`.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{AdmissionRefusal, Context, Present, pod_count};
use super::usage;
use crate::base::wording;
use crate::kube::formats::quantity::{self, UNIT};
use crate::kube::kind::{self, GroupKind};
use crate::kube::manifest::Object;
use crate::kube::needs;
use crate::order::plan::MemberId;
use crate::set::graph::Manner;
use crate::validate::defaults::admitted;
use crate::yaml::{Entry, Node};

/// The kinds whose objects in earlier sets count towards a quota. The list is short because each
/// kind takes a separate lookup.
const EARLIER_KINDS: [GroupKind; 7] = [
    kind::CONFIG_MAP,
    kind::DAEMON_SET,
    kind::DEPLOYMENT,
    kind::PERSISTENT_VOLUME_CLAIM,
    kind::SECRET,
    kind::SERVICE,
    kind::STATEFUL_SET,
];

/// What counts towards the quotas of one namespace.
#[derive(Default)]
struct NamespaceContents<'a> {
    earlier: Vec<&'a Object>,
    /// In the order in which they are sent.
    members: Vec<MemberId>,
}

/// What `earlier` refuses never gets as far as a quota.
pub fn check(context: &Context, earlier: &[AdmissionRefusal]) -> Vec<AdmissionRefusal> {
    let model = context.model;
    let quotas = Present::nearby(model, kind::RESOURCE_QUOTA);
    let mut contents: FxHashMap<&str, NamespaceContents> = quotas
        .iter()
        .map(|quota| (quota.namespace, NamespaceContents::default()))
        .collect();
    if contents.is_empty() {
        return Vec::new();
    }
    let refused = members_refused(earlier, false);
    let without_pods = members_refused(earlier, true);
    for (namespace, objects) in contents
        .iter_mut()
        .filter(|(namespace, _)| !namespace.is_empty())
    {
        let earlier = EARLIER_KINDS
            .iter()
            .flat_map(|kind| model.set.position.earlier_in_namespace(*kind, namespace));
        let mut seen = FxHashSet::default();
        for found in earlier.filter(|found| found.manner == Manner::Itself) {
            let key = found.key();
            if key.name != ROOT_CA && model.members_named(key).next().is_none() && seen.insert(key)
            {
                objects.earlier.push(&found.object);
            }
        }
    }
    for &member in model
        .plan
        .install()
        .steps()
        .flat_map(|(_, step)| &step.members)
    {
        if let Some(objects) = contents.get_mut(model.namespace(member))
            && !model.plan.members[member].is_tombstone
            && !refused.contains(&member)
            && model.earlier_copy(member).is_none()
        {
            objects.members.push(member);
        }
    }
    let mut refusals: Vec<AdmissionRefusal> = quotas
        .par_iter()
        .flat_map_iter(|quota| {
            Ledger::new(context, *quota).charge_all(&contents[quota.namespace], &without_pods)
        })
        .collect();
    let mut reported = FxHashSet::default();
    refusals.retain(|refusal| reported.insert(refusal.member));
    refusals
}

/// The members that are refused themselves or, with `is_of_pods`, those whose Pods are.
fn members_refused(refusals: &[AdmissionRefusal], is_of_pods: bool) -> FxHashSet<MemberId> {
    refusals
        .iter()
        .filter(|it| it.is_final && it.is_of_pods == is_of_pods)
        .map(|it| it.member)
        .collect()
}

/// A controller puts this ConfigMap into every namespace.
const ROOT_CA: &str = "kube-root-ca.crt";

/// One resource of a quota, and what is used of it so far.
struct Account<'a> {
    entry: &'a Entry,
    hard: i128,
    used: i128,
    /// The part of `used` that controllers create, such as Pods. They may do so after the applier's
    /// next request, so this part cannot prove that the request is refused.
    by_controllers: i128,
}

impl<'a> Account<'a> {
    /// Opens the account for an entry of `spec.hard`. None if its value is no quantity.
    fn new(entry: &'a Entry) -> Option<Self> {
        let is_in_every_namespace = ["configmaps", "serviceaccounts"]
            .iter()
            .any(|it| usage::counts(&entry.key, "", it));
        let used = if is_in_every_namespace { UNIT } else { 0 };
        Some(Self {
            entry,
            hard: quantity::of(&entry.value)?,
            used,
            by_controllers: used,
        })
    }
}

/// What an object asks of each account, `times` times over.
struct Charge {
    amounts: Vec<i128>,
    times: i64,
    is_for_pods: bool,
}

/// How an object counts against those that come after it.
#[derive(Clone, Copy)]
enum Stay {
    /// Not at all, as with a hook or a Pod that finishes.
    Brief,
    IfItFits,
    /// The object is there before the quota, and so may exceed it.
    Regardless,
}

struct Ledger<'c, 'm, 'a> {
    context: &'c Context<'m, 'a>,
    quota: Present<'a>,
    accounts: Vec<Account<'a>>,
    has_scopes: bool,
}

impl<'c, 'm, 'a> Ledger<'c, 'm, 'a> {
    fn new(context: &'c Context<'m, 'a>, quota: Present<'a>) -> Self {
        let spec = quota.object.spec();
        let accounts = spec["hard"]
            .entries()
            .iter()
            .filter_map(Account::new)
            .collect();
        let has_scopes = !spec["scopes"].items().is_empty()
            || !spec["scopeSelector"]["matchExpressions"].items().is_empty();
        Self {
            context,
            quota,
            accounts,
            has_scopes,
        }
    }

    fn charge_all(
        mut self,
        contents: &NamespaceContents<'a>,
        without_pods: &FxHashSet<MemberId>,
    ) -> Vec<AdmissionRefusal> {
        let model = self.context.model;
        let mut refusals = Vec::new();
        let earlier = contents.earlier.iter().map(|&object| (object, None));
        let members = contents.members.iter();
        for (object, member) in earlier.chain(members.map(|&id| (model.object(id), Some(id)))) {
            // What the cluster has already is not asked for again, and variants for other clusters
            // must not add up.
            let judged = member
                .filter(|&id| self.quota.precedes(model, id) && !model.cluster_has(model.key(id)));
            let stay = match member {
                Some(id) if model.plan.members[id].is_hook => Stay::Brief,
                Some(id) if self.comes_after(id) => Stay::Regardless,
                _ => Stay::IfItFits,
            };
            let own = self.own_charge(object, member);
            let refusal = match self.pay(&own, stay) {
                Some(shortage) => judged.map(|member| self.exceeded(member, &own, shortage)),
                None if member.is_some_and(|id| without_pods.contains(&id)) => None,
                None => self.charge_pods(object, member, judged, stay),
            };
            refusals.extend(refusal);
        }
        refusals
    }

    fn own_charge(&self, object: &'a Object, member: Option<MemberId>) -> Charge {
        let model = self.context.model;
        let is_counted = !self.has_scopes
            && !object.is(kind::POD)
            && member
                .is_none_or(|id| model.scope(id) != Some(crate::kube::cluster::Scope::Cluster));
        let amounts = if is_counted {
            self.accounts
                .iter()
                .map(|account| self.own_amount(object, &account.entry.key))
                .collect()
        } else {
            Vec::new()
        };
        Charge {
            amounts,
            times: 1,
            is_for_pods: false,
        }
    }

    /// How much of a resource the object takes, apart from its Pods.
    fn own_amount(&self, object: &'a Object, resource: &str) -> i128 {
        match object.group_kind() {
            kind::PERSISTENT_VOLUME_CLAIM => usage::of_claim(&object.root, resource),
            kind::SERVICE_ACCOUNT if object.name == "default" => 0,
            _ if usage::counts(resource, &object.group, self.plural(object)) => UNIT,
            kind::SERVICE => usage::of_service(object.spec(), resource),
            _ => 0,
        }
    }

    fn plural(&self, object: &'a Object) -> &'a str {
        self.context
            .model
            .kinds
            .plural(&object.group, &object.kind)
            .unwrap_or_default()
    }

    fn charge_pods(
        &mut self,
        object: &Object,
        member: Option<MemberId>,
        judged: Option<MemberId>,
        stay: Stay,
    ) -> Option<AdmissionRefusal> {
        let template = needs::pod_template(object)
            .filter(|template| !usage::has_unknown_amounts(&template["spec"]))?;
        // Filling in the defaults costs more than all the rest, and a count does not need them.
        let reads_pod = self.has_scopes
            || self
                .accounts
                .iter()
                .any(|it| usage::compute_resource(&it.entry.key).is_some());
        let pod = match member {
            _ if !reads_pod => None,
            Some(member) => Some(self.context.pod(member)?),
            None => Some(admitted::pod(
                object,
                std::iter::empty(),
                self.context.model.set.target.version,
            )?),
        };
        let pod = pod.as_ref().unwrap_or(template);
        if self.has_scopes && !usage::is_in_scope(self.quota.object.spec(), pod) {
            return None;
        }
        if let Some(refusal) = judged.and_then(|member| self.unspecified(member, &pod["spec"])) {
            return Some(refusal);
        }
        let claims = if self.has_scopes {
            &[]
        } else {
            usage::claims(object)
        };
        let amounts = self
            .accounts
            .iter()
            .map(|account| usage::of_replica(pod, claims, &account.entry.key))
            .collect();
        let charge = Charge {
            amounts,
            times: pod_count(object),
            is_for_pods: !object.is(kind::POD),
        };
        // A finished Pod no longer counts towards the quota, and a Job can still complete with one
        // Pod at a time.
        let ends = matches!(pod["spec"]["restartPolicy"].text(), "Never" | "OnFailure");
        let charge = Charge {
            times: if ends {
                charge.times.min(1)
            } else {
                charge.times
            },
            ..charge
        };
        let shortage = self.pay(&charge, if ends { Stay::Brief } else { stay })?;
        judged.map(|member| self.exceeded(member, &charge, shortage))
    }

    /// Whether the quota is first created after the member.
    fn comes_after(&self, member: MemberId) -> bool {
        let model = self.context.model;
        let Some(own) = self.quota.member else {
            return false;
        };
        !model.cluster_has(model.key(own))
            && model.plan.coexist(own, member)
            && model.plan.install().precedes(member, own)
    }

    /// Adds the copies that stay. If some do not fit, returns the account that runs out and the
    /// number that fit.
    fn pay(&mut self, charge: &Charge, stay: Stay) -> Option<Shortage> {
        let asked = charge
            .amounts
            .iter()
            .zip(&self.accounts)
            .enumerate()
            .filter(|(_, (amount, _))| **amount > 0);
        let room = asked.map(|(index, (amount, account))| {
            (
                (account.hard.saturating_sub(account.used) / amount).max(0),
                index,
            )
        });
        let (fits, account) = room.min()?;
        let shortage = Shortage {
            account,
            fits,
            used: self.accounts[account].used,
        };
        let copies = match stay {
            Stay::Brief => 0,
            Stay::IfItFits => fits.min(charge.times.max(0).into()),
            Stay::Regardless => charge.times.max(0).into(),
        };
        for (amount, account) in charge.amounts.iter().zip(&mut self.accounts) {
            let taken = amount.max(&0).saturating_mul(copies);
            account.used = account.used.saturating_add(taken);
            account.by_controllers = account
                .by_controllers
                .saturating_add(if charge.is_for_pods { taken } else { 0 });
        }
        if fits < charge.times.into() {
            Some(shortage)
        } else {
            None
        }
    }

    fn exceeded(
        &self,
        member: MemberId,
        charge: &Charge,
        Shortage {
            account,
            fits,
            used,
        }: Shortage,
    ) -> AdmissionRefusal {
        let amount = charge.amounts[account];
        let Account {
            entry,
            hard,
            by_controllers,
            ..
        } = &self.accounts[account];
        let [each, taken, allowed] = [amount, used, *hard].map(quantity::text);
        let quota = self.quota.object;
        let name = &entry.key;
        let need = match charge.times {
            1 => format!("that takes {each} of {name}"),
            times => format!("only {fits} of {times} fit, as each takes {each} of {name}"),
        };
        let rest = if used > 0 {
            format!(", with {taken} in use")
        } else {
            String::new()
        };
        let why = format!(" by {quota}: {need}, and the quota is {allowed}{rest}");
        let total = amount.saturating_mul(charge.times.into());
        let is_certain = (used - by_controllers.min(&used)).saturating_add(total) > *hard
            && self.context.model.plan.members[member].condition.is_none();
        let object = self.context.model.object(member);
        let span = match object.spec().get("replicas") {
            Some(replicas) if fits > 0 => replicas.span,
            _ => object.name_span(),
        };
        self.context
            .refusal(member, charge.is_for_pods, is_certain, span, &why)
            .with(|found| {
                let help = format!(
                    "ask for less, or raise {name} to {}",
                    quantity::text(used.saturating_add(total))
                );
                found
                    .citing(
                        self.quota.at(self.context.model, entry.value.span),
                        "the quota",
                    )
                    .help(help)
            })
    }

    /// A quota on CPU or memory demands that every container names its amount.
    fn unspecified(&self, member: MemberId, spec: &Node) -> Option<AdmissionRefusal> {
        if !spec["resources"].entries().is_empty()
            || pod_count(self.context.model.object(member)) <= 0
        {
            return None;
        }
        let demands = self
            .accounts
            .iter()
            .filter_map(|it| Some((it.entry, usage::compute_resource(&it.entry.key)?)));
        let demands: Vec<_> = demands
            .filter(|(_, (_, name))| matches!(*name, "cpu" | "memory"))
            .collect();
        let (name, missing) = needs::containers(spec).find_map(|container| {
            let missing: Vec<_> = demands
                .iter()
                .filter(|(_, (list, name))| container["resources"][*list].get(name).is_none())
                .collect();
            if missing.is_empty() {
                None
            } else {
                Some((&container["name"], missing))
            }
        })?;
        let names = wording::list(
            missing
                .iter()
                .map(|(_, (list, name))| format!("{list}.{name}")),
            "or",
        );
        let why = format!(
            " by {}: container {} sets no {names}",
            self.quota.object,
            name.text()
        );
        // In a namespace that is not made here, a LimitRange that is not seen may give the
        // defaults.
        let model = self.context.model;
        let is_certain = model.creates_namespace(self.quota.namespace);
        Some(
            self.context
                .refusal(member, true, is_certain, name.span, &why)
                .with(|found| {
                    (found.citing(
                        self.quota.at(model, missing[0].0.key_span),
                        "the quota counts this",
                    ))
                    .help("set them under `resources`, or add a LimitRange with defaults")
                }),
        )
    }
}

#[derive(Clone, Copy)]
struct Shortage {
    account: usize,
    fits: i128,
    /// What the account had in use before this charge.
    used: i128,
}
