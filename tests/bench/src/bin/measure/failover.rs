//! How soon the other replica acts, with the default lease times.

use std::time::Instant;

use rustix::process::Signal;
use trimtab_harness::replicas::{Load, USERS};

pub async fn run() {
    let load = Load::start(400).await;
    let mut leader = load.replica(USERS[0], &[]).await;
    load.wait_until_leading(&leader, USERS[0], 0).await;
    for (round, (name, signal)) in
        [("SIGTERM", Signal::TERM), ("SIGKILL", Signal::KILL)].repeat(2).into_iter().enumerate()
    {
        let user = USERS[(round + 1) % 2];
        let standby = load.replica(user, &[]).await;
        let signalled = Instant::now();
        leader.process.signal(signal).expect("the leader is running");
        load.wait_until_leading(&standby, user, 0).await;
        println!(
            "{name}: the other replica had both Leases, had listed and had written after {:.1?}",
            signalled.elapsed()
        );
        leader = standby;
    }
    leader.process.signal(Signal::TERM).expect("the leader is running");
    load.finish(&[]).await;
    println!("Every count is exact.");
}
