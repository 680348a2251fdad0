//! Takes out of a recording whatever could give a secret away.

use serde_json::Value;
use trimtab_core::api::Manifest;
use trimtab_core::json::FieldPath;

use super::{Case, kind_of};

/// "redacted" in base64.
const PLACEHOLDER: &str = "cmVkYWN0ZWQ=";
/// kubectl copies a Secret's values into it.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Whether the manifest names this very annotation of Secrets.
fn is_declared(manifest: &Manifest, annotation: &str) -> bool {
    let reads = manifest.reads.iter().filter(|read| ["Secret", "*"].contains(&&*read.kind));
    let mut paths = reads.flat_map(|read| read.fields.iter().flatten().chain(&read.quiet));
    let wanted = FieldPath::of_members(["metadata", "annotations", annotation]);
    annotation != LAST_APPLIED && paths.any(|path| FieldPath::parse(path).is_ok_and(|path| path == wanted))
}

impl Case {
    /// Removes the seed, Secrets' values, issued tokens and all but the status of HTTP answers.
    /// If the plugin handles Secrets, its memo could hold some too. Work out `expect` only after this.
    pub fn redact(&mut self, manifest: &Manifest, plugin_handles_secrets: bool) {
        self.seed = None;
        let answers = self.outcomes.iter_mut().filter_map(|outcome| outcome.get_mut("object"));
        let answers = answers.flat_map(|answer| match answer["items"].is_array() {
            true => answer["items"].as_array_mut().into_iter().flatten().collect(),
            false => vec![answer],
        });
        for object in self.objects.iter_mut().chain(answers) {
            if kind_of(object).holds_secrets() {
                for member in ["/data", "/stringData", "/metadata/annotations"] {
                    let values = object.pointer_mut(member).and_then(Value::as_object_mut).into_iter().flatten();
                    let is_kept = |name: &str| member.ends_with("annotations") && is_declared(manifest, name);
                    values.filter(|(name, _)| !is_kept(name)).for_each(|(_, value)| *value = PLACEHOLDER.into());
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

    fn manifest() -> Manifest {
        let fields = [
            "data",
            "metadata.annotations",
            "metadata.annotations.to",
            &format!("metadata.annotations[{LAST_APPLIED:?}]"),
        ];
        let reads = json!([{"apiVersion": "v1", "kind": "Secret", "fields": fields}]);
        serde_json::from_value(
            json!({"manifestVersion": 1, "name": "a", "version": "1", "reads": reads, "controllers": []}),
        )
        .unwrap()
    }

    #[test]
    fn of_a_secret_only_the_annotations_that_are_declared_by_name_stay() {
        let secret = |value: &str| {
            let annotations = json!({"to": "shop", "other": value, LAST_APPLIED: value});
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"annotations": annotations}, "data": {"to": value}})
        };
        let mut case = Case { objects: vec![secret("hunter2")], ..Case::default() };
        case.redact(&manifest(), true);
        assert_eq!(case.objects, [secret(PLACEHOLDER)]);
    }

    #[test]
    fn a_signed_token_is_taken_out_and_a_certificate_stays() {
        let outcomes =
            [json!({"token": "a.b.c"}), json!({"certificate": "PEM"})].map(|answer| json!({"object": answer}));
        let mut case = Case { outcomes: outcomes.into(), ..Case::default() };
        case.redact(&manifest(), true);
        assert_eq!(
            json!(case.outcomes),
            json!([{"object": {"token": PLACEHOLDER}}, {"object": {"certificate": "PEM"}}])
        );
    }
}
