//! Objects whose kind is known only at run time.

use serde::Deserialize;

use crate::{Key, Kind, Meta, ObjectRef};

/// The metadata of an object of any kind, as a read of [`Kind::ANY`] gives it. Wherever an [`ObjectRef`] is due, a
/// borrowed one will do.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct AnyObject {
    pub api_version: String,
    pub kind: String,
    pub metadata: Meta,
}

impl From<&AnyObject> for ObjectRef {
    fn from(AnyObject { api_version, kind, metadata }: &AnyObject) -> Self {
        Self { kind: Kind::named(api_version, kind), key: Key::new(metadata.namespace.as_deref(), &metadata.name) }
    }
}
