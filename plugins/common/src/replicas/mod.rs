//! Keeping a number of identical Pods: the logic of ReplicaSets and ReplicationControllers.

mod status;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use trimtab_sdk::prelude::*;

use self::status::Status;
use crate::pod::Pod;
use crate::removal::{self, Order};
use crate::scaling::{self, Attempt, BURST, Scaler, Template};

/// Long enough to fold a wave of Pods turning ready into few status writes.
const BATCH: Duration = Duration::from_millis(100);

/// What sets one kind of owner apart.
pub trait Flavour {
    /// The owner's kind.
    const KIND: Kind;
    /// Whether a scale-down prefers the nodes that are crowded with its own and its siblings' Pods.
    const SPREADS: bool;
    /// Whether its status can have `terminatingReplicas`.
    const COUNTS_TERMINATING: bool;
    /// How its `spec.selector` is written.
    type Selector: DeserializeOwned + Default + Into<Selector>;
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Owner<'a, F: Flavour> {
    metadata: Meta,
    spec: Spec<'a, F::Selector>,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec<'a, S> {
    replicas: Option<u32>,
    #[serde(default)]
    min_ready_seconds: u32,
    #[serde(default)]
    selector: S,
    #[serde(default, borrow)]
    template: Template<'a>,
}

impl<F: Flavour> Object for Owner<'_, F> {
    const KIND: Kind = F::KIND;
    const FIELDS: Fields = Fields::Only(&["spec.replicas", "spec.minReadySeconds", "spec.selector", "spec.template"]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

/// Adds a controller for `F`'s kind, and all that it needs.
pub fn declare<F: Flavour>(manifest: Manifest, name: &str, event_source: &str) -> Manifest {
    manifest
        .controller(Controller::of::<Owner<F>>(name).batch(BATCH).event_source(event_source))
        .writes_status::<Owner<F>>()
        .claims::<Owner<F>, Pod>()
        .reads_fields::<Pod>(&[removal::COST_FIELD])
        .may::<Pod>(&[Permission::Create, Permission::Delete])
}

/// Reconciles one owner of `F`'s kind.
pub fn reconcile<F: Flavour>(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    // The garbage collector removes the Pods of an owner that is gone.
    let Some(mut owner) = snapshot.target::<Owner<F>>()? else { return Ok(()) };
    let selector = std::mem::take(&mut owner.spec.selector).into();
    let claim = Claim::new(&owner, &selector).among(Pod::active()).despite_denials();
    let Some(pods) = claim.settle::<Pod>(snapshot, plan)? else { return Ok(()) };

    let wanted = if owner.is_deleting() { pods.len() } else { owner.spec.replicas.unwrap_or(1) as usize };
    let prefix = scaling::name_prefix(owner.name());
    let mut scaler = Scaler::new(plan);
    if pods.len() < wanted {
        scaler.create(&owner, &prefix, &owner.spec.template, wanted - pods.len())?;
    } else if pods.len() > wanted {
        let order = Order::Spread { now: snapshot.now(), crowding: &crowding(snapshot, &owner)? };
        for pod in removal::pick(&pods, (pods.len() - wanted).min(BURST), &order) {
            scaler.delete(pod);
        }
    }
    let scaling = scaler.has_acted();
    let attempt = if scaling { Attempt::previous(snapshot)? } else { Attempt::Succeeded };
    if attempt.lets_status_wait(scaler) {
        return Ok(());
    }

    let now = snapshot.now();
    let min_ready = Duration::from_secs(owner.spec.min_ready_seconds.into());
    let mut status = Status::count(&pods, &owner.spec.template.metadata.labels, min_ready, now);
    status.observed_generation = owner.generation();
    status.conditions = status::with_failure(owner.status.conditions.clone(), attempt, &prefix, now);
    // An API server that drops this count must not get a write for its sake alone.
    let is_stored = owner.status.terminating_replicas.is_some();
    if F::COUNTS_TERMINATING && (is_stored || status != owner.status) {
        let deleting = Query::controlled_by(&owner).field("metadata.deletionTimestamp", Is::Present);
        let count = snapshot.select::<Pod>(deleting)?.iter().filter(|pod| pod.is_terminating()).count();
        status.terminating_replicas = (is_stored || count > 0).then_some(count);
    }
    plan.set_status(&owner, &owner.status, &status);
    if let Some(next) = pods.iter().filter_map(|pod| status::available_at(pod, min_ready)).filter(|at| *at > now).min()
    {
        plan.requeue_after(next.since(now));
    }
    Ok(())
}

/// The active Pods on each node, over all owners that share this one's controller: during a
/// rollout, a Deployment's old and new Pods together.
fn crowding<F: Flavour>(snapshot: &Snapshot, owner: &Owner<F>) -> Result<BTreeMap<String, usize>> {
    let mut crowding = BTreeMap::new();
    let Some(parent) = owner.controller().filter(|_| F::SPREADS) else { return Ok(crowding) };
    let mut counted = BTreeSet::new();
    for sibling in snapshot.select::<Owner<F>>(Query::beside(owner).field("controller.uid", Is::equal(parent.uid)))? {
        let related = Query::beside(owner).matching(&sibling.spec.selector.into()).filter(Pod::active());
        for pod in snapshot.select::<Pod>(related)? {
            if counted.insert(pod.metadata.uid) {
                *crowding.entry(pod.spec.node_name).or_default() += 1;
            }
        }
    }
    Ok(crowding)
}
