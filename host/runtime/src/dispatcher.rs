//! Starts a task for every key that is due.

use std::sync::Arc;
use std::time::Instant;

use futures::future::OptionFuture;
use tokio::time::sleep_until;
use tracing::Instrument;

use crate::clock::clock_and_seed;
use crate::reconcile::Reconcile;
use crate::reconciler::Reconciler;
use crate::shared::SharedState;

/// Runs for as long as the host does.
pub(crate) async fn dispatch(state: Arc<SharedState<Arc<Reconciler>>>) {
    loop {
        let (scans, reconciles, slowed, due) = {
            let (mut coordinator, now) = (state.lock(), Instant::now());
            let scans = coordinator.take_scans();
            let items = coordinator.next_work(now, clock_and_seed);
            let reconciles: Vec<_> = items.into_iter().map(|item| Reconcile::new(&coordinator, item)).collect();
            let slowed = coordinator.take_slowed().into_iter();
            let slowed = slowed.filter_map(|slowed| Some((coordinator.payload(&slowed.plugin)?.clone(), slowed)));
            (scans, reconciles, slowed.collect::<Vec<_>>(), coordinator.next_due(now))
        };
        for scan in scans {
            let state = state.clone();
            tokio::task::spawn_blocking(move || state.complete(scan));
        }
        for reconcile in reconciles {
            let state = state.clone();
            tokio::spawn(async move { reconcile.run(&state).await }.in_current_span());
        }
        slowed.into_iter().for_each(|(reconciler, slowed)| reconciler.slowed(&slowed));
        tokio::select! {
            () = state.changed.notified() => {}
            Some(()) = OptionFuture::from(due.map(|due| sleep_until(due.into()))) => {}
        }
    }
}
