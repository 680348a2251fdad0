//! What a seed's user does with Nodes and volumes: claims compete for volumes, and one volume moves between Nodes.

use std::time::{Duration, Instant};

use futures::future::{join, join_all};
use kube::Client;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio::time::sleep;
use trimtab_local::kinds::*;

use super::history::{History, VOLUMES};
use super::script::{Move, SeededRng, Thread, follow};
use crate::storage::{claim, node, pod_with_claim, volume};
use crate::workloads::with;

/// Sets these choices apart from those of the seed's other scripts.
const SALT: u64 = 0x766f_6c75_6d65_7321;
const PATIENCE: Duration = Duration::from_secs(50);
const CLAIMS: [&str; 3] = ["late", "kept", "deleted"];
const MOVED: &str = "moved";

/// Its claims and Pods are in a namespace of their own.
pub(super) async fn play(seed: u64, name: &str, client: &Client, history: &History) {
    let namespace = format!("{name}{VOLUMES}");
    Move::Create(NAMESPACE, json!({ "metadata": { "name": namespace } })).make(client, history, &namespace).await;
    let (threads, moves) = threads(name, &mut SeededRng::seed_from_u64(seed ^ SALT));
    let moving = async {
        // The move is of interest only once the volume is in use.
        let (first, began) = (format!("{name}-a"), Instant::now());
        while !history.records().cluster.has_mounted(&first) && began.elapsed() < PATIENCE {
            sleep(Duration::from_millis(200)).await;
        }
        follow(&moves, client, history, &namespace).await;
    };
    join(join_all(threads.iter().map(|thread| follow(thread, client, history, &namespace))), moving).await;
}

/// Those that start at once, and the one that moves the volume.
fn threads(name: &str, rng: &mut SeededRng) -> (Vec<Thread>, Thread) {
    let own = |end: &str| &*format!("{name}-{end}").leak();
    // The taint keeps the DaemonSets of all seeds off it.
    let tainted =
        |end| with(node(own(end)), json!({ "spec": { "taints": [{ "key": name, "effect": "NoSchedule" }] } }));
    let mut pause = |longest: u64| rng.random_range(0..longest);
    let mut threads = vec![
        vec![(pause(2000), Move::Create(NODE, tainted("a"))), (0, Move::Create(NODE, tainted("b")))],
        vec![(pause(8000), Move::Create(NODE, tainted("c"))), (pause(3000), Move::Delete(NODE, own("c")))],
    ];
    // All claims want the smallest volume that is free.
    let volumes = (1..=CLAIMS.len()).map(|size| volume(own(&format!("v{size}")), name, &format!("{size}Gi")));
    threads.push(volumes.map(|volume| (pause(1000), Move::Create(PERSISTENT_VOLUME, volume))).collect());
    let mut claims = Vec::from(CLAIMS.map(|end| (0, Move::Create(PERSISTENT_VOLUME_CLAIM, claim(end, name, "1Gi")))));
    claims[0].0 = pause(3000);
    claims.push((pause(6000), Move::Delete(PERSISTENT_VOLUME_CLAIM, CLAIMS[2])));
    threads.push(claims);

    let user = |pod, node| Move::Create(POD, pod_with_claim(pod, own(node), MOVED));
    // Bound by hand, or under these faults most seeds would end before the binder had got to it.
    let held = json!({ "spec": { "claimRef": { "namespace": format!("{name}{VOLUMES}"), "name": MOVED } } });
    let named = json!({ "spec": { "volumeName": own("v0") } });
    threads.push(vec![
        (0, Move::Create(PERSISTENT_VOLUME, with(volume(own("v0"), MOVED, "1Gi"), held))),
        (0, Move::Create(PERSISTENT_VOLUME_CLAIM, with(claim(MOVED, MOVED, "1Gi"), named))),
        (0, Move::Patch(PERSISTENT_VOLUME_CLAIM, MOVED, json!({ "status": { "phase": "Bound" } }))),
        (pause(2000), user("first", "a")),
    ]);
    let mut moves = vec![(pause(1000), user("second", "b")), (pause(3000), Move::Delete(POD, "first"))];
    // Half of them turn back, perhaps in the middle of the detach.
    if pause(2) == 0 {
        moves.extend([(pause(3000), user("third", "a")), (pause(2000), Move::Delete(POD, "second"))]);
    }
    (threads, moves)
}
