//! The proof that the cache is fresh: what to list, and what the cache must then come to show.

use std::collections::HashSet;

use super::expectation::{Expectation, SatisfiedBy};
use super::http::ApiError;
use crate::api::{Discovery, Key};
use crate::cache::{Collection, Object};
use crate::reconcile::{ANY, Snapshot};

/// One `sync` action, against the snapshot that it was planned from.
pub struct CacheSync<'a> {
    /// That snapshot.
    pub snapshot: &'a Snapshot,
    /// The views that the action names.
    pub views: &'a [usize],
    /// Its namespace.
    pub namespace: Option<&'a str>,
}

/// One list that a proof needs.
pub struct SyncList<'a> {
    /// What to list.
    pub collection: &'a Collection,
    /// In which namespace.
    pub namespace: Option<String>,
    view: usize,
}

impl<'a> CacheSync<'a> {
    /// Whether discovery has to be asked for anew.
    pub fn needs_discovery(&self) -> bool {
        self.views.iter().any(|view| *view == ANY || self.snapshot.views[*view].kind().is_discovery())
    }

    /// The lists to make, or why no proof can be had. `discovery` is the one that was asked for.
    pub fn lists(&self, discovery: Option<&Discovery>) -> Result<Vec<SyncList<'a>>, ApiError> {
        let Snapshot { views, stores, .. } = self.snapshot;
        if self.views.contains(&ANY) && !discovery.is_some_and(|discovery| views.covers(discovery)) {
            return Err(ApiError::new(409, "Conflict", "a kind has been added since the snapshot"));
        }
        let mut lists = Vec::new();
        for view in self.views.iter().flat_map(|index| views.members(*index)) {
            let (collection, namespaced) = (&views[view].collection, stores[view].namespaced);
            if collection.kind.is_discovery() || (self.namespace.is_some() && namespaced == Some(false)) {
                continue;
            }
            if !views.is_readable(view) {
                return Err(ApiError::new(503, "Unreadable", &format!("{collection} cannot be read now")));
            }
            let namespaces = match self.namespace {
                Some(namespace) => vec![Some(namespace.to_owned())],
                None => views[view].scope.parts(namespaced == Some(true)),
            };
            lists.extend(namespaces.into_iter().map(|namespace| SyncList { collection, namespace, view }));
        }
        Ok(lists)
    }

    /// What the cache must show to be as fresh as this list. The list's own version would be no evidence, since a
    /// quiet watch may take a minute to reach it.
    pub fn expectations(&self, list: &SyncList, listed: &[Object]) -> Vec<Expectation> {
        let expect = |key: &Key, until| Expectation { collection: list.collection.clone(), key: key.clone(), until };
        let store = &self.snapshot.stores[list.view];
        let is_ahead = |object: &&Object| store.get(object.key()).is_none_or(|held| held.version() < object.version());
        let latest = listed.iter().filter(is_ahead).max_by_key(|object| object.version());
        let keys: HashSet<_> = listed.iter().map(Object::key).collect();
        let gone = store.within(list.namespace.as_deref()).filter(|held| !keys.contains(held.key()));
        let gone = gone.map(|held| expect(held.key(), SatisfiedBy::Gone(held.uid().into())));
        gone.chain(latest.map(|object| expect(object.key(), SatisfiedBy::Reached(object.version())))).collect()
    }
}
