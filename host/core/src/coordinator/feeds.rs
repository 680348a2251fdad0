//! What is to be cached, and what the feeds' news means for the keys.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::{Coordinator, Slot, Version};
use crate::cache::{Feed, FeedId, News};
use crate::contract::View;
use crate::lane::Waiting;
use crate::names::Kind;
use crate::wait::PATIENCE;

impl<P: Clone> Coordinator<P> {
    /// What is to be cached: for each kind, the fields and namespaces of all plugins together.
    pub fn demand(&self) -> HashMap<Kind, View> {
        let mut demand: HashMap<Kind, View> = HashMap::new();
        let contracts =
            self.plugins.values().flat_map(|slot| slot.current.iter().map(|v| &v.contract).chain(&slot.staged));
        for view in contracts.flat_map(|contract| &contract.views) {
            let joint = demand.entry(view.kind.clone()).or_insert_with(|| view.clone());
            if !joint.projection.covers(&view.projection) {
                joint.projection = Arc::new(joint.projection.union(&view.projection));
            }
            joint.scope = joint.scope.clone().union(view.scope.clone());
        }
        demand
    }

    /// Registers a list-and-watch loop. Open a kind's new feeds before closing its old ones.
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

    /// Takes in a feed's news, in order, and wakes the keys that it concerns.
    pub fn absorb(&mut self, id: &FeedId, news: impl IntoIterator<Item = News>, now: Instant) {
        let news: Vec<_> = news.into_iter().collect();
        // Beginning a list, as a feed does after each failed one, is no sign of life.
        if !matches!(news[..], [News::Listing(_)]) {
            self.cache.note_alive(id, now);
        }
        for news in news {
            let is_milestone = matches!(news, News::Listing(_) | News::Listed(..));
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
            if is_milestone {
                self.advance(now);
            }
        }
        self.settle(now);
    }

    /// Whether some plugin could not act on the list that this feed has begun, because its term began later.
    pub fn is_listing_too_early(&self, id: &FeedId) -> bool {
        let Some(began) = self.cache.feed(&id.kind, &id.namespace).and_then(Feed::listing_since) else { return false };
        let mut versions = self.plugins.values().flat_map(|slot| &slot.current);
        versions.any(|version| version.listed_after >= Some(began) && version.contract.view_of(&id.kind).is_some())
    }

    /// The feeds that must list anew: a wait on them is overdue, or a plugin needs a fresh start.
    pub fn overdue_feeds(&self, now: Instant) -> HashSet<FeedId> {
        let mut feeds = Vec::new();
        for slot in self.plugins.values() {
            let waiting = slot.lanes.iter().flat_map(|lane| lane.waiting.values());
            for Waiting { since, report, .. } in waiting.filter(|waiting| now >= waiting.since + PATIENCE) {
                let open = report.waits.iter().filter(|wait| !wait.is_over(&self.cache, *since));
                feeds.extend(open.filter_map(|wait| self.cache.feed(&wait.object.kind, &wait.object.key.namespace)));
            }
            if let Some(Version { contract, listed_after: Some(time), running: false, .. }) = &slot.current {
                let needed = contract.views.iter().flat_map(|view| self.cache.feeds_for(view)).flatten();
                feeds.extend(needed.filter(|feed| !feed.listed_after(*time)));
            }
        }
        feeds
            .into_iter()
            .filter(|feed| feed.listed_at.is_some() && feed.listing_since().is_none())
            .map(|feed| feed.id.clone())
            .collect()
    }
}
