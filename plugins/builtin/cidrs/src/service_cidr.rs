//! Keeps a range of Service addresses for as long as one of them is in use.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use trimtab_plugin_common::live;
use trimtab_sdk::prelude::*;

const FINALIZER: &str = "networking.k8s.io/service-cidr-finalizer";
/// For every API server to stop allocating from a range that is being deleted.
const GRACE: Duration = Duration::from_secs(10);
const IN_USE: &str =
    "There are still IPAddresses referencing the ServiceCIDR, please remove them or create a new ServiceCIDR";

#[derive(Default, Deserialize)]
#[serde(default)]
#[allow(clippy::upper_case_acronyms, reason = "named as the kind is")]
struct ServiceCIDR {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

object!(ServiceCIDR, "networking.k8s.io/v1", ["spec.cidrs"]);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    cidrs: Vec<IpNet>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Conditions,
}

/// Its name is the address.
#[derive(Deserialize)]
struct IPAddress {
    metadata: Meta,
}

object!(IPAddress, "networking.k8s.io/v1", []);

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServiceCidr {}

impl Plugin for ServiceCidr {
    fn describe(&self) -> Result<Manifest> {
        let allocated = Filter::new().label("ipaddress.kubernetes.io/managed-by", Is::equal("ipallocator.k8s.io"));
        Ok(Manifest::new("service-cidr", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<ServiceCIDR>("service-cidr"))
            .finalizes::<ServiceCIDR>()
            .writes_status::<ServiceCIDR>()
            .selecting(IPAddress::KIND, allocated))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(range) = snapshot.target::<ServiceCIDR>()? else { return Ok(()) };
        let report = |ready: Condition, plan: &mut Plan| {
            let mut status = range.status.clone();
            status.conditions.set(ready, snapshot.now());
            plan.set_status(&range, &range.status, &status);
        };
        let Some(deleted) = range.metadata.deletion_timestamp else {
            plan.add_finalizer(&range, FINALIZER);
            report(Condition::new("Ready", true, "", "Kubernetes Service CIDR is ready"), plan);
            return Ok(());
        };
        if !range.has_finalizer(FINALIZER) {
            return Ok(());
        }
        // One that is being deleted too is no place for the addresses.
        let mut others = snapshot.select::<ServiceCIDR>(Query::everywhere())?;
        others.retain(|other| !other.is_deleting());
        let addresses = snapshot.select::<IPAddress>(Query::everywhere())?;
        let mut addresses = addresses.iter().filter_map(|address| address.name().parse().ok());
        let left = (deleted + GRACE).since(snapshot.now());
        if addresses.any(|address| range.holds(address) && !others.iter().any(|other| other.holds(address))) {
            report(Condition::new("Ready", false, "Terminating", IN_USE), plan);
        } else if !left.is_zero() {
            plan.requeue_after(left);
        } else if live::is_fresh(snapshot, plan, &[IPAddress::KIND, ServiceCIDR::KIND], None)? {
            plan.remove_finalizer(&range, FINALIZER);
        }
        Ok(())
    }
}

impl ServiceCIDR {
    /// No Service gets a range's first address, nor the last of an IPv4 range.
    fn holds(&self, address: IpAddr) -> bool {
        self.spec.cidrs.iter().any(|range| {
            range.contains(&address)
                && address != range.network()
                && (address.is_ipv6() || address != range.broadcast())
        })
    }
}
