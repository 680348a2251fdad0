//! The EndpointSlice mirroring controller as a Trimtab plugin: it copies hand-made Endpoints into EndpointSlices.

mod endpoints;
mod slice;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::endpoints::Endpoints;
use self::slice::{EndpointSlice, LARGEST, SERVICE_NAME};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Service {
    metadata: Meta,
    spec: ServiceSpec,
}

object!(Service, "v1", ["spec.selector"]);

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceSpec {
    selector: Labels,
}

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Mirroring {
    /// The first change of Endpoints is written at once; later ones within this period are folded.
    batch_ms: u32,
    max_endpoints_per_subset: usize,
}

impl Default for Mirroring {
    fn default() -> Self {
        Self { batch_ms: 0, max_endpoints_per_subset: LARGEST }
    }
}

impl Plugin for Mirroring {
    fn describe(&self) -> Result<Manifest> {
        let most = self.max_endpoints_per_subset;
        if !(1..=LARGEST).contains(&most) {
            return Err(Error::terminal(format!("maxEndpointsPerSubset is {most}; choose from 1 to {LARGEST}")));
        }
        let controller = Controller::of::<Endpoints>("endpointslice-mirroring")
            .wake_by(WakeBy::label_of::<EndpointSlice>(SERVICE_NAME).filter(slice::mirrored()))
            .batch(Duration::from_millis(self.batch_ms.into()))
            .event_source("endpoint-slice-mirroring-controller");
        Ok(Manifest::new("endpointslice-mirroring", env!("CARGO_PKG_VERSION"))
            .controller(controller)
            .reads::<Service>()
            .may::<EndpointSlice>(&[Permission::Create, Permission::Patch, Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let key = snapshot.key();
        let Some(namespace) = key.namespace.as_deref() else { return Ok(()) };
        let query = Query::in_namespace(namespace).label(SERVICE_NAME, Is::equal(&key.name)).filter(slice::mirrored());
        let mut held: Vec<EndpointSlice> = snapshot.select(query)?;

        // Most Services have a selector, and their Endpoints need not even be parsed.
        let service = snapshot.get::<Service>(Some(namespace), &key.name)?;
        let endpoints = match service {
            Some(service) if service.spec.selector.is_empty() => snapshot.target::<Endpoints>()?,
            _ => None,
        };
        let mut writes = Vec::new();
        if let Some(endpoints) = endpoints.filter(Endpoints::is_mirrored) {
            let (wanted, warnings) = endpoints.contents(self.max_endpoints_per_subset);
            writes = slice::publish(plan, &endpoints, wanted, &mut held);
            if !writes.is_empty() || snapshot.memo::<Vec<String>>().unwrap_or_default().len() != warnings.len() {
                warnings.iter().for_each(|(reason, message)| _ = plan.warning(*reason, message));
                plan.remember(Vec::from_iter(warnings.iter().map(|(reason, _)| reason)));
            }
        }
        // Only once their endpoints are in other slices.
        for leftover in &held {
            plan.delete(leftover).after(writes.iter().copied());
        }
        Ok(())
    }
}

trimtab_sdk::export!(Mirroring);
