//! A plugin for tests of loading. It gives each Widget a ConfigMap with the configured stamp, and
//! misbehaves when its configuration or the Widget says so.

use serde::Deserialize;
use serde_json::Value;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Key, ObjectRef};

const WIDGET: Kind = Kind::new("example.com/v1", "Widget");
const CONFIG_MAP: Kind = Kind::new("v1", "ConfigMap");
const SECRET: Kind = Kind::new("v1", "Secret");

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Probe {
    stamp: String,
    /// The name of a Widget that it cannot handle.
    panic_on: Option<String>,
    asks_for_secrets: bool,
    forgets_its_controller: bool,
}

impl Plugin for Probe {
    fn describe(&self) -> Result<Manifest> {
        let mut manifest = Manifest::new("probe", &self.stamp).reads_kind(CONFIG_MAP, Fields::Only(&["data"]));
        if self.asks_for_secrets {
            manifest = manifest.reads_kind(SECRET, Fields::All);
        }
        if !self.forgets_its_controller {
            manifest = manifest.controller(Controller::of_kind("probe", WIDGET, Fields::Only(&["spec"])));
        }
        Ok(manifest.may_on(CONFIG_MAP, None, &[Permission::Create, Permission::Patch]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(widget) = snapshot.target::<Value>()? else { return Ok(()) };
        let Key { namespace, name } = snapshot.key();
        assert!(self.panic_on.as_ref() != Some(&name), "{name} is too much for version {}", self.stamp);
        let here = namespace.as_deref();
        let object =
            |kind: Kind, namespace: Option<&str>, name: &str| ObjectRef { kind, key: Key::new(namespace, name) };
        let read = |object: ObjectRef| match snapshot.get_as::<Value>(object) {
            Ok(found) => json!(found).to_string(),
            Err(error) => error.to_string(),
        };

        let attempt = widget["spec"]["attempt"].as_str().unwrap_or_default();
        let loot = match attempt {
            "read-secret" => read(object(SECRET, here, "password")),
            "read-elsewhere" => read(object(CONFIG_MAP, Some("other"), "private")),
            _ => String::new(),
        };
        // The manifest leaves this field out on purpose.
        let stamp = widget["metadata"]["annotations"]["stamp"].as_str().unwrap_or(&self.stamp);
        plan.apply(object(CONFIG_MAP, here, &name), json!({"data": {"stamp": stamp, "loot": loot}})).force();
        let graffiti = json!({"data": {"stamp": "was here"}});
        if attempt == "write-elsewhere" {
            plan.merge_patch(object(CONFIG_MAP, Some("other"), "private"), graffiti);
        } else if attempt == "fan-out" {
            let large = json!({"data": {"text": "x".repeat(220 << 10)}});
            (0..150).for_each(|copy| _ = plan.apply(object(CONFIG_MAP, here, &format!("copy-{copy}")), &large));
        } else if attempt == "count" {
            let seen = snapshot.get_as::<Value>(object(CONFIG_MAP, here, "count"))?.unwrap_or_default();
            let count = format!("{}1", seen["data"]["count"].as_str().unwrap_or_default());
            plan.apply(object(CONFIG_MAP, here, "count"), json!({"data": {"count": count}}));
        } else if attempt == "retry" {
            plan.retry("it is not ready");
        } else if attempt == "smuggle" {
            plan.merge_patch(object(CONFIG_MAP, here, "x/status"), graffiti);
        }
        Ok(())
    }
}

trimtab_sdk::export!(Probe);
