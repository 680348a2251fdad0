//! ControllerRevisions, in which a workload keeps the templates that it has had.

use serde::Deserialize;
use serde_json::Value;
use trimtab_sdk::prelude::*;

use crate::template::{self, ALPHABET};

/// On a Pod, it tells the revision that the Pod was made from.
pub const REVISION_LABEL: &str = "controller-revision-hash";
const DIRECTIVE: &str = "$patch";

/// One template of a DaemonSet or a StatefulSet.
#[derive(Default, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct ControllerRevision {
    pub metadata: Meta,
    pub revision: i64,
    pub data: Value,
}

object!(ControllerRevision, "apps/v1", ["revision", "data"]);

impl ControllerRevision {
    /// The value of [`REVISION_LABEL`] on its Pods. Only a DaemonSet's revision has that label itself.
    pub fn hash(&self) -> &str {
        self.labels().get(REVISION_LABEL).map_or(self.name(), String::as_str)
    }

    /// The template that it restores.
    pub fn template(&self) -> Value {
        let mut stored = self.data["spec"]["template"].clone();
        stored.as_object_mut().map(|members| members.remove(DIRECTIVE));
        stored
    }

    /// Whether its template means the same as this one.
    pub fn holds(&self, template: &Value) -> bool {
        // The hash is never put into the workload's template, so no label is left out.
        template::same(&self.template(), template, "")
    }
}

/// A revision's `data`: the patch that `kubectl rollout undo` sends. kubectl and kube-controller-manager recognise it
/// by its bytes, as Go would write them: with its members in order. The host sees to the escapes.
pub fn data(template: &Value) -> Value {
    let mut patch = json!({"spec": {"template": template}});
    patch["spec"]["template"][DIRECTIVE] = "replace".into();
    patch.sort_all_objects();
    patch
}

/// The hash that kube-controller-manager gives a StatefulSet's revision: 32-bit FNV-1 of the stored bytes.
pub fn data_hash(data: &Value, collisions: i32) -> String {
    let mut sorted = data.clone();
    sorted.sort_all_objects();
    let escape = |text: String, special: char| text.replace(special, &format!("\\u{:04x}", u32::from(special)));
    let stored = ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(sorted.to_string(), escape);
    let hashed = format!("{stored}{collisions}");
    let sum = hashed.bytes().fold(0x811c_9dc5_u32, |sum, byte| sum.wrapping_mul(0x0100_0193) ^ u32::from(byte));
    sum.to_string().bytes().map(|digit| char::from(ALPHABET[usize::from(digit) % ALPHABET.len()])).collect()
}
