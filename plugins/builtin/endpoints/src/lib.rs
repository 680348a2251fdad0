//! The Endpoints controller as a Trimtab plugin.

mod capacity;
mod subsets;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_plugin_common::service::{Backend, HEADLESS_LABEL, Service, read_host_addresses};
use trimtab_plugin_common::trigger_time::{self, TriggerTime};
use trimtab_sdk::merge_diff;
use trimtab_sdk::prelude::*;

use self::subsets::Subset;

const SOURCE: &str = "endpoint-controller";
const MANAGED_BY: &str = "endpoints.kubernetes.io/managed-by";
const OVER_CAPACITY: &str = "endpoints.kubernetes.io/over-capacity";
/// Endpoints with this field are old-style leader locks, which never have a Service.
const LEADER_FIELD: &str = r#"metadata.annotations["control-plane.alpha.kubernetes.io/leader"]"#;

/// The plugin and its configuration.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ServiceEndpoints {
    /// A Service's first change is written at once; later ones within this period are folded.
    batch_ms: u32,
    /// Whether a Service may ask for its Pods' host IPs and host ports.
    host_addresses: bool,
}

#[derive(Deserialize)]
struct Endpoints<'a> {
    metadata: Meta,
    #[serde(default, borrow)]
    subsets: Vec<Subset<'a>>,
}

impl Object for Endpoints<'_> {
    const KIND: Kind = Kind::new("v1", "Endpoints");
    const FIELDS: Fields = Fields::Only(&[
        "subsets",
        r#"metadata.annotations["endpoints.kubernetes.io/over-capacity"]"#,
        trigger_time::FIELD,
        LEADER_FIELD,
    ]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

/// The body of a create, or of a merge patch, which leaves other people's metadata alone.
#[derive(Serialize)]
struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Value>,
    subsets: Vec<Subset<'a>>,
}

impl Plugin for ServiceEndpoints {
    fn describe(&self) -> Result<Manifest> {
        // Only at the start: later, Endpoints may well be created before their Service.
        let leftovers =
            WakeBy::name_of::<Endpoints>().filter(Filter::new().field(LEADER_FIELD, Is::Absent)).at_start_only();
        let batch = Duration::from_millis(self.batch_ms.into());
        Ok(read_host_addresses(Manifest::new("endpoints", env!("CARGO_PKG_VERSION")), self.host_addresses)
            .controller(Controller::of::<Service>("endpoints").wake_by(leftovers).batch(batch).event_source(SOURCE))
            .reads::<Backend>()
            .may::<Service>(&[Permission::Get])
            .may::<Endpoints>(&[Permission::Create, Permission::Patch, Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let key = snapshot.key();
        let held = || snapshot.get::<Endpoints>(key.namespace.as_deref(), &key.name);
        let Some(service) = snapshot.target::<Service>()? else {
            if let Some(leftover) = held()? {
                // The cache may not show a new Service yet, and hand-written Endpoints cannot be rebuilt.
                let gone =
                    plan.confirm_absent(ObjectRef::to::<Service>(leftover.namespace(), leftover.name())).handle();
                plan.delete(&leftover).after(gone);
            }
            return Ok(());
        };
        let Some(pods) = service.backends(snapshot)? else { return Ok(()) };
        let memo = snapshot.memo_bytes();
        let trigger = TriggerTime::observe(&memo, &service, &pods);
        let write = publish(plan, &service, subsets::pack(&service, &pods), held()?, trigger.time);
        if trigger.memo != memo {
            plan.remember_bytes(trigger.memo).after(write);
        }
        Ok(())
    }
}

trimtab_sdk::export!(ServiceEndpoints);

/// Writes the Endpoints, unless they already say this.
fn publish(
    plan: &mut Plan,
    service: &Service,
    mut subsets: Vec<Subset>,
    mut held: Option<Endpoints>,
    trigger: Option<Time>,
) -> Option<Handle> {
    let mut labels = service.inherited_labels();
    labels.insert(MANAGED_BY.to_owned(), SOURCE.to_owned());
    if let Some(held) = &mut held {
        subsets::normalise(&mut held.subsets);
        if is_current(held, &subsets, &labels) {
            return None;
        }
    }

    let mut annotations = Labels::new();
    annotations.extend(trigger.map(|time| (trigger_time::ANNOTATION.to_owned(), time.to_string())));
    if capacity::is_exceeded(&subsets) {
        capacity::truncate(&mut subsets);
        annotations.insert(OVER_CAPACITY.to_owned(), "truncated".to_owned());
    }
    let metadata = json!({"labels": labels, "annotations": annotations});
    let place = ObjectRef::to::<Endpoints>(service.namespace(), service.name());
    let failure =
        |reason, what| Notice::new(reason, format!("Failed to {what} {}: {{error}}", place.key)).about_object();
    let step = match held {
        None => plan
            .create(place.clone(), Body { metadata: Some(metadata), subsets })
            .tolerate_reason("NamespaceTerminating")
            .on_failure(failure("FailedToCreateEndpoint", "create endpoint for service")),
        Some(Endpoints { metadata: mut old, .. }) => {
            old.annotations.retain(|key, _| [OVER_CAPACITY, trigger_time::ANNOTATION].contains(&key.as_str()));
            let metadata = merge_diff(&json!({"labels": old.labels, "annotations": old.annotations}), &metadata);
            plan.merge_patch(place.clone(), Body { metadata, subsets })
                .tolerate(404)
                .on_failure(failure("FailedToUpdateEndpoint", "update endpoint"))
        }
    };
    Some(step.handle())
}

/// Neither the trigger time nor the headless label is a reason to write.
fn is_current(held: &Endpoints, subsets: &[Subset], labels: &Labels) -> bool {
    let examined = |(key, _): &(&String, &String)| *key != HEADLESS_LABEL;
    held.labels().iter().filter(examined).eq(labels.iter().filter(examined))
        && match held.annotation(OVER_CAPACITY) {
            None => !capacity::is_exceeded(subsets) && held.subsets == subsets,
            Some(mark) => {
                mark == "truncated" && capacity::is_exceeded(subsets) && capacity::is_truncation(&held.subsets, subsets)
            }
        }
}
