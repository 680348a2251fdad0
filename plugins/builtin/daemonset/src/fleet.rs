//! A DaemonSet's Nodes, each with its Pods.

use std::collections::{BTreeMap, BTreeSet};

use trimtab_plugin_common::turns::Turns;
use trimtab_sdk::prelude::*;

use crate::history::History;
use crate::objects::{DaemonSet, Node, Pod};
use crate::placement::{Fit, Placement};

/// All that the decisions about Pods rest on.
pub struct Fleet<'a> {
    pub set: &'a DaemonSet,
    pub now: Time,
    /// By the Node's name.
    pub posts: BTreeMap<String, Post<'a>>,
    history: &'a History,
}

/// A Node that should have a Pod, or has one.
pub struct Post<'a> {
    pub fit: Fit,
    /// Scheduled ones first, then the oldest. One that has ended and is being deleted holds no place.
    pub pods: Vec<&'a Pod>,
}

/// What to do to the Pods.
#[derive(Default)]
pub struct Changes<'a> {
    pub create_on: Vec<&'a str>,
    pub delete: Vec<&'a Pod>,
}

impl Changes<'_> {
    /// Whether there are none but those that were denied.
    pub fn are_all_denied(&self, turns: &Turns) -> bool {
        self.create_on.iter().copied().chain(self.delete.iter().map(|pod| pod.name())).all(|name| turns.is_denied(name))
    }

    /// Adds those that it lacks.
    pub fn include(&mut self, more: Self) {
        let (mut nodes, mut pods) = (BTreeSet::new(), BTreeSet::new());
        nodes.extend(self.create_on.iter().copied());
        pods.extend(self.delete.iter().copied().map(Pod::name));
        self.create_on.extend(more.create_on.into_iter().filter(|node| !nodes.contains(node)));
        self.delete.extend(more.delete.into_iter().filter(|pod| !pods.contains(pod.name())));
    }
}

impl<'a> Fleet<'a> {
    /// Reads the Nodes that the node selector takes and those that have Pods, so no other wakes the DaemonSet.
    pub fn survey(snapshot: &Snapshot, set: &'a DaemonSet, history: &'a History, pods: &'a [Pod]) -> Result<Self> {
        let placement = Placement::of(&set.spec.template)?;
        let selected =
            snapshot.select::<Node>(Query::everywhere().matching(&placement.node_selector.clone().into()))?;
        let post = |fit| Post { fit, pods: Vec::new() };
        let mut posts: BTreeMap<_, _> =
            selected.iter().map(|node| (node.name().to_owned(), post(placement.fit(node)))).collect();

        let mut pods: Vec<&Pod> =
            pods.iter().filter(|pod| !(pod.status.phase.is_terminal() && pod.is_deleting())).collect();
        pods.sort_by_key(|pod| (!pod.is_scheduled(), pod.metadata.creation_timestamp, pod.name()));
        for pod in pods {
            let Some(name) = pod.node() else { continue };
            if let Some(post) = posts.get_mut(name) {
                post.pods.push(pod);
            } else {
                let fit = snapshot.get::<Node>(None, name)?.map_or(Fit::Gone, |node| placement.fit(&node));
                posts.insert(name.to_owned(), Post { fit, pods: vec![pod] });
            }
        }
        posts.retain(|_, post| post.fit == Fit::Wanted || !post.pods.is_empty());
        Ok(Self { set, now: snapshot.now(), posts, history })
    }

    /// How many Nodes should have a Pod.
    pub fn wanted(&self) -> usize {
        self.posts.values().filter(|post| post.fit == Fit::Wanted).count()
    }

    /// Whether the Pod was made from today's template.
    pub fn is_updated(&self, pod: &Pod) -> bool {
        self.history.is_current(self.set, pod)
    }

    pub fn is_available(&self, pod: &Pod) -> bool {
        self.available_at(pod).is_some_and(|at| at <= self.now)
    }

    /// How long until the next Pod has been ready for long enough.
    pub fn until_next_available(&self) -> Option<Duration> {
        let times = self.posts.values().flat_map(|post| &post.pods).filter_map(|pod| self.available_at(pod));
        times.filter(|at| *at > self.now).min().map(|at| at.since(self.now))
    }

    fn available_at(&self, pod: &Pod) -> Option<Time> {
        pod.status.readiness.available_at(Duration::from_secs(self.set.spec.min_ready_seconds.into()))
    }
}

impl<'a> Post<'a> {
    /// Its Pods that are not being deleted.
    pub fn staying(&self) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().copied().filter(|pod| !pod.is_deleting())
    }
}
