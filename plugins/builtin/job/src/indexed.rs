//! Where each index of an Indexed Job stands.

use std::collections::BTreeMap;

use trimtab_plugin_common::pod::Pod;
use trimtab_sdk::prelude::*;

use crate::backoff::{Backoff, finish_time};
use crate::failure_policy::{Action, Rulings};
use crate::indexes::Indexes;
use crate::job::{Job, Status};
use crate::ledger::End;

/// The annotation and the label that hold a Pod's index.
pub const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
const IGNORED_FAILURES: &str = "batch.kubernetes.io/job-index-ignored-failure-count";
/// The annotations of Pods that this module reads.
pub const ANNOTATIONS: [&str; 3] = [INDEX, FAILURES, IGNORED_FAILURES];

/// The Pod's index, if it has one that is below the Job's completions.
pub fn index_of(job: &Job, pod: &Pod) -> Option<usize> {
    pod.annotation(INDEX)?.parse().ok().filter(|index| *index < job.completions())
}

/// The failures of an index before some Pod. Each Pod hands them on to its replacement.
#[derive(Clone, Copy, Default)]
pub struct History {
    counted: u32,
    ignored: u32,
}

impl History {
    fn before(pod: &Pod) -> Self {
        let read = |key| pod.annotation(key).and_then(|text| text.parse::<i32>().ok()?.try_into().ok()).unwrap_or(0);
        Self { counted: read(FAILURES), ignored: read(IGNORED_FAILURES) }
    }

    fn after(pod: &Pod, action: Action) -> Self {
        let Self { counted, ignored } = Self::before(pod);
        match action {
            Action::Ignore => Self { counted, ignored: ignored + 1 },
            _ => Self { counted: counted + 1, ignored },
        }
    }

    fn total(self) -> u32 {
        self.counted.saturating_add(self.ignored)
    }

    pub fn annotate(self, annotations: &mut Labels) {
        annotations.insert(FAILURES.to_owned(), self.counted.to_string());
        if self.ignored > 0 {
            annotations.insert(IGNORED_FAILURES.to_owned(), self.ignored.to_string());
        }
    }
}

/// The latest failed Pod of an index that has no replacement yet. It is the only record of the
/// index's failures, so it keeps its finalizer until the replacement carries them.
struct Held<'p> {
    pod: &'p Pod,
    history: History,
}

impl Held<'_> {
    fn recency(&self) -> (u32, Time) {
        (self.history.total(), finish_time(self.pod))
    }
}

/// Empty for a Job that is not Indexed. No index is both succeeded and failed.
#[derive(Default)]
pub struct Progress<'p> {
    pub succeeded: Indexes,
    pub failed: Indexes,
    /// The indexes that need no new Pod.
    taken: Indexes,
    held: BTreeMap<usize, Held<'p>>,
}

impl<'p> Progress<'p> {
    /// `fresh` are those of `pods` that have ended and that the status does not list.
    pub fn new(job: &Job, pods: &[Pod], fresh: &[(&'p Pod, End)], rulings: &Rulings) -> Self {
        let read = |text: &Option<String>| Indexes::parse(text.as_deref().unwrap_or_default(), job.completions());
        let (mut succeeded, mut failed) = (read(&job.status.completed_indexes), read(&job.status.failed_indexes));
        let ended = |wanted| {
            let pods = fresh.iter().filter(move |(_, end)| *end == wanted);
            pods.filter_map(|&(pod, _)| Some((index_of(job, pod)?, pod)))
        };
        ended(End::Succeeded)
            .filter(|(index, _)| !failed.contains(*index))
            .for_each(|(index, _)| succeeded.insert(index));

        let mut held = BTreeMap::<usize, Held>::new();
        if let Some(limit) = job.spec.backoff_limit_per_index {
            for (index, pod) in ended(End::Failed).filter(|(index, _)| !succeeded.contains(*index)) {
                let action = rulings.action(pod);
                let this = Held { pod, history: History::after(pod, action) };
                if action == Action::FailIndex || (action != Action::Ignore && this.history.counted > limit) {
                    failed.insert(index);
                } else if held.get(&index).is_none_or(|other| other.recency() <= this.recency()) {
                    held.insert(index, this);
                }
            }
        }

        let mut taken = succeeded.clone().union(&failed);
        let indexes =
            |test: fn(&Pod) -> bool| pods.iter().filter(move |pod| test(pod)).filter_map(|pod| index_of(job, pod));
        indexes(Pod::is_active).for_each(|index| taken.insert(index));
        held.retain(|index, _| !taken.contains(*index));
        if !job.replaces_terminating_pods() {
            indexes(Pod::is_terminating).for_each(|index| taken.insert(index));
        }
        Self { succeeded, failed, taken, held }
    }

    /// Whether this failed Pod must keep its finalizer.
    pub fn holds(&self, job: &Job, pod: &Pod) -> bool {
        index_of(job, pod).and_then(|index| self.held.get(&index)).is_some_and(|held| held.pod.uid() == pod.uid())
    }

    /// The indexes that need a Pod, lowest first.
    pub fn pending(&self, job: &Job) -> impl Iterator<Item = usize> {
        self.taken.missing(job.completions())
    }

    /// What the next Pod of this index inherits.
    pub fn history(&self, index: usize) -> History {
        self.held.get(&index).map(|held| held.history).unwrap_or_default()
    }

    /// This index's own back-off.
    pub fn backoff(&self, index: usize) -> Backoff {
        let recency = self.held.get(&index).map(Held::recency);
        recency.map(|(failures, latest)| Backoff::new(failures, latest)).unwrap_or_default()
    }

    pub fn write(&self, job: &Job, status: &mut Status) {
        status.succeeded = self.succeeded.len();
        status.completed_indexes = (!self.succeeded.is_empty()).then(|| self.succeeded.to_string());
        status.failed_indexes = job.spec.backoff_limit_per_index.map(|_| self.failed.to_string());
    }
}
