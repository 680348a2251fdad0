//! Which writes must wait for which, so that an endpoint reaches its new slice before it leaves its old one.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_sdk::prelude::*;

use crate::slice::{Endpoint, Slice};

/// Few endpoints ever move, so they are followed only after a write has failed. Until then all writes are in order.
pub struct Moves(Option<Followed>);

#[derive(Default)]
struct Followed {
    /// The addresses that each slice holds now.
    held: BTreeMap<String, Vec<String>>,
    /// The write that publishes each address.
    published: BTreeMap<String, Handle>,
}

impl Moves {
    pub fn unfollowed() -> Self {
        Self(None)
    }

    pub fn out_of(slices: &[Slice]) -> Self {
        let mut followed = Followed::default();
        for slice in slices {
            followed.held.insert(slice.name().to_owned(), addresses(&slice.endpoints).cloned().collect());
        }
        Self(Some(followed))
    }

    pub fn note(&mut self, write: Handle, endpoints: &[Endpoint]) {
        if let Some(followed) = &mut self.0 {
            followed.published.extend(addresses(endpoints).map(|address| (address.clone(), write)));
        }
    }

    /// Those of the `earlier` writes that must succeed before this slice is left with the `kept` endpoints.
    pub fn awaited(&self, earlier: &[Handle], slice: &str, kept: &[Endpoint]) -> Vec<Handle> {
        let Some(Followed { held, published }) = &self.0 else { return earlier.to_vec() };
        let mut staying = BTreeSet::new();
        staying.extend(addresses(kept));
        let leaving = held.get(slice).into_iter().flatten().filter(|address| !staying.contains(address));
        let needed: Vec<_> = leaving.filter_map(|address| published.get(address)).collect();
        earlier.iter().copied().filter(|write| needed.contains(&write)).collect()
    }
}

fn addresses<'a>(endpoints: &'a [Endpoint]) -> impl Iterator<Item = &'a String> {
    endpoints.iter().flat_map(|endpoint| &endpoint.addresses)
}
