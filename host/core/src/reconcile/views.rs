//! A plugin's views as they are now: those that its manifest names, and one for each kind that its wildcard stands for.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Index;

use crate::api::{Discovery, Key, Kind, Scope};
use crate::cache::{Collection, View, fingerprint};

/// The index that stands for all of the wildcard's views at once.
pub(crate) const ANY: usize = usize::MAX;

/// Whether a view can be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Availability {
    Readable,
    /// It is expected to become readable.
    Listing,
    /// Its watch fails.
    Failing,
    /// Discovery does not have its kind.
    Unserved,
}

/// Subscriptions refer to views by index, so a kind keeps its index for as long as it is served.
#[derive(Clone, Debug)]
pub(crate) struct Views {
    slots: Vec<Slot>,
    /// The first this many are named in the manifest.
    named: usize,
    /// The wildcard read, from which the others are made.
    wildcard: Option<View>,
    /// The index of each of those, by group and kind.
    by_resource: HashMap<u64, usize>,
    /// Until there is discovery, nobody knows which optional kinds to watch.
    is_discovered: bool,
}

#[derive(Clone, Debug)]
struct Slot {
    view: View,
    availability: Availability,
    was_readable: bool,
}

impl Slot {
    fn new(view: View) -> Self {
        let availability = if view.follows_discovery() { Availability::Unserved } else { Availability::Listing };
        Self { view, availability, was_readable: false }
    }
}

fn resource(group: &str, kind: &str) -> u64 {
    fingerprint(&(group, kind))
}

impl Index<usize> for Views {
    type Output = View;

    fn index(&self, index: usize) -> &View {
        self.wildcard.as_ref().filter(|_| index == ANY).unwrap_or_else(|| &self.slots[index].view)
    }
}

/// Following the cluster.
impl Views {
    pub fn new(named: &[View], wildcard: Option<View>, needs_discovery: bool) -> Self {
        let slots = named.iter().cloned().map(Slot::new).collect();
        Self { slots, named: named.len(), wildcard, by_resource: HashMap::new(), is_discovered: !needs_discovery }
    }

    /// Lets optional kinds join and leave. Returns the views that were readable and no longer are.
    pub fn follow(&mut self, discovery: &Discovery) -> Vec<usize> {
        let readable: Vec<_> = (0..self.slots.len()).filter(|index| self.is_readable(*index)).collect();
        self.is_discovered = true;
        for Slot { view, availability, .. } in
            self.slots[..self.named].iter_mut().filter(|slot| slot.view.follows_discovery())
        {
            match discovery.resources.get(view.kind()).is_some_and(|resource| resource.is_watchable()) {
                false => *availability = Availability::Unserved,
                true if *availability == Availability::Unserved => *availability = Availability::Listing,
                true => {}
            }
        }
        let kinds: Vec<_> = self.wildcard_kinds(discovery).collect();
        let served: HashSet<_> = kinds.iter().map(|kind| resource(kind.group(), &kind.kind)).collect();
        for (_, index) in self.by_resource.extract_if(|resource, _| !served.contains(resource)) {
            self.slots[index].availability = Availability::Unserved;
        }
        let is_free = |index: &usize| self.slots[*index].availability == Availability::Unserved;
        let mut free: Vec<_> = (self.named..self.slots.len()).filter(is_free).collect();
        for kind in kinds {
            self.place(kind, &mut free);
        }
        readable.into_iter().filter(|index| !self.is_readable(*index)).collect()
    }

    /// Gives a kind a view, unless it has one of this version.
    fn place(&mut self, kind: &Kind, free: &mut Vec<usize>) {
        let (resource, Some(wildcard)) = (resource(kind.group(), &kind.kind), &self.wildcard) else { return };
        let known = self.by_resource.get(&resource).copied();
        if known.is_some_and(|index| self.slots[index].view.kind() == kind) {
            return;
        }
        let view = View { collection: kind.clone().into(), is_optional: true, ..wildcard.clone() };
        let was_readable = known.is_some_and(|index| self.slots[index].was_readable);
        let slot = Slot { view, availability: Availability::Listing, was_readable };
        let index = known.or_else(|| free.pop()).unwrap_or(self.slots.len());
        self.slots.splice(index..self.slots.len().min(index + 1), [slot]);
        self.by_resource.insert(resource, index);
    }

    fn wildcard_kinds<'d>(&self, discovery: &'d Discovery) -> impl Iterator<Item = &'d Kind> + use<'d> {
        let is_cluster_wide = self.wildcard.as_ref().map(|wildcard| wildcard.scope == Scope::Everywhere);
        let kinds = discovery.wildcard_kinds();
        kinds.filter(move |(_, resource)| is_cluster_wide.is_some_and(|it| it || resource.namespaced)).map(|it| it.0)
    }

    /// Whether the wildcard has a view of every kind that it stands for in this discovery.
    pub fn covers(&self, discovery: &Discovery) -> bool {
        self.wildcard_kinds(discovery).all(|kind| self.by_resource.contains_key(&resource(kind.group(), &kind.kind)))
    }

    /// Returns whether the view has been readable before.
    pub fn set_availability(&mut self, index: usize, availability: Availability) -> bool {
        let slot = &mut self.slots[index];
        slot.availability = availability;
        let was_readable = slot.was_readable;
        slot.was_readable |= availability == Availability::Readable;
        was_readable
    }

    pub fn availability(&self, index: usize) -> Availability {
        self.slots[index].availability
    }

    pub fn is_readable(&self, index: usize) -> bool {
        self.availability(index) == Availability::Readable
    }

    pub fn has_required(&self) -> bool {
        self.slots[..self.named].iter().all(|slot| slot.view.is_optional || slot.availability == Availability::Readable)
    }

    /// Whether some optional kind is expected to become readable. Nothing is expected of a member cluster.
    pub fn is_listing(&self) -> bool {
        let is_listing =
            |slot: &Slot| slot.availability == Availability::Listing && slot.view.kind().cluster().is_none();
        !self.is_discovered || self.slots.iter().any(is_listing)
    }
}

/// Finding views.
impl Views {
    /// Every view, by index.
    pub fn all(&self) -> impl Iterator<Item = &View> {
        self.slots.iter().map(|slot| &slot.view)
    }

    /// The views whose kinds are to be watched.
    pub fn served(&self) -> impl Iterator<Item = (usize, &View)> {
        self.all().enumerate().filter(|(index, _)| self.availability(*index) != Availability::Unserved)
    }

    /// The view through which this kind is read.
    pub fn of(&self, kind: &Kind) -> Option<usize> {
        if kind.is_wildcard() {
            return self.has_wildcard().then_some(ANY);
        }
        let named = self.all().take(self.named).position(|view| view.kind() == kind);
        named.or_else(|| self.by_resource.get(&resource(kind.group(), &kind.kind)).copied())
    }

    /// The views of any version of a kind, the wildcard's first.
    pub fn of_resource<'v>(&'v self, group: &'v str, kind: &'v str) -> impl Iterator<Item = usize> + 'v {
        let wildcard = self.has_wildcard().then(|| self.by_resource.get(&resource(group, kind)).copied()).flatten();
        let is_same = move |index: &usize| self[*index].kind().kind == kind && self[*index].kind().group() == group;
        wildcard.into_iter().chain((0..self.named).filter(is_same))
    }

    /// The views of a collection whose kind is served.
    pub fn of_collection<'v>(&'v self, collection: &'v Collection) -> impl Iterator<Item = usize> + 'v {
        let views = self.of_resource(collection.kind.group(), &collection.kind.kind);
        views.filter(move |index| {
            self[*index].collection == *collection && self.availability(*index) != Availability::Unserved
        })
    }

    pub fn has_wildcard(&self) -> bool {
        self.wildcard.is_some()
    }

    /// Whether `index` is this very view, or [`ANY`] and so stands for it.
    pub fn stands_for(&self, index: usize, view: usize) -> bool {
        index == view || (index == ANY && view >= self.named)
    }

    /// The views that an index stands for, readable or not.
    pub fn members(&self, index: usize) -> impl Iterator<Item = usize> {
        let members = if index == ANY { self.named..self.slots.len() } else { index..index + 1 };
        members.filter(move |member| index != ANY || self.availability(*member) != Availability::Unserved)
    }

    /// The readable views that an index stands for.
    pub fn readable(&self, index: usize) -> impl Iterator<Item = usize> {
        self.members(index).filter(|member| self.is_readable(*member))
    }

    /// The view and the object that a controller's key stands for, if the plugin can read that.
    pub fn locate<'k>(&self, target: usize, key: &'k Key) -> Option<(usize, Cow<'k, Key>)> {
        let (view, key) = if target == ANY {
            let (kind, key) = key.split_kind()?;
            let view = *self.by_resource.get(&resource(kind.group(), &kind.kind))?;
            (Some(view).filter(|view| *self[*view].kind() == kind)?, Cow::Owned(key))
        } else {
            (target, Cow::Borrowed(key))
        };
        (self.is_readable(view) && self[view].reaches(&key)).then_some((view, key))
    }
}
