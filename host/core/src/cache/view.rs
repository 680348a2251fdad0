//! One plugin's part of one kind.

use std::sync::Arc;

use super::collection::Collection;
use super::store::Change;
use crate::api::{Key, Kind, Scope};
use crate::json::FieldSet;

/// What a plugin sees of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// Which objects.
    pub collection: Collection,
    /// Which fields.
    pub field_set: Arc<FieldSet>,
    /// Those of them that wake keys.
    pub waking: Arc<FieldSet>,
    /// Which namespaces.
    pub scope: Scope,
    /// Whether the plugin runs without it.
    pub is_optional: bool,
}

impl View {
    /// The kind of its objects.
    pub fn kind(&self) -> &Kind {
        &self.collection.kind
    }

    /// Whether it is watched only while discovery has its kind. A member's kinds are watched while that is ready.
    pub(crate) fn follows_discovery(&self) -> bool {
        self.is_optional && self.kind().cluster().is_none()
    }

    /// Whether the change wakes a plugin with this view.
    pub(crate) fn notices(&self, change: &Change) -> bool {
        change.states().any(|object| self.reaches(object.key()))
            && !matches!((&change.old, &change.new), (Some(old), Some(new)) if old.looks_like(new, &self.waking))
    }

    pub(crate) fn reaches(&self, key: &Key) -> bool {
        self.scope.contains(key.namespace.as_deref())
    }
}
