//! Keeps a ConfigMap with a message for each Greeting.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

#[derive(Deserialize)]
struct Greeting {
    metadata: Meta,
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    who: String,
}

#[derive(Deserialize)]
struct ConfigMap {
    metadata: Meta,
}

// The plugin sees only the fields that are listed here, and only a change to those wakes it.
object!(Greeting, "example.com/v1", ["spec"]);
object!(ConfigMap, "v1", ["data"]);

/// Members of this struct would be the plugin's configuration.
#[derive(Deserialize)]
struct Greeter;

impl Plugin for Greeter {
    fn describe(&self) -> Result<Manifest> {
        let greetings = Controller::of::<Greeting>("greeting");
        Ok(Manifest::new("__name__", "0.1.0").controller(greetings).applies::<ConfigMap>())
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
