//! A loaded plugin, and how its calls get a slot and a thread.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use trimtab_core::api::{Inputs, Limits, Plan};

use crate::bindings::ReconcilerPre;
use crate::call::{Run, call};
use crate::deadline::{Deadline, Ticker};
use crate::engine::Share;
use crate::fault::Fault;
use crate::guest::Guest;
use crate::scheduler::RunQueue;
use crate::transfer;

/// What the calls of all components share.
pub(crate) struct Pool {
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) cores: Arc<Semaphore>,
    pub(crate) ticker: Ticker,
}

/// A plugin that is ready to be called. Dropping the last clone frees its code.
///
/// A component and its clones run at most four calls at once, and further ones wait their turn.
#[derive(Clone)]
pub struct Component(Arc<ComponentInner>);

struct ComponentInner {
    digest: String,
    linked: Arc<ReconcilerPre<Guest>>,
    run_queue: RunQueue,
    calls: Arc<Semaphore>,
    slots_per_call: u32,
    pool: Arc<Pool>,
}

/// Work that holds up the thread that it runs on.
pub(crate) trait Job<T>: FnOnce() -> T + Send + 'static {}

impl<T, F: FnOnce() -> T + Send + 'static> Job<T> for F {}

impl Component {
    pub(crate) fn new(digest: String, linked: Arc<ReconcilerPre<Guest>>, share: Share, pool: Arc<Pool>) -> Self {
        let calls = Arc::new(Semaphore::new(share.calls_at_once as usize));
        let run_queue = RunQueue::new(pool.cores.clone());
        Self(Arc::new(ComponentInner { digest, linked, run_queue, calls, slots_per_call: share.slots_per_call, pool }))
    }

    /// The [`digest`](crate::digest) of the bytes that it was loaded from.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// The manifest for this configuration, or the plugin's objection to it.
    ///
    /// The wall clock reads zero and the seed is all zeros, so the answer is always the same. Dropping the
    /// future stops the guest.
    pub async fn describe(&self, config: &str, limits: &Limits) -> Result<Result<String, String>, Fault> {
        let (config, limits, waiting) = (config.to_owned(), *limits, Arc::new(()));
        let job = self.when_free(limits, Arc::downgrade(&waiting), move |linked, deadline| {
            let guest = Guest::new(None, &limits, deadline);
            let answer = call(linked, guest, &limits, |plugin, store| plugin.call_describe(store, &config)).0?;
            let (Ok(text) | Err(text)) = &answer;
            transfer::check_bytes(text.len(), &limits)?;
            Ok(answer)
        });
        off_runtime(job.await).await
    }

    /// Runs one reconcile over these inputs. Dropping the future stops the guest.
    pub async fn reconcile<I: Inputs>(&self, inputs: I, limits: &Limits) -> Run<I> {
        let waiting = Arc::new(());
        off_runtime(self.reconciling(inputs, *limits, Arc::downgrade(&waiting)).await).await
    }

    /// As [`Self::reconcile`], but sooner: the guest takes this thread, and the runtime's other tasks move to another.
    /// It is for a task that does nothing else meanwhile, on a multi-threaded runtime.
    pub async fn reconcile_in_place<I: Inputs>(&self, inputs: I, limits: &Limits) -> Run<I> {
        let waiting = Arc::new(());
        let job = self.reconciling(inputs, *limits, Arc::downgrade(&waiting)).await;
        tokio::task::block_in_place(job)
    }

    async fn reconciling<I: Inputs>(&self, inputs: I, limits: Limits, caller: Weak<()>) -> impl Job<Run<I>> + use<I> {
        self.when_free(limits, caller, move |linked, deadline| {
            let guest = Guest::new(Some(Box::new(inputs)), &limits, deadline);
            let (result, guest) = call(linked, guest, &limits, |plugin, store| plugin.call_reconcile(store));
            let result = result.map(Plan::from).and_then(|plan| transfer::check_plan(&plan, &limits).map(|()| plan));
            let (logs, log_bytes_dropped) = guest.output.lock().finish();
            let inputs = guest.inputs.and_then(|inputs| (inputs as Box<dyn Any>).downcast().ok());
            Run {
                result,
                inputs: *inputs.expect("the guest keeps the inputs that it was given"),
                logs,
                log_bytes_dropped,
                memory_bytes: guest.memory.used(),
                elapsed: guest.deadline.elapsed(),
            }
        })
        .await
    }

    /// Waits until the work may run.
    async fn when_free<T, W>(&self, limits: Limits, caller: Weak<()>, work: W) -> impl Job<T> + use<T, W>
    where
        W: FnOnce(&ReconcilerPre<Guest>, Deadline) -> T + Send + 'static,
    {
        // Its own limit comes first, so that a component's backlog never queues for the shared slots.
        let call = acquire(&self.0.calls, 1).await;
        let slots = acquire(&self.0.pool.slots, self.0.slots_per_call).await;
        let slice = self.0.run_queue.enter().await;
        let loaded = self.0.clone();
        move || {
            let _held_until_the_instance_is_freed = (call, slots);
            let _ticking = loaded.pool.ticker.tick();
            work(&loaded.linked, Deadline::start(limits.time, caller, slice))
        }
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Component").field(&self.digest()).finish()
    }
}

async fn acquire(semaphore: &Arc<Semaphore>, permits: u32) -> OwnedSemaphorePermit {
    semaphore.clone().acquire_many_owned(permits).await.expect("the semaphore is never closed")
}

/// Runs a job where it holds up no task.
pub(crate) async fn off_runtime<T: Send + 'static>(job: impl Job<T>) -> T {
    match tokio::task::spawn_blocking(job).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
