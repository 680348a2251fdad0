//! The garbage collector as a Trimtab plugin: it deletes objects whose owners are gone, and finishes foreground and
//! orphaning deletions.

mod dependent;
mod owner;
mod references;

use serde::Deserialize;
use trimtab_sdk::AnyObject;
use trimtab_sdk::prelude::*;

use self::references::{FOREGROUND, ORPHAN};

const DEPENDENTS: &str = "garbage-collector-dependents";
const OWNERS: &str = "garbage-collector-owners";

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct GarbageCollector;

impl Plugin for GarbageCollector {
    fn describe(&self) -> Result<Manifest> {
        let controller = |name| {
            Controller::of_kind(name, Kind::ANY, Fields::Only(&["metadata.finalizers"]))
                .event_source("garbage-collector-controller")
        };
        let staying = Filter::new().field("metadata.deletionTimestamp", Is::Absent);
        let waiting = Filter::new()
            .field("metadata.deletionTimestamp", Is::Present)
            .field("metadata.finalizers", Is::one_of([FOREGROUND, ORPHAN]));
        Ok(Manifest::new("garbage-collector", env!("CARGO_PKG_VERSION"))
            .controller(controller(DEPENDENTS).filter(staying).dangling_owners())
            .controller(controller(OWNERS).filter(waiting).retry(Duration::from_millis(5), Duration::from_secs(15)))
            .reads::<trimtab_sdk::ApiResource>()
            .may_on(Kind::ANY, None, &[Permission::Get, Permission::Patch, Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(object) = snapshot.target::<AnyObject>()? else { return Ok(()) };
        match (snapshot.controller().as_str(), object.metadata.deletion_timestamp) {
            (DEPENDENTS, None) => dependent::reconcile(&object, snapshot, plan),
            (OWNERS, Some(_)) => owner::reconcile(&object, snapshot, plan),
            _ => Ok(()),
        }
    }
}

trimtab_sdk::export!(GarbageCollector);
