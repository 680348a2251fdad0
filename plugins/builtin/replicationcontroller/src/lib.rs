//! The ReplicationController controller as a Trimtab plugin. Its logic is [`trimtab_plugin_common::replicas`].

use serde::Deserialize;
use trimtab_plugin_common::replicas::{self, Flavour};
use trimtab_sdk::prelude::*;

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct ReplicationControllers;

impl Flavour for ReplicationControllers {
    const KIND: Kind = Kind::new("v1", "ReplicationController");
    const SPREADS: bool = false;
    const COUNTS_TERMINATING: bool = false;
    type Selector = Labels;
}

impl Plugin for ReplicationControllers {
    fn describe(&self) -> Result<Manifest> {
        let manifest = Manifest::new("replicationcontroller", env!("CARGO_PKG_VERSION"));
        Ok(replicas::declare::<Self>(manifest, "replicationcontroller", "replication-controller"))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        replicas::reconcile::<Self>(snapshot, plan)
    }
}

trimtab_sdk::export!(ReplicationControllers);
