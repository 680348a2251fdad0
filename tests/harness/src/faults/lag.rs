//! Owners that grow while the Pod watch lags, with and without the replies to their creates.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;
use trimtab_local::kinds::*;

use super::env::{FaultEnv, Verdict};
use super::proxy::{FaultProfile, RequestFault, WatchFault};
use super::script::{Move, placed};
use crate::Manager;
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
    let env = FaultEnv::start(manager).await;
    env.proxy.set_watch_fault("pods", Some(WatchFault::Lag(lag)));
    env.proxy.set_fault_profile(LOSSY, FaultProfile::OnPodCreates(RequestFault::LoseReply));
    let make = async |next: Move| {
        for namespace in [LAGGING, LOSSY] {
            next.make(&env.client, &env.history, namespace).await;
        }
    };
    env.open(LAGGING).await;
    env.open(LOSSY).await;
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
    env.conclude().await
}
