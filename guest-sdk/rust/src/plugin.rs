//! The trait that a plugin implements.

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::snapshot::Source;
use crate::{Error, Manifest, Plan, Result, Snapshot};

/// A plugin. The implementing type is its configuration, read from the operator's JSON object; a
/// unit struct takes none. Members that the type does not know are refused.
///
/// Every call runs in a fresh instance, so statics do not carry over.
pub trait Plugin: DeserializeOwned {
    /// Says what the plugin reads and does. An error refuses the configuration.
    fn describe(&self) -> Result<Manifest>;

    /// Decides what to do about the snapshot's key. An error discards the plan.
    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result;
}

/// Makes a [`Plugin`] the component that this crate builds. It does nothing in a native build.
///
/// A component has one plugin, so logic that several share belongs in a crate without this macro.
#[macro_export]
macro_rules! export {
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
