//! Owners that grow while the Pod watch lags, with and without the replies to their creates.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;
use trimtab_local::kinds::*;

use super::proxy::{FeedFault, RequestFault, Weather};
use super::stage::{Stage, Verdict};
use crate::Manager;
use super::story::{Move, placed};
use crate::workloads::{self, with};

/// The namespace with no fault but the lag.
pub const LAGGING: &str = "lagging";
/// The namespace where every create of a Pod also loses its reply.
pub const LOSSY: &str = "lossy";
/// How often the three owners with a size grow by one Pod, at even intervals.
const STEPS: u32 = 8;
/// The Pods that each namespace needs: for those three, a DaemonSet and a Job.
pub const WANTED: usize = 3 * (2 + STEPS as usize) + 3 + 4;

/// Lags the Pod watch by this much, and for as long.
pub async fn run(manager: Manager, lag: Duration) -> Verdict {
    let stage = Stage::start(manager).await;
    stage.proxy.set_feed("pods", Some(FeedFault::Lag(lag)));
    stage.proxy.set_weather(LOSSY, Weather::OnPodCreates(RequestFault::LoseReply));
    let make = async |next: Move| {
        for namespace in [LAGGING, LOSSY] {
            next.make(&stage.client, &stage.history, namespace).await;
        }
    };
    stage.open(LAGGING).await;
    stage.open(LOSSY).await;
    let no_surge = json!({ "spec": { "strategy": { "type": "Recreate" } } });
    make(Move::Create(REPLICA_SET, placed(workloads::replica_set("set", 2)))).await;
    make(Move::Create(REPLICATION_CONTROLLER, placed(workloads::replication_controller("rc", 2)))).await;
    make(Move::Create(DEPLOYMENT, with(placed(workloads::deployment("rolled", 2)), no_surge))).await;
    make(Move::Create(DAEMON_SET, workloads::daemon_set("daemon"))).await;
    make(Move::Create(JOB, placed(workloads::job("batch", 4, 2)))).await;
    for step in 1..=STEPS {
        sleep(lag / (STEPS + 1)).await;
        for (kind, name) in [(REPLICA_SET, "set"), (REPLICATION_CONTROLLER, "rc"), (DEPLOYMENT, "rolled")] {
            make(Move::Edit(kind, name, json!({ "replicas": 2 + step }))).await;
        }
        // These wake the other two, and ask for nothing more.
        make(Move::Edit(DAEMON_SET, "daemon", json!({ "revisionHistoryLimit": step }))).await;
        make(Move::Edit(JOB, "batch", json!({ "activeDeadlineSeconds": 100_000 + step }))).await;
    }
    sleep(lag / (STEPS + 1)).await;
    stage.conclude().await
}
