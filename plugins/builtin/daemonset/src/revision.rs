//! One ControllerRevision.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::template;
use trimtab_sdk::prelude::*;

use crate::objects::{DaemonSet, GENERATION_ANNOTATION, HASH_LABEL};

const DIRECTIVE: &str = "$patch";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ControllerRevision {
    pub metadata: Meta,
    pub revision: i64,
    data: Value,
}

object!(
    ControllerRevision,
    "apps/v1",
    [
        "revision",
        "data",
        r#"metadata.annotations["deprecated.daemonset.template.generation"]"#,
        r#"metadata.annotations["kubernetes.io/change-cause"]"#,
    ]
);

impl ControllerRevision {
    /// A revision without the label goes by its name.
    pub fn hash(&self) -> &str {
        self.labels().get(HASH_LABEL).map_or(self.name(), String::as_str)
    }

    pub fn template(&self) -> Value {
        let mut stored = self.data["spec"]["template"].clone();
        stored.as_object_mut().map(|members| members.remove(DIRECTIVE));
        stored
    }

    pub fn holds(&self, template: &Value) -> bool {
        // The hash is never put into a DaemonSet's template, so no label is left out.
        template::same(&self.template(), template, "")
    }

    /// Whether it was made at the DaemonSet's present template generation.
    pub fn is_made_for(&self, set: &DaemonSet) -> bool {
        set.template_generation().is_some_and(|number| self.annotation(GENERATION_ANNOTATION) == Some(number))
    }
}

/// The body of a revision of today's template.
pub fn body(set: &DaemonSet, hash: &str, number: i64, annotations: &Labels) -> Value {
    let mut labels = set.spec.template["metadata"]["labels"].clone();
    labels[HASH_LABEL] = hash.into();
    let metadata = json!({"labels": labels, "annotations": annotations});
    json!({"metadata": metadata, "revision": number, "data": restoring(&set.spec.template)})
}

/// The patch that `kubectl rollout undo` sends. kubectl and kube-controller-manager recognise it by its bytes, as Go
/// would write them: with its members in order. The host sees to the escapes.
fn restoring(template: &Value) -> Value {
    let mut patch = json!({"spec": {"template": template}});
    patch["spec"]["template"][DIRECTIVE] = "replace".into();
    patch.sort_all_objects();
    patch
}
