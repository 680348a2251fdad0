//! What is to be cached, and what the feeds' news means for the keys.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::{Coordinator, Slot, Version};
use crate::cache::{FeedId, News};
use crate::contract::Contract;
use crate::feed::Feed;
use crate::lane::Waiting;
use crate::names::Kind;
use crate::path::FieldPath;
use crate::projection::Projection;
use crate::wait::PATIENCE;

/// What is to be cached of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Demand {
    /// The fields of all plugins together.
    pub projection: Arc<Projection>,
    /// The namespace of each feed; `None` for the cluster-wide one.
    pub feeds: BTreeSet<Option<String>>,
    /// Whether some plugin reads every namespace. If none does, a cluster-wide feed only waits for its successors.
    pub is_cluster_wide: bool,
}

impl<P: Clone> Coordinator<P> {
    /// What is to be cached. It changes with the plugins, and when [`Coordinator::absorb`] says so.
    pub fn demand(&self) -> HashMap<Kind, Demand> {
        // Whatever plugins see, a delete has to respect the finalizers that choose what becomes of dependents.
        let projection = Arc::new(Projection::of([FieldPath::of_members(["metadata", "finalizers"])]));
        let least = Demand { projection, feeds: BTreeSet::new(), is_cluster_wide: false };
        let mut demand: HashMap<Kind, Demand> = HashMap::new();
        let contracts =
            self.plugins.values().flat_map(|slot| slot.current.iter().map(|v| &v.contract).chain(&slot.staged));
        for view in contracts.flat_map(|contract| &contract.views) {
            let joint = demand.entry(view.kind.clone()).or_insert_with(|| least.clone());
            if !joint.projection.covers(&view.projection) {
                joint.projection = Arc::new(joint.projection.union(&view.projection));
            }
            let namespaced = self.cache.store(&view.kind).is_none_or(|store| store.namespaced != Some(false));
            joint.feeds.extend(view.scope.parts(namespaced));
        }
        for (kind, joint) in &mut demand {
            joint.is_cluster_wide = joint.feeds.contains(&None);
            joint.feeds = self.cache.needed_feeds(kind, std::mem::take(&mut joint.feeds));
        }
        demand
    }

    /// Why some kind that this contract reads cannot be read, if that is so.
    pub fn unreadable(&self, contract: &Contract) -> Option<&str> {
        contract.views.iter().flat_map(|view| self.cache.feeds_for(view)).flatten().find_map(Feed::problem)
    }

    /// Registers a list-and-watch loop.
    pub fn open_feed(&mut self, kind: &Kind, namespaced: bool, namespace: Option<String>, now: Instant) -> FeedId {
        let id = self.cache.open(kind, namespaced, namespace);
        self.advance(now);
        id
    }

    /// Ends a feed and frees its objects.
    pub fn close_feed(&mut self, id: &FeedId, now: Instant) {
        self.cache.close(id);
        self.advance(now);
    }

    /// Takes in a feed's news, in order, and wakes the keys that it concerns. Returns whether it was more than
    /// watch events, so that the demand, or which plugins run, may have changed.
    pub fn absorb(&mut self, id: &FeedId, news: impl IntoIterator<Item = News>, now: Instant) -> bool {
        let is_catching_up = |this: &Self| this.cache.feed(&id.kind, &id.namespace).is_some_and(Feed::is_catching_up);
        let mut had_milestone = false;
        for news in news {
            let is_event = matches!(news, News::Applied(_) | News::Deleted(_) | News::Bookmark(_));
            let was_catching_up = is_catching_up(self);
            let changes = self.cache.absorb(id, news, now);
            let Some(store) = self.cache.store(&id.kind) else { continue };
            for Slot { current, lanes, .. } in self.plugins.values_mut() {
                let Some(Version { contract, running: true, .. }) = current else { continue };
                let Some(view) = contract.view_of(&id.kind) else { continue };
                for change in &changes {
                    let mut noticed = None;
                    for lane in lanes.iter_mut() {
                        let keys = lane.concerned(contract, &self.cache, view, change, store);
                        if !keys.is_empty() && *noticed.get_or_insert_with(|| contract.views[view].notices(change)) {
                            keys.iter().for_each(|key| lane.wake(key, &id.kind, change, now));
                        }
                    }
                }
            }
            if !is_event || (was_catching_up && !is_catching_up(self)) {
                had_milestone = true;
                self.advance(now);
            }
        }
        self.settle(now);
        had_milestone
    }

    /// The feeds that must begin a list after this moment: a wait on them is overdue, a plugin needs a fresh start,
    /// or they have namespaces to take over.
    pub fn overdue_feeds(&self, now: Instant) -> HashSet<FeedId> {
        let (mut overdue, mut kinds) = (Vec::new(), HashSet::new());
        let is_idle = |feed: &&Feed| feed.listing_since().is_none();
        for slot in self.plugins.values() {
            let waiting = slot.lanes.iter().flat_map(|lane| lane.waiting.values());
            for Waiting { since, report, .. } in waiting.filter(|waiting| now >= waiting.since + PATIENCE) {
                let open = report.waits.iter().filter(|wait| !wait.is_over(&self.cache, *since));
                let feeds = open.filter_map(|wait| self.cache.feed(&wait.object.kind, &wait.object.key.namespace));
                overdue.extend(feeds.filter(is_idle));
            }
            if let Some(Version { contract, listed_after: Some(time), running: false, .. }) = &slot.current {
                let needed = contract.views.iter().flat_map(|view| self.cache.feeds_for(view)).flatten();
                overdue
                    .extend(needed.filter(|feed| feed.listing_since().or(feed.listed_at).is_some_and(|t| t <= *time)));
            }
            let contracts = slot.current.iter().map(|version| &version.contract).chain(&slot.staged);
            kinds.extend(contracts.flat_map(|contract| &contract.views).map(|view| &view.kind));
        }
        for feeds in kinds.into_iter().map(|kind| self.cache.feeds(kind)) {
            let is_shared = feeds.clone().any(|feed| feed.id.namespace.is_some() && feed.has_listed());
            let can_take_over = |feed: &Feed| is_shared && feed.id.namespace.is_none() && feed.is_healthy();
            overdue.extend(feeds.filter(is_idle).filter(|feed| !feed.has_listed() || can_take_over(feed)));
        }
        overdue.into_iter().map(|feed| feed.id.clone()).collect()
    }
}
