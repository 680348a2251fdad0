//! Work that visits a whole store. If that is large, the work is done on a snapshot and outside the lock.

use std::sync::Arc;
use std::time::Instant;

use super::Coordinator;
use crate::api::Key;
use crate::cache::{Change, Collection, IndexBuild, ListMerge, Object, ResourceVersion, WatchId};
use crate::controller::KeyScan;

/// How many changes or keys one call of [`Coordinator::resume`] takes in.
const BATCH: usize = 256;

/// Such work. Call [`Coordinator::resume`] until it returns true, and [`Scan::run`] between the calls.
pub struct Scan(Step);

enum Step {
    /// Once the list is in the store, it comes with the changes that have yet to wake their keys.
    Listing(Box<ListMerge>, Option<std::vec::IntoIter<Change>>),
    Indexing(Box<IndexBuild>),
    Finding(KeyScan),
    Queueing(KeyScan, std::vec::IntoIter<Arc<Key>>),
}

impl Scan {
    /// Stands for [`WatchEvent::Listed`](crate::cache::WatchEvent::Listed).
    pub fn of_list(id: &WatchId, objects: Vec<Object>, version: ResourceVersion) -> Self {
        Self(Step::Listing(Box::new(ListMerge::new(id.clone(), objects, version)), None))
    }

    pub(super) fn of_indexes(collection: Collection) -> Self {
        Self(Step::Indexing(Box::new(IndexBuild::new(collection))))
    }

    pub(super) fn of_keys(scan: KeyScan) -> Self {
        Self(Step::Finding(scan))
    }

    /// Lower goes first: what queries or watches wait for, and then the shortest.
    pub fn priority(&self) -> usize {
        if let Step::Finding(scan) = &self.0 { scan.size() } else { 0 }
    }

    /// Does the part that needs no lock.
    pub fn run(&mut self) {
        match &mut self.0 {
            Step::Listing(list, None) => list.run(),
            Step::Indexing(build) => build.run(),
            Step::Finding(scan) => self.0 = Step::Queueing(scan.clone(), scan.run().into_iter()),
            Step::Listing(_, Some(_)) | Step::Queueing(..) => {}
        }
    }
}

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
