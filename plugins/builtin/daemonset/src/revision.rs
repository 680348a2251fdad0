//! What is particular to a DaemonSet's ControllerRevisions.

use serde_json::Value;
use trimtab_plugin_common::revision::{self, ControllerRevision, REVISION_LABEL};
use trimtab_sdk::prelude::*;

use crate::objects::{DaemonSet, GENERATION_ANNOTATION};

/// The annotations that are read, or are copied to a revision's replacement.
pub const FIELDS: &[&str] = &[
    r#"metadata.annotations["deprecated.daemonset.template.generation"]"#,
    r#"metadata.annotations["kubernetes.io/change-cause"]"#,
];

/// Whether it was made at the DaemonSet's present template generation.
pub fn is_made_for(revision: &ControllerRevision, set: &DaemonSet) -> bool {
    set.template_generation().is_some_and(|number| revision.annotation(GENERATION_ANNOTATION) == Some(number))
}

/// The body of a revision of today's template.
pub fn body(set: &DaemonSet, hash: &str, number: i64, annotations: &Labels) -> Value {
    let mut labels = set.spec.template["metadata"]["labels"].clone();
    labels[REVISION_LABEL] = hash.into();
    let metadata = json!({"labels": labels, "annotations": annotations});
    json!({"metadata": metadata, "revision": number, "data": revision::data(&set.spec.template)})
}
