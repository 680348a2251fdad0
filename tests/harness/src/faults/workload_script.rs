//! What a seed's user does with a StatefulSet, its autoscaler, a CronJob and hand-made Endpoints.
//!
//! The user deletes none of their Pods or Jobs, so every change of those is the manager's.

use rand::RngExt;
use serde_json::{Value, json};
use trimtab_local::kinds::*;

use super::script::{Move, SeededRng, Thread, placed};
use crate::workloads::{self, with};

const DB: &str = "db";
const TICK: &str = "tick";
const EXTERNAL: &str = "external";

pub(super) fn threads(seed: u64, rng: &mut SeededRng) -> [Thread; 3] {
    [stateful_set(seed, rng), cron_job(rng), endpoints(rng)]
}

/// One seed in four scales through an autoscaler's bounds, one deletes the set, and one changes its policy to Retain.
fn stateful_set(seed: u64, rng: &mut SeededRng) -> Thread {
    let (is_autoscaled, is_deleted, is_retained_late) = (seed % 4 == 1, seed % 4 == 2, seed % 4 == 3);
    let policy = |word: &str| json!({ "persistentVolumeClaimRetentionPolicy": { "whenDeleted": word } });
    let set = placed(workloads::stateful_set(DB, 3));
    let set = with(set, json!({ "spec": policy(if is_retained_late { "Delete" } else { "Retain" }) }));
    let mut thread = vec![(rng.random_range(0..2000), Move::Create(STATEFUL_SET, set))];
    let bounds = |replicas: u32| json!({ "minReplicas": replicas, "maxReplicas": replicas });
    if is_autoscaled {
        let autoscaler = with(workloads::autoscaler(DB, "StatefulSet", Value::Null), json!({ "spec": bounds(3) }));
        thread.push((0, Move::Create(HORIZONTAL_POD_AUTOSCALER, autoscaler)));
    }
    for edition in 1..=3 {
        let next = match rng.random_range(0..=6) {
            replicas @ 1..=4 if is_autoscaled => Move::Edit(HORIZONTAL_POD_AUTOSCALER, DB, bounds(replicas)),
            replicas @ 1..=4 => Move::Edit(STATEFUL_SET, DB, json!({ "replicas": replicas })),
            _ => Move::Edit(STATEFUL_SET, DB, workloads::edition(edition)),
        };
        thread.push((rng.random_range(500..4000), next));
    }
    thread.extend(is_deleted.then_some((1000, Move::Delete(STATEFUL_SET, DB))));
    thread.extend(is_retained_late.then(|| (1000, Move::Edit(STATEFUL_SET, DB, policy("Retain")))));
    thread
}

/// Runs fall due faster than their Jobs end. A finished Job goes by the history limit or by its TTL.
fn cron_job(rng: &mut SeededRng) -> Thread {
    let job =
        with(placed(workloads::job(TICK, 1, 1)), json!({ "metadata": null, "spec": { "ttlSecondsAfterFinished": 3 } }));
    let limit = rng.random_range(0..2);
    let spec = json!({ "concurrencyPolicy": "Forbid", "successfulJobsHistoryLimit": limit, "jobTemplate": job });
    let long_ago = json!({ "status": { "lastScheduleTime": "2021-03-01T00:00:00Z" } });
    let mut thread = vec![
        (rng.random_range(0..3000), Move::Create(CRON_JOB, with(workloads::cron_job(TICK), json!({ "spec": spec })))),
        (0, Move::Patch(CRON_JOB, TICK, long_ago)),
    ];
    for minute in 1..=2 {
        thread.push((
            rng.random_range(300..4000),
            Move::Edit(CRON_JOB, TICK, json!({ "schedule": workloads::new_year(minute) })),
        ));
        // Upstream does not look back when only the schedule changes.
        thread
            .push((0, Move::Patch(CRON_JOB, TICK, json!({ "metadata": { "labels": { "run": minute.to_string() } } }))));
    }
    thread
}

fn endpoints(rng: &mut SeededRng) -> Thread {
    let subsets = |last: u8| json!({ "subsets": [{ "addresses": [{ "ip": format!("192.0.2.{last}") }], "ports": [{ "port": 80 }] }] });
    let service = with(workloads::service(EXTERNAL), json!({ "spec": { "selector": null } }));
    vec![
        (rng.random_range(0..6000), Move::Create(SERVICE, service)),
        (0, Move::Create(ENDPOINTS, with(subsets(10), json!({ "metadata": { "name": EXTERNAL } })))),
        (rng.random_range(100..4000), Move::Patch(ENDPOINTS, EXTERNAL, subsets(11))),
    ]
}
