//! From Plugin documents, wherever they are, to running plugins.
//!
//! Each origin publishes its definitions through the [`Manager`]; [`supervise_all`] gives every name one supervisor.

mod access;
mod catalog;
mod clusters;
mod custom_resources;
mod identity;
mod manager;
mod signatures;
mod source;
mod spec;
mod supervisor;
mod version;
mod webhooks;

pub use self::access::{guess_resource, named_kinds, rbac_objects};
pub use self::catalog::{Definition, Folder, Origin, Publisher, follow_objects};
pub use self::clusters::{ClusterSources, follow_clusters};
pub use self::custom_resources::defined_crds;
pub use self::identity::{Identities, Identity};
pub use self::manager::{Manager, ManagerOptions, PluginState};
pub use self::signatures::{Proof, SignaturePolicy};
pub use self::source::{Access, ConfigFile, ConfigFiles, Credentials, FindBuiltin, Located, Registry, StateStore};
pub use self::spec::{
    API_VERSION, Artifact, ClusterSelector, ClusterStatus, Condition, ConfigMapEntry, Document, History,
    LimitOutOfRange, LimitsSpec, Mode, Phase, Reference, Rejection, Release, Source, Spec, SpecError, Status, crd,
};
pub use self::supervisor::supervise_all;
pub use self::version::describe;
pub use self::webhooks::{CertificateSource, Unanswered, WebhookAddress, WebhookOptions, Webhooks, call_webhook};
