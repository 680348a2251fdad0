//! Work that visits a whole store. If that is large, the work is done on a snapshot and outside the lock.

use std::sync::Arc;

use crate::api::Key;
use crate::cache::{Change, Collection, IndexBuild, ListMerge, Object, ResourceVersion, WatchId};
use crate::controller::KeyScan;

/// Such work. Call `Coordinator::resume` until it returns true, and [`Scan::run`] between the calls.
pub struct Scan(pub(super) Step);

pub(super) enum Step {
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
