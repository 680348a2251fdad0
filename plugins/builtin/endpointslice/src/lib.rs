//! The EndpointSlice controller as a Trimtab plugin.
//!
//! For each address family, the Service's Pods become `members`, `packing` fits them into the slices
//! that exist, `hints` adds routing hints, and `publish` writes the slices that have changed.

mod balance;
mod hints;
mod members;
mod moves;
mod news;
mod nodes;
mod packing;
mod publish;
mod slice;

use serde::Deserialize;
use trimtab_plugin_common::failures::Failures;
use trimtab_plugin_common::service::{Backend, Service, read_host_addresses};
use trimtab_plugin_common::trigger_time::TriggerTime;
use trimtab_plugin_common::turns::Turns;
use trimtab_sdk::prelude::*;

use self::hints::Routing;
use self::members::Members;
use self::moves::Moves;
use self::news::{Memo, News};
use self::nodes::{Node, Zones};
use self::publish::Changes;
use self::slice::Slice;

/// The API server takes no larger slice.
const LARGEST_SLICE: usize = 1000;

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct EndpointSlices {
    /// A Service's first change is written at once; later ones within this period are folded.
    batch_ms: u32,
    /// Whether a Service may ask for its Pods' host IPs and host ports.
    host_addresses: bool,
    /// Slices are filled up to this size. Those that are already larger stay so.
    max_endpoints_per_slice: usize,
}

impl Default for EndpointSlices {
    fn default() -> Self {
        Self { batch_ms: 0, host_addresses: false, max_endpoints_per_slice: 100 }
    }
}

impl Plugin for EndpointSlices {
    fn describe(&self) -> Result<Manifest> {
        let size = self.max_endpoints_per_slice;
        if !(1..=LARGEST_SLICE).contains(&size) {
            return Err(Error::terminal(format!("maxEndpointsPerSlice is {size}; choose from 1 to {LARGEST_SLICE}")));
        }
        let controller = Controller::of::<Service>("endpointslice")
            .batch(Duration::from_millis(self.batch_ms.into()))
            .event_source("endpoint-slice-controller");
        Ok(read_host_addresses(Manifest::new("endpointslice", env!("CARGO_PKG_VERSION")), self.host_addresses)
            .controller(controller)
            .reads_fields::<Service>(hints::SERVICE_FIELDS)
            .reads::<Backend>()
            .reads::<Node>()
            .reads::<Slice>()
            .may::<Slice>(&[Permission::Create, Permission::Patch, Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        // The garbage collector removes the slices of a Service that is gone.
        let Some(service) = snapshot.target::<Service>()? else { return Ok(()) };
        let Some(pods) = service.backends(snapshot)? else { return Ok(()) };
        let zones = Zones::of_nodes_under(snapshot, &pods)?;
        let routing = Routing::of(snapshot, &service)?;
        let labels = slice::labels_for(&service);
        let mut held = slice::held_for(snapshot, &service)?;
        let moves = if Failures::previous(snapshot)?.is_empty() { Moves::unfollowed() } else { Moves::out_of(&held) };
        let remembered = snapshot.memo_bytes();
        let before = Memo::read(&remembered);
        let denied = before.as_ref().map(|memo| memo.denials.clone()).unwrap_or_default();
        let mut turns = Turns::resume(snapshot, &denied)?;

        let (mut changes, mut news) = (Changes::default(), Vec::new());
        for &family in &service.spec.ip_families {
            let own = held.extract_if(.., |slice| slice.address_type == family.name() && slice.belongs_to(&service));
            let members = Members::of(&service, family, &pods, &zones);
            news.extend(members.stranded.first().map(|pod| News::node_is_missing(&service, pod)));
            let mut packed =
                packing::pack(members.by_ports, own.collect(), &labels, self.max_endpoints_per_slice, &turns);
            news.extend(routing.hint(&mut packed.drafts).map(|result| News::of_balancing(result, family)));
            changes.add(family, packed);
        }
        changes.remove(held);

        let trigger = TriggerTime::observe(before.as_ref().map_or(&[], |memo| memo.trigger), &service, &pods);
        let writes = changes.publish(plan, &service, &labels, trigger.time, moves, &mut turns);
        news::announce(plan, &news, before.as_ref(), &writes);
        let denials = turns.finish(plan);
        if denials != denied {
            // Unlike the rest of the memo, these matter just when the writes fail.
            plan.remember_bytes(Memo { denials: denials.clone(), ..before.unwrap_or_default() }.write()?);
        }
        let memo = Memo { news, denials, trigger: &trigger.memo }.write()?;
        if memo != remembered {
            plan.remember_bytes(memo).after(writes);
        }
        Ok(())
    }
}

trimtab_sdk::export!(EndpointSlices);
