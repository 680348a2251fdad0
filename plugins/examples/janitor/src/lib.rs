//! Deletes an object of any kind once the time in its `example.com/expires` annotation has passed.

use serde::Deserialize;
use trimtab_sdk::AnyObject;
use trimtab_sdk::prelude::*;

const EXPIRES: &str = "example.com/expires";
const EXPIRES_FIELD: &str = r#"metadata.annotations["example.com/expires"]"#;

#[derive(Deserialize)]
struct Janitor;

impl Plugin for Janitor {
    fn describe(&self) -> Result<Manifest> {
        // Objects that the filter does not take are never queued, so they cost nothing but their cached metadata.
        let expiring = Controller::of_kind("janitor", Kind::ANY, Fields::Only(&[EXPIRES_FIELD]))
            .filter(Filter::new().field(EXPIRES_FIELD, Is::Present));
        Ok(Manifest::new("janitor", "0.1.0").controller(expiring).may_on(Kind::ANY, None, &[Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(object) = snapshot.target::<AnyObject>()? else { return Ok(()) };
        let Some(text) = object.metadata.annotations.get(EXPIRES) else { return Ok(()) };
        match Time::parse(text) {
            _ if object.metadata.deletion_timestamp.is_some() => {}
            None => _ = plan.warning("InvalidExpiry", format!("{EXPIRES} must be a time such as 2030-01-31T12:00:00Z")),
            Some(expiry) if expiry > snapshot.now() => plan.requeue_after(expiry.since(snapshot.now())),
            // Somebody may have put the time off since the snapshot.
            Some(_) => _ = plan.delete(&object).if_unchanged(),
        }
        Ok(())
    }
}

trimtab_sdk::export!(Janitor);
