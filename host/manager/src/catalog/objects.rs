//! Plugin objects: the cluster's own definitions of plugins.

use serde::Deserialize;
use serde_json::value::RawValue;
use trimtab_client::{Client, LogDedup, mirror};
use trimtab_core::cache::Object;
use trimtab_core::json::{FieldPath, FieldSet, count_values};

use super::definition::{Definition, Origin};
use super::publisher::Publisher;
use crate::spec::{Document, MAX_SPEC_VALUES, SpecError, check_size, plugin_kind};

/// Publishes the cluster's Plugin objects for as long as the host runs.
pub async fn follow_objects(client: &Client, mut publisher: Publisher) {
    let failures = LogDedup::default();
    let fields = ["spec", "status", "metadata.generation"].map(|field| FieldPath::of_members(field.split('.')));
    mirror(client, &plugin_kind(), None, FieldSet::of(fields), |objects| match objects {
        Ok(objects) => {
            failures.clear();
            publisher.publish(objects.values().map(define));
        }
        Err(cause) => {
            failures.warn(&format!(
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
struct PluginObject<'a> {
    metadata: PluginMetadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PluginMetadata {
    generation: i64,
}

fn define(object: &Object) -> (String, Definition) {
    let (name, json) = (&object.key().name, object.view(&plugin_kind(), &FieldSet::whole()));
    let PluginObject { metadata, spec, status } = serde_json::from_str(&json).unwrap_or_default();
    let [spec, status] = [spec, status].map(|member| member.map_or("{}", RawValue::get));
    let spec = check_size(spec).and_then(|()| {
        serde_json::from_str(spec).map_err(|error| SpecError::Malformed(format!("its spec is not valid: {error}")))
    });
    // A status holds up to two configurations.
    let status = Some(status).filter(|status| count_values(status) <= 3 * MAX_SPEC_VALUES);
    let definition = Definition {
        origin: Origin::Object(object.uid().into_owned()),
        spec: spec.and_then(|spec| Document::new(name, spec).into_spec(name)),
        revision: metadata.generation,
        trusted: false,
        stored_status: status.and_then(|status| serde_json::from_str(status).ok()).unwrap_or_default(),
    };
    (name.to_string(), definition)
}
