//! Takes out of a recording whatever could give a secret away.

use serde_json::Value;
use trimtab_core::api::Kind;

use super::Case;

/// "redacted" in base64.
const PLACEHOLDER: &str = "cmVkYWN0ZWQ=";

impl Case {
    /// Removes the seed, Secrets' values and issued tokens. If the plugin handles Secrets, its memo
    /// could hold some too. Work out `expect` only after this.
    pub fn redact(&mut self, plugin_handles_secrets: bool) {
        self.seed = None;
        let is_secret = |object: &&mut Value| {
            Kind::new(object["apiVersion"].as_str().unwrap_or_default(), object["kind"].as_str().unwrap_or_default())
                .holds_secrets()
        };
        let answers = self.outcomes.iter_mut().filter_map(|outcome| outcome.get_mut("object"));
        let answers = answers.flat_map(|answer| match answer["items"].is_array() {
            true => answer["items"].as_array_mut().into_iter().flatten().collect(),
            false => vec![answer],
        });
        for object in self.objects.iter_mut().chain(answers) {
            if is_secret(&object) {
                // kubectl copies the values into an annotation.
                for member in ["/data", "/stringData", "/metadata/annotations"] {
                    let values = object
                        .pointer_mut(member)
                        .and_then(Value::as_object_mut)
                        .into_iter()
                        .flat_map(|map| map.values_mut());
                    values.for_each(|value| *value = PLACEHOLDER.into());
                }
            } else {
                // A TokenReview's answer repeats the token that it was about.
                let place = if object["kind"] == "TokenReview" { "/spec/token" } else { "/status/token" };
                object.pointer_mut(place).into_iter().for_each(|token| *token = PLACEHOLDER.into());
            }
        }
        if plugin_handles_secrets {
            self.memo = Value::Null;
        }
    }
}
