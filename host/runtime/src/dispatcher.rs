//! Starts a task for every key that is due, and the scans.

use std::sync::Arc;
use std::time::Instant;

use futures::future::OptionFuture;
use tokio::task::JoinSet;
use tokio::time::sleep_until;
use tracing::Instrument;

use crate::clock::clock_and_seed;
use crate::reconcile::Reconcile;
use crate::reconciler::Reconciler;
use crate::shared::SharedState;

/// Runs for as long as the host does.
pub(crate) async fn dispatch(state: Arc<SharedState<Arc<Reconciler>>>) {
    let (mut scans, mut scanning) = (Vec::new(), JoinSet::new());
    loop {
        let (reconciles, slowed, due) = {
            let (mut coordinator, now) = (state.lock(), Instant::now());
            scans.extend(coordinator.take_scans());
            let items = coordinator.next_work(now, clock_and_seed);
            let reconciles: Vec<_> = items.into_iter().map(|item| Reconcile::new(&coordinator, item)).collect();
            let slowed = coordinator.take_slowed().into_iter();
            let slowed = slowed.filter_map(|slowed| Some((coordinator.payload(&slowed.plugin)?.clone(), slowed)));
            (reconciles, slowed.collect::<Vec<_>>(), coordinator.next_due(now))
        };
        // One at a time. With more busy threads than cores, the one that holds the lock would have to wait its turn.
        if scanning.is_empty()
            && let Some(next) = (0..scans.len()).min_by_key(|place| scans[*place].priority())
        {
            let (state, scan) = (state.clone(), scans.remove(next));
            scanning.spawn_blocking(move || state.complete(scan));
        }
        for reconcile in reconciles {
            let state = state.clone();
            tokio::spawn(async move { reconcile.run(&state).await }.in_current_span());
        }
        slowed.into_iter().for_each(|(reconciler, slowed)| reconciler.slowed(&slowed));
        tokio::select! {
            () = state.changed.notified() => {}
            Some(_) = scanning.join_next() => {}
            Some(()) = OptionFuture::from(due.map(|due| sleep_until(due.into()))) => {}
        }
    }
}
