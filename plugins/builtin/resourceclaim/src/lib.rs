//! The resource claim controller as a Trimtab plugin. It makes the claims for devices that a Pod asks for by template,
//! and frees a claim's devices once no Pod needs them.

mod claims;
mod objects;
mod pods;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::objects::{Pod, ResourceClaim, ResourceClaimTemplate};

const PODS: &str = "resourceclaim-pods";

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct ResourceClaims;

impl Plugin for ResourceClaims {
    fn describe(&self) -> Result<Manifest> {
        let claiming = Filter::new().field("spec.resourceClaims.name", Is::Present);
        Ok(Manifest::new("resourceclaim", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Pod>(PODS).filter(claiming).event_source("resource_claim"))
            .controller(Controller::of::<ResourceClaim>("resourceclaim-claims"))
            .reads::<ResourceClaimTemplate>()
            .may::<Pod>(&[Permission::Get])
            .may_on(Pod::KIND, Some("status"), &[Permission::Patch])
            .finalizes::<ResourceClaim>()
            .may::<ResourceClaim>(&[Permission::Create, Permission::Delete])
            .may_on(ResourceClaim::KIND, Some("status"), &[Permission::Patch]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        match snapshot.controller().as_str() {
            PODS => pods::reconcile(snapshot, plan),
            _ => claims::reconcile(snapshot, plan),
        }
    }
}

trimtab_sdk::export!(ResourceClaims);
