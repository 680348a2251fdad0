# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# Nothing here reacts to a Pod's readiness, so it has no probe.
kinds:
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, plural: clusterroles, clusterScoped: true}
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, plural: validatingadmissionpolicies, clusterScoped: true}
