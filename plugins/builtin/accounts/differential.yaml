# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# Nothing here reacts to a Pod's readiness, so it has no probe.
kinds:
  - {apiVersion: v1, kind: ServiceAccount, plural: serviceaccounts}
  - {apiVersion: v1, kind: Secret, plural: secrets}
  - {apiVersion: v1, kind: ConfigMap, plural: configmaps}
