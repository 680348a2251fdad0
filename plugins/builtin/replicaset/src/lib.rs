//! The ReplicaSet controller as a Trimtab plugin. Its logic is [`trimtab_plugin_common::replicas`].

use serde::Deserialize;
use trimtab_plugin_common::replicas::{self, Flavour};
use trimtab_sdk::prelude::*;

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct ReplicaSets;

impl Flavour for ReplicaSets {
    const KIND: Kind = Kind::new("apps/v1", "ReplicaSet");
    const SPREADS: bool = true;
    const COUNTS_TERMINATING: bool = true;
    type Selector = Selector;
}

impl Plugin for ReplicaSets {
    fn describe(&self) -> Result<Manifest> {
        let manifest = Manifest::new("replicaset", env!("CARGO_PKG_VERSION"));
        Ok(replicas::declare::<Self>(manifest, "replicaset", "replicaset-controller"))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        replicas::reconcile::<Self>(snapshot, plan)
    }
}

trimtab_sdk::export!(ReplicaSets);
