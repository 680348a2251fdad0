//! Write Trimtab plugins in Rust.
//!
//! A plugin is a function from a [`Snapshot`] of the cluster to a [`Plan`]. The host watches what
//! it read, runs it again when that changes, and retries what fails. Implement [`Plugin`], name
//! the type in [`export!`], and build a `cdylib` for `wasm32-unknown-unknown`.
//!
//! This one gives each Deployment that asks for it a disruption budget. It repairs edits to the
//! budget, removes it when it is no longer wanted, and otherwise writes nothing. It uses the
//! `k8s-openapi` feature; [`Object`] shows how to read into structs of your own instead.
//!
//! ```
//! use trimtab_sdk::k8s_openapi::api::{apps::v1::Deployment, policy::v1::PodDisruptionBudget as Budget};
//! use trimtab_sdk::prelude::*;
//!
//! /// The operator's configuration.
//! #[derive(serde::Deserialize)]
//! struct Budgets {
//!     unavailable: Option<u32>,
//! }
//!
//! impl Plugin for Budgets {
//!     fn describe(&self) -> Result<Manifest> {
//!         Ok(Manifest::new("budgets", "1.0.0")
//!             .controller(Controller::of::<Deployment>("budgets"))
//!             .reads_fields::<Deployment>(&["spec.selector"])
//!             .applies::<Budget>()
//!             .may::<Budget>(&[Permission::Delete]))
//!     }
//!
//!     fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
//!         let Some(app) = snapshot.target::<Deployment>()? else { return Ok(()) };
//!         if app.labels().contains_key("example.com/protect") && !app.is_deleting() {
//!             let selector = app.spec.as_ref().map(|spec| &spec.selector);
//!             let spec = json!({"selector": selector, "maxUnavailable": self.unavailable.unwrap_or(1)});
//!             plan.apply_child::<Budget>(&app, app.name(), json!({"spec": spec}))
//!                 .on_failure(Notice::new("Unprotected", "Cannot apply the budget: {error}"));
//!         } else if let Some(budget) = snapshot.get::<Budget>(app.namespace(), app.name())?
//!             && budget.is_controlled_by(&app)
//!         {
//!             plan.delete(&budget);
//!         }
//!         Ok(())
//!     }
//! }
//!
//! trimtab_sdk::export!(Budgets);
//!
//! // Its decisions are tested natively, with no cluster and no Wasm.
//! let planned = trimtab_sdk::testing::Scenario::new()
//!     .config(json!({"unavailable": 2}))
//!     .with(json!({
//!         "apiVersion": "apps/v1",
//!         "kind": "Deployment",
//!         "metadata": {"namespace": "shop", "name": "web", "labels": {"example.com/protect": ""}},
//!         "spec": {"selector": {"matchLabels": {"app": "web"}}},
//!     }))
//!     .reconcile::<Budgets>("shop/web");
//! assert_eq!(planned.summary(), ["apply PodDisruptionBudget shop/web"]);
//! assert_eq!(
//!     planned.action("apply").body["spec"],
//!     json!({"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 2}),
//! );
//! ```

mod any_object;
#[cfg(all(feature = "arena", any(test, target_family = "wasm")))]
mod arena;
mod clusters;
#[doc(hidden)]
pub mod component;
mod conditions;
#[cfg(feature = "crd")]
mod custom_resource;
mod discovery;
mod error;
mod exchange;
mod extensions;
mod hash;
mod http;
pub mod log;
mod manifest;
mod metadata_patch;
mod metrics;
mod names;
mod object;
#[cfg(feature = "k8s-openapi")]
mod openapi;
mod outcome;
mod ownership;
mod plan;
mod plugin;
mod quantity;
mod query;
mod selector_text;
mod snapshot;
mod status;
mod step;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod time;
mod typed;
mod webhook;

#[cfg(feature = "k8s-openapi")]
pub use k8s_openapi;

pub use self::any_object::AnyObject;
pub use self::clusters::Cluster;
pub use self::conditions::{Condition, Conditions};
#[cfg(feature = "crd")]
pub use self::custom_resource::CustomResource;
pub use self::discovery::{ApiGroupVersion, ApiResource};
pub use self::error::{Error, Result};
pub use self::extensions::{CertificateTemplate, ListOptions, Page, Signed};
pub use self::hash::content_hash;
pub use self::http::{HttpRequest, HttpResponse, url_encode};
pub use self::manifest::{Controller, Manifest, Permission, WakeBy};
pub use self::names::{Key, Kind, ObjectRef};
pub use self::object::{Fields, Labels, Meta, Metadata, Object, OwnerReference};
pub use self::outcome::{Outcome, Refusal, State};
pub use self::ownership::Claim;
pub use self::plan::{Event, Plan, Request, Verb, Verdict};
pub use self::plugin::Plugin;
pub use self::quantity::Quantity;
pub use self::query::{Filter, Is, Query, Selector};
pub use self::snapshot::Snapshot;
pub use self::status::merge_diff;
pub use self::step::{Handle, Notice, Propagation, Step};
pub use self::time::Time;
pub use self::typed::FieldsOf;
pub use self::webhook::{Admission, Webhook};

/// What most plugins use.
pub mod prelude {
    pub use std::time::Duration;

    pub use serde_json::json;

    #[cfg(feature = "crd")]
    pub use crate::CustomResource;
    pub use crate::{
        Claim, Condition, Conditions, Controller, Error, Fields, Filter, Handle, Is, Kind, Labels, Manifest, Meta,
        Metadata, Notice, Object, ObjectRef, OwnerReference, Permission, Plan, Plugin, Query, Result, Selector,
        Snapshot, Time, WakeBy, log, object, typed_object,
    };
}
