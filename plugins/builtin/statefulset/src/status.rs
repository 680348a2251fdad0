//! A StatefulSet's status.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use crate::history::History;
use crate::objects::{Pod, StatefulSet};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub observed_generation: i64,
    replicas: usize,
    ready_replicas: usize,
    available_replicas: usize,
    current_replicas: usize,
    updated_replicas: usize,
    pub current_revision: String,
    pub update_revision: String,
    pub collision_count: Option<i32>,
}

pub fn count(set: &StatefulSet, history: &History, pods: &BTreeMap<u64, &Pod>, now: Time) -> Status {
    let count = |test: &dyn Fn(&Pod) -> bool| pods.values().filter(|pod| test(pod)).count();
    let is_of = |pod: &Pod, revision: &str| !pod.is_deleting() && pod.revision() == revision;
    let update = history.update().name();
    // Pods that are to be scaled away cannot stand in for those that stay.
    let is_complete =
        set.ordinals().all(|ordinal| pods.get(&ordinal).is_some_and(|pod| is_of(pod, update) && pod.is_ready()));
    let current = if is_complete { update } else { history.current().name() };
    Status {
        observed_generation: set.generation(),
        replicas: pods.len(),
        ready_replicas: count(&Pod::is_ready),
        available_replicas: count(&|pod| pod.available_at(set).is_some_and(|at| at <= now)),
        current_replicas: count(&|pod| is_of(pod, current)),
        updated_replicas: count(&|pod| is_of(pod, update)),
        current_revision: current.to_owned(),
        update_revision: update.to_owned(),
        collision_count: Some(history.collisions),
    }
}
