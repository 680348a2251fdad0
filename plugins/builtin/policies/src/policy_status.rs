//! Acknowledges each generation of a ValidatingAdmissionPolicy. It checks no types, and so claims nothing about them.

use serde::Deserialize;
use trimtab_sdk::prelude::*;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ValidatingAdmissionPolicy {
    metadata: Meta,
    status: Status,
}

object!(ValidatingAdmissionPolicy, "admissionregistration.k8s.io/v1", []);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Status {
    observed_generation: i64,
}

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PolicyStatus {}

impl Plugin for PolicyStatus {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("validatingadmissionpolicy-status", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<ValidatingAdmissionPolicy>("validatingadmissionpolicy-status"))
            .writes_status::<ValidatingAdmissionPolicy>())
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let policy = snapshot.target::<ValidatingAdmissionPolicy>()?;
        if let Some(policy) = policy.filter(|policy| policy.generation() > policy.status.observed_generation) {
            // What upstream found out about an earlier generation would now pass for a check of this one.
            let status = json!({"observedGeneration": policy.generation(), "typeChecking": null});
            plan.merge_patch(&policy, json!({"status": status})).subresource("status").tolerate(404);
        }
        Ok(())
    }
}
