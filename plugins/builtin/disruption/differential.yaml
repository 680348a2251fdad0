# For the comparison with upstream; tests/harness/src/differential/controllers.rs explains the keys.
kinds:
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, plural: poddisruptionbudgets}
  - {apiVersion: apps/v1, kind: StatefulSet, plural: statefulsets}
probe:
  kind: PodDisruptionBudget
  readyAt: /PodDisruptionBudget/served/status/currentHealthy
  object:
    metadata: {name: served}
    spec:
      selector: {matchLabels: {app: served}}
      minAvailable: 1
