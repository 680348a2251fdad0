//! Keeps a ConfigMap with a message for each Greeting.

use schemars::JsonSchema;
use serde::Deserialize;
use trimtab_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Greeting {
    metadata: Meta,
    spec: Spec,
}

#[derive(Deserialize, JsonSchema)]
struct Spec {
    /// Whom to greet.
    who: String,
}

#[derive(Deserialize)]
struct ConfigMap {
    metadata: Meta,
}

// The plugin sees only the fields of the struct, or those that are listed, and only a change to those wakes it.
typed_object!(Greeting, "example.com/v1");
object!(ConfigMap, "v1", ["data"]);

/// Members of this struct would be the plugin's configuration.
#[derive(Deserialize)]
struct Greeter;

impl Plugin for Greeter {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("__name__", "0.1.0")
            .defines(CustomResource::of::<Greeting>())
            .controller(Controller::of::<Greeting>("greeting"))
            .applies::<ConfigMap>())
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        // The garbage collector removes the ConfigMap with its owner.
        let Some(greeting) = snapshot.target::<Greeting>()? else { return Ok(()) };
        if greeting.is_deleting() {
            return Ok(());
        }
        // Plan this every time: the host sends it only if something differs.
        let message = format!("Hello, {}!", greeting.spec.who);
        plan.apply_child::<ConfigMap>(&greeting, greeting.name(), json!({"data": {"message": message}}));
        Ok(())
    }
}

trimtab_sdk::export!(Greeter);
