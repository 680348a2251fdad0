# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
# A Pod's readiness changes no quota, so it has no probe.
kinds:
  - {apiVersion: v1, kind: ResourceQuota, plural: resourcequotas}
  - {apiVersion: v1, kind: PersistentVolumeClaim, plural: persistentvolumeclaims}
