//! How many Pods the owners of a budget's Pods want.
//!
//! The built-in workloads are watched. Any other owner can only be asked for its `scale`, and the answer comes with
//! the next run. The same question tells whether the cache is right about a watched one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Key, Outcome, State};

use crate::budget::Pod;

const DEPLOYMENT: Kind = Kind::new("apps/v1", "Deployment");
const REPLICA_SET: Kind = Kind::new("apps/v1", "ReplicaSet");
const WATCHED: [Kind; 4] =
    [DEPLOYMENT, REPLICA_SET, Kind::new("apps/v1", "StatefulSet"), Kind::new("v1", "ReplicationController")];

pub fn declare(manifest: Manifest) -> Manifest {
    let watching = |manifest: Manifest, kind| manifest.reads_kind(kind, Fields::Only(&["spec.replicas"]));
    WATCHED.into_iter().fold(manifest, watching).may_on(Kind::ANY, Some("scale"), &[Permission::Get])
}

/// A workload or a Scale, which are alike in these members.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Scaled {
    metadata: Meta,
    spec: Replicas,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Replicas {
    replicas: i32,
}

/// What is known of the owners.
#[derive(Default)]
pub struct Census {
    /// The replicas of each owner that was found, by uid.
    replicas: BTreeMap<String, i32>,
    /// The owners whose scale bears on the result, by uid.
    questions: BTreeMap<String, ObjectRef>,
    /// Why the total cannot be known.
    pub failure: Option<String>,
    /// There is no total until the owners have been asked.
    pub is_incomplete: bool,
    /// Some of the total is the cache's word alone.
    pub is_unverified: bool,
    /// The cache and the API server disagree.
    pub is_disputed: bool,
    /// A ReplicaSet exists that the cache lacks, so its Deployment is unknown.
    pub awaits_cache: bool,
    /// Some owner's changes wake nothing.
    pub is_unwatched: bool,
}

/// What became of the search for one owner.
enum Search {
    /// It is counted, or the census says why not.
    Ended,
    Gone,
}

struct Taker<'a> {
    snapshot: &'a Snapshot<'a>,
    namespace: Option<&'a str>,
    answers: BTreeMap<&'a str, &'a Outcome>,
    census: Census,
}

impl Census {
    /// Counts the owners of these Pods, given the answers to an earlier [`ask`](Self::ask).
    pub fn take(pods: &[Pod], answers: &[Outcome], snapshot: &Snapshot) -> Result<Self> {
        let answers = answers.iter().filter_map(|answer| Some((answer.id.as_deref()?, answer))).collect();
        let namespace = pods.first().and_then(Pod::namespace);
        let mut taker = Taker { snapshot, namespace, answers, census: Self::default() };
        let mut seen = BTreeSet::new();
        for pod in pods {
            let Some(owner) = pod.controller().filter(|owner| seen.insert(owner.uid.clone())) else { continue };
            if let Search::Gone = taker.count(&owner)? {
                taker.fail(format!("found no controllers for pod {:?}", pod.name()));
            }
        }
        Ok(taker.census)
    }

    pub fn total(&self) -> i32 {
        self.replicas.values().fold(0, |sum, replicas| sum.saturating_add(*replicas))
    }

    /// Reads each owner's scale live.
    pub fn ask(&self, plan: &mut Plan) {
        for (uid, owner) in &self.questions {
            plan.get(owner.clone()).subresource("scale").tolerate(404).id(uid);
        }
    }
}

impl Taker<'_> {
    fn count(&mut self, owner: &OwnerReference) -> Result<Search> {
        let kind = kind_of(owner);
        let is_watched = WATCHED.contains(&kind);
        let place = ObjectRef { kind, key: Key::new(self.namespace, &owner.name) };
        if !place.is_addressable() || owner.uid.len() > LONGEST_UID {
            return Ok(Search::Gone);
        }
        self.census.is_unwatched |= !is_watched;
        let cached = if is_watched { self.snapshot.get_as::<Scaled>(place.clone())? } else { None };
        let cached = cached.filter(|found| found.metadata.uid == owner.uid);

        // During a rollout the ReplicaSets add up to more than is wanted, so their Deployment speaks for them.
        let parents =
            cached.iter().filter(|_| place.kind == REPLICA_SET).flat_map(|set| &set.metadata.owner_references);
        for parent in parents.filter(|parent| parent.controller == Some(true) && kind_of(parent) == DEPLOYMENT) {
            if let Search::Ended = self.count(parent)? {
                return Ok(Search::Ended);
            }
        }
        self.weigh(owner, place, cached.map(|found| found.spec.replicas))
    }

    /// Sets what the cache says of an owner against what the API server answered.
    fn weigh(&mut self, owner: &OwnerReference, place: ObjectRef, cached: Option<i32>) -> Result<Search> {
        self.census.questions.insert(owner.uid.clone(), place.clone());
        let Some(answer) = self.answers.get(owner.uid.as_str()).copied() else {
            self.census.is_unverified = true;
            self.census.is_incomplete |= cached.is_none();
            self.census.replicas.extend(cached.map(|replicas| (owner.uid.clone(), replicas)));
            return Ok(Search::Ended);
        };
        let is_watched = WATCHED.contains(&place.kind);
        let subject = format!("{} {}", owner.kind, owner.name);
        let live = match answer.state {
            State::Succeeded => answer.object::<Scaled>()?.filter(|scale| scale.metadata.uid == owner.uid),
            State::Tolerated if is_watched => None,
            // A custom resource's 404 does not say which of the two it means.
            State::Tolerated => return Ok(self.fail(format!("{subject} is gone or has no scale subresource"))),
            State::Failed | State::Skipped => {
                self.census.is_unwatched = true;
                let cause = answer.refusal.as_ref().map_or("it was not asked", |refusal| &refusal.message);
                return Ok(self.fail(format!("cannot read the scale of {subject}: {cause}")));
            }
        };
        let live = live.map(|scale| scale.spec.replicas);
        self.census.is_disputed |= is_watched && live != cached;
        self.census.awaits_cache |= place.kind == REPLICA_SET && live.is_some() && cached.is_none();
        let Some(live) = live else { return Ok(Search::Gone) };
        // Either may be the newer, and the larger demands more.
        self.census.replicas.insert(owner.uid.clone(), live.max(cached.unwrap_or(0)));
        Ok(Search::Ended)
    }

    fn fail(&mut self, cause: String) -> Search {
        self.census.failure.get_or_insert(cause);
        Search::Ended
    }
}

/// An action's id is limited, and no real uid comes near this.
const LONGEST_UID: usize = 256;

/// The owner's kind. References to the watched ones may name a version or a group that is no longer served.
fn kind_of(owner: &OwnerReference) -> Kind {
    let named = owner.owner_kind();
    let group = if named.group() == "extensions" { "apps" } else { named.group() };
    WATCHED.into_iter().find(|kind| kind.kind == named.kind && kind.group() == group).unwrap_or(named)
}
