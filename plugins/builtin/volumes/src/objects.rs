//! Volumes and their claims. Each plugin declares the fields that it needs, and the others are empty.

use serde::Deserialize;
use serde_json::{Map, Value};
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

use crate::source::Source;

/// Overrides `storageClassName`.
const BETA_CLASS: &str = "volume.beta.kubernetes.io/storage-class";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PersistentVolume {
    metadata: Meta,
    pub spec: VolumeSpec,
    pub status: VolumeStatus,
}

object!(PersistentVolume, "v1", []);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct VolumeSpec {
    pub access_modes: Vec<String>,
    pub capacity: Value,
    pub claim_ref: Option<ClaimRef>,
    pub persistent_volume_reclaim_policy: String,
    storage_class_name: String,
    pub volume_attributes_class_name: String,
    pub volume_mode: String,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClaimRef {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VolumeStatus {
    pub phase: String,
}

impl PersistentVolume {
    pub fn class(&self) -> &str {
        self.annotation(BETA_CLASS).unwrap_or(&self.spec.storage_class_name)
    }

    /// Whether it is bound to this claim, or kept for one of its name.
    pub fn is_for(&self, claim: &PersistentVolumeClaim) -> bool {
        self.spec.claim_ref.as_ref().is_some_and(|ClaimRef { namespace, name, uid }| {
            (Some(&**namespace), &**name) == (claim.namespace(), claim.name()) && (uid.is_empty() || uid == claim.uid())
        })
    }

    /// The claim that it names, unless no claim could have that name.
    pub fn claim_place(&self) -> Option<ObjectRef> {
        let ClaimRef { namespace, name, .. } = self.spec.claim_ref.as_ref()?;
        Some(ObjectRef::to::<PersistentVolumeClaim>(Some(namespace), name)).filter(ObjectRef::is_addressable)
    }

    /// That claim, if the cache has that very one.
    pub fn claim(&self, snapshot: &Snapshot) -> Result<Option<PersistentVolumeClaim>> {
        let claim = self.claim_place().map(|place| snapshot.get_as(place)).transpose()?.flatten();
        Ok(claim.filter(|claim| self.is_for(claim)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PersistentVolumeClaim {
    metadata: Meta,
    pub spec: ClaimSpec,
    pub status: ClaimStatus,
}

object!(PersistentVolumeClaim, "v1", []);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClaimSpec {
    pub access_modes: Vec<String>,
    pub resources: Value,
    pub selector: Selector,
    storage_class_name: Option<String>,
    pub volume_attributes_class_name: String,
    pub volume_mode: String,
    pub volume_name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClaimStatus {
    pub phase: String,
    pub access_modes: Vec<String>,
    pub capacity: Value,
}

impl PersistentVolumeClaim {
    /// Absent if it names none, which is not the same as the empty one.
    pub fn class(&self) -> Option<&str> {
        self.annotation(BETA_CLASS).or(self.spec.storage_class_name.as_deref())
    }

    pub fn request(&self) -> Quantity {
        storage(&self.spec.resources["requests"])
    }

    /// The volume that it names, if the cache has one of that name.
    pub fn volume(&self, snapshot: &Snapshot) -> Result<Option<PersistentVolume>> {
        if self.spec.volume_name.is_empty() { Ok(None) } else { snapshot.get(None, &self.spec.volume_name) }
    }
}

/// The `storage` of a list of resources.
pub fn storage(resources: &Value) -> Quantity {
    resources["storage"].as_str().and_then(Quantity::parse).unwrap_or_default()
}

/// The patch that gives an object these annotations, unless it has them.
pub fn annotating(object: &impl Object, annotations: &[(&str, &str)]) -> Option<Value> {
    let missing = annotations.iter().filter(|(key, value)| object.annotation(key) != Some(value));
    let missing: Map<_, _> = missing.map(|(key, value)| ((*key).to_owned(), json!(value))).collect();
    (!missing.is_empty()).then(|| json!({"metadata": {"annotations": missing}}))
}
