//! Hints, which tell proxies whose traffic an endpoint should get.

use std::collections::BTreeMap;

use trimtab_plugin_common::service::Service;
use trimtab_sdk::prelude::*;

use crate::packing::Draft;
use crate::slice::{Endpoint, Hints};
use crate::{balance, nodes};

const MODE: &str = "service.kubernetes.io/topology-mode";
const OLD_MODE: &str = "service.kubernetes.io/topology-aware-hints";

/// What [`Routing::of`] reads.
pub const SERVICE_FIELDS: &[&str] = &[
    "spec.trafficDistribution",
    r#"metadata.annotations["service.kubernetes.io/topology-mode"]"#,
    r#"metadata.annotations["service.kubernetes.io/topology-aware-hints"]"#,
];

/// How a Service wants its traffic routed.
pub enum Routing {
    Anywhere,
    SameZone,
    SameNode,
    /// In proportion to these shares of the zones, if they are known.
    Auto(Option<BTreeMap<String, f64>>),
}

impl Routing {
    pub fn of(snapshot: &Snapshot, service: &Service) -> Result<Self> {
        let mode = service.annotation(OLD_MODE).or(service.annotation(MODE));
        Ok(match (mode, service.spec.traffic_distribution.as_str()) {
            (Some("Auto" | "auto"), _) => Self::Auto(nodes::zone_shares(snapshot)?),
            (_, "PreferClose" | "PreferSameZone") => Self::SameZone,
            (_, "PreferSameNode") => Self::SameNode,
            _ => Self::Anywhere,
        })
    }

    /// Sets the hints of one family's slices. For `Auto`, tells whether it could, or why not.
    pub fn hint(&self, drafts: &mut [Draft]) -> Option<Result<(), String>> {
        match self {
            Self::Anywhere => set(drafts, |_| None),
            Self::SameZone => set(drafts, |endpoint| Hints::new(&endpoint.zone, "")),
            Self::SameNode => set(drafts, |endpoint| Hints::new(&endpoint.zone, &endpoint.node_name)),
            Self::Auto(shares) => {
                let (mut zones, result) = match balance::assign(shares.as_ref(), drafts) {
                    Ok(zones) => (zones.into_iter(), Ok(())),
                    Err(why) => (Vec::new().into_iter(), Err(why)),
                };
                set(drafts, |_| Hints::new(&zones.next()?, ""));
                return Some(result);
            }
        }
        None
    }
}

/// Gives each ready endpoint its hints, in order, and the others none.
fn set(drafts: &mut [Draft], mut hints_of: impl FnMut(&Endpoint) -> Option<Hints>) {
    for draft in drafts {
        for endpoint in &mut draft.endpoints {
            let hints = if endpoint.is_ready() { hints_of(endpoint) } else { None };
            draft.changed |= endpoint.hints != hints;
            endpoint.hints = hints;
        }
    }
}
