//! The short steps of a scan, which need the lock.

use std::time::Instant;

use super::Coordinator;
use super::scans::{Scan, Step};

/// How many changes or keys one call of [`Coordinator::resume`] takes in.
const BATCH: usize = 256;

impl<P: Clone> Coordinator<P> {
    /// The scans that have become necessary. Those that nobody takes are left to [`Coordinator::next_work`].
    pub fn take_scans(&mut self) -> Vec<Scan> {
        self.scans.extend(self.cache.take_unindexed().into_iter().map(Scan::of_indexes));
        std::mem::take(&mut self.scans)
    }

    /// Takes a short step of a scan. Returns whether that was its last.
    pub fn resume(&mut self, Scan(step): &mut Scan, now: Instant) -> bool {
        match step {
            Step::Listing(list, changes @ None) => {
                *changes = self.cache.commit_list(list).map(Vec::into_iter);
                false
            }
            Step::Listing(list, Some(changes)) if changes.len() > 0 => {
                self.wake(&list.id.collection, &Vec::from_iter(changes.take(BATCH)), now);
                false
            }
            Step::Listing(list, Some(_)) => {
                self.advance(Some(&list.id.collection), now);
                true
            }
            Step::Indexing(build) => self.cache.commit_indexes(build),
            Step::Finding(_) => false,
            Step::Queueing(scan, keys) => {
                let entry = self.plugins.get_mut(&scan.plugin.name);
                let controller =
                    entry.and_then(|entry| entry.controllers.iter_mut().find(|controller| controller.awaits(scan)));
                let Some(controller) = controller else { return true };
                keys.take(BATCH).for_each(|key| controller.queue.add_to_backlog(&key));
                keys.len() == 0
            }
        }
    }

    /// Does a whole scan at once.
    pub(super) fn complete(&mut self, mut scan: Scan, now: Instant) {
        while !self.resume(&mut scan, now) {
            scan.run();
        }
    }
}
