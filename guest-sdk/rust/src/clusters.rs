//! Member clusters: those other than the host's own.

use serde::Deserialize;

use crate::{Kind, Meta, ObjectRef, Time};

/// A member cluster. Declare it with [`Manifest::reads`](crate::Manifest::reads).
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Cluster {
    /// Its name and labels.
    pub metadata: Meta,
    /// Whether its API server answers.
    #[serde(default)]
    pub ready: bool,
    /// When it joined, or `ready` last changed.
    pub since: Option<Time>,
    /// Why it is not ready.
    #[serde(default)]
    pub message: String,
}

crate::object!(Cluster, "trimtab.dev/v1alpha1");

impl Kind {
    /// The same kind in this member cluster. A manifest says `*` for all of them.
    ///
    /// ```
    /// # use trimtab_sdk::prelude::*;
    /// let declared = Kind::new("apps/v1", "Deployment").in_cluster("*");
    /// assert_eq!(declared, Kind::new("*:apps/v1", "Deployment"));
    /// assert_eq!(declared.in_cluster("east"), Kind::new("east:apps/v1", "Deployment"));
    /// ```
    pub fn in_cluster(&self, cluster: &str) -> Kind {
        let local = self.api_version.rsplit(':').next().unwrap_or_default();
        Kind::named(format!("{cluster}:{local}"), &*self.kind)
    }
}

impl ObjectRef {
    /// The object of the same kind and name in this member cluster.
    pub fn in_cluster(self, cluster: &str) -> Self {
        Self { kind: self.kind.in_cluster(cluster), ..self }
    }
}
