//! Rolling back by the annotation that stands for the old API's `spec.rollbackTo`.

use trimtab_plugin_common::template;
use trimtab_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::history::{is_shared, revision};
use crate::sets::{HASH_LABEL, Sets};

pub const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

/// The revision that the Deployment asks to go back to.
pub fn requested(deployment: &Deployment) -> Option<i64> {
    deployment.annotation(ROLLBACK_TO)?.parse().ok()
}

/// Plans the rollback and the end of the request.
pub fn carry_out(deployment: &Deployment, asked: i64, sets: &Sets, plan: &mut Plan) {
    let mut revisions: Vec<i64> = sets.all().map(revision).collect();
    revisions.sort_unstable();
    // 0 asks for the last but one.
    let wanted = if asked == 0 { revisions.iter().rev().nth(1).copied() } else { Some(asked) };
    let target = sets.all().find(|set| Some(revision(set)) == wanted.filter(|wanted| *wanted > 0));

    let mut annotations = deployment.metadata.annotations.clone();
    annotations.remove(ROLLBACK_TO);
    let mut template = deployment.spec.template.clone();
    let name = deployment.name();
    let mut done = None;
    match target {
        None => _ = plan.warning("DeploymentRollbackRevisionNotFound", "There is no such revision to roll back to"),
        Some(set) if template::same(&set.seen.spec.template, &template, HASH_LABEL) => {
            plan.warning("DeploymentRollbackTemplateUnchanged", format!("{name:?} has that revision's template"));
        }
        Some(set) => {
            template.clone_from(&set.seen.spec.template);
            template.pointer_mut("/metadata/labels").and_then(|labels| labels.as_object_mut()?.remove(HASH_LABEL));
            annotations.retain(|key, _| !is_shared(key));
            annotations.extend(set.annotations.clone().into_iter().filter(|(key, _)| is_shared(key)));
            done = Some(format!("Rolled back deployment {name:?} to revision {}", revision(set)));
        }
    }
    let replace = |path: &str, value| json!({"op": "replace", "path": path, "value": value});
    let patch = [replace("/metadata/annotations", json!(annotations)), replace("/spec/template", template)];
    let step = plan
        .json_patch(deployment, patch)
        .on_failure(Notice::new("DeploymentRollbackError", "Failed to roll back: {error}"));
    if let Some(message) = done {
        step.on_success(Notice::new("DeploymentRollback", message));
    }
}
