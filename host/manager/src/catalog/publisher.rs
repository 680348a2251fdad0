//! The definitions of all origins together.

use std::collections::BTreeMap;

use tokio::sync::watch;

use super::definition::{Definition, Origin};

/// What the origins publish.
#[derive(Default)]
pub(crate) struct Catalog {
    pub definitions: BTreeMap<(String, Origin), Definition>,
    /// How many origins have yet to publish for the first time.
    pub pending: usize,
    /// The origins that have plugins, and can no longer tell what becomes of them.
    pub outdated: usize,
}

/// One origin's part of the catalog.
pub struct Publisher {
    catalog: watch::Sender<Catalog>,
    published: Option<Vec<(String, Origin)>>,
    is_outdated: bool,
}

impl Publisher {
    pub(crate) fn new(catalog: &watch::Sender<Catalog>) -> Self {
        catalog.send_modify(|catalog| catalog.pending += 1);
        Self { catalog: catalog.clone(), published: None, is_outdated: false }
    }

    /// Notes that the origin cannot be read. If it has plugins, the host is not ready until it publishes again.
    pub fn fail(&mut self) {
        match &self.published {
            None => self.publish([]),
            Some(published) if published.is_empty() || std::mem::replace(&mut self.is_outdated, true) => {}
            Some(_) => self.catalog.send_modify(|catalog| catalog.outdated += 1),
        }
    }

    /// Replaces what this origin has published.
    pub fn publish(&mut self, definitions: impl IntoIterator<Item = (String, Definition)>) {
        self.catalog.send_modify(|catalog| {
            catalog.pending -= usize::from(self.published.is_none());
            catalog.outdated -= usize::from(std::mem::take(&mut self.is_outdated));
            let published = self.published.get_or_insert_default();
            for key in published.drain(..) {
                catalog.definitions.remove(&key);
            }
            for (name, definition) in definitions {
                let key = (name, definition.origin.clone());
                published.push(key.clone());
                catalog.definitions.insert(key, definition);
            }
        });
    }
}
