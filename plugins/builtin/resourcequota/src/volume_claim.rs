//! What a PersistentVolumeClaim uses of a quota.

use serde::Deserialize;
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

use crate::resources::{Resources, amount, larger, number};
use crate::scope::Scope;

/// It is older than `spec.storageClassName`, and still overrides it.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// What a name in a quota measures of claims.
#[derive(Clone, Copy)]
pub struct Measure<'a> {
    /// Only claims of this storage class count.
    class: Option<&'a str>,
    in_bytes: bool,
}

impl<'a> Measure<'a> {
    pub fn named(name: &'a str) -> Option<Self> {
        let by_class = name.split_once(".storageclass.storage.k8s.io/");
        let (class, resource) = by_class.map_or((None, name), |(class, resource)| (Some(class), resource));
        match (class, resource) {
            (_, "requests.storage") => Some(Self { class, in_bytes: true }),
            (_, "persistentvolumeclaims") | (None, "count/persistentvolumeclaims") => {
                Some(Self { class, in_bytes: false })
            }
            _ => None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PersistentVolumeClaim {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

object!(
    PersistentVolumeClaim,
    "v1",
    [
        "metadata.annotations[\"volume.beta.kubernetes.io/storage-class\"]",
        "spec.resources.requests",
        "spec.storageClassName",
        "spec.volumeAttributesClassName",
        "status.allocatedResources",
        "status.currentVolumeAttributesClassName",
        "status.modifyVolumeStatus.targetVolumeAttributesClassName",
    ]
);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    resources: Requirements,
    storage_class_name: String,
    volume_attributes_class_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirements {
    requests: Resources,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Status {
    allocated_resources: Resources,
    current_volume_attributes_class_name: String,
    modify_volume_status: Modification,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Modification {
    target_volume_attributes_class_name: String,
}

impl PersistentVolumeClaim {
    /// While its volume is being modified, a claim is in the scope of each class that it names.
    pub fn is_in(&self, scope: &Scope) -> bool {
        let mut classes = vec![
            self.spec.volume_attributes_class_name.as_str(),
            self.status.current_volume_attributes_class_name.as_str(),
            self.status.modify_volume_status.target_volume_attributes_class_name.as_str(),
        ];
        classes.retain(|class| !class.is_empty());
        let is_taken =
            if classes.is_empty() { scope.takes("") } else { classes.iter().any(|class| scope.takes(class)) };
        scope.scope_name == "VolumeAttributesClass" && is_taken
    }

    pub fn usage(&self, measure: Measure) -> Quantity {
        let class = self.annotation(CLASS_ANNOTATION).unwrap_or(self.spec.storage_class_name.as_str());
        if measure.class.is_some_and(|wanted| wanted != class) {
            number(0)
        } else if measure.in_bytes {
            self.bytes()
        } else {
            number(1)
        }
    }

    fn bytes(&self) -> Quantity {
        let requested = amount(&self.spec.resources.requests, "storage");
        let size = larger(requested, amount(&self.status.allocated_resources, "storage"));
        // A size that is whole already keeps its format.
        larger(size, Quantity::from_units(size.units().try_into().unwrap_or(i64::MAX)))
    }
}
