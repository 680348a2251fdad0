//! One plugin's part of one kind.

use std::sync::Arc;

use super::store::Change;
use crate::api::{Key, Kind, Scope};
use crate::json::FieldSet;

/// What a plugin sees of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// The kind.
    pub kind: Kind,
    /// Which fields.
    pub field_set: Arc<FieldSet>,
    /// Which namespaces.
    pub scope: Scope,
}

impl View {
    /// Whether a plugin with this view can tell the two states apart.
    pub(crate) fn notices(&self, change: &Change) -> bool {
        change.states().any(|object| self.reaches(object.key()))
            && !matches!((&change.old, &change.new), (Some(old), Some(new)) if old.looks_like(new, &self.field_set))
    }

    pub(crate) fn reaches(&self, key: &Key) -> bool {
        self.scope.contains(key.namespace.as_deref())
    }
}
