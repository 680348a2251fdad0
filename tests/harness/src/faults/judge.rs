//! What must hold after every write. The judge shares no code with the host, and sees only what etcd stored.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use anyhow::{Context, Result};

use super::proxy::LATE_MARK;
use super::world::{Change, Stored, World};
use super::{convergence, workload_rules};

/// A way to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// An owner got more Pods than it asked for.
    Excess,
    /// A Job got a Pod for work that was done or under way.
    RunTwice,
    /// A Job's status counts more than has ended.
    CountedTwice,
    /// A Job let a Pod go without counting it.
    Lost,
    /// A Pod keeps the finalizer of a Job that is gone or finished.
    Stranded,
    /// A StatefulSet's Pod was created or deleted before its turn.
    OutOfOrder,
    /// A claim was deleted, although its StatefulSet retains it.
    ClaimLost,
    /// A CronJob got a second Job for one scheduled time.
    ScheduledTwice,
    /// A CronJob got a Job while another was running, although it forbids that.
    Concurrent,
    /// The manager deleted an object that has a live owner.
    LiveOwner,
    /// The manager deleted an object that was orphaned, or never had an owner.
    OrphanDeleted,
    /// More objects are stored than a ResourceQuota allows.
    OverQuota,
    /// A Namespace was removed before its content.
    ContentLeft,
    /// Two Nodes have the same block of addresses.
    SharedBlock,
    /// Two claims name one volume.
    TwoClaims,
    /// A volume for one Node at a time has two VolumeAttachments.
    AttachedTwice,
    /// A VolumeAttachment was deleted while its Node may have had the volume mounted.
    DetachedInUse,
    /// A Node was marked unreachable, although its kubelet never stopped.
    Unreachable,
    /// Garbage stays or a deletion does not finish, although the faults have stopped.
    Uncollected,
    /// Something is not as its spec asks, although the faults have stopped.
    Unconverged,
    /// The manager writes, although everything has converged.
    Noisy,
}

/// One breach of a rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// Where.
    pub namespace: String,
    /// Of which rule.
    pub rule: Rule,
    /// What was seen.
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {:?}: {}", self.namespace, self.rule, self.detail)
    }
}

/// Judges the history of one namespace.
#[derive(Default)]
pub struct Judge {
    pub(super) world: World,
    /// By the owner's uid.
    accounts: HashMap<String, Account>,
    /// The keys of the Pods and Jobs that have been removed.
    former: HashSet<String>,
    breaches: Vec<(Rule, String)>,
    /// How many Pods were created.
    pub created: usize,
    /// How many late creates brought back a name whose Pod had come and gone, which no client can prevent.
    pub revived: usize,
}

#[derive(Default)]
struct Account {
    /// Each generation, and its ceiling.
    asked: Vec<(u64, usize)>,
    /// A Job's Pods that ended while it tracked them.
    ended: HashSet<String>,
    /// Their indexes, or else their uids.
    successes: BTreeSet<String>,
    failures: usize,
    /// It has had a revived Pod, so its numbers prove nothing.
    excused: bool,
}

impl Judge {
    /// Takes the next write, and returns a line that describes it.
    pub fn observe(&mut self, Change { revision, key, object }: Change) -> Result<String> {
        let before = self.world.0.remove(&key);
        let Some(json) = object else {
            let line = format!("{key} is gone");
            self.breaches.extend(before.iter().filter_map(|object| workload_rules::on_deletion(&self.world, object)));
            self.former.extend(before.filter(|object| matches!(&*object.kind, "Pod" | "Job")).map(|_| key));
            return Ok(line);
        };
        let mut object: Stored = serde_json::from_str(&json).with_context(|| format!("cannot read {key}"))?;
        let grew = before.as_ref().is_none_or(|before| object.spec.replicas > before.spec.replicas);
        object.revision = revision;
        object.late = if grew { json.contains(LATE_MARK) } else { before.as_ref().is_some_and(|before| before.late) };
        let is_repeat = before.is_none() && self.former.contains(&key);
        let is_revived = is_repeat && object.late;
        self.breaches.extend(match &before {
            None => workload_rules::on_creation(&self.world, &object, is_repeat),
            Some(before) => object.is_deleting().then(|| workload_rules::on_deletion(&self.world, before)).flatten(),
        });
        self.world.0.insert(key, object.clone());
        self.created += usize::from(before.is_none() && object.kind == "Pod");

        if object.kind != "Pod" {
            self.note_owner(&object);
        }
        let Some(owner) = self.world.owner_of(&object).cloned() else { return Ok(object.summary()) };
        if is_revived {
            self.revived += 1;
            self.account(&owner).excused = true;
        }
        // A StatefulSet's Pods are bounded by their names.
        if grew && matches!(&*object.kind, "Pod" | "ReplicaSet") && owner.kind != "StatefulSet" {
            self.check_size(&owner, &object);
        }
        if owner.kind == "Job" {
            self.follow_work(&owner, before.as_ref(), &object);
        }
        Ok(object.summary())
    }

    /// The rules that some write has broken.
    pub fn breaches(&self) -> &[(Rule, String)] {
        &self.breaches
    }

    /// What is still to be put right, with Pods wanted on so many Nodes.
    pub fn unconverged(&self, nodes: usize) -> Vec<(Rule, String)> {
        let unmet = self.world.0.values().filter_map(|object| convergence::unmet(&self.world, object, nodes));
        unmet.collect()
    }

    fn account(&mut self, owner: &Stored) -> &mut Account {
        self.accounts.entry(owner.metadata.uid.clone()).or_default()
    }

    fn report(&mut self, owner: &Stored, rule: Rule, detail: String) {
        let breach = (rule, format!("{} {detail}", owner.title()));
        if !self.account(owner).excused && !self.breaches.contains(&breach) {
            self.breaches.push(breach);
        }
    }

    fn note_owner(&mut self, owner: &Stored) {
        let account = self.account(owner);
        account.asked.push((owner.metadata.generation, owner.ceiling()));
        let (ended, counted) =
            ([account.successes.len(), account.failures], [owner.status.succeeded, owner.status.failed]);
        let detail = || format!("counts {counted:?} successes and failures, but had {ended:?}");
        if counted[0] > ended[0] || counted[1] > ended[1] {
            self.report(owner, Rule::CountedTwice, detail());
        } else if owner.kind == "Job" && owner.holds("Complete") && counted != ended {
            self.report(owner, Rule::Lost, detail());
        }
    }

    /// A Pod has been created, or a Deployment's ReplicaSet has grown.
    fn check_size(&mut self, owner: &Stored, newcomer: &Stored) {
        let rivals = self.world.owned(&newcomer.kind, owner);
        let rivals = rivals.filter(|rival| rival.is_active() && rival.pinned_to() == newcomer.pinned_to());
        // A write cannot be recalled, so one that is late may bring what an earlier spec asked for.
        let rivals: Vec<_> = rivals.filter(|rival| !rival.late || rival.edition() == owner.edition()).collect();
        let known_since = if rivals.iter().any(|rival| rival.late) { 0 } else { owner.status.observed_generation };
        let size: usize = rivals.iter().map(|rival| if rival.kind == "Pod" { 1 } else { rival.spec.replicas }).sum();
        // Until its status says otherwise, the manager may be acting on an earlier generation.
        let asked = self.account(owner).asked.iter().filter(|(generation, _)| *generation >= known_since);
        let allowed = asked.map(|(_, ceiling)| *ceiling).max().unwrap_or_default();
        if size > allowed {
            self.report(owner, Rule::Excess, format!("has {size} with {}, and asked for {allowed}", newcomer.title()));
        }
    }

    fn follow_work(&mut self, job: &Stored, before: Option<&Stored>, pod: &Stored) {
        let under_way = self.world.owned("Pod", job).filter(|other| other.is_active() && other.is_tracked());
        let under_way = under_way.filter(|other| other.index() == pod.index()).count();
        let account = self.account(job);
        if pod.is_tracked() && !pod.is_active() && account.ended.insert(pod.metadata.uid.clone()) {
            if pod.status.phase == "Succeeded" {
                account.successes.insert(pod.index().unwrap_or(&pod.metadata.uid).clone());
            } else {
                account.failures += 1;
            }
        }
        let is_repeat = match pod.index() {
            Some(index) => under_way > 1 || account.successes.contains(index),
            None => under_way + account.successes.len() > job.spec.completions,
        };
        // A Job that is suspended or made narrower gives up running Pods, and does not count them.
        let was_cut = account.asked.windows(2).any(|pair| pair[1].1 < pair[0].1);
        match before {
            None if is_repeat => self.report(job, Rule::RunTwice, format!("had no work left for {}", pod.title())),
            Some(before) if before.is_tracked() && !pod.is_tracked() && before.is_active() && !was_cut => {
                self.report(job, Rule::Lost, format!("let {} go before it had ended", pod.title()));
            }
            _ => {}
        }
    }
}
