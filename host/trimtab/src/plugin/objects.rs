//! Plugin objects: reading their specs, and writing their status.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use trimtab_core::limits::count_values;
use trimtab_core::names::Key;
use trimtab_core::object::Object;
use trimtab_core::path::FieldPath;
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
    let fields = ["spec", "status", "metadata.generation"].map(|field| FieldPath::of_members(field.split('.')));
    mirror(api, &document::kind(), None, Projection::of(fields), |objects| match objects {
        Ok(objects) => {
            trouble.clear();
            publisher.publish(objects.values().map(define));
        }
        Err(cause) => {
            trouble.report(&format!(
                "cannot follow Plugin objects: {cause}; if they are not used, pass --plugin-objects=false"
            ));
            publisher.fail();
        }
    })
    .await
}

/// An object's members, as text: parsed, JSON can take hundreds of times the room.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Members<'a> {
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    generation: i64,
}

fn define(object: &Object) -> (String, Definition) {
    let (name, json) = (&object.key().name, object.view(&document::kind(), &Projection::whole()));
    let Members { metadata, spec, status } = serde_json::from_str(&json).unwrap_or_default();
    let [spec, status] = [spec, status].map(|member| member.map_or("{}", RawValue::get));
    let spec = document::check_size(spec)
        .and_then(|()| serde_json::from_str(spec).map_err(|error| format!("its spec is not valid: {error}")));
    // A status holds up to two configurations.
    let status = Some(status).filter(|status| count_values(status) <= 3 * document::MAX_SPEC_VALUES);
    let definition = Definition {
        origin: Origin::Object(object.uid().into_owned()),
        spec: spec.and_then(|spec| Document::new(name, spec).into_spec(name)),
        revision: metadata.generation,
        trusted: false,
        stored_status: status.and_then(|status| serde_json::from_str(status).ok()).unwrap_or_default(),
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
