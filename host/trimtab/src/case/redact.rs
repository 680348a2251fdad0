//! Takes out of a recording whatever could give a secret away.

use serde_json::Value;
use trimtab_core::api::Kind;

use super::Case;

/// "redacted" in base64.
const PLACEHOLDER: &str = "cmVkYWN0ZWQ=";

impl Case {
    /// Removes the seed, Secrets' values, issued tokens and all but the status of HTTP answers.
    /// If the plugin handles Secrets, its memo could hold some too. Work out `expect` only after this.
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
            } else if object["status"].is_u64() && object["headers"].is_object() {
                *object = serde_json::json!({"status": object["status"], "headers": {}, "body": ""});
            } else {
                let place = match object["kind"].as_str() {
                    // Its answer repeats the token that it was about.
                    Some("TokenReview") => "/spec/token",
                    Some(_) => "/status/token",
                    // The answer to `sign`.
                    None => "/token",
                };
                object.pointer_mut(place).into_iter().for_each(|token| *token = PLACEHOLDER.into());
            }
        }
        if plugin_handles_secrets {
            self.memo = Value::Null;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_signed_token_is_taken_out_and_a_certificate_stays() {
        let outcomes =
            [json!({"token": "a.b.c"}), json!({"certificate": "PEM"})].map(|answer| json!({"object": answer}));
        let mut case = Case { outcomes: outcomes.into(), ..Case::default() };
        case.redact(true);
        assert_eq!(
            json!(case.outcomes),
            json!([{"object": {"token": PLACEHOLDER}}, {"object": {"certificate": "PEM"}}])
        );
    }
}
