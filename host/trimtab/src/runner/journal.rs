//! One plugin's share of the log.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tracing::{debug, error, info, warn};
use trimtab_core::coordinator::Slowed;
use trimtab_core::names::Key;
use trimtab_core::rate::Bucket;
use trimtab_core::report::Failure;
use trimtab_sandbox::{Level, LogLine};

use crate::hub::lock;
use crate::logging::{Repeats, one_line};
use crate::metrics::Overrun;

const LINE_EVERY: Duration = Duration::from_millis(100);
const BURST: u32 = 200;

pub struct Journal {
    /// Apart, so that a chatty guest cannot drown the reports about it.
    guest: Budget,
    host: Budget,
    repeats: Repeats,
    last_problem: Mutex<Option<String>>,
}

struct Budget {
    lines: Mutex<Bucket>,
    dropped: AtomicUsize,
}

impl Default for Journal {
    fn default() -> Self {
        let budget = || Budget { lines: Mutex::new(Bucket::new(LINE_EVERY, BURST)), dropped: AtomicUsize::new(0) };
        Self { guest: budget(), host: budget(), repeats: Repeats::default(), last_problem: Mutex::default() }
    }
}

impl Journal {
    pub fn guest_lines(&self, lines: &[LogLine]) {
        for LogLine { level, message } in lines {
            match level {
                Level::Debug if tracing::enabled!(tracing::Level::DEBUG) && self.guest.allows() => {
                    debug!("{}", one_line(message))
                }
                Level::Info if self.guest.allows() => info!("{}", one_line(message)),
                Level::Warn if self.guest.allows() => warn!("{}", one_line(message)),
                Level::Error if self.guest.allows() => error!("{}", one_line(message)),
                _ => {}
            }
        }
    }

    /// Reports a limit that costs the key something, but does not fail it. Each is logged once in a while.
    pub fn loss(&self, key: &Key, limit: Overrun, message: &str) {
        if self.repeats.is_news(limit.name().to_owned()) {
            self.problem(key, message);
        }
    }

    pub fn problem(&self, key: &Key, message: &str) {
        let message = one_line(message);
        if self.host.allows() {
            warn!("{message}");
        }
        *lock(&self.last_problem) = Some(format!("{key}: {message}"));
    }

    pub fn last_problem(&self) -> Option<String> {
        lock(&self.last_problem).clone()
    }

    pub fn slowed(&self, Slowed { controller, key, cause, .. }: &Slowed) {
        if self.repeats.is_news(format!("slowed {controller} {key}")) {
            self.problem(key, &format!("slowed, because it does not converge: {cause}"));
        }
    }

    /// Reports the writes that shadow mode held back.
    pub fn would(&self, writes: &str) {
        if !writes.is_empty() && self.guest.allows() {
            info!("shadow mode; it would {}", one_line(writes));
        }
    }

    /// Logs each cause once in a while, however many keys and retries run into it.
    pub fn failures(&self, key: &Key, failures: &[Failure]) {
        for failure in failures.iter().filter(|failure| !failure.is_stale()) {
            let Failure { verb, object, refusal } = failure;
            let is_rbac = refusal.code == 403 && refusal.message().contains(" cannot ");
            let place = object.key.namespace.as_deref().filter(|_| !is_rbac && refusal.code != 0);
            if self.repeats.is_news(format!("{verb:?} {} {place:?} {} {is_rbac}", object.kind, refusal.code)) {
                self.problem(key, &format!("{failure}{}", if is_rbac { "; grant that with RBAC" } else { "" }));
            }
        }
    }
}

impl Budget {
    fn allows(&self) -> bool {
        if !lock(&self.lines).take(Instant::now()) {
            self.dropped.fetch_add(1, Ordering::Relaxed);
            return false;
        }
        match self.dropped.swap(0, Ordering::Relaxed) {
            0 => {}
            dropped => warn!("{dropped} log lines of this plugin were dropped"),
        }
        true
    }
}
