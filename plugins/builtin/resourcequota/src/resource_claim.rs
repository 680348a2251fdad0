//! What a ResourceClaim uses of a quota.

use serde::Deserialize;
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

/// The most devices that one claim can be allocated.
const ALL_DEVICES: i64 = 32;

/// The device class that a name in a quota limits, if any.
pub fn device_class(name: &str) -> Option<&str> {
    name.strip_suffix(".deviceclass.resource.k8s.io/devices")
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceClaim {
    metadata: Meta,
    spec: Spec,
}

object!(ResourceClaim, "resource.k8s.io/v1", ["spec.devices.requests"]);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    devices: Devices,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Devices {
    requests: Vec<Request>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Request {
    exactly: Option<Alternative>,
    first_available: Vec<Alternative>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Alternative {
    allocation_mode: String,
    count: i64,
    device_class_name: String,
}

impl ResourceClaim {
    /// The most devices of this class that it may be given.
    pub fn devices(&self, class: &str) -> Quantity {
        self.spec.devices.requests.iter().map(|request| Quantity::from_units(request.devices(class))).sum()
    }
}

impl Request {
    fn devices(&self, class: &str) -> i64 {
        let alternatives = self.exactly.iter().chain(&self.first_available);
        let of_class = alternatives.filter(|alternative| alternative.device_class_name == class);
        of_class.map(Alternative::devices).max().unwrap_or(0)
    }
}

impl Alternative {
    fn devices(&self) -> i64 {
        match self.allocation_mode.as_str() {
            "ExactCount" => self.count,
            "All" => ALL_DEVICES,
            _ => 0,
        }
    }
}
