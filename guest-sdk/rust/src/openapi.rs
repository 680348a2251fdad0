//! Lets k8s-openapi's types stand wherever the SDK's own do.

use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;

use crate::object::sealed::{Access, View};
use crate::{Kind, Labels, Metadata, Object, OwnerReference, Selector, Time};

impl<T: k8s_openapi::Metadata<Ty = meta::ObjectMeta>> Object for T {
    const KIND: Kind = Kind::new(T::API_VERSION, <T as k8s_openapi::Resource>::KIND);

    fn meta(&self) -> &impl Metadata {
        self.metadata()
    }
}

impl Metadata for meta::ObjectMeta {}

impl Access for meta::ObjectMeta {
    fn view(&self) -> View<'_> {
        static NONE: Labels = Labels::new();
        View {
            name: self.name.as_deref().unwrap_or_default(),
            namespace: self.namespace.as_deref(),
            uid: self.uid.as_deref().unwrap_or_default(),
            labels: self.labels.as_ref().unwrap_or(&NONE),
            annotations: self.annotations.as_ref().unwrap_or(&NONE),
            finalizers: self.finalizers.as_deref().unwrap_or_default(),
            generation: self.generation.unwrap_or_default(),
            deleting: self.deletion_timestamp.is_some(),
        }
    }

    fn owners(&self) -> Vec<OwnerReference> {
        let convert = |owner: meta::OwnerReference| OwnerReference {
            api_version: owner.api_version,
            kind: owner.kind,
            name: owner.name,
            uid: owner.uid,
            controller: owner.controller,
            block_owner_deletion: owner.block_owner_deletion,
        };
        self.owner_references.iter().flatten().cloned().map(convert).collect()
    }
}

impl TryFrom<&meta::LabelSelector> for Selector {
    type Error = serde_json::Error;

    fn try_from(selector: &meta::LabelSelector) -> Result<Self, Self::Error> {
        serde_json::from_value(serde_json::to_value(selector)?)
    }
}

impl From<&meta::Time> for Time {
    fn from(time: &meta::Time) -> Self {
        Time::from_unix_ms(time.0.as_millisecond())
    }
}
