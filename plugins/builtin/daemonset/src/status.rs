//! A DaemonSet's status, which counts Nodes.

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use crate::fleet::Fleet;
use crate::placement::Fit;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    desired_number_scheduled: usize,
    current_number_scheduled: usize,
    updated_number_scheduled: usize,
    number_misscheduled: usize,
    number_ready: usize,
    number_available: usize,
    number_unavailable: usize,
    pub observed_generation: i64,
    pub collision_count: i32,
}

impl Status {
    /// A Node is judged by the first of its Pods.
    pub fn count(fleet: &Fleet) -> Self {
        let mut status = Self {
            desired_number_scheduled: fleet.wanted(),
            observed_generation: fleet.set.generation(),
            collision_count: fleet.set.status.collision_count,
            ..Self::default()
        };
        for post in fleet.posts.values() {
            match (post.fit, post.pods.first()) {
                (Fit::Gone, _) | (_, None) => {}
                (Fit::Closed | Fit::Barred, Some(_)) => status.number_misscheduled += 1,
                (Fit::Wanted, Some(pod)) => {
                    status.current_number_scheduled += 1;
                    status.updated_number_scheduled += usize::from(fleet.is_updated(pod));
                    status.number_ready += usize::from(pod.status.readiness.is_ready());
                    status.number_available += usize::from(fleet.is_available(pod));
                }
            }
        }
        status.number_unavailable = status.desired_number_scheduled - status.number_available;
        status
    }
}
