//! One plugin's share of the log.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::{debug, error, info, warn};
use trimtab_client::LogDedup;
use trimtab_core::api::Inputs;
use trimtab_core::api::Key;
use trimtab_core::controller::Slowed;
use trimtab_core::execute::Failure;
use trimtab_core::text::one_line;
use trimtab_core::token_bucket::TokenBucket;
use trimtab_core::validate::MAX_EVENTS;
use trimtab_sandbox::{Level, LogLine};

use crate::metrics::Overrun;
use crate::record::{Executed, ReconcileRecord};

const LINE_EVERY: Duration = Duration::from_millis(100);
const BURST: u32 = 200;
const MAX_PROBLEMS: usize = 16;

/// Writes a plugin's lines and problems to the log, within a rate.
pub struct PluginLog {
    /// Apart, so that a chatty guest cannot drown the reports about it.
    guest: LineBudget,
    host: LineBudget,
    dedup: LogDedup,
    /// The latest problem of each key that has one, oldest first.
    problems: Mutex<VecDeque<Problem>>,
}

struct Problem {
    key: String,
    message: String,
    /// Whether a reconcile that succeeds shows it to be over. That is not so for one that fails no reconcile.
    is_failure: bool,
}

struct LineBudget {
    lines: Mutex<TokenBucket>,
    dropped: AtomicUsize,
}

impl Default for PluginLog {
    fn default() -> Self {
        let budget =
            || LineBudget { lines: Mutex::new(TokenBucket::new(LINE_EVERY, BURST)), dropped: AtomicUsize::new(0) };
        Self { guest: budget(), host: budget(), dedup: LogDedup::default(), problems: Mutex::default() }
    }
}

impl PluginLog {
    pub(crate) fn observe(&self, record: &ReconcileRecord) {
        let key = record.snapshot.key();
        if let Ok(Executed { events_dropped, report, is_leading, .. }) = &record.result {
            if *events_dropped > 0 {
                let message =
                    format!("the plan passed the limit of {MAX_EVENTS} Events, and {events_dropped} were dropped");
                self.overrun(key, Overrun::Events, &message);
            }
            if *is_leading {
                self.failures(key, &report.failures);
            }
            // Outside the log's rate, since the deletion budget bounds these.
            for write in report.writes.iter().filter(|write| write.is_deletion() && write.state.may_have_changed()) {
                info!("{}: {}", one_line(&write.to_string()), write.state);
            }
        }
        match record.problem() {
            Some(problem) => self.problem(key, &problem),
            None => self.recovered(record),
        }
    }

    /// Forgets the problem of a key that has succeeded, or whose target is gone.
    fn recovered(&self, record: &ReconcileRecord) {
        let mut problems = self.problems.lock();
        if !problems.is_empty() && record.result.as_ref().is_ok_and(|executed| executed.report.failures.is_empty()) {
            let (key, is_gone) = (record.snapshot.key().to_string(), record.snapshot.is_unwanted());
            problems.retain(|problem| problem.key != key || !(problem.is_failure || is_gone));
        }
    }

    /// Logs what a guest has written.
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
    pub(crate) fn overrun(&self, key: &Key, limit: Overrun, message: &str) {
        if self.dedup.is_new(limit.name().to_owned()) {
            self.report(key, message, false);
        }
    }

    /// Logs a problem of a key or a webhook, and keeps it as the latest.
    pub fn problem(&self, key: &dyn std::fmt::Display, message: &str) {
        self.report(key, message, true);
    }

    fn report(&self, key: &dyn std::fmt::Display, message: &str, is_failure: bool) {
        let (key, message) = (key.to_string(), one_line(message));
        if self.host.allows() {
            warn!("{message}");
        }
        let mut problems = self.problems.lock();
        problems.retain(|problem| problem.key != key);
        if problems.len() == MAX_PROBLEMS {
            problems.pop_front();
        }
        problems.push_back(Problem { key, message, is_failure });
    }

    /// The latest problem that is not over.
    pub fn last_problem(&self) -> Option<String> {
        self.problems.lock().back().map(|Problem { key, message, .. }| format!("{key}: {message}"))
    }

    pub(crate) fn slowed(&self, Slowed { controller, key, cause, .. }: &Slowed) {
        if self.dedup.is_new(format!("slowed {controller} {key}")) {
            self.report(key, &format!("slowed, because it does not converge: {cause}"), false);
        }
    }

    /// Reports what shadow mode held back.
    pub fn would(&self, writes: &str) {
        if !writes.is_empty() && self.guest.allows() {
            info!("shadow mode; it would {}", one_line(writes));
        }
    }

    /// Logs each cause once in a while, however many keys and retries run into it.
    fn failures(&self, key: &Key, failures: &[Failure]) {
        for failure in failures.iter().filter(|failure| !failure.is_stale()) {
            let Failure { verb, object, refusal, .. } = failure;
            let is_rbac = refusal.is_rbac_denial();
            let place = object.key.namespace.as_deref().filter(|_| !is_rbac && refusal.code != 0);
            if self.dedup.is_new(format!("{verb:?} {} {place:?} {} {is_rbac}", object.kind, refusal.code)) {
                self.problem(key, &format!("{failure}{}", if is_rbac { "; grant that with RBAC" } else { "" }));
            }
        }
    }
}

impl LineBudget {
    fn allows(&self) -> bool {
        if !self.lines.lock().take(Instant::now()) {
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
