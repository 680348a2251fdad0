//! The ResourceQuota controller as a Trimtab plugin: it keeps the status that admission enforces.

mod baseline;
mod memo;
mod pod;
mod quota;
mod resource_claim;
mod resources;
mod scope;
mod service;
mod status;
mod usage;
mod volume_claim;

use serde::Deserialize;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ApiGroupVersion, ApiResource};

use self::pod::Pod;
use self::quota::ResourceQuota;
use self::resource_claim::ResourceClaim;
use self::service::Service;
use self::volume_claim::PersistentVolumeClaim;

/// Each Pod that starts causes a recount of its whole namespace.
const BATCH: Duration = Duration::from_millis(500);

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ResourceQuotas {
    /// How often each quota is recounted, which frees what admission reserved for a create that then failed. With 0,
    /// only changes cause a recount.
    sync_period_ms: u64,
}

impl Default for ResourceQuotas {
    fn default() -> Self {
        Self { sync_period_ms: 300_000 }
    }
}

impl Plugin for ResourceQuotas {
    fn describe(&self) -> Result<Manifest> {
        let controller = Controller::of::<ResourceQuota>("resourcequota").batch(BATCH);
        let controller = match self.sync_period_ms {
            0 => controller,
            period => controller.every(Duration::from_millis(period)),
        };
        Ok(Manifest::new("resourcequota", env!("CARGO_PKG_VERSION"))
            .controller(controller)
            // Admission writes it before each create, when there is nothing new to count yet.
            .reads_quietly(ResourceQuota::KIND, &["status.used"])
            .may_on(ResourceQuota::KIND, Some("status"), &[Permission::Patch])
            .reads::<Pod>()
            .reads::<Service>()
            .reads::<PersistentVolumeClaim>()
            .reads::<ResourceClaim>()
            .optional(ResourceClaim::KIND)
            .reads::<ApiResource>()
            .reads::<ApiGroupVersion>()
            .reads_kind(Kind::ANY, Fields::Only(&[])))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        match snapshot.target::<ResourceQuota>()? {
            Some(quota) => status::reconcile(&quota, snapshot, plan),
            None => Ok(()),
        }
    }
}

trimtab_sdk::export!(ResourceQuotas);
