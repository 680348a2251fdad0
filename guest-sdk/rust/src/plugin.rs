//! The trait that a plugin implements.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::snapshot::Source;
use crate::{Admission, Error, Manifest, Plan, Result, Snapshot};

/// A plugin. The implementing type is its configuration, read from the operator's JSON object; a
/// unit struct takes none. Members that the type does not know are refused.
///
/// Every call runs in a fresh instance, so statics do not carry over.
pub trait Plugin: DeserializeOwned {
    /// Says what the plugin reads and does. An error refuses the configuration.
    fn describe(&self) -> Result<Manifest>;

    /// Decides what to do about the snapshot's key. An error discards the plan.
    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result;

    /// Answers the validating or mutating webhook of this name. An error fails the call, which is not a denial.
    fn admit(&self, _webhook: &str, _request: &mut Admission) -> Result {
        Err(Error::terminal("the manifest has an admission webhook, so implement `admit`"))
    }

    /// Changes an object into the form of another version. Its `apiVersion` is set afterwards.
    fn convert(&self, _object: &mut Value, _api_version: &str) -> Result {
        Err(Error::terminal("the manifest has a conversion webhook, so implement `convert`"))
    }
}

/// Makes a [`Plugin`] the component that this crate builds. It does nothing in a native build.
///
/// One with webhooks is exported as `export!(YourPlugin, webhooks)`.
///
/// A component has one plugin, so logic that several share belongs in a crate without this macro.
#[macro_export]
macro_rules! export {
    ($plugin:ty, webhooks) => {
        $crate::export!($plugin);
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::component::Component<$plugin>;
    $crate::component::webhook_bindings::export_webhooks!(Exported with_types_in $crate::component::webhook_bindings);
        };
    };
    ($plugin:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::component::Component<$plugin>;
    $crate::component::bindings::export_reconciler!(Exported with_types_in $crate::component::bindings);
        };
        // Keeps the plugin in use, and checked, where nothing is exported.
        const _: fn() = || {
            let _ = <$plugin as $crate::Plugin>::describe;
        };
    };
}

pub(crate) fn configure<P: Plugin>(config: &str) -> Result<P> {
    let mut unknown = Vec::new();
    let mut json = serde_json::Deserializer::from_str(config);
    let plugin = match serde_ignored::deserialize(&mut json, |path| unknown.push(path.to_string())) {
        Ok(plugin) => plugin,
        Err(error) => {
            // A unit struct reads only null, and knows no member.
            let invalid = |_| Error::terminal(format!("the configuration is not valid: {error}"));
            let unit = serde_json::from_str("null").map_err(invalid)?;
            let members: std::collections::BTreeMap<String, IgnoredAny> =
                serde_json::from_str(config).map_err(invalid)?;
            unknown.extend(members.into_keys());
            unit
        }
    };
    if unknown.is_empty() {
        return Ok(plugin);
    }
    Err(Error::terminal(format!("the configuration has unknown members; correct or remove: {}", unknown.join(", "))))
}

/// One reconcile.
pub fn run<P: Plugin>(config: &str, source: &dyn Source) -> Plan {
    let mut plan = Plan::default();
    let result = configure::<P>(config).and_then(|plugin| plugin.reconcile(&Snapshot(source), &mut plan));
    plan.concluded(result)
}

/// One call of a webhook.
pub(crate) fn answer<P: Plugin>(webhook: &str, config: &str, request: &str) -> Result<String> {
    let (plugin, mut request) = (configure::<P>(config)?, serde_json::from_str::<Value>(request)?);
    let Some(wanted) = request["desiredAPIVersion"].as_str().map(str::to_owned) else {
        let mut admission = serde_json::from_value(request)?;
        plugin.admit(webhook, &mut admission)?;
        return Ok(admission.into_answer().to_string());
    };
    for object in request["objects"].as_array_mut().into_iter().flatten().filter(|it| it["apiVersion"] != *wanted) {
        plugin.convert(object, &wanted)?;
        object["apiVersion"] = wanted.as_str().into();
    }
    Ok(json!({"objects": request["objects"].take()}).to_string())
}
