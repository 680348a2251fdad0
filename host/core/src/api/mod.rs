//! The WIT and its JSON schemas, as Rust types.

mod addresses;
mod credentials;
mod custom_resource;
mod discovery;
mod extension;
mod grant;
mod http;
mod inputs;
mod limits;
mod manifest;
mod manifest_check;
mod metric;
mod names;
mod outcome;
mod plan;
mod query;
mod summary;
mod url_prefix;
mod webhook;

pub use self::addresses::is_allowed_address;
pub use self::credentials::{
    AwsSigV4, BasicCredentials, Credentials, OAuth2, RegistryToken, SecretEntry, ServiceAccountToken, ValueFrom,
};
pub use self::custom_resource::CustomResource;
pub use self::discovery::{ApiResource, Discovery};
pub use self::extension::{
    CertificateTemplate, ConfirmGone, Continue, DeleteCollection, Extension, GroupQuery, KeyUsage, List, Review, Sign,
    SyncKinds,
};
pub use self::grant::{Grant, InvalidGrant, Rule, Scope};
pub use self::http::{HttpRequest, HttpRule, HttpUse, InvalidHttpRule, Method};
pub use self::inputs::{Inputs, ReadError};
pub use self::limits::Limits;
pub use self::manifest::{
    ControllerSpec, ExtraRule, ExtraVerb, Filter, MANIFEST_VERSION, Manifest, Mapping, Permission, Read, Retry, WakeBy,
    Write,
};
pub(crate) use self::manifest_check::check_manifest;
pub use self::manifest_check::{ManifestError, ManifestFlaw, parse_manifest};
pub use self::metric::{MetricSpec, MetricType, MetricValue};
pub(crate) use self::names::group_of;
pub(crate) use self::names::split_cluster;
pub use self::names::{CLUSTER_LABEL, InvalidName, Key, Kind, ObjectRef, WrongScope, validate_label, validate_segment};
pub use self::outcome::{Outcome, OutcomeState};
pub use self::plan::{
    Action, Effect, Event, Notice, Options, Plan, Propagation, Request, Tolerated, Verb, Verdict, memo_to_value,
};
pub use self::query::{InvalidQuery, Operator, Query, Requirement};
pub(crate) use self::summary::MAX_LINES;
pub use self::summary::abridge;
pub(crate) use self::url_prefix::url_for_messages;
pub use self::url_prefix::{InvalidUrl, UrlPrefix, parse_url, service_of};
pub use self::webhook::{Operation, WebhookSpec, WebhookType};
