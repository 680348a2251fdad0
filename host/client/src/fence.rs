//! What stands between a plugin and the API server once this host no longer leads it.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// Open while this host leads a plugin. It lapses by the local clock alone, so no message has to arrive for that.
pub struct Fence {
    state: watch::Sender<FenceState>,
    /// Each request in flight holds a receiver.
    in_flight: watch::Sender<()>,
    time_suspended: fn() -> Duration,
}

#[derive(Clone, Copy, Default)]
struct FenceState {
    closed: bool,
    until: Option<Instant>,
    /// The time that the machine had spent suspended when the deadline was set.
    suspended: Duration,
}

impl Default for Fence {
    fn default() -> Self {
        Self { state: Default::default(), in_flight: Default::default(), time_suspended }
    }
}

/// `Instant` stands still while the machine is suspended, but a Lease runs out all the same.
fn time_suspended() -> Duration {
    let read = |clock| Duration::try_from(clock_gettime(clock)).unwrap_or_default();
    read(ClockId::Boottime).saturating_sub(read(ClockId::Monotonic))
}

impl Fence {
    /// Moves the deadline, unless it has passed: a fence that has lapsed stays closed.
    pub fn extend(&self, until: Instant) {
        let suspended = (self.time_suspended)();
        if !self.has_lapsed() {
            self.state.send_modify(|state| (state.until, state.suspended) = (Some(until), suspended));
        }
    }

    /// Lets no more requests start. Those in flight may finish.
    pub fn close(&self) {
        self.state.send_modify(|state| state.closed = true);
    }

    /// Closes it at once, for requests in flight too.
    pub fn revoke(&self) {
        self.state.send_modify(|state| state.until = Some(Instant::now() - Duration::from_nanos(1)));
    }

    /// Whether a request may start.
    pub fn is_open(&self) -> bool {
        !self.state.borrow().closed && !self.has_lapsed()
    }

    fn has_lapsed(&self) -> bool {
        let FenceState { until, suspended, .. } = *self.state.borrow();
        until.is_some_and(|until| until <= Instant::now() + (self.time_suspended)().saturating_sub(suspended))
    }

    /// Runs `work` for as long as requests may start.
    pub async fn while_open<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.race(work, || !self.is_open()).await
    }

    /// Runs `work` until it lapses.
    pub async fn while_valid<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.race(work, || self.has_lapsed()).await
    }

    /// Runs a request until it lapses, if one may start.
    pub async fn send<T>(&self, request: impl Future<Output = T>) -> Option<T> {
        let _in_flight = self.in_flight.subscribe();
        self.is_open().then(|| self.while_valid(request))?.await
    }

    /// Returns when no request is in flight.
    pub async fn drained(&self) {
        self.in_flight.closed().await;
    }

    /// The clock is read before every step of the work: after a freeze, timers may not have fired yet.
    async fn race<T>(&self, work: impl Future<Output = T>, is_over: impl Fn() -> bool) -> Option<T> {
        let (mut work, mut states) = (std::pin::pin!(work), self.state.subscribe());
        loop {
            let until = states.borrow_and_update().until;
            let step =
                std::future::poll_fn(|cx| if is_over() { None.into() } else { work.as_mut().poll(cx).map(Some) });
            tokio::select! {
                biased;
                result = step => return result,
                _ = states.changed() => {}
                Some(()) = futures::future::OptionFuture::from(until.map(sleep_until)) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn work_stops_at_the_deadline_and_a_late_renewal_does_not_reopen_the_fence() {
        let (fence, start) = (Fence::default(), Instant::now());
        fence.extend(start + 10 * SECOND);
        let renew = async {
            sleep(5 * SECOND).await;
            fence.extend(start + 15 * SECOND);
        };
        let (finished, ()) = tokio::join!(fence.while_valid(sleep(60 * SECOND)), renew);
        assert_eq!((finished, start.elapsed()), (None, 15 * SECOND));
        fence.extend(start + 60 * SECOND);
        assert_eq!(fence.while_valid(async {}).await, None);
    }

    #[tokio::test(start_paused = true)]
    async fn the_time_that_the_machine_was_suspended_counts() {
        thread_local!(static SUSPENDED: std::cell::Cell<Duration> = const { std::cell::Cell::new(SECOND) });
        let fence = Fence { time_suspended: || SUSPENDED.get(), ..Fence::default() };
        fence.extend(Instant::now() + 10 * SECOND);
        SUSPENDED.set(10 * SECOND);
        assert!(fence.is_open());
        SUSPENDED.set(11 * SECOND);
        assert!(!fence.is_open());
    }

    #[tokio::test(start_paused = true)]
    async fn a_closed_fence_lets_requests_finish_but_not_start() {
        let fence = Fence::default();
        let close = async {
            let start = Instant::now();
            sleep(SECOND).await;
            fence.close();
            fence.drained().await;
            start.elapsed()
        };
        let (in_flight, throttled, drained) =
            tokio::join!(fence.send(sleep(2 * SECOND)), fence.while_open(sleep(2 * SECOND)), close);
        assert_eq!((in_flight, throttled, drained), (Some(()), None, 2 * SECOND));
    }
}
