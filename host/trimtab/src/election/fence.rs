//! What stands between a plugin and the API server once its term is over.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// Open for one term. It lapses by the local clock alone, so no message has to arrive for that.
#[derive(Default)]
pub struct Fence(watch::Sender<State>);

#[derive(Clone, Copy, Default)]
struct State {
    closed: bool,
    until: Option<Instant>,
}

impl Fence {
    /// Moves the deadline, unless it has passed: a term that has lapsed stays over.
    pub fn extend(&self, until: Instant) {
        if !self.has_lapsed() {
            self.0.send_modify(|state| state.until = Some(until));
        }
    }

    /// Lets no more requests start. Those in flight may finish.
    pub fn close(&self) {
        self.0.send_modify(|state| state.closed = true);
    }

    /// Ends the term at once, for requests in flight too.
    pub fn revoke(&self) {
        self.0.send_modify(|state| state.until = Some(Instant::now() - Duration::from_nanos(1)));
    }

    /// Whether a request may start.
    pub fn is_open(&self) -> bool {
        !self.0.borrow().closed && !self.has_lapsed()
    }

    fn has_lapsed(&self) -> bool {
        self.0.borrow().until.is_some_and(|until| until <= Instant::now())
    }

    /// Runs `work` for as long as requests may start.
    pub async fn while_open<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.race(work, || !self.is_open()).await
    }

    /// Runs `work` until the term lapses.
    pub async fn while_valid<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.race(work, || self.has_lapsed()).await
    }

    /// The clock is read before every step of the work: after a freeze, timers may not have fired yet.
    async fn race<T>(&self, work: impl Future<Output = T>, is_over: impl Fn() -> bool) -> Option<T> {
        let (mut work, mut states) = (std::pin::pin!(work), self.0.subscribe());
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
    async fn work_stops_at_the_deadline_and_a_late_renewal_does_not_revive_the_term() {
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
    async fn a_closed_fence_lets_requests_finish_but_not_start() {
        let fence = Fence::default();
        let close = async {
            sleep(SECOND).await;
            fence.close();
        };
        let (in_flight, throttled, ()) =
            tokio::join!(fence.while_valid(sleep(2 * SECOND)), fence.while_open(sleep(2 * SECOND)), close);
        assert_eq!((in_flight, throttled), (Some(()), None));
    }
}
