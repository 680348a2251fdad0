//! One version of a plugin, and which of its views the cache serves.

use std::sync::Arc;
use std::time::Instant;

use crate::api::Discovery;
use crate::cache::{Cache, Collection, View, WatchState};
use crate::controller::ViewChange;
use crate::reconcile::{Availability, ResolvedPlugin, Views};

pub(super) struct Version {
    pub plugin: Arc<ResolvedPlugin>,
    /// Snapshots share it, so it is copied only if it changes while one is out.
    pub views: Arc<Views>,
    /// It acts only on lists that began after this.
    pub listed_after: Option<Instant>,
}

impl Version {
    pub fn new(plugin: Arc<ResolvedPlugin>, listed_after: Option<Instant>, discovery: Option<&Discovery>) -> Self {
        let mut version = Self { views: Arc::new(plugin.initial_views()), plugin, listed_after };
        discovery.map(|discovery| version.follow(discovery));
        version
    }

    /// Lets optional kinds join and leave.
    pub fn follow(&mut self, discovery: &Discovery) -> Vec<ViewChange> {
        if !self.plugin.needs_discovery() {
            return Vec::new();
        }
        let left = Arc::make_mut(&mut self.views).follow(discovery);
        left.into_iter().map(|view| ViewChange { view, was_readable: true }).collect()
    }

    /// Brings the views of one collection, or of all, up to date. Returns those that became or ceased to be readable.
    pub fn refresh(&mut self, cache: &Cache, only: Option<&Collection>) -> Vec<ViewChange> {
        let concerned: Vec<_> = match only {
            Some(collection) => self.views.of_collection(collection).collect(),
            None => self.views.served().map(|(index, _)| index).collect(),
        };
        let mut changes = Vec::new();
        for view in concerned {
            let (before, now) = (self.views.availability(view), self.availability(cache, &self.views[view]));
            if now != before {
                let was_readable = Arc::make_mut(&mut self.views).set_availability(view, now);
                if [before, now].contains(&Availability::Readable) {
                    changes.push(ViewChange { view, was_readable });
                }
            }
        }
        changes
    }

    fn availability(&self, cache: &Cache, view: &View) -> Availability {
        let watches = cache.watches_for(view);
        let listed_after = self.listed_after.filter(|_| !view.kind().is_discovery());
        let is_fresh = |watch: &&WatchState| listed_after.is_none_or(|time| watch.listed_after(time));
        if cache.serves(view) && watches.iter().flatten().all(is_fresh) {
            Availability::Readable
        } else if watches.iter().flatten().any(|watch| watch.problem().is_some()) {
            Availability::Failing
        } else {
            Availability::Listing
        }
    }
}
