//! Steps that make the API server refuse a manager's requests.

use super::prelude::*;
use crate::Kind;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const POLICY: Kind = Kind::cluster_wide(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies");
const BINDING: Kind =
    Kind::cluster_wide(ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings");

impl Scenario {
    /// Sets up the ResourceQuota `quota`, which leaves no room for this resource.
    pub(super) fn exhaust(self, resource: &str) -> Self {
        self.create(RESOURCE_QUOTA, json!({ "metadata": { "name": "quota" }, "spec": { "hard": { resource: "0" } } }))
            .and()
            .patch_status(RESOURCE_QUOTA, "quota", json!({ "hard": { resource: "0" }, "used": { resource: "0" } }))
    }

    /// Gives admission time to see the step before, and leaves out the quiet point before the next. That step
    /// should wake the managers, which may be far into their back-off.
    pub(super) fn once_admission_knows(self) -> Self {
        self.and().wait(3).and()
    }

    /// Denies an operation, such as `DELETE`, on a resource in the scenario's namespace.
    pub(super) fn deny(self, operation: &str, resource: &str) -> Self {
        self.deny_unless(operation, resource, "false")
    }

    /// As [`deny`](Self::deny), but for the requests of which this CEL expression holds.
    pub(super) fn deny_unless(self, operation: &str, resource: &str, allowed: &str) -> Self {
        let name = self.name.clone();
        let rule =
            json!({ "apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": [resource] });
        let policy = json!({
            "matchConstraints": { "resourceRules": [rule], "namespaceSelector": { "matchLabels": { "denied": name } } },
            "validations": [{ "expression": allowed, "message": "not now" }],
        });
        let binding = json!({ "policyName": name, "validationActions": ["Deny"] });
        self.create(POLICY, json!({ "metadata": { "name": name }, "spec": policy }))
            .and()
            .create(BINDING, json!({ "metadata": { "name": name }, "spec": binding }))
            .and()
            .patch(NAMESPACE, "", json!({ "metadata": { "labels": { "denied": name } } }))
            .and()
            .wait(3)
    }

    /// Ends what [`deny`](Self::deny) began.
    pub(super) fn allow(self) -> Self {
        self.patch(NAMESPACE, "", json!({ "metadata": { "labels": { "denied": null } } })).once_admission_knows()
    }
}
