//! Starts a task for every key that is due.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use trimtab_core::snapshot::Moment;

use crate::hub::{Hub, lock, now_ms};
use crate::runner::Turn;

/// How often it shows that it is alive.
const TICK: Duration = Duration::from_secs(1);

/// Runs for as long as the host does. It ends if a key's task panics, since that key would hang.
pub async fn run(hub: Arc<Hub>) {
    let mut turns = JoinSet::new();
    loop {
        let now = Instant::now();
        *lock(&hub.heartbeat) = Some(now);
        let moment = || Moment { now_ms: now_ms(), seed: rand::random() };
        let (ready, due, slowed) = hub.read(|state| {
            let assignments = state.assign(now, moment);
            let ready: Vec<_> = assignments.into_iter().map(|assignment| Turn::new(state, assignment)).collect();
            let slowed = state
                .take_slowed()
                .into_iter()
                .filter_map(|slowed| Some((state.payload(&slowed.plugin)?.clone(), slowed)));
            let slowed: Vec<_> = slowed.collect();
            (ready, state.next_due(now), slowed)
        });
        for turn in ready {
            let hub = hub.clone();
            turns.spawn(async move { turn.take(&hub).await });
        }
        slowed.into_iter().for_each(|(runner, slowed)| runner.slowed(&slowed));
        let next_tick = now + TICK;
        tokio::select! {
            () = hub.changed.notified() => {}
            () = tokio::time::sleep_until(due.map_or(next_tick, |due| due.min(next_tick)).into()) => {}
            Some(Err(_)) = turns.join_next() => return,
        }
        while let Some(ended) = turns.try_join_next() {
            if ended.is_err() {
                return;
            }
        }
    }
}
