//! Rolling back by the annotation that stands for the old API's `spec.rollbackTo`.

use trimtab_sdk::prelude::*;
use trimtab_workloads::template;

use crate::deployment::Deployment;
use crate::history::{is_shared, revision};
use crate::sets::{HASH_LABEL, Sets};

pub const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

/// Whether the Deployment asks for a rollback. If so, plans it and the end of the request.
pub fn requested(deployment: &Deployment, sets: &Sets, plan: &mut Plan) -> bool {
    let Some(asked) = deployment.annotation(ROLLBACK_TO).and_then(|text| text.parse::<i64>().ok()) else {
        return false;
    };
    let mut revisions: Vec<i64> = sets.all().map(revision).collect();
    revisions.sort_unstable();
    // 0 asks for the last but one.
    let wanted = if asked == 0 { revisions.iter().rev().nth(1).copied() } else { Some(asked) };
    let target = sets.all().find(|set| Some(revision(set)) == wanted.filter(|wanted| *wanted > 0));

    let mut annotations = deployment.metadata.annotations.clone();
    annotations.remove(ROLLBACK_TO);
    let mut template = deployment.spec.template.clone();
    let name = deployment.name();
    match target {
        None => plan.warning("DeploymentRollbackRevisionNotFound", "There is no such revision to roll back to"),
        Some(set) if template::same(&set.seen.spec.template, &template, HASH_LABEL) => {
            plan.warning("DeploymentRollbackTemplateUnchanged", format!("{name:?} has that revision's template"))
        }
        Some(set) => {
            template.clone_from(&set.seen.spec.template);
            template.pointer_mut("/metadata/labels").and_then(|labels| labels.as_object_mut()?.remove(HASH_LABEL));
            annotations.retain(|key, _| !is_shared(key));
            annotations.extend(set.annotations.clone().into_iter().filter(|(key, _)| is_shared(key)));
            plan.event("DeploymentRollback", format!("Rolled back deployment {name:?} to revision {}", revision(set)))
        }
    };
    let replace = |path: &str, value| json!({"op": "replace", "path": path, "value": value});
    plan.json_patch(
        deployment,
        [replace("/metadata/annotations", json!(annotations)), replace("/spec/template", template)],
    );
    true
}
