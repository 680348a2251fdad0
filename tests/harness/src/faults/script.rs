//! What one seed stands for: its workloads, what their user does to them, and the faults of its requests.

use std::time::Duration;

use futures::future::join_all;
use kube::api::{DeleteParams, Patch};
use kube::{Client, Error};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use tokio::time::sleep;
use trimtab_local::kinds::*;
use trimtab_local::{Collection, Kind, NODE_NAME};

use super::history::History;
use super::proxy::{FaultProfile, RequestFault};
use super::workload_script;
use crate::eventually;
use crate::workloads::{self, with};

pub(super) type SeededRng = Xoshiro256PlusPlus;

const WEB: &str = "web";
const BATCH: &str = "batch";

/// One thing that a user does.
pub(super) enum Move {
    Create(Kind, Value),
    Edit(Kind, &'static str, Value),
    /// Merge-patches the object, or its status if that is all that the patch has.
    Patch(Kind, &'static str, Value),
    Delete(Kind, &'static str),
    /// To the active Pod of this app at this place, counting round.
    Disrupt(&'static str, usize, PodFault),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum PodFault {
    Delete,
    Evict,
    Fail,
}

/// Moves, each after a pause in milliseconds.
pub(super) type Thread = Vec<(u64, Move)>;

pub(super) struct Script {
    pub namespace: String,
    pub profile: FaultProfile,
    threads: Vec<Thread>,
}

impl Script {
    pub fn of(seed: u64) -> Self {
        let rng = &mut SeededRng::seed_from_u64(seed);
        let mut faults = vec![RequestFault::LoseReply; 2];
        faults.extend([429, 500, 504].map(RequestFault::Refuse));
        faults.extend([500, 504].map(RequestFault::Misreport));
        faults.extend([30, 300, 1500].map(|ms| RequestFault::Late(Duration::from_millis(ms))));
        let profile = FaultProfile::Random { seed: rng.random(), rate: rng.random_range(0.05..0.35), faults };
        let mut threads = vec![service(seed, rng), job(rng)];
        threads.extend(workload_script::threads(seed, rng));
        Self { namespace: format!("seed-{seed}"), profile, threads }
    }

    pub async fn play(&self, client: &Client, history: &History) {
        join_all(self.threads.iter().map(|thread| follow(thread, client, history, &self.namespace))).await;
    }
}

pub(super) async fn follow(thread: &Thread, client: &Client, history: &History, namespace: &str) {
    for (pause, next) in thread {
        sleep(Duration::from_millis(*pause)).await;
        next.make(client, history, namespace).await;
    }
}

/// A workload whose Pods need no scheduler.
pub(super) fn placed(workload: Value) -> Value {
    with(workload, json!({ "spec": { "template": { "spec": { "nodeName": NODE_NAME } } } }))
}

/// Any four seeds in a row have each kind of owner.
fn service(seed: u64, rng: &mut SeededRng) -> Thread {
    let replicas = rng.random_range(1..=3);
    let (kind, owner) = match seed % 4 {
        0 => (REPLICA_SET, placed(workloads::replica_set(WEB, replicas))),
        1 => (REPLICATION_CONTROLLER, placed(workloads::replication_controller(WEB, replicas))),
        2 => {
            let strategy = match rng.random_range(0..3) {
                0 => json!({ "type": "Recreate" }),
                surge => json!({ "rollingUpdate": { "maxSurge": surge - 1, "maxUnavailable": 2 - surge } }),
            };
            let spec = json!({ "spec": { "strategy": strategy } });
            (DEPLOYMENT, with(placed(workloads::deployment(WEB, replicas)), spec))
        }
        _ => {
            let surge = rng.random_range(0..2);
            let spec = json!({ "spec": workloads::rolling(2 - 2 * surge, 2 * surge) });
            (DAEMON_SET, with(workloads::daemon_set(WEB), spec))
        }
    };
    let mut thread = vec![(rng.random_range(0..3000), Move::Create(kind, owner))];
    if rng.random_bool(0.6) {
        thread.push((0, Move::Create(SERVICE, workloads::service(WEB))));
    }
    if rng.random_bool(0.5) {
        thread.push((0, Move::Create(POD_DISRUPTION_BUDGET, workloads::budget(WEB, json!({ "minAvailable": 1 })))));
    }
    for edition in 1..=4 {
        let next = match rng.random_range(0..5) {
            0 | 1 if kind == DEPLOYMENT || kind == DAEMON_SET => Move::Edit(kind, WEB, workloads::edition(edition)),
            0..=2 if kind != DAEMON_SET => Move::Edit(kind, WEB, json!({ "replicas": rng.random_range(0..=5) })),
            3 => Move::Disrupt(WEB, rng.random_range(0..6), PodFault::Evict),
            _ => Move::Disrupt(WEB, rng.random_range(0..6), PodFault::Delete),
        };
        thread.push((rng.random_range(200..4000), next));
    }
    thread
}

/// At most one Pod fails, since each failure doubles a back-off of ten seconds.
fn job(rng: &mut SeededRng) -> Thread {
    let mode = if rng.random_bool(0.5) { "Indexed" } else { "NonIndexed" };
    let job = placed(workloads::job(BATCH, rng.random_range(3..=5), rng.random_range(2..=3)));
    let job = with(job, json!({ "spec": { "completionMode": mode } }));
    let edit = |spec| Move::Edit(JOB, BATCH, spec);
    let moves = match rng.random_range(0..6) {
        0 => vec![edit(json!({ "suspend": true })), edit(json!({ "suspend": false }))],
        1 => vec![edit(json!({ "parallelism": 1 })), edit(json!({ "parallelism": 3 }))],
        2 => vec![Move::Disrupt(BATCH, rng.random_range(0..6), PodFault::Fail)],
        3 => vec![Move::Disrupt(BATCH, rng.random_range(0..6), PodFault::Delete)],
        4 => vec![Move::Delete(JOB, BATCH)],
        _ => vec![],
    };
    let mut thread = vec![(rng.random_range(0..7000), Move::Create(JOB, job))];
    thread.extend(moves.into_iter().map(|next| (rng.random_range(500..4000), next)));
    thread
}

impl Move {
    /// Outlasts a restart of the API server.
    pub async fn make(&self, client: &Client, history: &History, namespace: &str) {
        let objects = |kind| Collection::new(client, kind, Some(namespace));
        let victim = if let Self::Disrupt(app, place, _) = self {
            let records = history.records();
            let pods: Vec<_> =
                records.namespaces[namespace].judge.world.app(app).filter(|pod| pod.is_active()).collect();
            pods.get(place % pods.len().max(1)).map(|pod| (pod.metadata.name.clone(), pod.revision.to_string()))
        } else {
            None
        };
        let mut attempts = 0;
        eventually("the API server takes the user's request", async || {
            attempts += 1;
            let reply = match (self, &victim) {
                (Self::Create(kind, object), _) => objects(*kind).create(object.clone()).await,
                (Self::Edit(kind, name, spec), _) => {
                    objects(*kind).patch(name, &Patch::Merge(json!({ "spec": spec }))).await
                }
                (Self::Patch(kind, name, patch), _) if patch["status"].is_object() => {
                    objects(*kind).patch_status(name, &Patch::Merge(patch.clone())).await
                }
                (Self::Patch(kind, name, patch), _) => objects(*kind).patch(name, &Patch::Merge(patch.clone())).await,
                (Self::Delete(kind, name), _) => objects(*kind).delete(name, &DeleteParams::background()).await,
                // An eviction that was granted and then cut short would hold the budget for two minutes.
                (Self::Disrupt(_, _, PodFault::Evict), Some((name, version))) if attempts > 1 => {
                    PodFault::Delete.inject(&objects(POD), name, version).await
                }
                (Self::Disrupt(_, _, fault), Some((name, version))) => fault.inject(&objects(POD), name, version).await,
                (Self::Disrupt(..), None) => return Ok(()),
            };
            match reply {
                // A budget may forbid an eviction, and an earlier attempt may have been stored.
                Err(Error::Api(status)) if status.code == 429 && victim.is_some() => Ok(()),
                Err(Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(()),
                reply => Ok(reply.map(drop)?),
            }
        })
        .await;
    }
}

impl PodFault {
    async fn inject(self, pods: &Collection, name: &str, version: &str) -> kube::Result<Value> {
        match self {
            Self::Delete => pods.delete(name, &DeleteParams::default()).await,
            Self::Evict => {
                let eviction = json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": name } });
                pods.post(name, "eviction", &eviction).await
            }
            // A Pod that has succeeded meanwhile must stay so.
            Self::Fail => {
                let patch = json!({ "metadata": { "resourceVersion": version }, "status": { "phase": "Failed" } });
                pods.patch_status(name, &Patch::Merge(patch)).await
            }
        }
    }
}
