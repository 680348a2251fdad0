//! Plugin objects: reading their specs, and writing their status.

use serde_json::{Value, json};
use trimtab_core::names::Key;
use trimtab_core::object::Object;
use trimtab_core::plan::Verb;
use trimtab_core::projection::Projection;

use super::document::{self, Document};
use super::status::Status;
use super::{Definition, Origin, Publisher};
use crate::api::{Api, ApiRequest, Channel};
use crate::informer::{Trouble, mirror};

/// Publishes the cluster's Plugin objects for as long as the host runs.
pub async fn follow(api: &Api, mut publisher: Publisher) {
    let mut trouble = Trouble::default();
    let mut has_published = false;
    mirror(api, &document::kind(), None, &Projection::whole(), |objects| {
        match objects {
            Ok(objects) => publisher.publish(objects.values().map(define)),
            Err(cause) => {
                trouble.report(&format!(
                    "cannot follow Plugin objects: {cause}; if they are not used, pass --plugin-objects=false"
                ));
                if !has_published {
                    publisher.publish([]);
                }
            }
        }
        has_published = true;
    })
    .await
}

fn define(object: &Object) -> (String, Definition) {
    let name = &object.key().name;
    let whole: Value = serde_json::from_str(&object.view(&document::kind(), &Projection::whole())).unwrap_or_default();
    let document =
        serde_json::from_value::<Document>(whole.clone()).map_err(|error| format!("its spec is not valid: {error}"));
    let definition = Definition {
        origin: Origin::Object(object.uid().into_owned()),
        spec: document.and_then(|document| document.into_spec(name)),
        revision: whole["metadata"]["generation"].as_i64().unwrap_or_default(),
        trusted: false,
        stored_status: serde_json::from_value(whole["status"].clone()).unwrap_or_default(),
    };
    (name.clone(), definition)
}

/// Replaces the status of the object with this uid.
pub async fn write_status(channel: &Channel, name: &str, uid: &str, status: &Status) -> Result<(), String> {
    let resource = channel.api.resolve(&document::kind()).await.map_err(|error| error.to_string())?;
    let patch = json!([
        {"op": "test", "path": "/metadata/uid", "value": uid},
        {"op": "add", "path": "/status", "value": status},
    ]);
    let request =
        ApiRequest::new(Verb::JsonPatch, resource.path(&Key::new(None, name), Some("status")), patch.to_string());
    match channel.send(request.metadata_only()).await.into_result() {
        Err(refusal) if refusal.code != 404 => Err(refusal.message().to_owned()),
        _ => Ok(()),
    }
}
