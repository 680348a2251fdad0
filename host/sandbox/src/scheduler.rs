//! Shares the cores among guests, so that no more run than can, and waiting costs none of them its time limit.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

/// A guest that has run for this long lets those that wait go first.
const SLICE: Duration = Duration::from_millis(20);

/// One plugin's way to the cores. Only one of its calls stands in line at a time, so plugins take turns.
#[derive(Clone)]
pub(crate) struct RunQueue {
    cores: Arc<Semaphore>,
    head: Arc<Mutex<()>>,
}

/// The right to run.
pub(crate) struct TimeSlice {
    queue: RunQueue,
    core: Option<OwnedSemaphorePermit>,
    since: Instant,
    runtime: Handle,
}

/// The cores that this process may use, and never fewer than two.
pub(crate) fn cores() -> Arc<Semaphore> {
    Arc::new(Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from).max(2)))
}

impl RunQueue {
    pub(crate) fn new(cores: Arc<Semaphore>) -> Self {
        Self { cores, head: Arc::default() }
    }

    /// Waits for a core.
    pub(crate) async fn enter(&self) -> TimeSlice {
        let _head = self.head.lock().await;
        let core = self.cores.clone().acquire_owned().await.ok();
        TimeSlice { queue: self.clone(), core, since: Instant::now(), runtime: Handle::current() }
    }
}

impl TimeSlice {
    /// If it is used up, blocks the thread until its next turn. Returns how long that took.
    pub(crate) fn renew(&mut self) -> Duration {
        let asked = Instant::now();
        if asked - self.since < SLICE {
            return Duration::ZERO;
        }
        self.core = None;
        *self = self.runtime.block_on(self.queue.enter());
        asked.elapsed()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn plugins_take_turns_however_many_calls_each_has_waiting() {
        let cores = Arc::new(Semaphore::new(1));
        let [busy, other] = [(); 2].map(|()| RunQueue::new(cores.clone()));
        let mut running = busy.enter().await;
        let mut waiting = Vec::from([("busy", &busy), ("busy", &busy), ("busy", &busy), ("other", &other)])
            .into_iter()
            .map(|(name, queue)| (name, Box::pin(queue.enter())))
            .collect::<Vec<_>>();
        let mut order = Vec::new();
        while !waiting.is_empty() {
            assert!(waiting.iter_mut().all(|(_, call)| call.now_or_never().is_none()), "two run on one core");
            drop(running);
            let mut calls = waiting.iter_mut().enumerate();
            let (at, next) = calls.find_map(|(at, (_, call))| Some((at, call.now_or_never()?))).unwrap();
            running = next;
            order.push(waiting.remove(at).0);
        }
        assert_eq!(order, ["busy", "other", "busy", "busy"]);
    }
}
