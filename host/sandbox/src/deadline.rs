//! Ends calls that take too long or that nobody waits for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use wasmtime::Engine;

use crate::fault::{Fault, FaultKind};
use crate::scheduler::TimeSlice;

/// By how much a guest can pass its time limit. Under a trickle of calls, every tick is a wake-up.
const TICK: Duration = Duration::from_millis(50);

/// Advances the engine's epoch, which makes running guests check their [`Deadline`]. Its thread is
/// parked while none runs.
pub(crate) struct Ticker {
    demand: Arc<RunningCalls>,
    thread: Thread,
}

#[derive(Default)]
struct RunningCalls {
    calls: AtomicUsize,
    closed: AtomicBool,
}

impl Ticker {
    pub(crate) fn start(engine: Engine) -> std::io::Result<Self> {
        let demand = Arc::new(RunningCalls::default());
        let seen = demand.clone();
        let handle = thread::Builder::new().name("sandbox-ticker".into()).spawn(move || {
            while !seen.closed.load(Ordering::SeqCst) {
                if seen.calls.load(Ordering::SeqCst) == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { demand, thread: handle.thread().clone() })
    }

    /// Keeps it ticking until the guard is dropped.
    pub(crate) fn tick(&self) -> Ticking<'_> {
        self.demand.calls.fetch_add(1, Ordering::SeqCst);
        self.thread.unpark();
        Ticking(&self.demand)
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.demand.closed.store(true, Ordering::SeqCst);
        self.thread.unpark();
    }
}

pub(crate) struct Ticking<'a>(&'a RunningCalls);

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, Ordering::SeqCst);
    }
}

/// When one call must end.
pub(crate) struct Deadline {
    started: Instant,
    limit: Duration,
    slept: Duration,
    caller: std::sync::Weak<()>,
    slice: TimeSlice,
}

impl Deadline {
    /// The call also ends once `caller` is gone.
    pub(crate) fn start(limit: Duration, caller: std::sync::Weak<()>, slice: TimeSlice) -> Self {
        Self { started: Instant::now(), limit, slept: Duration::ZERO, caller, slice }
    }

    /// Lets other guests run, if it is their turn. That time does not count.
    pub(crate) fn share_core(&mut self) {
        self.started += self.slice.renew();
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub(crate) fn check(&self) -> Result<(), Fault> {
        if self.elapsed() > self.limit || self.caller.strong_count() == 0 {
            return Err(self.fault());
        }
        Ok(())
    }

    pub(crate) fn fault(&self) -> Fault {
        Fault::new(FaultKind::Time, format!("the plugin ran past its time limit of {:?}", self.limit))
    }

    /// Sleeps take no time, but are added up apart from real time, so that they fail alike on
    /// every run. That also ends a guest that sleeps until the frozen clock moves.
    pub(crate) fn sleep(&mut self, duration: Duration) -> Result<(), Fault> {
        self.slept = self.slept.saturating_add(duration);
        if self.slept > self.limit {
            let message = format!(
                "the plugin tried to sleep past its time limit of {:?}; its clock stands still, so ask for a requeue instead",
                self.limit
            );
            return Err(Fault::new(FaultKind::Time, message));
        }
        Ok(())
    }
}
