//! Gives every Namespace the account `default`, without which admission refuses most Pods.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use crate::objects::{Namespace, ServiceAccount, create_in, named};

const NAME: &str = "default";

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DefaultAccount {}

impl Plugin for DefaultAccount {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("serviceaccount", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Namespace>("serviceaccount"))
            .selecting(ServiceAccount::KIND, named(NAME))
            .may::<ServiceAccount>(&[Permission::Create]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        if let Some(namespace) = snapshot.target::<Namespace>()?.filter(|namespace| !namespace.is_deleting())
            && snapshot.get::<ServiceAccount>(Some(namespace.name()), NAME)?.is_none()
        {
            create_in::<ServiceAccount>(&namespace, NAME, json!({}), plan);
        }
        Ok(())
    }
}
