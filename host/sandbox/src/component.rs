//! A loaded plugin, and how its calls get a slot and a thread.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use trimtab_core::api::{Inputs, Limits, Plan};
use trimtab_core::reconcile::ClockAndSeed;

use crate::bindings::ReconcilerPre;
use crate::call::{Run, call, thread_cpu};
use crate::code::Code;
use crate::deadline::{Deadline, Ticker};
use crate::engine::Share;
use crate::fault::Fault;
use crate::guest::Guest;
use crate::guest_output::LogLine;
use crate::random::Randomness;
use crate::scheduler::RunQueue;
use crate::transfer;

const WEBHOOK: &str = "webhook";

/// What the calls of all components share.
pub(crate) struct Pool {
    pub(crate) slots: Arc<Semaphore>,
    pub(crate) cores: Arc<Semaphore>,
    /// Webhooks have slots and cores of their own, so that they never wait for a reconcile.
    pub(crate) webhook_slots: Arc<Semaphore>,
    pub(crate) webhook_cores: Arc<Semaphore>,
    pub(crate) ticker: Ticker,
}

/// A plugin that is ready to be called. Dropping the last clone frees its code.
///
/// A component and its clones run at most four reconciles and four webhooks at once, and further ones wait their turn.
#[derive(Clone)]
pub struct Component(Arc<ComponentInner>);

/// Code whose imports are resolved.
pub(crate) struct Linked {
    pub pre: ReconcilerPre<Guest>,
    pub code: Code,
}

struct ComponentInner {
    digest: String,
    linked: Arc<Linked>,
    reconciles: CallQueue,
    webhooks: CallQueue,
    slots_per_call: u32,
    pool: Arc<Pool>,
}

/// What one component's calls of one sort wait for, in this order.
struct CallQueue {
    calls: Arc<Semaphore>,
    slots: Arc<Semaphore>,
    run_queue: RunQueue,
}

/// How the call of a webhook went.
#[derive(Debug)]
pub struct WebhookRun {
    /// The plugin's answer or its error.
    pub result: Result<Result<String, String>, Fault>,
    /// The log lines, stdout and stderr that fitted the log limit.
    pub logs: Vec<LogLine>,
}

/// Work that holds up the thread that it runs on.
pub(crate) trait Job<T>: FnOnce() -> T + Send + 'static {}

impl<T, F: FnOnce() -> T + Send + 'static> Job<T> for F {}

impl Component {
    pub(crate) fn new(digest: String, linked: Arc<Linked>, share: Share, pool: Arc<Pool>) -> Self {
        let queue = |slots: &Arc<Semaphore>, cores: &Arc<Semaphore>| CallQueue {
            calls: Arc::new(Semaphore::new(share.calls_at_once as usize)),
            slots: slots.clone(),
            run_queue: RunQueue::new(cores.clone()),
        };
        let (reconciles, webhooks) = (queue(&pool.slots, &pool.cores), queue(&pool.webhook_slots, &pool.webhook_cores));
        let slots_per_call = share.slots_per_call;
        Self(Arc::new(ComponentInner { digest, linked, reconciles, webhooks, slots_per_call, pool }))
    }

    /// Whether it has the export that webhooks need.
    pub fn exports_webhook(&self) -> bool {
        self.0.linked.code.component.get_export_index(None, WEBHOOK).is_some()
    }

    /// Calls a webhook with its name, the configuration and the request. As in [`Self::reconcile_in_place`], the guest
    /// takes this thread.
    pub async fn webhook(&self, arguments: [String; 3], now: ClockAndSeed, limits: &Limits) -> WebhookRun {
        let (limits, waiting) = (*limits, Arc::new(()));
        let job = self.when_free(&self.0.webhooks, limits, Arc::downgrade(&waiting), move |linked, deadline| {
            let mut guest = Guest::new(None, &limits, deadline);
            (guest.now_ms, guest.randomness) = (now.now_ms, Randomness::new(now.seed));
            let (answer, guest) = call(linked, guest, &limits, |store| {
                let instance = linked.instance_pre().instantiate(&mut *store)?;
                let export = instance.get_typed_func::<_, (Result<String, String>,)>(&mut *store, WEBHOOK)?;
                Ok(export.call(store, <(_, _, _)>::from(arguments.each_ref().map(String::as_str)))?.0)
            });
            let logs = guest.output.lock().finish().0;
            WebhookRun { result: answer.and_then(|answer| within_limits(answer, &limits)), logs }
        });
        tokio::task::block_in_place(job.await)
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
        let job = self.when_free(&self.0.reconciles, limits, Arc::downgrade(&waiting), move |linked, deadline| {
            let guest = Guest::new(None, &limits, deadline);
            let answer =
                call(linked, guest, &limits, |store| linked.instantiate(&mut *store)?.call_describe(store, &config));
            within_limits(answer.0?, &limits)
        });
        let manifest = off_runtime(job.await).await;
        // Loading and describing touch most of the code, and many a plugin never has a key to run.
        self.0.linked.code.release_pages();
        manifest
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
        self.when_free(&self.0.reconciles, limits, caller, move |linked, deadline| {
            let (guest, cpu_before) = (Guest::new(Some(Box::new(inputs)), &limits, deadline), thread_cpu());
            let (result, guest) =
                call(linked, guest, &limits, |store| linked.instantiate(&mut *store)?.call_reconcile(store));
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
                cpu: thread_cpu().saturating_sub(cpu_before),
            }
        })
        .await
    }

    /// Waits until the work may run.
    async fn when_free<T, W>(
        &self,
        queue: &CallQueue,
        limits: Limits,
        caller: Weak<()>,
        work: W,
    ) -> impl Job<T> + use<T, W>
    where
        W: FnOnce(&ReconcilerPre<Guest>, Deadline) -> T + Send + 'static,
    {
        // Its own limit comes first, so that a component's backlog never queues for the shared slots.
        let call = acquire(&queue.calls, 1).await;
        let slots = acquire(&queue.slots, self.0.slots_per_call).await;
        let slice = queue.run_queue.enter().await;
        let loaded = self.0.clone();
        move || {
            let _held_until_the_instance_is_freed = (call, slots);
            let _ticking = loaded.pool.ticker.tick();
            work(&loaded.linked.pre, Deadline::start(limits.time, caller, slice))
        }
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Component").field(&self.digest()).finish()
    }
}

fn within_limits(answer: Result<String, String>, limits: &Limits) -> Result<Result<String, String>, Fault> {
    let (Ok(text) | Err(text)) = &answer;
    transfer::check_bytes(text.len(), limits).map(|()| answer)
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
