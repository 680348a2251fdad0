//! Starts a task for every key that is due.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use tracing::warn;
use trimtab_core::coordinator::Slowed;
use trimtab_core::snapshot::Moment;

use crate::hub::{Hub, now_ms};
use crate::logging::{Repeats, one_line};
use crate::runner;

/// How often overdue waits are looked for.
const TICK: Duration = Duration::from_secs(1);

/// Runs for as long as the host does. It ends if a key's task panics, since that key would hang.
pub async fn run(hub: Arc<Hub>) {
    let mut turns = JoinSet::new();
    let mut next_tick = Instant::now();
    let repeats = Repeats::default();
    loop {
        let now = Instant::now();
        let draining = *hub.draining.borrow();
        let moment = || Moment { now_ms: now_ms(), seed: rand::random() };
        let (assignments, due, slowed) = hub.read(|state| {
            let assignments = if draining { Vec::new() } else { state.assign(now, moment) };
            (assignments, state.next_due(now).filter(|_| !draining), state.take_slowed())
        });
        for assignment in assignments {
            let (hub, running) = (hub.clone(), hub.draining.subscribe());
            turns.spawn(async move {
                runner::take_turn(&hub, assignment).await;
                drop(running);
            });
        }
        for Slowed { plugin, controller, key, delay, cause } in slowed {
            if repeats.is_news(format!("{plugin} {controller} {key}")) {
                let key = one_line(&key.to_string());
                warn!(%plugin, %controller, %key, ?delay, "slowed, because it does not converge: {}", one_line(&cause));
            }
        }
        if now >= next_tick {
            next_tick = now + TICK;
            let overdue = hub.read(|state| state.overdue_feeds(now));
            if !overdue.is_empty() {
                hub.overdue.send_replace(overdue);
            }
        }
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
