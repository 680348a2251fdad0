//! The ReplicaSet controller with a planted fault, which the differential suite must find: it never scales down.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::replicas::{self, Flavour};
use trimtab_sdk::prelude::*;

#[derive(Deserialize)]
struct NeverShrinks;

impl Flavour for NeverShrinks {
    const KIND: Kind = Kind::new("apps/v1", "ReplicaSet");
    const SPREADS: bool = true;
    const COUNTS_TERMINATING: bool = true;
    type Selector = Selector;
}

impl Plugin for NeverShrinks {
    fn describe(&self) -> Result<Manifest> {
        Ok(replicas::declare::<Self>(Manifest::new("broken", "0.0.0"), "replicaset", "replicaset-controller"))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let set: Value = snapshot.target()?.unwrap_or_default();
        if set["spec"]["replicas"].as_u64() < set["status"]["replicas"].as_u64() {
            return Ok(());
        }
        replicas::reconcile::<Self>(snapshot, plan)
    }
}

trimtab_sdk::export!(NeverShrinks);
