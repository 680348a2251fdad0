# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# Nothing here reacts to a Pod's readiness, so it has no probe.
kinds:
  - {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, plural: resourceclaims}
